"""A window folded into the network's 2-D map. Twin of `core/cause/cause_map.c`."""

from dataclasses import dataclass

import numpy as np

from edgefault.reference import disturbance, dsp
from edgefault.reference.cause.window import CYCLE_POINTS, CYCLES, HEALTHY_LEVEL, POINTS, Window, powers

CYCLE_CELLS = 8
CELLS = CYCLES * CYCLE_CELLS
PAPER_SIDE = 40

COMPACT_CHANNELS = (
    *("highest_voltage", "lowest_voltage", "highest_current", "residual_voltage"),
    *("added_residual_voltage", "its_share_of_the_most", "added_residual_current", "voltage_change"),
    *("line_voltage_change", "current_change", "second_current_change", "residual_current_change"),
    *("voltage_spikes", "current_spikes", "power", "power", "month", "month", "hour", "hour"),
)
PAPER_CHANNELS = ("va", "vb", "vc", "ia", "ib", "ic", "residual_current", "power", "power", "month", "hour")
_EDGES = np.arange(CELLS) * CYCLE_POINTS // CYCLE_CELLS


@dataclass(frozen=True)
class Front:
    """Which map, and which of its channels the paper's Table 3 leaves in."""

    compact: bool = True
    power: bool = True
    month: bool = True
    hour: bool = True

    @property
    def channels(self) -> tuple[str, ...]:
        return COMPACT_CHANNELS if self.compact else PAPER_CHANNELS

    @property
    def shape(self) -> tuple[int, int, int]:
        rows, columns = (CYCLES, CYCLE_CELLS) if self.compact else (PAPER_SIDE, PAPER_SIDE)
        return rows, columns, len(self.channels)

    @property
    def used(self) -> np.ndarray:
        return np.array([getattr(self, name, True) for name in self.channels], np.int8)

    def stamp(self, month: int, hour: int) -> np.ndarray:
        """The last channels. Zeros say that the time is unknown."""
        if not self.compact:
            return dsp.int8(np.array([10 * month, 5 * (hour + 1)]) * (month > 0))
        turn = disturbance.CYCLE_FRAMES
        angles = np.repeat([month * turn // 12, hour * turn // 24], 2) + [0, turn // 4] * 2
        return dsp.int8((dsp.cosine_table(turn)[angles % turn] >> 8) * (month > 0))

    def map_of(self, window: Window) -> np.ndarray:
        signals = _envelopes(window.grid) if self.compact else _z_scores(window.grid)
        stamps = np.tile(self.stamp(window.month, window.hour), (len(signals), 1))
        return (np.hstack([dsp.int8(signals), stamps]) * self.used).reshape(self.shape)


def _z_scores(grid: np.ndarray) -> np.ndarray:
    """The paper's: 32 to a standard deviation. Its 820 points are stretched over the 1,600 places."""
    values = np.column_stack([grid, grid[:, 3:].sum(1), *powers(grid)])
    values = values - dsp.divide(values.sum(0), POINTS)
    variance = (values * values).sum(0) // POINTS
    shift = np.maximum(disturbance.bit_length(variance) - 30, 0) // 2
    deviation = (dsp.sqrt(variance >> 2 * shift) << shift) + 1
    return dsp.divide(32 * values, deviation)[np.arange(PAPER_SIDE**2) * POINTS // PAPER_SIDE**2]


def _envelopes(grid: np.ndarray) -> np.ndarray:
    """A row per eighth of a cycle. Nothing in it depends on which phase is which, or on polarity.

    A few dozen incidents cannot teach a network those symmetries, so they are built in.
    """
    cycles = grid.reshape(CYCLES, CYCLE_POINTS, -1)
    added = (cycles - ((cycles[0] + cycles[1]) >> 1)).reshape(grid.shape)
    levels = _half_cycle_means(
        np.column_stack(
            [np.abs(grid), np.abs(_residuals(grid)[:, 0]), np.abs(_residuals(added)), *powers(grid)]
        )
    )
    residual_v, added_v, added_i, active, reactive = levels[:, 6:].T

    # What is new since the last cycle. The lesser of the two leaves out the echo of a spike a cycle old.
    recent = np.diff(cycles, axis=0, prepend=cycles[:1]).reshape(grid.shape)
    changes = np.minimum(np.abs(_with_sums(added)), np.abs(_with_sums(recent)))
    spikes = np.abs(np.diff(added, 2, axis=0, prepend=added[[0, 0]]))
    currents = np.sort(changes[:, 3:6])
    peaks = [changes[:, :3].max(1), changes[:, 6:9].max(1), currents[:, 2], currents[:, 1], changes[:, 9]]
    change_v, change_line, change_i, change_second, change_residual, spikes_v, spikes_i = np.maximum.reduceat(
        np.array([*peaks, spikes[:, :3].max(1), spikes[:, 3:].max(1)]), _EDGES, axis=1
    )
    most_change = change_i.max() + 32
    columns = [
        (levels[:, :3].max(1) - HEALTHY_LEVEL) >> 3,
        (levels[:, :3].min(1) - HEALTHY_LEVEL) >> 3,
        dsp.compand(levels[:, 3:6].max(1) >> 2) - 40,
        dsp.compand(residual_v >> 1),
        dsp.compand(added_v),
        added_v * 127 // (added_v.max() + 64),
        dsp.compand(added_i >> 1),
        dsp.compand(change_v),
        dsp.compand(change_line),
        dsp.compand(change_i >> 2),
        dsp.compand(change_second * 1024 // most_change),
        dsp.compand(change_residual * 1024 // most_change),
        dsp.compand(spikes_v),
        dsp.compand(spikes_i * 1024 // (spikes_i.max() + 32)),
        dsp.compand(np.abs(active) >> 3) - 40,
        dsp.compand(np.abs(reactive) >> 3) - 40,
    ]
    return np.column_stack(columns)


def _residuals(points: np.ndarray) -> np.ndarray:
    return points.reshape(-1, 2, 3).sum(2)


def _with_sums(points: np.ndarray) -> np.ndarray:
    """The six channels, the three line voltages and the residual current."""
    return np.column_stack([points, points[:, :3] - points[:, [1, 2, 0]], points[:, 3:].sum(1)])


def _half_cycle_means(values: np.ndarray) -> np.ndarray:
    """Over the four cells that end with each, or the first four."""
    totals = np.cumsum(np.vstack([0 * values[0], np.add.reduceat(values, _EDGES)]), axis=0)
    ends = np.maximum(np.arange(CELLS), 3) + 1
    return dsp.divide(totals[ends] - totals[ends - 4], CYCLE_POINTS // 2)
