"""Choosing a penalty's multiplier."""

from collections.abc import Callable
from math import log

import numpy as np

from .._base.arrays import Floats
from .._data.rows import Rows
from .._model.criteria import Criterion, size_charge
from .._spline.curve import Curve
from .._spline.penalties import Band
from .system import System

# The scan takes steps of this many decades. GCV's minima are wider.
STEP = 0.5
# It runs this many decades past the lams at which single rows of the penalty weigh as much as the data.
MARGIN = 7
# Dips that get a closer look, the points of each look, and the looks. Each narrows the step by POINTS // 2.
DIPS, POINTS, LOOKS = 2, 7, 4
_LOOK = np.linspace(1, -1, POINTS)  # The smoothest of equals comes first.
# The same margin and step for a scan whose judge has one broad dip.
SCAN_MARGIN, COARSE_STEP = 5.0, 1.0
# REML's lam gives way to a lighter one whose score is better by this much.
REML_MISS = 10.0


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
        near = centres[:, None] + reach * _LOOK
        values = judge(10.0 ** near.ravel()).reshape(near.shape)
        centres, reach = near[np.arange(len(near)), values.argmin(axis=1)], reach / (POINTS // 2)
    return float(10.0 ** centres[values.min(axis=1).argmin()])


def reml_lam(system: System, penalty: Band, rank: int, inflation: float) -> tuple[float, float]:
    """The lam of the greatest restricted likelihood, and its edf. rank: the penalty's.

    Correlated rows count as fewer, by the `inflation` of their variance.
    """
    rows, tried = system.rows, dict[float, tuple[float, float]]()
    floor, free = rows.floor(rows.total), max(rows.n / inflation - 2, 1.0)

    def deviances(lams: Floats) -> Floats:
        ladder = system.ladder(penalty, lams)
        rss = np.maximum(system.least_rss + ladder.excess, floor)
        for lam, one, edf in zip(lams.tolist(), rss.tolist(), ladder.edf.tolist()):
            tried[lam] = rows.n * log(one) + inflation * size_charge(rows.n, edf, 0, 3), edf
        return free * np.log(rss + lams * ladder.roughness) + ladder.logdet - rank * np.log(lams)

    lam = _scanned(system, penalty, deviances)
    # The prior suits no short cycle, which REML then takes for noise. The default's criterion has no such prior.
    lighter = min((one for one in tried if one <= lam), key=tried.__getitem__)
    lam = lighter if tried[lighter][0] < tried[lam][0] - REML_MISS else lam
    return lam, tried[lam][1]


def _scanned(system: System, penalty: Band, judge: Callable[[Floats], Floats]) -> float:
    """The best lam of a coarse scan, and then of a fine one around that."""
    coarse = powers(system, penalty, SCAN_MARGIN, COARSE_STEP)
    fine = coarse[np.argmin(judge(10.0**coarse))] + COARSE_STEP * 0.75 * _LOOK[::-1]
    return float((lams := 10.0**fine)[np.argmin(judge(lams))])


def levels_lam(rows: Rows, variance: float) -> float:
    """`reml_lam` for a factor's levels, whose effects are drawn from one normal law, at a known variance."""
    lams = np.median(rows.w) * 10.0 ** np.arange(-SCAN_MARGIN, SCAN_MARGIN, COARSE_STEP / 10)[:, None]
    precisions = 1 / (1 / lams + 1 / rows.w)
    misses = rows.y - (precisions @ rows.y / precisions.sum(axis=1))[:, None]
    deviances = (precisions * misses**2 / variance - np.log(precisions)).sum(axis=1) + np.log(precisions.sum(axis=1))
    return float(lams[np.argmin(deviances), 0])


def closest_lam(system: System, penalty: Band, target: Rows) -> float:
    """The lam whose curve comes closest to the target's rows."""

    def distances(lams: Floats) -> Floats:
        curves = Curve(system.basis, system.ladder(penalty, lams).c[:, :, 0].T + system.level)
        return target.w @ (curves(target.x) - target.y[:, None]) ** 2

    return _scanned(system, penalty, distances)


def _judge(system: System, penalty: Band, criterion: Criterion) -> Callable[[Floats], Floats]:
    floor, n, basis = system.rows.floor(), system.rows.n, system.basis

    def judge(lams: Floats) -> Floats:
        ladder = system.ladder(penalty, lams)
        fits = zip(np.maximum(system.least_rss + ladder.excess, floor).tolist(), ladder.edf.tolist())
        return np.array([criterion.value(rss, n, edf, len(basis.knots), basis.degree) for rss, edf in fits])

    return judge


def _held_out(system: System, penalty: Band, folds: int) -> Callable[[Floats], Floats]:
    basis = system.basis
    parts = [(System(train, system.space, basis.knots, basis.ends), test) for train, test in system.rows.folds(folds)]

    def fold(part: System, test: Rows, lams: Floats) -> Floats:
        c = (part.ladder(penalty, lams).c + part.level).transpose(1, 0, 2)
        misses = Curve(basis, c)(test.x) - test.columns[:, None]
        return test.w @ (misses**2).sum(axis=2)

    return lambda lams: np.sum([fold(part, test, lams) for part, test in parts], axis=0)
