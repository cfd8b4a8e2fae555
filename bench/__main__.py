"""Runs studies, prints their tables, and writes them as CSV beside their plots."""

import argparse
import importlib
import os
from pathlib import Path

# Each study's module and function.
STUDIES = {
    "reference": "quality",
    "defaults": "quality",
    "signals": "quality",
    "real": "held_out",
    "tables": "held_out",
    "folder": "quality",
    "speed": "speed",
    "gamrs": "everyday",
    "interfaces": "everyday",
    "calls": "paths",
    "operators": "paths",
    "limits": "speed",
    "rows": "scale",
    "knots": "scale",
    "many": "scale",
    "billion": "scale",
    "sawblade": "papers",
    "marron": "papers",
    "holey": "papers",
    "smooth": "accuracy",
    "spiky": "accuracy",
    "sizes": "accuracy",
    "models": "models",
    "additive": "models",
    "factors": "models",
    "breaks": "breaks",
    "jumps": "breaks",
    "adjusted": "breaks",
    "pvalues": "coverage",
    "bands": "coverage",
}
# Those whose tables stand in the docs. They run by default.
PUBLISHED = (
    "real", "gamrs", "interfaces", "calls", "speed", "limits", "rows", "reference", "operators", "defaults", "models",
    "additive", "factors", "breaks", "jumps", "adjusted", "bands", "pvalues", "tables", "marron", "holey", "smooth",
)  # fmt: skip


def main(arguments=None):
    parser = argparse.ArgumentParser("python -m bench", description=__doc__)
    parser.add_argument("studies", nargs="*", metavar="study", help=f"'all', or any of {', '.join(STUDIES)}")
    parser.add_argument("--quick", action="store_true", help="tiny sizes, which only check that the studies run")
    parser.add_argument("--data", type=Path, help="a folder of CSV files with a header, then x and y")
    parser.add_argument("--models", type=Path, help="another, with an index.csv of each name and task")
    parser.add_argument("--tables", type=Path, help="CSV tables with a column y, and an index.csv of name and loss")
    parser.add_argument("--reference", type=Path, help="a CSV file of freeknotsplines' results on that data")
    parser.add_argument("--out", type=Path, default=Path("bench-results"), help="the folder for CSV and plots")
    parser.add_argument("--update-docs", action="store_true", help="put the tables and plots into docs/")
    options = parser.parse_args(arguments)
    if unknown := [name for name in options.studies if name not in (*STUDIES, "all")]:
        parser.error(f"no study is called {unknown[0]}")
    if options.quick and options.update_docs:
        parser.error("figures from --quick mean nothing, so they can't go into the docs")

    os.environ.pop("OPENBLAS_CORETYPE", None)  # Peers get the BLAS kernels that suit the machine.
    from .run import Run

    run = Run(options)
    run.describe_machine()
    for name in STUDIES if "all" in options.studies else options.studies or PUBLISHED:
        getattr(importlib.import_module(f"bench.{STUDIES[name]}"), name)(run)


if __name__ == "__main__":
    main()
