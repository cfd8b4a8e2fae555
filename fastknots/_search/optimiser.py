"""One task's hold on the search kernels: its own memory and random stream, in batches short enough for Ctrl-C."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .._base.arrays import Floats
from .._base.cached import cached_property
from .._base.threads import ThreadPool
from .._kernels.chance import new_stream
from .._kernels.room import tightest
from .._kernels.search import anneal, climb, exchange, genetic, refine
from .._kernels.search.splice import HEAD_ROWS, splice
from .objective import Objective
from .settings import Settings
from .shelf import KnotSet, Shelf, best_of

# Knots that a kernel sweeps over before it returns to Python: about a tenth of a second.
BATCH = 100_000
# Beyond this many rows the table is far from the cache, and a batch must do less.
BIG_TABLE = 1 << 18
# The most knots that pruning starts from, unless more are asked for.
MAX_DENSE = 1 << 16
# A set of fewer knots than this is pruned in one call.
SHORT = 1000
# Annealing's first temperature, as a share of a knot's price. Hotter explores more, and needs more sweeps.
HEAT = 0.1
# An exchange ends after this many times its patience, even while it gains.
LONGEST = 8
# The share of a population that breeds is one in this many. Fewer parents converge sooner, and on worse sets.
SURVIVORS = 4
# Random places that an insertion tries, and more for each knot. More find narrower features.
TRIES, TRIES_PER_KNOT = 16, 2
# The least price of a knot, as a share of the mean score for each. It keeps a flat stretch from making knots free.
LEAST_PRICE = 0.05


class Descent(NamedTuple):
    """At most so many steps, until one gains less than that share of the score."""

    steps: int
    tolerance: float


class Pruning(NamedTuple):
    """The share of knots that go at once, and the sweeps of shifts in between. Less and more are better, and slower."""

    share: float
    shifts: int


# A descent that only ranks sets, one for many knots that will be reported, and one to the last digits.
ROUGH, CLOSE, FULL = Descent(20, 1e-4), Descent(100, 1e-6), Descent(200, 1e-9)
# Pruning far above the count that matters, on the way to a start, near that count, and by a few knots.
HASTY, BRISK, CAREFUL, TRIM = Pruning(0.4, 0), Pruning(0.15, 1), Pruning(0.1, 2), Pruning(0.1, 0)


_NO_SHELF = Shelf(-1)


class Optimiser:
    def __init__(self, objective: Objective, pool: ThreadPool, rng: np.random.Generator) -> None:
        self.objective, self.pool, self.rng, self.stream = objective, pool, rng, new_stream(rng)
        self._room = -1
        self.price = 0.0  # Where the last annealing's steering left it.

    def _tape(self, count: int) -> Floats:
        if not count + 8 <= self._room <= 8 * count + SHORT:
            self._room = count + 16
            self._memory = self.objective.tape(self._room), refine.new_work(self._room + 8)
        return self._memory[0]

    def scored(self, knots: Floats) -> KnotSet:
        return KnotSet(self.objective.score(knots), knots)

    @cached_property
    def _cuts(self) -> np.ndarray:
        return tightest(self.objective.problem.reach)

    @property
    def capacity(self) -> int:
        space = self.objective.term.space
        return min(
            len(self._cuts), max(len(self.objective.x) - space.degree - 1 - len(space.fixed), 0) // space.repeats
        )

    def even(self, count: int) -> KnotSet:
        """Knots with equal numbers of rows between them. At the most, they are those that interpolate."""
        x, m, margin = self.objective.x, len(self.objective.x), (self.objective.degree - 1) / 2
        ranks = margin + np.arange(1, count + 1) * (m - 1 - 2 * margin) / (count + 1)
        found = self.scored(np.interp(ranks, np.arange(m), x))
        if found.score < np.inf:
            return found
        after = self._cuts[(np.arange(1, count + 1) * ((len(self._cuts) + 1) / (count + 1)) - 0.5).astype(int)]
        return self.scored((x[after - 1] + x[after]) / 2)

    def dense(self, at_least: int = 0, rows_per_knot: int = 2) -> KnotSet:
        """As many even knots as can be scored, to prune from."""
        spacing = rows_per_knot * self.objective.term.space.repeats
        count = min(self.capacity, max(min(len(self.objective.x) // spacing, MAX_DENSE), 2 * at_least))
        while not (found := self._clear_of_fixed(self.even(count))).score < np.inf and count > at_least:
            count = max(count * 2 // 3, at_least)
        return found

    def _clear_of_fixed(self, found: KnotSet) -> KnotSet:
        """Without the knots that would leave too few rows beside a fixed one, if it has no score with them."""
        x, fixed = self.objective.x, self.objective.fixed
        if found.score < np.inf or not len(fixed):
            return found
        apart = np.abs(x.searchsorted(found.knots)[:, None] - x.searchsorted(np.unique(fixed))).min(axis=1)
        return self.scored(found.knots[apart > self.objective.degree + 1])

    def evolve(self, count: int, settings: Settings, founders: Sequence[KnotSet] = ()) -> KnotSet:
        """The genetic algorithm, from random sets and any `founders`."""
        objective, population = self.objective, np.empty((settings.population, count))
        genetic.draw(objective.problem, population, self.stream)
        for row, founder in zip(population, founders):
            row[:] = founder.knots
        step, scores = max(4 * BATCH // (settings.population * count), 1), np.empty(0)
        for done in self.pool.each(range(0, max(settings.generations, 1), step), "evolving"):
            generations = min(step, settings.generations - done)
            plan = generations, settings.population // SURVIVORS, float(settings.crossover), float(settings.mutation)
            scores = genetic.evolve(objective.problem, self._tape(count), population, plan, self.stream)
        return KnotSet(scores[0], population[0])

    def exchange(self, found: KnotSet, patience: int) -> KnotSet:
        """Move knots from where they help least to where they help most, until `patience` tries in a row fail."""
        knots, tape = found.knots.copy(), self._tape(found.size)
        score = exchange.exchange(
            self.objective.problem, tape, self._memory[1], knots, self._plan(patience), self.stream
        )
        return best_of([KnotSet(score, knots), found])

    def peel(self, found: KnotSet, shelf: Shelf) -> None:
        """Offers a refined set of each size up to this one's."""
        tape, shelves = self._tape(found.size), shelf.with_room(found.size**2)
        climb.peel(self.objective.problem, tape, self._memory[1], found.knots.copy(), shelves, self.stream)

    def neighbour(self, count: int, near: list[KnotSet], patience: int) -> KnotSet:
        """The best set of `count` knots that sets with one more, as many, or one fewer lead to."""
        sets, tape = np.full((3, count + 1), np.nan), self._tape(count + 1)
        for found in near:
            sets[found.size - count + 1] = np.append(found.knots, np.zeros(count + 1 - found.size))
        score = climb.neighbour(self.objective.problem, tape, self._memory[1], sets, self._plan(patience), self.stream)
        return KnotSet(score, sets[1, :count]) if score < np.inf else self.even(count)

    def _plan(self, patience: int) -> tuple[int, int, float]:
        return patience, LONGEST * patience, 2 / self.objective.n

    def descend(self, found: KnotSet, plan: Descent = FULL) -> KnotSet:
        steps, tolerance = plan
        if self.objective.problem.degree == 0:
            return self.prune(found, found.size, Pruning(1.0, min(steps, BATCH // (found.size + 1) + 1)))
        knots, score, tape = found.knots.copy(), found.score, self._tape(found.size)
        step = min(max(BATCH // (found.size + 1), 2), steps)
        for _ in self.pool.each(range(0, steps, step), "refining"):
            before = score
            score = refine.descend(self.objective.problem, tape, self._memory[1], knots, step, tolerance, np.inf)
            if not score < before * (1 - tolerance):
                break
        return best_of([KnotSet(score, knots), found])

    def prune(self, found: KnotSet, target: int, pace: Pruning = BRISK, shelf: Shelf = _NO_SHELF) -> KnotSet:
        """Remove the least useful knots, a share at a time, down to `target` if it can. Each stage is offered."""
        share, shifts = pace
        knots, target = found.knots.copy(), min(target, found.size)
        if len(knots) < min(SHORT, share * BATCH / 4):
            return self._pruned(knots, (target, *pace), shelf)
        for _ in self.pool.each(range(1 << 20), "pruning"):
            stop = target if len(knots) < share * BATCH / 4 else max(target, int(len(knots) * (1 - share)) + 1)
            slow = stop > target and len(self.objective.x) > BIG_TABLE  # A batch shifts before and after its stage.
            found = self._pruned(knots, (stop, share, shifts // 2 if slow else shifts), shelf)
            knots = found.knots.copy()
            if found.size == target or found.size > stop:
                break
        return found

    def _pruned(self, knots: Floats, plan: tuple[int, float, int], shelf: Shelf) -> KnotSet:
        room = 0 if shelf is _NO_SHELF else min(int(len(knots) * (4 / plan[1] + 4)), len(knots) ** 2)
        tape, shelves = self._tape(len(knots)), shelf.with_room(room)
        count, score = exchange.prune(self.objective.problem, tape, knots, plan, shelves, self.stream)
        return KnotSet(score, knots[:count])

    def stages(self, found: KnotSet, target: int, pace: Pruning) -> list[KnotSet]:
        """Every stage of a pruning."""
        shelf = Shelf(found.size)
        shelf.offer(self.prune(found, target, pace, shelf))
        return [shelf[size] for size in shelf.sizes[::-1]]

    def resize(self, found: KnotSet, count: int) -> KnotSet:
        """Remove or insert knots to reach `count`. The score is inf where that fails."""
        if found.size > count:
            found = self.prune(found, count, TRIM)
        if found.size == count:
            return found
        for _ in self.pool.each(range(count - found.size), "inserting"):
            knots, tape = np.append(found.knots, 0.0), self._tape(found.size + 1)
            score = exchange.insert(
                self.objective.problem, tape, knots, 1, TRIES + TRIES_PER_KNOT * len(knots), self.stream
            )
            if not score < np.inf:
                break
            found = KnotSet(score, knots)
        return found if found.size == count else self.even(count)

    def cross(self, first: KnotSet, second: KnotSet) -> KnotSet:
        """A child of the first's size, and no worse than it."""
        tape = self.objective.tape(first.size + second.size + HEAD_ROWS)
        return best_of(
            [self.scored(splice(self.objective.problem, tape, first.knots.copy(), second.knots.copy())), first]
        )

    def anneal(
        self,
        found: KnotSet,
        price: float,
        sweeps: int,
        count: int = 0,
        score: float = 0.0,
        most: int | None = None,
        heat: float = HEAT,
    ) -> KnotSet:
        """Local moves at a price for each knot, which is steered toward a `count` or a `score` if one is given."""
        knots = np.zeros(max(min(2 * max(found.size, count) + 16, most or self.capacity), found.size))
        knots[: found.size] = found.knots
        size, reached, tape = found.size, found.score, self._tape(len(knots))
        heats, step = heat * np.linspace(1, 0, sweeps) ** 2, max(BATCH // (found.size + 1), 1)
        price, goal = max(price, 1e-18), (float(count), float(score))
        for done in self.pool.each(range(0, sweeps, step), "annealing"):
            batch = heats[done : done + step]
            size, price, reached = anneal.anneal(
                self.objective.problem, tape, knots, (size, price), goal, batch, self.stream
            )
        self.price = price
        return KnotSet(reached, knots[:size]) if reached < np.inf else found


def price_at(stages: list[KnotSet], count: int) -> float:
    """What one knot is worth near `count`, from the slope of a pruning's scores."""
    if len(stages) < 2:
        return stages[0].score / (count + 1)
    i = min(max(sum(stage.size > count for stage in stages), 1), len(stages) - 1)
    more, fewer = stages[max(i - 2, 0)], stages[i]
    slope = (fewer.score - more.score) / max(more.size - fewer.size, 1)
    return max(slope, LEAST_PRICE * fewer.score / (count + 1)) if np.isfinite(slope) else 1e-6 / (count + 1)
