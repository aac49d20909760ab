import errno
import json
import os
from dataclasses import replace
from pathlib import Path
from unittest.mock import Mock

import pytest

import edgefault
from edgefault import InputError
from edgefault.deploy import apps
from edgefault.errors import ToolError


@pytest.fixture(scope="module")
def model():
    return edgefault.load("arc")


@pytest.fixture
def folder(model, tmp_path):
    return edgefault.deploy.export(model, tmp_path / "breaker", trip_active="low").folder


def snapshot(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def append(path, text):
    path.write_text(path.read_text() + text)


def test_an_export_holds_the_model_the_dropin_and_what_it_needs(folder, model):
    assert (folder / "models" / "arc.tflite").read_bytes() == model.tflite
    assert edgefault.load(folder / "models" / "arc.efm").identity == model.identity
    assert list((folder / "tflite_micro" / "arc").glob("*.cc"))
    readme = (folder / "README.md").read_text()
    assert model.identity["hash"] in readme
    assert "Pull PB0 up" in readme


def test_the_tools_named_to_users_are_the_ones_that_edgefault_pins(folder):
    from importlib.metadata import version

    handover = (folder / "firmware_stm32" / "platform" / "tool-scons" / "scons.py").read_text()
    for package in ("platformio", "scons", "ziglang"):
        assert f"{package}=={version(package)}" in (folder / "README.md").read_text()
        assert package == "platformio" or f"{package}=={version(package)}" in handover


def test_deploying_again_keeps_the_board_and_the_settings(folder, cli):
    cli(
        "deploy",
        "arc",
        "-o",
        folder,
        "--no-build",
        "--board",
        "devebox",
        "--rs485-pin",
        "pd4",
        "--full-scale-a",
        64,
    )
    result = cli("deploy", "arc", "-o", folder, "--no-build", "--baud", 9600, "--json").json
    assert (result["board"], result["models"][0]["full_scale_a"]) == ("DevEBox STM32H750", 64)
    assert [result["settings"][name] for name in ("trip_active", "rs485_pin", "baud")] == ["low", "PD4", 9600]
    result = cli("deploy", "arc", "-o", folder, "--no-build", "--rs485-pin", "none", "--json").json
    assert result["settings"]["rs485_pin"] is None


def test_an_edit_stays_if_deploy_has_nothing_new_for_that_file(folder, model):
    append(folder / "platformio.ini", "; mine\n")
    (folder / "notes.txt").write_text("mine")
    for _ in range(2):
        edgefault.deploy.export(model, folder, baud=9600)
    assert (folder / "platformio.ini").read_text().endswith("; mine\n")
    assert (folder / "notes.txt").read_text() == "mine"
    assert "9600" in (folder / "generated" / "settings.h").read_text()


def test_an_edit_is_overwritten_only_with_force(folder, cli):
    append(folder / "generated" / "settings.h", "/* mine */\n")
    before = snapshot(folder)
    refused = cli("deploy", "arc", "-o", folder, "--no-build", "--baud", 9600)
    assert (refused.code, snapshot(folder)) == (2, before)
    assert "generated/settings.h" in refused.err and "--force" in refused.err
    assert cli("deploy", "arc", "-o", folder, "--no-build", "--baud", 9600, "--force").code == 0
    assert "mine" not in (folder / "generated" / "settings.h").read_text()


def test_windows_line_ends_are_not_an_edit(folder, model):
    path = folder / "generated" / "settings.h"
    path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    edgefault.deploy.export(model, folder, baud=9600)
    assert "9600" in path.read_text()


def test_someone_elses_files_are_not_overwritten(tmp_path, model):
    (tmp_path / "README.md").write_text("mine")
    with pytest.raises(InputError, match=r"README\.md"):
        edgefault.deploy.export(model, tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["README.md"]


def test_an_edited_board_takes_effect_and_is_not_built_until_it_does(folder, model):
    board = folder / "board.toml"
    board.write_text(board.read_text().replace("PB0", "PD7"))
    with pytest.raises(ToolError, match=r"board\.toml has changed"):
        edgefault.deploy.Project.open(folder, edgefault.load).build()
    edgefault.deploy.export(model, folder)
    assert "PD7" in (folder / "generated" / "board.h").read_text()
    for name in ("weact", "devebox"):
        with pytest.raises(InputError, match=r"board\.toml.*--force"):
            edgefault.deploy.export(model, folder, board=name)


def test_files_of_an_older_export_go(folder, model):
    from edgefault.deploy.folder import fingerprint

    (folder / "generated" / "old.c").write_bytes(b"int old;")
    manifest = json.loads((folder / "edgefault.json").read_text())
    manifest["files"]["generated/old.c"] = fingerprint(b"int old;")
    (folder / "edgefault.json").write_text(json.dumps(manifest))
    edgefault.deploy.export(model, folder)
    assert not (folder / "generated" / "old.c").exists()


def test_a_failed_build_changes_nothing(folder, model):
    append(folder / "firmware_stm32" / "apps" / "breaker" / "main.c", "#error not today\n")
    before = snapshot(folder)
    with pytest.raises(ToolError, match="not today"):
        edgefault.deploy.export(model, folder, build=True, baud=9600)
    assert snapshot(folder) == before


@pytest.mark.parametrize("into", ["breaker", "new/breaker"])
@pytest.mark.parametrize(
    ("owner", "name", "error"),
    [(os, "fsync", OSError(errno.ENOSPC, "No space left on device")), (Path, "replace", KeyboardInterrupt())],
    ids=["full disk", "interrupt"],
)
def test_a_failure_while_writing_changes_nothing(folder, model, monkeypatch, into, owner, name, error):
    before, real, calls = snapshot(folder.parent), getattr(owner, name), iter(range(1000))

    def fail_the_third_time(*arguments):
        if next(calls) == 2:
            raise error
        return real(*arguments)

    model.pipeline_sources()
    monkeypatch.setattr(owner, name, fail_the_third_time)
    with pytest.raises(type(error)):
        edgefault.deploy.export(model, folder.parent / into, baud=9600)
    assert snapshot(folder.parent) == before


def test_a_full_disk_is_named_with_its_remedy(folder, cli, monkeypatch):
    monkeypatch.setattr(os, "fsync", Mock(side_effect=OSError(errno.ENOSPC, "No space left on device")))
    finished = cli("deploy", "arc", "-o", folder, "--no-build", "--baud", 9600)
    assert finished.code == 2
    assert f"{folder}: No space left on device. Free some space" in finished.err


@pytest.mark.parametrize(
    "text", ["", "[]", '{"format": 2}', '{"format": 1, "tasks": [], "settings": {}, "files": {"../x": ""}}']
)
def test_a_damaged_or_newer_manifest_is_refused(folder, cli, text):
    (folder / "edgefault.json").write_text(text)
    for finished in (cli("deploy", "arc", "-o", folder, "--no-build"), cli("profile", folder)):
        assert (finished.code, "edgefault.json" in finished.err) == (2, True)


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["--board", "nucleo"], "devebox, h750b-dk, weact"),
        (["--modbus-address", 0], "1 to 247"),
        (["--baud", 921600], "115200"),
        (["--serial-parity", "mark"], "even, odd, none"),
        (["--trip-active", "up"], "high or low"),
        (["--trip-pulse-ms", 5000], "1 to 500"),
        (["--full-scale-a", "nan"], "amperes"),
        (["--rs485-pin", "PB0"], "both trip and rs485_pin"),
        (["--rs485-pin", "PA16"], "not a pin"),
        (["arc"], "one arc model"),
    ],
)
def test_bad_settings_are_refused_before_anything_is_written(cli, tmp_path, arguments, complaint):
    finished = cli("deploy", "arc", *arguments, "-o", tmp_path / "new")
    assert (finished.code, list(tmp_path.iterdir())) == (2, [])
    assert complaint in finished.err


def test_a_misspelt_setting_is_refused(model, tmp_path):
    with pytest.raises(InputError, match="no setting 'trip_polarity'"):
        edgefault.deploy.export(model, tmp_path, trip_polarity="low")


@pytest.mark.parametrize(
    ("limit", "complaint"),
    [
        ({"weight_room_bytes": 1024}, "room for 1 KB"),
        ({"tensor_room_bytes": 64}, "fast RAM"),
        ({"deadline_s": lambda _: 1e-5}, "too slow"),
    ],
)
def test_a_model_beyond_the_chip_is_refused(model, tmp_path, monkeypatch, limit, complaint):
    monkeypatch.setattr(apps, "APPS", [replace(apps.BREAKER, **limit)])
    with pytest.raises(InputError, match=f"{complaint}.*--size compact"):
        edgefault.deploy.export(model, tmp_path / "new")
    assert not list(tmp_path.iterdir())


def test_the_papers_network_is_refused(model, shared, tmp_path):
    paper = replace(model, tflite=next((shared / "bench").rglob("arc_paper*.tflite")).read_bytes())
    with pytest.raises(InputError, match=r"weights take 1\d\d\.\d KB.*128 KB of flash.*--size compact"):
        edgefault.deploy.export(paper, tmp_path)
