"""One run of the harness: its options, its clock, and where its tables and plots go."""

import csv
import os
import platform
import re
import shutil
import time
from importlib import metadata
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from tqdm import tqdm

import fastknots as fk

from . import ROOT, mgcv

NOT_RUN = "not run"
PACKAGES = "numpy", "scipy", "numba", "dask", "pwlf", "pygam", "gamrs", "ruptures", "interpret-core"
PAGE = ROOT / "docs" / "benchmarks.md"


def timed(work, repeats=1):
    """The first result and the median time. `work` gets the number of the repeat."""
    results, seconds = [], []
    for i in range(repeats):
        start = time.perf_counter()
        results.append(work(i))
        seconds.append(time.perf_counter() - start)
        del results[1:]
    return results[0], float(np.median(seconds))


def duration(seconds):
    if seconds < 1e-4:
        return f"{seconds * 1e6:.3g} µs"
    return f"{seconds * 1e3:.3g} ms" if seconds < 0.9995 else f"{seconds:.3g} s"


def mean_and_error(values):
    return np.mean(values), np.std(values, ddof=1) / np.sqrt(len(values))


def _text(value):
    if isinstance(value, float):
        return f"{value:,.0f}" if 999.5 <= abs(value) < 1e6 else f"{value:.3g}"
    return f"{value:,}" if isinstance(value, int | np.integer) else str(value)


class Run:
    def __init__(self, options):
        self.options, self.quick = options, options.quick
        options.out.mkdir(parents=True, exist_ok=True)
        x = np.random.default_rng(0).random(20_000)
        fk.smooth(x, np.sin(9 * x) + x[::-1])  # Compile times are measured apart, by the study "limits".
        fk.fit(x[:300], np.sin(9 * x[:300]), n_knots=60)

    def size(self, full, quick):
        return quick if self.quick else full

    def each(self, items, label):
        items = list(items)
        return tqdm(items[:1] if self.quick else items, label, leave=False, disable=None)

    def data(self, name, folder=None):
        """The x and y of a CSV file in --data, or None. Dates become days."""
        folder = folder or (ROOT / "examples" if name == "mcycle" else self.options.data)
        if not folder or not (path := Path(folder, f"{name}.csv")).exists():
            return None
        x, y = np.loadtxt(path, str, delimiter=",", skiprows=1, usecols=(0, 1), quotechar='"', unpack=True)
        dated = re.match(r"\d{4}-\d\d-\d\d", x[0])
        return (x.astype("M8[s]").astype(float) / 86400 if dated else x.astype(float)), y.astype(float)

    def listed(self, folder):
        """The rows of a folder's index.csv, if there is a folder."""
        if not folder:
            return []
        with open(folder / "index.csv") as file:
            return list(csv.DictReader(file))

    def table(self, name, header, rows):
        rows = [[*row, *[""] * (len(header) - len(row))] for row in rows]
        with open(self.options.out / f"{name}.csv", "w", newline="") as file:
            csv.writer(file).writerows([header, *rows])
        lines = [header, ["---"] * len(header), *rows]
        text = "".join("| " + " | ".join(_text(cell).replace("|", "\\|") for cell in line) + " |\n" for line in lines)
        print(f"\n## {name}\n\n{text}", flush=True)
        if self.options.update_docs:
            block = re.compile(f"(<!-- {name} -->\n).*?(<!-- end -->)", re.DOTALL)
            PAGE.write_text(block.sub(lambda match: f"{match[1]}\n{text}\n{match[2]}", PAGE.read_text()))

    def plot(self, name, draw, **axes):
        figure = Figure(figsize=(6.5, 3.8), layout="constrained")
        ax = figure.subplots()
        draw(ax)
        ax.set(**axes)
        ax.legend(fontsize="small")
        figure.savefig(path := self.options.out / f"{name}.png", dpi=110)
        if self.options.update_docs and (kept := ROOT / "docs" / "images" / path.name).exists():
            shutil.copy(path, kept)

    def describe_machine(self):
        def version(package):
            try:
                return metadata.version(package)
            except metadata.PackageNotFoundError:
                return "not installed"

        cpu = Path("/proc/cpuinfo")
        model = re.search(r"model name\s*: (.*)", cpu.read_text()) if cpu.exists() else None
        packages = [f"{name} {version(name)}" for name in PACKAGES]
        rows = [
            [
                "processor",
                f"{model[1] if model else platform.processor()}, {os.cpu_count()} cores, {platform.system()}",
            ],
            [
                "software",
                ", ".join(
                    [
                        f"Python {platform.python_version()}",
                        *packages,
                        f"mgcv {mgcv.version() or 'not installed'}",
                    ]
                ),
            ],
        ]
        self.table("machine", ["", f"fastknots {fk.__version__}"], rows)
