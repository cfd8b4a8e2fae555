"""Least squares that doesn't swing where there are no data."""

import numpy as np

from . import _penalties
from ._curve import Basis, Curve
from ._penalties import Band
from ._solve import Solution, System
from ._summary.rows import Rows

# A curve swings if it leaves the range of y by this share of it, or its values at a gap's ends by that.
BEYOND_RANGE, BEYOND_ENDS = 0.1, 0.4
# The share of RSS that may be given up to stop a swing.
COST = 0.015
# An RSS below this share of y's sum of squares is an exact fit, which is right as it is.
EXACT = 1e-13
_INSIDE = np.linspace(0, 1, 9)


def least_squares(rows: Rows, basis: Basis) -> Solution:
    return guarded(System(rows, basis))[0]


def guarded(system: System) -> tuple[Solution, list[Band]]:
    """The fit, and the rows that were added to hold it.

    Where an interval is empty and the curve is undetermined or swings, (σ²/var y)·width·∫f′² is
    added over that gap in the data.
    """
    rows, basis = system.rows, system.basis
    gap = np.searchsorted(rows.x, basis.knots)
    empty = np.unique(gap[1:][(gap[1:] == gap[:-1]) & (np.diff(basis.knots) > 0)])
    if singular := system.singular:
        extra = [system.faint()]
    else:
        solution, extra = system.plain(), []
        if not len(empty) or is_exact(rows, solution) or not len(empty := swinging(rows, solution.curve, empty)):
            return solution, extra
    if not len(empty) or basis.degree == 0:
        trial = system.with_rows(system.faint())
        return system.solution(trial.c, trial.edf), extra
    slopes = _penalties.slopes(basis, rows.x[empty - 1], rows.x[empty])
    weight = max(system.least_rss / (_total(rows) or 1.0), 1e-11 if singular else 0.0)
    for _ in range(12):
        held = slopes.times(np.sqrt(weight))
        trial = system.with_rows(held, *extra)
        if trial.rss <= (1 + COST) * system.least_rss or weight <= 1e-11:
            break
        weight /= 4
    return system.solution(trial.c, trial.edf), [held, *extra]


def _total(rows: Rows) -> float:
    y = rows.y.reshape(len(rows.x), -1)
    return float(rows.w @ ((y - np.average(y, axis=0, weights=rows.w)) ** 2).sum(axis=1) + rows.spread.sum())


def is_exact(rows: Rows, solution: Solution) -> bool:
    return solution.rss <= EXACT * _total(rows) and solution.edf + len(solution.curve.basis.knots) < len(rows.x)


def swinging(rows: Rows, curve: Curve, gaps: np.ndarray) -> np.ndarray:
    """Those of `gaps` in which the curve swings. Gap i lies between rows i - 1 and i."""
    left, right = rows.x[gaps - 1, None], rows.x[gaps, None]
    values = curve((left + (right - left) * _INSIDE).ravel()).reshape(len(gaps), len(_INSIDE), -1)
    # Means of tied rows vary less than their observations.
    scatter = 2 * np.sqrt(rows.spread.sum() / rows.n)
    low, high = rows.y.min(axis=0) - scatter, rows.y.max(axis=0) + scatter
    span, ends = high - low + 1e-12 * np.abs(high), values[:, [0, -1]]
    top = np.minimum(np.maximum(high, ends.max(axis=1)) + BEYOND_RANGE * span, ends.max(axis=1) + BEYOND_ENDS * span)
    floor = np.maximum(np.minimum(low, ends.min(axis=1)) - BEYOND_RANGE * span, ends.min(axis=1) - BEYOND_ENDS * span)
    return gaps[((values.max(axis=1) > top) | (values.min(axis=1) < floor)).any(axis=1)]
