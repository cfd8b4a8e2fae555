"""Runs each example, and writes gallery.md with its picture, its program and its output."""

import ast
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

DOCS = Path(__file__).resolve().parent
ORDER = (
    "motorcycle", "outliers", "percentiles", "calibration", "compress", "broken_line", "dated_series", "daily_cycle",
    "trend_and_season", "interrupted_series", "two_groups", "claim_costs", "pipeline",
)  # fmt: skip
OPENING = """# Gallery

Each of these jobs is a program in the folder `examples`. To run them, install `".[examples]"`.
"""


def text_of(name):
    """The title, the job, and the program without those."""
    source = (DOCS.parent / "examples" / f"{name}.py").read_text(encoding="utf-8")
    module = ast.parse(source)
    title, _, job = ast.get_docstring(module).partition("\n\n")
    return title, job, "\n".join(source.splitlines()[module.body[0].end_lineno :]).strip()


def section(name):
    title, job, program = text_of(name)
    with tempfile.TemporaryDirectory() as folder:
        command, environment = [sys.executable, DOCS.parent / "examples" / f"{name}.py"], {"MPLBACKEND": "Agg"}
        output = subprocess.check_output(command, cwd=folder, env=os.environ | environment, encoding="utf-8")
        shutil.copy(Path(folder, f"{name}.png"), DOCS / "images")
    parts = f"![{title}](images/{name}.png)", f"[{name}.py](../examples/{name}.py):", f"```py\n{program}\n```"
    return "\n\n".join([f"## {title}", job, *parts, f"```text\n{output.rstrip()}\n```\n"])


if __name__ == "__main__":
    (DOCS / "gallery.md").write_text("\n".join([OPENING, *map(section, ORDER)]), encoding="utf-8")
