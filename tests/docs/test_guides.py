"""Each guide's commands, in their order. Renode is the board, and long work is cut short."""

import os
import subprocess
import sys
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import edgefault
from edgefault.data import read_labelled, write_comtrade
from edgefault.deploy.project import PLATFORMIO_OFFLINE
from edgefault.simulate.household import scenes
from edgefault.simulate.household.draw import Draw
from tests.docs.manual import ROOT, blocks, commands
from tests.firmware import feeder
from tests.firmware.signals import series_arc, sine
from tests.required import require_renode

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="the stand-in programmer is a shell script")

PORT = "/dev/ttyUSB0"
SHORTER = {
    "fit arc": "--effort 0.003",
    "fit locate": "--effort 0.01",
    "fit cause": "--effort 0.02 --folds 2",
    "evaluate feeder.efm": "--effort 0.01",
    "trip-test": "--hours 0 --trials 1",
    "adapt": "--trials 1",
    "parity": "--decisions 2",
}
VERDICTS = ("trip-test", "adapt")  # after so short a training, either may say no


class Reader:
    """Follows a guide in the current folder."""

    def __init__(self, cli, stack):
        self.cli, self.stack, self.results = cli, stack, {}

    def follow(self, guide, on_the_line):
        """`on_the_line` gives the ADC samples that the board sees once it is flashed."""
        page = ROOT / "docs" / guide
        for _, name, text in blocks(page):
            if name:
                Path(name).write_text(text, encoding="utf-8")
        for program, *words in commands(page):
            if program == "pio":
                self.upload(words, on_the_line)
            elif PORT in words:
                with self.chip.running() as unit:
                    unit.close()
                    self.run(words, [self.chip.port if word == PORT else word for word in words])
            else:
                self.run(words, words)

    def run(self, written, words):
        line = " ".join(written)
        shorter = next((options for start, options in SHORTER.items() if line.startswith(start)), "")
        finished = self.cli(*words, *shorter.split(), "--json")
        assert finished.code in ((0, 1) if words[0] in VERDICTS else (0,)), f"{line}: {finished.err}"
        self.results[line] = finished.json

    def upload(self, words, on_the_line):
        programmer = Path("programs", "openocd").absolute()
        programmer.parent.mkdir()
        programmer.write_text(f'#!/bin/sh\ncp firmware.elf "{Path("flashed.elf").absolute()}"\n')
        programmer.chmod(0o755)
        path = os.pathsep.join([str(programmer.parent), os.environ["PATH"]])
        environment = {**os.environ, **PLATFORMIO_OFFLINE, "PATH": path}
        subprocess.run([sys.executable, "-m", "platformio", *words], env=environment, check=True)
        project = edgefault.deploy.Project.open(words[words.index("-d") + 1], edgefault.load)
        self.chip = self.stack.enter_context(project.emulate(Path("flashed.elf")))
        samples, watched_s = on_the_line(project.design.models[0])
        self.chip.play(samples)
        self.chip.run_for(watched_s)


@pytest.fixture
def reader(cli, tmp_path, monkeypatch):
    require_renode()
    monkeypatch.chdir(tmp_path)
    with ExitStack() as stack:
        yield Reader(cli, stack)


def save_capture(path, load, arcing):
    """As an oscilloscope would, through a probe of 100 mV/A."""
    draw, adc = Draw(3), edgefault.load("arc").specification.front.adc
    scene = scenes.steady(draw, 50, load)
    branches = [replace(branch, arc_s=0.3 if arcing else np.inf) for branch in scene.branches]
    amperes = scenes.capture(draw, replace(scene, branches=branches, seconds=0.8), adc).samples * adc.step_a
    rows = np.column_stack([np.arange(len(amperes)) / adc.rate_hz, amperes / 10])
    np.savetxt(path, rows, "%.5f", ",", header="Time (s),CH1 (V)", comments="")


def test_the_breaker_guide(reader):
    Path("captures").mkdir()
    for name, load in (("kettle", "water_heater"), ("vacuum", "vacuum_cleaner")):
        save_capture(f"captures/{name}.csv", load, arcing=False)
        save_capture(f"captures/{name}-arc.csv", load, arcing=True)
    save_capture("drill.csv", "water_heater", arcing=True)  # it has to trip

    def an_arc(model):
        samples, _, _ = series_arc(model)
        return np.concatenate([sine(model, 0.2, 0), samples]), 1.1

    reader.follow("guide-breaker.md", an_arc)
    labels = {Path(row["file"]).stem: row["label"] for row in reader.results["predict arc captures/"]}
    assert (labels["kettle"], labels["kettle-arc"]) == ("normal", "arc")
    assert reader.results["emulate breaker/ captures/kettle-arc.csv"]["cause"] == "series_arc"
    assert reader.results[f"device {PORT} status"]["board"] == "Breaker rev B"
    (trip,) = reader.results[f"device {PORT} fetch -o trips/"]
    assert (trip["cause"], Path(trip["file"]).is_file()) == ("series_arc", True)


def test_the_feeder_guide(reader):
    edgefault.write_simulated("cause", "simulated", count=9)
    for number, item in enumerate(read_labelled("simulated")):
        write_comtrade(item.recording, Path("faults", item.label, f"{number}.cfg"))
    edgefault.write_simulated("locate", "events", count=12)
    fault = next(item for item in read_labelled("events") if item.label == "line_to_line")
    write_comtrade(fault.recording, "fault.cfg")

    def a_fault(model):
        frames = feeder.frames_of(model, feeder.first_scene(model, "three_phase"))
        return feeder.padded(frames, 10, 3000), 1.0

    reader.follow("guide-feeder.md", a_fault)
    assert reader.results["predict locate fault.cfg --report fault.html"][0]["label"] == "line_to_line"
    site = reader.results[f"device {PORT} status"]["site"]
    assert (site["meter"], site["line_v"], bool(site["names_sections"])) == ("Works", 11_000, True)
    (event,) = reader.results[f"device {PORT} events"]
    (again,) = reader.results["predict feeder.efm fetched/"]
    assert (again["label"], again["phases"]) == (event["type"], event["phases"])
    assert not reader.results[f"device {PORT} clear-indicator"]["indicator"]
