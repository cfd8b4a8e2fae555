"""The knot path of one term, read by a criterion. It also tells correlated noise from signal."""

from __future__ import annotations

from functools import cache, partial

import numpy as np

from .._base.arrays import Floats, Ints
from .._kernels.charges import size_charge
from .._model.criteria import Criterion, variance_inflation
from .._model.knots import Knots
from .._model.term import Term
from .._noise.correlation import SLOWEST, Reading, holds_shocks, likeliest
from .._noise.partial import Partial
from .._search.breeding import improved
from .._search.exact import finished
from .._search.objective import WIDEST_FREE_GAP, WIDEST_GAP, Objective
from .._search.optimiser import Optimiser
from .._search.path import Path
from .._search.pooling import pooled
from .._search.settings import FEW_KNOTS, Search
from .._search.shelf import KnotSet
from .._solve.solver import positions, unguarded
from .._solve.system import Solution, System
from .._spline.circle import around
from .circle import opened, rolled_up, seam_of
from .constrained import MAX_MOVED, within_constraints
from .job import Job

# False knots hide the very noise that bought them, so correlation is looked for as if it were already this much.
SUSPECTED_CORRELATION = 0.5
# Counts at which correlated noise is weighed. More find its best count more exactly.
READINGS = 8
# The correlation is lowered in such steps while the count that it leads to is this far behind in AR(1) deviance.
CORRELATION_STEP, VOUCHED = 0.1, 25.0
# The knots around a jump start this share of the narrowest gap outside its two rows.
HUG = 0.01
# On a circle, a set with one knot fewer is moved only if it starts within this deviance of the best.
HOPELESS = 25.0


class Counts:
    """The best set for each count on the job's rows. `criteria` gains the value of each that is weighed."""

    def __init__(self, job: Job, counts: range | None, min_points: int, criterion: Criterion) -> None:
        self.job, self.min_points, self.criterion = job._replace(partial=None), min_points, criterion
        self.period = job.term.space.period
        line = opened(job, seam_of(job.rows)) if self.period else job
        rows = pooled(line.rows, line.term.space) if self.period and criterion.name == "auto" else line.rows
        self.objective = Objective(rows, line.term.plain, min_points, WIDEST_GAP if counts else WIDEST_FREE_GAP)
        self.path = Path(self.objective, counts, job.pool, job.rng)
        rounding = job.partial.noise.rounding if job.partial and criterion.name == "auto" else 0.0
        self._rounding, self._on_circle = rounding and rounding * float(job.rows.w.mean()), dict[int, float]()
        self._floor, self._solutions = (
            max(self.objective.floor, self._rounding * len(line.rows.x)),
            dict[bytes, Solution](),
        )
        self._sizes, objective = np.arange(self.path.counts[-1] + 2.0), self.objective
        self._charges = criterion.charges(objective.n, *_parameters(objective, self._sizes), objective.term.space)

    def deviances(self, scores: Floats, sizes: Ints | slice, correlation: float | None = None) -> Floats:
        """The criterion on the scale of n log RSS. correlation: in the place of its own."""
        inflation = variance_inflation((self.criterion.correlation or 0.0) if correlation is None else correlation)
        return self.objective.n * np.log(self._rss(scores, sizes)) + inflation * self._charges[sizes]

    def behind(self, count: int) -> float:
        """How far the path's set of that size is behind its best. On a circle or across a far gap, it can't tell."""
        if self.period or self.objective.is_narrowed or count not in self.path.sets:
            return 0.0
        every = slice(len(self._sizes) - 1)
        deviances = self.deviances(self.path.sets.scores[every], every)
        return float(deviances[count]) - float(deviances.min())

    @property
    def criteria(self) -> dict[int, float]:
        if self.period:
            return dict(sorted(self._on_circle.items()))
        sizes, objective = self.path.sizes, self.objective
        rss, parameters = self._rss(self.path.sets.scores[sizes], sizes), _parameters(objective, self._sizes[sizes])
        return dict(
            zip(sizes.tolist(), self.criterion.values(rss, objective.n, *parameters, objective.term.space).tolist())
        )

    def _rss(self, scores: Floats, sizes: Ints | slice) -> Floats:
        return np.maximum(self.objective.rss(scores, self._sizes[sizes]), self._floor)

    def knots(self, found: KnotSet) -> Floats:
        """In x's own units, and for a cycle on its circle."""
        knots = self.objective.outward(found.knots)
        return min(rolled_up(self.job.rows, self.period, knots), key=self._on_the_circle) if self.period else knots

    def best(self, exchange: bool = True, prune: bool = True) -> Floats:
        """prune: on a circle, take the time to find fewer knots."""
        knots = self.knots(self.path.climb(self.deviances, exchange=exchange))
        return self._pruned(knots) if self.period and prune else knots

    def start_from_jumps(self, rows: Ints) -> None:
        """A broken line needs two knots for a jump after each of these rows, and neither would pay alone."""
        x, path = self.objective.x, self.path
        margin = HUG * np.diff(x).min()
        for count in range(1, len(rows) + 1):
            knots = np.sort(np.append(x[rows[:count]] - margin, x[rows[:count] + 1] + margin))
            if len(knots := knots[(knots > x[0]) & (knots < x[-1])]) in path.counts:
                path.sets.offer(path.optimiser.scored(knots))

    def near(self, count: int, reach: int, exchange: bool = True) -> list[Floats]:
        """The sets with up to so many knots more or fewer."""
        sizes = [] if self.period else range(count - reach, count + reach + 1)
        return [self.knots(self.path.at(size, exchange)) for size in sizes if size in self.path.counts]

    def allow_for_correlation(self, view: Partial | None) -> tuple[float, bool]:
        """The noise's correlation, which the criterion then charges for, and whether signal is left in it."""
        if view is None:
            return self.criterion.correlation or 0.0, False
        correlation, too_smooth = self._correlation(view) if view.reads_correlation else (view.noise.correlation, False)
        self.criterion = self.criterion._replace(correlation=correlation * view.persistence if correlation else 0.0)
        return correlation, too_smooth

    def _correlation(self, view: Partial) -> tuple[float, bool]:
        assert view.timeline is not None
        path = self.path
        best, follows_drift = path.skim(partial(self.deviances, correlation=0.0)), view.timeline.follows_drift

        @cache
        def read(count: int) -> Reading:
            return self._reading(view, path.sets[count])

        def best_under(correlation: float) -> Reading:
            return read(path.best(partial(self.deviances, correlation=correlation)))

        if self.objective.rss(best.score) <= 2 * self._floor or not best_under(SUSPECTED_CORRELATION).noise.pays:
            return 0.0, False
        sizes = [count for count in path.sizes.tolist() if count <= best.size]
        some = np.unique(np.geomspace(1, len(sizes), READINGS).round().astype(int)) - 1
        found, is_signal_left = likeliest([read(sizes[i]) for i in some], follows_drift), read(best.size).noise.pays
        if found is None:
            return 0.0, is_signal_left
        correlation = found.noise.correlation
        if not follows_drift:
            # Noise that is smoother than AR(1) shows only a part of its correlation about a curve that follows it.
            for _ in range(READINGS):
                correlation = max(correlation, best_under(correlation * view.persistence).noise.correlation)
            return correlation, False
        left = best_under(correlation)
        if left.noise.correlation > (1 + SLOWEST) / 2 or (holds_shocks(left.z) and not view.noise.is_coarse):
            return 0.0, is_signal_left
        # Only a wide feature has its variance inflated in full. A narrow one that the likelihood vouches for stays.
        while correlation and best_under(correlation).least_deviance > found.least_deviance + VOUCHED:
            correlation = max(correlation - CORRELATION_STEP, 0.0)
        return correlation, is_signal_left and not correlation

    def _reading(self, view: Partial, found: KnotSet) -> Reading:
        knots, n = self.knots(found), self.job.rows.n
        solution = self.solved(knots)
        charge = size_charge(n, solution.edf, len(knots), self.job.term.space.has_breaks, 0.0)
        return Reading(view.serial(solution.curve), (solution.edf + len(knots)) / n, charge / n)

    def crossing(self, searched: Floats) -> Knots:
        """With a straight crossing of each gap that the search saw as narrower than it is."""
        return (
            Knots(searched) if self.period or self.job.term.space.jumps else Knots(searched, crossed=self.objective.far)
        )

    def solved(self, searched: Floats) -> Solution:
        """By least squares on the job's rows, with no guard and no constraint."""
        rows, term, key = self.job.rows, self.job.term, searched.tobytes()
        if key not in self._solutions:
            system = System(rows, term.space, positions(rows, term, self.crossing(searched)))
            self._solutions[key] = unguarded(system, Term(term.space))
        return self._solutions[key]

    def _on_the_circle(self, knots: Floats) -> float:
        rows, solution = self.job.rows, self.solved(knots)
        rss = max(solution.rss, rows.floor(rows.total), self._rounding * len(rows.x))
        value = self.criterion.value(rss, rows.n, solution.edf, len(knots), self.job.term.space)
        self._on_circle[len(knots)] = min(value, self._on_circle.get(len(knots), np.inf))
        return value

    def _pruned(self, knots: Floats) -> Floats:
        """Joined ends need fewer knots than open ones did."""
        job, n = self.job._replace(term=self.job.term.plain), self.job.rows.n
        self._on_circle.clear()
        best = within_constraints(job, knots, self.min_points)
        while 2 < len(best) <= MAX_MOVED:
            fewer = min((np.delete(best, j) for j in range(len(best))), key=self._on_the_circle)
            before, after = (self.criterion.deviance(self._on_the_circle(one), n) for one in (best, fewer))
            if after > before + HOPELESS:
                break
            fewer = within_constraints(job, fewer, self.min_points)
            if self._on_the_circle(fewer) >= self._on_the_circle(best):
                break
            best = fewer
        return min(best, np.empty(0), key=self._on_the_circle)

    def bred(self, knots: Floats, search: Search) -> Floats:
        """A set of the same size, after the genetic algorithm's last step. The path's sets around it are founders."""
        if self.period:
            return _bred_on_a_circle(self.job, knots, search)
        sizes = range(len(knots) - 1, len(knots) + 2) if len(knots) <= FEW_KNOTS else []
        return _bred(
            self.path.optimiser, knots, [self.path.sets[size] for size in sizes if size in self.path.sets], search
        )


def _parameters(objective: Objective, sizes: Floats) -> tuple[Floats, Floats]:
    """The coefficients, and the places, whose cost y's columns share."""
    space = objective.term.space
    knots = sizes * space.repeats + len(space.fixed)
    edf = np.maximum(knots + space.degree - 1, 2) if space.straightened else knots + (space.degree + 1)
    return edf, sizes / objective.series**0.5


def bred(job: Job, knots: Floats, search: Search) -> Floats:
    """The same step, where no path has led to the knots."""
    if job.term.space.period:
        return _bred_on_a_circle(job, knots, search)
    objective = Objective(job.rows, job.term.plain, search.min_points, WIDEST_FREE_GAP)
    return _bred(Optimiser(objective, job.pool, job.rng), knots, [], search)


def _bred(optimiser: Optimiser, knots: Floats, relatives: list[KnotSet], search: Search) -> Floats:
    found = optimiser.scored(optimiser.objective.inward(knots))
    if not (len(knots) and found.score < np.inf):
        return knots
    return finished(optimiser.objective, improved(optimiser, found, relatives, search.settings), optimiser.pool)


def _bred_on_a_circle(job: Job, knots: Floats, search: Search) -> Floats:
    """It is cut at its first knot."""
    if len(knots) < 3:
        return knots
    inner = bred(opened(job, knots[0], 0.0), knots[1:], search)
    return within_constraints(job, around(np.append(inner, knots[0]), job.term.space.period or 0.0), search.min_points)
