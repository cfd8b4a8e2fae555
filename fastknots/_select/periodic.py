"""Knots on a circle. The search sees the cycle unrolled, and they are then moved round it freely."""

from dataclasses import dataclass, replace
from math import inf
from typing import ClassVar

import numpy as np

from .._base.arrays import Floats
from .._data.rows import Rows
from .._model.criteria import Criterion
from .._model.model import Model, Penalty
from .._search import rules
from .._search.exact import around
from .._search.room import has_room
from .._search.settings import Search
from .._solve.noise import rss_of
from .._solve.solver import solve
from .._solve.strays import cleaned
from .._spline.space import Space
from .climb import climbed
from .compare import best_count
from .fixed import Counted
from .limited import MOVED, within_limits
from .selector import Job, Selection, Selector

# The unrolled cycle repeats this share of itself at each end. More hides the ends better, and takes longer.
OVERLAP = 0.25
# Places at which the circle is cut: for a given count, and among the knots of the unrolled cycle.
CUTS, WINDOWS = 5, (-0.1, 0.0, 0.1)
# A set with one knot fewer is moved only if it starts within this deviance of the best. More prunes better, slowly.
HOPELESS = 25.0
# Even knots of the penalised rival, at most, and what it must gain in deviance.
EVEN, PENALISED = 40, 2.0


def seam_of(rows: Rows) -> float:
    """A row that the data itself marks, so that the place of x's zero changes nothing."""
    return float(rows.x[np.argmin(rows.y)])


def unrolled(rows: Rows, period: float, start: float, overlap: float = OVERLAP) -> Rows:
    """The rows from `start` to a period later, and that share of a period beyond each."""
    tiled = Rows(*(np.tile(column, 4) for column in rows))
    x = tiled.x + period * np.repeat(np.arange(-1, 3), len(rows.x))
    return tiled._replace(x=x).take((x >= start - overlap * period) & (x < start + (1 + overlap) * period))


def opened(job: Job, rows: Rows) -> Job:
    """The same job on an open range. Neighbours in phase are not neighbours in time."""
    model = Model(Space(job.model.degree), job.model.penalty, job.model.loss)
    return job._replace(summary=job.summary.of(rows), model=model, start=None)


@dataclass(frozen=True)
class Cyclic(Selector):
    """`counts` is as `n_knots`. A circle has as many free coefficients as knots."""

    counts: int | range | None
    search: Search
    criterion: Criterion
    may_penalise: bool
    free_count: ClassVar[bool] = True

    def select(self, job: Job) -> Selection:
        rows, model = job.summary.rows, job.model
        if isinstance(self.counts, int):
            return Selection(self._counted(job, self.counts), model)
        if self.counts:
            fewer = [count for count in self.counts if count <= len(rows.x)] or self.counts[:1]
            return best_count(
                job,
                fewer,
                lambda part, count: Selection(self._counted(job._replace(summary=job.summary.of(part)), count), model),
                self.criterion,
            )
        return self._free(job)

    def _counted(self, job: Job, count: int) -> Floats:
        """Wherever the circle is cut, the cut itself is one knot."""
        rows, period = job.summary.rows, job.model.space.period or 0.0
        if count <= 1:  # One knot leaves only a constant.
            return around(np.full(count, seam_of(rows)), period)
        if count > len(rows.x):
            raise ValueError(
                f"n_knots={count} needs as many distinct x in a period. Use n_knots={len(rows.x)} or fewer."
            )
        sets = []
        for cut in (seam_of(rows) + period * np.arange(CUTS) / CUTS) % period:
            line = opened(job, unrolled(rows, period, cut, 0.0))
            line = line._replace(model=line.model.plain)
            if has_room(line.summary.rows, line.model.degree, self.search.min_points, count - 1):
                inner = Counted(count - 1, self.search.with_restarts(2)).select(line).knots
            else:
                inner = np.quantile(line.summary.rows.x, np.arange(1, count) / count)
            sets.append(within_limits(job, around(np.append(inner, cut), period), self.search.min_points))
        return min(sets, key=lambda knots: solve(rows, job.model, knots).rss)

    def _free(self, job: Job) -> Selection:
        rows, model, period = job.summary.rows, job.model, job.model.space.period or 0.0
        seam, judged = seam_of(rows), self.criterion._replace(correlation=self.criterion.correlation or 0.0)
        judged = judged._replace(name="auto") if judged.name == "cv" else judged
        line = opened(job, unrolled(rows, period, seam))
        climb = climbed(line._replace(model=line.model.plain), None, self.search.min_points, judged)
        clean, criteria = rows if job.summary.even else cleaned(rows), dict[int, float]()

        def value(selection: Selection) -> float:
            fit, places = solve(rows, selection.model, selection.knots), len(selection.searched_knots)
            rss = max(rss_of(clean, fit.curve), rows.floor(rows.total()))
            result = judged.value(rss, rows.n, fit.edf, places, model.degree + 1)
            if selection.searched is None:
                criteria[places] = min(result, criteria.get(places, inf))
            return result

        def moved(knots: Floats) -> Selection:
            return Selection(within_limits(job, knots, self.search.min_points), model)

        starts = [seam + share * period for share in WINDOWS]
        sets = {tuple(around(climb.knots[(climb.knots >= a) & (climb.knots < a + period)], period)) for a in starts}
        sets |= {tuple(around(np.append(knots, seam), period)) for knots in sets}
        sets |= {
            tuple(around(seam + period * np.arange(count) / count, period)) for count in (4, 6) if count < len(rows.x)
        }
        best = moved(min((Selection(np.array(knots), model) for knots in sorted(sets)), key=value).knots)
        while 2 < len(best.knots) <= MOVED:
            fewer = min((Selection(np.delete(best.knots, j), model) for j in range(len(best.knots))), key=value)
            before = value(best)
            if judged.deviance(value(fewer), rows.n) > judged.deviance(before, rows.n) + HOPELESS:
                break
            if value(fewer := moved(fewer.knots)) >= before:
                break
            best = fewer
        rivals = [(judged.deviance(value(one), rows.n), one) for one in (best, Selection(np.empty(0), model))]
        if self.may_penalise and not model.penalty and model.degree >= 2 and self.criterion.name == "auto":
            count = min(EVEN, len(rows.x))
            even = around(seam + period * np.arange(count) / count, period)
            lam = solve(
                line.summary.rows,
                replace(line.model, penalty=Penalty("curvature")),
                rules.uniform(line.summary.rows.ends, round(count * (1 + 2 * OVERLAP))),
            ).lam
            penalty = Penalty("curvature", (lam or 0.0) * (np.ptp(line.summary.rows.x) / period) ** 3)
            stiff = Selection(even, replace(model, penalty=penalty), searched=np.empty(0))
            rivals.append((judged.deviance(value(stiff), rows.n) + PENALISED, stiff))
        chosen = min(rivals, key=lambda rival: rival[0])[1]
        return chosen._replace(
            criteria=dict(sorted(criteria.items())), correlation=judged.correlation, unrolled=climb.knots
        )
