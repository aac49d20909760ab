"""The same circuit, phase by phase and stepped in time, in a program that shares nothing with ours."""

import cmath
import math
import subprocess
from dataclasses import replace

import numpy as np
import pytest
from scipy import signal

from edgefault.simulate.feeder.circuit import LOSS_ANGLE, Circuit
from edgefault.simulate.feeder.events import Event
from edgefault.simulate.feeder.feeder import State
from edgefault.simulate.feeder.reading import read_feeder
from edgefault.simulate.feeder.transients import LEAST_DELAY_FRAMES, ONSET_FRAME, Transients
from tests.required import require_program

RATE_HZ, STEPS_A_FRAME, ONSET_S = 6400, 32, 0.04
STEP_S = 1 / RATE_HZ / STEPS_A_FRAME
PHASES = "abc"


def series(name, start, end, line, share, omega):
    """Three coupled conductors; V<name><phase> reads each one's current."""
    own_h, mutual_h = (line.x0_ohm + 2 * line.x1_ohm) / 3 / omega, (line.x0_ohm - line.x1_ohm) / 3 / omega
    residual = "+".join(f"i(V{name}{p})" for p in PHASES)
    for p, other in zip(PHASES, "bca", strict=True):
        yield f"V{name}{p} {start}{p} {name}{p}1 0"
        yield f"R{name}{p} {name}{p}1 {name}{p}2 {share * line.r1_ohm}"
        yield f"B{name}{p} {name}{p}2 {name}{p}3 V={share * (line.r0_ohm - line.r1_ohm) / 3}*({residual})"
        yield f"L{name}{p} {name}{p}3 {end}{p} {share * own_h}"
        yield f"K{name}{p} L{name}{p} L{name}{other} {mutual_h / own_h}"


def fault(event):
    special, first, second = (PHASES[(event.phase + k) % 3] for k in range(3))
    if event.kind == "open_conductor":
        for p in (first, second):
            yield f"Vkept{p} f{p} g{p} 0"
        yield f"Sbreak f{special} g{special} 0 step opens"
        return
    yield from (f"Vkept{p} f{p} g{p} 0" for p in PHASES)
    paths = {
        "line_to_ground": [(special, "0")],
        "line_to_line": [(first, f"f{second}")],
        "two_phase_to_ground": [(first, "0"), (second, "0")],
        "three_phase": [(p, "star") for p in PHASES],
    }
    yield from (f"Sfault{p} f{p} {to} step 0 closes" for p, to in paths[event.kind])
    yield f"Rstar star 0 1e9\n.model closes sw vt=0 ron={event.ohm} roff=1e9"


def netlist(circuit, event, leaving_a, angle):
    feeder, omega = circuit.feeder, circuit.omega
    source_ohm = complex(circuit.source_ohm[0], omega * circuit.source_h[0])
    emf = circuit.volts[0] + source_ohm * (leaving_a + 1.5e-6 * omega * (1j + LOSS_ANGLE) * circuit.volts[0])
    yield f"feeder\nRearth star0 0 {circuit.state.earthing}"
    for k, p in enumerate(PHASES):
        start = cmath.phase(emf) + angle - 2 * math.pi * k / 3 - omega * ONSET_S
        yield f"Be{p} e{p} star0 V={abs(emf)}*cos({omega}*time+({start}))*(1-exp(-(time/0.004)^2))"
        yield f"Rs{p} e{p} s{p} {source_ohm.real}\nLs{p} s{p} n0{p} {source_ohm.imag / omega}"
        yield f"Cother{p} n0{p} 0 1.5e-6\nRother{p} n0{p} 0 {1 / (1.5e-6 * omega * LOSS_ANGLE)}"
    for k, line in enumerate(feeder.lines):
        for side, node in (("from", circuit.start[k]), ("to", circuit.end[k])):
            for p in PHASES:
                end, farads = f"{side}{k}{p}", line.c1_nf * 0.5e-9
                yield f"V{end} n{node}{p} {end} 0\nC{end} {end} 0 {farads}"
                yield f"R{end} {end} 0 {1 / (farads * omega * LOSS_ANGLE)}"
        if k == event.place:
            yield from series("near", f"from{k}", "f", line, event.position, omega)
            yield from series("far", "g", f"to{k}", line, 1 - event.position, omega)
        else:
            yield from series(f"w{k}x", f"from{k}", f"to{k}", line, 1, omega)
    for bus in circuit.loaded:
        ohm = 3 * circuit.load_ohm[bus]
        for p, other in zip(PHASES, "bca", strict=True):
            yield f"Rd{bus}{p} n{bus}{p} d{bus}{p} {ohm.real}"
            yield f"Ld{bus}{p} d{bus}{p} n{bus}{other} {ohm.imag / omega}"
    yield from fault(event)
    yield f"Vstep step 0 pwl(0 -1 {ONSET_S - 1e-7} -1 {ONSET_S + 1e-7} 1)"
    yield ".model opens sw vt=0 ron=1e-4 roff=1e8"


def run_ngspice(folder, circuit, event, meters, leaving_a, angle):
    probes = []
    for bus in meters:
        lines = [circuit.feeder.feeding_lines[bus]] if bus else np.flatnonzero(circuit.start == 0)
        probes += [f"v(n{bus}{p})" for p in PHASES]
        probes += [
            "(" + "".join(f"-i(Vto{k}{p})" if bus else f"+i(Vfrom{k}{p})" for k in lines).lstrip("+") + ")"
            for p in PHASES
        ]
    control = [".options method=gear", ".control", f"tran {STEP_S} {ONSET_S + 0.025} 0 {STEP_S} uic"]
    control += [f"let out{k} = {probe}" for k, probe in enumerate(probes)]
    control += [
        "set wr_singlescale",
        "wrdata out.txt " + " ".join(f"out{k}" for k in range(len(probes))),
        "quit",
        ".endc",
        ".end",
    ]
    (folder / "feeder.cir").write_text("\n".join([*netlist(circuit, event, leaving_a, angle), *control]))
    subprocess.run(["ngspice", "-b", "feeder.cir"], cwd=folder, check=True, capture_output=True, timeout=120)
    times_s, *columns = np.loadtxt(folder / "out.txt").T
    even = np.array([np.interp(np.arange(0, times_s[-1], STEP_S), times_s, column) for column in columns])
    filtered = signal.lfilter(*signal.butter(2, 0.4 * RATE_HZ, fs=1 / STEP_S), even)
    # The simulator leaves out all above half the rate, so none of that may fold back here.
    filtered = signal.resample_poly(
        filtered,
        1,
        STEPS_A_FRAME,
        axis=1,
        window=signal.firwin(2 * 24 * STEPS_A_FRAME + 1, 1 / STEPS_A_FRAME),
    )
    smoothed = signal.convolve(filtered, [[0.25, 0.5, 0.25]], "same")
    start = round(ONSET_S * RATE_HZ) - LEAST_DELAY_FRAMES
    return smoothed[:, start : start + 128].reshape(len(meters), 2, -1)


@pytest.mark.parametrize(
    ("name", "closed", "event"),
    [
        ("ieee33", True, Event("line_to_ground", 13, 2, phase=1, position=0.3, angle=2.0)),
        ("town7", False, Event("line_to_ground", 6, 25, phase=2, position=0.8, angle=1.0)),
        ("town7", True, Event("line_to_line", 0, 0.1, phase=0, position=0.2, angle=0.5)),
        ("town7", True, Event("two_phase_to_ground", 4, 5, phase=1, position=0.6, angle=4.0)),
        ("town7", False, Event("three_phase", 1, 1, position=0.5, angle=3.0)),
        ("town7", False, Event("open_conductor", 0, phase=0)),
        ("town7", True, Event("open_conductor", 4, phase=0)),
    ],
    ids=lambda value: getattr(value, "kind", str(value)),
)
def test_the_first_fault_cycle_agrees_with_ngspice(tmp_path, name, closed, event, record_property):
    require_program("ngspice")
    feeder = read_feeder(name)
    ties = frozenset(k for k, line in enumerate(feeder.lines) if line.tie and closed)
    circuit, meters = Circuit(feeder, State(ties)), [0, 5, 11] if name == "ieee33" else [0, 1, 5]
    if event.kind == "open_conductor":
        event = replace(event, angle=math.pi / 2 - cmath.phase(circuit.amps[event.place]))
    transients = Transients(circuit, meters)
    (waves,) = transients.waveforms([replace(event, angle=0) if event.kind == "open_conductor" else event])
    ours = waves[..., ONSET_FRAME : ONSET_FRAME + 128].reshape(len(meters), 2, -1)

    theirs = run_ngspice(tmp_path, circuit, event, meters, transients.steady[0, 1], event.angle)

    errors = np.linalg.norm(ours - theirs, axis=-1) / np.linalg.norm(theirs, axis=-1)
    record_property("worst_error", float(errors.max()))
    assert errors.max() < 0.01
    healthy = waves[..., ONSET_FRAME - 128 : ONSET_FRAME].reshape(ours.shape)
    assert (np.linalg.norm(healthy - theirs, axis=-1) / np.linalg.norm(theirs, axis=-1)).max() > 0.1
