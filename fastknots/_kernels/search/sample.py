"""A reversible-jump sampler over knot sets, in the manner of BARS (DiMatteo, Genovese and Kass 2001).

A set's probability is exp(-score/heat - price·K) times a prior: every K alike, and Dirichlet(α) gaps
between the knots' ranks. With α below 1, knots are willing to cluster where the curve turns sharply.
"""

from math import lgamma

import numpy as np

from ..._base.arrays import Floats
from ..chance import Stream, at_rank, nudge, uniform
from ..compiler import ONE, ZERO, greater, inline, inner, kernel, lesser
from ..jit.lanes import LANES
from ..jit.score import FORWARD, HELD, STACK, TRIAL, Four, Problem, advance, copy, join, knot_of, spread, stack
from ..locate import locate

# Added to each gap, in rows, so that the prior stays finite where knots meet.
CUSHION = 0.5
# The longest shift, as a share of the way between a knot's neighbours. Longer ones are seldom taken.
REACH = 0.6


@inline
def _rank(problem: Problem, knot: float) -> float:
    x = problem.x.points
    i = greater(locate(problem.x, knot), 1)
    return i - 1 + (knot - x[i - 1]) / (x[i] - x[i - 1])


@inner
def _weigh(
    problem: Problem,
    tape: Floats,
    ahead: int,
    places: Four,
    room: tuple[float, float, float, float],
    out: Floats,
) -> float:
    """Each lane's weight with its knot, beside the set without it, in `out`. Returns the log of their scale.

    room: the ranks of the two neighbours, the heat, and α.
    """
    low, high, heat, alpha = room
    advance(problem, tape, HELD, TRIAL, places, FORWARD)
    scores, top = join(problem, tape, TRIAL, ahead), -np.inf
    for lane in range(LANES):
        rank = lesser(greater(_rank(problem, places[lane]), low), high)
        gaps = (rank - low + CUSHION) * (high - rank + CUSHION) / (high - low + CUSHION)
        out[lane] = (alpha - 1) * np.log(gaps) - scores[lane] / heat
        top = greater(top, out[lane])
    for lane in range(LANES):
        out[lane] = np.exp(out[lane] - top) if top > -np.inf else 0.0
    return top


@inline
def _pick(weights: Floats, stream: Stream) -> int:
    left, lane = uniform(stream) * (weights[0] + weights[1] + weights[2] + weights[3]), ZERO
    while lane < LANES - 1 and left >= weights[lane] and left > 0:
        left -= weights[lane]
        lane += ONE
    return lane


@inline
def _anywhere(x: Floats, low: float, high: float, stream: Stream) -> float:
    return at_rank(x, low + uniform(stream) * (high - low))


@inner
def _sweep(
    problem: Problem,
    tape: Floats,
    knots: Floats,
    out: Floats,
    prior: tuple[float, float, float],
    stream: Stream,
) -> int:
    """At each place in the set: a birth or a death, by multiple tries, and then a shift."""
    (heat, price, alpha), x, weights = prior, problem.x.points, tape[-1]
    stack(problem, tape, knots)
    j, count, low = ZERO, ZERO, 0.0
    while True:
        born = uniform(stream) < 0.5
        others, beyond = count + len(knots) - j - (not born), j + (not born)
        knot, present = knots[j] if j < len(knots) else 0.0, False
        if beyond <= len(knots) and others < len(out):
            high = _rank(problem, knot_of(tape, STACK + beyond, ZERO))
            first = _anywhere(x, low, high, stream) if born else knot
            second, third = _anywhere(x, low, high, stream), _anywhere(x, low, high, stream)
            places = first, second, third, _anywhere(x, low, high, stream)
            odds = _weigh(problem, tape, STACK + beyond, places, (low, high, heat, alpha), weights)
            odds += np.log((weights[0] + weights[1] + weights[2] + weights[3]) / LANES * (high - low))
            odds += alpha * np.log(alpha * (others + 1) / len(x)) - lgamma(alpha) - price
            odds += join(problem, tape, HELD, STACK + beyond)[0] / heat
            if np.log(uniform(stream)) < (odds if born else -odds):
                knot, present, j = places[_pick(weights, stream)], born, beyond
        if not present:
            if j == len(knots):
                return count
            knot, j = knots[j], j + 1
        # Tries scatter around a centre that is itself scattered around the knot, which makes them symmetric.
        left, right = knot_of(tape, HELD, ZERO), knot_of(tape, STACK + j, ZERO)
        reach = (right - left) * REACH * uniform(stream) ** 2
        centre = knot + reach * nudge(stream)
        places = (
            knot,
            centre + reach * nudge(stream),
            centre + reach * nudge(stream),
            centre + reach * nudge(stream),
        )
        _weigh(problem, tape, STACK + j, places, (low, _rank(problem, right), heat, alpha), weights)
        lane = _pick(weights, stream)
        spread(tape, TRIAL, lane, HELD)
        out[count], low = places[lane], _rank(problem, places[lane])
        count += ONE


@kernel
def sample(
    problem: Problem,
    tape: Floats,
    knots: Floats,
    plan: tuple[int, int],
    prior: tuple[float, float, float],
    stream: Stream,
) -> int:
    """Run sweeps in place, and return the count. plan: the count in use, and sweeps. prior: heat, price, α."""
    (count, sweeps), out = plan, np.empty(len(knots))
    for _ in range(sweeps):
        count = _sweep(problem, tape, knots[:count], out, prior, stream)
        copy(out[:count], knots)
    return count
