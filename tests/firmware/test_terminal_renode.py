"""The terminal unit's whole image on the emulated chip, from the ADC to the wire."""

import csv
import io
import struct
from datetime import timedelta
from urllib.parse import urlsplit

import comtrade
import numpy as np
import pytest
from pymodbus import FramerType
from pymodbus.client import ModbusTcpClient

import edgefault
from edgefault.deploy.terminal import EVENT_INSTRUCTIONS, Station
from edgefault.device.emulator import Emulator
from edgefault.device.terminal import Terminal, parse_time
from edgefault.reference.locate.decision import LOCATED
from tests.firmware import feeder
from tests.firmware.feeder import SET_CLOCK, START, assert_as_the_reference, expected_faults, padded
from tests.required import require_renode

RATE_HZ = 6400
TAIL_CYCLES = 3000  # emulated time runs on while a master talks


@pytest.fixture(scope="module")
def models():
    return edgefault.load("locate"), edgefault.load("cause")


@pytest.fixture(scope="module")
def project(models, tmp_path_factory):
    require_renode()
    return edgefault.deploy.export(models, tmp_path_factory.mktemp("ftu"), build=True, meter="1")


@pytest.fixture(scope="module")
def redeploy(models, tmp_path_factory):
    """In one folder, so that only what changes is compiled again."""
    folder = tmp_path_factory.mktemp("others")
    defaults = dict.fromkeys(("meter", "line_kv", "mains_hz"))
    return lambda **settings: edgefault.deploy.export(models, folder, **defaults | settings)


@pytest.fixture(scope="module")
def chip(project):
    with project.emulate() as chip:
        yield chip


def play(chip, project, frames, rate_hz=RATE_HZ, more_s=0.2):
    chip.flash(project.built().elf)
    chip.play(padded(frames, 0, TAIL_CYCLES))
    chip.run_for(0.002)
    chip.flood(np.array(SET_CLOCK))
    chip.run_for(len(frames) / rate_hz + more_s)


def plain_read(chip, project, names):
    """With nothing but pymodbus and the project's point list."""
    points = {
        row["name"]: row for row in csv.DictReader(io.StringIO((project.folder / "points.csv").read_text()))
    }
    with ModbusTcpClient(
        "127.0.0.1", port=urlsplit(chip.port).port, framer=FramerType.RTU, timeout=10
    ) as client:
        rows = [points[name] for name in names]
        return [
            client.read_input_registers(int(r["address"]), count=int(r["registers"])).registers for r in rows
        ]


def assert_fetched_as_played(cli, chip, folder, event_number, waves, units_per_count):
    (saved,) = cli("device", chip.port, "fetch", "--event", event_number, "-o", folder, "--json").json
    opened = comtrade.load(saved["file"])
    assert opened.analog_channel_ids == ["va", "vb", "vc", "ia", "ib", "ic"]
    assert abs(np.array(opened.analog).T / units_per_count - waves).max() < 0.01
    assert opened.start_timestamp == parse_time(saved["time"]) - timedelta(seconds=5 / opened.frequency)


def test_the_image_is_within_its_budget_and_at_parity(project):
    built = project.built()
    assert max(built.flash_bytes, built.ram_bytes) <= 128 * 1024
    assert project.parity("unicorn", decisions=2)


def test_faults_give_the_references_bytes_to_a_plain_client(
    chip, project, models, cli, tmp_path, record_property
):
    locate = models[0]
    labels = ("line_to_ground", "line_to_line", "open_conductor", "two_phase_to_ground", "three_phase")
    scenes = [feeder.frames_of(locate, feeder.first_scene(locate, label)) for label in labels]
    frames = np.concatenate([padded(each, 6, 3) for each in scenes])
    expected = expected_faults(models, padded(frames, 0, 10))
    assert len(expected) >= 4 and any(place["verdict"] == LOCATED for _, place, _ in expected.values())
    play(chip, project, frames)
    fields = ("frames", "type", "section", "cause", "locate_decision", "cause_decision")
    with chip.running() as unit:
        status = unit.status()
        unit.close()
        for age, (trigger, (_, place, cause)) in enumerate(reversed(expected.items())):
            at, *numbers, place_words, cause_words = plain_read(
                chip, project, [f"events[{age}].{f}" for f in fields]
            )
            assert at == list(divmod(trigger, 65536))
            assert struct.pack(">28H", *place_words, *cause_words) == place.tobytes() + cause.tobytes()
            section = place["sections"][0, 0] + 1 if place["verdict"] == LOCATED else 0
            assert numbers == [[place["type"]], [section], [0 if cause["uncertain"] else cause["label"] + 1]]
        waves = next(iter(expected.values()))[0]
        assert_fetched_as_played(
            cli, chip, tmp_path, 1, waves, 1 / locate.specification.setup.counts_per_unit
        )
    assert (status["state"], status["events"]) == ("watching", len(expected))
    record_property("worst_instructions", status["worst_cycles"])
    assert 0 < status["worst_cycles"] < EVENT_INSTRUCTIONS  # Renode runs an instruction a cycle
    assert [edge.state for edge in chip.edges("PE7")] == ["low", "high"]
    assert chip.edges("PB0") == []


def test_a_reclosing_sequence_loses_no_sample_and_outlives_a_hang(chip, project, models):
    frames = feeder.reclosing(models[0], 4)
    expected = expected_faults(models, frames)
    assert len(expected) >= 4
    play(chip, project, frames, more_s=0)
    with chip.running() as unit:
        assert unit.status()["check"] == "none"
    chip.command("sysbus WriteDoubleWord 0xE000E010 0")  # no more ticks
    chip.run_for(0.6)
    with chip.running() as unit:
        terminal = Terminal(unit)
        status, (restart, *events) = terminal.status(), terminal.events()
        records = [terminal.record(event) for event in events]
    assert (status["boot"], status["indicator"], restart["check"]) == ("watchdog", True, "watchdog")
    assert_as_the_reference(events, expected)
    assert all(np.array_equal(record.samples, expected[record.event["frames"]][0]) for record in records)


def test_a_flipped_weight_is_found(chip, project):
    chip.flash(project.built().elf)
    symbols = Emulator(project.built().elf.read_bytes()).symbols
    address = next(
        at for name, (at, _) in symbols.items() if name.startswith("cause_net") and "weights" in name
    )
    chip.command(
        f"sysbus WriteByte {address:#x} {int(chip.command(f'sysbus ReadByte {address:#x}'), 16) ^ 1}"
    )
    chip.run_for(0.1)
    with chip.running() as unit:
        assert (unit.status()["state"], unit.events()[0]["check"]) == ("fault", "code_crc")


def test_five_units_in_turn_locate_a_fault(chip, project, redeploy, cli, tmp_path):
    multi = edgefault.load("locate-5")
    frames, section = feeder.located_scene(multi, silent=False)
    meters, answers, at = multi.identity["meters"], [], []
    for meter, each in zip(meters, frames, strict=True):
        play(chip, project if meter == "1" else redeploy(meter=meter), padded(each, 10, 0))
        with chip.running() as unit:
            unit.close()
            answers.append(cli("collect", "locate-5", chip.port, "-o", tmp_path, *at, "--json").json)
        at = ["--at", answers[0]["time"]]
    assert [answer["section"] for answer in answers] == [None] * 4 + [section]
    assert [answer["missing"] for answer in answers] == [meters[done:] for done in range(1, 6)]


def test_a_real_record_is_replayed(chip, models, redeploy, shared, cli, tmp_path):
    project = redeploy(mains_hz=60, line_kv=12.47)
    station = Station(project.design)
    path = min((shared / "data" / "recloser_us").glob("*.npz"))
    frames = station.digitise(edgefault.read(path, channels="va[V]=VX1,vb[V]=VX2,vc[V]=VX3", scale=1))
    expected = expected_faults(models, padded(frames, 0, 12), clock=START, rate_hz=7680)
    play(chip, project, frames, rate_hz=7680)
    with chip.running() as unit:
        events = Terminal(unit).events()
        unit.close()
        units_per_count = (
            np.repeat([station.record_full_scale_v, models[0].identity["full_scale_a"]], 3) / 32768
        )
        assert_fetched_as_played(cli, chip, tmp_path, 1, next(iter(expected.values()))[0], units_per_count)
    assert_as_the_reference(events, expected)
    assert all(event["section"] is None for event in events)
