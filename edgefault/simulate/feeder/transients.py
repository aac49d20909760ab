"""Waveforms at the meters, by the numerical Laplace transform.

An event adds to the steady state the circuit's response to a current drawn at its place, or to a voltage in
series with its line. That source follows from the Thevenin equivalent there, so one solution of the healthy
circuit serves any number of events. Index 0 of every frequency axis is the mains itself.
"""

import math
from collections.abc import Iterator, Sequence

import numpy as np
from scipy import fft

from edgefault.reference.disturbance import CYCLE_FRAMES
from edgefault.simulate.feeder.circuit import Circuit
from edgefault.simulate.feeder.events import Event

ONSET_FRAME = 11 * CYCLE_FRAMES // 2
FRAMES = ONSET_FRAME + 5 * CYCLE_FRAMES
LEAST_DELAY_FRAMES = 2
_POINTS = 6 * CYCLE_FRAMES
_DAMPING = 7  # over the transform's length, so that what wraps round is 0.1%
_GROWTH = np.exp(_DAMPING / _POINTS * np.arange(_POINTS))
_PHASES = np.exp(-2j * np.pi / 3 * np.arange(3))


def anti_alias(s_per_frame: np.ndarray) -> np.ndarray:
    """A second-order Butterworth filter at 0.4 of the rate."""
    s = s_per_frame / (2 * np.pi * 0.4)
    return 1 / (1 + math.sqrt(2) * s + s * s)


def smoothing(s_per_frame: np.ndarray) -> np.ndarray:
    """The weights 1/4, 1/2, 1/4 over three frames. Without them the cut at half the rate would ring."""
    return np.cosh((s_per_frame - s_per_frame.real) / 2) ** 2


class Transients:
    """A meter at the substation sees all that leaves its bus; any other sees what its feeding line brings.

    Each meter's signals are late by its own `delay_frames`, since they share no clock.
    """

    def __init__(
        self, circuit: Circuit, meters: Sequence[int], delay_frames: np.ndarray | None = None
    ) -> None:
        self.circuit, self.meters = circuit, list(meters)
        self._rate_hz = rate_hz = CYCLE_FRAMES * circuit.state.mains_hz
        damped = rate_hz * (_DAMPING + 2j * np.pi * np.arange(_POINTS // 2 + 1)) / _POINTS
        self._s = s = np.r_[1j * circuit.omega, damped]
        self._lines = circuit.line_admittance(s)
        self._smoothing = smoothing(s / rate_hz)
        delays = LEAST_DELAY_FRAMES + (np.zeros(len(meters)) if delay_frames is None else delay_frames)
        self._sensor = anti_alias(s / rate_hz) * self._smoothing * np.exp(-delays[:, None] * s / rate_hz)
        self._metered = [
            [circuit.feeder.feeding_lines[bus]] if bus else np.flatnonzero(circuit.start == 0).tolist()
            for bus in meters
        ]
        steady = np.zeros((circuit.nodes, 1, 2, 1), complex)
        steady[:, 0, 0, 0] = circuit.volts
        self.steady = self._at_meters(steady)[0, :, :, 0, 0]
        """Phasors of shape (meter, voltage or current)."""
        turn = np.exp(1j * circuit.omega / rate_hz * (np.arange(FRAMES) - ONSET_FRAME))
        self._turn = np.array([turn.real, -turn.imag], np.float32)

    def _at_meters(self, volts: np.ndarray) -> np.ndarray:
        """From (node, case, mode, frequency) to (case, meter, voltage or current, mode, frequency)."""
        circuit, count = self.circuit, volts.shape[-1]
        seen = np.zeros((volts.shape[1], len(self.meters), 2, 2, count), complex)
        for meter, (bus, lines) in enumerate(zip(self.meters, self._metered, strict=True)):
            seen[:, meter, 0] = volts[bus]
            for line in lines:
                charging = circuit.stray_admittance(circuit.half_line_f[:, line], self._s[:count])
                drop = volts[circuit.start[line]] - volts[circuit.end[line]]
                seen[:, meter, 1] += (
                    self._lines[line, :, :count] * drop + (-charging if bus else charging) * volts[bus]
                )
        return seen

    def waveforms(self, events: Sequence[Event]) -> Iterator[np.ndarray]:
        """For each event, volts and amperes of shape (meter, va vb vc ia ib ic, FRAMES)."""
        circuit = self.circuit
        injected = np.zeros((circuit.nodes, len(events)))
        for case, event in enumerate(events):
            if not event.on_line:
                injected[event.place, case] = -1
            else:
                shares = (1, -1) if event.kind == "open_conductor" else (event.position - 1, -event.position)
                injected[[circuit.start[event.place], circuit.end[event.place]], case] = shares
        volts = circuit.solve(self._s, self._lines, injected)
        for case, (event, seen) in enumerate(zip(events, self._at_meters(volts), strict=True)):
            drive, thevenin = self._equivalent(event, volts[:, case], seen)
            yield self._in_time(event, drive, thevenin, seen)

    def _equivalent(self, event: Event, volts: np.ndarray, seen: np.ndarray) -> tuple[complex, np.ndarray]:
        """The phasor that drives the event, and what it meets in each mode. Completes `seen` on its line."""
        circuit, line, share = self.circuit, event.place, event.position
        if not event.on_line:
            return circuit.volts[event.place], -volts[event.place]
        start, end, admittance = circuit.start[line], circuit.end[line], self._lines[line]
        if event.kind == "open_conductor":
            seen *= admittance
            drive, thevenin = circuit.amps[line], admittance * (1 - admittance * (volts[start] - volts[end]))
            at_start = at_end = -admittance
        else:
            drive = (1 - share) * circuit.volts[start] + share * circuit.volts[end]
            thevenin = share * (1 - share) / admittance - (1 - share) * volts[start] - share * volts[end]
            at_start, at_end = 1 - share, -share
        for meter, lines in enumerate(self._metered):
            if line in lines:
                seen[meter, 1] += at_end if self.meters[meter] else at_start
        return drive, thevenin

    def _in_time(self, event: Event, drive: complex, thevenin: np.ndarray, seen: np.ndarray) -> np.ndarray:
        ports = []
        for weights, impedance in event.ports(self.circuit, self._s):
            common = weights.sum() ** 2 / 3
            loop = (weights @ weights - common) * thevenin[0] + common * thevenin[1] + impedance
            ports.append((weights, drive * (weights @ _PHASES), loop))
        turn = np.exp(1j * event.angle)
        if event.kind == "open_conductor" or event.is_ending:
            current = ports[0][1] / (ports[0][2][0] if event.is_ending else 1)
            turn = 1j * np.exp(-1j * np.angle(current)) * math.copysign(1, math.cos(event.angle))

        source = np.zeros((3, len(self._s)), complex)
        for weights, phasor, loop in ports:
            source += weights[:, None] * self._port_source(event, phasor * turn, loop)
        zero = source.mean(0)
        seen = (seen * self._sensor[:, None, None]).astype(np.complex64)
        spectra = seen[:, :, :1] * (source - zero).astype(np.complex64)
        spectra += seen[:, :, 1:] * zero.astype(np.complex64)

        steady = (self.steady * self._sensor[:, :1] * turn)[..., None] * _PHASES + spectra[..., 0]
        steady = steady.astype(np.complex64).view(np.float32).reshape(-1, 2)
        waves = (steady @ self._turn).reshape(len(self.meters), 6, FRAMES)
        count = FRAMES - ONSET_FRAME
        transient = fft.irfft(spectra[..., 1:], _POINTS)[..., :count].reshape(len(self.meters), 6, count)
        waves[..., ONSET_FRAME:] += transient * (self._rate_hz * _GROWTH[:count]).astype(np.float32)
        return waves

    def _port_source(self, event: Event, phasor: complex, loop: np.ndarray) -> np.ndarray:
        """What the port carried before the event, then the transform of how that changes."""
        s, omega = self._s[1:], self.circuit.omega
        before = phasor / loop[0] if event.is_ending else 0j
        switched = -before if event.is_ending else phasor
        source = np.empty(len(loop), complex)
        source[0], source[1:] = before, (switched.real * s - switched.imag * omega) / (s * s + omega * omega)
        if not event.is_ending:
            source[1:] /= loop[1:]
        if event.lasts_cycles is not None:
            current = fft.irfft(source[1:] * self._smoothing[1:], _POINTS)
            first = max(round(event.lasts_cycles * CYCLE_FRAMES), 4)
            zeros = np.flatnonzero(np.diff(np.signbit(current[first:])))
            if len(zeros):
                current[first + zeros[0] + 1 :] = 0
                source[1:] = fft.rfft(current)
        return source
