"""The fewest knots that keep the RSS within a tolerance."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from .._base.arrays import Floats, Ints
from .._base.checks import MAX_KNOTS
from .._model.knots import Knots
from .._search.best import best_set
from .._search.breeding import sweeps
from .._search.optimiser import CAREFUL, CLOSE, HASTY, ROUGH, Optimiser, price_at
from .._search.path import DEPTH
from .._search.rules import interpolating
from .._search.settings import FEW_KNOTS, Search
from .._search.shelf import KnotSet
from .._solve.solver import positions, solve, straightened, unguarded
from .._solve.system import Solution, System
from .job import Job
from .selector import Selection, Selector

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
# Rounds in which rows that are still missed are joined to their neighbours, before all rows are.
JOININGS = 30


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
    """`limit` is on the scale of the user's weights, which is `scale` times that of the rows'.

    `least` is the RSS that an interpolating spline may leave. The search aims `lower` below the limit.
    """

    limit: float
    search: Search
    scale: float
    least: float
    lower: float = 0.0
    free_count: ClassVar[bool] = True

    def select(self, job: Job) -> Selection:
        aim = max(self.limit / self.scale, self.least) - self.lower
        optimiser = job.optimiser(self.search.min_points)

        def misses(solution: Solution) -> Ints:
            if solution.rss <= aim:
                return np.empty(0, np.int64)
            squares = job.rows.w * (job.rows.y - solution.fitted) ** 2
            worst = np.argsort(-squares)
            return worst[: 1 + squares[worst].cumsum().searchsorted(solution.rss - aim)]

        return settled(job, lambda: _within(optimiser, aim, self.scale, self), misses, self.search)

    def retry(self, rss: float) -> Selector | None:
        """Aiming lower each time ends in success or in `Unreachable`."""
        limit = max(self.limit / self.scale, self.least)
        return replace(self, lower=self.lower + 2 * (rss - limit) + ROUNDING[0] * limit) if rss > limit else None


def settled(job: Job, find: Callable[[], Floats], misses: Callable[[Solution], Ints], search: Search) -> Selection:
    """The knots that `find` gives for a tolerance, with straight crossings where their curve overshoots.

    So tight a fit has no rows to spare, and its knots may lie anywhere. Even ones often do better. Where x is too
    uneven for any of those, straight lines join all rows. misses: the rows that keep a curve from the tolerance.
    """
    rows, term = job.rows, job.term
    joined = Selection(Knots(crossed=np.column_stack([rows.x[:-1], rows.x[1:]])), term)

    def holds(selection: Selection) -> bool:
        return not len(misses(solve(rows, term, selection.positions(rows))))

    try:
        selection = Selection(straightened(rows, term, Knots(find()))[0], term)
    except Unreachable:
        if search.min_points <= 1 and rows.exact.all() and term.degree * len(rows.x) <= MAX_KNOTS and holds(joined):
            return joined
        raise
    crossings = len(selection.knots.crossed)
    if crossings and len(rows.x) <= INTERPOLATED * len(selection.positions(rows)):
        even = Selection(straightened(rows, term, Knots(fixed=interpolating(rows.x, term.degree)))[0], term)
        if len(even.knots.crossed) < crossings and holds(even):
            return even
    knots = selection.knots
    for _ in job.pool.each(range(JOININGS), "joining"):
        if not len(missed := misses(solve(rows, term, positions(rows, term, knots)))):
            return Selection(knots, term)
        gaps = np.unique(np.clip([missed - 1, missed], 0, len(rows.x) - 2))
        crossed = np.unique(np.vstack([knots.crossed, joined.knots.crossed[gaps]]), axis=0)
        knots = straightened(rows, term, knots._replace(crossed=crossed))[0]
    return joined


def _within(optimiser: Optimiser, limit: float, scale: float, asked: MaxRss) -> Floats:
    """limit: on the rows' own RSS, which times `scale` is the user's."""
    objective, rows, pool = optimiser.objective, optimiser.objective.rows, optimiser.pool
    if not rows.exact.all():
        limit -= MARGIN * min(limit - objective.spread, MARGIN_BASE * limit)

    def true_rss(found: KnotSet) -> float:
        return unguarded(System(rows, objective.term.space, objective.outward(found.knots)), objective.term).rss

    def meets(found: KnotSet) -> bool:
        return objective.rss(found.score - SCORE_ERROR) <= limit and true_rss(found) <= limit

    if meets(none := optimiser.scored(np.empty(0))):
        return none.knots
    if limit < objective.spread:
        raise unreachable("max_rss", asked.limit, objective.spread * scale, 0)
    start = optimiser.dense()
    if not meets(start):
        start = optimiser.dense(min(optimiser.capacity, MAX_KNOTS) // 2 + 1)
        if not meets(start) and not meets(start := optimiser.descend(optimiser.anneal(start, 0.0, LAST_SWEEPS), CLOSE)):
            raise unreachable("max_rss", asked.limit, true_rss(start) * scale, objective.min_points)
    goal = (limit - objective.spread) / objective.unit
    stages = [start, *optimiser.stages(start, 0, HASTY)]
    needed = min(stage.size for stage in stages if stage.score <= goal or stage is start)
    roomy = min((stage for stage in stages if stage.size >= min(2 * needed, start.size)), key=lambda stage: stage.size)
    stages = [start, *optimiser.stages(roomy, needed // DEPTH, CAREFUL)]
    enough = [stage for stage in reversed(stages) if stage.score <= goal]
    found = next((stage for stage in enough if meets(stage)), start)
    if found.size > FEW_KNOTS:
        annealed = optimiser.descend(
            optimiser.anneal(found, price_at(stages, found.size), sweeps(found.size), score=goal), CLOSE
        )
        for _ in pool.each(range(found.size - annealed.size), "inserting"):
            if meets(annealed):
                found = annealed
                break
            annealed = optimiser.resize(annealed, annealed.size + 1)
    found = fewest(optimiser, found, meets, asked.search)
    if found.size > MAX_KNOTS:
        raise ValueError(f"max_rss={asked.limit:g} needs more than {MAX_KNOTS:,} knots. Use a larger max_rss.")
    return objective.outward(found.knots)


def fewest(optimiser: Optimiser, found: KnotSet, meets: Callable[[KnotSet], bool], search: Search) -> KnotSet:
    """Take knots out while the tolerance holds, with a full search before giving up on a few."""
    step = 1 + found.size // STRIDE
    while found.size > 0:
        fewer = optimiser.descend(optimiser.resize(found, max(found.size - step, 0)), ROUGH)
        if not (met := meets(fewer)) and 0 < fewer.size <= FEW_KNOTS:
            rugged = len(optimiser.objective.x) < RUGGED_ROWS
            fewer = (
                best_set(optimiser, fewer.size, search, [fewer.knots])
                if rugged
                else optimiser.exchange(fewer, PATIENCE)
            )
            met = meets(fewer)
        if met:
            found = fewer
        elif step == 1:
            break
        else:
            step //= 2
    return found
