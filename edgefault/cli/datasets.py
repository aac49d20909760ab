"""`edgefault datasets`: public recordings to train and test on."""

from pathlib import Path
from typing import Annotated

import typer

from edgefault.cli.common import AsJson, show

command = typer.Typer(no_args_is_help=True, help="List and download public data sets.")


@command.command("list")
def list_datasets(as_json: AsJson = False) -> None:
    """Show each set's licence, credit and address."""
    from edgefault.data.catalogue import catalogue

    keys = ("name", "about", "task", "licence", "credit", "address")
    entries = [
        {key: getattr(d, key) for key in keys} | {"fetch": bool(d.download)} for d in catalogue().values()
    ]
    paragraphs = [
        "{name} ({task}{how})\n  {about}\n  Licence: {licence}\n  Credit: {credit}\n  {address}".format(
            how="" if entry["fetch"] else "; download it yourself", **entry
        )
        for entry in entries
    ]
    show(entries, as_json, "\n\n".join(paragraphs))


@command.command("fetch")
def fetch_dataset(
    name: Annotated[str, typer.Argument(metavar="NAME", help="A name from `edgefault datasets list`.")],
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="The folder. By default, NAME here.")
    ] = None,
    mirror: Annotated[
        str | None, typer.Option(metavar="URL", help="Another address of the same files.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Download a set into a labelled folder, checking every file."""
    from edgefault.data.catalogue import catalogue, fetch

    folder = output or Path(name)
    files = fetch(name, folder, mirror)
    dataset = catalogue()[name]
    result = {
        "folder": str(folder),
        "files": list(map(str, files)),
        "licence": dataset.licence,
        "credit": dataset.credit,
    }
    show(
        result,
        as_json,
        f"{len(files)} recordings are in {folder}.\nLicence: {dataset.licence}\nCredit: {dataset.credit}",
    )
