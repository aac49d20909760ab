"""Changing the sample rate without a transient at either end.

A resampler takes the signal to be zero outside the capture, so a capture that starts mid-wave gets a
ringing step, which looks like an arc. Each end is therefore continued by its point reflection, which
keeps value and slope, and the continuation is cut off again.
"""

import math
from collections.abc import Iterable, Iterator

import numpy as np
import soxr
from numpy.typing import ArrayLike

# How far soxr's filter reaches, in samples of the slower rate.
_REACH = 128


def resample(values: ArrayLike, from_hz: float, to_hz: float) -> np.ndarray:
    """`round(len(values) * to_hz / from_hz)` samples; the first is at the time of the first given."""
    return np.concatenate([np.empty(0), *resample_blocks([values], from_hz, to_hz)])


def resample_blocks(blocks: Iterable[ArrayLike], from_hz: float, to_hz: float) -> Iterator[np.ndarray]:
    """`resample` of the joined blocks, in pieces."""
    arrays = (np.ascontiguousarray(block, dtype=np.float64) for block in blocks)
    if from_hz == to_hz:
        yield from arrays
        return
    step = from_hz / to_hz
    reach = math.ceil(_REACH * max(step, 1))
    recent = np.empty(0)
    for block in arrays:
        recent = np.concatenate([recent, block])
        if len(recent) > reach:
            break
    taken = len(recent)
    if round(taken / step) == 0:
        return
    stream = soxr.ResampleStream(from_hz, to_hz, 1, dtype="float64")
    lead = _whole_lead(reach, step)
    skip = round(lead / step)
    made = 0

    def push(block: np.ndarray, last: bool = False) -> np.ndarray:
        nonlocal made
        output = stream.resample_chunk(block, last=last)
        start, made = made, made + len(output)
        return output[max(skip - start, 0) : max(skip + round(taken / step) - start, 0) if last else None]

    yield push(np.concatenate([_continuation(recent[::-1], lead, step)[::-1], recent]))
    for block in arrays:
        taken += len(block)
        recent = np.concatenate([recent[-reach - 1 :], block[-reach - 1 :]])
        yield push(block)
    yield push(_continuation(recent[-reach - 1 :], reach, step), last=True)


def _whole_lead(reach: int, step: float) -> int:
    """A lead-in that is as near as can be to a whole number of output samples, so time does not shift."""
    leads = reach + np.arange(4096)
    return int(leads[np.round(abs(leads / step - np.round(leads / step)), 6).argmin()])


def _continuation(values: np.ndarray, count: int, step: float) -> np.ndarray:
    """`count` samples to follow `values`."""
    pivot = values[-1]
    # One sample holds noise that downsampling should remove, so pivot on a line through the last few.
    recent = values[-math.ceil(2 * step) :]
    if step >= 2 and len(recent) > 2:
        pivot = np.polyfit(np.arange(1 - len(recent), 1), recent, 1)[1]
    mirrored = np.pad(values[-math.ceil(_REACH * max(step, 1)) - 1 :], (0, count), mode="reflect")
    return 2 * pivot - mirrored[-count:]
