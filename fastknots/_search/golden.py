"""The best of many random sets, then one knot at a time moved by golden section, in sweeps."""

from collections.abc import Sequence

import numpy as np

from .._base.arrays import Floats
from .._base.threads import Crew
from .._kernels.search import genetic, section
from .landscape import Landscape
from .moves import BATCH, Found, Mover, best_of
from .settings import Settings

# Independent starts, and the random sets that each is the best of.
STARTS, RANDOM_SETS = 32, 500
# Sweeps end when they gain less than this share of the score, or after this many knots have been moved.
TOLERANCE, MAX_MOVES = 1e-8, 5000
# Many knots get fewer starts, so that starts times knots stay under this, but never fewer sweeps than that.
BUDGET, FEWEST_SWEEPS = 400, 10


def by_golden_section(
    land: Landscape,
    count: int,
    settings: Settings,
    crew: Crew,
    rng: np.random.Generator,
    starts: Sequence[Floats] = (),
) -> Found:
    def run(task: tuple[int, Mover]) -> Found:
        number, mover = task
        sets = np.empty((min(RANDOM_SETS, 4 * BATCH // count), count))
        genetic.draw(land.problem, sets, mover.stream)
        sets[0] = starts[number] if number < len(starts) else mover.even(count).knots if number == 0 else sets[0]
        knots, tape, score = sets[np.argmin(land.scores(sets))], land.tape(count), np.inf
        for _ in crew.each(range(max(MAX_MOVES // count, FEWEST_SWEEPS)), "sweeping"):
            score, before = section.sweep(land.problem, tape, knots), score
            if not score < before * (1 - TOLERANCE):
                break
        return Found(score, knots)

    if count == 0:
        return Mover(land, crew, rng).scored(np.empty(0))
    tasks = [(i, Mover(land, crew, rng)) for i in range(settings.restarts or max(min(STARTS, BUDGET // count), 2))]
    return best_of(list(crew.map(run, tasks, "searching")))
