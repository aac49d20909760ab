"""What `edgefault.deploy` needs from a model, whatever its task."""

from collections.abc import Iterator
from typing import Any, Protocol

import numpy as np


class Deployable(Protocol):
    """Signals are int16 ADC samples of shape (frames, channels), starting from a reset pipeline."""

    @property
    def task(self) -> str:
        """Names the C: the core's folder `<task>/`, `<task>_pipeline` and the network `<task>_net`."""

    @property
    def tflite(self) -> bytes: ...

    @property
    def identity(self) -> dict[str, Any]:
        """At least `task`, `hash` (hex), `data` (simulated, recorded or mixed), `rate_hz`, `mains_hz`,
        `mains_v`, `adc_bits` and `full_scale_a`."""

    def to_bytes(self) -> bytes:
        """The model file."""

    def with_sensor(self, full_scale_a: float) -> "Deployable":
        """The same network behind a sensor of another scale."""

    def pipeline_sources(self) -> dict[str, str]:
        """Generated C by file name: the front end's settings and tables, and the compiled network."""

    def network_inputs(self, signal: np.ndarray) -> list[np.ndarray]:
        """The reference front end: an int8 array per network input, with a row per decision."""

    def reference_decisions(self, signal: np.ndarray) -> np.ndarray:
        """The NumPy reference's decisions, as a structured array laid out like the C struct."""

    def parity_signals(self, decisions: int, seed: int) -> Iterator[np.ndarray]:
        """Simulated and extreme signals that give at least so many decisions."""

    def read_signals(self, data: list[Any], **reading: Any) -> Iterator[np.ndarray]:
        """Files and folders as this model's ADC would see them."""
