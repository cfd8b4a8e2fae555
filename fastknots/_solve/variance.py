"""How the noise's variance changes: as a power of the mean, or along x. The likelihood chooses."""

from collections.abc import Callable, Iterator
from functools import cache

import numpy as np

from .._base.arrays import Floats, Ints
from .._data.rows import Rows

# Neighbouring rows are pooled into at most this many groups. More follow finer changes, and take longer.
GROUPS = 128
# The log variance is a broken line in the rows' ranks, with one of these numbers of pieces.
PIECES = (1, 2, 4, 8, 16)
# The fewest observations for each of its parameters.
OBSERVATIONS = 10
# The deviance that an uneven variance must save: for being uneven, and for each parameter.
UNEVEN, CHARGE = 4.0, 3.0
# No row is taken to be quieter than this share of the mean variance.
QUIETEST = 1e-3
# Steps of Fisher scoring, and the most that one may change a log variance.
STEPS, LONGEST = 8, 1.5
# A model is fitted only if this many times what its first step promises would be enough. Less is quicker.
HOPE = 1.5


def variance_shape(rows: Rows, squares: Floats, fitted: Floats) -> Floats | None:
    """The variance at each row over the mean variance, or None if an even one does as well."""
    m, n = len(squares), rows.n
    if n < 2 * OBSERVATIONS or m < 4 or not squares.sum() > rows.floor():
        return None
    mean = squares.sum() / n
    starts = np.arange(min(m, GROUPS)) * m // min(m, GROUPS)
    counts = np.add.reduceat(rows.count, starts)
    pooled = np.maximum(np.add.reduceat(squares, starts) / counts / mean, QUIETEST)

    best, least = None, -UNEVEN
    for design, at_rows in _designs(rows, fitted, starts):
        charge = CHARGE * (design.shape[1] - 1)
        saved, logs = _scored(design, pooled, counts, charge - least)
        if charge - saved < least:
            best, least = at_rows(logs), charge - saved
    if best is None:
        return None
    shape = np.maximum(np.exp(best), QUIETEST)
    return shape * max((squares / shape).sum() / mean / n, QUIETEST)


def unevenness(rows: Rows, shape: Floats | None) -> float:
    """What a shape adds to the deviance n log RSS of the rows that it has made even, with its charge."""
    return 0.0 if shape is None else float(rows.count @ np.log(shape)) + UNEVEN + 2 * CHARGE


def _designs(rows: Rows, fitted: Floats, starts: Ints) -> Iterator[tuple[Floats, Callable[[Floats], Floats]]]:
    """Each model's design on the groups, and the map from its coefficients to the rows."""
    m, groups = len(rows.x), len(starts)
    if rows.y.ndim == 1 and rows.y.min() >= 0 and fitted.max() > 0:
        level = np.log(np.maximum(fitted, np.sqrt(QUIETEST) * np.median(fitted[fitted > 0])))
        if np.ptp(level) > 1e-6:
            level -= level.mean()
            pooled = np.add.reduceat(level, starts) / np.diff(starts, append=m)
            yield np.column_stack([np.ones(groups), pooled]), lambda c: c[0] + c[1] * level
    for pieces in PIECES:
        if (pieces + 1) * OBSERVATIONS <= rows.n and 2 * pieces < groups:
            yield _hats(groups, pieces), lambda c: np.interp(np.linspace(0, len(c) - 1, m), np.arange(len(c)), c)


@cache
def _hats(groups: int, pieces: int) -> Floats:
    return np.maximum(1 - np.abs(np.linspace(0, pieces, groups)[:, None] - np.arange(pieces + 1)), 0.0)


def _scored(design: Floats, pooled: Floats, counts: Floats, needed: float) -> tuple[float, Floats]:
    """A gamma regression of the groups' variances. Returns the deviance that it saves, and its coefficients."""
    weighted = design.T * counts
    project = np.linalg.solve(weighted @ design, weighted)
    c = project @ (pooled - 1)
    promised = counts @ (design @ c) ** 2 / 2
    left = (counts @ (pooled - 1) ** 2 / 2 - promised) / max(len(counts) - len(c), 1)
    if HOPE * promised < needed * max(float(left), 1.0):
        return 0.0, c
    c *= 0.0
    for _ in range(STEPS):
        step = project @ (pooled * np.exp(-design @ c) - 1)
        c += step * min(1.0, LONGEST / (np.abs(design @ step).max() + 1e-300))
    logs = design @ c
    ratios = pooled * np.exp(-logs)
    # Heavy tails scatter the variances more than normal noise does, and so buy less.
    scatter = max(float(counts @ (ratios - 1) ** 2) / 2 / max(len(counts) - len(c), 1), 1.0)
    return float(counts @ (np.log(counts @ pooled / counts.sum()) + 1 - logs - ratios)) / scatter, c
