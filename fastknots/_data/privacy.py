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
# Random numbers depend on y to within one in so many parts of its range, so that two fits' draws are independent.
LEVELS = 65_521
# A knot within this share of a gap from a row rests on it, and is moved by up to that share.
RESTING, JITTER = 0.01, 0.2


def private_stream(seed: int, y: Floats) -> np.random.Generator:
    """Random numbers that the same rows give again, and that nobody can repeat without them.

    Draws are linear in their noise, so whoever knew that noise could solve them for the design matrix.
    """
    first = y.reshape(len(y), -1)[:, 0]
    levels = np.floor(LEVELS * (first - first.min()) / (np.ptp(first) or 1.0) + 0.37)  # The unit of y has no say.
    digest = hashlib.sha256(np.append(first.argsort(kind="stable"), levels).astype("<i8").tobytes()).digest()
    return np.random.default_rng([seed, int.from_bytes(digest, "little")])


def off_the_rows(knots: Floats, x: Floats, rng: np.random.Generator) -> Floats:
    """Each knot that rests on one of the sorted x, or lies half way between two, moved a little within its gap."""
    places, which = np.unique(knots, return_inverse=True)
    after = x[1:-1].searchsorted(places) + 1
    left, width = x[after - 1], x[after] - x[after - 1]
    shares, moves = (places - left) / width, rng.uniform(RESTING, JITTER, len(places))
    from_the_middle = np.abs(shares - 0.5)
    moves *= np.where(from_the_middle < 1e-6, rng.choice([-1, 1], len(places)), np.sign(0.5 - shares))
    is_telling = ((from_the_middle < 1e-6) | (from_the_middle > 0.5 - RESTING)) & (from_the_middle <= 0.5)
    return np.sort(np.where(is_telling, places + moves * width, places)[which])


def coarse_profile(x: Floats, values: Floats) -> tuple[Floats, Floats]:
    """Places that follow the sorted x, and rounded positive values there. They tell no more than a histogram."""
    shares = (x[:: max(len(x) // MAX_PLACES, ROWS_PER_PLACE)] - x[0]) / (x[-1] - x[0])
    steps = 2.0 ** np.floor(np.log2(np.maximum(np.diff(shares), 1e-300)))
    shares = np.union1d(np.round(shares[1:] / steps) * steps, np.linspace(0, 1, EVEN_PLACES))
    places = np.unique(x[0] + shares[shares <= 1] * (x[-1] - x[0]))
    return places, np.exp(np.round(np.log(np.interp(places, x, values)) / LOG_STEP) * LOG_STEP)
