"""The genetic algorithm. A population is one array, with a sorted knot set in each row."""

import numpy as np

from ..._base.arrays import Floats
from ..chance import Stream, at_rank, below, uniform
from ..compiler import brief, kernel
from ..jit.score import Problem, arrange, score_rows, sort


@brief
def draw(problem: Problem, population: Floats, stream: Stream) -> None:
    """Fill the population with random sets that follow the data's density and respect `min_points`."""
    x = problem.x.points
    for i in range(len(population)):
        knots = population[i]
        for j in range(len(knots)):
            knots[j] = at_rank(x, uniform(stream) * (len(x) - 2))
        arrange(problem, knots)


@kernel
def select(population: Floats, scores: Floats, survivors: int) -> None:
    """Bring the best sets to the first rows, in order of score."""
    for i in range(survivors):
        best = i
        for other in range(i + 1, len(scores)):
            if scores[other] < scores[best]:
                best = other
        scores[i], scores[best] = scores[best], scores[i]
        for j in range(population.shape[1]):
            population[i, j], population[best, j] = population[best, j], population[i, j]


@kernel
def cross(parents: Floats, children: Floats, rate: float, stream: Stream) -> None:
    """Each child has the first ℓ - 1 knots of one parent and the rest of another, ℓ in 1..K, sorted."""
    count = parents.shape[1]
    for i in range(len(children)):
        first, second = below(stream, len(parents)), below(stream, len(parents))
        cut = below(stream, count) if uniform(stream) < rate else 0
        for j in range(count):
            children[i, j] = parents[first if j < cut else second, j]
        sort(children[i])


@kernel
def mutate(children: Floats, low: float, high: float, rate: float, stream: Stream) -> None:
    """Redraw one knot of a child uniformly between its neighbours; `low` and `high` are the ends."""
    count = children.shape[1]
    for i in range(len(children)):
        if uniform(stream) < rate:
            j = below(stream, count)
            left = children[i, j - 1] if j > 0 else low
            right = children[i, j + 1] if j < count - 1 else high
            children[i, j] = left + uniform(stream) * (right - left)


@kernel
def evolve(
    problem: Problem, tape: Floats, population: Floats, plan: tuple[int, int, float, float], stream: Stream
) -> Floats:
    """Run the generations in place and return the scores, best first among the survivors.

    plan: generations, survivors, crossover rate, mutation rate.
    """
    generations, survivors, crossover, mutation = plan
    x, scores = problem.x.points, np.empty(len(population))
    parents, children = population[:survivors], population[survivors:]
    score_rows(problem, tape, population, scores)
    for _ in range(generations):
        select(population, scores, survivors)
        cross(parents, children, crossover, stream)
        mutate(children, x[0], x[-2], mutation, stream)
        score_rows(problem, tape, children, scores[survivors:])
    select(population, scores, survivors)
    return scores
