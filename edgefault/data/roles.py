"""What each channel measures: from names, phases and units, or from the user's `--channels`."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from edgefault.data.channel import Channel
from edgefault.data.units import parse_unit, split_heading
from edgefault.errors import InputError

CURRENTS = ("current", "ia", "ib", "ic", "in")
VOLTAGES = ("voltage", "arc_voltage", "va", "vb", "vc", "vn")
ROLES = CURRENTS + VOLTAGES

_CYRILLIC = str.maketrans("\u0430\u0432\u0441\u043e", "abco")
_CURRENT_WORD = re.compile(r"curr|strom|courant|corr[ie]+nte|\bamp(s|eres?)?\b|电流|\btok\b|ток")
_VOLTAGE_WORD = re.compile(r"volt|spannung|tensi|电压|напряж")
_DERIVED = re.compile(r"rms|\b(mag|magnitude|ang|angle|freq|frequency|diff|dc|thd|seq|power|dt)\b")
# A symbol such as Ia, 3I0, UL1E, VX2, IAW or I_b. Digits may come before it, as in 010BIA.
_SYMBOL = re.compile(
    r"(?:(?<![a-z])|(?<=\d[a-z]))([iuv])"
    r"(?:[w-z]?([123])| ?l?([abcrsty])n?|([abc])[w-z]| ?(l[123])[ne]?| ?([neg0o]|res|gnd))?(?![a-z])"
    r"(?!(?<=\d)\d|\d\d)"
)
_PHASE_WORD = re.compile(r"(?<![a-z\d])(?:(?:ph|phase) ?)?([abcn]|l[123])(?![a-z\d])")
_NEUTRAL_WORD = re.compile(r"neutral|residual|ground|earth|零序")
_BETWEEN_PHASES = re.compile(r"(?<![a-z])[iuv]? ?(a ?b|b ?c|c ?a|l[123] ?l?[123]|[uv](12|23|31|21|32|13))\b")
_PHASES = {
    **{"a": "a", "b": "b", "c": "c", "l1": "a", "l2": "b", "l3": "c"},
    **dict.fromkeys(["n", "e", "g", "0", "o", "res", "gnd"], "n"),
}
# These name phases only as a full set: I1 and I2 alone are sequence components.
_PHASE_SETS = ("123", "rst", "ryb")


class Choice(NamedTuple):
    """One entry of `--channels`: `ia`, `va[kV]=U1`, `time_ms`, `CH2` or `-`."""

    text: str
    role: str | None  # also "time"
    unit: str
    channel: str | None


def _quantity_and_mark(channel: Channel) -> tuple[str, str]:
    """("i", "a") for a current of phase A, ("v", "") for a voltage of no phase, ("", "") for the rest."""
    name = re.sub(r"[\W_]+", " ", re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", channel.name).lower()).strip()
    unit = parse_unit(channel.unit)
    if _DERIVED.search(name) or (unit and unit.base not in ("A", "V")):
        return "", ""
    by_unit = {"A": "i", "V": "v"}[unit.base] if unit else ""
    if by_unit != "i" and re.search(r"\b[uv] ?(arc|gap)\b|\b(arc|gap) ?([uv]\b|volt)|volt\w* arc\b", name):
        return "v", "arc"
    if by_unit == "v" and name in ("arc", "gap"):
        return "v", "arc"
    symbols = list(_SYMBOL.finditer(name.translate(_CYRILLIC)))
    symbol = next((s for s in symbols if s.lastindex != 1), symbols[0] if symbols else None)
    by_name = "i" if _CURRENT_WORD.search(name) else "v" if _VOLTAGE_WORD.search(name) else ""
    by_name = by_name or (symbol[1].replace("u", "v") if symbol else "")
    # A current probe's output is in volts, so a name that says current outweighs that unit.
    quantity = "i" if "i" in (by_name, by_unit) else by_name or by_unit
    phase = channel.phase.strip().lower().translate(_CYRILLIC)
    if not quantity or _BETWEEN_PHASES.search(name) or phase in ("ab", "bc", "ca"):
        return "", ""
    if symbol and symbol.lastindex != 1:
        mark = symbol[symbol.lastindex or 0]
        return quantity, phase if mark in "123" and phase in ("a", "b", "c") else mark
    if phase in _PHASES.keys() - {"0", "e", "g"} or phase in ("r", "s", "t", "y"):
        return quantity, phase
    if _NEUTRAL_WORD.search(name):
        return quantity, "n"
    # The A of an oscilloscope's `Channel A` is an input, not a phase.
    word = _PHASE_WORD.search(name) if by_name or "phase" in name else None
    return quantity, word[1] if word else "" if by_name or quantity == "i" else "probe"


def infer_roles(channels: Sequence[Channel]) -> tuple[Channel, ...]:
    found = [_quantity_and_mark(channel) for channel in channels]
    phases = {}
    for quantity in "iv":
        marks = {mark for its_quantity, mark in found if its_quantity == quantity}
        phases[quantity] = dict(_PHASES)
        for letters in _PHASE_SETS:
            if marks >= set(letters):
                phases[quantity].update(zip(letters, "abc", strict=True))

    def role_of(quantity: str, mark: str) -> str | None:
        if not quantity:
            return None
        if mark in phases[quantity]:
            return quantity + phases[quantity][mark]
        return {"i": "current", "v": "voltage", "varc": "arc_voltage"}.get(quantity + mark)

    return tuple(
        channel if channel.assigned else replace(channel, role=role_of(*clues))
        for channel, clues in zip(channels, found, strict=True)
    )


def candidates(channels: Sequence[Channel], role: str) -> list[Channel]:
    """The channels that could be `role`. More than one is for the user to settle."""
    named = [channel for channel in channels if channel.role == role]
    if certain := [channel for channel in named if channel.assigned]:
        return certain
    if role != "current":
        return named
    if by_name := [c for c in named if re.fullmatch(r"(?i)(line[ _]?)?current", c.name)]:
        return by_name
    in_use = [c for c in channels if (c.role in CURRENTS or not c.assigned) and c.role != "arc_voltage"]
    currents = [c for c in in_use if c.role in CURRENTS or (parse_unit(c.unit) or [""])[0] == "A"]
    return currents or (in_use if len(in_use) == 1 else [])


def parse_choices(channels: str | Sequence[str] | None) -> list[Choice]:
    if channels is None:
        return []
    choices = []
    for entry in re.split("[,;]", channels) if isinstance(channels, str) else channels:
        left, equals, right = (part.strip() for part in str(entry).partition("="))
        word, unit = split_heading(left)
        word = word.lower().replace(" ", "_")
        role = "time" if word in ("time", "t") else word if word in ROLES else None
        if role is None and re.fullmatch(r"3?[iuv][abcn0]?|line_current|[uv]_?arc", word):
            role = infer_roles([Channel(word, ())])[0].role  # type: ignore[arg-type]
        if equals and role is None:
            raise InputError(f"--channels: {left!r} is not a role. The roles are time, {', '.join(ROLES)}.")
        choices.append(Choice(left, role, unit if role else "", right if equals else None))
    return choices


def is_skip(choice: Choice) -> bool:
    return choice.text.lower() in ("", "-", "_", "skip", "ignore", "none")


def is_positional(choices: Sequence[Choice], count: int) -> bool:
    return len(choices) == count and all(c.channel is None and (c.role or is_skip(c)) for c in choices)


def listing(channels: Sequence[Channel], among: Sequence[Channel] | None = None) -> str:
    """Channels by number and name, for messages."""
    entries = [f"#{i} {c.name}" for i, c in enumerate(channels, 1) if among is None or c in among]
    return ", ".join(entries[:16]) + (f" and {len(entries) - 16} more" if len(entries) > 16 else "")


def locate(channels: Sequence[Channel], wanted: str, name: str) -> int:
    """The index of the channel with this name, or with this number counted from 1."""
    key = " ".join(split_heading(wanted)[0].lower().split())
    for spelling in (wanted.lower(), key):
        found = [
            i for i, channel in enumerate(channels) if " ".join(channel.name.lower().split()) == spelling
        ]
        if len(found) == 1:
            return found[0]
        if found:
            same = listing(channels, [channels[i] for i in found])
            raise InputError(f"{name}: several channels are called {wanted}: {same}. Choose one by #number.")
    if re.fullmatch(r"#?\d+", wanted) and 1 <= int(wanted.lstrip("#")) <= len(channels):
        return int(wanted.lstrip("#")) - 1
    raise InputError(
        f"{name}: --channels names {wanted!r}, but its {len(channels)} channels are {listing(channels)}. "
        f"Give ROLE=CHANNEL, or a role (or -) for every channel in order. Roles: {', '.join(ROLES)}."
    )


def assign_roles(channels: Sequence[Channel], choices: Sequence[Choice], name: str) -> tuple[Channel, ...]:
    choices = [choice for choice in choices if choice.role != "time"]
    result = list(channels)
    positional = is_positional(choices, len(channels))
    chosen: dict[str | None, int] = {}
    for position, choice in enumerate(choices):
        if is_skip(choice) and not positional:
            continue
        index = position if positional else locate(channels, choice.channel or choice.text, name)
        channel, role = channels[index], choice.role
        if positional and role in VOLTAGES and channel.role in CURRENTS and not channel.assigned:
            raise InputError(
                f"{name}: --channels makes {channel.name} {role}, but the file calls it a current. "
                f"If the file is wrong, write {role}={channel.name}."
            )
        if not positional and choice.channel is None:
            # A bare name picks a channel: one alone is the line current, several keep their own roles.
            role = "current" if len(choices) == 1 and channel.role not in CURRENTS else channel.role or role
            if role is None:
                raise InputError(f"{name}: {channel.name} has no known role. Write ROLE={channel.name}.")
        if role and (role in chosen or index in chosen.values()):
            raise InputError(f"{name}: --channels uses {role} or {channel.name} twice. Give each once.")
        chosen[role] = index
        result[index] = replace(channel, role=role, assigned=True, unit=choice.unit or channel.unit)
    # Picking one phase's current by name makes it the line current too.
    if len(choices) == 1 and not positional and choices[0].channel is None and chosen:
        result = [
            c if c.assigned or c.role not in CURRENTS else replace(c, role=None, assigned=True)
            for c in result
        ]
    return tuple(result)
