"""What a firmware application is, and what one image of it is made from."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from edgefault.deploy.contract import Deployable
from edgefault.deploy.settings import Settings
from edgefault.device.board import Board
from edgefault.device.registers import Block


@dataclass(frozen=True)
class Design:
    """Everything that decides what a firmware image holds."""

    app: "App"
    models: Sequence[Deployable]
    board: Board
    settings: Settings

    @property
    def rate_hz(self) -> int:
        return self.app.rate_hz(self)


@dataclass(frozen=True)
class App:
    name: str
    """Its folder under firmware_stm32/apps, and its PlatformIO environment."""
    tasks: tuple[str, ...]
    channels: int
    output: str
    """The board's key for the pin that it drives."""
    settings: tuple[str, ...]
    """Those that no other app has."""
    blocks: tuple[Block, ...]
    watchdog_ms: int
    record_slots: int
    weight_room_bytes: int
    """The flash that its code leaves. The linker has the last word."""
    tensor_room_bytes: int
    """The fast RAM that it leaves for a network's largest tensor."""
    parity_decisions: int
    wire_decisions: int
    profile_decisions: int
    rate_hz: Callable[[Design], int]
    deadline_s: Callable[[Deployable], float]
    """How long a decision may take."""
    full_scale_a: Callable[[Design], float]
    """Of the sensors. It refuses models and settings that do not go together."""
    constants: Callable[[Design], dict[str, int | list[int]]]
    summary: Callable[[Design], list[str]]
    """Of its inputs and its output."""
    adc_signals: Callable[[Design, list[Any], dict[str, Any]], list[np.ndarray]]
    """Recordings, read with those options, as its ADC would see them."""
