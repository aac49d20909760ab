"""Bytes into text."""

import re

import charset_normalizer

from edgefault.errors import InputError

# What relays, instruments and spreadsheets write.
_ENCODINGS = ["ascii", "utf_8", "utf_16", "cp1252", "cp1251", "cp866", "gb18030", "cp932"]


def decode(content: bytes, name: str) -> tuple[str, str]:
    """The text and its encoding."""
    # A lone µ or ° is too little to judge by; other scripts come in runs.
    encodings = _ENCODINGS if re.search(rb"[\x80-\xff]{2}|\0", content) else ["utf_8", "cp1252", "latin_1"]
    matches = charset_normalizer.from_bytes(content, cp_isolation=encodings, threshold=1.0)
    match = min(matches, key=lambda match: "utf_8" not in match.could_be_from_charset, default=None)
    if match is None or "\0" in str(match).rstrip("\0"):
        raise InputError(f"{name}: it is not text. Export it as CSV, or save it as UTF-8.")
    return str(match), match.encoding
