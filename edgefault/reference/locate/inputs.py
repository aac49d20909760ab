"""The network's int8 inputs. Twin of `core/locate/locate_inputs.c`.

The compact size sees what the event changed. The lead meter is the one whose current changed most, and the
main mode is the one of the six Clarke axes along which it did. Dividing by that change takes the fault's
resistance out, and leaves ratios that depend on its place alone, alike for every type of short circuit.
Each meter's phasors are measured from its own voltage, so the meters need no common clock.
"""

from dataclasses import dataclass

import numpy as np

from edgefault.reference import dsp
from edgefault.reference.disturbance import NOMINAL_COUNTS, direction, power, turned_back
from edgefault.reference.locate.front import (
    CYCLE_POINTS,
    LEAD_IN_POINTS,
    NOMINAL_PHASOR,
    RATIO_BITS,
    ROOT_THIRD,
    Front,
    Meter,
    clarke,
    measure,
    modes,
    pooled_steps,
)

WAVE_STEPS = 32
WAVE_CHANNELS = 8
METER_VALUES = 24
EVENT_VALUES = 8
PAPER_STEPS = 80
PAPER_CHANNELS = 9
FLAG_VALUE = 64


@dataclass(frozen=True)
class Seen:
    """What the decision needs besides the network's outputs."""

    lead: int
    onset: int
    step: int
    first_phase: int
    cleared: bool
    complete: bool
    healthy_before: bool
    clipped: bool


def input_shapes(front: Front) -> dict[str, tuple[int, ...]]:
    if front.paper:
        return {"waves": (1, PAPER_STEPS, PAPER_CHANNELS * front.meters)}
    return {"waves": (1, WAVE_STEPS, WAVE_CHANNELS), "phasors": (EVENT_VALUES + METER_VALUES * front.meters,)}


def make_inputs(front: Front, record: np.ndarray) -> tuple[list[np.ndarray], Seen]:
    """`record` has the meters' channels side by side."""
    parts = np.split(record, front.meters, axis=1)
    meters = [measure(front, *pair) for pair in zip(parts, pooled_steps(parts), strict=True)]
    # A heavily loaded meter's noise would otherwise outweigh a small change at a quiet one.
    changes = [
        power(meter.changed(True)[3:]).sum() - (power(meter.before[3:]).sum() >> 17)
        if meter.present
        else -(2**62)
        for meter in meters
    ]
    lead = meters[lead_index := int(np.argmax(changes))]
    cleared = lead.has_cleared
    first, mode = divmod(
        int(np.argmax([power(modes(lead.changed(cleared)[3:], k)[:2]) for k in range(3)])), 2
    )
    if front.paper:
        first, inputs = (
            0,
            [np.concatenate([_paper_channels(*pair) for pair in zip(meters, front.loads, strict=True)], 1)],
        )
    else:
        inputs = [_waves(lead, first), _phasors(front, meters, lead_index, first, mode, cleared)]
    healthy = not any(meter.is_dead or _is_unbalanced(meter) for meter in meters if meter.present)
    complete, clipped = all(meter.present for meter in meters), any(meter.clipped for meter in meters)
    return inputs, Seen(lead_index, lead.onset, lead.step, first, cleared, complete, healthy, clipped)


def _rooted(values: np.ndarray | int, full: np.ndarray | int) -> np.ndarray:
    """127 times the root of values / full: small values keep their precision, and large ones most of it."""
    squares = np.minimum(np.abs(values) * 127**2 // np.maximum(full, 1), 127**2)
    return (np.sign(values) * dsp.sqrt(squares)).astype(np.int8)


def _length(phasor: np.ndarray) -> int:
    return int(turned_back(phasor, direction(phasor))[0])


def _positive(parts: np.ndarray) -> np.ndarray:
    return (parts[0] + parts[1]) >> 1


def _negative_length(parts: np.ndarray) -> int:
    return _length((parts[0] - parts[1]) >> 1)


def _is_unbalanced(meter: Meter) -> bool:
    parts = modes(meter.before[:3], 0)
    return max(_negative_length(parts), _length(parts[2])) > NOMINAL_PHASOR // 8


def _waves(lead: Meter, first: int) -> np.ndarray:
    points = lead.onset - LEAD_IN_POINTS + np.arange(2 * WAVE_STEPS).reshape(-1, 2)
    change, healthy = lead.change[points].sum(1).T, lead.healthy[points % CYCLE_POINTS].sum(1).T
    peak, nominal = np.abs(change[3:]).max(), 8 * NOMINAL_COUNTS
    channels = [
        *_rooted(clarke(change[3:], first), peak),
        *_rooted(clarke(change[:3], first), nominal),
        _rooted(healthy[3 + first], 4 * peak),
        _rooted(healthy[first], 2 * nominal),
    ]
    return np.stack(channels, 1)


def _referred(meter: Meter, first: int, cleared: bool) -> list[np.ndarray]:
    """The modes of the voltage and the current before the event, then of their changes."""
    parts = [
        modes(side, first)
        for phasors in (meter.before, meter.changed(cleared))
        for side in np.split(phasors, 2)
    ]
    reference = direction(_positive(parts[2 if meter.is_dead else 0]))
    return [turned_back(part, reference) for part in parts]


def _phasors(
    front: Front, meters: list[Meter], lead: int, first: int, mode: int, cleared: bool
) -> np.ndarray:
    referred = [_referred(meter, first, cleared) for meter in meters]
    lead_volts, lead_amps, _, lead_change = referred[lead]
    along, size = direction(lead_change[mode]), _length(lead_change[mode])

    def octaves(value: int) -> int:
        return int(dsp.log2(value + 1) - dsp.log2(front.loads[lead]))

    event = [octaves(size), octaves(_length(_positive(lead_amps))), *(along >> 8)]
    event += [FLAG_VALUE * flag for flag in (mode, cleared, meters[lead].is_dead)]
    values = [dsp.int8(np.array(event)), _rooted(_negative_length(lead_volts), NOMINAL_PHASOR)]

    def ohms(impedance: int) -> int:
        return size * impedance >> RATIO_BITS

    for meter, load, (volts, amps, volts_change, amps_change) in zip(
        meters, front.loads, referred, strict=True
    ):
        after, before = volts + volts_change, _positive(amps)
        loop = after[1] if mode else after[0] + after[2]
        values += [
            _rooted(turned_back(amps_change[[mode, 1 - mode, 2]], along), size * 3 // 2),
            _rooted(turned_back(volts_change[mode], along), ohms(front.reach)),
            _rooted(turned_back(volts_change[2], along), ohms(front.zero_reach)),
            _rooted(turned_back(loop, along), np.array([ohms(front.loop_resistance), ohms(2 * front.reach)])),
            _rooted(before, 2 * load),
            _rooted(turned_back(amps_change[mode], direction(before)), _length(before) * 3 // 2),
            _rooted(volts_change[[mode, 2]], NOMINAL_PHASOR),
            _rooted(meter.present * (_positive(volts)[0] - NOMINAL_PHASOR), NOMINAL_PHASOR // 2),
            _rooted(_negative_length(amps), load),
            np.array(FLAG_VALUE * meter.clipped, np.int8),
            _rooted(meter.voltage_noise, 4 * NOMINAL_PHASOR * CYCLE_POINTS)
            if meter.present
            else np.array(-FLAG_VALUE, np.int8),
        ]
    return np.concatenate([np.ravel(part) for part in values])


def _paper_channels(meter: Meter, load: int) -> np.ndarray:
    """Voltages, currents, 3 i0, P and Q, from the last crest of the meter's own va before the onset."""
    crest = int(np.argmax(meter.healthy[:, 0]))
    points = meter.onset - (meter.onset - crest) % CYCLE_POINTS + np.arange(PAPER_STEPS)
    whole = (meter.change[points] + meter.healthy[points % CYCLE_POINTS]).T
    volts, amps, nominal = whole[:3], whole[3:], 4 * NOMINAL_COUNTS
    lagging = (np.roll(volts, -1, 0) - np.roll(volts, -2, 0)) * ROOT_THIRD >> dsp.COSINE_BITS
    powers = [dsp.divide((factor * amps).sum(0), nominal) for factor in (volts, lagging)]
    # Fault currents span a thousand to one, which a z-score in int8 cannot hold.
    currents = dsp.compand(
        np.clip(dsp.divide(np.array([*amps, amps.sum(0), *powers]) * 512, load), -(2**20), 2**20)
    )
    return np.concatenate([dsp.int8(dsp.divide(volts * 64, nominal)), currents]).T
