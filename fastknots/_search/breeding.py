"""The genetic algorithm for many knots. Its parents are annealed, since breeding random sets adds nothing there."""

from collections.abc import Sequence

import numpy as np

from .._base.arrays import Floats
from .moves import CAREFUL, CLOSE, HEAT, ROUGH, Found, Mover, best_of, price_at
from .settings import Settings

# Annealing's sweeps: three times as many gain about 1% of RSS, which is worth its time up to that many knots.
SWEEPS, FEWEST_SWEEPS, FULL_SWEEPS_TO = 1000, 300, 600
# Parents, unless `restarts` sets their number, and the share of the sweeps that each gets.
PARENTS, PARENT_SWEEPS = 8, 0.5
# Beyond this many knots there are fewer parents and generations, in proportion, since each takes seconds.
FULL_EFFORT_TO = 1000
# Parents and mutants come in pairs, annealed from these heats. The hotter one differs more, and is worse as a whole.
HEATS = 0.25, 0.7
# A mutation's share of the sweeps.
MUTATION_SWEEPS = 0.3
# Breeding stops once a generation gains less than this share of the RSS.
WORTHWHILE = 3e-4


def sweeps(count: int) -> int:
    return max(int(SWEEPS * min(FULL_SWEEPS_TO / count, 1) ** 0.5), FEWEST_SWEEPS)


def bred(mover: Mover, count: int, settings: Settings, starts: Sequence[Floats]) -> Found:
    """The best set is crossed with the other parents, and then in each generation with two mutants of itself."""
    land, crew, rng = mover.land, mover.crew, mover.rng
    stages = mover.prune(mover.dense(count), count, CAREFUL)
    best, price = best_of([mover.resize(stages[-1], count), *map(mover.scored, starts)]), price_at(stages, count)

    def annealed(number: int, share: float, fresh: bool, heats: Sequence[float] = HEATS) -> list[Found]:
        nonlocal price

        def run(task: tuple[int, Mover]) -> tuple[Found, float]:
            i, own = task
            start = own.prune(own.dense(count), count, CAREFUL)[-1] if fresh and i else best
            found = own.anneal(start, price, round(share * sweeps(count)), count=count, heat=heats[i % 2])
            return own.descend(found, ROUGH), own.price

        results, prices = zip(*crew.map(run, [(i, Mover(land, crew, rng)) for i in range(number)], "annealing"))
        price = float(np.median(prices))
        return list(results)

    def offspring(others: list[Found], crosses: bool) -> Found:
        child = best_of([best, *(mover.resize(other, count) for other in others)])
        for other in [*others, best] if crosses else []:
            child = mover.cross(child, other)
        return mover.descend(child, ROUGH)

    effort = min(FULL_EFFORT_TO / count, 1.0)
    if not settings.generations or not best.score < np.inf:
        return mover.descend(offspring(annealed(1, 1.0, True, [HEAT]), False), CLOSE)
    parents = annealed(settings.restarts or max(round(PARENTS * effort), 2), PARENT_SWEEPS, True)
    best = offspring(parents, settings.crossover > 0)
    for _ in crew.each(range(round(settings.generations * effort) if settings.mutation else 0), "breeding"):
        before, best = best, offspring(annealed(2, MUTATION_SWEEPS, False), settings.crossover > 0)
        if land.rss(best.score) > (1 - WORTHWHILE) * land.rss(before.score):
            break
    return mover.descend(best, CLOSE)
