"""Choosing the number of searched knots."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from .._data.rows import Rows
from .._model.criteria import Criterion
from .._search.best import best_knots, refined
from .._search.exact import finished
from .._search.landscape import Landscape
from .._search.path import Path
from .._search.restarts import FEW_KNOTS
from .._search.room import capacity, check_room, check_width, has_room
from .._search.settings import Search
from .climb import Climb, climbed
from .compare import best_count
from .crossing import calmed
from .limited import with_room, within_limits
from .selector import Job, Selection, Selector
from .soundest import Freedom, soundest

# A range with at most this many counts gets a full search for each.
SHORT_RANGE = 24
# Failed exchanges that end the last search of a free count, which already has a good set.
PATIENCE = 10
# Where the counts are compared one by one and the count is free, at most this many are tried.
COUNTS_TRIED = 10


@dataclass(frozen=True)
class Chosen(Selector):
    """The count that a criterion prefers, among `counts` or freely. `freedom` is what else may be chosen."""

    counts: range | None
    search: Search
    criterion: Criterion
    freedom: Freedom | None = None
    free_count: ClassVar[bool] = True

    def select(self, job: Job) -> Selection:
        rows, model = job.summary.rows, job.model
        if self.counts:
            check_room(rows, model.degree, self.search.min_points, self.counts[0])
            check_width(rows, self.search.min_points, model.limits.min_width, self.counts[0])
        direct = self.search.method == "genetic" and not model.penalty and self.criterion.name != "cv"
        criterion = self.criterion if direct else self.criterion._replace(name="auto")
        climb = climbed(job._replace(model=model.plain), self.counts, self.search.min_points, criterion)
        chosen = self._polished(climb) if direct else self._compared(job, climb)
        if model.limited and direct and not self.freedom:
            chosen = self._limited(job, climb)
        criteria, correlation = chosen.criteria, climb.criterion.correlation or 0.0
        if not (self.counts or model.penalty):
            chosen = soundest(climb, chosen.knots, self.freedom) if self.freedom else calmed(rows, model, chosen.knots)
        return chosen._replace(
            criteria=criteria, correlation=correlation, too_smooth=climb.too_smooth, shape=climb.shape
        )

    def _polished(self, climb: Climb) -> Selection:
        path, found = climb.path, climb.best
        if self.counts is not None and len(path.counts) <= SHORT_RANGE:
            for count in path.counts:
                path.search_fully(count, self.search)
        elif found.size <= FEW_KNOTS and (self.counts or self.search.settings.restarts):
            path.search_fully(found.size, self.search)
        elif 0 < found.size <= FEW_KNOTS:
            path.offer(path.mover.descend(path.mover.exchange(found, PATIENCE)))
        knots = finished(path.land, path.climb(climb.judge, anneal=False), path.crew)
        return Selection(knots, climb.job.model, criteria=path.values(climb.judge))

    def _limited(self, job: Job, climb: Climb) -> Selection:
        """The counts near the best, each solved within the limits."""

        def place(rows: Rows, count: int) -> Selection:
            knots = climb.path.land.outward(climb.path.at(count).knots)
            return Selection(within_limits(job, with_room(rows, job.model, knots), self.search.min_points), job.model)

        return best_count(job, climb.nearby(), place, climb.criterion)

    def _compared(self, job: Job, guide: Climb) -> Selection:
        """Counts around the plain default's."""
        rows, search, correlation = job.summary.rows, self.search, guide.criterion.correlation
        if job.model.penalty:
            job = job._replace(model=job.model.tuned_by(job.model.penalty.criterion._replace(correlation=correlation)))

        paths: dict[int, Path] = {}

        def place(part: Rows, count: int) -> Selection | None:
            if not has_room(part, job.model.degree, search.min_points, count):
                return None
            if part is rows and (self.counts or search.method == "golden"):
                return Selection(best_knots(job.mover(search.min_points), count, search), job.model)
            if part is rows:
                path = guide.path
            elif (path := paths.get(id(part))) is None:  # type: ignore[assignment]
                land = Landscape(part, job.model.plain, search.min_points)  # A fold must not see the others' knots.
                path = paths[id(part)] = Path(land, None, job.crew, job.rng)
                path.at(min(counts[-1], path.counts[-1]))
            knots = path.land.outward(path.at(count).knots)
            if count and job.model.penalty and part is rows:
                knots = refined(penalised, knots)
            return Selection(knots, job.model)

        count, most = guide.best.size, capacity(rows, job.model.degree, search.min_points)
        around = np.linspace(max(count * 2 // 3 - 1, 0), count * 4 // 3 + 3, COUNTS_TRIED).tolist()
        counts = sorted({int(k) for k in self.counts or around if k <= most})
        penalised = job.mover(search.min_points) if job.model.penalty else guide.path.mover
        return best_count(job, counts, place, self.criterion._replace(correlation=correlation))
