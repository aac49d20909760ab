"""WAV and FLAC. Samples stay on disk until they are asked for."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import soundfile

from edgefault.data.channel import Channel
from edgefault.data.recording import Recording
from edgefault.data.timing import Timing
from edgefault.errors import InputError

_BITS = {"PCM_S8": 8, "PCM_U8": 8, "PCM_16": 16, "PCM_24": 24, "PCM_32": 32, "FLOAT": 1, "DOUBLE": 1}


@dataclass(frozen=True)
class _Track:
    path: Path
    index: int
    frames: int

    def __len__(self) -> int:
        return self.frames

    def __getitem__(self, span: slice, /) -> np.ndarray:
        start, stop, _ = span.indices(self.frames)
        try:
            with soundfile.SoundFile(self.path) as file:
                file.seek(start)
                frames = file.read(stop - start, always_2d=True)
        except soundfile.SoundFileError:
            frames = np.empty(0)
        if len(frames) != stop - start:
            raise InputError(f"{self.path}: it is cut short or damaged. Copy or record it again.")
        return frames[:, self.index]


def read_audio(path: Path) -> Recording:
    try:
        with soundfile.SoundFile(path) as file:
            frames, count, rate_hz, subtype = file.frames, file.channels, file.samplerate, file.subtype
    except soundfile.SoundFileError as error:
        raise InputError(f"{path}: it is damaged, or is not WAV or FLAC. Copy or export it again.") from error
    if subtype not in _BITS:
        raise InputError(f"{path}: its {subtype} compression alters the waveform. Record as PCM or float.")
    if frames == 0:
        raise InputError(f"{path}: it holds no samples. Record it again.")
    tracks = [_Track(path.absolute(), index, frames) for index in range(count)]
    tracks[0][-1:]  # The header may claim more than the file holds.
    channels = tuple(Channel(f"channel {track.index + 1}", track) for track in tracks)
    return Recording(str(path), channels, Timing(float(rate_hz)), full_scale_counts=2 ** (_BITS[subtype] - 1))
