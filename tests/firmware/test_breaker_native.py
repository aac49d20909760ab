"""The breaker's logic on the host, under AddressSanitizer and UndefinedBehaviorSanitizer."""

import subprocess
from collections import defaultdict

import numpy as np
import pytest

import edgefault
from edgefault.device import registers
from edgefault.device.renode import SILENCE
from tests.firmware.hosted import Builder
from tests.firmware.signals import (
    OWN_BOARD,
    counts,
    frame,
    hostile_frames,
    pairs,
    read_request,
    series_arc,
    sine,
    write_request,
)

RATE_HZ = 10_000
DAMAGE = 257


@pytest.fixture(scope="module")
def model():
    return edgefault.load("arc").with_settings(model_rate_hz=RATE_HZ)


@pytest.fixture(scope="module")
def arc(model):
    samples, decisions, _ = series_arc(model)
    trip_ms = int(model.specification.front.decision_end(decisions - 1)) * 1000 // RATE_HZ
    return samples[: (trip_ms + 50) * RATE_HZ // 1000], trip_ms


@pytest.fixture(scope="module")
def build(model, tmp_path_factory):
    builder = Builder(scratch := tmp_path_factory.mktemp("native"))

    def compile_breaker(name, edit=None, **settings):
        project = edgefault.deploy.export(model, scratch / name, **settings)
        if edit:
            edit(project.folder)
        return builder.build(project)

    return compile_breaker


@pytest.fixture(scope="module")
def plain(build):
    return build("plain")


@pytest.fixture(scope="module")
def pulsed(build, tmp_path_factory):
    """With a 20 ms trip pulse, and a pin that injects a test signal."""
    board = tmp_path_factory.mktemp("board") / "own.toml"
    board.write_text(OWN_BOARD, encoding="utf-8")
    return build("pulsed", board=board, trip_pulse_ms=20)


class Run:
    """Plays `samples`; `pressed` holds spans of milliseconds, and `wire` the items that arrive in each."""

    def __init__(self, program, samples, *, pressed=(), wire=None, inject_counts=128):
        rows = np.asarray(samples, np.int16).reshape(-1, RATE_HZ // 1000)
        wire = defaultdict(list, wire or {})
        wire[len(rows) - 1] = read_request(registers.STATUS.address, registers.STATUS.registers)
        wire[len(rows)] = read_request(registers.EVENTS.address, 4 * registers.EVENTS.registers)
        script = [
            [
                any(start <= ms < stop for start, stop in pressed),
                inject_counts,
                len(row),
                len(wire[ms]),
                *row,
                *wire[ms],
            ]
            for ms, row in enumerate(rows, 1)
        ]
        done = subprocess.run(
            program, input=np.concatenate(script).astype(np.int16).tobytes(), capture_output=True
        )
        assert (done.returncode, done.stderr) == (0, b"")
        lines = [line.split() for line in done.stdout.decode().splitlines()]
        self.trip, self.led, self.inject = (
            [(int(ms), int(level)) for ms, name, level in lines if name == pin][1:]
            for pin in ("trip", "led", "inject")
        )
        *self.replies, status, events = [bytes.fromhex(data) for _, name, data in lines if name == "sent"]
        self.status = registers.STATUS.decode(words_of(status))[0]
        self.causes = [
            event["cause"] for event in registers.EVENTS.decode(words_of(events)) if event["number"]
        ]


def words_of(reply):
    return np.frombuffer(reply[3:-2], ">u2")


def test_an_idle_circuit_arms_and_stays_armed(plain, model):
    run = Run(plain, sine(model, 2.5, 0))
    assert (run.trip, run.status["state"], run.status["self_tests_passed"]) == ([], "armed", 3)
    assert [ms for ms, lit in run.led if lit][-2:] == [1000, 2000]


def test_status_gives_the_current_and_the_frequency(plain, model):
    status = Run(plain, sine(model, 0.6, 10, 50.5)).status
    assert status["current_ma"] == pytest.approx(10_000, rel=0.02)
    assert status["mains_millihz"] == pytest.approx(50_500, abs=100)


def test_a_trip_stays_latched_until_the_button(plain, model, arc):
    samples, trip_ms = arc
    run = Run(plain, np.r_[samples, sine(model, 3, 0)], pressed=[(trip_ms + 1500, trip_ms + 2900)])
    (tripped, _), (released, _) = run.trip  # however long the button is held, it does not trip again
    assert tripped == trip_ms
    assert 1530 <= released - trip_ms <= 1560
    assert (run.status["state"], run.causes) == ("armed", ["series_arc"])


def test_it_protects_again_after_the_button(plain, model, arc):
    samples, trip_ms = arc
    run = Run(
        plain, np.r_[samples, sine(model, 0.3, 0), samples, samples], pressed=[(trip_ms + 100, trip_ms + 200)]
    )
    assert [level for _, level in run.trip] == [1, 0, 1]
    assert run.causes == ["series_arc", "series_arc"]


@pytest.mark.parametrize(
    "pressed", [[(0, 5000)], [(ms, ms + 20) for ms in range(600, 1200, 25)]], ids=["jammed", "noisy"]
)
def test_a_faulty_button_neither_releases_nor_trips(plain, model, arc, pressed):
    run = Run(plain, np.r_[arc[0], sine(model, 1, 0)], pressed=pressed)
    assert (run.trip, run.causes) == ([(arc[1], 1)], ["series_arc"])


def test_a_press_tests_and_a_long_press_trips(plain, model):
    short = Run(plain, sine(model, 0.5, 0), pressed=[(100, 200)])
    assert (short.trip, short.status["self_tests_passed"]) == ([], 2)
    long = Run(plain, sine(model, 1.5, 0), pressed=[(100, 1400)])
    assert (long.trip, long.status["state"], long.causes) == ([(1099, 1)], "tripped", ["test_button"])


@pytest.mark.parametrize(
    ("level", "noise", "cause", "within_ms"),
    [
        (0, 0, "adc_stuck", 501),
        (5000, 0, "adc_stuck", 501),
        (32000, 9, "adc_railed", 101),
        (-32768, 0, "adc_railed", 101),
    ],
)
def test_a_dead_input_trips_and_the_button_cannot_release_it(plain, level, noise, cause, within_ms):
    samples = level + np.random.default_rng(0).integers(0, noise + 1, RATE_HZ)
    run = Run(plain, samples, pressed=[(700, 800)])
    assert run.trip == [(pytest.approx(within_ms, abs=1), 1)]
    assert (run.status["state"], run.status["cause"], run.status["self_test"]) == ("fault", cause, cause)


def test_a_current_that_clips_is_not_a_railed_input(plain, model):
    assert "adc_railed" not in Run(plain, sine(model, 1, 2000)).causes


def test_a_wrong_known_answer_trips_before_the_first_decision(build, model):
    def change_a_weight(project):
        source = project / "generated" / "arc_net.c"
        head, mark, tail = source.read_text().partition("_weights[")
        start, brace, values = tail.partition("{")
        first, comma, rest = values.partition(",")
        source.write_text("".join([head, mark, start, brace, f"{first} ^ 64", comma, rest]))

    run = Run(build("wrong", change_a_weight), sine(model, 0.1, 0))
    assert (run.trip, run.causes) == ([(1, 1)], ["known_answer"])


def test_a_pulse_repeats_only_while_current_flows(pulsed, model, arc):
    samples, trip_ms = arc
    closed_again = np.r_[samples, sine(model, 1, 0), sine(model, 0.35, 5), sine(model, 0.5, 0)]
    edges = np.array([ms for ms, _ in Run(pulsed, closed_again).trip]).reshape(-1, 2)
    assert (edges[0, 0], len(edges)) == (trip_ms, 3)
    assert set(edges[:, 1] - edges[:, 0]) <= {20, 21}
    assert 1050 < edges[1, 0] - trip_ms <= 1070
    assert edges[2, 0] - edges[1, 0] >= 199


@pytest.mark.parametrize(
    ("gain", "causes"), [(1, []), (-1, []), (0, ["sensor"]), (0.5, ["sensor"]), (2, ["sensor"])]
)
def test_the_injected_signal_must_come_back_at_its_size(pulsed, model, gain, causes):
    run = Run(pulsed, sine(model, 0.6, 0.4), inject_counts=round(gain * counts(model, 0.5)))
    assert run.causes == causes
    assert run.inject[-1][1] == 0


def test_nothing_is_injected_into_a_loaded_circuit(pulsed, model):
    run = Run(pulsed, sine(model, 0.6, 5), inject_counts=0, pressed=[(200, 300)])
    assert (run.causes, run.status["self_tests_passed"]) == ([], 2)
    assert run.inject[-1][0] <= 42  # at start-up, until the first reading of the current


REFUSALS = {
    "unknown function": (frame(1, 5, *pairs(0, 0xFF00)), 1),
    "unmapped address": (read_request(90, 1), 2),
    "past a block's end": (read_request(registers.STATUS.address + 1, registers.STATUS.registers), 2),
    "past the last address": (read_request(65535, 2), 2),
    "write to status": (write_request(registers.STATUS.address, [0]), 2),
    "read of the feed": (read_request(registers.FEED.address, 1), 2),
    "no registers": (read_request(0, 0), 3),
    "too many registers": (read_request(registers.WAVEFORM.address, 126), 3),
    "wrong byte count": (frame(1, 16, *pairs(registers.RECORD.address, 1), 4, *pairs(0, 0)), 3),
    "no such model": (write_request(registers.PARITY.address, [1]), 3),
    "feed before start": (write_request(registers.FEED.address, [0, 1]), 3),
}


@pytest.mark.parametrize(("request_items", "code"), REFUSALS.values(), ids=REFUSALS)
def test_modbus_exceptions(plain, model, request_items, code):
    run = Run(plain, sine(model, 0.01, 0), wire={1: request_items})
    assert run.replies == [bytes(frame(1, request_items[1] | 0x80, code)[:-1])]


def test_only_whole_frames_for_this_unit_are_answered(plain, model):
    good = read_request(0, 1)
    ignored = [
        read_request(0, 1, unit=2),
        read_request(0, 1, unit=0),
        [*good[:-2], 0, SILENCE],
        [DAMAGE, *good],
    ]
    ignored += [[*good[:3], SILENCE, *good[3:]], frame(1, 0x83, 2)]
    answered = [frame(1, 4, *pairs(0, 1)), frame(1, 6, *pairs(registers.RECORD.address, 7))]
    run = Run(plain, sine(model, 0.02, 0), wire=dict(enumerate(ignored + answered, 1)))
    assert run.replies == [bytes(frame(1, 4, 2, *pairs(registers.SIGNATURE))[:-1]), bytes(answered[1][:-1])]
    assert run.status["bad_frames"] == 4


def test_the_parity_channel_takes_repeats_and_leaves_the_protection_alone(plain, model, arc):
    samples = arc[0]
    wire, step = {1: write_request(registers.PARITY.address, [0])}, RATE_HZ // 100
    for index, start in enumerate(range(0, len(samples), step)):
        # Spread over more than a second, so that a self-test comes in between.
        wire[2 + 20 * index] = 2 * write_request(
            registers.FEED.address, [start, *samples[start : start + step]]
        )
    wire[1990] = read_request(registers.PARITY.address, registers.PARITY.registers)
    run = Run(plain, sine(model, 2, 0), wire=wire)
    channel, expected = (
        registers.PARITY.decode(words_of(run.replies[-1]))[0],
        model.reference_decisions(samples[:, None]),
    )
    assert channel["decision"][: channel["decision_bytes"]] == expected[-1].tobytes()
    assert expected[-1]["cause"]
    assert (run.trip, run.status["state"], run.status["self_tests_passed"]) == ([], "armed", 2)


def test_a_megabyte_of_hostile_frames_changes_nothing(plain, arc):
    samples, trip_ms = arc
    wire = defaultdict(list)
    for index, items in enumerate(hostile_frames(1 << 20)):
        wire[1 + index % (trip_ms + 45)] += items
    run = Run(plain, samples, wire=wire)
    assert (run.trip, run.causes) == ([(trip_ms, 1)], ["series_arc"])
    assert min(run.status["requests"], run.status["bad_frames"]) > 2000
