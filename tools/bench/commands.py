"""Every command as a user runs it, at one size and at ten times that. Needs Linux or macOS."""

import argparse
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from inputs import made

import edgefault
from edgefault.errors import ToolError

# N stands for each size in turn, <NAME> for an input, and OUT for a new path.
COMMANDS: list[tuple[str, float | None]] = [
    ("--help", None),
    ("datasets list", None),
    ("inspect <N.csv>", 1),
    ("inspect <N.csv> -o OUT.html", 1),
    ("predict arc <N.csv>", 1),
    ("predict arc <N.csv> --report OUT.html", 1),
    ("predict arc <N.wav> --scale 128", 360),
    ("predict arc <N.npy> --rate 100000 --scale 1", 360),
    ("predict cause <N.cause>", 1),
    ("predict cause <N.cause>", 100),
    ("predict locate <N.locate>", 1),
    ("predict locate <N.locate>", 100),
    ("evaluate arc <N.arc>", 12),
    ("evaluate cause <N.cause>", 100),
    ("evaluate locate <N.locate>", 100),
    ("evaluate arc --effort N", 0.02),
    ("evaluate arc --effort N --report OUT.html", 0.02),
    ("evaluate locate --effort N --report OUT.html", 0.02),
    ("evaluate cause --effort N", 0.02),
    ("evaluate locate --effort N", 0.02),
    ("simulate arc --count N -o OUT", 12),
    ("simulate cause --count N -o OUT", 12),
    ("simulate locate --count N -o OUT", 12),
    ("fit arc --effort N -o OUT.efm", 0.002),
    ("fit cause --effort N -o OUT.efm", 0.002),
    ("fit locate --effort N -o OUT.efm", 0.002),
    ("fit cause <N.cause> --folds 2 --effort 0.1 -o OUT.efm", 10),
    ("trip-test arc --trials 1 --hours N", 0.01),
    ("adapt arc <N.flac> --scale 128 --trials 1 -o OUT.efm", 1),
    ("compile <arc.tflite> -o OUT", None),
    ("deploy arc -o OUT --no-build", None),
    ("deploy arc -o OUT", None),
    ("deploy locate cause -o OUT", None),
    ("parity <arc.project> --decisions N", 200),
    ("parity <arc.project> --device native --decisions N", 200),
    ("parity <locate+cause.project> --decisions N", 8),
    ("profile <arc.project>", None),
    ("profile <locate+cause.project>", None),
    ("emulate <arc.project> <1.csv>", None),
    ("device PORT status", None),
    ("demo -o OUT", None),
]

# A child starts with its parent's peak memory on its account, so a small parent stands between.
_MEASURE = """
import resource, subprocess, sys
status = subprocess.run(sys.argv[1:], stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL).returncode
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(status, used.ru_utime + used.ru_stime, used.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3))
"""


def measure(*arguments: str) -> str:
    command = [sys.executable, "-c", _MEASURE, sys.executable, *arguments]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    status, seconds, megabytes = map(float, done.stdout.split())
    if status not in (0, 1) or "Traceback" in done.stderr:  # 1 is a check that ran, and failed
        return f"failed: {done.stderr.strip().splitlines()[-1]}"
    return f"{seconds:.{2 if seconds < 1 else 1}f} s, {megabytes:.0f} MB"


def run(command: str, size: float | None, folder: Path) -> str:
    shutil.rmtree(folder / "out", ignore_errors=True)

    def filled(word: str) -> str:
        word = re.sub(r"\bN\b", f"{size or 0:g}", word)
        if word.startswith("<"):
            return str(made(folder, word[1:-1]))
        return word.replace("OUT", str(folder / "out" / "new"))

    words = ["-m", "edgefault", *map(filled, command.split())]
    if "PORT" not in words:
        return measure(*words)
    try:
        with edgefault.deploy.Project.open(made(folder, "arc.project"), edgefault.load).emulate() as chip:
            chip.run_for(0.5)
            with chip.running() as unit:
                unit.close()
                return measure(*(chip.port if word == "PORT" else word for word in words))
    except ToolError as error:
        return f"failed: {error}"


def main(words: list[str]) -> None:
    parser = argparse.ArgumentParser("bench commands", description=__doc__)
    parser.add_argument("only", nargs="?", default="", metavar="PATTERN", help="only commands that match")
    parser.add_argument("--inputs", type=Path, metavar="FOLDER", help="keep the inputs there, for next time")
    given = parser.parse_args(words)
    print("| `edgefault …` | N | At N | At 10 N |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(given.inputs or scratch, "edgefault-bench")
        folder.mkdir(parents=True, exist_ok=True)
        for command, size in COMMANDS:
            if re.search(given.only, command):
                cells = [run(command, size, folder), run(command, 10 * size, folder) if size else ""]
                print(f"| `{command}` | {size or ''} | {' | '.join(cells)} |", flush=True)
