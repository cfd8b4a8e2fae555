"""The best set for each number of knots."""

from collections.abc import Callable
from contextlib import suppress

import numpy as np

from .._base.arrays import Floats, Ints
from .._base.checks import MAX_KNOTS
from .._base.threads import ThreadPool
from .best import best_set
from .objective import Objective
from .optimiser import BRISK, CAREFUL, HASTY, ROUGH, KnotSet, Optimiser
from .restarts import DENSE, Unsolvable
from .settings import FEW_KNOTS, Search

# A criterion's deviance for sets with these scores and sizes.
Judge = Callable[[Floats, Ints], Floats]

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
        self.sets: dict[int, KnotSet] = {}
        self._searched: set[int] = {0}
        self._table: tuple[Floats, Ints] | None = None
        self._pruned_from = self._refined_to = 0
        self.offer(optimiser.scored(np.empty(0)))
        dense = optimiser.dense(self.counts[0], DENSE if objective.rows.exact.all() else 2 * DENSE)
        self.offer(dense, *optimiser.prune(dense, 0, HASTY))
        if self.counts[0]:
            self.offer(optimiser.resize(self._nearest(self.counts[0], above=True), self.counts[0]))

    def offer(self, *candidates: KnotSet) -> None:
        for found in candidates:
            if (size := len(found.knots)) not in self.sets or found.score < self.sets[size].score:
                self.sets[size], self._table = found, None

    def table(self) -> tuple[Floats, Ints]:
        """The scores and the sizes of the sets that are allowed, from the smallest."""
        if self._table is None:
            sizes = sorted(filter(self.counts.__contains__, self.sets))
            self._table = np.array([self.sets[size].score for size in sizes]), np.array(sizes)
        return self._table

    def best(self, judge: Judge) -> KnotSet:
        """The smallest of equals."""
        scores, sizes = self.table()
        return self.sets[int(sizes[judge(scores, sizes).argmin()])]

    def skim(self, judge: Judge) -> KnotSet:
        """The best set that pruning and descents alone find."""
        self._prune_finely(2 * self.best(judge).size + MARGIN)
        while (best := self.best(judge)).size >= self._refined_to and self._refine(best.size + REFINED_ABOVE):
            pass
        return best

    def climb(self, judge: Judge, anneal: bool = True, exchange: bool = True) -> KnotSet:
        """Search around the best count until it stands: by annealing many knots, and by exchanging few."""
        best = self.skim(judge)
        for _ in range(4 * FEW_KNOTS):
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
            best = self.best(judge)
        return best

    def search_fully(self, count: int, search: Search) -> None:
        starts = [self.optimiser.resize(self._nearest(count, above=True), count).knots]
        with suppress(Unsolvable):  # Another count will do.
            self.offer(best_set(self.optimiser, count, search, starts))
        self._searched.add(count)

    def at(self, count: int, exchange: bool = True) -> KnotSet:
        """A good set of that size, from its neighbours' if need be."""
        self._prune_finely(count + MARGIN)
        if count > self._refined_to:
            self._refine(count + REFINED_ABOVE)
        if count not in self.sets or (exchange and count not in self._searched):
            self._search(count, PATIENCE * exchange)
        return self.sets[count]

    def _nearest(self, count: int, above: bool) -> KnotSet:
        side = [k for k, found in self.sets.items() if (k >= count) == above and found.score < np.inf]
        return self.sets[min(side or self.sets, key=lambda k: abs(k - count))]

    def _prune_finely(self, start: int) -> None:
        if start <= AGAIN * self._pruned_from:
            return
        self._pruned_from, self._refined_to = start, 0
        stop, pace = (start // DEPTH, CAREFUL) if start > 2 * FEW_KNOTS else (start // 4, BRISK)
        self.offer(*self.optimiser.prune(self._nearest(start, above=True), stop, pace))

    def _refine(self, count: int) -> bool:
        """A refined set of each size up to the count, where that is few. Returns whether there was any."""
        top = self._nearest(count, above=True)
        if not self._refined_to < top.size or count > FEW_KNOTS + REFINED_ABOVE:
            return False
        top = self.optimiser.resize(top, min(top.size, count))
        self.offer(*self.optimiser.peel(top))
        self._refined_to = count
        return True

    def _search(self, count: int, patience: int = PATIENCE) -> None:
        self._searched.add(count)
        near = [self.sets[size] for size in (count - 1, count, count + 1) if size in self.sets]
        near = near or [self.optimiser.resize(self._nearest(count, above=True), count)]
        self.offer(self.optimiser.neighbour(count, near, patience))

    def _anneal(self, found: KnotSet, judge: Judge) -> None:
        """At the price where one more knot and a lower score weigh the same in the criterion."""
        nudge = NUDGE * max(found.score, 1e-13)
        value, larger, worse = judge(found.score + np.array([0, 0, nudge]), found.size + np.array([0, 1, 0])).tolist()
        per_knot, per_score = larger - value, (worse - value) / nudge
        price = per_knot / per_score if per_score > 0 and np.isfinite(per_knot) else found.score / found.size
        annealed = self.optimiser.anneal(found, price, SWEEPS, most=self.counts[-1])
        nearest = min(max(round((annealed.size - self.counts[0]) / self.counts.step), 0), len(self.counts) - 1)
        annealed = self.optimiser.descend(self.optimiser.resize(annealed, self.counts[nearest]), ROUGH)
        self.offer(annealed)
