"""Golden-section search for one knot at a time."""

import numpy as np

from ..._base.arrays import Floats
from ..compiler import ZERO, kernel
from ..jit.lanes import LANES
from ..jit.score import (
    FORWARD,
    HELD,
    STACK,
    TRIAL,
    Problem,
    advance,
    highest,
    join,
    knot_of,
    lowest,
    row_of,
    same,
    stack,
)

GOLDEN = (5**0.5 - 1) / 2
# Each step keeps this share of the bracket, so these leave 1e-6 of it.
STEPS = 29


@kernel
def sweep(problem: Problem, tape: Floats, knots: Floats) -> float:
    """Move each knot to its best place between its neighbours, and return the score.

    The score may dip more than once there, so each lane searches its own quarter of the room.
    """
    stack(problem, tape, knots)
    score = join(problem, tape, HELD, STACK)[0]
    a, b, x, f, trial = np.empty((5, LANES))
    for j in range(len(knots)):
        ahead = STACK + j + 1
        low = lowest(problem, row_of(tape, HELD, ZERO), knot_of(tape, HELD, ZERO))
        high = highest(problem, row_of(tape, ahead, ZERO), knot_of(tape, ahead, ZERO))
        for lane in range(LANES):
            a[lane], b[lane] = low + (high - low) * lane / LANES, low + (high - low) * (lane + 1) / LANES
            x[lane], f[lane] = a[lane] + GOLDEN * (b[lane] - a[lane]), np.inf
            trial[lane] = x[lane]
        for _ in range(STEPS):
            advance(problem, tape, HELD, TRIAL, (trial[0], trial[1], trial[2], trial[3]), FORWARD)
            for lane, value in enumerate(join(problem, tape, TRIAL, ahead)):
                worse = trial[lane]
                if value < f[lane]:
                    worse, x[lane], f[lane] = x[lane], trial[lane], value
                if worse != x[lane]:
                    a[lane], b[lane] = (worse, b[lane]) if worse < x[lane] else (a[lane], worse)
                far = a[lane] if x[lane] - a[lane] > b[lane] - x[lane] else b[lane]
                trial[lane] = x[lane] + (1 - GOLDEN) * (far - x[lane])
                if f[lane] < score:
                    score, knots[j] = f[lane], x[lane]
        advance(problem, tape, HELD, HELD, same(knots[j]), FORWARD)
    return score
