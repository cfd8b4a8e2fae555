"""The search's view of the data: messages that advance over intervals and join, four sets at a time.

Messages live in the rows of a *tape*, which each task owns. A rejected set scores inf.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .algebra import KNOT, LOSS, ROW
from .lanes import LANES, run
from .locate import Locator, locate
from .moments import entries, sum_blocks
from .options import ONE, ZERO, Floats, inline, inner, kernel

Four = tuple[float, float, float, float]

# Rows of the tape: the two ends, the scores, working messages, each lane's sums across blocks,
# and from STACK on the message at each knot from the right.
LEFT_END, RIGHT_END, SCORES, HELD, TRIAL, SUMS, STACK = (np.int64(row) for row in (0, 1, 2, 3, 4, 5, 9))
FORWARD, BACKWARD = np.bool_(True), np.bool_(False)


class Problem(NamedTuple):
    """m rows, with x scaled to a range of 1 and y to Σwy² = 1."""

    x: Locator
    table: Floats  # See `moments`.
    reach: NDArray[np.int32]  # (2, m + 1): the nearest end, and start, that `min_points` allows a run.
    fixed: Floats  # (3, slots·lanes): the messages at the two ends, then the constants.
    degree: int
    advance: int  # Addresses of machine code.
    join: int


@kernel
def new_tape(problem: Problem, max_knots: int) -> Floats:
    tape = np.empty((STACK + max_knots + 1, problem.fixed.shape[1]))
    for end in range(2):
        for k in range(tape.shape[1]):
            tape[end, k] = problem.fixed[end, k]
    return tape


@inline
def same(value: float) -> Four:
    return value, value, value, value


@inline
def _address(array: Floats, row: int) -> int:
    array[np.uint64(row), 0]  # Free, unless bounds are being checked.
    return np.int64(array.ctypes.data) + row * array.strides[0]  # type: ignore[return-value]


@inline
def row_of(tape: Floats, message: int, lane: int) -> int:
    """The number of rows to the left of a message's knot."""
    return np.int64(tape[np.uint64(message), np.uint64(LANES * ROW + lane)])  # type: ignore[return-value]


@inline
def knot_of(tape: Floats, message: int, lane: int) -> float:
    return tape[np.uint64(message), np.uint64(LANES * KNOT + lane)]


@inline
def _moments(problem: Problem, tape: Floats, lane: int, start: int, stop: int) -> tuple[int, int]:
    table = problem.table
    a, b = entries(len(problem.x.points) - 1, start, stop)
    if b < len(table):
        return _address(table, a), _address(table, b)
    sum_blocks(table, problem.x.points, problem.degree, start, stop, tape[SUMS + lane])
    return _address(tape, SUMS + lane), _address(table, ZERO)


@inline
def _cross(
    problem: Problem, tape: Floats, source: int, target: int, lane: int, knot: float, forward: bool
) -> tuple[int, int, bool]:
    old, new = row_of(tape, source, lane), locate(problem.x, knot)
    step = knot - knot_of(tape, source, lane)
    start, stop = (old, new) if forward else (new, old)
    allowed = (stop >= problem.reach[0, np.uint64(start)]) & ((step >= 0) if forward else (step <= 0))
    tape[np.uint64(target), LANES * ROW + lane] = new
    a, b = _moments(problem, tape, lane, start, stop)
    return a, b, allowed


@inner
def advance(problem: Problem, tape: Floats, source: int, target: int, knots: Four, forward: bool) -> None:
    """Carry each lane of a message to its next knot. `target` may be `source`."""
    a0, b0, ok0 = _cross(problem, tape, source, target, ZERO, knots[0], forward)
    a1, b1, ok1 = _cross(problem, tape, source, target, ZERO + 1, knots[1], forward)
    a2, b2, ok2 = _cross(problem, tape, source, target, ZERO + 2, knots[2], forward)
    a3, b3, ok3 = _cross(problem, tape, source, target, ZERO + 3, knots[3], forward)
    places = _address(tape, source), ZERO, _address(tape, target), _address(problem.fixed, ONE + 1)
    run(problem.advance, places, knots, (a0, b0, a1, b1, a2, b2, a3, b3))
    if not (ok0 & ok1 & ok2 & ok3):
        for lane, ok in enumerate((ok0, ok1, ok2, ok3)):
            if not ok:
                tape[target, LANES * LOSS + lane] = np.nan


@inline
def _between(problem: Problem, tape: Floats, left: int, right: int, lane: int) -> tuple[int, int, bool]:
    start, stop = row_of(tape, left, lane), row_of(tape, right, lane)
    ordered = knot_of(tape, left, lane) <= knot_of(tape, right, lane)
    a, b = _moments(problem, tape, lane, start, stop)
    return a, b, ordered & (stop >= problem.reach[0, np.uint64(start)])


@inner
def join(problem: Problem, tape: Floats, left: int, right: int) -> Four:
    """Each lane's score for the knots of a left message followed by those of a right one."""
    a0, b0, ok0 = _between(problem, tape, left, right, ZERO)
    a1, b1, ok1 = _between(problem, tape, left, right, ZERO + 1)
    a2, b2, ok2 = _between(problem, tape, left, right, ZERO + 2)
    a3, b3, ok3 = _between(problem, tape, left, right, ZERO + 3)
    constants = _address(problem.fixed, ONE + 1)
    places = _address(tape, left), _address(tape, right), _address(tape, SCORES), constants
    run(problem.join, places, same(0.0), (a0, b0, a1, b1, a2, b2, a3, b3))
    return (
        tape[SCORES, 0] if ok0 else np.inf,
        tape[SCORES, 1] if ok1 else np.inf,
        tape[SCORES, 2] if ok2 else np.inf,
        tape[SCORES, 3] if ok3 else np.inf,
    )


@inner
def hold(tape: Floats, source: int, lane: int) -> None:
    """Copy one lane of a message to every lane of HELD."""
    old, new = tape[source], tape[HELD]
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
    bound = x[np.uint64(max(problem.reach[0, np.uint64(row)] - 1, 0))]
    return max(knot, bound + (abs(bound) * 4e-16 + 1e-20))


@inline
def highest(problem: Problem, row: int, knot: float) -> float:
    """The highest place for the knot before `knot`."""
    return min(knot, problem.x.points[np.uint64(problem.reach[1, np.uint64(row)])])


@inner
def score_rows(problem: Problem, tape: Floats, sets: Floats, scores: Floats) -> None:
    """sets: (count, K), each row sorted; scores: (count,)."""
    last = len(sets) - 1
    for i in range(0, len(sets), LANES):
        b, c, d = min(i + 1, last), min(i + 2, last), min(i + 3, last)
        source = LEFT_END
        for j in range(sets.shape[1]):
            advance(problem, tape, source, TRIAL, (sets[i, j], sets[b, j], sets[c, j], sets[d, j]), FORWARD)
            source = TRIAL
        scores[i], scores[b], scores[c], scores[d] = join(problem, tape, source, RIGHT_END)


@kernel
def score_sets(problem: Problem, tape: Floats, sets: Floats) -> Floats:
    scores = np.empty(len(sets))
    score_rows(problem, tape, sets, scores)
    return scores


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


@inline
def best_lane(scores: Four) -> int:
    best = ZERO
    for lane in range(1, LANES):
        if scores[lane] < scores[best]:
            best = np.int64(lane)
    return best  # type: ignore[return-value]
