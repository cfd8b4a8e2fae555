"""The search's view of the data: messages that advance over intervals and join, four sets at a time.

Messages live in the rows of a *tape*, which each task owns. A rejected set scores inf.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..._base.arrays import Floats
from ..compiler import ONE, ZERO, brief, greater, inline, inner, int64, lesser
from ..locate import Locator, locate
from .algebra import KNOT, ROW
from .lanes import LANES, run

Four = tuple[float, float, float, float]

# Rows of the tape: the two ends, the scores, working messages, each lane's sums across blocks, two messages for
# `crossing`, and from STACK on the message at each knot from the right.
LEFT_END, RIGHT_END, SCORES, HELD, TRIAL, SUMS, SCRATCH, STACK = (int64(row) for row in (0, 1, 2, 3, 4, 5, 9, 11))
FORWARD, BACKWARD = ONE, ZERO


class Problem(NamedTuple):
    """m rows, with x scaled to a range of 1 and y to Σwy² = 1."""

    x: Locator
    reach: NDArray[np.int32]  # (2, m + 1): the nearest end, and start, that `min_points` allows a run.
    degree: int  # 0 wherever a knot is a jump, so that the score has no slope in it.
    header: int  # Addresses: of a `steps.HEADER`, which must outlive the problem, of the two steps, and of the descent.
    advance: int
    join: int
    descend: int


@brief
def new_tape(ends: Floats, max_knots: int) -> Floats:
    """ends: the messages at the two ends, (2, slots·lanes). Numba allocates it, since it aligns it for vector loads."""
    tape = np.empty((STACK + max_knots + 1, ends.shape[1]))
    for k in range(ends.shape[1]):
        tape[LEFT_END, k], tape[RIGHT_END, k] = ends[0, k], ends[1, k]
    return tape


@inline
def same(value: float) -> Four:
    return value, value, value, value


@inline
def address_of(array: Floats, row: int) -> int:
    array[np.uint64(row), 0]  # Free, unless bounds are being checked.
    return int64(array.ctypes.data) + row * array.strides[0]


@inline
def row_of(tape: Floats, message: int, lane: int) -> int:
    """The number of rows to the left of a message's knot."""
    return int64(tape[np.uint64(message), np.uint64(LANES * ROW + lane)])


@inline
def knot_of(tape: Floats, message: int, lane: int) -> float:
    return tape[np.uint64(message), np.uint64(LANES * KNOT + lane)]


@inline
def advance(problem: Problem, tape: Floats, source: int, target: int, knots: Four, forward: int) -> None:
    """Carry each lane of a message to its next knot. `target` may be `source`."""
    places = problem.header, address_of(tape, SUMS), address_of(tape, source), address_of(tape, target)
    run(problem.advance, places, knots, (forward,))


@inline
def join(problem: Problem, tape: Floats, left: int, right: int) -> Four:
    """Each lane's score for the knots of a left message followed by those of a right one."""
    places = problem.header, address_of(tape, SUMS), address_of(tape, left), address_of(tape, right)
    run(problem.join, places, (), (address_of(tape, SCORES),))
    return tape[SCORES, 0], tape[SCORES, 1], tape[SCORES, 2], tape[SCORES, 3]


@inner
def spread(tape: Floats, source: int, lane: int, target: int) -> None:
    """Copy one lane of a message to every lane of another, or of itself."""
    old, new = tape[source], tape[target]
    for slot in range(len(old) // LANES):
        value = old[np.uint64(LANES * slot + lane)]
        for other in range(LANES):
            new[np.uint64(LANES * slot + other)] = value


@inner
def stack(problem: Problem, tape: Floats, knots: Floats) -> None:
    """Begin a sweep: row STACK + j gets the message at knot j from the right, and HELD the left end."""
    for k in range(tape.shape[1]):
        tape[STACK + len(knots), k] = tape[RIGHT_END, k]
        tape[HELD, k] = tape[LEFT_END, k]
    for j in range(len(knots) - 1, -1, -1):
        advance(problem, tape, STACK + j + 1, STACK + j, same(knots[j]), BACKWARD)


@inline
def lowest(problem: Problem, row: int, knot: float) -> float:
    """The lowest place for the knot after `knot`, which has `row` rows to its left."""
    x = problem.x.points
    bound = x[np.uint64(greater(problem.reach[0, np.uint64(row)] - 1, 0))]
    return greater(knot, bound + (abs(bound) * 4e-16 + 1e-20))


@inline
def highest(problem: Problem, row: int, knot: float) -> float:
    """The highest place for the knot before `knot`."""
    return lesser(knot, problem.x.points[np.uint64(problem.reach[1, np.uint64(row)])])


@brief
def score_rows(problem: Problem, tape: Floats, sets: Floats, scores: Floats) -> None:
    """sets: (count, K), each row sorted; scores: (count,)."""
    last = len(sets) - 1
    for i in range(0, len(sets), LANES):
        b, c, d = lesser(i + 1, last), lesser(i + 2, last), lesser(i + 3, last)
        source = LEFT_END
        for j in range(sets.shape[1]):
            advance(problem, tape, source, TRIAL, (sets[i, j], sets[b, j], sets[c, j], sets[d, j]), FORWARD)
            source = TRIAL
        scores[i], scores[b], scores[c], scores[d] = join(problem, tape, source, RIGHT_END)


@inline
def copy(source: Floats, target: Floats) -> None:
    """Slice assignment, which would take Numba seconds to compile."""
    for i in range(len(source)):
        target[i] = source[i]


@inline
def sort(values: Floats) -> None:
    """Insertion sort: knot sets are short or nearly in order."""
    for i in range(1, len(values)):
        value, j = values[i], i
        while j > 0 and values[j - 1] > value:
            values[j] = values[j - 1]
            j -= 1
        values[j] = value


@inner
def arrange(problem: Problem, knots: Floats) -> None:
    """Sort the knots, and push each on until `min_points` allows it."""
    sort(knots)
    row, knot = 0, problem.x.points[0]
    for j in range(len(knots)):
        knot = knots[j] = lesser(greater(knots[j], lowest(problem, row, knot)), problem.x.points[-2])
        row = locate(problem.x, knot)


@inline
def best_lane(scores: Four) -> int:
    best = ZERO
    for lane in range(1, LANES):
        if scores[lane] < scores[best]:
            best = int64(lane)
    return best
