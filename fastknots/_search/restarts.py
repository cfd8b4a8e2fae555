"""The best places for a given number of knots."""

from collections.abc import Sequence

import numpy as np

from .._base.arrays import Floats
from .._base.threads import Crew
from .breeding import bred
from .landscape import Landscape
from .moves import BRISK, HASTY, Found, Mover, best_of
from .settings import Settings

# Up to this many knots, whole sets are bred and exchanged. Beyond, a random change so rarely helps
# that local moves do better.
FEW_KNOTS = 48
# Up to this many, random starts find the best basin as often as a pruned one does.
RANDOM_STARTS = 12
# Failed exchanges in a row that end a restart.
PATIENCE = 25
# Restarts in a round. Those of the first have half the patience, and end the search only if they all agree.
ROUND = 4
# The first round has THOROUGH full restarts where they are cheap, up to CHEAP knots, or where few rows for
# each knot make the surface rugged. Many rows for each make it gentle, and halve the later rounds.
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
    land: Landscape,
    count: int,
    settings: Settings,
    crew: Crew,
    rng: np.random.Generator,
    starts: Sequence[Floats] = (),
) -> Found:
    """The best set that restarts find. Each of `starts` takes the place of one restart's own start."""
    mover = Mover(land, crew, rng)
    if count == 0:
        return mover.scored(np.empty(0))
    if count > FEW_KNOTS:
        found = bred(mover, count, settings, starts)
    else:
        found = mover.descend(_restarts(land, count, settings, crew, rng, starts))
    if not found.score < np.inf:
        raise Unsolvable(
            f"No set of n_knots={count} knots that was tried can be solved at degree {land.degree} "
            "with these x. Use fewer knots or a lower degree."
        )
    return found


def _restarts(
    land: Landscape,
    count: int,
    settings: Settings,
    crew: Crew,
    rng: np.random.Generator,
    starts: Sequence[Floats],
) -> Found:
    def restart(task: tuple[int, Mover]) -> Found:
        number, mover = task
        if number < len(starts):
            start = mover.scored(starts[number])
        elif number == len(starts) or (count > RANDOM_STARTS and number % ROUND != ROUND - 1):
            start = _pruned(mover, count, number)
        else:
            start = mover.evolve(count, settings)
        if not start.score < np.inf:
            start = best_of([mover.evolve(count, settings), mover.even(count)])
        return mover.exchange(start, PATIENCE // 2 if number < short else patience)

    patience = PATIENCE + count if count > RANDOM_STARTS else PATIENCE
    rows_per_knot, results = len(land.x) / count, list[Found]()
    thorough = count <= CHEAP or (count <= RANDOM_STARTS and rows_per_knot < RUGGED)
    short = 0 if thorough or count > RANDOM_STARTS or settings.restarts else ROUND
    size = settings.restarts or (THOROUGH if thorough else ROUND)
    while True:
        results += crew.map(restart, [(len(results) + i, Mover(land, crew, rng)) for i in range(size)], "searching")
        best, size = best_of(results), ROUND // (2 if rows_per_knot > GENTLE else 1)
        bar = best.score + AGREE * (best.score + land.spread / (land.unit or 1.0)) + 1e-14
        enough = sum(found.score <= bar for found in results) >= (short if len(results) == short else HITS)
        if enough or settings.restarts or count > RANDOM_STARTS or len(results) >= MAX_RESTARTS:
            return best


def _pruned(mover: Mover, count: int, number: int) -> Found:
    """Too many knots, pruned. It finds narrow features, which random knots miss."""
    m = len(mover.land.x)
    spacing = DENSE if m < MANY_ROWS else 2 * DENSE
    if m > RUGGED * count:  # Each restart gets a start of its own.
        spacing += number
    many = mover.prune(mover.dense(count, spacing), SPARE * count, HASTY)[-1]
    return mover.resize(mover.prune(many, count, BRISK)[-1], count)
