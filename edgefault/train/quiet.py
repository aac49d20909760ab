"""TensorFlow's C++ writes notes straight to standard error, where they would bury our own messages."""

import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from functools import cache
from pathlib import Path

from edgefault.progress import say

_one_training = threading.Lock()


@contextmanager
def quiet() -> Iterator[None]:
    sys.stderr.flush()
    kept = os.dup(2)
    with Path(os.devnull).open("w") as nowhere, redirect_stdout(nowhere):
        os.dup2(nowhere.fileno(), 2)
        try:
            yield
        finally:
            sys.stderr.flush()
            os.dup2(kept, 2)
            os.close(kept)


@contextmanager
def as_a_job() -> Iterator[None]:
    """For a training on a worker. Threads take turns, since Keras's seeds and names are the process's."""
    with _one_training, quiet():  # the jobs' own progress bars would run into each other
        yield


@cache
def load_tensorflow() -> None:
    """Call before importing anything that imports TensorFlow."""
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")  # else one fold takes all its memory
    with quiet():
        import tensorflow as tf
        import tf_keras  # noqa: F401

        tf.get_logger().setLevel("ERROR")
        tf.constant(0.0)  # the search for GPUs reports too
    if tf.config.list_logical_devices("GPU"):
        say("Using the GPU. On it, a seed does not repeat a training bit for bit.")
