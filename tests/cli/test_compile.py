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


def test_a_source_file_of_the_users_is_never_replaced(cli, tmp_path):
    model, own = tmp_path / "net.tflite", tmp_path / "model.c"
    model.write_bytes(small_network())
    own.write_text("int mine;")
    done = cli("compile", model, "-o", tmp_path)
    assert done.code == 2 and "edgefault did not write it" in done.err
    assert own.read_text() == "int mine;"
    assert [cli("compile", model, "-o", tmp_path, "--name", "net").code for _ in range(2)] == [0, 0]
