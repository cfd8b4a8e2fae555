"""Choosing the number of searched knots."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from .._criteria import criterion, long_run
from .._curve import Basis, Curve
from .._gaps import least_squares
from .._kernels.options import Floats
from .._noise import Evidence, local_squares, squared_residuals, variance_shape
from .._options import MAX_KNOTS, Options, Settings
from .._summary.rows import Rows
from .._threads import Crew
from .exact import finished
from .landscape import Landscape
from .moves import Found, Mover, best_of
from .search import FEW_KNOTS, Unsolvable, best_knots

Judge = Callable[[Found], float]

# Counts below and above the best that must have been searched before it is believed.
BELOW, ABOVE = 3, 2
# Failed exchanges that end the search of a neighbouring count, and sweeps of annealing for many knots.
PATIENCE, SWEEPS = 12, 200
# False knots hide the very noise that bought them, so half of the evidence on the variance
# comes from a fit at this many times the charge for each knot.
CAUTION = 3.0
# A range with at most this many counts gets a full search for each.
SHORT_RANGE = 24


class Ladder:
    """The best set known for each count. Every count starts from its neighbours' sets."""

    def __init__(self, land: Landscape, counts: range | None, crew: Crew, rng: np.random.Generator) -> None:
        self.land, self.crew, self.rng = land, crew, rng
        self.mover = mover = Mover(land, crew, rng)
        self.counts = counts if counts is not None else range(MAX_KNOTS + 1)
        self.counts = self.counts[: len(range(self.counts[0], mover.capacity + 1, self.counts.step))]
        self.sets: dict[int, Found] = {}
        self._searched: set[int] = {0}
        self._pruned_from = 0
        self.offer(mover.scored(np.empty(0)))
        dense = mover.dense(self.counts[0], 2 if land.rows.exact.all() else 4)
        self.offer(*mover.prune(mover.prune(dense, dense.size // 2, 0.4, 0)[-1], 0), dense)
        self.offer(mover.resize(self._nearest(self.counts[0], above=True), self.counts[0]))

    def offer(self, *candidates: Found) -> None:
        for found in candidates:
            if found.size not in self.sets or found.score < self.sets[found.size].score:
                self.sets[found.size] = found

    def values(self, judge: Judge) -> dict[int, float]:
        return {count: judge(self.sets[count]) for count in sorted(self.sets) if count in self.counts}

    def best(self, judge: Judge) -> Found:
        values = self.values(judge)
        return self.sets[min(values, key=values.__getitem__)]

    def climb(self, judge: Judge, anneal: bool = True) -> Found:
        """Search around the best count until it stands."""
        self._prune_finely(2 * min(self.sets.values(), key=lambda found: (judge(found), found.size)).size + 6)
        annealed = not anneal
        for _ in range(4 * FEW_KNOTS):
            best = self.best(judge)
            near = [count for count in range(best.size - BELOW, best.size + ABOVE + 1) if count in self.counts]
            if best.size > FEW_KNOTS and not annealed:
                annealed = True
                self._anneal(best, judge)
            elif best.size <= FEW_KNOTS and (fresh := [count for count in near if count not in self._searched]):
                tasks = [(count, Mover(self.land, self.crew, self.rng)) for count in fresh]
                self.offer(*self.crew.map(self._search, tasks, "counting"))
                self._searched.update(fresh)
            else:
                break
        return self.best(judge)

    def search_fully(self, count: int, settings: Settings) -> None:
        starts = [self.mover.resize(self._nearest(count, above=True), count).knots]
        with suppress(Unsolvable):  # Another count will do.
            self.offer(best_knots(self.land, count, settings, self.crew, self.rng, starts))
        self._searched.add(count)

    def _nearest(self, count: int, above: bool) -> Found:
        side = [k for k, found in self.sets.items() if (k >= count) == above and found.score < np.inf]
        return self.sets[min(side or self.sets, key=lambda k: abs(k - count))]

    def _prune_finely(self, start: int) -> None:
        if start <= 1.2 * self._pruned_from:
            return
        self._pruned_from, mover = start, self.mover
        stages = mover.prune(self._nearest(start, above=True), min(start, max(FEW_KNOTS, start // 8)), 0.08, 2)
        self.offer(*stages)
        found = stages[-1]
        while 0 < found.size <= FEW_KNOTS:
            self.offer(found := mover.descend(found, 12, 1e-4))
            found = mover.resize(found, found.size - 1)

    def _search(self, task: tuple[int, Mover]) -> Found:
        count, mover = task
        sources = [
            self._nearest(count + 1, above=True),
            self._nearest(count, above=False),
            self.sets.get(count),
        ]
        starts = [mover.descend(mover.resize(found, count), 20, 1e-4) for found in sources if found]
        return mover.exchange(best_of(starts), PATIENCE)

    def _anneal(self, found: Found, judge: Judge) -> None:
        """At the price where one more knot and a lower score weigh the same in the criterion."""
        value, nudge = judge(found), 1e-3 * max(found.score, 1e-13)
        per_knot = judge(Found(found.score, np.empty(found.size + 1))) - value
        per_score = (judge(Found(found.score + nudge, found.knots)) - value) / nudge
        price = per_knot / per_score if per_score > 0 and np.isfinite(per_knot) else found.score / found.size
        annealed = self.mover.anneal(found, price, SWEEPS, most=self.counts[-1])
        nearest = min(max(round((annealed.size - self.counts[0]) / self.counts.step), 0), len(self.counts) - 1)
        annealed = self.mover.descend(self.mover.resize(annealed, self.counts[nearest]), 30, 1e-5)
        self.offer(annealed)


class Choice(NamedTuple):
    knots: Floats
    criteria: dict[int, float]
    correlation: float
    too_smooth: bool  # The residuals still hold signal.


def choose(rows: Rows, probe: Rows, options: Options, crew: Crew, rng: np.random.Generator) -> Choice:
    """Choose the count along with the noise's correlation and, by default, the shape of its variance."""
    p, name, n = options.degree, options.criterion, rows.n
    counts = options.n_knots if isinstance(options.n_knots, range) else None
    ladder = Ladder(Landscape(rows, p, options.min_points), counts, crew, rng)
    correlation, floor = options.correlation or 0.0, ladder.land.floor

    @cache
    def value(land: Landscape, score: float, count: int, times: float, correlation: float) -> float:
        rss = max(land.rss(score), floor)
        return criterion(name, rss, n, count + p + 1, count, times * long_run(correlation), p + 1)

    def judge(found: Found, times: float = 1.0) -> float:
        return value(ladder.land, found.score, len(found.knots), times, correlation)

    def curve_of(found: Found) -> Curve:
        return least_squares(rows, Basis.on(ladder.land.outward(found.knots), rows.ends, p)).curve

    found = ladder.climb(judge)
    evidence = Evidence(0.0, False)
    if ladder.land.rss(found.score) > 100 * floor:
        curve = curve_of(found)
        evidence = Evidence.of(probe, curve, (2 * found.size + p + 1) / n)
        # Each estimate drops false knots, which had hidden some of the correlation.
        for _ in range(0 if options.correlation is not None or not evidence.ceiling else 12):
            before = found.size
            correlation = max(correlation, evidence.correlation(probe, curve, (2 * before + p + 1) / n))
            curve = curve_of(found := ladder.climb(judge))
            if found.size >= 0.95 * before:
                break
        shape = None
        if name == "auto" and len(rows.x) > 2:
            cautious = curve_of(ladder.best(partial(judge, times=CAUTION)))
            shape = variance_shape(rows, squared_residuals(rows, curve) + local_squares(rows, cautious))
        if shape is not None:
            start, even = found, rows.evened(shape)
            ladder = Ladder(Landscape(even, p, options.min_points), counts, crew, rng)
            ladder.offer(ladder.mover.scored(start.knots))
            found = ladder.climb(judge)

    thorough = options.settings if counts else replace(options.settings, restarts=options.settings.restarts or 2)
    short = counts is not None and len(ladder.counts) <= SHORT_RANGE
    for count in ladder.counts if short else [found.size] * (found.size <= FEW_KNOTS):
        ladder.search_fully(count, thorough)
    found = ladder.climb(judge, anneal=False)
    return Choice(finished(ladder.land, found, crew), ladder.values(judge), correlation, evidence.too_smooth)
