"""Choosing a penalty's multiplier."""

from collections.abc import Callable
from math import comb, floor, log10, pi

import numpy as np

from .._base.arrays import Floats
from .._data.rows import Rows
from .._kernels.charges import size_charges
from .._model.criteria import Criterion
from .._spline.curve import Curve
from .._spline.penalties import Band
from .system import System

# The scan takes steps of this many decades. GCV's minima are wider.
STEP = 0.5
# It starts this many decades below the lams at which single rows of the penalty weigh as much as the data.
MARGIN = 7
# It ends this many past the lam that halves the gentlest curve which is penalised.
FULL_MARGIN = 3.0
# Dips that get a closer look, and the points of each look.
DIPS, POINTS = 2, 13
_LOOK = np.linspace(1, -1, POINTS)  # The smoothest of equals comes first.
# The lighter margin and the step of a scan whose judge has one broad dip.
SCAN_MARGIN, COARSE_STEP = 4.0, 1.0
_FINE = COARSE_STEP * np.linspace(-0.75, 0.75, 7)
# REML's lam gives way to a lighter one whose score is better by this much.
REML_MISS = 10.0


def powers(system: System, penalty: Band, margin: float, step: float) -> Floats:
    """Powers of ten from no smoothing to full smoothing, which takes more for each further coefficient."""
    norms, size, order = np.square(penalty.values).sum(axis=1), system.basis.size, penalty.values.shape[1] - 1
    norms, usual = norms[norms > 0], float(system.rows.w.sum()) / size
    # The least eigenvalue of differences of that order, whose rows have this norm.
    gentlest = float(norms.min()) / comb(2 * order, order) * ((order + 1) * pi / (2 * size)) ** (2 * order)
    return np.arange(floor(log10(usual / norms.max())) - margin, log10(usual / gentlest) + FULL_MARGIN, step)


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
    dips = dips[np.argsort(values[dips], kind="stable")[:DIPS]]
    # Between two steps a dip is no deeper than its neighbours are high.
    depths = np.maximum(padded[dips], padded[dips + 2]) - values[dips]
    near = grid[dips[values[dips] - depths <= values[dips[0]]], None] + STEP * _LOOK
    values = judge(10.0 ** near.ravel()).reshape(near.shape)
    dip = values.min(axis=1).argmin()
    return float(10.0 ** _vertex(near[dip], values[dip]))


def _vertex(places: Floats, values: Floats) -> float:
    """Of the parabola through the least of some evenly spaced values and its neighbours, if it has both."""
    least = int(values.argmin())
    if not 0 < least < len(values) - 1 or not np.isfinite(values).all():
        return float(places[least])
    before, after = values[least - 1] - values[least], values[least + 1] - values[least]
    return float(places[least] + (places[1] - places[0]) * (before - after) / (2 * (before + after)))


def reml_lam(system: System, penalty: Band, rank: int, inflation: float) -> tuple[float, float]:
    """The lam of the greatest restricted likelihood, and its edf. rank: the penalty's.

    Correlated rows count as fewer, by the `inflation` of their variance.
    """
    rows, tried = system.rows, list[tuple[Floats, Floats, Floats]]()
    least, free = rows.floor(rows.total), max(rows.n / inflation - 2, 1.0)

    def deviances(lams: Floats) -> Floats:
        ladder = system.ladder(penalty, lams)
        rss = np.maximum(system.least_rss + ladder.excess, least)
        tried.append((lams, rss, ladder.edf))
        return free * np.log(rss + lams * ladder.roughness) + ladder.logdet - rank * np.log(lams)

    lam = _scanned(system, penalty, deviances)
    # The prior suits no short cycle, which REML then takes for noise. The default's criterion has no such prior.
    lams, rss, edf = np.concatenate(tried, axis=1)
    scores = rows.n * np.log(rss) + inflation * size_charges(float(rows.n), edf, 0 * edf, False)
    best = np.where(lams < lam, scores + REML_MISS, np.where(lams == lam, np.minimum(scores, 1e300), np.inf)).argmin()
    return float(lams[best]), float(edf[best])


def _scanned(system: System, penalty: Band, judge: Callable[[Floats], Floats]) -> float:
    """The best lam of a coarse scan, and then of a fine one around that."""
    coarse = powers(system, penalty, SCAN_MARGIN, COARSE_STEP)
    lams = 10.0 ** (coarse[judge(10.0**coarse).argmin()] + _FINE)
    return float(lams[judge(lams).argmin()])


def lam_of_edf(system: System, penalty: Band, edf: float) -> float:
    """Nearly the lam that leaves so many degrees of freedom."""
    coarse = powers(system, penalty, SCAN_MARGIN, COARSE_STEP)
    return float(10.0 ** np.interp(-edf, -system.ladder(penalty, 10.0**coarse).edf, coarse))


def levels_lam(rows: Rows, variance: float | None) -> float:
    """`reml_lam` for a factor's levels, whose effects are drawn from one normal law, beside the rows' covariates.

    variance: the noise's, where the rows can't show it.
    """
    from scipy.optimize import minimize_scalar

    means, within = rows.covariates or (np.empty((len(rows.x), 0)), np.zeros((1, 1)))
    columns = np.column_stack([np.ones(len(rows.x)), means, rows.y - rows.w @ rows.y / rows.w.sum()])
    within, usual = np.pad(within, (1, 0)), float(np.median(rows.w))
    within[-1, -1] = rows.scatter + rows.floor(rows.total)

    def deviance(power: float) -> float:
        precisions = 1 / (1 / (usual * 10.0**power) + 1 / rows.w)
        products = columns.T * precisions @ columns + within
        sizes, directions = np.linalg.eigh(products[:-1, :-1])
        sizes = np.maximum(sizes, 1e-14 * sizes[-1])
        rss = max(products[-1, -1] - (products[-1, :-1] @ directions) ** 2 @ (1 / sizes), 1e-300)
        misfit = rss / variance if variance else (rows.n - len(sizes)) * np.log(rss)
        return float(misfit + np.log(sizes).sum() - np.log(precisions).sum())

    coarse = min(np.arange(-MARGIN, MARGIN, COARSE_STEP), key=deviance)
    best = minimize_scalar(deviance, bounds=(coarse - COARSE_STEP, coarse + COARSE_STEP), options={"xatol": 1e-3})
    return usual * 10.0 ** float(best.x)


def closest_lam(system: System, penalty: Band, target: Rows) -> float:
    """The lam whose curve comes closest to the target's rows."""

    def distances(lams: Floats) -> Floats:
        curves = Curve(system.basis, system.ladder(penalty, lams).c[:, :, 0].T + system.level)
        return target.w @ (curves(target.x) - target.y[:, None]) ** 2

    return _scanned(system, penalty, distances)


def _judge(system: System, penalty: Band, criterion: Criterion) -> Callable[[Floats], Floats]:
    least, n, basis = system.rows.floor(), system.rows.n, system.basis

    def judge(lams: Floats) -> Floats:
        ladder, counts = system.ladder(penalty, lams), np.full(len(lams), float(len(basis.knots)))
        rss = np.maximum(system.least_rss + ladder.excess, least)
        return criterion.values(rss, n, ladder.edf, counts, system.space)

    return judge


def _held_out(system: System, penalty: Band, folds: int) -> Callable[[Floats], Floats]:
    basis = system.basis
    parts = [(System(train, system.space, basis.knots, basis.ends), test) for train, test in system.rows.folds(folds)]

    def fold(part: System, test: Rows, lams: Floats) -> Floats:
        c = (part.ladder(penalty, lams).c + part.level).transpose(1, 0, 2)
        misses = Curve(basis, c)(test.x) - test.columns[:, None]
        return test.w @ (misses**2).sum(axis=2)

    return lambda lams: np.sum([fold(part, test, lams) for part, test in parts], axis=0)
