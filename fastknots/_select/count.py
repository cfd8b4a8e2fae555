"""Choosing the number of searched knots."""

from dataclasses import dataclass, replace
from functools import cache, partial
from typing import ClassVar

import numpy as np

from .._data.rows import Rows
from .._model.criteria import Criterion
from .._search.best import best_knots
from .._search.exact import finished
from .._search.landscape import COMPONENTS, Landscape
from .._search.moves import Found
from .._search.path import Path
from .._search.restarts import FEW_KNOTS
from .._search.room import capacity, check_room
from .._search.settings import Search
from .._solve.noise import Evidence, local_squares, squared_residuals, variance_shape
from .._solve.solver import solve
from .._spline.curve import Curve
from .bridges import bridged, in_parts
from .compare import best_count
from .selector import Job, Selection, Selector

# False knots hide the very noise that bought them, so half of the evidence on the variance
# comes from a fit at this many times the charge for each knot.
CAUTION = 3.0
# A range with at most this many counts gets a full search for each.
SHORT_RANGE = 24
# Restarts in the last search of a free count, which already has a good set.
RESTARTS = 2
# Where each count needs a search of its own and the count is free, at most this many are tried.
COUNTS_TRIED = 16


@dataclass(frozen=True)
class Chosen(Selector):
    """The count that a criterion prefers, among `counts` or freely."""

    counts: range | None
    search: Search
    criterion: Criterion
    free_count: ClassVar[bool] = True

    def select(self, job: Job) -> Selection:
        rows, probe, model = job.summary.rows, job.summary.probe, job.model
        if self.counts:
            check_room(rows, model.degree, self.search.min_points, self.counts[0])
        if self.search.method == "genetic" and not model.penalty and self.criterion.name != "cv":
            climbed = partial(self._climbed, job)
            chosen = climbed(rows, probe) if self.counts else in_parts(rows, probe, model, climbed)
        else:
            chosen = self._compared(job)
        if self.counts or model.penalty:
            return chosen
        return chosen._replace(knots=bridged(rows, chosen.knots, model))

    def _compared(self, job: Job) -> Selection:
        """Counts around the plain default's."""
        rows, search = job.summary.rows, self.search
        default = Chosen(self.counts, replace(search, method="genetic"), self.criterion._replace(name="auto"))
        guide = default._climbed(job._replace(model=job.model.plain), rows, job.summary.probe)
        criterion, count = self.criterion._replace(correlation=guide.correlation), len(guide.knots)
        if job.model.penalty:
            job = job._replace(
                model=job.model.tuned_by(job.model.penalty.criterion._replace(correlation=guide.correlation))
            )

        def place(part: Rows, count: int) -> Selection | None:
            if count > capacity(part, job.model.degree, search.min_points):
                return None
            return Selection(best_knots(job.mover(search.min_points, part), count, search), job.model)

        around = np.linspace(count // 2 if count > COUNTS_TRIED // 2 else 0, count * 3 // 2 + 4, COUNTS_TRIED).tolist()
        most = capacity(rows, job.model.degree, search.min_points)
        chosen = best_count(job, sorted({int(k) for k in self.counts or around if k <= most}), place, criterion)
        return chosen._replace(correlation=guide.correlation, too_smooth=guide.too_smooth)

    def _climbed(self, job: Job, rows: Rows, probe: Rows) -> Selection:
        """Choose the count along with the noise's correlation and, by default, the shape of its variance."""
        model, criterion, n, crew = job.model, self.criterion, rows.n, job.crew
        p, width = model.degree, rows.columns.shape[1]
        path = Path(Landscape(rows, model, self.search.min_points), self.counts, crew, job.rng)
        correlation, floor = criterion.correlation or 0.0, path.land.floor
        shared = min(width, COMPONENTS + 1) ** -0.5  # Columns share the cost of the knots' places.

        @cache
        def value(land: Landscape, score: float, count: int, times: float, correlation: float) -> float:
            rss, size = max(land.rss(score, count), floor), model.space.size(count)
            return criterion._replace(correlation=correlation).value(rss, n, size, count * shared, p + 1, times)

        def judge(found: Found, times: float = 1.0) -> float:
            return value(path.land, found.score, len(found.knots), times, correlation)

        def curve_of(found: Found) -> Curve:
            return solve(rows, model, path.land.outward(found.knots)).curve

        found = path.climb(judge)
        evidence = Evidence(0.0, False)
        if path.land.rss(found.score) > 100 * floor:
            curve = curve_of(found)
            evidence = Evidence.of(probe, curve, (2 * found.size + p + 1) / n)
            # Each estimate drops false knots, which had hidden some of the correlation.
            for _ in range(0 if criterion.correlation is not None or not evidence.ceiling else 12):
                before = found.size
                correlation = max(correlation, evidence.correlation(probe, curve, (2 * before + p + 1) / n))
                curve = curve_of(found := path.climb(judge))
                if found.size >= 0.95 * before:
                    break
            shape = None
            if criterion.name == "auto" and len(rows.x) > 2 and rows.y.ndim == 1:
                cautious = curve_of(path.best(partial(judge, times=CAUTION)))
                shape = variance_shape(rows, squared_residuals(rows, curve) + local_squares(rows, cautious))
            if shape is not None:
                start = found
                path = Path(Landscape(rows.evened(shape), model, self.search.min_points), self.counts, crew, job.rng)
                path.offer(path.mover.scored(start.knots))
                found = path.climb(judge)

        if self.counts is not None and len(path.counts) <= SHORT_RANGE:
            counts = list(path.counts)
        elif found.size <= FEW_KNOTS:
            counts = [found.size]
        else:
            counts = []
        for count in counts:
            path.search_fully(count, self.search if self.counts else self.search.with_restarts(RESTARTS))
        knots = finished(path.land, path.climb(judge, anneal=False), crew)
        return Selection(knots, model, np.empty(0), path.values(judge), correlation, evidence.too_smooth)
