"""A recording's waveforms and a spectrogram, on one time axis."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from markupsafe import Markup

from edgefault.data import Channel, Recording
from edgefault.data.roles import CURRENTS, candidates
from edgefault.report.figures import BLUE, RED, Panel, stacked
from edgefault.report.page import Figure, Page, Section, write_page

_MAX_PANELS, _POINTS, _COLUMNS = 16, 20_000, 600
_BLOCK = 1 << 20
_SPECTROGRAM_PX = 300
_RANGE_DB = 100


def write_waveforms(recording: Recording, path: Path, summary: str) -> None:
    ranked = sorted(recording.channels, key=lambda channel: (not channel.assigned, channel.role is None))
    shown = [channel for channel in recording.channels if channel in ranked[:_MAX_PANELS]]
    analysed = (candidates(recording.channels, "current") or shown)[0]
    lines = [summary, *recording.notes]
    if len(shown) < len(recording.channels):
        lines.append(
            f"{len(shown)} of {len(recording.channels)} channels are drawn; --channels chooses which."
        )
    if recording.samples > _POINTS:
        lines.append("Each drawn point keeps the extremes of the samples that it stands for.")
    panels = [Panel(_title(recording, channel), [_waveform(recording, channel)]) for channel in shown]
    if spectrogram := _spectrogram(recording, analysed):
        panels.append(Panel(f"Spectrogram of {analysed.name} (Hz)", [spectrogram], _SPECTROGRAM_PX))
    figure = Figure("", stacked(panels, "Seconds from the first sample"), wide=True)
    write_page(path, Page(Path(recording.name).name, lines, [Section("", [figure])]))


def _given_scale(recording: Recording, channel: Channel) -> float | None:
    is_current = channel.role in CURRENTS or candidates(recording.channels, "current") == [channel]
    return recording.amps_per_unit if is_current else None


def _title(recording: Recording, channel: Channel) -> str:
    unit = "A" if _given_scale(recording, channel) else channel.unit or "no unit"
    return f"{channel.name} ({unit})" + (f": {channel.role}" if channel.role else "")


def _times_s(recording: Recording, samples: np.ndarray) -> np.ndarray:
    times_s = recording.timing.times_s
    return samples / recording.rate_hz if times_s is None else times_s[samples]


def _rows(channel: Channel, start: int, stop: int, width: int) -> Iterator[np.ndarray]:
    """The samples in rows of `width`, a block at a time; the last row is filled out with NaN."""
    size = max(_BLOCK // width, 1) * width
    for first in range(start, stop, size):
        values = channel.values(first, min(first + size, stop))
        yield np.pad(values, (0, -len(values) % width), constant_values=np.nan).reshape(-1, width)


def envelope(
    recording: Recording, channel: Channel, span: slice = slice(None)
) -> tuple[np.ndarray, np.ndarray]:
    """The times and values of a span of samples, few enough to draw."""
    start, stop, _ = span.indices(recording.samples)
    if stop - start <= _POINTS:
        samples, values = np.arange(start, stop), channel.values(start, stop)
    else:
        # Dropping samples would hide the very spikes that one looks for.
        width = math.ceil(2 * (stop - start) / _POINTS)
        extremes = [
            np.column_stack([np.fmin.reduce(rows, axis=1), np.fmax.reduce(rows, axis=1)])
            for rows in _rows(channel, start, stop, width)
        ]
        values = np.concatenate(extremes).ravel()
        samples = np.minimum(start + np.arange(len(values)) * width // 2, stop - 1)
    return _times_s(recording, samples), values


def _waveform(recording: Recording, channel: Channel) -> dict[str, Any]:
    times_s, values = envelope(recording, channel)
    return {
        "type": "scatter",
        "mode": "lines",
        "x": times_s,
        "showlegend": False,
        "y": values * (_given_scale(recording, channel) or 1),
        "line": {
            "width": 1,
            "color": RED if channel.role not in CURRENTS and channel.role else BLUE,
        },
        "hovertemplate": Markup("%{x:.6g} s, %{y:.5g}<extra></extra>"),
    }


def _spectrogram(recording: Recording, channel: Channel) -> dict[str, Any] | None:
    start, stop, _ = recording.timing.waveform.indices(recording.samples)
    if stop - start < 32:
        return None
    frame = 2 ** int(np.clip(math.log2((stop - start) / 16), 4, 9))
    # Frames overlap by half at least, and a column keeps each frequency's strongest, so no burst is lost.
    hop = int(np.clip((stop - start) // _COLUMNS, frame // 16, frame // 2))
    frames_per_column = math.ceil((stop - start) / hop / _COLUMNS / 2)
    width = hop * frames_per_column
    window = np.hanning(frame + 1)[:-1]
    size = max(_BLOCK // width, 1) * width
    columns = []
    for first in range(start, stop - frame + 1, size):
        values = channel.values(first, min(first + size + frame - hop, stop))
        frames = np.lib.stride_tricks.sliding_window_view(np.nan_to_num(values, posinf=0, neginf=0), frame)[
            ::hop
        ]
        amplitude = abs(np.fft.rfft(frames * window))
        columns.append(np.maximum.reduceat(amplitude, np.arange(0, len(amplitude), frames_per_column)))
    amplitude = np.concatenate(columns).T
    level_db = 20 * np.log10(np.maximum(amplitude / (amplitude.max() or 1), 10 ** (-_RANGE_DB / 20)))
    centres = start + np.arange(level_db.shape[1]) * width + (frame + width - hop) // 2
    return {
        "type": "heatmap",
        "x": _times_s(recording, np.minimum(centres, stop - 1)),
        "y": np.fft.rfftfreq(frame, 1 / recording.rate_hz),
        "z": level_db.round().astype(np.int8),
        "zmin": -_RANGE_DB,
        "zmax": 0,
        "colorscale": "Viridis",
        "colorbar": {
            "title": {"text": "dB"},
            "lenmode": "pixels",
            "len": _SPECTROGRAM_PX,
            "y": 0,
            "yanchor": "bottom",
        },
        "hovertemplate": Markup("%{x:.6g} s, %{y:.5g} Hz, %{z} dB<extra></extra>"),
    }
