"""From one meter's record to its tracked grid and phasors. Twin of `core/locate/locate_front.c`."""

from dataclasses import dataclass

import numpy as np

from edgefault.reference import disturbance, dsp
from edgefault.reference.disturbance import CYCLE_FRAMES, HEALTHY_CYCLES, NOMINAL_COUNTS, PHASOR_BITS, power

CYCLE_POINTS = 32
GRID_POINTS = 31 * CYCLE_POINTS // 4  # what a record holds at the longest period
LEAD_IN_POINTS = 4
SETTLING_POINTS = CYCLE_POINTS // 2  # for the decaying offset and the ringing
RATIO_BITS = 8
LEEWAY_BITS = 14  # a roughness, shifted by this, is three sigma of what white noise does to the step
NOMINAL_PHASOR = NOMINAL_COUNTS << PHASOR_BITS
CLIPPED_COUNTS = 32700
ROOT_THIRD = round(3**-0.5 * (1 << dsp.COSINE_BITS))


@dataclass(frozen=True)
class Front:
    """Currents are brought to the scale that the network was trained at, whatever the sensor's is."""

    current_gain: int
    """With RATIO_BITS of fraction."""
    loads: tuple[int, ...]
    """Each meter's usual current, as a phasor."""
    reach: int
    zero_reach: int
    loop_resistance: int
    """The largest impedances that the inputs hold, as voltage counts per current count, with RATIO_BITS."""
    paper: bool = False

    @property
    def meters(self) -> int:
        return len(self.loads)


@dataclass(frozen=True)
class Meter:
    healthy: np.ndarray
    """The mean cycle before the event; shape (point, channel)."""
    change: np.ndarray
    """The grid less that cycle."""
    onset: int
    step: int
    present: bool
    clipped: bool

    @property
    def before(self) -> np.ndarray:
        """Phasors of shape (channel, 2)."""
        return _phasors(self.healthy, 0, 1)

    def changed(self, cleared: bool) -> np.ndarray:
        """Over two settled cycles or, for a fault that has cleared, over all of it.

        The circuit is linear, so the transforms of whole bursts have the ratios that steady phasors would.
        """
        return _phasors(self.change, self.onset + (-LEAD_IN_POINTS if cleared else SETTLING_POINTS), 2)

    @property
    def has_cleared(self) -> bool:
        size = np.abs(self.change[self.onset :, 3:]).sum(1)
        return bool(4 * size[2 * CYCLE_POINTS :][:SETTLING_POINTS].sum() < size[:CYCLE_POINTS].sum())

    @property
    def voltage_noise(self) -> int:
        """What does not repeat in the healthy cycles. It tells the network how far to trust the rest."""
        return int(np.abs(self.change[: HEALTHY_CYCLES * CYCLE_POINTS, :3]).sum()) * 4

    @property
    def is_dead(self) -> bool:
        return bool(power(self.before[:3]).sum() < NOMINAL_PHASOR**2 // 4)


def pooled_steps(records: list[np.ndarray]) -> list[int]:
    """Each meter's tracked step, moved towards the mean of all by as much as its own noise explains.

    The meters share the mains, so together they know its period better. One whose clock is off keeps its own.
    """
    steps = np.array([disturbance.tracked_step(record) for record in records])
    healthy = np.array(records)[:, : HEALTHY_CYCLES * CYCLE_FRAMES, :3].astype(np.int64)
    roughness = np.abs(np.diff(healthy, 2, axis=1)).sum((1, 2))
    mean = steps[roughness > 0].sum() // max(np.count_nonzero(roughness), 1)
    leeway = roughness >> LEEWAY_BITS
    return (steps + np.clip(mean - steps, -leeway, leeway)).tolist()


def measure(front: Front, record: np.ndarray, step: int) -> Meter:
    """A meter that is missing gives a record of zeros."""
    grid = disturbance.resample(record, step, CYCLE_POINTS, GRID_POINTS)
    grid[:, 3:] = grid[:, 3:] * front.current_gain >> RATIO_BITS
    healthy, change = disturbance.superimpose(grid, CYCLE_POINTS)
    peak = np.abs(record.astype(np.int64)).max()
    onset = disturbance.find_onset(change, CYCLE_POINTS)
    return Meter(healthy, change, onset, step, bool(peak), bool(peak >= CLIPPED_COUNTS))


def _phasors(grid: np.ndarray, start: int, cycles: int) -> np.ndarray:
    points = start + np.arange(cycles * CYCLE_POINTS)
    angles = np.add.outer(points * (CYCLE_FRAMES // CYCLE_POINTS), [0, CYCLE_FRAMES // 4])
    return grid[points].T @ dsp.cosine_table(CYCLE_FRAMES)[angles % CYCLE_FRAMES] >> (15 + cycles)


def clarke(phases: np.ndarray, first: int) -> np.ndarray:
    """Alpha, beta and zero, on the first axis, with phase `first` taken as a."""
    a, b, c = np.roll(phases, -first, 0)
    zero = dsp.divide(a + b + c, 3)
    return np.stack([a - zero, (b - c) * ROOT_THIRD >> dsp.COSINE_BITS, zero])


def modes(phasors: np.ndarray, first: int) -> np.ndarray:
    """`clarke` with beta turned on by a quarter, so that it equals alpha in a balanced set."""
    parts = clarke(phasors, first)
    parts[1] = -parts[1, 1], parts[1, 0]
    return parts
