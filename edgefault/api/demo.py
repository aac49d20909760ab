"""The whole path once, with a short training."""

from pathlib import Path
from typing import Any

from edgefault.api.fit import fit
from edgefault.deploy.exporting import export
from edgefault.files import check_writable

_DECISIONS = 2000


def demo(folder: Path, effort: float) -> dict[str, Any]:
    """Train, prune and quantise an arc model, build the breaker in `folder`, and check parity."""
    check_writable(folder / "platformio.ini")
    model = fit("arc", effort=effort)
    project = export(model, folder, build=True)
    parity, profile = project.parity("unicorn", decisions=_DECISIONS), project.profile()
    return {
        "data": "simulated",
        **{name: value for name, value in model.scores.items() if name.endswith("accuracy")},
        "project": str(project.folder),
        "elf": str(project.built().elf),
        "compared": parity.compared,
        "mismatches": parity.mismatches,
        "instructions": profile.instructions,
        "signal_s": profile.signal_s,
        "flash_bytes": profile.flash_bytes,
        "ram_bytes": profile.ram_bytes,
    }
