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


def predictions(samples, places, basis, k, family):
    """On y's scale, with a smaller basis where x has few values."""
    return fits(samples, basis, min(k, *(len(np.unique(x)) - 1 for x, _ in samples)), places, family).values


def fits(samples, basis, k, places=None, family="gaussian"):
    places = places or [np.append(x[:4096], fine_grid(x)) for x, _ in samples]
    with tempfile.TemporaryDirectory() as folder:
        for name, header, sets in (("rows", "set,x,y", samples), ("places", "set,x", zip(places))):
            table = np.vstack([np.column_stack([np.full(len(s[0]), i), *s]) for i, s in enumerate(sets)])
            np.savetxt(Path(folder, f"{name}.csv"), table, "%.17g", ",", header=header, comments="")
        command = ["Rscript", str(Path(__file__).with_suffix(".R")), folder, basis, str(k), family]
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


def best(problem, samples, adaptive, pilot=8, max_seconds=MAX_SECONDS):
    """mgcv with the k that suits the problem best, judged against the truth on the first `pilot` samples."""
    n = len(samples[0][0])
    basis = "ad" if adaptive else "tp" if n <= 1000 else "cr"
    chosen = fits(samples[:pilot], basis, 100 if n > 1000 else 20 if adaptive else 10)
    # Twice the k takes at least five times as long.
    while 2 * chosen.k < n and 5 * chosen.seconds < max_seconds:
        first = samples[: min(pilot if chosen.seconds < 0.5 else 1, len(chosen.values))]
        larger = fits(first, basis, 2 * chosen.k)
        before, after = (errors(problem, first, result.values)[:, 0].mean() for result in (chosen, larger))
        if after > (1 - FALLING) * before:
            break
        chosen = larger
    if len(samples) == len(chosen.values):
        return chosen
    rest = fits(samples[len(chosen.values) :], basis, chosen.k)
    return Fits(chosen.k, chosen.values + rest.values, chosen.errors + rest.errors, rest.seconds)
