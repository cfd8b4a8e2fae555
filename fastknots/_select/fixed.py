"""Knots that are given, or whose number is."""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from .._base.arrays import Floats
from .._search.best import best_knots
from .._search.restarts import Unsolvable
from .._search.room import check_room, check_width
from .._search.settings import Search
from .limited import within_limits
from .selector import Job, Selection, Selector


@dataclass(frozen=True)
class Given(Selector):
    knots: Floats
    search: None = None

    def select(self, job: Job) -> Selection:
        return Selection(self.knots, job.model)


@dataclass(frozen=True)
class Counted(Selector):
    count: int
    search: Search

    def select(self, job: Job) -> Selection:
        if self.count == 0:
            return Selection(np.empty(0), job.model)
        check_room(job.summary.rows, job.model.degree, self.search.min_points, self.count)
        rows, min_points = job.summary.rows, self.search.min_points
        check_width(rows, min_points, job.model.limits.min_width, self.count)
        with suppress(Unsolvable):
            knots = best_knots(job.mover(min_points), self.count, self.search, job.start)
            return Selection(within_limits(job, knots, min_points), job.model)
        # x is so uneven that no score keeps its digits. Its ranks are even, and `solve` calms the curve.
        ranks = np.arange(float(len(rows.x)))
        knots = best_knots(job.mover(min_points, rows._replace(x=ranks)), self.count, self.search)
        return Selection(np.interp(knots, ranks, rows.x), job.model)
