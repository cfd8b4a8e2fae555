"""One task's hold on the search kernels: its own memory and random stream, in batches short enough for Ctrl-C."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from .._kernels import anneal, exchange, genetic, refine
from .._kernels.chance import new_stream
from .._kernels.options import Floats
from .._options import Settings
from .._threads import Crew
from .landscape import Landscape
from .room import tightest

# Knots that a kernel sweeps over before it returns to Python: about a tenth of a second.
BATCH = 100_000
# Beyond this many rows the table is far from the cache, and a batch must do less.
BIG_TABLE = 1 << 18
# The most knots that pruning starts from, unless more are asked for.
MAX_DENSE = 1 << 16
# Annealing's first temperature, as a share of a knot's price. Hotter explores more, and needs more sweeps.
HEAT = 0.1


class Found(NamedTuple):
    score: float
    knots: Floats

    @property
    def size(self) -> int:
        return len(self.knots)


def best_of(candidates: list[Found]) -> Found:
    return min(candidates, key=lambda found: found.score)


class Mover:
    def __init__(self, land: Landscape, crew: Crew, rng: np.random.Generator) -> None:
        self.land, self.crew, self.stream = land, crew, new_stream(rng)
        self._room = -1

    def _tape(self, count: int) -> Floats:
        if not self._room // 8 <= count + 8 <= self._room:
            self._room = count + 16
            self._memory = self.land.tape(self._room), refine.new_work(self._room + 8)
        return self._memory[0]

    def scored(self, knots: Floats) -> Found:
        return Found(self.land.score(knots), knots)

    @cached_property
    def _cuts(self) -> np.ndarray:
        return tightest(self.land.problem.reach)

    @property
    def capacity(self) -> int:
        return min(len(self._cuts), len(self.land.x) - self.land.degree - 1)

    def even(self, count: int) -> Found:
        """Knots with equal numbers of rows between them. At the most, they are those that interpolate."""
        x, m, margin = self.land.x, len(self.land.x), (self.land.degree - 1) / 2
        ranks = np.linspace(margin, m - 1 - margin, count + 2)[1:-1].round(6)
        found = self.scored(np.interp(ranks, np.arange(m), x))
        if found.score < np.inf:
            return found
        after = self._cuts[np.linspace(-0.5, len(self._cuts) + 0.5, count + 2)[1:-1].astype(int)]
        return self.scored((x[after - 1] + x[after]) / 2)

    def dense(self, at_least: int = 0, rows_per_knot: int = 2) -> Found:
        """As many even knots as can be scored, to prune from."""
        count = min(self.capacity, max(min(len(self.land.x) // rows_per_knot, MAX_DENSE), 2 * at_least))
        while not (found := self.even(count)).score < np.inf and count > at_least:
            count = max(count * 2 // 3, at_least)
        return found

    def evolve(self, count: int, settings: Settings) -> Found:
        land, population = self.land, np.empty((settings.population, count))
        genetic.draw(land.problem, population, self.stream)
        step, scores = max(4 * BATCH // (settings.population * count), 1), np.empty(0)
        for done in self.crew.each(range(0, max(settings.generations, 1), step), "evolving"):
            generations = min(step, settings.generations - done)
            plan = generations, settings.population // 4, float(settings.crossover), float(settings.mutation)
            scores = genetic.evolve(land.problem, self._tape(count), population, plan, self.stream)
        return Found(scores[0], population[0])

    def exchange(self, found: Found, patience: int) -> Found:
        """Move knots from where they help least to where they help most, until `patience` tries in a row fail."""
        knots, tape = found.knots.copy(), self._tape(found.size)
        plan = patience, 8 * patience, 2 / self.land.rows.n
        score = exchange.exchange(self.land.problem, tape, self._memory[1], knots, plan, self.stream)
        return best_of([Found(score, knots), found])

    def descend(self, found: Found, steps: int = 200, tolerance: float = 1e-9) -> Found:
        if self.land.degree == 0:
            return self.prune(found, found.size, shifts=min(steps, BATCH // (found.size + 1) + 1))[-1]
        knots, score, tape = found.knots.copy(), found.score, self._tape(found.size)
        step = min(max(BATCH // (found.size + 1), 2), steps)
        for _ in self.crew.each(range(0, steps, step), "refining"):
            before = score
            score = refine.descend(self.land.problem, tape, self._memory[1], knots, step, tolerance, np.inf)
            if not score < before * (1 - tolerance):
                break
        return best_of([Found(score, knots), found])

    def prune(self, found: Found, target: int, share: float = 0.3, shifts: int = 1) -> list[Found]:
        """Remove the least useful knots, a share at a time. Returns every stage, the last at `target` if it can."""
        stages: list[Found] = []
        knots, target = found.knots.copy(), min(target, found.size)
        for _ in self.crew.each(range(1 << 20), "pruning"):
            stop = target if len(knots) < share * BATCH / 4 else max(target, int(len(knots) * (1 - share)) + 1)
            log = np.full(int((len(knots) + 2) * (4 / share + 4)) if stop == target else 0, -1.0)
            slow = stop > target and len(self.land.x) > BIG_TABLE  # A batch shifts before and after its stage.
            tape, plan = self._tape(len(knots)), (stop, share, shifts // 2 if slow else shifts)
            count, score = exchange.prune(self.land.problem, tape, knots, plan, log, self.stream)
            at = 0
            while at < len(log) and log[at] > count:
                size, reached = log[at : at + 2].tolist()
                stages.append(Found(reached, log[at + 2 : (at := at + 2 + int(size))]))
            stages.append(Found(score, knots[:count]))
            knots = knots[:count].copy()
            if count == target or count > stop:
                break
        return stages

    def resize(self, found: Found, count: int) -> Found:
        """Remove or insert knots to reach `count`. The score is inf where that fails."""
        if count < found.size <= 4 * count + 4 < 1000:  # So short that it needs neither batches nor stages.
            knots, tape = found.knots.copy(), self._tape(found.size)
            size, score = exchange.prune(self.land.problem, tape, knots, (count, 0.1, 0), knots[:0], self.stream)
            found = Found(score, knots[:size])
        elif found.size > count:
            found = self.prune(found, count, 0.1, 0)[-1]
        if found.size == count:
            return found
        for _ in self.crew.each(range(count - found.size), "inserting"):
            knots, tape = np.append(found.knots, 0.0), self._tape(found.size + 1)
            score = exchange.insert(self.land.problem, tape, knots, 1, 16 + 2 * len(knots), self.stream)
            if not score < np.inf:
                break
            found = Found(score, knots)
        return found if found.size == count else self.even(count)

    def anneal(
        self,
        found: Found,
        price: float,
        sweeps: int,
        count: int = 0,
        score: float = 0.0,
        most: int | None = None,
    ) -> Found:
        """Local moves at a price for each knot, which is steered toward a `count` or a `score` if one is given."""
        knots = np.zeros(max(min(2 * max(found.size, count) + 16, most or self.capacity), found.size))
        knots[: found.size] = found.knots
        size, reached, tape = found.size, found.score, self._tape(len(knots))
        heats, step = HEAT * np.linspace(1, 0, sweeps) ** 2, max(BATCH // (found.size + 1), 1)
        price, goal = max(price, 1e-18), (float(count), float(score))
        for done in self.crew.each(range(0, sweeps, step), "annealing"):
            batch = heats[done : done + step]
            size, price, reached = anneal.anneal(
                self.land.problem, tape, knots, (size, price), goal, batch, self.stream
            )
        return Found(reached, knots[:size]) if reached < np.inf else found


def price_at(stages: list[Found], count: int) -> float:
    """What one knot is worth near `count`, from the slope of a pruning's scores."""
    if len(stages) < 2:
        return stages[0].score / (count + 1)
    i = min(max(sum(stage.size > count for stage in stages), 1), len(stages) - 1)
    more, fewer = stages[max(i - 2, 0)], stages[i]
    slope = (fewer.score - more.score) / max(more.size - fewer.size, 1)
    return max(slope, 0.05 * fewer.score / (count + 1)) if np.isfinite(slope) else 1e-6 / (count + 1)
