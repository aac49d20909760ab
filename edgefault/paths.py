"""Where the files that come with edgefault are."""

from pathlib import Path

PACKAGE = Path(__file__).resolve().parent
# A wheel carries the repository's top-level folders inside the package.
_ROOT = PACKAGE / "bundled" if (PACKAGE / "bundled").is_dir() else PACKAGE.parent
FIRMWARE = _ROOT / "firmware_stm32"
DATASETS = _ROOT / "datasets"
SHIPPED_MODELS = PACKAGE / "models"
