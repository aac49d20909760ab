"""Retrain the shipped arc model, on the simulator alone, and rerun its checks.

python tools/retrain_arc.py
"""

import subprocess
import sys
from pathlib import Path

import edgefault
from edgefault.paths import SHIPPED_MODELS

EFFORT = 2
# The pipeline's share of the breaker: 500,000 instructions, and RAM for two copies beside the application.
BUDGET = {"time_ms": 1.25, "weight_bytes": 12 * 1024, "ram_bytes": 14_000}

if __name__ == "__main__":
    edgefault.fit("arc", effort=EFFORT, budget=BUDGET).save(SHIPPED_MODELS / "arc.efm")
    checks = (
        ["-m", "edgefault", "evaluate", "arc"],
        ["-m", "edgefault", "trip-test", "arc", "--hours", "10"],
        [Path(__file__).with_name("check_arc_recordings.py"), "arc"],
    )
    sys.exit(max(subprocess.run([sys.executable, *check]).returncode for check in checks))
