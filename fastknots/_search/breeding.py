"""The genetic algorithm for many knots. Its parents are annealed, since breeding random sets adds nothing there."""

from collections.abc import Sequence

import numpy as np

from .._base.arrays import Floats
from .optimiser import CAREFUL, CLOSE, HEAT, ROUGH, Optimiser, price_at
from .settings import FEW_KNOTS, Settings
from .shelf import KnotSet, best_of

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
# In the last step for a chosen count of few knots, so many failed exchanges end it. Breaks' places are read.
PATIENCE, BREAK_PATIENCE = 1, 10
# For many knots: the generations that one annealed mutant stands for, and its sweeps.
GENERATIONS_PER_MUTANT, LAST_SWEEPS = 10, 100


def sweeps(count: int) -> int:
    return max(int(SWEEPS * min(FULL_SWEEPS_TO / count, 1) ** 0.5), FEWEST_SWEEPS)


def bred(optimiser: Optimiser, count: int, settings: Settings, starts: Sequence[Floats]) -> KnotSet:
    """The best set is crossed with the other parents, and then in each generation with two mutants of itself."""
    objective, pool, rng = optimiser.objective, optimiser.pool, optimiser.rng
    stages = optimiser.stages(optimiser.dense(count), count, CAREFUL)
    best, price = (
        best_of([optimiser.resize(stages[-1], count), *map(optimiser.scored, starts)]),
        price_at(stages, count),
    )

    def annealed(number: int, share: float, fresh: bool, heats: Sequence[float] = HEATS) -> list[KnotSet]:
        nonlocal price

        def run(task: tuple[int, Optimiser]) -> tuple[KnotSet, float]:
            i, own = task
            start = own.prune(own.dense(count), count, CAREFUL) if fresh and i else best
            found = own.anneal(start, price, round(share * sweeps(count)), count=count, heat=heats[i % 2])
            return own.descend(found, ROUGH), own.price

        results, prices = zip(
            *pool.map(run, [(i, Optimiser(objective, pool, rng)) for i in range(number)], "annealing")
        )
        price = float(np.median(prices))
        return list(results)

    def offspring(others: list[KnotSet], crosses: bool) -> KnotSet:
        child = best_of([best, *(optimiser.resize(other, count) for other in others)])
        for other in [*others, best] if crosses else []:
            child = optimiser.cross(child, other)
        return optimiser.descend(child, ROUGH)

    effort = min(FULL_EFFORT_TO / count, 1.0)
    if not settings.generations or not best.score < np.inf:
        return optimiser.descend(offspring(annealed(1, 1.0, True, [HEAT]), False), CLOSE)
    parents = annealed(settings.restarts or max(round(PARENTS * effort), 2), PARENT_SWEEPS, True)
    best = offspring(parents, settings.crossover > 0)
    for _ in pool.each(range(round(settings.generations * effort) if settings.mutation else 0), "breeding"):
        before, best = best, offspring(annealed(2, MUTATION_SWEEPS, False), settings.crossover > 0)
        if objective.rss(best.score) > (1 - WORTHWHILE) * objective.rss(before.score):
            break
    return optimiser.descend(best, CLOSE)


def improved(optimiser: Optimiser, found: KnotSet, relatives: Sequence[KnotSet], settings: Settings) -> KnotSet:
    """The genetic algorithm's last step for a count that has been chosen, from the sets that led to it."""
    count = found.size
    if count <= FEW_KNOTS:
        founders = [found, *(optimiser.resize(other, count) for other in relatives)]
        children = [
            optimiser.evolve(count, settings, founders if i == 0 else ()) for i in range(settings.restarts or 1)
        ]
        patience = BREAK_PATIENCE if optimiser.objective.term.space.has_breaks else PATIENCE
        return optimiser.descend(best_of([found, *(optimiser.exchange(child, patience) for child in children)]))
    price = price_at([found, optimiser.resize(found, count - count // 8)], count)
    for _ in range(-(-settings.generations // GENERATIONS_PER_MUTANT) if settings.mutation else 0):
        mutant = optimiser.descend(optimiser.anneal(found, price, LAST_SWEEPS, count=count, heat=HEATS[0]), ROUGH)
        found = (
            optimiser.cross(found, mutant) if settings.crossover else best_of([found, optimiser.resize(mutant, count)])
        )
    return optimiser.descend(found, ROUGH)
