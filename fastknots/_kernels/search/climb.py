"""The steps of a climb over counts, each in one call, so that threads need Python's lock less often."""

import numpy as np

from ..._base.arrays import Floats
from ..chance import Stream
from ..compiler import ONE, kernel
from ..jit.score import Problem, copy
from .exchange import STEPS, TRIES, exchange, insert, remove, settle
from .shelve import Shelves, shelve


@kernel
def peel(problem: Problem, tape: Floats, work: Floats, knots: Floats, shelves: Shelves, stream: Stream) -> None:
    """Refine and shelve the set, and go on without its least useful knot until none is left."""
    for count in range(len(knots), -1, -1):
        shelve(shelves, knots[:count], settle(problem, tape, work, knots[:count], STEPS // 2, np.inf, stream))
        if count:
            remove(problem, tape, knots[:count], work[-1], 0.0, stream)


@kernel
def neighbour(
    problem: Problem, tape: Floats, work: Floats, sets: Floats, plan: tuple[int, int, float], stream: Stream
) -> float:
    """`sets`, (3, K + 1), holds sets of K - 1, K and K + 1 knots. Row 1 gets the best K that they lead to.

    A row that starts with NaN is absent. plan: see `exchange`.
    """
    count, best = sets.shape[1] - 1, np.inf
    for row in (1, 0, 2):
        knots = sets[row]
        if np.isnan(knots[0]):
            continue
        if row == 0 and not insert(problem, tape, knots[:count], ONE, TRIES + 2 * count, stream) < np.inf:
            continue
        if row == 2:
            remove(problem, tape, knots, work[-1], 0.0, stream)
        score = settle(problem, tape, work, knots[:count], STEPS // 2, best, stream)
        if score < best:
            best = score
            copy(knots, sets[1])
    return exchange(problem, tape, work, sets[1][:count], plan, stream) if best < np.inf else best
