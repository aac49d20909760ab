"""The `edgefault` command. Each command has its own module and imports the API when it runs."""

import importlib
import pkgutil
import sys

import typer

from edgefault.errors import InputError, ToolError

# Each module defines `command`: a function, or a `typer.Typer` for a command with sub-commands.
COMMANDS = [m.name.replace("_", "-") for m in pkgutil.iter_modules(__path__) if m.name != "common"]


def build_app() -> typer.Typer:
    app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
    app.callback(help="From power-fault waveforms to STM32H750 firmware.")(lambda: None)
    for name in COMMANDS:
        command = importlib.import_module(f"edgefault.cli.{name.replace('-', '_')}").command
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name)
        else:
            app.command(name)(command)
    return app


def main(arguments: list[str] | None = None) -> None:
    try:
        build_app()(arguments, prog_name="edgefault")
    except (InputError, ToolError, OSError) as error:
        print(f"edgefault: {error}", file=sys.stderr)
        sys.exit(2)
