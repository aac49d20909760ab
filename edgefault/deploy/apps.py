"""The firmware applications, and which of them runs which models."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from edgefault.deploy.breaker import BREAKER
from edgefault.deploy.contract import Deployable
from edgefault.deploy.design import App, Design
from edgefault.deploy.settings import Settings
from edgefault.deploy.terminal import TERMINAL
from edgefault.device.board import read_board
from edgefault.errors import InputError

APPS = (BREAKER, TERMINAL)


def app_for(tasks: Sequence[str]) -> App:
    for app in APPS:
        if sorted(app.tasks) == sorted(tasks):
            return app
    known = "; ".join(f"the {app.name} takes one {' and one '.join(app.tasks)} model" for app in APPS)
    raise InputError(f"no firmware runs these models ({', '.join(tasks) or 'none given'}): {known}.")


def make_design(models: Sequence[Deployable], board_path: Path, settings: Settings) -> Design:
    app = app_for([model.task for model in models])
    board = read_board(board_path).as_used(app.channels, app.output)
    board.check_pins(rs485_pin=settings.rs485_pin)
    if len(board.adc) < app.channels:
        raise InputError(
            f"{board_path}: the {app.name} needs {app.channels} pins in adc. Add them, or change boards."
        )
    if not getattr(board, app.output):
        raise InputError(
            f"{board_path}: it does not give {app.output}, which the {app.name} needs. Add a line."
        )
    for other in APPS:
        for name in other.settings:
            if other is not app and getattr(settings, name) != getattr(Settings(), name):
                raise InputError(
                    f"{name} is a setting of the {other.name}, not of the {app.name}. Leave it out."
                )
    design = Design(app, sorted(models, key=lambda model: app.tasks.index(model.task)), board, settings)
    full_scale_a = app.full_scale_a(design)
    return replace(design, models=[model.with_sensor(full_scale_a) for model in design.models])
