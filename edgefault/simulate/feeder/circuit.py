"""A feeder in one state, as two scalar networks.

Lines are transposed and loads balanced, so the three phases part into an aerial mode, which has the
positive-sequence impedances and serves twice, and the zero sequence. Arrays of both have the mode first.
Lines are pi sections; loads are a resistance and an inductance in series, sized by a power flow.
"""

import math
from functools import cache

import numpy as np

from edgefault.errors import InputError
from edgefault.simulate.feeder.feeder import Feeder, State

LOSS_ANGLE = 0.02
"""Of every stray capacitance."""
_OTHER_FEEDERS_F = 1.5e-6  # to earth, at the substation's bus
_COIL_TUNING, _COIL_LOSS = 1.1, 0.03


class Overloaded(InputError):
    """The power flow has no solution."""


class Circuit:
    """Nodes are the buses, then the free end of each open tie. Phasors are peak values of phase a."""

    def __init__(self, feeder: Feeder, state: State) -> None:
        self.feeder, self.state = feeder, state
        nominal = 2 * math.pi * state.mains_hz
        self.omega = nominal * state.frequency
        self.open_ties = [k for k, line in enumerate(feeder.lines) if line.tie and k not in state.closed_ties]
        self.nodes = len(feeder.buses) + len(self.open_ties)
        self.start, self.end = np.array([(line.start, line.end) for line in feeder.lines]).T
        self.end[self.open_ties] = np.arange(len(feeder.buses), self.nodes)

        data = [(n.r1_ohm, n.r0_ohm, n.x1_ohm, n.x0_ohm, n.c1_nf, n.c0_nf) for n in feeder.lines]
        ohm, reactance, nf = np.array(data).T.reshape(3, 2, -1)
        self.line_ohm, self.line_h = ohm * state.lines, reactance * state.lines / nominal
        self.half_line_f = nf * 0.5e-9 * state.capacitance
        self.stray_f = np.zeros((2, self.nodes))
        self.stray_f[:, 0] = _OTHER_FEEDERS_F * state.capacitance
        for ends in (self.start, self.end):
            np.add.at(self.stray_f.T, ends, self.half_line_f.T)

        angle = complex(feeder.source_r_over_x, 1)
        source = angle / abs(angle) * feeder.kv**2 / (feeder.short_circuit_mva * state.short_circuit_power)
        sources = source + np.array([0, 3 * self._neutral_ohm(nominal)])
        self.source_ohm, self.source_h = sources.real, sources.imag / nominal

        kw, kvar = (np.array(values) * state.loads for values in (feeder.load_kw, feeder.load_kvar))
        capacitor_kvar = np.array(feeder.capacitor_kvar) + np.maximum(-kvar, 0)
        stubs = (0, len(self.open_ties))
        self.capacitor_f = np.pad(capacitor_kvar / 1000 / feeder.kv**2 / nominal, stubs)
        load_va = np.pad(1000 * (kw + 1j * np.maximum(kvar, 0)), stubs)
        self.volts = self._power_flow(load_va)
        self.loaded = np.flatnonzero(load_va)
        self.load_ohm = np.zeros(self.nodes, complex)
        self.load_ohm[self.loaded] = 1.5 * abs(self.volts[self.loaded]) ** 2 / load_va[self.loaded].conj()
        drop = self.volts[self.start] - self.volts[self.end]
        self.amps = drop / (self.line_ohm[0] + 1j * self.omega * self.line_h[0])

    def _neutral_ohm(self, nominal: float) -> complex:
        if self.state.earthing == "coil":
            return complex(_COIL_LOSS, 1) / (3 * nominal * self.stray_f[1].sum() * _COIL_TUNING)
        return float({"solid": "0", "isolated": "1e6"}.get(self.state.earthing, self.state.earthing))

    def _power_flow(self, load_va: np.ndarray) -> np.ndarray:
        """The tap changer holds the substation's bus at its set voltage."""
        s = np.array([1j * self.omega])
        incidence = np.eye(self.nodes)[self.start] - np.eye(self.nodes)[self.end]
        admittance = incidence.T * self.line_admittance(s)[:, 0, 0] @ incidence
        admittance += np.diag(self.stray_admittance(self.stray_f[0], s)[:, 0] + s * self.capacitor_f)
        impedance = np.linalg.inv(admittance[1:, 1:])
        held = self.feeder.peak_v * self.feeder.voltage_pu * self.state.voltage
        volts = unloaded = -impedance @ admittance[1:, 0] * held
        for _ in range(60):
            volts, before = unloaded - impedance @ (load_va[1:] / 1.5 / volts).conj(), volts
            if abs(volts - before).max() < 1e-7 * held:
                return np.r_[held, volts]
        raise Overloaded(
            f"{self.feeder.name}: its lines cannot carry its loads. Check that loads are in kW, "
            "impedances in ohms and the voltage in kV."
        )

    def stray_admittance(self, farads: np.ndarray, s: np.ndarray) -> np.ndarray:
        return farads[..., None] * (s + LOSS_ANGLE * self.omega)

    def line_admittance(self, s: np.ndarray) -> np.ndarray:
        """Shape (line, mode, frequency)."""
        return 1 / (self.line_ohm.T[..., None] + s * self.line_h.T[..., None])

    def load_impedance(self, ohm: np.ndarray | complex, s: np.ndarray) -> np.ndarray:
        """At any frequency, from its value at that of the mains."""
        return np.real(ohm) + s / self.omega * np.imag(ohm)

    def solve(self, s: np.ndarray, lines: np.ndarray, injected: np.ndarray) -> np.ndarray:
        """Node voltages, shape (node, case, mode, frequency), for currents of shape (node, case).

        `lines` is `line_admittance(s)`. This is sparse elimination, done for all frequencies at once: a
        feeder is nearly a tree, so it costs a few operations a node.
        """
        own = self.stray_admittance(self.stray_f.T, s)
        own[:, 0] += s * self.capacitor_f[:, None]
        loads = 1 / self.load_impedance(self.load_ohm[self.loaded, None], s)
        own[self.loaded, : 1 + self.state.earthed_loads] += loads[:, None]
        own[0] += 1 / (self.source_ohm[:, None] + s * self.source_h[:, None])
        pairs = tuple(zip(self.start.tolist(), self.end.tolist(), strict=True))
        between: dict[frozenset[int], np.ndarray] = {}
        for (a, b), admittance in zip(pairs, lines, strict=True):
            own[a] += admittance
            own[b] += admittance
            between[frozenset((a, b))] = between.get(frozenset((a, b)), 0) + admittance

        volts = np.empty((*injected.shape, 2, len(s)), complex)
        volts[:] = injected[..., None, None]
        touched, order, shares = injected != 0, _elimination_order(pairs), {}
        for node, neighbours in order:
            own[node] = 1 / own[node]
            cases = np.flatnonzero(touched[node])
            for at, a in enumerate(neighbours):
                link = between[frozenset((node, a))]
                share = shares[node, a] = link * own[node]
                own[a] -= share * link
                for b in neighbours[at + 1 :]:
                    pair = frozenset((a, b))
                    between[pair] = between.get(pair, 0) + share * between[frozenset((node, b))]
                for case in cases:
                    volts[a, case] += share * volts[node, case]
                touched[a] |= touched[node]
            for case in cases:
                volts[node, case] *= own[node]
        for node, neighbours in reversed(order):
            for a in neighbours:
                volts[node] += shares[node, a] * volts[a]
        return volts


@cache
def _elimination_order(pairs: tuple[tuple[int, int], ...]) -> list[tuple[int, list[int]]]:
    """Each node with the neighbours that it has left by then, fewest first."""
    around: dict[int, set[int]] = {}
    for a, b in pairs:
        around.setdefault(a, set()).add(b)
        around.setdefault(b, set()).add(a)
    order = []
    while around:
        node = min(around, key=lambda node: len(around[node]))
        neighbours = around.pop(node)
        for other in neighbours:
            around[other] = (around[other] | neighbours) - {node, other}
        order.append((node, sorted(neighbours)))
    return order
