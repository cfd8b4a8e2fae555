"""Choosing a penalty's multiplier."""

from collections.abc import Callable

import numpy as np

from .._base.arrays import Floats
from .._data.rows import Rows
from .._model.criteria import Criterion
from .._spline.curve import Curve
from .._spline.penalties import Band
from .system import System

# The scan takes steps of this many decades. GCV's minima are wider.
STEP = 0.5
# It runs this many decades past the lams at which single rows of the penalty weigh as much as the data.
MARGIN = 7
# Dips that get a closer look, the points of each look, and the looks. Each narrows the step by POINTS // 2.
DIPS, POINTS, LOOKS = 2, 7, 4


def powers(system: System, penalty: Band, margin: float, step: float) -> Floats:
    """Powers of ten from no smoothing to full smoothing, which takes more for each further coefficient."""
    norms, size = (penalty.values**2).sum(axis=1), system.basis.size
    balance = np.log10(system.rows.w.sum() / size / norms[norms > 0])
    order = penalty.values.shape[1] - 1
    return np.arange(np.floor(balance.min()) - margin, balance.max() + margin + 2 * order * np.log10(size), step)


def best_lam(system: System, penalty: Band, criterion: Criterion) -> float:
    if not len(penalty.first):
        return 0.0
    judge = (
        _held_out(system, penalty, criterion.folds) if criterion.name == "cv" else _judge(system, penalty, criterion)
    )
    grid = powers(system, penalty, MARGIN, STEP)
    values = judge(10.0**grid)
    padded = np.concatenate([[np.inf], values, [np.inf]])
    dips = np.flatnonzero((padded[:-2] >= values) & (values < padded[2:]))
    if not len(dips):  # No lam leaves the criterion finite.
        return float(10.0 ** grid[-1])
    centres, reach = grid[dips[np.argsort(values[dips], kind="stable")[:DIPS]]], STEP
    for _ in range(LOOKS):
        near = centres[:, None] + reach * np.linspace(1, -1, POINTS)  # The smoothest of equals comes first.
        values = judge(10.0 ** near.ravel()).reshape(near.shape)
        centres, reach = near[np.arange(len(near)), values.argmin(axis=1)], reach / (POINTS // 2)
    return float(10.0 ** centres[values.min(axis=1).argmin()])


def _judge(system: System, penalty: Band, criterion: Criterion) -> Callable[[Floats], Floats]:
    floor, n, basis = system.rows.floor(), system.rows.n, system.basis

    def judge(lams: Floats) -> Floats:
        ladder = system.ladder(penalty, lams)
        fits = zip(np.maximum(system.least_rss + ladder.excess, floor).tolist(), ladder.edf.tolist())
        return np.array([criterion.value(rss, n, edf, len(basis.knots), basis.degree + 1) for rss, edf in fits])

    return judge


def _held_out(system: System, penalty: Band, folds: int) -> Callable[[Floats], Floats]:
    basis = system.basis
    parts = [(System(train, system.space, basis.knots, basis.ends), test) for train, test in system.rows.folds(folds)]

    def fold(part: System, test: Rows, lams: Floats) -> Floats:
        c = (part.ladder(penalty, lams).c + part.level).transpose(1, 0, 2)
        misses = Curve(basis, c)(test.x) - test.columns[:, None]
        return test.w @ (misses**2).sum(axis=2)

    return lambda lams: np.sum([fold(part, test, lams) for part, test in parts], axis=0)
