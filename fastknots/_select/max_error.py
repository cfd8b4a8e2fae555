"""The fewest knots that keep every residual within a tolerance."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from .._base.arrays import Floats, Ints
from .._base.checks import MAX_KNOTS
from .._search.objective import Objective
from .._search.optimiser import CAREFUL, Optimiser, price_at
from .._search.settings import FEW_KNOTS, Search
from .._search.shelf import KnotSet
from .._solve.solver import unguarded
from .._solve.system import Solution, System
from .job import Job
from .selector import Selection, Selector
from .tolerance import INTERPOLATED, fewest, rounding, settled, unreachable

# Rounds of reweighting, the sweeps of annealing in each, and rounds of insertion after it. More save few knots.
ROUNDS, ROUND_SWEEPS, REPAIRS = 14, 40, 30
# Normal errors reach about this many times their root mean square, which tells the count to start from.
PEAK = 3.0
# Every so many stages of the pruning are tried as they are.
TRIED = 3
# An interval that misses gains weight by this times its miss, up to that factor. Faster gains overshoot.
GAIN, MAX_GAIN = 1.3, 2.5
# An interval with room loses up to this share of its weight, and a row that misses gains that factor.
LOSS, ROW_GAIN = 0.15, 1.5
# The range of the weights. A wider one costs the scores their digits.
BOOSTS = 1e-3, 1e4


@dataclass(frozen=True)
class MaxError(Selector):
    limit: float
    search: Search
    envelope: tuple[Floats, Floats]  # The least and greatest y at each row.
    free_count: ClassVar[bool] = True

    def select(self, job: Job) -> Selection:
        rows, (low, high) = job.rows, self.envelope

        def misses(solution: Solution) -> Ints:
            """The worst of each run."""
            fitted = solution.curve(rows.x)
            errors = np.maximum(high - fitted, fitted - low)
            return np.flatnonzero((errors > max(self.limit, rounding(rows.y))) & _is_peak(errors))

        return settled(
            job, lambda: _within(job.optimiser(self.search.min_points), self.envelope, self), misses, self.search
        )


def _within(optimiser: Optimiser, envelope: tuple[Floats, Floats], asked: MaxError) -> Floats:
    """envelope: the least and greatest y at each row.

    Least squares spreads its error unevenly. Each round weighs the rows more where the residuals are
    too large and less where there is room, anneals the knots, and inserts more until the limit holds.
    """
    objective, rows, pool, least = optimiser.objective, optimiser.objective.rows, optimiser.pool, np.inf
    x, limit = rows.x, max(asked.limit, rounding(rows.y))

    def errors(knots: Floats) -> Floats:
        nonlocal least
        system = System(rows, objective.term.space, objective.outward(knots))
        fitted = unguarded(system, objective.term).curve(x)
        worst = np.maximum(envelope[1] - fitted, fitted - envelope[0])
        least = min(least, worst.max())
        return worst

    def meets(found: KnotSet) -> bool:
        return found.score < np.inf and errors(found.knots).max() <= limit

    if meets(none := optimiser.scored(np.empty(0))):
        return none.knots
    if (ties := float((envelope[1] - envelope[0]).max()) / 2) > limit:
        raise unreachable("max_error", asked.limit, ties, 0)
    stages = optimiser.stages(optimiser.dense(), 0, CAREFUL)
    fair = [stage for stage in stages if stage.score * objective.unit <= len(x) * np.mean(rows.w) * (limit / PEAK) ** 2]
    found = fair[-1] if fair else stages[0]
    price, boost, unit = price_at(stages, found.size) * objective.unit, np.ones(len(x)), objective
    best = next((stage for stage in fair[::-TRIED] if meets(stage)), None)
    for _ in pool.each(range(ROUNDS), "reweighting"):
        weighted = Optimiser(unit, pool, optimiser.rng)
        found = weighted.anneal(weighted.scored(found.knots), price / (unit.unit or 1.0), ROUND_SWEEPS, most=MAX_KNOTS)
        worst = errors(found.knots)
        repaired = _repaired(optimiser, found.knots, worst, errors, limit, best.size if best else MAX_KNOTS + 1)
        best = repaired or best
        cuts = np.unique(np.append(0, np.searchsorted(objective.x, found.knots)))
        ratio = np.maximum.reduceat(worst, cuts) / max(limit, 1e-300)
        change = np.repeat(
            np.where(ratio > 1, np.minimum(GAIN * ratio, MAX_GAIN), 1 - LOSS * (1 - ratio)), np.diff([*cuts, len(x)])
        )
        boost = np.clip(boost * change * np.where(worst > limit, ROW_GAIN, 1.0), *BOOSTS)
        unit = Objective(rows._replace(w=rows.w * boost), objective.term, objective.min_points)
    if best is None and objective.min_points <= 1 and objective.term.degree and INTERPOLATED * found.size < len(x):
        return objective.outward(found.knots)  # What they miss is too sharp for knots between rows, and gets joined.
    if best is None:
        best = optimiser.dense(min(optimiser.capacity, MAX_KNOTS) // 2 + 1)
        if not meets(best):
            raise unreachable("max_error", asked.limit, least, objective.min_points)
    return objective.outward((fewest(optimiser, best, meets, asked.search) if best.size <= FEW_KNOTS else best).knots)


def _is_peak(errors: Floats) -> np.ndarray:
    padded = np.pad(errors, 1)
    return (errors >= padded[:-2]) & (errors >= padded[2:])


def _repaired(
    optimiser: Optimiser, knots: Floats, worst: Floats, errors: Callable[[Floats], Floats], limit: float, beat: int
) -> KnotSet | None:
    """Split the intervals with the largest errors until none is too large, if that takes fewer than `beat` knots."""
    x, reach = optimiser.objective.x, optimiser.objective.problem.reach
    for _ in optimiser.pool.each(range(REPAIRS), "inserting"):
        if len(knots) >= beat:
            break
        if worst.max() <= limit:
            return optimiser.scored(knots)
        cuts = np.concatenate([[0], np.searchsorted(x, knots), [len(x)]])
        peak = np.maximum.reduceat(worst, cuts[:-1]) * (cuts[1:] > cuts[:-1])
        first = np.maximum(reach[0, cuts[:-1]], cuts[:-1] + 1)
        last = np.minimum(reach[1, cuts[1:]], cuts[1:] - 1)
        splittable = np.flatnonzero(first <= last)
        if not len(splittable):
            break
        # One knot helps its neighbours too, so only the worst of each run is split, or the nearest that can be.
        bad = np.flatnonzero((peak > limit) & _is_peak(peak))
        which = np.unique(splittable[np.round(np.interp(bad, splittable, np.arange(len(splittable)))).astype(int)])
        at = (first[which] + last[which]) // 2
        knots = np.sort(np.append(knots, (x[at - 1] + x[at]) / 2))
        worst = errors(knots)
    return None
