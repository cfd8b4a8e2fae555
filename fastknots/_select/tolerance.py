"""The fewest knots that keep the RSS within a tolerance."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from .._base.arrays import Floats
from .._base.checks import MAX_KNOTS
from .._data.summary import Summary
from .._search.best import best_set
from .._search.breeding import sweeps
from .._search.moves import CAREFUL, CLOSE, HASTY, ROUGH, Found, Mover, price_at
from .._search.path import DEPTH
from .._search.restarts import FEW_KNOTS
from .._search.rules import interpolating
from .._search.settings import Search
from .._solve.solver import solve
from .._solve.system import Solution, System
from .crossing import calmed, crossing
from .selector import Job, Selection, Selector

# The rounding that an interpolating spline may leave: shares of y's range, and of its size.
ROUNDING = 1e-12, 1e-14
# On cells, the limit is lowered by this share of what the knots must explain, or of that share of itself.
# It leaves room for the nodes' error at knots that lie inside cells, and saves a second search.
MARGIN, MARGIN_BASE = 1e-3, 0.01
# A score may be this much too high, so only a set that misses by more is refused unsolved.
SCORE_ERROR = 1e-9
# Sweeps of annealing for the densest set, before a tolerance is called unreachable.
LAST_SWEEPS = 50
# Knots are taken out one in so many at a time. Fewer at once find a slightly smaller set, slowly.
STRIDE = 200
# Under this many rows a count gets a full search before it is given up, and otherwise one of that patience.
RUGGED_ROWS, PATIENCE = 1000, 10
# A swinging fit is weighed against the interpolant if that takes at most this many times its knots.
INTERPOLATED = 3


class Unreachable(ValueError):
    """No set of knots meets the tolerance."""


def unreachable(name: str, limit: float, least: float, min_points: int) -> Unreachable:
    hint = ", or min_points=0 to allow more knots" if min_points > 1 else ""
    return Unreachable(
        f"{name}={limit:g} can't be met: the least that was reached is {least:.6g}. Use a larger {name}{hint}."
    )


def rounding(y: Floats) -> float:
    """The largest residual that an interpolating spline may leave."""
    return ROUNDING[0] * float(np.ptp(y)) + ROUNDING[1] * float(np.abs(y).max())


@dataclass(frozen=True)
class MaxRss(Selector):
    """`limit` is on the scale of the user's weights. The search aims `lower` below it."""

    limit: float
    search: Search
    lower: float = 0.0
    free_count: ClassVar[bool] = True

    def select(self, job: Job) -> Selection:
        aim = (self._reachable(job.summary) - self.lower) / job.summary.mean_weight
        mover = job.mover(self.search.min_points)
        return settled(job, _within(mover, aim, job.summary.mean_weight, self), lambda fit: fit.rss <= aim)

    def retry(self, summary: Summary, solution: Solution) -> Selector | None:
        """Aiming lower each time ends in success or in `Unreachable`."""
        limit = self._reachable(summary)
        miss = solution.rss * summary.mean_weight - limit
        return replace(self, lower=self.lower + 2 * miss + ROUNDING[0] * limit) if miss > 0 else None

    def _reachable(self, summary: Summary) -> float:
        return max(self.limit, summary.survey.weight * rounding(summary.rows.y) ** 2)


def settled(job: Job, knots: Floats, meets: Callable[[Solution], bool]) -> Selection:
    """The knots that met a tolerance, with straight crossings where their curve swings.

    So tight a fit has no rows to spare, and its knots may lie anywhere. Even ones often do better.
    """
    rows, model = job.summary.rows, job.model
    selection = calmed(rows, model, knots)
    if len(selection.crossed) and len(rows.x) <= INTERPOLATED * len(selection.knots):
        even = calmed(rows, model, interpolating(rows.x, model.degree))
        if len(even.crossed) < len(selection.crossed) and meets(solve(rows, model, even.knots)):
            return even._replace(searched=np.empty(0))
    if len(selection.crossed) and not meets(solve(rows, model, selection.knots)):
        every = np.arange(len(rows.x) - 1)
        return Selection(crossing(rows, knots, model.degree, every), model, searched=np.empty(0), crossed=every)
    return selection


def _within(mover: Mover, limit: float, scale: float, asked: MaxRss) -> Floats:
    """limit: on the rows' own RSS, which times `scale` is the user's."""
    land, rows, crew = mover.land, mover.land.rows, mover.crew
    if not rows.exact.all():
        limit -= MARGIN * min(limit - land.spread, MARGIN_BASE * limit)

    def true_rss(found: Found) -> float:
        system = System(rows, land.model.space, land.outward(found.knots))
        return system.rss(system.unguarded().c)

    def meets(found: Found) -> bool:
        return land.rss(found.score - SCORE_ERROR) <= limit and true_rss(found) <= limit

    if meets(none := mover.scored(np.empty(0))):
        return none.knots
    if limit < land.spread:
        raise unreachable("max_rss", asked.limit, land.spread * scale, 0)
    start = mover.dense()
    if not meets(start):
        start = mover.dense(min(mover.capacity, MAX_KNOTS) // 2 + 1)
        if not meets(start) and not meets(start := mover.descend(mover.anneal(start, 0.0, LAST_SWEEPS), CLOSE)):
            raise unreachable("max_rss", asked.limit, true_rss(start) * scale, land.min_points)
    goal = (limit - land.spread) / land.unit
    stages = [start, *mover.prune(start, 0, HASTY)]
    needed = min(stage.size for stage in stages if stage.score <= goal or stage is start)
    roomy = min((stage for stage in stages if stage.size >= min(2 * needed, start.size)), key=lambda stage: stage.size)
    stages = [start, *mover.prune(roomy, needed // DEPTH, CAREFUL)]
    enough = [stage for stage in reversed(stages) if stage.score <= goal]
    found = next((stage for stage in enough if meets(stage)), start)
    if found.size > FEW_KNOTS:
        annealed = mover.descend(
            mover.anneal(found, price_at(stages, found.size), sweeps(found.size), score=goal), CLOSE
        )
        for _ in crew.each(range(found.size - annealed.size), "inserting"):
            if meets(annealed):
                found = annealed
                break
            annealed = mover.resize(annealed, annealed.size + 1)
    found = fewest(mover, found, meets, asked.search)
    if found.size > MAX_KNOTS:
        raise ValueError(f"max_rss={asked.limit:g} needs more than {MAX_KNOTS:,} knots. Use a larger max_rss.")
    return land.outward(found.knots)


def fewest(mover: Mover, found: Found, meets: Callable[[Found], bool], search: Search) -> Found:
    """Take knots out while the tolerance holds, with a full search before giving up on a few."""
    step = 1 + found.size // STRIDE
    while found.size > 0:
        fewer = mover.descend(mover.resize(found, max(found.size - step, 0)), ROUGH)
        if not (met := meets(fewer)) and 0 < fewer.size <= FEW_KNOTS:
            rugged = len(mover.land.x) < RUGGED_ROWS
            fewer = best_set(mover, fewer.size, search, [fewer.knots]) if rugged else mover.exchange(fewer, PATIENCE)
            met = meets(fewer)
        if met:
            found = fewer
        elif step == 1:
            break
        else:
            step //= 2
    return found
