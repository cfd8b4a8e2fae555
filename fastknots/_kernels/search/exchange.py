"""Moves that a descent can't make: take knots out, put knots in, and the two together."""

import numpy as np

from ..._base.arrays import Floats
from ..chance import Stream, at_rank, below, nudge, uniform
from ..compiler import ONE, ZERO, greater, inline, inner, int64, kernel, lesser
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
    sort,
    spread,
    stack,
)
from .refine import descend
from .shelve import Shelves, shelve

# The most knots that one exchange moves: enough for a jump or a spike in a cubic.
MAX_MOVED = 5
# Steps and tolerance of the descent after an exchange. The winner is refined further afterwards.
STEPS, TOLERANCE = int64(40), 2e-5
# Random places that an insertion tries in all, a vector at a time. Fewer make it less greedy.
TRIES = 16
# The share of exchanges whose new knots go in as one cluster, which can make a kink or a spike.
CLUSTERED = 0.6
# Shares of exchanges that first take out a run of neighbours, or the weakest knots. The rest insert first.
RUNS, WEAKEST = 0.3, 0.3
# How much chance counts beside cost, in a removal before an insertion and after one. Less is greedier.
LUCK_BEFORE, LUCK_AFTER = 4.0, 2.0
# Steps of the short descent in the middle of an exchange. More judge it better, and slow it.
SETTLING = int64(3)
# A gain under this share of the score is the same basin again, and no success.
SAME_BASIN = 5 * TOLERANCE
# Halvings that find the cost under which knots are pruned. Fewer prune a little unevenly.
HALVINGS = 16


@inner
def removal_scores(problem: Problem, tape: Floats, knots: Floats, out: Floats) -> float:
    """out[j] is the score without knot j. Returns the score with all knots."""
    stack(problem, tape, knots)
    for j in range(len(knots)):
        out[j] = join(problem, tape, HELD, STACK + j + 1)[0]
        advance(problem, tape, HELD, HELD, same(knots[j]), FORWARD)
    return join(problem, tape, HELD, STACK + len(knots))[0]


@inline
def _following(problem: Problem, tape: Floats, source: int, lane: int, rank: float) -> float:
    bound = lowest(problem, row_of(tape, source, lane), knot_of(tape, source, lane))
    return greater(at_rank(problem.x.points, rank), bound)


@kernel
def insert(problem: Problem, tape: Floats, knots: Floats, size: int, tries: int, stream: Stream) -> float:
    """Fill the last `size` places of `knots` with the best of some random clusters, and sort."""
    count, m = len(knots) - size, len(problem.x.points) - 1
    stack(problem, tape, knots[:count])
    best, cluster = np.inf, tape[-1]
    for j in range(count + 1):
        start, stop = row_of(tape, HELD, ZERO), row_of(tape, STACK + j, ZERO)
        # Half of the tries go to the intervals alike, and half by their number of rows.
        share = tries * (1 / (count + 1) + (stop - start) / m) / 2
        room = stop - start + 1.0
        for _ in range(int(share + uniform(stream))):
            ranks = cluster[LANES * MAX_MOVED :]
            for lane in range(LANES):
                ranks[lane] = start - 1 + (lane + uniform(stream)) / LANES * room
            source = HELD
            for i in range(size):
                for lane in range(LANES):
                    cluster[LANES * i + lane] = _following(problem, tape, source, lane, ranks[lane])
                    ranks[lane] += abs(nudge(stream)) * (stop - ranks[lane]) / size
                four = (
                    cluster[LANES * i],
                    cluster[LANES * i + 1],
                    cluster[LANES * i + 2],
                    cluster[LANES * i + 3],
                )
                advance(problem, tape, source, TRIAL, four, FORWARD)
                source = TRIAL
            scores = join(problem, tape, TRIAL, STACK + j)
            lane = best_lane(scores)
            if scores[lane] < best:
                best = scores[lane]
                for i in range(size):
                    knots[count + i] = cluster[LANES * i + lane]
        if j < count:
            advance(problem, tape, HELD, HELD, same(knots[j]), FORWARD)
    sort(knots)
    return best


@inner
def remove(problem: Problem, tape: Floats, knots: Floats, costs: Floats, luck: float, stream: Stream) -> None:
    """Shift out the least useful knot. With `luck`, costs count for less and chance for more."""
    score = removal_scores(problem, tape, knots, costs)
    chosen, least = below(stream, len(knots)), np.inf
    for j in range(len(knots)):
        cost = (costs[j] - score) * uniform(stream) ** luck
        if cost < least:
            chosen, least = j, cost
    copy(knots[chosen + 1 :], knots[chosen:])


@inner
def shift(problem: Problem, tape: Floats, knots: Floats, stream: Stream) -> float:
    """Move each knot in turn to the best of its own place and three random ones between its neighbours."""
    stack(problem, tape, knots)
    for j in range(len(knots)):
        knot, ahead = knots[j], STACK + j + 1
        left, right = knot - knot_of(tape, HELD, ZERO), knot_of(tape, ahead, ZERO) - knot
        near = nudge(stream) * (left + right) / 4
        four = knot, knot - left * abs(nudge(stream)), knot + right * abs(nudge(stream)), knot + near
        advance(problem, tape, HELD, TRIAL, four, FORWARD)
        lane = best_lane(join(problem, tape, TRIAL, ahead))
        knots[j] = four[lane]
        spread(tape, TRIAL, lane, HELD)
    return join(problem, tape, HELD, STACK + len(knots))[0]


@inner
def settle(
    problem: Problem, tape: Floats, work: Floats, knots: Floats, steps: int, rival: float, stream: Stream
) -> float:
    """Descend. The score of a step function has no slope in its knots, so they are shifted."""
    if problem.degree > 0:
        return descend(problem, tape, work, knots, steps, TOLERANCE, rival)
    score = np.inf
    for _ in range(steps // 3):
        score = shift(problem, tape, knots, stream)
    return score


@kernel
def exchange(
    problem: Problem, tape: Floats, work: Floats, best: Floats, plan: tuple[int, int, float], stream: Stream
) -> float:
    """Improve `best` in place and return its score.

    plan: stop after this many failures in a row, or this many exchanges; the share of the score that
    an exchange may lose and still be kept, to leave a basin.
    """
    count, (patience, limit, uphill) = len(best), plan
    current, trial, costs = work[-1][:count], work[-2], work[-3]
    copy(best, current)
    record = score = settle(problem, tape, work, current, STEPS, np.inf, stream)
    copy(current, best)
    failures = 0
    for _ in range(limit):
        if failures >= patience or count == 0:
            break
        copy(current, trial)
        moved = 1 + int(lesser(lesser(count, MAX_MOVED), problem.degree + 2) * uniform(stream) ** 2)
        size = moved if uniform(stream) < CLUSTERED else ONE
        kind, length, found = uniform(stream), count, 0.0
        if kind < RUNS:  # A run of neighbours goes.
            first = below(stream, count - moved + 1)
            copy(trial[first + moved : count], trial[first:])
            length -= moved
        elif kind < RUNS + WEAKEST:
            for _ in range(moved):
                remove(problem, tape, trial[:length], costs, LUCK_BEFORE, stream)
                length -= 1
            settle(problem, tape, work, trial[:length], SETTLING, np.inf, stream)
        for _ in range(moved // size):
            length += size
            found += insert(problem, tape, trial[:length], size, 1 + below(stream, TRIES + count), stream)
        if length > count and found < np.inf:  # They went in first, and now others make way.
            settle(problem, tape, work, trial[:length], SETTLING, np.inf, stream)
            while length > count:
                remove(problem, tape, trial[:length], costs, LUCK_AFTER, stream)
                length -= 1
        failures += 1
        if found < np.inf:
            bar = score * (1 + uphill * greater(2 * uniform(stream) - 1, 0) ** 2 - SAME_BASIN)
            found = settle(problem, tape, work, trial[:count], STEPS, bar, stream)
            if found < bar:
                score = found
                copy(trial[:count], current)
            if found < record:
                failures = 0 if found < record * (1 - SAME_BASIN) else failures
                record = found
                copy(trial[:count], best)
    return record


@inner
def _thin(knots: Floats, costs: Floats, wanted: int, apart: int) -> int:
    """Shift out up to `wanted` of the cheapest knots, no two within `apart`. Returns how many are left."""
    count = len(knots)
    low, high = 0.0, 1.0  # Bisect for the cost that twice as many knots stay under.
    for _ in range(HALVINGS):
        middle = greater(low * high, 1e-18 * high) ** 0.5
        under = 0
        for j in range(count):
            under += costs[j] <= middle
        low, high = (middle, high) if under < 2 * wanted - 1 else (low, middle)
    kept = 0
    for j in range(count):
        goes = costs[j] <= high and j - kept < wanted
        for other in range(greater(j - apart, 0), lesser(j + apart + 1, count)):
            goes &= costs[other] > costs[j] or (costs[other] == costs[j] and other >= j)
        knots[kept] = knots[j]
        kept += not goes
    return kept


@kernel
def prune(
    problem: Problem, tape: Floats, knots: Floats, plan: tuple[int, float, int], shelves: Shelves, stream: Stream
) -> tuple[int, float]:
    """Remove the least useful knots, in place. Returns the count, higher if scores were rejected, and the score.

    plan: the count to reach, the largest share removed at once, and the sweeps of shifts in between.
    Each stage is shelved.
    """
    target, share, shifts = plan
    count, costs = len(knots), np.empty(len(knots))
    while True:
        for _ in range(shifts):
            shift(problem, tape, knots[:count], stream)
        score = removal_scores(problem, tape, knots[:count], costs)
        shelve(shelves, knots[:count], score)
        for j in range(count):
            costs[j] = greater(costs[j] - score, 1e-17 * (1 + uniform(stream)))
        wanted = lesser(count - target, greater(1, int(share * count)))
        kept = _thin(knots[:count], costs, wanted, 1 + problem.degree // 3) if wanted > 0 else count
        if kept == count:
            return count, score
        count = kept
