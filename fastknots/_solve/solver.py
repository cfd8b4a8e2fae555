"""`solve`: the only way from knots to a curve."""

from dataclasses import replace

import numpy as np

from .._base.arrays import Floats
from .._data.rows import Rows
from .._model.model import Model, Penalty
from .._spline.curve import Basis, Curve
from .._spline.penalties import Band, steps
from .lam import best_lam
from .swings import CALM, WILD, excursion
from .system import FAINT, Solution, System, Trial

# The share of RSS that is given up freely to calm a curve, and the excursion that is calmed at any cost.
COST, TOLERATED = 0.015, 0.3
# The lams that are tried to calm one, beside the weight of an average row.
CALMING = np.append(FAINT, 10.0 ** np.arange(-13, 6, 0.25))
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
    trial = system.trial(*extra)
    if (not extra and system.singular) or _strays(system, system.curve(trial.c), bool(extra)):
        lam = _calming(system, extra)
        extra.append(steps(system.basis).times(np.sqrt(lam)))
        trial = system.trial(*extra)
        model = model if model.penalty else replace(model, penalty=Penalty("steps", lam))
    return Solution(system.curve(trial.c), system.rss(trial.c), float(trial.edf), model), trial, extra


def is_exact(rows: Rows, solution: Solution) -> bool:
    """It leaves no residuals, and has rows to spare."""
    spare = len(rows.x) - solution.edf - len(solution.curve.basis.knots)
    return spare > 0 and solution.rss <= rows.floor(rows.total() / 10)


def _strays(system: System, curve: Curve, penalised: bool) -> bool:
    far = excursion(system.rows, curve, CALM)
    return far > WILD or (far > CALM and not penalised and _has_hole(system.rows, system.basis))


def _has_hole(rows: Rows, basis: Basis) -> bool:
    breaks = basis.breaks
    row = np.searchsorted(rows.x, breaks[:-1])
    after = row[row == np.append(row[1:], len(rows.x))]
    x = np.concatenate([breaks[:1], rows.x, breaks[-1:]])  # A fold or one of many series may lack the end rows.
    return bool(len(after) and (x[after + 1] - x[after]).max() > HOLE * np.median(np.diff(x)))


def _calming(system: System, extra: list[Band]) -> float:
    """The least lam that makes the curve calm, or as nearly so as is cheap."""
    penalty = steps(system.basis)
    if excursion(system.rows, system.curve(system.trial(*extra, system.faint()).c), CALM) <= CALM:
        return FAINT
    ladder = system.ladder(penalty, CALMING, *extra)
    dear = np.append(ladder.excess[1:] - ladder.excess[0] > COST * system.least_rss, True)
    for lam, c, last in zip(CALMING, ladder.c, dear):
        if excursion(system.rows, system.curve(c), CALM) <= (TOLERATED if last else CALM):
            return float(lam)
    return float(CALMING[-1])
