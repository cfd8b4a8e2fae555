"""The best set for each number of knots."""

from collections.abc import Callable
from contextlib import suppress

import numpy as np

from .._base.checks import MAX_KNOTS
from .._base.threads import ThreadPool
from .best import best_set
from .objective import Objective
from .optimiser import CAREFUL, HASTY, ROUGH, KnotSet, Optimiser
from .restarts import DENSE, Unsolvable
from .settings import FEW_KNOTS, Search

Judge = Callable[[KnotSet], float]

# Counts below and above the best that must have been searched before it is believed.
BELOW, ABOVE = 2, 2
# Failed exchanges that end the search of a neighbouring count, and sweeps of annealing for many knots.
PATIENCE, SWEEPS = 6, 200
# Careful pruning starts from twice the best count of a hasty one and this many more, and ends at 1/that of its start.
MARGIN, DEPTH = 6, 8
# It is done again only from a start that is this many times as high.
AGAIN = 1.2
# The relative change of score that measures the criterion's slope.
NUDGE = 1e-3


class Path:
    """The best set known for each count. Every count starts from its neighbours' sets."""

    def __init__(self, objective: Objective, counts: range | None, pool: ThreadPool, rng: np.random.Generator) -> None:
        self.objective, self.pool, self.rng = objective, pool, rng
        self.optimiser = optimiser = Optimiser(objective, pool, rng)
        self.counts = counts if counts is not None else range(MAX_KNOTS + 1)
        self.counts = self.counts[: len(range(self.counts[0], optimiser.capacity + 1, self.counts.step))]
        self.sets: dict[int, KnotSet] = {}
        self._searched: set[int] = {0}
        self._pruned_from = 0
        self.offer(optimiser.scored(np.empty(0)))
        dense = optimiser.dense(self.counts[0], DENSE if objective.rows.exact.all() else 2 * DENSE)
        self.offer(dense, *optimiser.prune(dense, 0, HASTY))
        self.offer(optimiser.resize(self._nearest(self.counts[0], above=True), self.counts[0]))

    def offer(self, *candidates: KnotSet) -> None:
        for found in candidates:
            if found.size not in self.sets or found.score < self.sets[found.size].score:
                self.sets[found.size] = found

    def values(self, judge: Judge) -> dict[int, float]:
        return {count: judge(found) for count, found in sorted(self.sets.items()) if count in self.counts}

    def best(self, judge: Judge) -> KnotSet:
        values = self.values(judge)
        return self.sets[min(values, key=values.__getitem__)]

    def skim(self, judge: Judge) -> KnotSet:
        """The best set that pruning alone finds."""
        self._prune_finely(2 * min(self.sets.values(), key=lambda found: (judge(found), found.size)).size + MARGIN)
        return self.best(judge)

    def climb(self, judge: Judge, anneal: bool = True) -> KnotSet:
        """Search around the best count until it stands."""
        self.skim(judge)
        annealed = not anneal
        for _ in range(4 * FEW_KNOTS):
            best = self.best(judge)
            near = [count for count in range(best.size - BELOW, best.size + ABOVE + 1) if count in self.counts]
            if best.size > FEW_KNOTS and not annealed:
                annealed = True
                self._anneal(best, judge)
            elif best.size <= FEW_KNOTS and (fresh := [count for count in near if count not in self._searched]):
                for count in self.pool.each(sorted(fresh, key=lambda count: abs(count - best.size)), "counting"):
                    self._search(count)
            else:
                break
        return self.best(judge)

    def search_fully(self, count: int, search: Search) -> None:
        starts = [self.optimiser.resize(self._nearest(count, above=True), count).knots]
        with suppress(Unsolvable):  # Another count will do.
            self.offer(best_set(self.optimiser, count, search, starts))
        self._searched.add(count)

    def at(self, count: int) -> KnotSet:
        """A good set of that size, from its neighbours' if need be."""
        self._prune_finely(count + MARGIN)
        if count not in self._searched:
            self._search(count)
        return self.sets[count]

    def _nearest(self, count: int, above: bool) -> KnotSet:
        side = [k for k, found in self.sets.items() if (k >= count) == above and found.score < np.inf]
        return self.sets[min(side or self.sets, key=lambda k: abs(k - count))]

    def _prune_finely(self, start: int) -> None:
        if start <= AGAIN * self._pruned_from:
            return
        self._pruned_from, optimiser = start, self.optimiser
        stages = optimiser.prune(self._nearest(start, above=True), min(start, max(FEW_KNOTS, start // DEPTH)), CAREFUL)
        self.offer(*stages)
        if 0 < stages[-1].size <= FEW_KNOTS:
            self.offer(*optimiser.peel(stages[-1]))

    def _search(self, count: int) -> None:
        self._searched.add(count)
        near = [self.sets[size] for size in (count - 1, count, count + 1) if size in self.sets]
        self.offer(
            self.optimiser.neighbour(
                count, near or [self.optimiser.resize(self._nearest(count, above=True), count)], PATIENCE
            )
        )

    def _anneal(self, found: KnotSet, judge: Judge) -> None:
        """At the price where one more knot and a lower score weigh the same in the criterion."""
        value, nudge = judge(found), NUDGE * max(found.score, 1e-13)
        per_knot = judge(KnotSet(found.score, np.empty(found.size + 1))) - value
        per_score = (judge(KnotSet(found.score + nudge, found.knots)) - value) / nudge
        price = per_knot / per_score if per_score > 0 and np.isfinite(per_knot) else found.score / found.size
        annealed = self.optimiser.anneal(found, price, SWEEPS, most=self.counts[-1])
        nearest = min(max(round((annealed.size - self.counts[0]) / self.counts.step), 0), len(self.counts) - 1)
        annealed = self.optimiser.descend(self.optimiser.resize(annealed, self.counts[nearest]), ROUGH)
        self.offer(annealed)
