import numpy as np
import pytest

from edgefault import InputError
from edgefault.data import Channel, Recording, read
from edgefault.data.roles import infer_roles


def recording(**units):
    """Channel n holds the value n."""
    arrays = {name: np.full(8, float(n)) for n, name in enumerate(units, 1)}
    return Recording.from_arrays(arrays, 1000, units=units)


@pytest.mark.parametrize(
    ("channels", "roles"),
    [
        ("IA,IB,IC,3I0,UA,3Uo", "ia ib ic in va vn"),
        ("IL1,I L2,I_L3,IE,UL1E,U L2-N", "ia ib ic in va vb"),
        ("I1,I2,I3,VX1,VY2,V3", "ia ib ic va vb vc"),
        ("HV IR,HV IS,HV IT,VR,VY,VB", "ia ib ic va vb vc"),
        ("010BIA,IBW,F3-IC,母线电压Ua", "ia ib ic va"),
        ("Phase A current,CurrentB,neutral current", "ia ib in"),
        ("line current,Arc voltage,u_arc,mains voltage", "current arc_voltage arc_voltage voltage"),
        ("bay/kA/B,bus/kV/C,IA/A/C", "ib vc ia"),
        ("UAB/V,U12/V,IA rms/A,Ia Angle/deg,Channel A/V,Temp", "- - - - - -"),
        ("IA,I1,I2", "ia - -"),
        ("current/V,CH2/A", "current current"),
    ],
)
def test_roles_come_from_names_units_and_phases(channels, roles):
    parts = [entry.split("/") for entry in channels.split(",")]
    inferred = infer_roles([Channel(name, np.zeros(1), *rest) for name, *rest in parts])
    assert " ".join(channel.role or "-" for channel in inferred) == roles


def test_units_become_amperes_and_volts():
    record = recording(Ia="kA", Ib="mA", Ua="kV")
    assert [record.signal(role)[0] for role in ("ia", "ib", "va")] == [1000, 0.002, 3000]


def test_several_candidates_are_named_and_never_guessed():
    record = recording(IAW="A", IAX="A", Id="A", VA="kV")
    assert record.has("ia") and not record.has("ib")
    with pytest.raises(InputError, match=r"could be ia: #1 IAW, #2 IAX.*--channels ia=NAME"):
        record.signal("ia")
    with pytest.raises(InputError, match="could be the line current"):
        record.signal("current")
    with pytest.raises(InputError, match="no channel is known to be ib"):
        record.signal("ib")
    for channels in ("ia=iax", "ia=#2", "IAX,VA", "-,ia,-,va", ["ia=IAX"]):
        assert read(record, channels=channels).signal("ia")[0] == 2
        assert read(record, channels=channels).signal("va")[0] == 4000
    assert read(record, channels="IAX").signal("current")[0] == 2


def test_probe_volts_need_a_scale_and_a_unit_can_be_given():
    probes = recording(CH1="V", CH2="V")
    with pytest.raises(InputError, match="CH2 is in V"):
        read(probes, channels="CH2").signal("current")
    assert read(probes, channels="CH2").signal("current", need_scale=False)[0] == 2
    chosen = read(probes, channels="va[kV],current", scale=10)
    assert (chosen.signal("va")[0], chosen.signal("current")[0]) == (1000, 20)


@pytest.mark.parametrize(
    ("channels", "cause"),
    [
        ("ia=CH9", "#1 Ia, #2 Va"),
        ("amp=Ia", "not a role"),
        ("ia,ia", "twice"),
        ("va,ia", "calls it a current"),
    ],
)
def test_bad_choices(channels, cause):
    with pytest.raises(InputError, match=cause):
        read(recording(Ia="A", Va="V"), channels=channels)


@pytest.mark.parametrize(
    ("headings", "role", "unit"),
    [
        ("t,Ua,Ub", "va", ""),
        ("t,bus_ua,x", "va", ""),
        ("t,current_a,current_b", "ia", ""),
        ("t,ia_a,x", "ia", "A"),
    ],
)
def test_a_phase_letter_in_a_heading_is_no_unit(tmp_path, headings, role, unit):
    (tmp_path / "a.csv").write_text(f"{headings}\n0,1,2\n0.001,3,1\n0.002,2,2\n")
    first = read(tmp_path / "a.csv").channels[0]
    assert (first.role, first.unit) == (role, unit)
