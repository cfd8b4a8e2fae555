"""The number of searched knots that a criterion prefers, where the user asked for a range, a method or a penalty."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from .._data.rows import Rows
from .._model.criteria import Criterion
from .._model.knots import Knots
from .._search.best import best_knots, refined
from .._search.exact import finished
from .._search.objective import Objective
from .._search.path import Path
from .._search.pooling import pooled
from .._search.room import capacity, check_room, check_width, fewest_rows, has_room
from .._search.settings import FEW_KNOTS, Search
from .._solve.solver import straightened, with_room
from .compare import best_count
from .constrained import NEARBY, within_constraints
from .counts import Counts
from .fixed import Counted
from .job import Job
from .selector import Selection, Selector

# A range with at most this many counts gets a full search for each.
SHORT_RANGE = 24
# Where the counts are compared one by one and the count is free, at most this many are tried.
COUNTS_TRIED = 10


@dataclass(frozen=True)
class Chosen(Selector):
    counts: range | None
    search: Search
    criterion: Criterion
    free_count: ClassVar[bool] = True
    reads_noise: ClassVar[bool] = True

    def select(self, job: Job) -> Selection:
        term, period, min_points = job.term, job.term.space.period, self.search.min_points
        if self.counts and not period:
            check_room(job.rows, term.degree, fewest_rows(term.space, min_points), self.counts[0])
            check_width(job.rows, min_points, term.constraints.min_width, self.counts[0])
        is_direct = self.search.method == "genetic" and not term.penalty and self.criterion.name != "cv"
        criterion = self.criterion if is_direct else self.criterion._replace(name="auto")
        rows = job.partial.search if job.partial and criterion.name == "auto" else job.rows
        rows = rows if is_direct or self.counts else pooled(rows, term.space)
        guide = Counts(job._replace(rows=rows), None if period else self.counts, min_points, criterion)
        correlation, too_smooth = guide.allow_for_correlation(job.partial)
        if period:
            chosen = self._on_a_circle(job, guide)
        elif not is_direct:
            chosen = self._compared(job, guide)
        else:
            chosen = self._constrained(job, guide) if term.constraints.names else self._on_the_path(guide)
        if not (self.counts or term.penalty):
            chosen = chosen._replace(knots=straightened(job.rows, term, chosen.knots)[0])
        return chosen._replace(correlation=correlation, too_smooth=too_smooth)

    def _on_the_path(self, guide: Counts) -> Selection:
        path, job = guide.path, guide.job
        found = path.climb(guide.deviances)
        if self.counts is None:
            knots = guide.bred(guide.knots(found), self.search)
            path.sets.offer(path.optimiser.scored(guide.objective.inward(knots)))
        elif len(path.counts) <= SHORT_RANGE or found.size <= FEW_KNOTS:
            for count in path.counts if len(path.counts) <= SHORT_RANGE else [found.size]:
                path.search_fully(count, self.search)
        knots = finished(guide.objective, path.climb(guide.deviances, anneal=False), job.pool)
        return Selection(Knots(knots), job.term, criteria=guide.criteria)

    def _on_a_circle(self, job: Job, guide: Counts) -> Selection:
        if not self.counts:
            return Selection(Knots(guide.best()), job.term, criteria=guide.criteria)

        def place(rows: Rows, count: int) -> Selection:
            return Counted(count, self.search).select(job._replace(rows=rows))

        counts = [count for count in self.counts if count <= len(job.rows.x)] or self.counts[:1]
        return best_count(job, counts, place, self.criterion._replace(correlation=guide.criterion.correlation))

    def _constrained(self, job: Job, guide: Counts) -> Selection:
        """The counts near the best, each solved within the constraints."""
        sets = {len(knots): knots for knots in guide.near(len(guide.best()), NEARBY)}

        def place(rows: Rows, count: int) -> Selection:
            knots = Knots(within_constraints(job, sets[count], self.search.min_points))
            return Selection(with_room(rows, job.term, knots), job.term)

        return best_count(job, sets, place, guide.criterion)

    def _compared(self, job: Job, guide: Counts) -> Selection:
        """Counts around the plain default's."""
        rows, search, correlation = job.rows, self.search, guide.criterion.correlation
        if job.term.penalty:
            job = job._replace(term=job.term.tuned_by(job.term.penalty.criterion._replace(correlation=correlation)))
        paths: dict[int, Path] = {id(rows): guide.path}
        are_breaks = job.term.space.has_breaks

        def place(part: Rows, count: int) -> Selection | None:
            if not has_room(part, job.term.degree, fewest_rows(job.term.space, search.min_points), count):
                return None
            if part is rows and (self.counts or search.method == "golden"):
                return Selection(Knots(best_knots(job.optimiser(search.min_points), count, search)), job.term)
            if id(part) not in paths:  # A fold must not see the others' knots.
                own = part if self.counts else pooled(part, job.term.space)
                paths[id(part)] = path = Path(
                    Objective(own, job.term.plain, search.min_points), None, job.pool, job.rng
                )
                path.at(min(counts[-1], path.counts[-1]), are_breaks)
            path = paths[id(part)]
            if count > path.optimiser.capacity:
                return None
            knots = path.objective.outward(path.at(count, are_breaks).knots)
            return Selection(Knots(refined(penalised, knots) if count and part is rows else knots), job.term)

        count, most = (
            len(guide.best(are_breaks)),
            capacity(rows, job.term.degree, fewest_rows(job.term.space, search.min_points)),
        )
        nearby = np.linspace(max(count * 2 // 3 - 1, 0), count * 4 // 3 + 3, COUNTS_TRIED).tolist()
        counts = sorted({int(k) for k in self.counts or nearby if k <= most})
        guide.path.at(min(counts[-1], guide.path.counts[-1]), are_breaks)
        penalised = job.optimiser(search.min_points) if job.term.penalty else guide.path.optimiser
        return best_count(job, counts, place, self.criterion._replace(correlation=correlation))
