"""The best of many random sets, then one knot at a time moved by golden section, in sweeps."""

from collections.abc import Sequence

import numpy as np

from .._base.arrays import Floats
from .._base.threads import ThreadPool
from .._kernels.search import genetic, section
from .objective import Objective
from .optimiser import BATCH, Optimiser
from .settings import Settings
from .shelf import KnotSet, best_of

# Independent starts, and the random sets that each is the best of.
STARTS, RANDOM_SETS = 32, 500
# Sweeps end when they gain less than this share of the score, or after this many knots have been moved.
TOLERANCE, MAX_MOVES = 1e-8, 5000
# Many knots get fewer starts, so that starts times knots stay under this, but never fewer sweeps than that.
BUDGET, FEWEST_SWEEPS = 400, 10


def by_golden_section(
    objective: Objective,
    count: int,
    settings: Settings,
    pool: ThreadPool,
    rng: np.random.Generator,
    starts: Sequence[Floats] = (),
) -> KnotSet:
    def run(task: tuple[int, Optimiser]) -> KnotSet:
        number, optimiser = task
        sets = np.empty((min(RANDOM_SETS, 4 * BATCH // count), count))
        genetic.draw(objective.problem, sets, optimiser.stream)
        sets[0] = starts[number] if number < len(starts) else optimiser.even(count).knots if number == 0 else sets[0]
        knots, tape, score = sets[np.argmin(objective.scores(sets))], objective.tape(count), np.inf
        for _ in pool.each(range(max(MAX_MOVES // count, FEWEST_SWEEPS)), "sweeping"):
            score, before = section.sweep(objective.problem, tape, knots), score
            if not score < before * (1 - TOLERANCE):
                break
        return KnotSet(score, knots)

    if count == 0:
        return Optimiser(objective, pool, rng).scored(np.empty(0))
    tasks = [
        (i, Optimiser(objective, pool, rng)) for i in range(settings.restarts or max(min(STARTS, BUDGET // count), 2))
    ]
    return best_of(list(pool.map(run, tasks, "searching")))
