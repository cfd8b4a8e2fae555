"""Least squares that doesn't swing where there are no data."""

import numpy as np

from .._base.arrays import Floats
from .._data.rows import Rows
from .._spline import penalties
from .._spline.curve import Basis, Curve
from .._spline.penalties import Band
from .system import Solution, System

# A curve swings if it leaves the range of y by this share of it, or its values at a gap's ends by that.
BEYOND_RANGE, BEYOND_ENDS = 0.1, 0.4
# The share of RSS that is given up freely to calm a curve. More goes only if it would swing otherwise.
COST = 0.015
# Enough weight to settle what the rows leave open, and too little to disturb an exact fit.
LEAST_WEIGHT = 1e-11
# Least squares stands in gaps under this many usual spacings wide: knots meet there to make a kink or a jump.
WIDE = 6.0
# So many of the widest gaps are always checked for a swing.
WIDEST = 32
# An RSS below this share of y's sum of squares is an exact fit, which is right as it is.
EXACT = 1e-13
_INSIDE = np.array([0, 0.003, 0.01, 0.03, *np.arange(1, 10) / 10, 0.97, 0.99, 0.997, 1])


def guarded(system: System) -> tuple[Solution, list[Band]]:
    """The fit, and the rows that were added to hold it.

    Where an interval is empty and the curve is undetermined or swings, (σ²/var y)·width·∫f′² is
    added over that gap in the data.
    """
    rows, basis, singular = system.rows, system.basis, system.singular
    empty = _empty_gaps(rows, basis, 0.0 if singular else WIDE)
    extra = [system.faint()] if singular else []
    if not singular:
        solution = system.plain()
        if not len(empty) or is_exact(rows, solution) or not len(empty := empty[swinging(rows, solution.curve, empty)]):
            return solution, extra
    if not len(empty) or basis.degree == 0:
        trial = system.with_rows(system.faint())
        return system.solution(trial.c, trial.edf), extra
    weight = max(system.least_rss / (rows.total() or 1.0), LEAST_WEIGHT)
    held = penalties.slopes(basis, *empty.T).times(np.sqrt(weight))
    trial = system.with_rows(held, *extra)
    for _ in range(24):  # Let go, while it costs too much and the curve stays calm.
        if trial.excess <= COST * system.least_rss or (weight := weight / 2) < LEAST_WEIGHT:
            break
        looser = system.with_rows(held.times(0.5**0.5), *extra)
        if swinging(rows, system.curve(looser.c), empty).any():
            break
        held, trial = held.times(0.5**0.5), looser
    return system.solution(trial.c, trial.edf), [held, *extra]


def _empty_gaps(rows: Rows, basis: Basis, spacings: float) -> Floats:
    """The gaps that hold a whole interval and are that many usual spacings wide, as (gaps, 2) ends."""
    breaks = basis.breaks
    row = np.searchsorted(rows.x, breaks[:-1])
    after = np.unique(row[row == np.append(row[1:], len(rows.x))])
    if not len(after):
        return np.empty((0, 2))
    x = np.concatenate([breaks[:1], rows.x, breaks[-1:]])  # A fold or one of many series may lack the end rows.
    gaps = np.column_stack([x[after], x[after + 1]])
    return gaps[gaps[:, 1] - gaps[:, 0] > (spacings and spacings * np.median(np.diff(rows.x)))]


def likely_gaps(rows: Rows, knots: Floats) -> Floats:
    """Where a curve may swing: the widest gaps, the outermost, and those at and beside knots."""
    x = rows.x
    near = np.clip(np.searchsorted(x, knots)[:, None] + [-1, 0, 1], 1, len(x) - 1)
    after = np.union1d(np.append(np.argsort(np.diff(x))[-WIDEST:] + 1, [1, len(x) - 1]), near)
    return np.column_stack([x[after - 1], x[after]])


def bridge(rows: Rows, knots: Floats, degree: int, gap: Floats) -> Floats:
    """The knots outside a gap, and `degree` just inside each of its ends, which free the two sides of each other."""
    left, right = gap
    step = min((right - left) / 50, float(np.median(np.diff(rows.x)))) / degree * np.arange(1, degree + 1)
    inside = np.unique(np.append(left + step, right - step))
    return np.sort(np.append(knots[(knots <= left) | (knots > right)], inside[(inside > left) & (inside < right)]))


def is_exact(rows: Rows, solution: Solution) -> bool:
    return solution.rss <= EXACT * rows.total() and solution.edf + len(solution.curve.basis.knots) < len(rows.x)


def swinging(rows: Rows, curve: Curve, gaps: Floats) -> np.ndarray:
    """Whether the curve swings in each of the gaps, which are (gaps, 2) ends."""
    left, right = gaps[:, :1], gaps[:, 1:]
    values = curve((left + (right - left) * _INSIDE).ravel()).reshape(len(gaps), len(_INSIDE), -1)
    # Means of tied rows vary less than their observations.
    scatter = 2 * np.sqrt(rows.spread.sum() / rows.n)
    low, high = rows.y.min(axis=0) - scatter, rows.y.max(axis=0) + scatter
    span, ends = high - low + 1e-12 * np.abs(high), values[:, [0, -1]]
    ends = np.clip(ends, low - span, high + span)  # An end of the range may have no row.
    top = np.minimum(np.maximum(high, ends.max(axis=1)) + BEYOND_RANGE * span, ends.max(axis=1) + BEYOND_ENDS * span)
    floor = np.maximum(np.minimum(low, ends.min(axis=1)) - BEYOND_RANGE * span, ends.min(axis=1) - BEYOND_ENDS * span)
    return ((values.max(axis=1) > top) | (values.min(axis=1) < floor)).any(axis=1)
