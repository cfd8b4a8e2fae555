"""Curves that the data might as well have given. Bands and intervals come from their spread."""

from dataclasses import dataclass

import numpy as np

from .._base.arrays import Floats
from .._data.rows import Rows
from .._engine.estimate import estimate
from .._model.criteria import long_run
from .._search.moves import Found, Mover
from .._search.restarts import FEW_KNOTS
from .._search.settings import Search
from .._select.bridges import bridged
from .._select.count import Chosen
from .._select.selector import Job, Selection, Selector
from .._solve.gaps import guarded
from .._solve.noise import Noise
from .._solve.solver import solve
from .._solve.system import System
from .._spline.curve import Curve

# Resamples, which each cost a search or a solve. Their spread is then known to about 5%.
RESAMPLES = 200
# The least and most of those, and of draws that share one solve, where rows or knots make them dear.
FEWEST, LINEAR = 40, 2000
# Failed exchanges that end a resample's search, and its sweeps of annealing for many knots.
PATIENCE, SWEEPS = 8, 40
# The weight that a row keeps when a resample doesn't draw it.
UNDRAWN = 0.05
# Resamples get up to this many more knots, at odds of exp((RSS saved/σ² - CHARGE·knots)/TEMPERATURE).
MORE_KNOTS, CHARGE, TEMPERATURE = 6, 4.2, 1.2
# Rows times draws that share one solve: in one block, and in all.
BLOCK, LINEAR_BUDGET = 2_000_000, 20_000_000
# Beyond this many rows, with a knot counted as that many, there are fewer resamples.
BUDGET, ROWS_PER_KNOT = 30_000, 100
# A knot's price in a resample's annealing, in units of the noise's variance.
PRICE = 8.0


@dataclass(frozen=True)
class Warm(Selector):
    """A short search from the job's start, on rows that `shape` makes even."""

    search: Search
    noise: Noise
    shape: Floats | float
    bridge: bool

    def mover(self, job: Job) -> Mover:
        rows = job.summary.rows
        return job.mover(self.search.min_points, rows._replace(w=rows.w / self.shape))

    def select(self, job: Job) -> Selection:
        assert job.start is not None
        mover = self.mover(job)
        found = mover.scored(mover.land.inward(job.start))
        if not found.score < np.inf:
            return Selection(job.start, job.model)
        knots = mover.land.outward(_searched(mover, found, self.noise).knots)
        return Selection(bridged(job.summary.rows, knots, job.model) if self.bridge else knots, job.model)


def resampled(job: Job, selector: Selector, curve: Curve, noise: Noise, method: str) -> list[Curve]:
    """method: "search", "held", or "count" to search with the number of knots held."""
    rows, knots, model = job.summary.rows, curve.basis.knots, job.model
    total = min(max(RESAMPLES * BUDGET // (len(rows.x) + ROWS_PER_KNOT * len(knots)), FEWEST), RESAMPLES)
    if method == "held":
        fitted = curve(rows.x)

        def held(rng: np.random.Generator) -> Curve:
            return solve(_with_replacement(rows, fitted, rng), model, knots, curve.basis.ends).curve

        return list(job.crew.map(held, job.rng.spawn(total), "resampling"))
    if selector.search is None or not (method == "search" or len(knots)):
        return [_linear(job, curve, noise)]

    evened = isinstance(selector, Chosen) and selector.criterion.name == "auto" and not model.penalty
    warm = Warm(selector.search, noise, noise.shape if evened else 1.0, method == "search" and not model.penalty)
    starts = _starts(warm.mover(job), knots, noise, total) if method == "search" else [knots] * total

    def searched(task: tuple[Floats, np.random.Generator]) -> Curve:
        start, rng = task
        sample = job.summary.of(rows._replace(y=rows.y + noise.draw(rows, rng, 1)[:, 0]))
        return estimate(Job(sample, model, job.crew, rng, start), warm).solution.curve

    return list(job.crew.map(searched, list(zip(starts, job.rng.spawn(total))), "resampling"))


def _linear(job: Job, curve: Curve, noise: Noise) -> Curve:
    """On fixed knots the fit is linear in y, so one factorisation serves all draws.

    A penalty's rows are drawn too, as a prior, which widens the band by the bias that it brings.
    """
    rows, penalty, rng = job.summary.rows, job.model.penalty, job.rng
    system = System(rows, curve.basis)
    extra = [penalty.rows(curve.basis).times(np.sqrt(penalty.lam))] if penalty and penalty.lam else guarded(system)[1]
    block = min(max(BLOCK // len(rows.x), 1), LINEAR)
    blocks = range(min(max(LINEAR_BUDGET // len(rows.x), FEWEST), LINEAR) // block)
    moves = [system.response(noise.draw(rows, rng, block), extra, np.sqrt(noise.variance), rng) for _ in blocks]
    return Curve(system.basis, curve.c[:, None] + np.hstack(moves))


def _searched(mover: Mover, found: Found, noise: Noise) -> Found:
    if found.size <= FEW_KNOTS:
        return mover.exchange(found, PATIENCE)
    price = PRICE * noise.variance / mover.land.unit
    return mover.resize(mover.anneal(found, price, SWEEPS, count=found.size), found.size)


def _starts(mover: Mover, knots: Floats, noise: Noise, total: int) -> list[Floats]:
    """A set for each resample. A chosen count leaves out what the noise half hides, so some get more knots."""
    land = mover.land
    sets = [mover.scored(land.inward(knots))]
    if not sets[0].score < np.inf:  # Knots that bridge a gap can't be scored.
        sets = [mover.scored(land.inward(_spaced(land.rows, knots)))]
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


def _spaced(rows: Rows, knots: np.ndarray) -> np.ndarray:
    """The knots that have a gap in the data to themselves."""
    _, first, counts = np.unique(np.searchsorted(rows.x, knots), return_index=True, return_counts=True)
    return knots[first[counts == 1]]


def _with_replacement(rows: Rows, fitted: Floats, rng: np.random.Generator) -> Rows:
    """Holey's resample. A row that stands for many observations moves as their mean would.

    Rows that weren't drawn hold the curve faintly at the fit, which settles the intervals that they leave empty.
    """
    drawn = rng.multinomial(rows.n, rows.count / rows.count.sum())
    y = rows.y + rng.standard_normal(len(drawn)) * np.sqrt(rows.spread / (rows.w * np.maximum(drawn, 1)))
    return rows._replace(y=np.where(drawn, y, fitted), w=rows.w * np.maximum(drawn, UNDRAWN) / rows.count)
