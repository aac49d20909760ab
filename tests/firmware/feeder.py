"""Simulated feeder faults for the terminal unit's tests, and what the reference makes of them."""

from datetime import datetime, timedelta
from itertools import count, islice

import numpy as np

from edgefault.device import terminal_registers
from edgefault.device.terminal import time_words
from edgefault.reference.cause.window import WAVE_FRAMES
from edgefault.reference.disturbance import CYCLE_FRAMES, PRE_TRIGGER_FRAMES, RECORD_FRAMES, triggers
from edgefault.simulate.feeder.scenes import Conditions, scenes
from edgefault.simulate.household.draw import Draw
from edgefault.tasks.cause.records import stamped
from tests.firmware.signals import write_request

START = datetime(2026, 7, 14, 15, 4, 5)
SET_CLOCK = write_request(terminal_registers.CLOCK.address, time_words(START))
# At the nominal frequency, a cycle can be repeated without a step.
STEADY = Conditions(frequency_error=0)


def all_scenes(model, conditions=STEADY):
    for seed in count():
        yield from scenes(model.specification.setup.site, conditions, Draw(seed))


def first_scene(model, label, conditions=STEADY):
    return next(scene for scene in all_scenes(model, conditions) if scene.event.label == label)


def frames_of(model, scene, meter=0):
    return model.specification.setup.digitise(scene.waves[meter].T)


def padded(frames, cycles_before, cycles_after):
    first, last = frames[:CYCLE_FRAMES], frames[-CYCLE_FRAMES:]
    return np.concatenate([np.tile(first, (cycles_before, 1)), frames, np.tile(last, (cycles_after, 1))])


def some_frames(model):
    return (padded(frames_of(model, scene), 10, 10) for scene in islice(all_scenes(model), 500))


def expected_faults(models, frames, *, clock=START, rate_hz=6400):
    """By the frame of each trigger that stage one calls a fault: the record, and both models' decisions."""
    locate, cause = models
    found = {}
    for trigger in triggers(frames, locate.specification.setup.trigger_floor):
        waves = frames[trigger - PRE_TRIGGER_FRAMES :][:WAVE_FRAMES]
        if len(waves) == WAVE_FRAMES and (place := locate.reference_decisions(waves[:RECORD_FRAMES]))["type"]:
            time = clock and clock + timedelta(seconds=trigger / rate_hz)
            stamp = (time.month, time.hour) if time else (0, 0)
            found[trigger] = waves, place, cause.reference_decisions(stamped(waves, *stamp))
    return found


def assert_as_the_reference(events, expected):
    """`events` come from `Terminal`."""
    assert expected
    assert {
        event["frames"]: (event["locate_decision"], event["cause_decision"])
        for event in events
        if event["kind"] == "fault"
    } == {at: (place.tobytes().hex(), cause.tobytes().hex()) for at, (_, place, cause) in expected.items()}


def reclosing(model, faults):
    """A three-phase fault every 200 ms, each gone after some 70 ms."""
    frames = frames_of(model, first_scene(model, "three_phase"))
    healthy = padded(frames[:CYCLE_FRAMES], 9, 0)
    once = np.concatenate([frames[: 9 * CYCLE_FRAMES], healthy[:CYCLE_FRAMES]])
    return np.concatenate([healthy, *[once] * faults, healthy])


def located_scene(multi, *, silent):
    """A fault that the host locates, and that one meter's trigger misses or that none misses."""
    setup = multi.specification.setup
    for scene in islice(all_scenes(multi), 2000):
        frames = [frames_of(multi, scene, meter) for meter in range(len(scene.waves))]
        fired = [triggers(padded(each, 10, 10), setup.trigger_floor) for each in frames]
        if (
            scene.event.label == "normal"
            or not fired[0]
            or any(at[1:] for at in fired)
            or all(fired) == silent
        ):
            continue
        cuts = [(at or fired[0])[0] - 10 * CYCLE_FRAMES - PRE_TRIGGER_FRAMES for at in fired]
        record = np.hstack(
            [each[max(at, 0) :][:RECORD_FRAMES] for each, at in zip(frames, cuts, strict=True)]
        )
        (decision,) = multi.reference_decisions(record)
        if decision["sections"][0] == scene.event.place and decision["section_confidences"][0] > 9800:
            return frames, setup.site.feeder.sections[scene.event.place]
    raise AssertionError("the model locates none of 2,000 events")
