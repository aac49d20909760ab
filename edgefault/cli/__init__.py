"""The `edgefault` command. Each command has its own module and imports the API when it runs."""

import importlib
import pkgutil
import sys
from typing import Annotated

import typer

from edgefault import __version__
from edgefault.errors import InputError, ToolError
from edgefault.files import FULL_DISK

# Each module defines `command`: a function, or a `typer.Typer` for a command with sub-commands.
COMMANDS = [m.name.replace("_", "-") for m in pkgutil.iter_modules(__path__) if m.name != "common"]


def _options(version: Annotated[bool, typer.Option("--version", help="Show the version.")] = False) -> None:
    """From power-fault waveforms to STM32H750 firmware."""
    if version:
        print(f"edgefault {__version__}")
        raise typer.Exit


def build_app() -> typer.Typer:
    app = typer.Typer(
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,  # loading rich would double the time of --help
    )
    app.callback(invoke_without_command=True)(_options)
    for name in COMMANDS:
        command = importlib.import_module(f"edgefault.cli.{name.replace('-', '_')}").command
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name)
        else:
            app.command(name, short_help=command.__doc__.partition("\n")[0])(command)
    return app


def main(arguments: list[str] | None = None) -> None:
    try:
        build_app()(arguments, prog_name="edgefault")
    except (InputError, ToolError, OSError) as error:
        print(f"edgefault: {_explained(error)}", file=sys.stderr)
        sys.exit(2)


def _explained(error: Exception) -> str:
    if not isinstance(error, OSError) or not error.strerror:
        return str(error)
    remedy = " Free some space, or write to another disk." if error.errno in FULL_DISK else ""
    place = f"{error.filename}: " if error.filename else ""
    return f"{place}{error.strerror}.{remedy}"
