"""Units and numbers as instruments and people spell them."""

import re
from typing import NamedTuple
from unicodedata import normalize


class Unit(NamedTuple):
    base: str  # A, V, s or Hz
    factor: float


_BASES = {
    "A": "a amp amps ampere amperes ampère",
    "V": "v volt volts",
    "s": "s sec secs second seconds sekunde sekunden",
    "Hz": "hz hertz sa/s s/s sps samples/s",
}
_PREFIXES = {
    **{"": 1.0, "p": 1e-12, "n": 1e-9, "u": 1e-6, "m": 1e-3, "k": 1e3, "g": 1e9},
    **{"nano": 1e-9, "micro": 1e-6, "milli": 1e-3, "kilo": 1e3},
}
_UNITS = {
    prefix + word: Unit(base, factor)
    for base, words in _BASES.items()
    for word in words.split()
    for prefix, factor in _PREFIXES.items()
}
# Cyrillic units, and both code points for micro.
_TO_LATIN = str.maketrans("\u0410\u0412\u043a\u043c\u0441\u00b5\u03bc", "AVkmsuu")
_BRACKETED = re.compile(r"(.*?)\s*[(\[{]\s*([^()\[\]{}]*?)\s*[)\]}]")
_SUFFIXED = re.compile(r"(.*?)(?:(?:^|[\s_])in[\s_]+|\s*[/_,]\s*|\s+|(?<=CH\d))([^\W\d_]+)", re.IGNORECASE)
_GROUPED = r"[1-9]\d{0,2}(?:(?:[,'\u00a0\u202f ]\d{3})+(?:\.\d+)?|(?:[.'\u00a0\u202f ]\d{3})+(?:,\d+)?)"
NUMBER = rf"[-+\u2212]?(?:\d+(?:[.,]\d+|\.)?|[.,]\d+|{_GROUPED})(?:[eE][-+\u2212]?\d+)?"
MAYBE_THOUSANDS = re.compile(r"[1-9]\d{0,2}([.,])\d{3}")
_QUANTITY = re.compile(rf"({NUMBER})\s*([^\W\d_][^\s\d]*|)")


def parse_unit(text: str) -> Unit | None:
    text = text.strip(" ()[]{}.").replace("\u043c\u043a", "u").translate(_TO_LATIN)
    # Ua is a voltage's name, not microamperes.
    unit = None if text in ("Ua", "UA") else _UNITS.get(text.lower())
    # A capital M is mega for a rate; before A, V or s it is a heading in capitals.
    if unit and unit.base == "Hz" and unit.factor == 1e-3:
        return Unit("Hz", 1e6)
    return unit


def split_heading(heading: str) -> tuple[str, str]:
    """`Current (mA)`, `time_s` or `C1 in V` as a name and a unit. A heading with no unit stays whole."""
    heading = heading.strip()
    if (match := _BRACKETED.fullmatch(heading)) and parse_unit(match[2]):
        return match[1], match[2]
    if (match := _SUFFIXED.fullmatch(heading)) and parse_unit(match[2]):
        # The A of `Channel A` is no unit, nor is the S of phases R, S, T.
        names_current = re.search(r"(?i)curr|strom|(?<![a-z])i[a-z]?(?![a-z])|ch\d|\sin\s|/", heading)
        names_phase = re.search(r"(?i)phase[\s_]*.$|^[iuv][\s_]s$", heading)
        if not names_phase and (match[2].lower() not in ("a", "ua") or names_current):
            return match[1], {"a": "A", "v": "V"}.get(match[2], match[2])
    return heading, heading if len(heading) > 2 and parse_unit(heading) else ""


def parse_quantity(text: str) -> tuple[float, Unit | None] | None:
    """A number with either decimal mark and perhaps a unit, such as `2,5 us`, in the base unit."""
    match = _QUANTITY.fullmatch(normalize("NFKC", text).strip())
    if not match:
        return None
    unit = parse_unit(match[2])
    if match[2] and not unit:
        return None
    digits = re.sub(r"['\s]", "", match[1]).replace("\u2212", "-")
    marks = re.findall(r"[.,]", digits)
    if len(marks) > 1:
        digits = digits.replace(marks[0], "")
    try:
        return float(digits.replace(",", ".")) * (unit.factor if unit else 1), unit
    except ValueError:
        return None
