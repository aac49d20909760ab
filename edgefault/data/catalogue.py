"""Public data sets: the catalogue in datasets/, and downloading them into labelled folders."""

import tomllib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import quote

from edgefault.data.sheets import LABELS
from edgefault.data.writing import write_sheet
from edgefault.errors import InputError, ToolError
from edgefault.files import replacing
from edgefault.paths import DATASETS
from edgefault.progress import say, track


@dataclass(frozen=True)
class Dataset:
    name: str
    about: str
    task: str
    licence: str
    credit: str
    address: str
    download: str = ""  # the address of the folder that holds the files; empty if we cannot fetch the set
    columns: dict[str, Any] = field(default_factory=dict)  # of labels.csv, where every file has the same

    def checksums(self) -> dict[str, str]:
        lines = (DATASETS / f"{self.name}.sha256").read_text(encoding="utf-8").splitlines()
        return {name: checksum for checksum, name in (line.split(maxsplit=1) for line in lines)}

    def rows(self) -> list[dict[str, Any]]:
        """The rows of its labels.csv. Labels that differ from file to file are left for the user."""
        return [{"file": f, "label": "", **self.columns} for f in self.checksums() if not f.endswith(".DAT")]


def catalogue() -> dict[str, Dataset]:
    entries = tomllib.loads((DATASETS / "catalogue.toml").read_text(encoding="utf-8"))
    return {name: Dataset(name, **entry) for name, entry in entries.items()}


def fetch(name: str, folder: Path, mirror: str | None = None) -> list[Path]:
    """Download what `folder` lacks of a set, check every file, and write its labels.csv and credit."""
    import pooch

    datasets = catalogue()
    if name not in datasets:
        raise InputError(f"There is no data set called {name!r}. The catalogue has {', '.join(datasets)}.")
    dataset = datasets[name]
    if not dataset.download:
        raise InputError(f"{name} cannot be fetched from here. Download it from {dataset.address}.")
    checksums = dataset.checksums()
    for file, checksum in checksums.items():
        if (folder / file).exists() and pooch.file_hash(str(folder / file)) != checksum:
            raise InputError(
                f"{folder / file}: it is not the file of {name}. Move it, or give another folder."
            )
    pooch.get_logger().setLevel("WARNING")
    absent = [file for file in checksums if not (folder / file).exists()]
    for file in track(absent, f"Fetching {name}"):
        url = f"{(mirror or dataset.download).rstrip('/')}/{quote(file)}"
        try:
            pooch.retrieve(url, f"sha256:{checksums[file]}", file, folder)
        except (OSError, ValueError) as error:
            cause = "its checksum is wrong" if "hash of downloaded file" in str(error) else str(error)[:200]
            raise ToolError(
                f"{url} could not be fetched: {cause}. Run the command again to resume."
            ) from error
    if (folder / LABELS).exists():
        say(f"{folder / LABELS} was already there, and is unchanged.")
    else:
        with replacing(folder / LABELS) as scratch:
            write_sheet(scratch, dataset.rows())
        if "label" not in dataset.columns:
            say(f"Fill in the label column of {folder / LABELS} from the authors' list at {dataset.address}.")
    if not (folder / "SOURCE.md").exists():
        credit = (
            f"{dataset.about}\n\n- Address: {dataset.address}\n"
            f"- Licence: {dataset.licence}\n- Credit: {dataset.credit}\n"
        )
        (folder / "SOURCE.md").write_text(credit, encoding="utf-8")
    return [folder / row["file"] for row in dataset.rows()]
