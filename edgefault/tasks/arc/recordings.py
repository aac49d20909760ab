"""Recordings through the arc pipeline: what is refused, and what the breaker would do."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from edgefault.data import Labelled, Recording, read_labelled, resample, resample_blocks
from edgefault.errors import InputError
from edgefault.reference.arc.front import Front
from edgefault.reference.arc.pipeline import DECISION
from edgefault.reference.arc.trip import VOTE_FULL, Cause
from edgefault.tasks.task import Data, Pipeline

_LABELS = {"normal": 0, "0": 0, "false": 0, "arc": 1, "1": 1, "true": 1}
_RATE_TOLERANCE = 0.01


def sample(front: Front, recording: Recording) -> Iterator[np.ndarray]:
    """The line current as the device's ADC would give it, in pieces."""
    name = recording.name
    if recording.lowest_rate_hz < front.rate_hz * (1 - _RATE_TOLERANCE):
        raise InputError(
            f"{name}: it is sampled at {recording.lowest_rate_hz:g} Hz, too slowly for this "
            f"{front.rate_hz} Hz model. Record faster, or fit a model with a lower --model-rate (from 5000)."
        )
    least = int(front.decision_end(0))
    if round((recording.duration_s + 1 / recording.rate_hz) * front.rate_hz) < least:
        raise InputError(
            f"{name}: it lasts {1000 * recording.duration_s:.1f} ms, shorter than one window. "
            f"Record at least {1000 * least / front.rate_hz:.1f} ms."
        )
    _check_mains(front, recording)
    return map(
        front.adc.digitise, resample_blocks(recording.blocks("current"), recording.rate_hz, front.rate_hz)
    )


def decide(front: Front, pipeline: Pipeline, recording: Recording) -> np.ndarray:
    """The breaker's decisions. The reference and the C give the same; the C is for long work."""
    pieces = sample(front, recording)
    if pipeline.is_worth_compiling(recording.duration_s * 2 * front.mains_hz):
        decisions = np.frombuffer(b"".join(pipeline.native.stream(pieces)), DECISION)
    else:
        decisions = pipeline.specification.reference_decisions(pipeline.graph, np.concatenate(list(pieces)))
    if decisions["cause"][-1] == Cause.WRONG_MAINS:
        raise _wrong_mains(front, recording, "another frequency")
    return decisions


def trip_time_s(front: Front, decisions: np.ndarray) -> float | None:
    tripped = np.flatnonzero(decisions["cause"])
    return float(front.decision_end(tripped[0]) / front.rate_hz) if len(tripped) else None


def predict(front: Front, pipeline: Pipeline, recording: Recording) -> dict[str, Any]:
    decisions = decide(front, pipeline, recording)
    arc_odds = 0.5 + 0.5 * np.tanh(0.5 * decisions["score"] * pipeline.graph.outputs[0].scale)
    trip_s = trip_time_s(front, decisions)
    if trip_s is None:
        confidence = min(1 - decisions["vote"].max() / VOTE_FULL, 1 - arc_odds.mean())
    else:
        last = int(np.flatnonzero(decisions["cause"])[0])
        first = min(int(np.flatnonzero(np.r_[0, decisions["vote"][:last]] == 0)[-1]), last)
        confidence = arc_odds[first : last + 1].mean() if decisions["cause"][last] == Cause.SERIES else 1.0
    return {
        "label": "normal" if trip_s is None else "arc",
        "confidence": float(confidence),
        "trip_s": trip_s,
        "cause": None if trip_s is None else Cause(decisions["cause"][-1]).name.lower(),
        "windows": len(decisions),
        "flagged_windows": int(decisions["flagged"].sum()),
        "highest_rms_a": float(decisions["rms_counts"].max() * front.adc.step_a),
    }


def read_checked(front: Front, data: Data) -> list[Labelled]:
    return read_labelled(data.recorded, check=partial(_check, front), **data.reading)


def labels_in(item: Labelled) -> list[str]:
    names = {interval.label for interval in item.intervals} or {item.label}
    return sorted({("normal", "arc")[_LABELS[name]] for name in names})


def window_labels(front: Front, item: Labelled, ends: np.ndarray) -> np.ndarray:
    """0 for normal, 1 for arc, and -1 for a window that is not wholly inside one labelled interval."""
    if not item.intervals:
        return np.full(len(ends), _LABELS[item.label])
    labels = np.full(len(ends), -1)
    for start_s, end_s, label in item.intervals:
        inside = (ends - front.window_samples >= start_s * front.rate_hz - 1) & (
            ends <= end_s * front.rate_hz + 1
        )
        labels[inside] = _LABELS[label]
    return labels


def _check(front: Front, item: Labelled) -> None:
    for label in {interval.label for interval in item.intervals} or {item.label}:
        if label not in _LABELS:
            raise InputError(
                f"{item.recording.name}: its label is {label!r}. Label it arc or normal (or 1 or 0)."
            )
    ends = front.decision_ends(sum(map(len, sample(front, item.recording))))
    if not (window_labels(front, item, ends) >= 0).any():
        raise InputError(
            f"{item.recording.name}: each labelled interval is shorter than one window. Label longer ones."
        )


def _check_mains(front: Front, recording: Recording) -> None:
    """The pipeline needs a quarter of a second to notice the wrong mains; captures are often shorter."""
    if recording.mains_hz:
        if abs(recording.mains_hz / front.mains_hz - 1) > 0.025:
            raise _wrong_mains(front, recording, f"{recording.mains_hz:g} Hz")
        return
    rate_hz = 1000
    amperes = resample(
        next(recording.blocks("current", round(4 * recording.rate_hz))), recording.rate_hz, rate_hz
    )
    amperes -= amperes.mean()
    hertz = np.arange(35, 75, 0.25)
    angles = 2 * np.pi * hertz[:, None] * np.arange(len(amperes)) / rate_hz
    waves = np.linalg.qr(np.stack([np.ones_like(angles), np.cos(angles), np.sin(angles)], axis=-1))[0]
    explained = np.square(amperes @ waves).sum(axis=1)
    best_hz, cycles = hertz[explained.argmax()], len(amperes) / rate_hz * front.mains_hz
    # A transient, or an idle line, has no frequency to speak of.
    loud = np.abs(amperes) > np.abs(amperes).max() / 4
    sustained_cycles = np.ptp(np.flatnonzero(loud)) / rate_hz * front.mains_hz if loud.any() else 0
    is_clear = explained.max() > max(
        0.15 * amperes @ amperes, 0.01 * len(amperes)
    ) and sustained_cycles > min(cycles / 2, 4)
    if is_clear and abs(best_hz / front.mains_hz - 1) > max(0.035, 0.2 / cycles):
        raise _wrong_mains(front, recording, f"about {best_hz:.0f} Hz")


def _wrong_mains(front: Front, recording: Recording, found: str) -> InputError:
    return InputError(
        f"{recording.name}: its mains is at {found}, but this model is for {front.mains_hz} Hz. "
        "Check the sample rate, or use a model for that mains frequency (--mains)."
    )
