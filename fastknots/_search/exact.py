"""The last digits of knots on data with no noise. Scores are differences of sums and run out before them."""

import numpy as np

from .._base.arrays import Floats
from .._base.threads import Crew
from .._solve.solver import solve
from .landscape import Landscape
from .moves import Found
from .restarts import FEW_KNOTS

# Fits that leave less than this share of y's sum of squares are refined, if rows times knots stay under that.
NEARLY_EXACT, MAX_WORK = 1e-9, 400_000
# Steps at most. They end sooner if one leaves more than that share of the residuals' norm.
STEPS, STALLED = 12, 0.9
# The difference step, as a share of a knot's wider interval, and the least singular value that a step trusts.
NUDGE, TRUSTED = 1e-6, 1e-7


def finished(land: Landscape, found: Found, crew: Crew) -> Floats:
    """The knots in x's own units. A nearly exact fit first takes Gauss-Newton steps on true residuals."""
    rows, degree, knots = land.rows, land.degree, land.outward(found.knots)
    small = 0 < found.size <= FEW_KNOTS and found.size * len(rows.x) <= MAX_WORK and rows.y.ndim == 1
    if not (small and degree and not land.formula.penalty and land.rss(found.score) < NEARLY_EXACT * land.unit):
        return knots
    reach, root = land.problem.reach[0], np.sqrt(rows.w)

    def residuals(trial: Floats) -> Floats:
        return root * (rows.y - solve(rows, land.model.plain, trial).curve(rows.x))

    def allowed(trial: Floats) -> bool:
        cuts = np.concatenate([[0], np.searchsorted(rows.x, trial), [len(rows.x)]])
        inside = rows.x[0] < trial[0] and trial[-1] < rows.x[-1]
        return bool(inside and (np.diff(trial) >= 0).all() and (cuts[1:] >= reach[cuts[:-1]]).all())

    now = residuals(knots)
    for _ in crew.each(range(STEPS), "refining"):
        gaps = np.diff(np.concatenate([rows.x[:1], knots, rows.x[-1:]]))
        nudges = np.diag(NUDGE * np.where(gaps[1:] > gaps[:-1], gaps[1:], -gaps[:-1]))
        moved = [(knots + nudge - knots).sum() for nudge in nudges]
        slopes = np.array([residuals(knots + nudge) - now for nudge in nudges]).T
        step = np.linalg.lstsq(slopes, -now, rcond=TRUSTED)[0] * moved
        trials = [trial for trial in (knots + step, knots + step / 4) if allowed(trial)]
        best = min(trials, key=lambda trial: np.linalg.norm(residuals(trial)), default=knots)
        before, after = np.linalg.norm(now), residuals(best)
        if np.linalg.norm(after) < before:
            knots, now = best, after
        if not np.linalg.norm(now) < STALLED * before:
            break
    return knots
