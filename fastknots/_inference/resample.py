"""Curves that the data might as well have given. Bands and intervals come from their spread."""

from dataclasses import replace

import numpy as np

from .._base.arrays import Floats
from .._data.rows import Rows
from .._engine.curves import Estimate
from .._model.criteria import variance_inflation
from .._noise.model import NoiseModel
from .._search.objective import WIDEST_FREE_GAP, WIDEST_GAP, Objective
from .._search.optimiser import Optimiser
from .._search.settings import FEW_KNOTS
from .._search.shelf import KnotSet
from .._select.constrained import within_constraints
from .._select.job import Job
from .._solve.draws import linear_draws
from .._solve.solver import positions, solve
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


def resampled(job: Job, result: Estimate, noise: NoiseModel, method: str, min_points: int | None) -> list[Curve]:
    """method: "search", "held", or "count" to search with the number of knots held. min_points: None if none were."""
    rows, term, selection, curve = job.rows, job.term, result.selection, result.curve
    knots, searched = curve.basis.knots, selection.knots.searched
    total = min(max(RESAMPLES * BUDGET // (len(rows.x) + ROWS_PER_KNOT * len(knots)), FEWEST), RESAMPLES)
    if method == "held":
        fitted = curve(rows.x)

        def held(rng: np.random.Generator) -> Curve:
            return solve(_with_replacement(rows, fitted, rng), term, knots, curve.basis.ends).curve

        return list(job.pool.map(held, job.rng.spawn(total), "resampling"))
    if selection.p_spline and method == "search":
        term = selection.p_spline[1]
        basis = term.space.basis(positions(rows, term, selection.p_spline[0]), rows.ends)
        curve, min_points = Curve(basis, basis.coefficients(curve)), None
    if min_points is None or not (len(searched) or (method == "search" and not len(knots))):
        count = min(max(min(LINEAR_BUDGET // len(rows.x), KEPT // curve.basis.size), FEWEST), LINEAR)
        return [linear_draws(rows, term, curve, noise, job.rng, count)]
    if term.space.period and method == "search":  # To first order, moving a knot is doubling it.
        doubled = solve(rows, term, np.repeat(knots, 2 if term.degree else 1))
        draws = linear_draws(rows, doubled.term, doubled.curve, noise, job.rng, LINEAR)
        return [draws._replace(c=draws.c + (draws.basis.coefficients(curve) - doubled.curve.c)[:, None] * HALF_WAY)]
    if term.degree >= 2 and not len(selection.knots.crossed):
        rows, noise = _pooled(rows, curve, noise)
    shape, widest = (noise.shape, WIDEST_FREE_GAP) if selection.correlation is not None else (1.0, WIDEST_GAP)

    def optimiser_on(sample: Rows, rng: np.random.Generator) -> Optimiser:
        return Optimiser(Objective(sample._replace(w=sample.w / shape), term, min_points, widest), job.pool, rng)

    def moved(sample: Rows, start: Floats, rng: np.random.Generator) -> Floats:
        if term.space.period:
            return within_constraints(Job(sample, term, job.pool, rng), start, min_points)
        optimiser = optimiser_on(sample, rng)
        found = optimiser.scored(optimiser.objective.inward(start))
        return _off_the_rows(optimiser, _searched(optimiser, found, noise), noise) if found.score < np.inf else searched

    def resample(task: tuple[Floats, np.random.Generator]) -> Curve:
        start, rng = task
        sample = rows._replace(y=rows.y + noise.draw(rows, rng, 1)[:, 0])
        found = positions(rows, term, selection.knots._replace(searched=moved(sample, start, rng)))
        return solve(sample, term, found if method == "search" or len(found) == len(knots) else knots).curve

    starts = _starts(optimiser_on(rows, job.rng), searched, noise, total) if method == "search" else [searched] * total
    return list(job.pool.map(resample, list(zip(starts, job.rng.spawn(total))), "resampling"))


def _pooled(rows: Rows, curve: Curve, noise: NoiseModel) -> tuple[Rows, NoiseModel]:
    """Fewer rows with the same curve and residuals. A smooth curve can't tell neighbours apart."""
    cuts = np.append(np.searchsorted(rows.x, curve.basis.breaks[:-1]), len(rows.x) - 1)
    shares = np.arange(POOLS) / POOLS
    starts = np.union1d((cuts[:-1, None] + np.diff(cuts)[:, None] * shares).astype(int), [1, len(rows.x) - 1])
    if 2 * len(starts) > len(rows.x):
        return rows, noise
    pooled = rows.pooled(starts, curve)
    shape = np.add.reduceat(rows.w * noise.shape, starts) / pooled.w
    return pooled._replace(exact=pooled.count < 1.5), replace(noise, shape=shape)


def _searched(optimiser: Optimiser, found: KnotSet, noise: NoiseModel) -> KnotSet:
    if found.size <= FEW_KNOTS:
        return optimiser.exchange(found, PATIENCE)
    price = PRICE * noise.variance / optimiser.objective.unit
    return optimiser.resize(optimiser.anneal(found, price, SWEEPS, count=found.size), found.size)


def _off_the_rows(optimiser: Optimiser, found: KnotSet, noise: NoiseModel) -> Floats:
    """The knots in x's units. One that rests on a row is moved off it, at a cost that the noise hides.

    It would give that row's x away, as would a jump half way between two rows.
    """
    objective, ranks, knots = optimiser.objective, np.arange(len(optimiser.objective.x)), found.knots
    at = np.interp(knots, objective.x, ranks)
    resting = np.abs(at - at.round()) < RESTING
    for row in np.unique(at[resting].round()):
        places = np.interp(row + optimiser.rng.uniform(-1, 1) * JITTERS, ranks, objective.x)
        tried = np.sort(np.where(resting & (at.round() == row), places[:, None], knots), axis=1)
        cheap = (objective.scores(tried) - objective.score(knots)) * objective.unit < JITTER_COST * noise.variance
        knots = tried[cheap.argmax()] if cheap.any() else knots
    return objective.outward(knots, optimiser.rng.random(len(ranks)))


def _starts(optimiser: Optimiser, knots: Floats, noise: NoiseModel, total: int) -> list[Floats]:
    """A set for each resample. A chosen count leaves out what the noise half hides, so some get more knots."""
    objective = optimiser.objective
    sets = [optimiser.scored(objective.inward(knots))]
    if not (sets[0].score < np.inf and noise.variance > objective.floor / objective.rows.n):
        return [knots] * total
    for count in range(sets[0].size + 1, min(sets[0].size + MORE_KNOTS, optimiser.capacity) + 1):
        sets.append(_searched(optimiser, optimiser.resize(sets[-1], count), noise))
    gains = (
        np.array([sets[0].score - found.score for found in sets])
        * objective.unit
        / (noise.variance * variance_inflation(noise.correlation))
    )
    odds = (gains - CHARGE * np.arange(len(sets))) / TEMPERATURE
    shares = np.cumsum(np.exp(odds - odds.max()))
    return [
        objective.outward(sets[i].knots) for i in np.searchsorted(shares / shares[-1], (np.arange(total) + 0.5) / total)
    ]


def _with_replacement(rows: Rows, fitted: Floats, rng: np.random.Generator) -> Rows:
    """Holey's resample. A row that stands for many observations moves as their mean would.

    Rows that weren't drawn hold the curve faintly at the fit, which settles the intervals that they leave empty.
    """
    drawn = rng.multinomial(rows.n, rows.count / rows.count.sum())
    y = rows.y + rng.standard_normal(len(drawn)) * np.sqrt(rows.spread / (rows.w * np.maximum(drawn, 1)))
    return rows._replace(y=np.where(drawn, y, fitted), w=rows.w * np.maximum(drawn, UNDRAWN) / rows.count)
