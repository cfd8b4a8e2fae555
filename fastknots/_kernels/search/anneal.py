"""Annealing for many knots: sweeps of local moves, each scored exactly, at a price for every knot."""

import numpy as np

from ..._base.arrays import Floats
from ..chance import Stream, below, nudge, uniform
from ..compiler import ZERO, greater, inline, inner, kernel, lesser
from ..jit.lanes import LANES
from ..jit.score import (
    FORWARD,
    HELD,
    STACK,
    TRIAL,
    Problem,
    advance,
    best_lane,
    copy,
    join,
    knot_of,
    lowest,
    row_of,
    same,
    spread,
    stack,
)

# How many neighbouring knots a move takes, and how many it puts back. Each is drawn equally often.
TAKEN = (1, 1, 2, 2, 3, 0, 1, 1, 2, 2, 3, 3, 4)
GIVEN = (1, 1, 2, 2, 3, 1, 0, 2, 1, 3, 2, 4, 3)
# How far each lane shifts a knot, and how far new knots scatter, in intervals. Far offers are seldom taken.
SHIFTS, SCATTER = (0.1, 0.3, 0.6, 1.0), 0.7
# Steering: the largest relative miss that counts, its lasting effect on the log price, and its passing one.
MAX_MISS, LASTING, PASSING = 0.1, 0.2, 10.0


@inline
def _along(tape: Floats, first: int, taken: int, place: float) -> float:
    """Interpolate in the list: the held knot, `taken` knots of the stack from `first`, and the next."""
    place = lesser(greater(place, 0.0), taken + 1.0)
    i = lesser(int(place), taken)
    left = knot_of(tape, STACK + first + i - 1 if i else HELD, ZERO)
    return left + (place - i) * (knot_of(tape, STACK + first + i, ZERO) - left)


@inner
def _sweep(
    problem: Problem, tape: Floats, knots: Floats, out: Floats, price: float, heat: float, stream: Stream
) -> tuple[int, float]:
    stack(problem, tape, knots)
    score, offers = join(problem, tape, HELD, STACK)[0], tape[-1]
    j = count = ZERO
    while j <= len(knots):
        move = below(stream, len(TAKEN))
        taken = lesser(TAKEN[move], len(knots) - j)
        given = lesser(greater(taken + GIVEN[move] - TAKEN[move], 0), len(out) - count - (len(knots) - j - taken))
        source, spacing = HELD, (taken + 1) / (given + 1)
        for i in range(given):
            for lane in range(LANES):
                size = SHIFTS[lane] if taken == given else SCATTER
                offer = _along(tape, j, taken, (i + 1) * spacing + size * nudge(stream))
                bound = lowest(problem, row_of(tape, source, lane), knot_of(tape, source, lane))
                offers[LANES * i + lane] = greater(offer, bound)
            four = offers[LANES * i], offers[LANES * i + 1], offers[LANES * i + 2], offers[LANES * i + 3]
            advance(problem, tape, source, TRIAL, four, FORWARD)
            source = TRIAL
        scores = join(problem, tape, source, STACK + j + taken)
        lane = best_lane(scores)
        if scores[lane] + price * (given - taken) < score - heat * np.log(1 - uniform(stream)):
            score = scores[lane]
            spread(tape, source, lane, HELD)
            for i in range(given):
                out[count + i] = offers[LANES * i + lane]
            count, j = count + given, j + taken
            if j < len(knots):
                continue
        if j < len(knots):
            advance(problem, tape, HELD, HELD, same(knots[j]), FORWARD)
            out[count] = knots[j]
            count += 1
        j += 1
    return count, score


@kernel
def anneal(
    problem: Problem,
    tape: Floats,
    knots: Floats,
    state: tuple[int, float],
    goal: tuple[float, float],
    heats: Floats,
    stream: Stream,
) -> tuple[int, float, float]:
    """One sweep for each of `heats`, which are shares of the price. Returns count, price and score.

    knots: room to grow, with the first `count` in use. state: count, price. goal: a count or a score
    that the price steers toward, the other being 0; with both 0 the price stays.
    """
    count, price = state
    out, score, asked = np.empty(len(knots)), np.inf, price
    for heat in heats:
        new_count, new_score = _sweep(problem, tape, knots[:count], out, asked, heat * price, stream)
        if not new_score < np.inf:
            break
        count, score = new_count, new_score
        copy(out[:count], knots)
        excess = (count - goal[0]) / goal[0] if goal[0] else (goal[1] - score) / price / (count + 1)
        if goal[0] or goal[1]:
            excess = lesser(greater(excess, -MAX_MISS), MAX_MISS)
            price *= np.exp(LASTING * excess)
            asked = price * np.exp(PASSING * excess)
    return count, price, score
