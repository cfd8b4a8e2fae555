"""Knots that are given, or whose number is."""

from dataclasses import dataclass

import numpy as np

from .._base.arrays import Floats
from .._search.best import best_knots
from .._search.room import check_room
from .._search.settings import Search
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
        return Selection(best_knots(job.mover(self.search.min_points), self.count, self.search, job.start), job.model)
