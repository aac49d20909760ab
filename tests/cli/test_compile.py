from edgefault.device.toolchain import load_library
from tests.graph.writer import small_network


def test_the_folder_is_self_contained_and_other_files_stay(cli, tmp_path):
    model, folder = tmp_path / "my model.tflite", tmp_path / "out"
    model.write_bytes(small_network())
    assert cli("compile", model, "-o", folder).code == 0
    result = cli("compile", model, "-o", folder, "--name", "Second", "--json").json
    files = {path.name: path.read_text() for path in folder.iterdir()}
    assert f"#define SECOND_ARENA_BYTES {result['arena_bytes']}\n" in files["Second.h"]
    library = load_library(files)
    assert library.model_invoke and library.Second_invoke


def test_bad_input_exits_2_and_writes_nothing(cli, tmp_path):
    model, folder = tmp_path / "cut.tflite", tmp_path / "out"
    model.write_bytes(small_network()[:500])
    for path, cause in ((model, "damaged or cut short"), (tmp_path / "absent.tflite", "No such file")):
        done = cli("compile", path, "-o", folder)
        assert done.code == 2 and path.name in done.err and cause in done.err
    assert not folder.exists()
