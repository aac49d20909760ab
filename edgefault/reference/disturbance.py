"""What the feeder front ends share: the trigger, the resampler and the onset finder.

Twin of `core/dsp/disturbance.h`. A frame is va, vb, vc, ia, ib, ic, and the rate is CYCLE_FRAMES times the
nominal mains frequency. A record is the RECORD_FRAMES around a trigger. Complex integers are pairs on the
last axis.
"""

import numpy as np

from edgefault.reference import dsp

CHANNELS = ("va", "vb", "vc", "ia", "ib", "ic")
CYCLE_FRAMES = 128
PRE_TRIGGER_FRAMES = 5 * CYCLE_FRAMES
RECORD_FRAMES = 8 * CYCLE_FRAMES
HEALTHY_CYCLES = 3
"""A record's first cycles, which end before the onset even if the trigger came late."""
NOMINAL_COUNTS = 12288
"""The nominal peak voltage to earth, which leaves room for the healthy phases in an earth fault."""
PHASOR_BITS = 4
NOMINAL_STEP = 1 << dsp.POSITION_BITS
BLOCK_FRAMES = CYCLE_FRAMES // 4

_HOLD_OFF_BLOCKS = 12
_VOLTAGE_FLOOR = 128 << PHASOR_BITS
_LEVEL_SHIFTS = np.array([12, 15])  # of the squares: 1.6% of the voltage, 0.55% of the current


def trigger_floor(full_scale_a: float, least_a: float = 0.5) -> int:
    """The least change that fires the trigger, from amperes RMS over the three phases together."""
    return max(round(least_a * 2**0.5 * 32768 / full_scale_a * (1 << PHASOR_BITS)), 1 << PHASOR_BITS)


def bit_length(values: np.ndarray) -> np.ndarray:
    return np.frexp(np.asarray(values, np.float64))[1].astype(np.int64)


def times_conjugate(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    re = a[..., 0] * b[..., 0] + a[..., 1] * b[..., 1]
    return np.stack([re, a[..., 1] * b[..., 0] - a[..., 0] * b[..., 1]], -1)


def turned_back(a: np.ndarray, direction: np.ndarray) -> np.ndarray:
    return times_conjugate(a, direction) >> dsp.COSINE_BITS


def power(a: np.ndarray) -> np.ndarray:
    return (a * a).sum(-1)


def direction(a: np.ndarray) -> np.ndarray:
    """The same angle at length 2**COSINE_BITS; that of zero is 0."""
    shift = np.maximum(bit_length(np.abs(a).max(-1)) - 15, 0)
    a = a >> shift[..., None]
    length = dsp.sqrt(power(a))[..., None]
    return np.where(
        length, dsp.divide(a << dsp.COSINE_BITS, np.maximum(length, 1)), [1 << dsp.COSINE_BITS, 0]
    )


def _block_phasors(frames: np.ndarray) -> np.ndarray:
    """Shape (blocks, channel, 2). Four in a row add up to a cycle's peak phasor, in 16ths of a count."""
    count = len(frames) // BLOCK_FRAMES
    cosine = dsp.cosine_table(CYCLE_FRAMES)
    turn = np.stack([cosine, np.roll(cosine, -CYCLE_FRAMES // 4)], -1).reshape(4, BLOCK_FRAMES, 2)
    blocks = frames[: count * BLOCK_FRAMES].reshape(count, BLOCK_FRAMES, len(CHANNELS)).astype(np.float64)
    sums = blocks.transpose(0, 2, 1) @ turn.astype(np.float64)[np.arange(count) % 4]  # exact in doubles
    return sums.astype(np.int64) >> 16


def _trailing_sums(values: np.ndarray, count: int, skip: int = 0) -> np.ndarray:
    """For each row, the sum of the `count` rows that end `skip` before it, as far as there are any."""
    padded = np.concatenate([np.zeros((count + skip - 1, *values.shape[1:]), np.int64), values])
    return sum((padded[start : start + len(values)] for start in range(count)), np.array(0))


def _slip(later: np.ndarray, earlier: np.ndarray) -> np.ndarray:
    return direction(times_conjugate(later, earlier)[..., :3, :].sum(-2))


def changes(frames: np.ndarray, floor: int) -> tuple[np.ndarray, np.ndarray]:
    """After each block, how much the voltages and the currents differ from a cycle before, and the limits.

    The voltages' own turn is taken out first, so a mains frequency off nominal is no change.
    """
    blocks = _block_phasors(frames)
    now, before = _trailing_sums(blocks, 4), _trailing_sums(blocks, 4, skip=4)
    change = power(turned_back(now, _slip(now, before)[:, None]) - before).reshape(-1, 2, 3).sum(-1)
    change[:7] = 0
    level = power(before).reshape(-1, 2, 3).sum(-1) >> _LEVEL_SHIFTS
    background = _trailing_sums(change, 8, skip=5) * 3 >> 2  # six times its mean
    return change, np.maximum(np.maximum(level, background), [_VOLTAGE_FLOOR**2, floor**2])


def triggers(frames: np.ndarray, floor: int) -> list[int]:
    """How many frames had come each time that the trigger fired; never fewer than PRE_TRIGGER_FRAMES."""
    change, limit = changes(frames, floor)
    fired, armed_at = [], PRE_TRIGGER_FRAMES
    for end in ((np.flatnonzero((change > limit).any(1)) + 1) * BLOCK_FRAMES).tolist():
        if end >= armed_at:
            fired.append(end)
            armed_at = end + _HOLD_OFF_BLOCKS * BLOCK_FRAMES
    return fired


def tracked_step(record: np.ndarray) -> int:
    """The mains period over the nominal one, as a position step: within 3%, and nominal on a dead line."""
    cycles = _block_phasors(record[: HEALTHY_CYCLES * CYCLE_FRAMES]).reshape(HEALTHY_CYCLES, 4, -1, 2).sum(1)
    if power(cycles[0, :3]).sum() < (NOMINAL_COUNTS << PHASOR_BITS) ** 2 // 4:
        return NOMINAL_STEP
    sine = int(np.clip(_slip(cycles[2], cycles[0])[1], -6000, 6000))
    angle = sine + int(dsp.divide(np.array(sine**3), 6 << 28))  # its arcsine
    two_turns = 205887  # 4 pi, with COSINE_BITS of fraction
    return NOMINAL_STEP * two_turns // (two_turns + angle)


def resample(record: np.ndarray, step: int, cycle_points: int, points: int) -> np.ndarray:
    """Shape (points, channel), at `cycle_points` (a power of two to 128) a tracked cycle, in quarter counts.

    Each point is the mean of the frames that it stands for.
    """
    taps = CYCLE_FRAMES // cycle_points
    positions = np.arange(points * taps) * step
    fine = np.stack([dsp.cubic(channel.astype(np.int64), positions) for channel in record.T], -1)
    return fine.reshape(points, taps, -1).sum(1) >> (taps.bit_length() - 1)


def superimpose(grid: np.ndarray, cycle_points: int) -> tuple[np.ndarray, np.ndarray]:
    """The mean healthy cycle, and the grid less that cycle."""
    cycles = grid[: HEALTHY_CYCLES * cycle_points].reshape(HEALTHY_CYCLES, cycle_points, -1)
    healthy = dsp.divide(cycles.sum(0), HEALTHY_CYCLES)
    return healthy, grid - healthy[np.arange(len(grid)) % cycle_points]


def find_onset(superimposed: np.ndarray, cycle_points: int) -> int:
    """The first disturbed point, from the end of the healthy cycles to the trigger. It needs six cycles.

    It is where the running sum of the deviation, less a threshold, is lowest. Of voltages and currents, those
    that stand further out of their noise decide; if neither does, the onset is the trigger.
    """
    first, last = HEALTHY_CYCLES * cycle_points, PRE_TRIGGER_FRAMES * cycle_points // CYCLE_FRAMES
    size = np.abs(superimposed[: 2 * first]).reshape(-1, 2, 3).sum(-1)
    noise, after = size[:first].sum(0) + first, size[first:].sum(0)
    side = int(after[1] * noise[0] >= after[0] * noise[1])
    if after[side] < 2 * noise[side]:
        return last
    threshold = (2 * noise[side] + after[side] // 8) // first
    return first + int(np.argmin(np.r_[0, np.cumsum(size[first:last, side] - threshold)]))
