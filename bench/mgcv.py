"""R's mgcv, through Rscript."""

import os
import shutil
import subprocess
import tempfile
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from .problems import ase

# k doubles until the error falls by less than this share, or the next fit would take longer than that.
FALLING, MAX_SECONDS = 0.02, 60


class Fits(NamedTuple):
    k: int
    values: list[np.ndarray]  # For each sample: at its rows, then on its fine grid.
    errors: list[np.ndarray]  # Standard errors at the same places.
    seconds: float  # For one fit.


@cache
def version():
    """None if mgcv isn't installed."""
    if not shutil.which("Rscript"):
        return None
    command = ["Rscript", "-e", 'cat(format(packageVersion("mgcv")))']
    return subprocess.run(command, capture_output=True, text=True).stdout or None


def fine_grid(x):
    """Four places between each pair of rows, on average."""
    return np.linspace(x[0], x[-1], 4 * min(len(x), 2048) + 2)[1:-1]


def fits(samples, basis, k):
    places = [np.append(x[:4096], fine_grid(x)) for x, _ in samples]
    with tempfile.TemporaryDirectory() as folder:
        for name, header, sets in (("rows", "set,x,y", samples), ("places", "set,x", zip(places))):
            table = np.vstack([np.column_stack([np.full(len(s[0]), i), *s]) for i, s in enumerate(sets)])
            np.savetxt(Path(folder, f"{name}.csv"), table, "%.17g", ",", header=header, comments="")
        command = ["Rscript", str(Path(__file__).with_suffix(".R")), folder, basis, str(k)]
        subprocess.run(command, check=True, capture_output=True, env=os.environ | {"OPENBLAS_NUM_THREADS": "1"})
        _, values, errors, seconds = np.loadtxt(Path(folder, "fits.csv"), delimiter=",", skiprows=1).T
    cuts = np.cumsum([len(x) for x in places])[:-1]
    return Fits(k, np.split(values, cuts), np.split(errors, cuts), float(np.median(seconds)))


def errors(problem, samples, values):
    """Each sample's ASE at its rows and on its fine grid, (samples, 2)."""
    return np.array(
        [
            (ase(v[: len(x)], problem.curve(x)), ase(v[len(x) :], problem.curve(fine_grid(x))))
            for (x, _), v in zip(samples, values)
        ]
    )


def best(problem, samples, adaptive, pilot=8):
    """mgcv with the k that suits the problem best, judged against the truth on the first `pilot` samples."""
    n, first = len(samples[0][0]), samples[:pilot]
    basis = "ad" if adaptive else "tp" if n <= 1000 else "cr"
    k, tried = 100 if n > 1000 else 20 if adaptive else 10, []
    while k < n:
        result = fits(first, basis, k)
        tried.append((errors(problem, first, result.values)[:, 0].mean(), result))
        if (len(tried) > 1 and tried[-1][0] > (1 - FALLING) * tried[-2][0]) or 4 * result.seconds > MAX_SECONDS:
            break
        k *= 2
    chosen = min(tried, key=lambda pair: pair[0])[1]
    if len(samples) <= pilot:
        return chosen
    rest = fits(samples[pilot:], basis, chosen.k)
    return Fits(chosen.k, chosen.values + rest.values, chosen.errors + rest.errors, rest.seconds)
