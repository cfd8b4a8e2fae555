"""The best places for a given number of knots."""

from collections.abc import Sequence

import numpy as np

from .._base.arrays import Floats
from .._base.threads import ThreadPool
from .breeding import bred
from .objective import Objective
from .optimiser import BRISK, HASTY, Optimiser
from .settings import FEW_KNOTS, Settings
from .shelf import KnotSet, best_of

# Up to this many knots, random starts find the best basin as often as a pruned one does.
RANDOM_STARTS = 12
# Failed exchanges in a row that end a restart.
PATIENCE = 25
# Those that end the winner's own further search, where the restarts were few.
LAST_PATIENCE = 60
# Restarts in a round. Those of the first have half the patience, and end the search only if they all agree.
ROUND = 4
# The first round has THOROUGH full restarts where they are cheap, up to CHEAP knots, or where breaks or few rows
# for each knot make the surface rugged. Many rows for each make it gentle, and halve the later rounds.
THOROUGH, CHEAP, RUGGED, GENTLE = 16, 6, 16, 100
# Rounds go on until the best set has been found this often, or there have been that many restarts.
HITS, MAX_RESTARTS = 2, 24
# Restarts agree if their scores are this close, relatively.
AGREE = 1e-4
# A pruned start has a knot for so many rows, or half as many knots from that many rows on. Fewer miss narrow peaks.
DENSE, MANY_ROWS = 2, 1000
# Pruning is hasty down to this many times the count.
SPARE = 4


class Unsolvable(ValueError):
    """Every set that was tried is singular, or too close to it."""


def by_restarts(
    objective: Objective,
    count: int,
    settings: Settings,
    pool: ThreadPool,
    rng: np.random.Generator,
    starts: Sequence[Floats] = (),
) -> KnotSet:
    """The best set that restarts find. Each of `starts` takes the place of one restart's own start."""
    optimiser = Optimiser(objective, pool, rng)
    if count == 0:
        return optimiser.scored(np.empty(0))
    if count > FEW_KNOTS:
        found = bred(optimiser, count, settings, starts)
    else:
        found = optimiser.descend(_restarts(objective, count, settings, pool, rng, starts))
    if not found.score < np.inf:
        raise Unsolvable(
            f"No set of n_knots={count} knots that was tried can be solved at degree {objective.degree} "
            "with these x. Use fewer knots or a lower degree."
        )
    return found


def _restarts(
    objective: Objective,
    count: int,
    settings: Settings,
    pool: ThreadPool,
    rng: np.random.Generator,
    starts: Sequence[Floats],
) -> KnotSet:
    def restart(task: tuple[int, Optimiser]) -> KnotSet:
        number, optimiser = task
        if number < len(starts):
            start = optimiser.scored(starts[number])
        elif number == len(starts) or (count > RANDOM_STARTS and number % ROUND != ROUND - 1):
            start = _pruned(optimiser, count, number)
        else:
            start = optimiser.evolve(count, settings)
        if not start.score < np.inf:
            start = best_of([optimiser.evolve(count, settings), optimiser.even(count)])
        return optimiser.exchange(start, PATIENCE // 2 if number < short else patience)

    patience = PATIENCE + count if count > RANDOM_STARTS else PATIENCE
    rows_per_knot, results = len(objective.x) / count, list[KnotSet]()
    thorough = count <= CHEAP or (
        count <= RANDOM_STARTS and (rows_per_knot < RUGGED or objective.term.space.has_breaks)
    )
    short = 0 if thorough or count > RANDOM_STARTS or settings.restarts else ROUND
    size = settings.restarts or (THOROUGH if thorough else ROUND)
    while True:
        results += pool.map(
            restart, [(len(results) + i, Optimiser(objective, pool, rng)) for i in range(size)], "searching"
        )
        best, size = best_of(results), ROUND // (2 if rows_per_knot > GENTLE else 1)
        bar = best.score + AGREE * (best.score + objective.spread / (objective.unit or 1.0)) + 1e-14
        enough = sum(found.score <= bar for found in results) >= (short if len(results) == short else HITS)
        if enough or settings.restarts or count > RANDOM_STARTS or len(results) >= MAX_RESTARTS:
            were_few = short and rows_per_knot > GENTLE
            return Optimiser(objective, pool, rng).exchange(best, LAST_PATIENCE) if were_few else best


def _pruned(optimiser: Optimiser, count: int, number: int) -> KnotSet:
    """Too many knots, pruned. It finds narrow features, which random knots miss."""
    m = len(optimiser.objective.x)
    spacing = DENSE if m < MANY_ROWS else 2 * DENSE
    if m > RUGGED * count:  # Each restart gets a start of its own.
        spacing += number
    many = optimiser.prune(optimiser.dense(count, spacing), SPARE * count, HASTY)
    return optimiser.resize(optimiser.prune(many, count, BRISK), count)
