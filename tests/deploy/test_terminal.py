from dataclasses import replace

import pytest

import edgefault
from edgefault import InputError
from edgefault.deploy.terminal import Station
from edgefault.device.board import board_file


@pytest.fixture(scope="module")
def models():
    return edgefault.load("locate"), edgefault.load("cause")


def test_settings_stay_and_a_new_current_scale_replaces_the_old(cli, tmp_path):
    def deploy(*options):
        return cli("deploy", "cause", "locate", "-o", tmp_path, "--no-build", *options, "--json").json

    first = deploy("--meter", "6", "--ct-ratio", "400:5")
    assert [model["full_scale_a"] for model in first["models"]] == [12_000, 12_000]
    again = deploy("--full-scale-a", 8000)["settings"]
    assert (again["meter"], again["ct_ratio"], again["full_scale_a"]) == ("6", None, 8000)
    assert edgefault.deploy.Project.open(tmp_path, edgefault.load).design.settings.meter == "6"


@pytest.mark.parametrize(
    ("settings", "reason"),
    [
        ({"meter": "1"}, ""),
        ({"meter": None}, "--meter was not given"),
        ({"meter": "6"}, "the model is for the meter at bus 1 of ieee33"),
        ({"meter": "1", "mains_hz": 60}, "the model is for 12.66 kV at 50 Hz"),
        ({"meter": "1", "line_kv": 11}, "the model is for 12.66 kV at 50 Hz"),
    ],
)
def test_sections_are_named_only_where_the_model_was_trained(design, settings, reason):
    assert Station(replace(design, settings=replace(design.settings, **settings))).why_no_section == reason


@pytest.fixture(scope="module")
def design(models, tmp_path_factory):
    return edgefault.deploy.export(models, tmp_path_factory.mktemp("ftu")).design


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ("locate", "one locate and one cause"),
        ("locate-5 cause", "edgefault collect"),
        ("locate cause --board h750b-dk", "needs 6 pins"),
        ("locate cause --ct-ratio 5/600", "like 600/5"),
        ("locate cause --ct-ratio 600/0", "like 600/5"),
        ("locate cause --ct-ratio 5/5", "full scale must be"),
        ("locate cause --ct-ratio 600/5 --full-scale-a 9000", "Give one"),
        ("locate cause --vt-ratio 6600/110", "must span 2 to 10"),
        ("locate cause --line-kv 12660", "0.1 to 800"),
        ("locate cause --mains 400", "50 or 60"),
        (f"locate cause --meter {'x' * 33}", "32 bytes"),
        ("locate cause --trip-pulse-ms 20", "a setting of the breaker"),
        ("arc --meter 1", "a setting of the ftu"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_written(cli, tmp_path, arguments, complaint):
    finished = cli("deploy", *arguments.split(), "-o", tmp_path / "ftu")
    assert (finished.code, list(tmp_path.iterdir())) == (2, [])
    assert complaint in finished.err


def test_each_app_needs_its_own_output(models, tmp_path):
    board = tmp_path / "own.toml"
    board.write_text(board_file("weact").read_text().replace("trip =", "#").replace("indicator =", "#"))
    for given, key in ((models, "indicator"), (edgefault.load("arc"), "trip")):
        with pytest.raises(InputError, match=f"does not give {key}"):
            edgefault.deploy.export(given, tmp_path / "out", board=board)


def test_models_that_are_too_large_together_are_refused(models, tmp_path):
    large = replace(models[1], tflite=edgefault.load("locate-5").tflite)
    with pytest.raises(
        InputError, match=r"take \d+\.\d KB \(locate .*, cause .*room for 56 KB.*--size compact"
    ):
        edgefault.deploy.export([models[0], large], tmp_path / "ftu", build=True)
    assert not list(tmp_path.iterdir())
