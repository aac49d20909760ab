"""Where the files that come with edgefault are, and where it may put its own."""

import os
from pathlib import Path

import platformdirs

PACKAGE = Path(__file__).resolve().parent
# A wheel carries the repository's top-level folders inside the package.
_ROOT = PACKAGE / "bundled" if (PACKAGE / "bundled").is_dir() else PACKAGE.parent
FIRMWARE = _ROOT / "firmware_stm32"
DATASETS = _ROOT / "datasets"
SHIPPED_MODELS = PACKAGE / "models"


def scratch_folder() -> Path:
    """For checkpoints and large examples. The system's temporary folder is often memory."""
    return Path(os.environ.get("EDGEFAULT_SCRATCH") or platformdirs.user_cache_path("edgefault"))
