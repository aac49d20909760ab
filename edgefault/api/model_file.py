"""The `.efm` file: a zip of a JSON description, the `.tflite` and the float weights. No pickle, no code."""

import hashlib
import io
import json
import zipfile
import zlib
from typing import Any

import numpy as np

from edgefault.errors import InputError

FORMAT = 1
MOST_BYTES = 64 << 20
_DESCRIPTION, _TFLITE, _WEIGHTS = "model.json", "model.tflite", "weights.npz"


def pack(description: dict[str, Any], tflite: bytes, weights: bytes) -> bytes:
    described = {"format": FORMAT, "sha256": _checksum(description, tflite, weights), **description}
    return _zip({_DESCRIPTION: json.dumps(described, indent=2).encode(), _TFLITE: tflite, _WEIGHTS: weights})


def unpack(content: bytes, name: str) -> tuple[dict[str, Any], bytes, bytes]:
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            if sum(member.file_size for member in archive.infolist()) > MOST_BYTES:
                raise too_large(name)
            description = dict(json.loads(archive.read(_DESCRIPTION)))
            if (version := description.pop("format")) > FORMAT:
                raise InputError(
                    f"{name}: it has model format {version}, newer than {FORMAT}. Upgrade edgefault."
                )
            checksum, tflite, weights = (
                description.pop("sha256"),
                archive.read(_TFLITE),
                archive.read(_WEIGHTS),
            )
    except InputError:
        raise
    # zipfile has no one exception for a damaged archive.
    except (
        zipfile.BadZipFile,
        zlib.error,
        EOFError,
        KeyError,
        RuntimeError,
        TypeError,
        ValueError,
        OSError,
    ) as error:
        raise damaged(name, str(error)) from error
    if checksum != _checksum(description, tflite, weights):
        raise damaged(name, "its checksum is wrong")
    return description, tflite, weights


def pack_weights(weights: dict[str, np.ndarray]) -> bytes:
    members = {}
    for name, values in weights.items():
        np.save(buffer := io.BytesIO(), values, allow_pickle=False)
        members[f"{name}.npy"] = buffer.getvalue()
    return _zip(members)


def unpack_weights(weights: bytes) -> dict[str, np.ndarray]:
    return dict(np.load(io.BytesIO(weights), allow_pickle=False))


def damaged(name: str, cause: str) -> InputError:
    return InputError(
        f"{name}: it is damaged, or not an edgefault model ({cause}). Copy it again, or fit it again."
    )


def too_large(name: str) -> InputError:
    return InputError(f"{name}: it holds more than {MOST_BYTES >> 20} MB, so it is not an edgefault model.")


def _checksum(description: dict[str, Any], tflite: bytes, weights: bytes) -> str:
    return hashlib.sha256(json.dumps(description).encode() + tflite + weights).hexdigest()


def _zip(members: dict[str, bytes]) -> bytes:
    """Without time stamps, so that the same model is the same file."""
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()
