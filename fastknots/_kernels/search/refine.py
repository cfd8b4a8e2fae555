"""Local refinement: limited-memory BFGS on all knots at once, inside the bounds that `min_points` sets.

The coefficients are projected out by the score itself. One sweep gives its slope and curvature in
every knot, from three nearby places in three lanes, and the line search tries four steps at once.
"""

from typing import Any

import numpy as np
from numba import types

from ..._base.arrays import Floats
from ..compiler import ZERO, c_function, greater, inline, inner, int64, kernel, lesser
from ..jit.lanes import LANES, array_at, run
from ..jit.score import (
    BACKWARD,
    FORWARD,
    HELD,
    LEFT_END,
    RIGHT_END,
    SCORES,
    STACK,
    TRIAL,
    Problem,
    address_of,
    advance,
    best_lane,
    copy,
    highest,
    join,
    knot_of,
    lowest,
    row_of,
    spread,
    stack,
)
from ..jit.steps import problem_at
from ..locate import locate

# Pairs that BFGS remembers: more follow a curved valley in fewer, dearer steps.
MEMORY = 6
# The difference step, as a share of the distance between a knot's neighbours.
DIFFERENCE = 3e-4
# Scores are sums of squares scaled to 1, so differences below this are rounding.
ROUNDING = 1e-15
# A descent is dropped once it would need this many more steps like its last to catch its rival.
PATIENCE = 6.0
# The four step lengths that a line search tries at once.
LENGTHS = (1.0, 0.4, 0.1, 2.5)
# Line searches before a step is given up, and how much each failure shortens the next.
ATTEMPTS, SHORTEN = 3, 0.03
# A knot's own step covers at most 1/STRIDE of the way between its neighbours. Longer steps overshoot.
STRIDE = 3.0
# A knot stops this share of the way short of its neighbour. Less lets knots meet in fewer steps.
CLEARANCE = 0.05
# A knot within this share of a difference step from its bound is stuck there.
STUCK = 1e-3
# Rows of the workspace.
_SLOPE, _SCALE, _OLD_SLOPE, _DIRECTION, _NUMBERS, _TRIALS = range(6)
_STEPS = _TRIALS + LANES
_CHANGES = _STEPS + MEMORY
_WORK_ROWS = int64(_CHANGES + MEMORY + 3)


def new_work(max_knots: int) -> Floats:
    """The last three rows are the caller's."""
    return np.zeros((_WORK_ROWS, max_knots + 2 * MEMORY))


@inline
def _slopes(problem: Problem, tape: Floats, knots: Floats, slope: Floats, scale: Floats) -> float:
    """The score's slope in each knot, and the inverse curvature, which is 0 for a knot that is stuck.

    The stack must hold the knots' messages.
    """
    spread(tape, LEFT_END, ZERO, HELD)
    score = np.inf
    for j in range(len(knots)):
        knot, ahead = knots[j], STACK + j + 1
        left, right = knot_of(tape, HELD, ZERO), knot_of(tape, ahead, ZERO)
        low = lowest(problem, row_of(tape, HELD, ZERO), left)
        high = highest(problem, row_of(tape, ahead, ZERO), right)
        h = lesser(DIFFERENCE * (right - left), (high - low) / 4)
        a, b = (h, 2 * h) if knot - h < low else (-h, -2 * h) if knot + h > high else (-h, h)
        advance(problem, tape, HELD, TRIAL, (knot, knot + a, knot + b, knot), FORWARD)
        score, at_a, at_b, _ = join(problem, tape, TRIAL, ahead)
        spread(tape, TRIAL, ZERO, HELD)
        chord = (at_a - score) / a
        bend = ((at_b - score) / b - chord) / (b - a)
        slope[j] = chord - a * bend
        scale[j] = 1 / greater(greater(2 * abs(bend), STRIDE * abs(slope[j]) / (right - left)), ROUNDING / (h * h))
        room = high - knot if slope[j] < 0 else knot - low
        at_bound = (high < right or j == len(knots) - 1) if slope[j] < 0 else (low > left)
        if not (h > 0 and abs(slope[j]) < np.inf and scale[j] > 0):
            slope[j] = scale[j] = 0.0
        elif at_bound and room < STUCK * h:
            scale[j] = 0.0
    return score


@inline
def _free_dot(a: Floats, b: Floats, scale: Floats) -> float:
    total = 0.0
    for j in range(len(scale)):
        total += a[j] * b[j] if scale[j] > 0 else 0.0
    return total


@inline
def _direction(work: Floats, count: int, pairs: int) -> float:
    """The two-loop recursion over the knots that are free. Returns the gain that it predicts."""
    scale, direction, numbers = work[_SCALE][:count], work[_DIRECTION], work[_NUMBERS]
    for j in range(count):
        direction[j] = -work[_SLOPE, j]
    oldest = greater(pairs - MEMORY, 0)
    for pair in range(pairs - 1, oldest - 1, -1):
        i = pair % MEMORY
        step, change = work[_STEPS + i], work[_CHANGES + i]
        curvature = _free_dot(step, change, scale)
        numbers[i] = 1 / curvature if curvature > ROUNDING else 0.0
        alpha = numbers[MEMORY + i] = numbers[i] * _free_dot(step, direction, scale)
        for j in range(count):
            direction[j] -= alpha * change[j]
    for j in range(count):
        direction[j] *= scale[j]
    for pair in range(oldest, pairs):
        i = pair % MEMORY
        step, change = work[_STEPS + i], work[_CHANGES + i]
        beta = numbers[MEMORY + i] - numbers[i] * _free_dot(change, direction, scale)
        for j in range(count):
            direction[j] += beta * step[j] if scale[j] > 0 else 0.0
    return -_free_dot(direction, work[_SLOPE], scale) / 2


@inner
def _step(problem: Problem, knots: Floats, direction: Floats, length: float, out: Floats) -> None:
    """Move the knots, each stopping short of its neighbour's new place, so that the set stays allowed."""
    x, last = problem.x, len(knots) - 1
    m = len(x.points) - 1
    for j in range(last, -1, -1):
        out[j] = knots[j]
        if direction[j] > 0:
            row, ahead = (m, x.points[m - 1]) if j == last else (locate(x, out[j + 1]), out[j + 1])
            bound = highest(problem, row, ahead - CLEARANCE * (ahead - knots[j]))
            out[j] = greater(knots[j], lesser(knots[j] + length * direction[j], bound))
    for j in range(last + 1):
        if direction[j] < 0:
            row, behind = (0, x.points[0]) if j == 0 else (locate(x, out[j - 1]), out[j - 1])
            bound = lowest(problem, row, behind + CLEARANCE * (knots[j] - behind))
            out[j] = lesser(knots[j], greater(knots[j] + length * direction[j], bound))


@inner
def _descend(
    problem: Problem, tape: Floats, work: Floats, knots: Floats, steps: int, tolerance: float, rival: float
) -> float:
    count, trials = len(knots), work[_TRIALS:_STEPS]
    slope, direction = work[_SLOPE], work[_DIRECTION]
    score, pairs, slow, length = np.inf, ZERO, 0, 1.0
    if count == 0:
        return join(problem, tape, LEFT_END, RIGHT_END)[0]
    stack(problem, tape, knots)
    for step in range(steps):
        score = _slopes(problem, tape, knots, slope, work[_SCALE])
        if step > 0:
            for j in range(count):
                work[_CHANGES + pairs % MEMORY, j] = slope[j] - work[_OLD_SLOPE, j]
            pairs += 1
        copy(slope[:count], work[_OLD_SLOPE])
        gain = 0.0
        for _ in range(ATTEMPTS):
            if not _direction(work, count, pairs) > 0:
                break
            for lane, factor in enumerate(LENGTHS):
                _step(problem, knots, direction, length * factor, trials[lane])
            for j in range(count - 1, -1, -1):  # From the right, so that the winner leaves the next stack.
                four = trials[0, j], trials[1, j], trials[2, j], trials[3, j]
                advance(problem, tape, STACK + j + 1, STACK + j, four, BACKWARD)
            scores = join(problem, tape, LEFT_END, STACK)
            lane = best_lane(scores)
            if scores[lane] < score:
                for j in range(count):
                    work[_STEPS + pairs % MEMORY, j] = trials[lane, j] - knots[j]
                    knots[j] = trials[lane, j]
                    spread(tape, STACK + j, lane, STACK + j)
                gain, score, length = score - scores[lane], scores[lane], 1.0
                break
            pairs, length = ZERO, length * (1.0 if pairs else SHORTEN)
        slow = slow + 1 if gain <= greater(greater(tolerance * score, (score - rival) / PATIENCE), ROUNDING) else 0
        if gain == 0 or slow == 2:
            break
    return score


def _descend_at(
    header: int, tape: int, length: int, width: int, work: int, room: int, knots: int, count: int, steps: int,
    tolerance: float, rival: float,
) -> None:  # fmt: skip
    messages, memory = array_at(tape, np.float64, (length, width)), array_at(work, np.float64, (_WORK_ROWS, room))
    places = array_at(knots, np.float64, (count,))
    messages[SCORES, 0] = _descend(problem_at(header), messages, memory, places, steps, tolerance, rival)


def compiled() -> tuple[Any]:
    """The descent as a C function. Numba would otherwise compile it again into every caller."""
    return (c_function(_descend_at, [types.int64] * 9 + [types.float64] * 2),)


@kernel
def descend(
    problem: Problem, tape: Floats, work: Floats, knots: Floats, steps: int, tolerance: float, rival: float
) -> float:
    """Refine `knots` in place and return their score.

    It stops when steps gain less than `tolerance` of the score, or too little to catch up with `rival`.
    """
    memory = address_of(tape, ZERO), len(tape), tape.shape[1], address_of(work, ZERO), work.shape[1]
    run(problem.descend, (problem.header, *memory, int64(knots.ctypes.data), len(knots), steps), (tolerance, rival), ())
    return tape[SCORES, 0]
