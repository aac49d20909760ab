import copy
import math

import numpy as np
import pandapower
import pandapower.networks
import pytest
from pandapower.shortcircuit import calc_sc

from edgefault.errors import InputError
from edgefault.simulate.feeder.circuit import Circuit
from edgefault.simulate.feeder.events import Event
from edgefault.simulate.feeder.feeder import State
from edgefault.simulate.feeder.reading import read_feeder
from edgefault.simulate.feeder.transients import Transients


@pytest.fixture(scope="module")
def case33():
    return pandapower.networks.case33bw()


@pytest.fixture
def network(case33):
    return copy.deepcopy(case33)


def amplitude(cycle):
    return abs(np.fft.rfft(cycle)[..., 1]) * 2 / cycle.shape[-1]


@pytest.mark.parametrize("closed", [False, True])
def test_the_waveforms_before_an_event_have_the_power_flow_s_voltages(network, closed, record_property):
    feeder = read_feeder("ieee33")
    network.line["in_service"] |= closed
    pandapower.runpp(network, numba=False)

    circuit = Circuit(
        feeder, State(frozenset(range(32, 37) if closed else ()), capacitance=0.01)
    )  # case33bw has none
    (waves,) = Transients(circuit, range(33)).waveforms([Event("quiet", 1)])

    error = abs(amplitude(waves[:, 0, :128]) / feeder.peak_v - network.res_bus.vm_pu).max()
    record_property("worst_error", float(error))
    assert error < 0.001
    assert abs(np.angle(circuit.volts[:33], deg=True) - network.res_bus.va_degree).max() < 0.01
    assert amplitude(waves[0, 3, :128]) / math.sqrt(2) == pytest.approx(
        1000 * network.res_line.i_ka[0], rel=0.002
    )


@pytest.mark.parametrize("closed", [False, True])
@pytest.mark.parametrize(
    ("theirs", "ours"), [("3ph", "three_phase"), ("2ph", "line_to_line"), ("1ph", "line_to_ground")]
)
def test_short_circuit_currents_agree_at_every_bus(network, theirs, ours, closed, record_property):
    network.line["in_service"] |= closed
    network.ext_grid[["s_sc_max_mva", "rx_max", "x0x_max", "r0x0_max"]] = 200, 0.1, 1, 0.1
    network.line[["r0_ohm_per_km", "x0_ohm_per_km"]] = (
        3 * network.line[["r_ohm_per_km", "x_ohm_per_km"]].to_numpy()
    )
    network.line["c0_nf_per_km"] = 0.0
    calc_sc(network, fault=theirs)

    # IEC 60909 leaves loads out, and raises the voltage and the source's impedance by a tenth.
    ties = frozenset(range(32, 37) if closed else ())
    state = State(ties, "solid", voltage=1.1, short_circuit_power=1 / 1.1, loads=1e-3, capacitance=0.01)
    events = [Event(ours, line, 1e-4, position=1.0) for line in range(32)]
    waves = np.array(list(Transients(Circuit(read_feeder("ieee33"), state), [0]).waveforms(events)))

    amperes = amplitude(waves[:, 0, 3:, -256:-128]).max(1) / math.sqrt(2)
    error = abs(amperes / (1000 * network.res_bus_sc.ikss_ka[1:]) - 1).max()
    record_property("worst_error", float(error))
    assert error < 0.01


def test_ieee33_is_numbered_as_in_the_paper():
    feeder = read_feeder("ieee33")
    assert feeder.buses == [str(bus) for bus in range(1, 34)]
    assert [line.name for line in feeder.lines if line.tie] == ["21-8", "9-15", "12-22", "18-33", "25-29"]
    assert (len(feeder.sections), feeder.sections[5], round(sum(feeder.load_kw))) == (37, "6-7", 3715)


def test_a_saved_network_with_a_transformer_and_switches_keeps_its_names_and_its_power_flow(tmp_path):
    network = pandapower.networks.simple_mv_open_ring_net()
    pandapower.create_shunt(network, 4, q_mvar=-0.4)
    pandapower.to_json(network, str(tmp_path / "ring.json"))
    pandapower.runpp(network, numba=False)

    feeder = read_feeder(tmp_path / "ring.json")

    assert feeder.buses == list(network.bus.name[1:])
    assert feeder.sections == list(network.line.name)
    assert sum(line.tie for line in feeder.lines) == 1
    assert feeder.short_circuit_mva == pytest.approx(25 / 0.12)
    expected = network.res_bus.vm_pu[1:].to_numpy()
    circuit = Circuit(feeder, State(voltage=expected[0] / feeder.voltage_pu))
    assert abs(circuit.volts[:6]) / feeder.peak_v == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize(
    ("add", "named"),
    [
        (lambda net: pandapower.create_sgen(net, 5, 0.3, name="Roof PV"), "sgen Roof PV"),
        (lambda net: pandapower.create_storage(net, 5, 0.3, 1), "storage 0"),
        (lambda net: pandapower.create_shunt(net, 5, 0.3, name="R1"), "shunt reactor R1"),
        (lambda net: pandapower.create_ext_grid(net, 17), "2 of ext_grid"),
        (
            lambda net: pandapower.create_transformer(
                net, 9, pandapower.create_bus(net, 0.4), "0.4 MVA 10/0.4 kV", name="T7"
            ),
            "trafo T7",
        ),
    ],
)
def test_an_element_that_cannot_be_modelled_is_refused_by_name(network, add, named):
    add(network)
    with pytest.raises(InputError, match=named):
        read_feeder(network)


@pytest.mark.parametrize("text", ["", "[1, 2]", '{"bus": '])
def test_json_that_is_no_network_is_refused(tmp_path, text):
    (tmp_path / "net.json").write_text(text)
    with pytest.raises(InputError, match=r"net\.json.*to_json"):
        read_feeder(tmp_path / "net.json")
