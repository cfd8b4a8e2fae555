"""`solve`: the only way from knots to a curve."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from .._base.arrays import Floats
from .._data.rows import Rows
from .._model.model import Model, Penalty
from .._spline.curve import Basis, Curve
from .._spline.penalties import Band, steps
from .lam import best_lam
from .limited import limited
from .swings import CALM, WILD, excursion
from .system import FAINT, Solution, System, Trial

# The share of RSS that is given up freely to calm a curve, and the excursion that is calmed at any cost.
COST, TOLERATED = 0.015, 0.3
# The lams that are tried to calm one, beside the weight of an average row.
CALMING = np.append(FAINT, 10.0 ** np.arange(-12, 6, 0.33))
# An interval with no rows is a hole if it lies in a gap of this many usual spacings. Knots meet in narrower ones.
HOLE = 6.0


def solve(rows: Rows, model: Model, knots: Floats, ends: tuple[float, float] | None = None) -> Solution:
    """ends: the curve's range, where these rows are only part of those that set it."""
    return solved(System(rows, model.space, knots, ends), model)[0]


def solved(system: System, model: Model) -> tuple[Solution, Trial, list[Band]]:
    """The model's fit, with its factor and its penalties' rows.

    One that is undetermined or wild, or that strays in a hole, also gets a penalty on its coefficients' steps.
    """
    extra = []
    if model.penalty:
        penalty, lam = model.penalty.rows(system.basis), model.penalty.lam
        model = model.at(lam := best_lam(system, penalty, model.penalty.criterion) if lam is None else lam)
        if lam and len(penalty.first):
            extra = [penalty.times(np.sqrt(lam))]
    trial = None if not extra and system.singular else limited(system, system.trial(*extra), model)
    if trial is None or _strays(system, system.curve(trial.c), bool(extra), model):
        lam = _calming(system, extra, model)
        extra.append(steps(system.basis).times(np.sqrt(lam)))
        trial = limited(system, system.trial(*extra), model)
        model = model if model.penalty else replace(model, penalty=Penalty("steps", lam))
    return Solution(system.curve(trial.c), system.rss(trial.c), float(trial.edf), model), trial, extra


def is_exact(rows: Rows, solution: Solution) -> bool:
    """It leaves no residuals, and has rows to spare."""
    spare = len(rows.x) - solution.edf - len(solution.curve.basis.knots)
    return spare > 0 and solution.rss <= rows.floor(rows.total() / 10)


def _strays(system: System, curve: Curve, penalised: bool, model: Model) -> bool:
    far = _excursion(system.rows, curve, model)
    return far > WILD or (far > CALM and not penalised and _has_hole(system.rows, system.basis))


def _has_hole(rows: Rows, basis: Basis) -> bool:
    breaks = basis.breaks
    row = np.searchsorted(rows.x, breaks[:-1])
    after = row[row == np.append(row[1:], len(rows.x))]
    x = np.concatenate([breaks[:1], rows.x, breaks[-1:]])  # A fold or one of many series may lack the end rows.
    return bool(len(after) and (x[after + 1] - x[after]).max() > HOLE * np.median(np.diff(x)))


def _excursion(rows: Rows, curve: Curve, model: Model) -> float:
    """A bound or a point that lies outside y's range widens it."""
    low, high = model.limits.linked_bounds(model.link)
    forced = [model.link.of(y) for _, y in model.limits.through]
    return excursion(
        rows, curve, CALM, [*forced, *np.clip([rows.y.min(), rows.y.max()], low, high)] if model.limited else []
    )


def _calming(system: System, extra: list[Band], model: Model) -> float:
    """The least lam that makes the curve calm, or as nearly so as is cheap."""
    penalty = steps(system.basis)

    def at(lam: float) -> Floats:
        return limited(system, system.trial(*extra, penalty.times(np.sqrt(lam))), model).c

    c = at(FAINT)
    affordable = system.excess(c) + COST * system.least_rss
    for lam, following in pairwise(CALMING):
        far = _excursion(system.rows, system.curve(c), model)
        if far <= CALM or (system.excess(c := at(following)) > affordable and far <= TOLERATED):
            return float(lam)
    return float(CALMING[-1])
