from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

import edgefault
from edgefault.cli.common import AsJson, given, show

Models = Annotated[list[str], typer.Argument(metavar="MODEL", help="Model files, or shipped models' names.")]


def command(
    models: Models,
    output: Annotated[Path, typer.Option("--output", "-o", metavar="DIR", help="The project's folder.")],
    board: Annotated[
        str | None, typer.Option(metavar="NAME", help="weact (default), devebox, h750b-dk, or a .toml file.")
    ] = None,
    full_scale_a: Annotated[
        float | None,
        typer.Option(metavar="A", help="The current at the ADC's full scale; default: the model's."),
    ] = None,
    trip_active: Annotated[
        str | None, typer.Option(metavar="high|low", help="The level that trips; default high.")
    ] = None,
    trip_pulse_ms: Annotated[
        int | None, typer.Option(metavar="MS", help="Pulse the trip pin; 0 (default) holds it.")
    ] = None,
    meter: Annotated[
        str | None, typer.Option(metavar="BUS|none", help="Terminal unit: the bus at which it stands.")
    ] = None,
    ct_ratio: Annotated[str | None, typer.Option(metavar="600/5", help="Terminal unit: its CTs.")] = None,
    vt_ratio: Annotated[str | None, typer.Option(metavar="12660/110", help="Terminal unit: its VTs.")] = None,
    line_kv: Annotated[
        float | None, typer.Option(metavar="KV", help="Terminal unit: between phases; default: the model's.")
    ] = None,
    mains_hz: Annotated[
        int | None,
        typer.Option("--mains", metavar="HZ", help="Terminal unit: 50 or 60; default: the model's."),
    ] = None,
    modbus_address: Annotated[int | None, typer.Option(metavar="N", help="1 (default) to 247.")] = None,
    baud: Annotated[int | None, typer.Option(metavar="N", help="2400 to 115200 (default).")] = None,
    serial_parity: Annotated[str | None, typer.Option(metavar="even|odd|none", help="Default even.")] = None,
    rs485_pin: Annotated[
        str | None, typer.Option(metavar="PIN|none", help="A pin that is high while the unit sends.")
    ] = None,
    build: Annotated[bool, typer.Option(help="Build the firmware too.")] = True,
    force: Annotated[bool, typer.Option("--force", help="Overwrite files that you have edited.")] = False,
    as_json: AsJson = False,
) -> None:
    """Export a PlatformIO project and build its firmware.

    An arc model makes a breaker; a locate and a cause model make a feeder terminal unit.

    In a folder that already holds a project, the board and any setting not given stay as they are.
    """
    from edgefault.deploy.contents import describe

    settings = given(
        full_scale_a=full_scale_a,
        trip_active=trip_active,
        trip_pulse_ms=trip_pulse_ms,
        meter=meter,
        ct_ratio=ct_ratio,
        vt_ratio=vt_ratio,
        line_kv=line_kv,
        mains_hz=mains_hz,
        modbus_address=modbus_address,
        baud=baud,
        serial_parity=serial_parity,
        rs485_pin=rs485_pin,
    )
    loaded = [edgefault.load(model) for model in models]
    project = edgefault.deploy.export(loaded, output, board=board, build=build, force=force, **settings)
    result = {
        "project": str(project.folder),
        "board": project.design.board.name,
        "settings": asdict(project.design.settings),
        "models": [model.identity for model in project.design.models],
        "tflite": [str(path) for path in project.tflite],
    }
    lines = [*describe(project.design), f"Project   {project.folder}"]
    if build:
        built = project.built()
        result |= {"elf": str(built.elf), "bin": str(built.bin), **built.sizes}
        lines += [
            f"Image     {built.elf}",
            f"Size      {built.flash_bytes:,} bytes of flash; {built.ram_bytes:,} of RAM, "
            f"and {built.record_bytes:,} for records",
            "Flash it from the project's folder with: pio run -t upload",
        ]
    show(result, as_json, "\n".join(lines))
