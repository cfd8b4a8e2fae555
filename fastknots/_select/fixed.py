"""Knots that are given, or whose number is."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from .._base.arrays import Floats
from .._model.knots import Knots
from .._model.term import Penalty
from .._noise.variance import MIN_OBSERVATIONS
from .._search.best import best_knots
from .._search.restarts import Unsolvable
from .._search.room import check_room, check_width, fewest_rows, has_room
from .._search.settings import Search
from .._solve.lam import levels_lam
from .._solve.solver import solve
from .._spline.circle import around
from .circle import opened, seam_of
from .constrained import within_constraints
from .job import Job
from .selector import Selection, Selector

# Places at which a circle is cut for a given count, and the restarts at each.
CUTS, CUT_RESTARTS = 5, 2


@dataclass(frozen=True)
class Given(Selector):
    knots: Floats
    search: None = None

    def select(self, job: Job) -> Selection:
        return Selection(Knots(fixed=self.knots), job.term)


@dataclass(frozen=True)
class ShrunkLevels(Given):
    """A factor whose effects are drawn together, by a variance that is estimated."""

    def select(self, job: Job) -> Selection:
        rows, noise = job.view.rows, job.view.noise
        # The scatter within the levels owes nothing to how far they have been drawn together so far.
        has_own = rows.n - len(rows.x) >= MIN_OBSERVATIONS and rows.scatter > 0 and not noise.response.has_link
        lam = levels_lam(rows, None if has_own else max(noise.variance, 1e-290))
        return Selection(Knots(fixed=self.knots), replace(job.term, penalty=Penalty("steps", lam)))


@dataclass(frozen=True)
class Counted(Selector):
    count: int
    search: Search

    def select(self, job: Job) -> Selection:
        place = self._on_a_circle if job.term.space.period else self._on_a_line
        return Selection(Knots(place(job) if self.count else np.empty(0)), job.term)

    def _on_a_line(self, job: Job) -> Floats:
        rows, min_points = job.rows, self.search.min_points
        check_room(rows, job.term.degree, fewest_rows(job.term.space, min_points), self.count)
        check_width(rows, min_points, job.term.constraints.min_width, self.count)
        with suppress(Unsolvable):
            knots = best_knots(job.optimiser(min_points), self.count, self.search, job.start)
            return within_constraints(job, knots, min_points)
        # x is so uneven that no score keeps its digits. Its ranks are even, and `solve` calms the curve.
        ranks = np.arange(float(len(rows.x)))
        ranked = job._replace(
            rows=rows._replace(x=ranks), term=job.term.on(fixed=tuple(np.interp(job.term.space.fixed, rows.x, ranks)))
        )
        return np.interp(best_knots(ranked.optimiser(min_points), self.count, self.search), ranks, rows.x)

    def _on_a_circle(self, job: Job) -> Floats:
        """Wherever the circle is cut, the cut itself is one knot."""
        rows, period, count = job.rows, job.term.space.period or 0.0, self.count
        if count == 1 and not job.term.space.adds_knots:  # One knot leaves only a constant.
            return around(np.full(1, seam_of(rows)), period)
        if count > len(rows.x):
            raise ValueError(
                f"n_knots={count} needs as many distinct x in a period. Use n_knots={len(rows.x)} or fewer."
            )
        sets, cuts = [], (seam_of(rows) + period * np.arange(CUTS) / CUTS) % period
        if job.term.space.repeats > job.term.degree:  # No slope will move a jump, so the cuts are ones that were found.
            line = opened(job, cuts[CUTS // 2], 0.0)
            if has_room(line.rows, line.term.degree, fewest_rows(line.term.space, self.search.min_points), count):
                cuts = np.append(self._on_a_line(line)[:CUTS] % period, cuts[CUTS // 2])
        for cut in cuts:
            line = opened(job, cut, 0.0)
            if has_room(line.rows, line.term.degree, fewest_rows(line.term.space, self.search.min_points), count - 1):
                inner = Counted(count - 1, self.search.with_restarts(CUT_RESTARTS)).select(line).knots.searched
            else:
                inner = np.quantile(line.rows.x, np.arange(1, count) / count)
            sets.append(within_constraints(job, around(np.append(inner, cut), period), self.search.min_points))
        return min(sets, key=lambda knots: solve(rows, job.term, knots).rss)
