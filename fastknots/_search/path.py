"""The best set for each number of knots."""

from collections.abc import Callable
from contextlib import suppress

import numpy as np

from .._base.arrays import Floats, Ints
from .._base.checks import MAX_KNOTS
from .._base.threads import ThreadPool
from .best import best_set
from .objective import Objective
from .optimiser import BRISK, CAREFUL, HASTY, ROUGH, Optimiser
from .restarts import DENSE, Unsolvable
from .settings import FEW_KNOTS, Search
from .shelf import KnotSet, Shelf

# A criterion's deviance for sets with these scores and sizes.
Judge = Callable[[Floats, Ints | slice], Floats]

# Counts on each side of the best that a climb searches before it is believed.
NEARBY = 2
# Failed exchanges that end the search of such a count, and sweeps of annealing for many knots.
PATIENCE, SWEEPS = 6, 200
# Careful pruning starts from twice the best count of a hasty one and this many more, and ends at 1/that of its start.
MARGIN, DEPTH = 6, 8
# It is done again only from a start that is this many times as high.
AGAIN = 1.2
# Each set is refined, from this many counts above the best that careful pruning has found.
REFINED_ABOVE = 2
# The relative change of score that measures the criterion's slope.
NUDGE = 1e-3


class Path:
    """The best set known for each count. Every count starts from its neighbours' sets."""

    def __init__(self, objective: Objective, counts: range | None, pool: ThreadPool, rng: np.random.Generator) -> None:
        self.objective, self.pool, self.rng = objective, pool, rng
        self.optimiser = optimiser = Optimiser(objective, pool, rng)
        self.counts = counts if counts is not None else range(MAX_KNOTS + 1)
        self.counts = self.counts[: len(range(self.counts[0], optimiser.capacity + 1, self.counts.step))]
        self.sets = Shelf(optimiser.capacity)
        self._allowed = slice(self.counts.start, self.counts.stop, self.counts.step)
        self._searched: set[int] = {0}
        self._pruned_from = self._refined_to = 0
        dense = optimiser.dense(self.counts[0], DENSE if objective.rows.exact.all() else 2 * DENSE)
        optimiser.prune(dense, 0, HASTY, self.sets)
        if 0 not in self.sets:
            self.sets.offer(optimiser.scored(np.empty(0)))
        if self.counts[0]:
            self.sets.offer(optimiser.resize(self.sets.at_least(self.counts[0]), self.counts[0]))

    @property
    def sizes(self) -> Ints:
        """Those of the sets that are allowed, from the smallest."""
        sizes, counts = self.sets.sizes, self.counts
        return sizes[(sizes >= counts.start) & (sizes < counts.stop) & ((sizes - counts.start) % counts.step == 0)]

    def best(self, judge: Judge) -> int:
        """The best count, or the smallest of equals."""
        return self.counts[judge(self.sets.scores[self._allowed], self._allowed).argmin()]

    def skim(self, judge: Judge) -> KnotSet:
        """The best set that pruning and descents alone find."""
        best = self.best(judge)
        if self._prune_finely(2 * best + MARGIN):
            best = self.best(judge)
        while best >= self._refined_to and self._refine(best + REFINED_ABOVE):
            best = self.best(judge)
        return self.sets[best]

    def climb(self, judge: Judge, anneal: bool = True, exchange: bool = True) -> KnotSet:
        """Search around the best count until it stands: by annealing many knots, and by exchanging few."""
        best = self.skim(judge)
        for _ in range(4 * FEW_KNOTS if exchange or best.size > FEW_KNOTS else 0):
            near = [count for count in range(best.size - NEARBY, best.size + NEARBY + 1) if count in self.counts]
            fresh = [count for count in near if count not in self._searched] if exchange else []
            if best.size > FEW_KNOTS and anneal:
                anneal = False
                self._anneal(best, judge)
            elif best.size <= FEW_KNOTS and fresh:
                for count in self.pool.each(sorted(fresh, key=lambda count: abs(count - best.size)), "counting"):
                    self._search(count)
            else:
                break
            best = self.sets[self.best(judge)]
        return best

    def search_fully(self, count: int, search: Search) -> None:
        starts = [self.optimiser.resize(self.sets.at_least(count), count).knots]
        with suppress(Unsolvable):  # Another count will do.
            self.sets.offer(best_set(self.optimiser, count, search, starts))
        self._searched.add(count)

    def at(self, count: int, exchange: bool = True) -> KnotSet:
        """A good set of that size, from its neighbours' if need be."""
        self._prune_finely(count + MARGIN)
        if count > self._refined_to:
            self._refine(count + REFINED_ABOVE)
        if count not in self.sets or (exchange and count not in self._searched):
            self._search(count, PATIENCE * exchange)
        return self.sets[count]

    def _prune_finely(self, start: int) -> bool:
        """Returns whether that hadn't been done."""
        if start <= AGAIN * self._pruned_from:
            return False
        self._pruned_from, self._refined_to = start, 0
        stop, pace = (start // DEPTH, CAREFUL) if start > 2 * FEW_KNOTS else (start // 4, BRISK)
        self.optimiser.prune(self.sets.at_least(start), stop, pace, self.sets)
        return True

    def _refine(self, count: int) -> bool:
        """A refined set of each size up to the count, where that is few. Returns whether there was any."""
        top = self.sets.at_least(count)
        if not self._refined_to < top.size or count > FEW_KNOTS + REFINED_ABOVE:
            return False
        self.optimiser.peel(self.optimiser.resize(top, min(top.size, count)), self.sets)
        self._refined_to = count
        return True

    def _search(self, count: int, patience: int = PATIENCE) -> None:
        self._searched.add(count)
        near = [self.sets[size] for size in (count - 1, count, count + 1) if size in self.sets]
        near = near or [self.optimiser.resize(self.sets.at_least(count), count)]
        self.sets.offer(self.optimiser.neighbour(count, near, patience))

    def _anneal(self, found: KnotSet, judge: Judge) -> None:
        """At the price where one more knot and a lower score weigh the same in the criterion."""
        nudge = NUDGE * max(found.score, 1e-13)
        value, larger, worse = judge(found.score + np.array([0, 0, nudge]), found.size + np.array([0, 1, 0])).tolist()
        per_knot, per_score = larger - value, (worse - value) / nudge
        price = per_knot / per_score if per_score > 0 and np.isfinite(per_knot) else found.score / found.size
        annealed = self.optimiser.anneal(found, price, SWEEPS, most=self.counts[-1])
        nearest = min(max(round((annealed.size - self.counts[0]) / self.counts.step), 0), len(self.counts) - 1)
        annealed = self.optimiser.descend(self.optimiser.resize(annealed, self.counts[nearest]), ROUGH)
        self.sets.offer(annealed)
