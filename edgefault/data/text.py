"""Bytes into text."""

import charset_normalizer

from edgefault.errors import InputError

# What relays, instruments and spreadsheets write. A short list keeps a few accents from being misjudged.
_ENCODINGS = ["ascii", "utf_8", "utf_16", "cp1252", "cp1251", "cp866", "gb18030", "cp932"]


def decode(content: bytes, name: str) -> tuple[str, str]:
    """The text and its encoding."""
    match = charset_normalizer.from_bytes(content, cp_isolation=_ENCODINGS, threshold=1.0).best()
    if match is None or "\0" in str(match).rstrip("\0"):
        raise InputError(f"{name}: it is not text. Export it as CSV, or save it as UTF-8.")
    return str(match), match.encoding
