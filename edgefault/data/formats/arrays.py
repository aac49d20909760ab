"""NumPy arrays, and the files that hold named arrays: NPY, NPZ and MAT."""

import math
import zipfile
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO, Any

import numpy as np

from edgefault.data.formats.columns import Columns, headed_channels, setting_key
from edgefault.data.limits import MOST_BYTES_IN_MEMORY, check_size
from edgefault.errors import InputError

_REAL = "iuf"


def array_columns(array: np.ndarray, name: str) -> Columns:
    if array.dtype.names:
        return _named_columns({key: array[key] for key in array.dtype.names}, name)
    if array.dtype.kind not in _REAL or array.squeeze().ndim > 2:
        raise InputError(
            f"{name}: expected real numbers, as samples or samples by channels, "
            f"but got {array.dtype} of shape {array.shape}."
        )
    rows = _by_channel(array, name)
    return Columns(name, headed_channels([""] * len(rows), rows))


def _by_channel(array: np.ndarray, name: str) -> list[np.ndarray]:
    """Time runs along the longer axis."""
    if isinstance(array, np.ma.MaskedArray):
        array = np.ma.filled(array.astype(np.float64), np.nan)
    array = np.atleast_2d(array.squeeze())
    check_size(name, channels=min(array.shape))
    return list(array.T if array.shape[0] >= array.shape[1] else array) if array.size else []


def _named_columns(variables: Mapping[str, np.ndarray], name: str) -> Columns:
    """The longest numeric variables are the channels; scalars and text are settings."""
    columns = Columns(name, [])
    signals = {}
    for key, value in variables.items():
        leaf = key.rpartition(".")[2]
        if value.dtype.kind in "US" or (value.dtype.kind in _REAL and value.size == 1):
            texts = [
                item.decode(errors="replace") if isinstance(item, bytes) else str(item) for item in value.flat
            ]
            columns.note_setting(leaf, [text.strip() for text in texts])
        elif value.dtype.kind in _REAL and value.size and value.squeeze().ndim <= 2 and not setting_key(leaf):
            signals[key] = _by_channel(value, name)
    length = max((len(rows[0]) for rows in signals.values()), default=0)
    if left_out := [key for key, rows in signals.items() if len(rows[0]) != length]:
        columns.notes.append(f"left out, being shorter than the other variables: {', '.join(left_out)}")
    signals = {key: rows for key, rows in signals.items() if key not in left_out}
    leaves = [key.rpartition(".")[2] for key in signals]
    headings, arrays = [], []
    for (key, rows), leaf in zip(signals.items(), leaves, strict=True):
        names = columns.settings.get("names", [])
        heading = leaf if leaves.count(leaf) == 1 else key
        if len(names) != len(rows) or (len(rows) == 1 and len(signals) > 1):
            names = [heading] if len(rows) == 1 else [f"{heading} {n}" for n in range(1, len(rows) + 1)]
        headings += names
        arrays += rows
    columns.channels = headed_channels(headings, arrays)
    columns.channels = [replace(c, name="") if c.name == "arr_0" else c for c in columns.channels]
    return columns


def _check_header(file: IO[bytes], held_bytes: int, name: str) -> None:
    version = np.lib.format.read_magic(file)
    read_header = (
        np.lib.format.read_array_header_1_0 if version == (1, 0) else np.lib.format.read_array_header_2_0
    )
    shape, _, dtype = read_header(file)
    if dtype.hasobject:
        raise InputError(f"{name}: it holds pickled objects, which could run code. Save plain arrays.")
    if math.prod(shape) * dtype.itemsize > held_bytes:
        raise InputError(
            f"{name}: its header claims {math.prod(shape):,} values, more than it holds. Save it again."
        )
    check_size(name, values=math.prod(shape))
    file.seek(0)


@dataclass(frozen=True)
class _Mapped:
    """A channel of a long NPY file. It is mapped for each piece, so that what was read does not pile up."""

    path: Path
    index: int
    length: int

    def __len__(self) -> int:
        return self.length

    def __getitem__(self, span: slice, /) -> np.ndarray:
        return np.array(_by_channel(np.load(self.path, mmap_mode="r"), str(self.path))[self.index][span])


def read_npy(path: Path) -> Columns:
    name, held_bytes = str(path), path.stat().st_size
    with path.open("rb") as file:
        _check_header(file, held_bytes, name)
    if held_bytes <= MOST_BYTES_IN_MEMORY:
        return array_columns(np.load(path), name)
    array = np.load(path, mmap_mode="r")
    columns = array_columns(array, name)
    if not array.dtype.names:
        columns.channels = [
            replace(channel, stored=_Mapped(path.absolute(), index, len(channel.stored)))
            for index, channel in enumerate(columns.channels)
        ]
    return columns


def read_npz(path: Path) -> Columns:
    variables = {}
    with zipfile.ZipFile(path) as archive:
        check_size(str(path), file_bytes=sum(member.file_size for member in archive.infolist()))
        for member in archive.infolist():
            with archive.open(member) as file:
                _check_header(file, member.file_size, str(path))
                variables[member.filename.removesuffix(".npy")] = np.lib.format.read_array(file)
    return _named_columns(variables, str(path))


def read_mat(path: Path) -> Columns:
    import scipy.io

    if scipy.io.matlab.matfile_version(path)[0] == 2:
        return _named_columns(_hdf5_variables(path), str(path))
    check_size(str(path), values=sum(math.prod(shape) for _, shape, _ in scipy.io.whosmat(path)))
    variables = scipy.io.loadmat(path, simplify_cells=True)
    return _named_columns(dict(_flattened(variables, "")), str(path))


def _flattened(struct: Mapping[str, Any], prefix: str) -> Iterator[tuple[str, np.ndarray]]:
    for key, value in struct.items():
        if isinstance(value, list) and all(isinstance(item, dict) for item in value):
            value = {str(number): item for number, item in enumerate(value, 1)}
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{key}.")
        elif not key.startswith("__"):
            array = np.asarray(value)
            is_cell_of_text = array.dtype == object and all(isinstance(item, str) for item in array.flat)
            yield prefix + key, array.astype(str) if is_cell_of_text else array


def _hdf5_variables(path: Path) -> dict[str, np.ndarray]:
    """MAT 7.3 is HDF5, with text as UTF-16 codes and cells as references."""
    import h5py

    def value_of(item: Any) -> np.ndarray:
        if item.attrs.get("MATLAB_class") == b"char":
            return np.array("".join(map(chr, item[()].flat)))
        if h5py.check_ref_dtype(item.dtype):
            cells = [item.file[reference] for reference in item[()].flat]
            return np.array([str(value_of(c)) for c in cells if c.attrs.get("MATLAB_class") == b"char"])
        return np.asarray(item[()])

    with h5py.File(path) as file:
        keys: list[str] = []
        file.visit(keys.append)
        items = {key: file[key] for key in keys if isinstance(file[key], h5py.Dataset)}
        check_size(str(path), values=sum(item.size for item in items.values()))
        return {key.replace("/", "."): value_of(item) for key, item in items.items() if key[0] != "#"}
