"""Building, uploading, parity and profile, on one exported project."""

import io
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from elftools.elf.elffile import ELFFile

import edgefault
from edgefault.deploy import parity
from edgefault.deploy.interpreter import interpreter_available
from edgefault.deploy.project import PLATFORMIO_OFFLINE
from edgefault.device.emulator import Emulator
from edgefault.device.toolchain import GCC_M7
from edgefault.paths import FIRMWARE
from tests.required import require_program, require_renode


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    return edgefault.deploy.export(edgefault.load("arc"), tmp_path_factory.mktemp("project"), build=True)


@pytest.fixture
def copy(project, tmp_path):
    return edgefault.deploy.Project.open(shutil.copytree(project.folder, tmp_path / "copy"), edgefault.load)


def pio(folder, *arguments, **environment):
    """With only a shell on the PATH, and so no system compiler, unless `environment` says otherwise."""
    programs = folder / "programs"
    if not programs.exists():
        programs.mkdir()
        if sys.platform != "win32":
            (programs / "sh").symlink_to(shutil.which("sh"))
    return subprocess.run(
        [sys.executable, "-m", "platformio", "run", *arguments],
        cwd=folder,
        env={**os.environ, **PLATFORMIO_OFFLINE, "PATH": str(programs), **environment},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )


def forbid_imports(folder, *modules):
    folder.mkdir()
    for module in modules:
        (folder / f"{module}.py").write_text(f"raise SystemExit('{module} was imported')")
    return str(folder)


def test_the_image_is_within_its_budget(project):
    built = project.built()
    assert built.flash_bytes == built.bin.stat().st_size <= 64 * 1024
    assert 20 * 1024 < built.ram_bytes <= 44 * 1024
    symbols = Emulator(built.elf.read_bytes()).symbols
    assert all(
        symbols[name][0] < 0x10000
        for name in symbols
        if name.startswith(("efnn_dot", "ef_fft")) and symbols[name][1]
    )
    assert 0x2000_0000 <= symbols["arena"][0] < 0x2002_0000
    segments = ELFFile(io.BytesIO(built.elf.read_bytes())).iter_segments("PT_LOAD")
    assert all(segment["p_paddr"] >> 17 == 0x0800_0000 >> 17 for segment in segments)


def test_deploy_builds_and_the_project_builds_the_same_image_after_a_move(project, cli, tmp_path):
    result = cli("deploy", "arc", "-o", tmp_path / "first", "--json").json
    assert (result["flash_bytes"], result["ram_bytes"]) == (
        project.built().flash_bytes,
        project.built().ram_bytes,
    )
    assert all(Path(path).is_file() for path in (result["elf"], *result["tflite"]))
    assert (
        pio(tmp_path / "first", "-t", "clean").returncode == 0
    )  # leaves PlatformIO's links to the old place
    moved = (tmp_path / "first").rename(tmp_path / "my breaker (ü)")
    done = pio(moved, PYTHONPATH=forbid_imports(tmp_path / "absent", "edgefault", "numpy"))
    assert done.returncode == 0, done.stdout
    assert (moved / ".pio/build/breaker/firmware.bin").read_bytes() == project.built().bin.read_bytes()


def test_the_repository_builds_the_same_image_without_tensorflow(project, tmp_path):
    root, clone = FIRMWARE.parent, tmp_path / "a clone"
    if not (root / "platformio.ini").exists():
        pytest.skip("edgefault is not installed from a checkout")
    for name in ("edgefault", "firmware_stm32"):
        shutil.copytree(root / name, clone / name)
    shutil.copy(root / "platformio.ini", clone)
    done = pio(clone, PYTHONPATH=forbid_imports(tmp_path / "absent", "tensorflow", "tf_keras"))
    assert done.returncode == 0, done.stdout
    assert [path.name for path in (clone / ".pio/build").iterdir() if path.is_dir()] == ["breaker"]
    assert (clone / ".pio/build/breaker/firmware.bin").read_bytes() == project.built().bin.read_bytes()


def test_it_all_builds_with_gcc_too(project, tmp_path):
    require_program(GCC_M7[0])
    firmware = project.folder / "firmware_stm32"
    sources = [*firmware.rglob("*.c"), *(project.folder / "generated").glob("*.[cS]")]
    includes = [f"-I{folder}" for folder in {path.parent for path in project.folder.rglob("*.h")}]
    link = ["-T", firmware / "port/stm32h750/stm32h750.ld", "-Wl,--gc-sections", "-o", tmp_path / "gcc.elf"]
    command = [*GCC_M7, "-std=c99", "-Wall", "-Wextra", "-Werror", *includes, *sources, *link]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@pytest.mark.skipif(sys.platform == "win32", reason="the stand-in programmers are shell scripts")
def test_an_upload_says_what_it_flashes_and_what_is_missing(copy):
    missing = pio(copy.folder, "-t", "upload")
    assert (missing.returncode, "Install OpenOCD" in missing.stdout) == (1, True)
    for fact in ("arc", "WeAct", "50 Hz", "128 A", copy.design.models[0].identity["hash"], "SIMULATED"):
        assert fact in missing.stdout.partition("Flashing:")[2]
    (copy.folder / "programs" / "openocd").write_text('#!/bin/sh\necho "no probe for $*"\nexit 1\n')
    (copy.folder / "programs" / "openocd").chmod(0o755)
    no_probe = pio(copy.folder, "-t", "upload")
    assert (no_probe.returncode, "ST-Link is plugged in" in no_probe.stdout) == (1, True)
    assert "program firmware.elf verify" in no_probe.stdout


def test_a_python_without_the_build_tools_says_what_to_install():
    handover = FIRMWARE / "platform" / "tool-scons" / "scons.py"
    done = subprocess.run([sys.executable, "-S", handover], capture_output=True, text=True)
    assert (done.returncode, "-m pip install scons==" in done.stderr, "ziglang==" in done.stderr) == (
        1,
        True,
        True,
    )


def test_the_renode_upload_boots_the_image(copy):
    require_renode()
    done = pio(copy.folder, "-e", "renode", "-t", "upload", PATH=os.environ["PATH"])
    assert (done.returncode, "State      armed" in done.stdout) == (0, True), done.stdout


def test_without_renode_parity_says_how_to_get_it(project, cli, monkeypatch, tmp_path):
    monkeypatch.setenv("EDGEFAULT_RENODE", str(tmp_path))
    finished = cli("parity", project.folder, "--device", "renode")
    assert (finished.code, "renode-cli" in finished.err) == (2, True)


@pytest.mark.parametrize("device", ["native", "unicorn"])
def test_parity(project, cli, device):
    finished = cli("parity", project.folder, "--device", device, "--decisions", 400, "--json")
    result = finished.json
    assert (finished.code, result["compared"], result["mismatches"], result["first_mismatch"]) == (
        0,
        400,
        0,
        None,
    )
    assert result["interpreter_compared"] == 400 * interpreter_available()


def test_parity_on_recordings(project, cli, tmp_path):
    np.save(tmp_path / "kettle.npy", 9 * np.sin(2 * np.pi * 50 * np.arange(20_000) / 100_000))
    result = cli("parity", project.folder, tmp_path, "--rate", 100_000, "--scale", 1, "--json").json
    assert (result["data"], result["compared"], result["mismatches"]) == ("recorded", 17, 0)


@pytest.mark.parametrize("device", ["gpu", "socket://nowhere"])
def test_parity_refuses_what_is_no_device(project, cli, device):
    finished = cli("parity", project.folder, "--device", device)
    assert (finished.code, device in finished.err) == (2, True)


def test_one_flipped_weight_bit_in_the_image_is_caught_and_its_layer_named(copy, cli):
    path = copy.built().elf
    image = bytearray(path.read_bytes())
    symbols = Emulator(bytes(image)).symbols
    name = max(
        (name for name in symbols if "conv" in name and name.endswith("_weights")),
        key=lambda name: symbols[name][1],
    )
    (offset,) = ELFFile(io.BytesIO(image)).address_offsets(symbols[name][0])
    image[offset] ^= 0x10
    path.write_bytes(image)
    finished = cli("parity", copy.folder, "--decisions", 200, "--json")
    assert (finished.code, finished.json["mismatches"] > 0) == (1, True)
    assert finished.json["first_mismatch"]["layer"].split()[0] == name.removeprefix("arc_net_").removesuffix(
        "_weights"
    )


def test_an_edit_to_the_decision_is_caught_and_no_layer_blamed(copy, cli):
    source = copy.folder / "firmware_stm32" / "core" / "arc" / "arc.c"
    source.write_text(source.read_text().replace("decision->period = ", "decision->period = 1 + "))
    finished = cli("parity", copy.folder, "--decisions", 8)
    assert finished.code == 1
    assert "8 mismatches" in finished.out and "in period." in finished.out and "Every layer" in finished.out


def test_a_disagreement_with_the_interpreter_fails_parity(project, monkeypatch):
    def one_value_off(tflite, inputs):
        outputs = parity.run_network(parity.read_graph(tflite), inputs)
        outputs[-1][3, 0] ^= 1
        return outputs

    monkeypatch.setattr(parity, "interpreter_available", lambda: True)
    monkeypatch.setattr(parity, "run_interpreter", one_value_off)
    result = project.parity(decisions=8)
    assert (bool(result), result.mismatches, result.device_mismatches) == (False, 1, 0)


def test_profile(project, cli):
    result = cli("profile", project.folder, "--json").json
    assert result["signal_s"] == pytest.approx(0.01)
    assert result["network_instructions"] == sum(layer["instructions"] for layer in result["layers"])
    assert result["network_instructions"] < result["instructions"] <= 500_000
    assert result["estimated_ms"] == pytest.approx(result["instructions"] / 400_000)
    assert result["flash_bytes"] == project.built().flash_bytes
