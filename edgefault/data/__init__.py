"""Recordings: reading, labelling, splitting and writing them. Each file format loads on first use."""

from edgefault.data.channel import Channel
from edgefault.data.folders import find_recordings
from edgefault.data.formats.comtrade_writer import write_comtrade
from edgefault.data.intervals import Interval
from edgefault.data.labelled import Labelled, read_labelled
from edgefault.data.reading import read
from edgefault.data.recording import Recording
from edgefault.data.resampling import resample, resample_blocks
from edgefault.data.splits import split_by_group
from edgefault.data.writing import write_labelled

__all__ = [
    "Channel",
    "Interval",
    "Labelled",
    "Recording",
    "find_recordings",
    "read",
    "read_labelled",
    "resample",
    "resample_blocks",
    "split_by_group",
    "write_comtrade",
    "write_labelled",
]
