"""The most that is read into memory. WAV and FLAC are read in pieces and have no limit."""

from edgefault.errors import InputError

MAX_FILE_BYTES = 4 * 10**9
MAX_VALUES = 500_000_000
MAX_CHANNELS = 10_000
MOST_BYTES_IN_MEMORY = 128 << 20  # of an array that can as well be read from disk


def check_size(name: str, *, file_bytes: int = 0, values: int = 0, channels: int = 0) -> None:
    for count, limit, what in (
        (file_bytes, MAX_FILE_BYTES, "bytes"),
        (values, MAX_VALUES, "values"),
        (channels, MAX_CHANNELS, "channels"),
    ):
        if count > limit:
            raise InputError(
                f"{name}: {count:,} {what} is over the limit of {limit:,}. Export a part of it, "
                "or save a long capture as WAV or FLAC."
            )
