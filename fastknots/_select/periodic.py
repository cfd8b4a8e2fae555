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
# Even sets of these sizes are starts too. A plain wave needs no more.
EVEN_STARTS = (4, 6)
# Restarts at each cut.
RESTARTS = 2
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
    """The same job on an open range."""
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
            counts = [count for count in self.counts if count <= len(rows.x)] or self.counts[:1]

            def place(part: Rows, count: int) -> Selection:
                return Selection(self._counted(job._replace(summary=job.summary.of(part)), count), model)

            return best_count(job, counts, place, self.criterion)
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
                inner = Counted(count - 1, self.search.with_restarts(RESTARTS)).select(line).knots
            else:
                inner = np.quantile(line.summary.rows.x, np.arange(1, count) / count)
            sets.append(within_limits(job, around(np.append(inner, cut), period), self.search.min_points))
        return min(sets, key=lambda knots: solve(rows, job.model, knots).rss)

    def _free(self, job: Job) -> Selection:
        """Neighbours in phase are not neighbours in time, so no correlation is looked for."""
        rows, model, period = job.summary.rows, job.model, job.model.space.period or 0.0
        name = "auto" if self.criterion.name == "cv" else self.criterion.name
        criterion = Criterion(name, correlation=self.criterion.correlation or 0.0)
        line = opened(job, unrolled(rows, period, seam_of(rows)))
        found = climbed(line._replace(model=line.model.plain), None, self.search.min_points, criterion).knots

        judge = _Judge(job, criterion)
        start = min((Selection(knots, model) for knots in _windows(rows, period, found)), key=judge)
        best = min(self._pruned(job, start.knots, judge), Selection(np.empty(0), model), key=judge)
        if self.may_penalise and not model.penalty and model.degree >= 2 and self.criterion.name == "auto":
            stiff = _stiff(job, line)
            best = stiff if judge(stiff) + PENALISED < judge(best) else best
        criteria = dict(sorted(judge.criteria.items()))
        return best._replace(criteria=criteria, correlation=criterion.correlation, unrolled=found)

    def _pruned(self, job: Job, knots: Floats, judge: "_Judge") -> Selection:
        """Joined ends need fewer knots than open ones did."""

        def moved(knots: Floats) -> Selection:
            return Selection(within_limits(job, knots, self.search.min_points), job.model)

        best = moved(knots)
        while 2 < len(best.knots) <= MOVED:
            fewer = min((Selection(np.delete(best.knots, j), job.model) for j in range(len(best.knots))), key=judge)
            before = judge(best)
            if judge(fewer) > before + HOPELESS:
                break
            fewer = moved(fewer.knots)
            if judge(fewer) >= before:
                break
            best = fewer
        return best


class _Judge:
    """Gives a selection's criterion as a deviance, and notes the best value for each count."""

    def __init__(self, job: Job, criterion: Criterion) -> None:
        self.rows, self.criterion, self.criteria = job.summary.rows, criterion, dict[int, float]()
        self.clean = self.rows if job.summary.even else cleaned(self.rows)

    def __call__(self, selection: Selection) -> float:
        rows, places = self.rows, len(selection.searched_knots)
        fit = solve(rows, selection.model, selection.knots)
        rss = max(rss_of(self.clean, fit.curve), rows.floor(rows.total()))
        value = self.criterion.value(rss, rows.n, fit.edf, places, selection.model.degree + 1)
        if selection.searched is None:
            self.criteria[places] = min(value, self.criteria.get(places, inf))
        return self.criterion.deviance(value, rows.n)


def _even(rows: Rows, period: float, count: int) -> Floats:
    return around(seam_of(rows) + period * np.arange(count) / count, period)


def _windows(rows: Rows, period: float, found: Floats) -> list[Floats]:
    """Sets to start from: one period's worth of the unrolled knots, with and without one at the cut, and even ones."""
    seam = seam_of(rows)
    starts = [seam + share * period for share in WINDOWS]
    sets = {tuple(around(found[(found >= start) & (found < start + period)], period)) for start in starts}
    sets |= {tuple(around(np.append(knots, seam), period)) for knots in sets}
    sets |= {tuple(_even(rows, period, count)) for count in EVEN_STARTS if count < len(rows.x)}
    return [np.array(knots) for knots in sorted(sets)]


def _stiff(job: Job, line: Job) -> Selection:
    """Even knots under the curvature penalty, which no seam changes. Its lam is chosen on the unrolled cycle."""
    rows, period, tiled = job.summary.rows, job.model.space.period or 0.0, line.summary.rows
    count = min(EVEN, len(rows.x))
    knots = rules.uniform(tiled.ends, round(count * (1 + 2 * OVERLAP)))
    lam = solve(tiled, replace(line.model, penalty=Penalty("curvature")), knots).lam or 0.0
    penalty = Penalty("curvature", lam * (np.ptp(tiled.x) / period) ** 3)
    return Selection(_even(rows, period, count), replace(job.model, penalty=penalty), searched=np.empty(0))
