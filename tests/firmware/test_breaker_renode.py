"""The whole image on the emulated chip, from the ADC to the trip pin and the wire."""

import json
import os
import select
import socket
import sys
import threading
from dataclasses import replace

import numpy as np
import pytest
from pymodbus import FramerType
from pymodbus.client import ModbusTcpClient

import edgefault
from edgefault.data import read_labelled
from edgefault.device import registers
from edgefault.device.emulator import Emulator
from edgefault.simulate.household import scenes
from edgefault.simulate.household.draw import Draw
from tests.firmware.faults import FAULTS, address_of, flip_bit
from tests.firmware.signals import OWN_BOARD, counts, hostile_frames, series_arc, sine
from tests.required import require_renode

TRIP = "PB0"


@pytest.fixture(scope="module")
def model():
    return edgefault.load("arc")


@pytest.fixture(scope="module")
def deploy(tmp_path_factory):
    require_renode()
    return lambda model, **settings: edgefault.deploy.export(
        model, tmp_path_factory.mktemp("chip"), build=True, **settings
    )


@pytest.fixture(scope="module")
def project(deploy, model):
    return deploy(model)


@pytest.fixture(scope="module")
def bench(project):
    with project.emulate() as chip:
        chip.symbols = Emulator(project.built().elf.read_bytes()).symbols
        yield chip


@pytest.fixture
def chip(bench, project):
    bench.command(f"rcc CrystalHz {project.design.board.clock_hz}")
    bench.command("adc1 Dead false")
    bench.flash(project.built().elf)
    return bench


@pytest.fixture(scope="module")
def arc(model):
    return series_arc(model)


def due_s(model, decisions):
    front = model.specification.front
    return front.decision_end(decisions - 1) / front.rate_hz


def states(chip, pin=TRIP):
    return [edge.state for edge in chip.edges(pin)]


def report(chip):
    with chip.running() as unit:
        return unit.status(), unit.events()


def press(chip):
    chip.set_button(True)
    chip.run_for(0.05)
    chip.set_button(False)
    chip.run_for(0.05)


def assert_trips_as_predicted(chip, model, arc, pin, active):
    samples, decisions, expected = arc
    due = due_s(model, decisions)
    chip.play(samples)
    chip.run_for(due + 0.06)
    time_s, state = chip.edges(pin)[1]
    assert state == active
    assert 0 < time_s - due < 0.003  # at most a tick, and the decision itself
    with chip.running() as unit:
        (event,) = unit.events()
        record = unit.record(event)
    end = round(due * model.identity["rate_hz"])
    assert (event["cause"], event["decisions"], event["frames"]) == ("series_arc", decisions, end)
    assert len(record.samples) == pytest.approx(14 / model.identity["mains_hz"] * record.rate_hz, abs=1)
    assert np.array_equal(record.samples[:, 0], samples[end - record.frames_before :][: len(record.samples)])
    around = expected[decisions - record.rows_before :][: registers.SCORES.copies]
    assert record.scores == [{name: row[name] for name in record.scores[0]} for row in around]
    return record


def test_an_arc_trips_at_the_predicted_decision_and_is_recorded(chip, model, arc, cli, tmp_path):
    record = assert_trips_as_predicted(chip, model, arc, TRIP, "high")
    with chip.running() as unit:
        unit.close()
        status = cli("device", chip.port, "status", "--json").json
        assert (status["state"], status["cause"]) == ("tripped", "series_arc")
        assert status["models"][0]["hash"] == model.identity["hash"]
        assert "series_arc" in cli("device", chip.port, "events").out
        (tmp_path / "event-1-series_arc.cfg").write_text("another unit's")
        (saved,) = cli("device", chip.port, "fetch", "-o", tmp_path, "--json").json
        assert cli("device", chip.port, "fetch", "--event", 9).code == 2
        with ModbusTcpClient(
            "127.0.0.1", port=int(chip.port.rpartition(":")[2]), framer=FramerType.RTU
        ) as master:
            assert master.read_input_registers(200, count=2).registers == [2, 1]
    assert (tmp_path / "event-1-series_arc.cfg").read_text() == "another unit's"
    assert np.array_equal(
        model.specification.front.adc.digitise(edgefault.read(saved["file"]).signal("current")),
        record.samples[:, 0],
    )
    assert json.loads((tmp_path / "event-1-series_arc-2.json").read_text())["decisions"] == record.scores
    assert status["worst_cycles"] < 400e6 / (2 * model.identity["mains_hz"]) / 2
    assert status["spare_stack_bytes"] > 1024


def test_a_megabyte_on_the_uart_changes_no_trip_time(chip, model, arc):
    samples, decisions, _ = arc
    due, frames, times_s = due_s(model, decisions), hostile_frames(1 << 20), []
    for flood in (np.zeros(0), np.concatenate(frames)):
        chip.power_cycle()
        chip.play(samples)
        # It takes the chip some 0.3 s, so there is one megabyte before the trip and another across it.
        for seconds in (due - 0.02, 0.4):
            chip.flood(flood)
            chip.run_for(seconds)
            assert int(chip.command("usart Backlog"), 16) == 0
        times_s.append(chip.edges(TRIP)[1].time_s)
    assert times_s[1] == pytest.approx(times_s[0], abs=1e-6)
    status, events = report(chip)
    assert [(event["cause"], event["decisions"]) for event in events] == [("series_arc", decisions)]
    assert status["requests"] + status["bad_frames"] > len(frames)


def test_a_reset_during_a_trip_keeps_the_latch_and_the_record(chip, model, arc):
    samples, decisions, _ = arc
    chip.play(samples)
    chip.run_for(due_s(model, decisions) + 0.01)
    chip.reset()
    chip.run_for(0.1)
    assert states(chip) == ["low", "high", "floating", "high"]
    with chip.running() as unit:
        status, (event,) = unit.status(), unit.events()
        record = unit.record(event)
    assert (status["state"], status["cause"], status["boot"]) == ("tripped", "series_arc", "reset")
    assert record.frames_before < len(record.samples) < record.frames_before + 0.01 * record.rate_hz
    assert np.array_equal(
        record.samples[:, 0], samples[event["frames"] - record.frames_before :][: len(record.samples)]
    )
    chip.command("adc1 Unplug")
    press(chip)
    assert states(chip)[4:] == ["low"]


@pytest.mark.parametrize("battery", [True, False])
def test_a_power_cycle_releases_the_latch_and_a_battery_keeps_the_events(chip, battery):
    chip.run_for(0.05)
    chip.command("adc1 Overrun")
    chip.run_for(0.05)
    chip.power_cycle(battery=battery)
    chip.run_for(0.05)
    assert states(chip) == ["low"]
    with chip.running() as unit:
        assert [(event["cause"], unit.record(event)) for event in unit.events()] == battery * [
            ("samples_lost", None)
        ]


def test_the_log_and_the_records_give_way_to_the_newest(chip):
    chip.run_for(0.05)
    for _ in range(17):
        chip.command("adc1 Overrun")
        chip.run_for(0.002)
        press(chip)
    with chip.running() as unit:
        events = unit.events()
        assert [event["number"] for event in events] == list(range(17, 1, -1))
        assert [unit.record(event) is not None for event in events[3:5]] == [True, False]


@pytest.mark.parametrize(("inject", "cause", "within_s", "resets"), FAULTS.values(), ids=FAULTS)
def test_a_fault_trips_and_says_why(chip, inject, cause, within_s, resets):
    chip.run_for(0.106)
    inject(chip)
    chip.run_for(within_s + 0.08)
    driven = [edge for edge in chip.edges(TRIP) if edge.state != "floating"]
    assert [edge.state for edge in driven] in (["low", "high"], ["low", "high", "high"])
    assert 0.105 < driven[1].time_s < 0.106 + within_s
    assert (states(chip)[-1], "floating" in states(chip)) == ("high", resets)
    status, events = report(chip)
    assert (status["state"], status["cause"], [event["cause"] for event in events]) == (
        "fault",
        cause,
        [cause],
    )


@pytest.mark.parametrize(
    ("symbol", "after_s"), [("_weights", 0), ("_weights", 0.1), ("ld_itcm_padding", 0.1)]
)
def test_one_flipped_bit_trips_and_the_button_cannot_release_it(chip, symbol, after_s):
    if after_s:
        chip.run_for(after_s)
    flip_bit(chip, address_of(chip, symbol))
    chip.run_for(1.05 - after_s if after_s else 0.04)
    assert states(chip) == ["low", "high"]
    press(chip)
    assert (states(chip), report(chip)[0]["cause"]) == (["low", "high"], "code_crc")


def test_a_dead_crystal_trips_and_still_answers(chip):
    chip.command("rcc CrystalHz 0")
    chip.run_for(0.1)
    press(chip)
    assert (states(chip), report(chip)[0]["cause"]) == (["low", "high"], "clock")


def test_the_wrong_mains_trips(chip, model):
    chip.play(sine(model, 0.5, 8, 60))
    chip.run_for(0.5)
    status, _ = report(chip)
    assert (states(chip), status["state"], status["cause"]) == (["low", "high"], "fault", "wrong_mains")


def clipped_inrush(model):
    draw = Draw(0)
    mains = replace(scenes.random_mains(draw, 50, 230), line_ohms=0.1)
    motor = scenes.switched_on(draw, scenes.appliance(draw, mains, "compressor", 25), 0.1)
    line_a = scenes.capture(
        draw, scenes.Scene(mains, [motor], "compressor"), model.specification.front.adc
    ).line_a
    samples = counts(
        model,
        line_a * 1.6 * model.identity["full_scale_a"] / np.abs(line_a).max()
        + draw.generator.normal(0, 0.02, len(line_a)),
    )
    assert np.sum(np.abs(samples.astype(int)) > 32700) > 1000
    return samples


QUIET = {
    "idle": lambda model: sine(model, 1.1, 0),
    "clipped inrush": clipped_inrush,
    "2% fast": lambda model: sine(model, 0.6, 10, 51),
    "2% slow": lambda model: sine(model, 0.6, 10, 49),
}


@pytest.mark.parametrize("make", QUIET.values(), ids=QUIET)
def test_what_must_not_trip(chip, model, make):
    samples = make(model)
    chip.play(samples)
    chip.run_for(len(samples) / model.identity["rate_hz"])
    assert states(chip) == ["low"]
    assert report(chip)[0]["state"] == "armed"


def test_parity_on_a_port_and_the_refusal_of_another_model(chip, project, model, cli, tmp_path):
    other = edgefault.deploy.export(model, tmp_path, full_scale_a=100)
    with chip.running() as unit:
        unit.close()
        result = cli("parity", project.folder, "--device", chip.port, "--decisions", 5, "--json").json
        refused = cli("parity", other.folder, "--device", chip.port)
    assert (result["compared"], result["mismatches"], states(chip)) == (5, 0, ["low"])
    assert (refused.code, "Upload the project first" in refused.err) == (2, True)


@pytest.mark.skipif(sys.platform != "linux", reason="needs a pseudo-terminal")
def test_a_serial_port_works_as_a_socket_does(chip, cli):
    master, slave = os.openpty()
    port, done = os.ttyname(slave), threading.Event()

    def bridge():
        with socket.create_connection(("127.0.0.1", int(chip.port.rpartition(":")[2]))) as wire:
            while not done.is_set():
                for end in select.select([master, wire], [], [], 0.1)[0]:
                    os.write(master, wire.recv(4096)) if end is wire else wire.sendall(os.read(master, 4096))

    with chip.running() as unit:
        unit.close()
        thread = threading.Thread(target=bridge)
        thread.start()
        try:
            status = cli("device", port, "status", "--json")
            silent = cli("device", port, "status", "--modbus-address", 9)
        finally:
            done.set()
            thread.join()
            os.close(master)
            os.close(slave)
    assert status.json["app"] == "breaker"
    assert (silent.code, "no answer from Modbus address 9" in silent.err) == (2, True)


@pytest.mark.parametrize(
    ("folder", "mains_hz"), [("hfhad_6k4 aku_250k", 50), ("ufsm_turn_on pitt_switching", 60)]
)
def test_real_appliances_do_not_trip_a_5_khz_build(bench, deploy, model, shared, folder, mains_hz):
    slow = model.with_settings(model_rate_hz=5000, mains_hz=mains_hz)
    bench.flash(deploy(slow).built().elf)
    items = read_labelled([shared / "data" / f"normal_{name}" for name in folder.split()])
    for item in {item.load: item for item in items}.values():
        samples = slow.specification.signal_of(item.recording)[:2500]
        bench.power_cycle()
        bench.play(samples)
        bench.run_for(len(samples) / 5000 + 0.003)
        assert states(bench) == ["low"], item.recording.name


def test_a_board_and_settings_of_ones_own(deploy, model, tmp_path):
    (tmp_path / "own.toml").write_text(OWN_BOARD, encoding="utf-8")
    settings = {
        "trip_active": "low",
        "trip_pulse_ms": 30,
        "modbus_address": 17,
        "baud": 19200,
        "rs485_pin": "PD4",
    }
    project = deploy(
        model.with_settings(model_rate_hz=5000, mains_hz=60),
        board=tmp_path / "own.toml",
        full_scale_a=200,
        **settings,
    )
    scaled = project.design.models[0]
    with project.emulate() as chip:
        chip.run_for(0.2)
        with chip.running() as unit:
            assert (unit.identity["board"], unit.status()["state"]) == ('Prüfstand */ "rev" 2', "armed")
        assert states(chip, "PE9").count("high") == 50
        assert states(chip, "PD4") == ["low", *3 * ["high", "low"]]

        chip.couple_test_signal(0)  # so that the record is the signal alone
        chip.power_cycle()
        assert_trips_as_predicted(chip, scaled, series_arc(scaled), "PD12", "low")
        idle, fired, ended = chip.edges("PD12")[:3]
        assert (idle.state, ended.time_s - fired.time_s) == ("high", pytest.approx(0.0305, abs=0.0006))

        chip.power_cycle()
        chip.run_for(0.4)
        assert report(chip)[0]["cause"] == "sensor"


@pytest.mark.parametrize("board", ["devebox", "h750b-dk"])
def test_the_other_boards_boot_with_parity(deploy, model, board):
    project = deploy(model.with_settings(model_rate_hz=5000), board=board)
    if board == "devebox":
        result = project.parity("renode", decisions=16)
        assert (result.compared, result.mismatches) == (16, 0)
        return
    with project.emulate() as chip:
        chip.run_for(0.2)
        assert (states(chip, "PG3"), states(chip, "PI13")) == (["low"], ["high", "low", "high"])
        assert report(chip)[0]["state"] == "armed"
