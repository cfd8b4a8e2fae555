"""Curves that the data might as well have given. Bands and intervals come from their spread."""

from dataclasses import dataclass

import numpy as np

from .._base.arrays import Floats, Ints
from .._data.rows import Rows
from .._engine.estimate import Estimate, estimate
from .._model.criteria import long_run
from .._search.landscape import WIDEST_GAP, Landscape
from .._search.moves import Found, Mover
from .._search.restarts import FEW_KNOTS
from .._search.settings import Search
from .._select.climb import WIDEST
from .._select.crossing import crossing
from .._select.limited import within_limits
from .._select.selector import Job, Selection, Selector
from .._solve.draws import linear_draws
from .._solve.noise import Noise, squared_residuals
from .._solve.solver import solve
from .._spline.curve import Curve

# Resamples, which each cost a search or a solve. Their spread is then known to about 7%.
RESAMPLES = 100
# The least and most of those, and of draws that share one solve, where rows or knots make them dear.
FEWEST, LINEAR = 40, 2000
# Failed exchanges that end a resample's search, and its sweeps of annealing for many knots.
PATIENCE, SWEEPS = 6, 40
# The weight that a row keeps when a resample doesn't draw it.
UNDRAWN = 0.05
# Resamples get up to this many more knots, at odds of exp((RSS saved/σ² - CHARGE·knots)/TEMPERATURE).
MORE_KNOTS, CHARGE, TEMPERATURE = 6, 4.2, 1.2
# Rows times draws that share one solve.
LINEAR_BUDGET = 20_000_000
# Coefficients times draws that are kept, and so saved.
KEPT = 500_000
# Beyond this many rows, with a knot counted as that many, there are fewer resamples.
BUDGET, ROWS_PER_KNOT = 30_000, 100
# Between two knots, rows are pooled into this many. More let a resample find narrower features.
POOLS = 24
# A cycle's draws are moved this share of the way from their own centre to the curve. The rest stands for its bias.
HALF_WAY = 0.3
# A knot's price in a resample's annealing, in units of the noise's variance.
PRICE = 8.0
# A knot within this share of a gap from a row rests on it.
RESTING = 0.01
# The moves off a row that are tried, in rows, and the variances of RSS that one may cost.
JITTERS, JITTER_COST = np.outer(4.0 ** -np.arange(8), [0.5, -0.5]).ravel(), 0.25


@dataclass(frozen=True)
class Warm(Selector):
    """A short search from the job's start, on rows that are treated as those of `original` were."""

    search: Search
    noise: Noise
    original: Selection
    same_count: bool

    def mover(self, job: Job) -> Mover:
        rows, shape = job.summary.rows, self.original.shape
        widest = WIDEST_GAP if self.original.searched is None else WIDEST
        even = rows if shape is None else rows._replace(w=rows.w / self.noise.shape)
        return Mover(Landscape(even, job.model, self.search.min_points, widest), job.crew, job.rng)

    def select(self, job: Job) -> Selection:
        assert job.start is not None
        if job.model.space.period:
            return Selection(within_limits(job, job.start, self.search.min_points), job.model)
        mover = self.mover(job)
        found = mover.scored(mover.land.inward(job.start))
        if found.score < np.inf:
            knots = _off_the_rows(mover, _searched(mover, found, self.noise), self.noise)
            knots = crossing(job.summary.rows, knots, job.model.degree, self.crossed(job.summary.rows))
            if len(knots) == len(self.original.knots) or not self.same_count:
                return Selection(knots, job.model)
        return Selection(self.original.knots, job.model)

    def crossed(self, rows: Rows) -> Ints:
        """The rows of the last pass may not be those that were searched on."""
        knots = self.original.knots
        ends = np.concatenate([rows.x[:1], np.setdiff1d(knots, self.original.searched_knots), rows.x[-1:]])
        row = np.unique(rows.nearest(ends))
        return row[:-1][np.diff(row) == 1] if len(self.original.crossed) else self.original.crossed


def resampled(job: Job, selector: Selector, result: Estimate, noise: Noise, method: str) -> list[Curve]:
    """method: "search", "held", or "count" to search with the number of knots held."""
    rows, selection, curve = job.summary.rows, result.selection, result.solution.curve
    knots, model = curve.basis.knots, job.model
    total = min(max(RESAMPLES * BUDGET // (len(rows.x) + ROWS_PER_KNOT * len(knots)), FEWEST), RESAMPLES)
    if method == "held":
        fitted = curve(rows.x)

        def held(rng: np.random.Generator) -> Curve:
            return solve(_with_replacement(rows, fitted, rng), model, knots, curve.basis.ends).curve

        return list(job.crew.map(held, job.rng.spawn(total), "resampling"))
    searched = selection.searched_knots
    if selector.search is None or not (len(searched) or (method == "search" and not len(knots))):
        count = min(max(min(LINEAR_BUDGET // len(rows.x), KEPT // curve.basis.size), FEWEST), LINEAR)
        return [linear_draws(rows, result.solution, noise, job.rng, count)]

    if model.space.period and method == "search":  # To first order, moving a knot is doubling it.
        doubled = solve(rows, model, np.repeat(knots, 2 if model.degree else 1))
        draws = linear_draws(rows, doubled, noise, job.rng, LINEAR)
        return [draws._replace(c=draws.c + (draws.basis.coefficients(curve) - doubled.curve.c)[:, None] * HALF_WAY)]
    if model.degree >= 2 and not len(selection.crossed):
        rows, noise = _pooled(rows, curve, noise)
        job = job._replace(summary=job.summary.of(rows))
    warm = Warm(selector.search, noise, selection, method == "count")
    starts = _starts(warm.mover(job), searched, noise, total) if method == "search" else [searched] * total

    def resample(task: tuple[Floats, np.random.Generator]) -> Curve:
        start, rng = task
        sample = job.summary.of(rows._replace(y=rows.y + noise.draw(rows, rng, 1)[:, 0]))
        return estimate(Job(sample, model, job.crew, rng, start), warm).solution.curve

    return list(job.crew.map(resample, list(zip(starts, job.rng.spawn(total))), "resampling"))


def _pooled(rows: Rows, curve: Curve, noise: Noise) -> tuple[Rows, Noise]:
    """Fewer rows with the same curve and residuals. A smooth curve can't tell neighbours apart."""
    cuts = np.append(np.searchsorted(rows.x, curve.basis.breaks[:-1]), len(rows.x) - 1)
    shares = np.arange(POOLS) / POOLS
    starts = np.union1d((cuts[:-1, None] + np.diff(cuts)[:, None] * shares).astype(int), [1, len(rows.x) - 1])
    if 2 * len(starts) > len(rows.x):
        return rows, noise
    residuals = rows.y - curve(rows.x)
    w, count, spread = (
        np.add.reduceat(column, starts) for column in (rows.w, rows.count, squared_residuals(rows, curve))
    )
    x, mean, shape = (
        np.add.reduceat(rows.w * column, starts) / w for column in (rows.x - rows.x[0], residuals, noise.shape)
    )
    x = np.append(x[:-1] + rows.x[0], rows.x[-1])
    pooled = Rows(x, curve(x) + mean, w, count, np.maximum(spread - w * mean**2, 0.0), np.zeros(len(x), bool))
    return pooled._replace(exact=count < 1.5), noise._replace(shape=shape)


def _searched(mover: Mover, found: Found, noise: Noise) -> Found:
    if found.size <= FEW_KNOTS:
        return mover.exchange(found, PATIENCE)
    price = PRICE * noise.variance / mover.land.unit
    return mover.resize(mover.anneal(found, price, SWEEPS, count=found.size), found.size)


def _off_the_rows(mover: Mover, found: Found, noise: Noise) -> Floats:
    """The knots in x's units. One that rests on a row is moved off it, at a cost that the noise hides.

    It would give that row's x away, as would a jump half way between two rows.
    """
    land, ranks, knots = mover.land, np.arange(len(mover.land.x)), found.knots
    at = np.interp(knots, land.x, ranks)
    resting = np.abs(at - at.round()) < RESTING
    for row in np.unique(at[resting].round()):
        places = np.interp(row + mover.rng.uniform(-1, 1) * JITTERS, ranks, land.x)
        tried = np.sort(np.where(resting & (at.round() == row), places[:, None], knots), axis=1)
        cheap = (land.scores(tried) - land.score(knots)) * land.unit < JITTER_COST * noise.variance
        knots = tried[cheap.argmax()] if cheap.any() else knots
    return land.outward(knots, mover.rng.random())


def _starts(mover: Mover, knots: Floats, noise: Noise, total: int) -> list[Floats]:
    """A set for each resample. A chosen count leaves out what the noise half hides, so some get more knots."""
    land = mover.land
    sets = [mover.scored(land.inward(knots))]
    if not (sets[0].score < np.inf and noise.variance > land.floor / land.rows.n):
        return [knots] * total
    for count in range(sets[0].size + 1, min(sets[0].size + MORE_KNOTS, mover.capacity) + 1):
        sets.append(_searched(mover, mover.resize(sets[-1], count), noise))
    gains = (
        np.array([sets[0].score - found.score for found in sets])
        * land.unit
        / (noise.variance * long_run(noise.correlation))
    )
    odds = (gains - CHARGE * np.arange(len(sets))) / TEMPERATURE
    shares = np.cumsum(np.exp(odds - odds.max()))
    return [land.outward(sets[i].knots) for i in np.searchsorted(shares / shares[-1], (np.arange(total) + 0.5) / total)]


def _with_replacement(rows: Rows, fitted: Floats, rng: np.random.Generator) -> Rows:
    """Holey's resample. A row that stands for many observations moves as their mean would.

    Rows that weren't drawn hold the curve faintly at the fit, which settles the intervals that they leave empty.
    """
    drawn = rng.multinomial(rows.n, rows.count / rows.count.sum())
    y = rows.y + rng.standard_normal(len(drawn)) * np.sqrt(rows.spread / (rows.w * np.maximum(drawn, 1)))
    return rows._replace(y=np.where(drawn, y, fitted), w=rows.w * np.maximum(drawn, UNDRAWN) / rows.count)
