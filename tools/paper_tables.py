"""The papers' tables from this project's own code and simulators, as Markdown. See docs/papers.md."""

import argparse
import importlib

from edgefault.api.fit import MOST_EFFORT


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paper", choices=["arc", "cause", "locate"])
    parser.add_argument("tables", nargs="*", metavar="TABLE", help="all of that paper's by default")
    parser.add_argument("--effort", type=float, default=0.1, help="as for `edgefault fit` (default: 0.1)")
    given = parser.parse_intermixed_args()
    tables = importlib.import_module(f"papers.{given.paper}").TABLES
    if unknown := [name for name in given.tables if name not in tables]:
        parser.error(f"{given.paper} has no table {', '.join(unknown)}. It has {', '.join(tables)}.")
    if not 0 < given.effort <= MOST_EFFORT:
        parser.error(f"the effort must be above 0 and at most {MOST_EFFORT}.")
    for name in given.tables or tables:
        print(f"\n### {given.paper} {name}\n")
        tables[name](given.effort)


if __name__ == "__main__":
    main()
