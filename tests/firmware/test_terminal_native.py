"""The terminal unit's logic on the host, under sanitizers, through the commands that users run."""

from contextlib import ExitStack, contextmanager
from datetime import timedelta

import numpy as np
import pytest

import edgefault
from edgefault.device import terminal_registers as registers
from edgefault.device.terminal import Terminal, parse_time, time_words
from edgefault.device.unit import Unit
from edgefault.errors import ToolError
from edgefault.reference.disturbance import triggers
from edgefault.reference.locate.decision import LOCATED
from tests.firmware import feeder
from tests.firmware.feeder import SET_CLOCK, START, assert_as_the_reference, expected_faults, padded
from tests.firmware.hosted import Builder, HostedUnit
from tests.firmware.signals import hostile_frames, write_request

RATE_HZ = 6400


@pytest.fixture(scope="module")
def models():
    return edgefault.load("locate"), edgefault.load("cause")


@pytest.fixture(scope="module")
def build(models, tmp_path_factory):
    builder, built = Builder(tmp_path_factory.mktemp("hosted")), {}

    def program(**settings):
        if (key := repr(settings)) not in built:
            built[key] = builder.build(
                edgefault.deploy.export(models, tmp_path_factory.mktemp("ftu"), **settings)
            )
        return built[key]

    return program


@pytest.fixture(scope="module")
def fault(models):
    """One that the model locates."""
    return next(
        frames
        for frames in feeder.some_frames(models[0])
        if [place["verdict"] for _, place, _ in expected_faults(models, frames).values()] == [LOCATED]
    )


@pytest.fixture(scope="module")
def healthy(fault):
    return fault[:128]


@contextmanager
def running(program, frames, seconds, *, clock=START, rate_hz=RATE_HZ, **repeating):
    with HostedUnit(program, rate_hz, frames, **repeating) as hosted:
        hosted.step(write_request(registers.CLOCK.address, time_words(clock), unit=0) if clock else ())
        hosted.run_for(seconds)
        yield hosted


@contextmanager
def connected(hosted):
    with Unit(hosted.port) as unit:
        yield Terminal(unit)


def test_a_healthy_line_is_metered(build, models, healthy, cli):
    with running(build(meter="1"), healthy, 0.5) as hosted:
        status = cli("device", hosted.port, "status", "--json").json
        assert "names the sections of ieee33" in cli("device", hosted.port, "status").out
    units = healthy.std(0) / models[0].specification.setup.counts_per_unit
    assert [status[f"v{phase}_v"] for phase in "abc"] == pytest.approx(units[:3], rel=0.001)
    assert [status[f"i{phase}_ma"] / 1000 for phase in "abc"] == pytest.approx(units[3:], rel=0.001)
    assert (status["state"], status["mains_millihz"], status["triggers"]) == ("watching", 50_000, 0)
    assert (parse_time(status["time"]) - START).total_seconds() == pytest.approx(0.505, abs=0.005)


def test_a_fault_is_named_dated_and_shown_until_cleared(build, models, fault, cli):
    ((trigger, (_, place, cause)),) = (expected := expected_faults(models, fault)).items()
    with running(build(meter="1"), fault, 0.7) as hosted:
        (event,) = cli("device", hosted.port, "events", "--json").json
        assert f"section {event['section']}" in cli("device", hosted.port, "events").out
        assert cli("device", hosted.port, "status", "--json").json["indicator"]
        assert not cli("device", hosted.port, "clear-indicator", "--json").json["indicator"]
    assert_as_the_reference([event], expected)
    assert event["section"] == models[0].specification.setup.site.feeder.sections[place["sections"][0, 0]]
    assert event["cause"] == (
        None if cause["uncertain"] else models[1].identity["classes"][cause["label"][0]]
    )
    assert (parse_time(event["time"]) - START).total_seconds() == pytest.approx(trigger / RATE_HZ, abs=0.001)
    assert [level for pin, level in hosted.pins if pin == "indicator"] == [0, 1, 0]
    assert "trip" not in dict(hosted.pins)


def test_a_press_clears_the_indicator_but_a_jammed_button_hides_nothing(build, fault):
    with running(build(meter="1"), fault, 0) as hosted, connected(hosted) as terminal:
        hosted.run_for(0.7, pressed=True)
        assert terminal.status()["indicator"]
        hosted.run_for(0.05, pressed=True)
        assert not terminal.status()["indicator"]


@pytest.mark.parametrize(
    "clock", [None, "2028-02-29T23:00", "2028-03-01T00:00", "2100-03-01T07:00", "2031-12-31T12:00"]
)
def test_the_cause_model_is_given_the_month_and_the_hour(build, models, fault, clock):
    clock = clock and parse_time(clock)
    with running(build(meter="1"), fault, 0.6, clock=clock) as hosted, connected(hosted) as terminal:
        events = terminal.events()
    assert_as_the_reference(events, expected_faults(models, fault, clock=clock))
    assert (events[0]["time"] is None) == (clock is None)


def test_a_unit_at_another_meter_names_no_section(build, fault):
    with running(build(meter="6"), fault, 0.6) as hosted, connected(hosted) as terminal:
        (event,) = terminal.events()
    assert (event["kind"], event["verdict"], event["section"]) == ("fault", "other_meter", None)


def test_a_full_log_overwrites_the_oldest_event_and_counts_it(build, models):
    frames = feeder.reclosing(models[0], 36)
    expected = expected_faults(models, frames)
    with running(build(meter="1"), frames, len(frames) / RATE_HZ) as hosted, connected(hosted) as terminal:
        status, events = terminal.status(), terminal.events()
        records = [terminal.record(event) for event in (events[0], events[13], events[14])]
    total = len(expected)
    assert total >= 36
    assert (status["events"], status["overwritten"], status["check"]) == (total, total - 32, "none")
    assert [event["number"] for event in events] == list(range(total, total - 32, -1))
    assert_as_the_reference(events, dict(list(expected.items())[-32:]))
    assert all(np.array_equal(record.samples, expected[record.event["frames"]][0]) for record in records[:2])
    assert records[2] is None


def test_load_changes_stay_out_of_the_log_until_a_master_asks(build, models):
    floor = models[0].specification.setup.trigger_floor
    frames = next(
        frames
        for frames in feeder.some_frames(models[0])
        if len(triggers(frames, floor)) == 1 and not expected_faults(models, frames)
    )
    with running(build(meter="1"), frames, 6) as hosted, connected(hosted) as terminal:
        assert (terminal.events(), terminal.status()["indicator"]) == ([], False)
        (time,) = terminal.disturbances()
        event = terminal.keep(parse_time(time) + timedelta(milliseconds=25))
        assert (event["kind"], event["time"], terminal.keep(time)) == ("disturbance", time, event)
        assert np.array_equal(terminal.record(event).samples, frames[event["frames"] - 640 :][:1600])


def test_any_moment_in_the_history_can_be_kept(build, healthy, cli):
    frames = padded(healthy, 0, 330) + np.random.default_rng(0).integers(-1, 2, (331 * 128, 6), np.int16)
    with running(build(meter="1"), frames, 6) as hosted, connected(hosted) as terminal:
        event = terminal.keep(START + timedelta(seconds=4.75))  # where the history wraps
        assert (event["kind"], event["type"], event["frames"]) == ("kept", None, 6 + 30400)
        assert np.array_equal(terminal.record(event).samples, frames[event["frames"] - 640 :][:1600])
        assert [terminal.keep(START + timedelta(seconds=at)) for at in (-1, 0.05, 1, 60)] == [None] * 4
        terminal.ask_to_keep(soon := START + timedelta(seconds=6.5))
        hosted.run_for(0.7)
        assert terminal.events()[0]["time"] == soon.isoformat(timespec="microseconds")
        for words in ([0, 5, 0, 0], [0x7000, 0, 16, 0], [0x7000, 0]):
            with pytest.raises(ToolError, match="exception 3"):
                terminal.unit.write(registers.CLOCK.address, words)
        terminal.unit.close()
        assert "remembers 4.8 s" in cli("device", hosted.port, "keep", "--at", START.isoformat()).err
        assert "not a time" in cli("device", hosted.port, "set-clock", "--at", "noon").err


def test_transformers_are_allowed_for(build, models, fault, cli, tmp_path):
    program = build(meter="1", vt_ratio="22000/110", ct_ratio="600/5")
    primary = fault / models[0].specification.setup.counts_per_unit
    frames = np.rint(primary * 32768 / np.repeat([200 * 240, 120 * 150], 3)).astype(np.int16)
    with running(program, frames, 0.6) as hosted:
        (event,) = cli("device", hosted.port, "fetch", "-o", tmp_path, "--json").json
    recording = edgefault.read(event["file"])
    fetched = np.column_stack([channel.values() for channel in recording.channels])
    assert abs(fetched - primary[event["frames"] - 640 :][:1600]).max() < 1.3
    assert models[0].predict(event["file"])["section"] == event["section"]


def test_failing_checks_are_logged_once_and_withhold_answers(build, fault):
    frames = padded(fault, 40, 0)
    frames[:, 5] = 17
    with running(build(meter="1"), frames, 1.5) as hosted, connected(hosted) as terminal:
        status, (event, check) = terminal.status(), terminal.events()
        hosted.run_for(0.01, sampling=False)
        stopped, newest = terminal.status(), terminal.events()[0]
    assert (status["state"], check["kind"], check["check"]) == ("fault", "check", "adc_stuck")
    assert (event["check"], event["section"], event["cause"]) == ("adc_stuck", None, None)
    assert (stopped["time"], newest["check"]) == (None, "adc_stopped")


def test_the_wrong_mains_is_a_fault_and_a_dead_line_is_not(build):
    angles = 2 * np.pi * (np.arange(320)[:, None] * 60 / RATE_HZ - np.arange(6) / 3)
    sixty = (np.cos(angles) * np.repeat([12288, 300], 3)).astype(np.int16)
    for frames, check in ((sixty, "wrong_mains"), (sixty // 200, "none")):
        with (
            running(build(meter="1"), frames, 1.1, cycle_frames=320) as hosted,
            connected(hosted) as terminal,
        ):
            status = terminal.status()
        assert (status["check"], status["mains_millihz"]) == (check, 0)


def test_nonsense_on_the_wire_changes_no_answer(build, models, fault):
    with HostedUnit(build(meter="1"), RATE_HZ, fault) as hosted:
        for items in hostile_frames(15_000, blocks=registers.BLOCKS):
            hosted.step(items)
        assert hosted.ms < 300  # before the fault
        hosted.step(SET_CLOCK)
        hosted.run_for(0.6)
        with connected(hosted) as terminal:
            assert_as_the_reference(terminal.events(), expected_faults(models, fault))


@pytest.fixture(scope="module")
def multi():
    return edgefault.load("locate-5")


@pytest.fixture(scope="module")
def unseen_by_one(multi):
    return feeder.located_scene(multi, silent=True)


@pytest.fixture(scope="module")
def seen_by_all(multi):
    return feeder.located_scene(multi, silent=False)


@contextmanager
def five_units(build, multi, frames, seconds, late_s=0, cycles_before=10):
    """The last unit's clock is `late_s` behind."""
    with ExitStack() as stack:
        clocks = [START] * 4 + [START - timedelta(seconds=late_s)]
        yield [
            stack.enter_context(
                running(build(meter=meter), padded(each, cycles_before, 0), seconds, clock=clock)
            )
            for meter, each, clock in zip(multi.identity["meters"], frames, clocks, strict=True)
        ]


def collect(cli, units, folder, *options):
    return cli("collect", "locate-5", *(unit.port for unit in units), "-o", folder, *options, "--json")


def test_a_unit_that_did_not_trigger_still_gives_its_record(build, multi, unseen_by_one, cli, tmp_path):
    frames, section = unseen_by_one
    with five_units(build, multi, frames, 1) as units:
        answer = collect(cli, units[::-1], tmp_path).json
        text = cli("collect", "locate-5", *(f"{unit.port}@1" for unit in units), "-o", tmp_path).out
    assert (answer["section"], answer["missing"]) == (section, [])
    assert {unit["triggered"] for unit in answer["units"]} == {True, False}
    assert f"Section {section}" in text and "did not trigger" in text
    assert multi.predict(answer["file"])["section"] == section


def test_waiting_catches_the_next_fault(build, multi, seen_by_all, cli, tmp_path, monkeypatch):
    frames, section = seen_by_all
    with five_units(build, multi, frames, 0, cycles_before=25) as units:
        monkeypatch.setattr("edgefault.api.collect.say", lambda _: [unit.run_for(1) for unit in units])
        assert collect(cli, units, tmp_path, "--wait").json["section"] == section


def test_a_unit_that_has_forgotten_stops_the_section(build, multi, unseen_by_one, cli, tmp_path):
    with five_units(build, multi, unseen_by_one[0], 5.3) as units:
        answer = collect(cli, units, tmp_path).json
    assert answer["section"] is None and answer["label"] != "normal" and answer["missing"]
    assert any("no record of that moment" in (unit["problem"] or "") for unit in answer["units"])


@pytest.mark.parametrize("late_s", [0.3, -0.15, 3600])
def test_a_wrong_clock_stops_the_section(build, multi, seen_by_all, cli, tmp_path, late_s):
    with five_units(build, multi, seen_by_all[0], 1, late_s) as units:
        with connected(units[0]) as terminal:
            time = terminal.events()[0]["time"]
        answer = collect(cli, units, tmp_path, "--at", time).json
    assert (answer["section"], answer["missing"]) == (None, multi.identity["meters"][-1:])
    assert "clocks" in answer["units"][-1]["problem"]


def test_an_old_clock_cannot_tell_two_close_faults_apart(build, cli, tmp_path, monkeypatch):
    monkeypatch.setattr("edgefault.api.collect._DRIFT", 0.1)  # as if set long ago
    frames = padded(feeder.reclosing(edgefault.load("locate"), 2), 50, 0)
    with running(build(meter="1"), frames, 2) as unit:
        assert "may be the same event" in collect(cli, [unit], tmp_path).err
    assert not list(tmp_path.iterdir())


def test_absent_doubled_and_idle_units_are_reported(build, multi, seen_by_all, cli, tmp_path):
    with five_units(build, multi, seen_by_all[0], 0) as units:
        assert "no unit has logged a fault" in collect(cli, units, tmp_path).err
        for unit in units:
            unit.run_for(0.7)
        assert "both stand at bus" in collect(cli, [*units, units[1]], tmp_path).err
        ports = [*(unit.port for unit in units[:-1]), tmp_path / "ttyUSB9"]
        answer = cli("collect", "locate-5", *ports, "-o", tmp_path, "--json").json
    assert (answer["section"], answer["missing"]) == (None, multi.identity["meters"][-1:])
    assert "cannot open" in answer["units"][-1]["problem"]
