"""The same event as another sensor, on another phase or another day, might have recorded it."""

from datetime import datetime

import numpy as np
import scipy.signal

from edgefault.reference.disturbance import CYCLE_FRAMES, HEALTHY_CYCLES
from edgefault.simulate.household.draw import Draw
from edgefault.tasks.cause.records import cycle_frames, frames_at, stamped, to_counts


def varied(draw: Draw, waves: np.ndarray, time: datetime | None) -> np.ndarray:
    """A record. The three phases turn together, and no voltage changes sign without the others."""
    frames = np.arange(len(waves))
    values = frames_at(waves, np.maximum(frames + draw(-8, 40), 0).clip(max=len(waves) - 1))
    phases = np.roll(np.arange(3), draw.integer(0, 2))
    values = values[:, np.r_[phases, phases + 3]] * (1 if draw.chance(0.5) else -1)
    volts, amperes = values[:, :3], values[:, 3:]
    before, after = (part.std(axis=0).mean() for part in (amperes[:CYCLE_FRAMES], amperes[-CYCLE_FRAMES:]))
    if 0.8 * before < after:  # while the line stays in service, load and fault currents simply add
        period = cycle_frames(values[: HEALTHY_CYCLES * CYCLE_FRAMES])
        amperes += frames_at(amperes, frames % period) * (draw.log(0.5, 2) - 1)
    amperes *= (1 if draw.chance(0.5) else -1) * (1 + 0.01 * draw.generator.standard_normal(3))
    if draw.chance(0.5):  # a slower field sensor, which sees its neighbours
        kept = draw(0, 0.7)
        volts[:] = scipy.signal.lfilter([1 - kept], [1, -kept], volts, axis=0, zi=kept * volts[:1])[0]
        volts += draw(0, 0.15) * volts.sum(axis=1, keepdims=True)
    volts *= np.exp(0.3 * draw.generator.standard_normal(3))
    values += (
        draw.generator.standard_normal(values.shape) * values[:CYCLE_FRAMES].std(axis=0) * draw.small(0.02)
    )
    if time is None or draw.chance(0.2):
        return stamped(to_counts(values), 0, 0)
    month, hour = (time.month - 1 + draw.integer(-1, 1)) % 12 + 1, (time.hour + draw.integer(-1, 1)) % 24
    return stamped(to_counts(values), month, hour)
