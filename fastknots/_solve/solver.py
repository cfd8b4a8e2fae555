"""From rows, a term and knots to a curve, under the one guard against overshoot.

The guard has two remedies. Where knots may be added, a gap in which the curve overshoots is crossed straight.
Any curve that is still wild is damped by a penalty on its coefficients' steps.
"""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace
from itertools import pairwise

import numpy as np

from .._base.arrays import Floats
from .._data.predictor import Predictor
from .._data.rows import Rows
from .._model.knots import Knots
from .._model.term import Term
from .._spline.curve import Basis, Curve
from .constrained import Infeasible, constrained
from .lam import best_lam
from .overshoot import CALM, WILD, Extent, overshoots
from .system import FAINT, Solution, System

# The share of RSS that is given up freely to calm a curve, and the excursion that is calmed at any cost.
AFFORDABLE_RSS, TOLERATED_EXCURSION = 0.015, 0.3
# The lams that are tried to calm one, beside the weight of an average row.
DAMPINGS = np.append(FAINT, 10.0 ** np.arange(-12, 6, 0.33))
# An interval with no rows is a hole if it lies in a gap of this many usual spacings. Knots meet in narrower ones.
HOLE_SPACINGS = 6.0
# Straightening one gap moves the curve beside it, so it is checked again up to this many times.
STRAIGHTENINGS = 6


def solve(
    rows: Rows, term: Term, knots: Floats, ends: tuple[float, float] | None = None, extent: Extent | None = None
) -> Solution:
    """ends: the curve's range, where these rows are only part of those that set it. extent: y's, under a loss."""
    return guarded(unguarded(System(rows, term.space, knots, ends), term), extent or Extent.of(rows))


def guarded(solution: Solution, extent: Extent) -> Solution:
    """The same, or a damped one where it is wild."""
    system, term, extent = solution.system, solution.term, extent.widened(solution.term.constraints)
    far = extent.excursion(solution.curve)
    if far > WILD or (far > CALM and not term.penalty and (system.singular or _has_hole(system.rows, system.basis))):
        return _damped(system, term, extent)
    return solution


def unguarded(system: System, term: Term) -> Solution:
    """The term's fit, however wild. Coefficients that nothing determines follow their neighbours."""
    if term.penalty and term.penalty.lam is None:
        term = term.at(best_lam(system, term.penalty.rows(system.basis), term.penalty.criterion))
    extra = term.penalty_rows(system.basis)
    if not extra and system.singular:
        term = replace(term, damping=FAINT)
        extra = term.penalty_rows(system.basis)
    return Solution(system, constrained(system, system.trial(*extra), term.constraints), term)


def straightened(rows: Rows, term: Term, knots: Knots, max_sd: float = np.inf) -> tuple[Knots, Solution]:
    """The knots and their fit, with a straight crossing of each gap where the curve overshoots.

    max_sd: the most that the noise excuses. Under a link, one rare event has a huge working residual.
    """
    for _ in range(STRAIGHTENINGS):
        knots = with_room(rows, term, knots)
        solution = unguarded(System(rows, term.space, positions(rows, term, knots)), term)
        gaps = _overshoots(solution, min(solution.variance**0.5, max_sd))
        if term.constraints.min_width or term.space.jumps:
            break
        if len(gaps) and term.space.fixed:  # The user's own knots may well turn the curve.
            gaps = gaps[np.diff(np.searchsorted(term.space.fixed, gaps, "right"))[:, 0] == 0]
        if not len(gaps) or not len(gaps := gaps[~np.isin(gaps[:, 0], knots.crossed[:, 0])]):
            break
        knots, before = knots._replace(crossed=np.vstack([knots.crossed, gaps])), knots
    else:
        return before, solution
    return knots, solution


def positions(rows: Rows | Predictor, term: Term, knots: Knots) -> Floats:
    return term.space.completed(knots.positions(term.degree, term.space.ends(rows.ends)))


def with_room(rows: Rows, term: Term, knots: Knots) -> Knots:
    """Points to pass through may need knots of their own. With `degree` at each, straight lines can join them."""
    if not term.constraints.through:
        return knots
    low, high = term.space.ends(rows.ends)
    places = np.unique([x for x, _ in term.constraints.through if low < x < high])
    for repeats in range(term.degree + 1 if len(places) else 0):
        apart = Knots(
            knots.searched[~np.isin(knots.searched, places)], knots.fixed[~np.isin(knots.fixed, places)], knots.crossed
        )
        more = apart._replace(fixed=np.append(apart.fixed, np.repeat(places, repeats))) if repeats else knots
        with suppress(Infeasible):
            unguarded(System(rows, term.space, positions(rows, term, more)), term.plain)
            return more
    return knots


def _overshoots(solution: Solution, sd: float) -> Floats:
    """Of any of its columns."""
    x, period, (basis, c) = solution.system.rows.x, solution.term.space.period, solution.curve
    if c.ndim == 1:
        return overshoots(x, solution.table, sd, period)
    return np.unique(np.vstack([overshoots(x, Curve(basis, column).table(), sd, period) for column in c.T]), axis=0)


def _has_hole(rows: Rows, basis: Basis) -> bool:
    breaks = basis.breaks
    row = np.searchsorted(rows.x, breaks[:-1])
    after = row[row == np.append(row[1:], len(rows.x))]
    x = np.concatenate([breaks[:1], rows.x, breaks[-1:]])  # A fold or one of many series may lack the end rows.
    return bool(len(after) and (x[after + 1] - x[after]).max() > HOLE_SPACINGS * np.median(np.diff(x)))


def _damped(system: System, term: Term, extent: Extent) -> Solution:
    """With the least damping that makes the curve calm, or as nearly so as is cheap."""
    solutions = (unguarded(system, replace(term, damping=float(lam))) for lam in DAMPINGS if lam >= term.damping)
    affordable = None
    for solution, following in pairwise(solutions):
        affordable = affordable or system.excess(solution.trial.c) + AFFORDABLE_RSS * system.least_rss
        far = extent.excursion(solution.curve)
        if far <= CALM or (far <= TOLERATED_EXCURSION and system.excess(following.trial.c) > affordable):
            return solution
    return unguarded(system, replace(term, damping=float(DAMPINGS[-1])))
