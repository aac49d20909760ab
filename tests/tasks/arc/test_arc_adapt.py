from dataclasses import replace

import edgefault
from edgefault.data import Recording
from edgefault.simulate.household import scenes
from edgefault.simulate.household.draw import Draw
from edgefault.simulate.household.faults import with_series_arc

MODEL = edgefault.load("arc")
ADC = MODEL.specification.front.adc
ONSET_S = 1.0


def flicker_lamp(run, *, arc=False, seconds=3.0):
    """A 5 A stage lamp whose dimmer fires at random, ten times as loosely as any in training."""
    build, draw = Draw(99, 0), Draw(99, 1, run)
    mains = scenes.random_mains(draw, 50, 230)
    lamp = replace(scenes.appliance(build, mains, "dimmer", 5), firing=0.4, firing_jitter=0.08)
    if arc:
        lamp = with_series_arc(draw, mains, lamp, ONSET_S)
    return recorded(draw, scenes.Scene(mains, [lamp], "flicker_lamp", seconds))


def recorded(draw, scene):
    amperes = scenes.capture(draw, scene, ADC).samples * ADC.step_a
    return Recording.from_arrays({"current": amperes}, ADC.rate_hz, name=scene.load, mains_hz=50)
