"""What keeps the rows out of a band, and so out of a saved file."""

from __future__ import annotations

import hashlib

import numpy as np

from .._base.arrays import Floats

# Places follow the rows' density, with at most so many of them, and at least that many rows for each.
MAX_PLACES, ROWS_PER_PLACE = 200, 6
# Even places that are always there, for rows that are few or far apart.
EVEN_PLACES = 33
# A local variance is rounded to this step of its logarithm. A finer one would tell a place's rank among the rows.
LOG_STEP = 0.04


def private_stream(seed: int, y: Floats) -> np.random.Generator:
    """Random numbers that the same rows give again, and that nobody can repeat without them.

    Draws are linear in their noise, so whoever knew that noise could solve them for the design matrix.
    """
    order = np.argsort(y.reshape(len(y), -1)[:, 0], kind="stable").astype("<i8")
    return np.random.default_rng([seed, int.from_bytes(hashlib.sha256(order.tobytes()).digest(), "little")])


def coarse_profile(x: Floats, values: Floats) -> tuple[Floats, Floats]:
    """Places that follow the sorted x, and rounded positive values there. They tell no more than a histogram."""
    shares = (x[:: max(len(x) // MAX_PLACES, ROWS_PER_PLACE)] - x[0]) / (x[-1] - x[0])
    steps = 2.0 ** np.floor(np.log2(np.maximum(np.diff(shares), 1e-300)))
    shares = np.union1d(np.round(shares[1:] / steps) * steps, np.linspace(0, 1, EVEN_PLACES))
    places = np.unique(x[0] + shares[shares <= 1] * (x[-1] - x[0]))
    return places, np.exp(np.round(np.log(np.interp(places, x, values)) / LOG_STEP) * LOG_STEP)
