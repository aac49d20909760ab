"""python tools/bench commands|calls|readers|engine [--help]. See docs/speed.md."""

import importlib
import os
import sys

# One core, so that processor time is what a user with one would wait. Set before any library reads them.
_THREADS = (
    "OMP_NUM_THREADS OPENBLAS_NUM_THREADS TF_NUM_INTRAOP_THREADS TF_NUM_INTEROP_THREADS LOKY_MAX_CPU_COUNT"
)
os.environ.update(dict.fromkeys(_THREADS.split(), "1"))

if not sys.argv[1:] or sys.argv[1] not in ("commands", "calls", "readers", "engine"):
    sys.exit(__doc__)
importlib.import_module(sys.argv[1]).main(sys.argv[2:])
