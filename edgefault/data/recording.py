"""A recording: channels on one time axis, and their signals in amperes and volts."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from edgefault.data.channel import Channel
from edgefault.data.roles import CURRENTS, ROLES, candidates, infer_roles, listing
from edgefault.data.timing import Timing
from edgefault.data.units import parse_unit
from edgefault.errors import InputError


@dataclass(frozen=True, eq=False)
class Recording:
    name: str
    channels: tuple[Channel, ...]
    timing: Timing
    start_time: datetime | None = None
    mains_hz: float | None = None
    station: str = ""
    path: Path | None = None
    amps_per_unit: float | None = None  # given by the user; it outweighs the channels' own units
    volts_per_unit: float | None = None
    unitless_is_si: bool = False  # floating-point arrays are amperes and volts
    full_scale_counts: int | None = None  # WAV and FLAC, whose values are fractions of full scale
    notes: tuple[str, ...] = ()  # what the reader corrected or left out

    @classmethod
    def from_arrays(
        cls,
        arrays: Mapping[str, ArrayLike],
        rate_hz: float,
        *,
        units: Mapping[str, str] | None = None,
        name: str = "array",
        mains_hz: float | None = None,
        start_time: datetime | None = None,
        station: str = "",
    ) -> "Recording":
        """Channels named by role (`current`, `ia`, ...) or freely; in amperes and volts, or in `units`."""
        stored = {key: np.asarray(values) for key, values in arrays.items()}
        shapes = {values.shape for values in stored.values()}
        if len(shapes) != 1 or len(min(shapes)) != 1 or min(shapes) == (0,):
            raise InputError(f"{name}: give one-dimensional arrays of one length, not {sorted(shapes)}.")
        if not 0 < rate_hz < np.inf:
            raise InputError(f"{name}: the sample rate must be above zero, not {rate_hz}.")
        units = units or {}
        channels = infer_roles([Channel(key, values, units.get(key, "")) for key, values in stored.items()])
        channels = tuple(
            replace(c, unit="A" if c.role in CURRENTS else "V") if c.role and c.name not in units else c
            for c in channels
        )
        timing = Timing(float(rate_hz))
        return cls(name, channels, timing, start_time, mains_hz, station, unitless_is_si=not units)

    @property
    def rate_hz(self) -> float:
        """The rate of `signal` and `blocks`: the fastest, if the file has several."""
        return self.timing.rate_hz

    @property
    def lowest_rate_hz(self) -> float:
        """The rate that bounds the bandwidth of the whole signal."""
        return min(self.timing.lowest_rate_hz or np.inf, self.rate_hz)

    @property
    def samples(self) -> int:
        return len(self.channels[0].stored)

    @property
    def duration_s(self) -> float:
        """From the first sample to the last."""
        times_s = self.timing.times_s
        return (self.samples - 1) / self.rate_hz if times_s is None else float(times_s[-1])

    def has(self, role: str) -> bool:
        """Whether any channel could be `role`. If several could, `signal` asks which."""
        return bool(candidates(self.channels, role))

    def channel(self, role: str) -> Channel:
        if role not in ROLES:
            raise InputError(f"{role!r} is not a role. The roles are {', '.join(ROLES)}.")
        found = candidates(self.channels, role)
        if len(found) == 1:
            return found[0]
        what = "the line current" if role == "current" else role
        if found:
            raise InputError(
                f"{self.name}: several channels could be {what}: {listing(self.channels, found)}. "
                f"Say which with --channels {role}=NAME."
            )
        raise InputError(
            f"{self.name}: no channel is known to be {what}; it has {listing(self.channels)}. "
            f"Say which with --channels {role}=NAME, or give --channels a role for each in order."
        )

    def si_per_unit(self, channel: Channel, role: str) -> float | None:
        """Primary amperes or volts for each unit of the channel's values, if that is known."""
        base, given = ("A", self.amps_per_unit) if role in CURRENTS else ("V", self.volts_per_unit)
        if given is not None:
            return given
        unit = parse_unit(channel.unit)
        if unit and unit.base == base and channel.primary_ratio > 0:
            return unit.factor * channel.primary_ratio
        return 1.0 if self.unitless_is_si and not channel.unit else None

    def signal(self, role: str, *, need_scale: bool = True) -> np.ndarray:
        """Evenly spaced primary amperes or volts. Without `need_scale`, an unknown scale is taken as 1."""
        return next(self.blocks(role, self.samples * 1000, need_scale=need_scale))

    def blocks(self, role: str, size: int = 1 << 20, *, need_scale: bool = True) -> Iterator[np.ndarray]:
        """`signal` in pieces of `size` samples. WAV and FLAC are read a piece at a time."""
        channel = self.channel(role)
        factor = self.si_per_unit(channel, role)
        if factor is None and need_scale:
            raise InputError(self._unknown_scale(channel, role))
        factor = 1.0 if factor is None else factor
        if self.timing.times_s is None:
            starts = range(0, self.samples, size)
            return (self._checked(channel, start, start + size, factor) for start in starts)
        even = self._evenly_spaced(channel, factor, self.timing.times_s)
        return (even[start : start + size] for start in range(0, len(even), size))

    def _checked(self, channel: Channel, start: int, stop: int | None, factor: float) -> np.ndarray:
        values = channel.values(start, stop)
        if factor != 1:
            values *= factor
        finite = np.isfinite(values)
        if not finite.all():
            raise InputError(
                f"{self.name}: {channel.name} has missing samples (NaN, empty or out of range), the first at "
                f"sample {start + int(finite.argmin()) + 1}. Cut that part off, or record it again."
            )
        return values

    def _evenly_spaced(self, channel: Channel, factor: float, times_s: np.ndarray) -> np.ndarray:
        from scipy.interpolate import CubicSpline

        if self.timing.gap_s:
            before_s, after_s = self.timing.gap_s
            raise InputError(
                f"{self.name}: samples are missing between {before_s:g} s and {after_s:g} s from its start. "
                "Cut the recording at the gap, or export it again."
            )
        span = self.timing.waveform
        values = self._checked(channel, span.start, span.stop, factor)
        times_s = times_s[span] - times_s[span][0]
        count = int(times_s[-1] * self.rate_hz + 1e-6) + 1
        if count > 100 * len(values):
            raise InputError(f"{self.name}: its sample rates are too far apart. Export the part at one rate.")
        return CubicSpline(times_s, values)(np.arange(count) / self.rate_hz)

    def _unknown_scale(self, channel: Channel, role: str) -> str:
        cause = f"is in {channel.unit}" if channel.unit else "has no unit"
        if not channel.primary_ratio > 0:
            cause = "holds secondary values with no transformer ratio"
        if role not in CURRENTS:
            remedy = (
                f"Give its unit, as in --channels {role}[V]={channel.name}, or volts_per_count in labels.csv."
            )
        elif self.full_scale_counts:
            remedy = "Give --scale, the amperes at full scale."
        else:
            remedy = "Give --scale, the amperes per stored unit (1 if the values are amperes)."
        return f"{self.name}: the scale is unknown: {channel.name} {cause}. {remedy}"
