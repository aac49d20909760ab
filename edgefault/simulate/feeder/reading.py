"""Feeders by name, from pandapower, or from a table of lines and loads."""

import math
import os
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from edgefault.data.text import decode
from edgefault.errors import InputError
from edgefault.paths import DATASETS
from edgefault.simulate.feeder.feeder import Feeder, Line, given_or
from edgefault.simulate.feeder.table import from_table

_MOST_BYTES = 20 << 20
_MODELLED = ("bus", "line", "load", "shunt", "ext_grid", "switch", "trafo")


def read_feeder(source: Any) -> Feeder:
    """A shipped feeder's name, a pandapower network or its JSON file, or a CSV table."""
    if not isinstance(source, str | os.PathLike):
        return _from_pandapower(source, getattr(source, "name", "") or "feeder")
    if source == "ieee33":
        return _ieee33()
    shipped = {path.stem: path for path in (DATASETS / "feeders").glob("*.csv")}
    path = shipped.get(str(source), Path(source))
    if not path.is_file():
        names = ", ".join(["ieee33", *sorted(shipped)])
        raise InputError(f"{source}: no such feeder. Give {names}, a pandapower .json or a .csv table.")
    if path.stat().st_size > _MOST_BYTES:
        raise InputError(f"{path}: it is over {_MOST_BYTES >> 20} MB. Export the one feeder alone.")
    text = decode(path.read_bytes(), str(path))[0]
    if path.suffix.lower() != ".json":
        return from_table(text, str(source) if str(source) in shipped else path.name)
    import pandapower

    try:
        network = pandapower.from_json_string(text, convert=True)
    except Exception as error:  # pandapower lets through whatever its decoder meets
        raise InputError(f"{path}: pandapower cannot read it ({error}). Save it with to_json.") from error
    return _from_pandapower(network, path.name)


@cache
def _ieee33() -> Feeder:
    from pandapower.networks import case33bw

    network = case33bw()
    network.bus["name"] = network.bus.index + 1
    return _from_pandapower(network, "ieee33")


def _from_pandapower(network: Any, name: str) -> Feeder:
    import pandapower

    if not isinstance(network, pandapower.pandapowerNet):
        raise InputError(f"{name}: it is not a pandapower network. Save one with pandapower.to_json.")
    live = {
        kind: table[table.in_service]
        for kind, table in network.items()
        if "in_service" in getattr(table, "columns", ()) and kind != "controller"
    }
    _refuse_unmodelled(live, name)
    grid, substation, impedance = _source(network, live, name)
    joined = _joined_buses(network, substation)
    alive = {joined[bus] for bus in live["bus"].index if bus != grid.bus or bus == substation}
    order = [substation, *sorted(alive - {substation})]
    index = {bus: order.index(root) for bus, root in joined.items() if root in alive}
    buses = _names(network.bus.name[order], [str(bus) for bus in order])
    kv = float(network.bus.vn_kv[substation])

    def total(kind: str, values: Any) -> list[float]:
        sums = (1000 * values).groupby(live[kind].bus.map(index)).sum()
        return [float(sums.get(bus, 0)) for bus in range(len(order))]

    load, shunt = live["load"], live["shunt"]
    return Feeder(
        name,
        kv,
        buses,
        _lines(network, index, buses),
        total("load", load.p_mw * load.scaling),
        total("load", load.q_mvar * load.scaling),
        total("shunt", -shunt.q_mvar * shunt.step * (kv / shunt.vn_kv.fillna(kv)) ** 2),
        float(1 / abs(impedance)),
        float(impedance.real / impedance.imag),
        float(grid.vm_pu),
    ).checked()


def _refuse_unmodelled(live: dict[str, Any], name: str) -> None:
    found = {kind: table for kind, table in live.items() if kind not in _MODELLED}
    found["shunt reactor"] = live["shunt"][live["shunt"].q_mvar > 0]
    found["trafo"] = live["trafo"][~live["trafo"].hv_bus.isin(live["ext_grid"].bus)]
    listed = [
        f"{kind} {title if isinstance(title, str) and title else label}"
        for kind, table in found.items()
        for label, title in table["name"].items()
    ]
    if listed:
        more = f" and {len(listed) - 5} more" if len(listed) > 5 else ""
        raise InputError(
            f"{name}: {', '.join(listed[:5])}{more} cannot be modelled. Take each out of service, or replace "
            "it with a load. Lines, loads, capacitors, switches and one substation can be."
        )


def _source(network: Any, live: dict[str, Any], name: str) -> tuple[Any, int, complex]:
    """The grid, the substation's bus, and the impedance behind it on a base of 1 MVA."""
    for kind, least in (("ext_grid", 1), ("trafo", 0)):
        if not least <= len(live[kind]) <= 1:
            raise InputError(
                f"{name}: it has {len(live[kind])} of {kind} in service. Keep one substation and its feeder."
            )
    grid = live["ext_grid"].iloc[0]
    behind_transformer = len(live["trafo"]) > 0
    angle = complex(given_or(grid.get("rx_max"), Feeder.source_r_over_x), 1)
    mva = given_or(grid.get("s_sc_max_mva"), math.inf if behind_transformer else Feeder.short_circuit_mva)
    impedance = angle / abs(angle) / mva
    if not behind_transformer:
        return grid, int(grid.bus), impedance
    unit = live["trafo"].iloc[0]
    percent = complex(unit.vkr_percent, math.sqrt(unit.vk_percent**2 - unit.vkr_percent**2))
    return grid, int(unit.lv_bus), impedance + percent / 100 / (unit.sn_mva * unit.parallel)


def _joined_buses(network: Any, substation: int) -> dict[int, int]:
    """For each bus, the one that stands for all that closed switches join to it."""
    joined = {bus: bus for bus in network.bus.index}
    for switch in network.switch[(network.switch.et == "b") & network.switch.closed].itertuples():
        kept, gone = sorted((joined[switch.bus], joined[switch.element]), key=lambda b: (b != substation, b))
        joined = {bus: kept if root == gone else root for bus, root in joined.items()}
    return joined


def _names(given: Any, otherwise: list[str]) -> list[str]:
    names = [str(name).strip() if present else "" for name, present in zip(given, given.notna(), strict=True)]
    return names if all(names) and len(set(names)) == len(names) else otherwise


def _lines(network: Any, index: dict[int, int], buses: list[str]) -> list[Line]:
    switches = network.switch[(network.switch.et == "l") & ~network.switch.closed]
    open_at = dict(zip(switches.element, switches.bus, strict=True))
    table = network.line[network.line.from_bus.isin(index) & network.line.to_bus.isin(index)]
    lines = []
    for label, row in table.iterrows():
        ends = [index[row.from_bus], index[row.to_bus]]
        series, shunt = row.length_km / row.parallel, row.length_km * row.parallel
        lines.append(
            Line.completed(
                "-".join(buses[bus] for bus in ends),
                ends[::-1] if open_at.get(label) == row.from_bus else ends,
                r_ohm=row.r_ohm_per_km * series,
                x_ohm=row.x_ohm_per_km * series,
                tie=label in open_at or not row.in_service,
                r0_ohm=given_or(row.get("r0_ohm_per_km"), 0) * series,
                x0_ohm=given_or(row.get("x0_ohm_per_km"), 0) * series,
                c1_nf=row.c_nf_per_km * shunt,
                c0_nf=given_or(row.get("c0_nf_per_km"), 0) * shunt,
            )
        )
    names = _names(table["name"], [line.name for line in lines])
    return [replace(line, name=name) for line, name in zip(lines, names, strict=True)]
