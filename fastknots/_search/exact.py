"""Knots moved by true residuals: for their last digits on exact data, and under limits that no score can hold."""

import numpy as np

from .._base.arrays import Floats
from .._base.threads import ThreadPool
from .._data.rows import Rows
from .._model.term import Term
from .._solve.solver import solve
from .._spline.circle import around
from .objective import Objective
from .settings import FEW_KNOTS
from .shelf import KnotSet

# Fits that leave less than this share of y's sum of squares are refined, if rows times knots stay under that.
NEARLY_EXACT, MAX_WORK = 1e-9, 400_000
# Steps at most. They end sooner if one leaves more than that share of the residuals' norm.
STEPS, STALLED = 12, 0.9
# A step moves a knot at most this share of the way to its neighbour, and these shares of it are tried.
STRIDE, SHARES = 0.45, (1.0, 0.3, 0.1)
# The difference step, as a share of a knot's wider interval, and the least singular value that a step trusts.
NUDGE, TRUSTED = 1e-6, 1e-7


def finished(objective: Objective, found: KnotSet, pool: ThreadPool) -> Floats:
    """The knots in x's own units. A nearly exact fit first takes Gauss-Newton steps on true residuals."""
    rows, knots = objective.rows, objective.outward(found.knots)
    small = 0 < found.size <= FEW_KNOTS and found.size * len(rows.x) <= MAX_WORK and rows.y.ndim == 1
    is_plain = not (objective.formula.penalty or objective.formula.profiled)
    if small and is_plain and objective.rss(found.score) < NEARLY_EXACT * objective.unit:
        return polished(rows, Term(objective.term.space), knots, objective.problem.reach[0], pool, STALLED)
    return knots


def polished(rows: Rows, term: Term, knots: Floats, reach: np.ndarray, pool: ThreadPool, stalled: float) -> Floats:
    """Gauss-Newton on the model's own residuals, which may be under limits that no score can hold.

    reach: see `reach_of`. It ends when a step leaves more than `stalled` of the residuals' norm.
    """
    period, (low, high) = term.space.period, term.space.ends(rows.ends)

    def wrapped(trial: Floats) -> Floats:
        return around(trial, period) if period else trial

    def residuals(trial: Floats) -> Floats:
        solution = solve(rows, term, wrapped(trial))
        return solution.system.residuals(solution.trial.c)[:, 0]

    def allowed(trial: Floats) -> bool:
        cuts = np.searchsorted(rows.x, wrapped(trial))
        cuts = cuts if period else np.concatenate([[0], cuts, [len(rows.x)]])
        inside = trial[-1] - trial[0] < period if period else rows.x[0] < trial[0] and trial[-1] < rows.x[-1]
        return bool(inside and (np.diff(trial) >= 0).all() and (cuts[1:] >= reach[cuts[:-1]]).all())

    if term.space.jumps or not (term.degree and len(knots)):
        return knots
    now = residuals(knots)
    for _ in pool.each(range(STEPS), "refining"):
        gaps = np.diff(np.concatenate([[min(low, knots[0])], knots, [max(high, knots[-1])]]))
        nudges = np.diag(NUDGE * np.where(gaps[1:] > gaps[:-1], gaps[1:], -gaps[:-1]))
        moved = [(knots + nudge - knots).sum() for nudge in nudges]
        slopes = np.array([residuals(knots + nudge) - now for nudge in nudges]).T
        step = np.linalg.lstsq(slopes, -now, rcond=TRUSTED)[0] * moved
        step = np.clip(
            step, -STRIDE * gaps[:-1] - (period or 0) / len(rows.x), STRIDE * gaps[1:] + (period or 0) / len(rows.x)
        )
        before = np.linalg.norm(now)
        for trial in (knots + share * step for share in SHARES):
            if allowed(trial) and np.linalg.norm(after := residuals(trial)) < before:
                knots, now = trial, after
                break
        if not np.linalg.norm(now) < stalled * before:
            break
    return wrapped(knots)
