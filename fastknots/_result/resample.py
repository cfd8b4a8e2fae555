"""Curves that the data might as well have given. Bands and intervals come from their spread."""

import numpy as np

from .._curve import Basis, Curve
from .._gaps import guarded, least_squares
from .._placement.bridges import bridged
from .._placement.landscape import Landscape
from .._placement.moves import Mover
from .._placement.search import FEW_KNOTS
from .._solve import System
from .._summary.rows import Rows
from .._threads import Crew
from .record import Data

# Resamples, which each cost a search or a solve. Their spread is then known to about 5%.
RESAMPLES = 200
# The least and most of those, and of draws that share one solve, where rows or knots make them dear.
FEWEST, LINEAR = 40, 2000
# Failed exchanges that end a resample's search, and its sweeps of annealing for many knots.
PATIENCE, SWEEPS = 8, 40
# A chosen count leaves out what the noise hides, so resamples get up to this many more knots.
MORE_KNOTS = 2


def draws(data: Data, method: str) -> list[Curve]:
    """method: "search", "held", or "count" to search with the number of knots held."""
    options = data.options
    if method == "search" and method not in data.draws and not (options.chooses_count or options.to_tolerance):
        method = "count"
    if method not in data.draws:
        rng = np.random.default_rng([options.seed, 1])
        searched = options.searched and (method == "search" or len(data.curve.basis.knots) > 0)
        data.draws[method] = _resampled(data, method, rng) if searched or method == "held" else [_linear(data, rng)]
    return data.draws[method]


def _linear(data: Data, rng: np.random.Generator) -> Curve:
    """On fixed knots the fit is linear in y, so one factorisation serves all draws.

    A penalty's rows are drawn too, as a prior, which widens the band by the bias that it brings.
    """
    rows, noise, lam = data.rows, data.noise, data.lam
    system = System(rows, data.curve.basis, data.options.penalty)
    extra = [system.penalty.times(np.sqrt(lam))] if lam and system.penalty else guarded(system)[1]
    block = min(max(2_000_000 // len(rows.x), 4), LINEAR)
    blocks = range(min(max(20_000_000 // len(rows.x), FEWEST), LINEAR) // block)
    moves = [system.response(noise.draw(rows, rng, block), extra, np.sqrt(noise.variance), rng) for _ in blocks]
    return Curve(system.basis, data.curve.c[:, None] + np.hstack(moves))


def _resampled(data: Data, method: str, rng: np.random.Generator) -> list[Curve]:
    rows, basis, options, noise = data.rows, data.curve.basis, data.options, data.noise
    count = len(basis.knots)

    def solved(sample: Rows, on: Basis) -> Curve:
        if not data.lam:
            return least_squares(sample, on).curve
        system = System(sample, on, options.penalty)
        return system.curve(system.at(data.lam).c)

    def one(task: tuple[int, np.random.Generator]) -> Curve:
        number, rng = task
        if method == "held":
            return solved(_with_replacement(rows, rng), basis)
        sample = rows._replace(y=rows.y + noise.draw(rows, rng, 1)[:, 0])
        searched = sample
        if options.chooses_count and options.criterion == "auto" and not data.lam:
            searched = sample._replace(w=rows.w / noise.shape)
        land = Landscape(searched, basis.degree, options.min_points, options.penalty, data.lam or 0.0)
        mover = Mover(land, crew, rng)
        found = mover.scored(land.inward(basis.knots))
        if not found.score < np.inf and method == "search":  # Knots that bridge a gap can't be scored.
            found = mover.scored(land.inward(_spaced(rows, basis.knots)))
        if not found.score < np.inf:
            return solved(sample, basis)
        if method == "search":
            found = mover.resize(found, min(found.size + number % (MORE_KNOTS + 1), mover.capacity))
        if count > FEW_KNOTS:
            price = 8 * noise.variance / land.unit
            found = mover.resize(mover.anneal(found, price, SWEEPS, count=found.size), found.size)
        else:
            found = mover.exchange(found, PATIENCE)
        knots = land.outward(found.knots)
        if method == "search" and not data.lam:
            knots = bridged(sample, knots, basis.degree)
        return solved(sample, Basis.on(knots, rows.ends, basis.degree))

    total = min(max(RESAMPLES * 30_000 // (len(rows.x) + 100 * count), FEWEST), RESAMPLES)
    with Crew(data.threads, data.progress) as crew:
        return list(crew.map(one, list(enumerate(rng.spawn(total))), "resampling"))


def _spaced(rows: Rows, knots: np.ndarray) -> np.ndarray:
    """The knots that have a gap in the data to themselves."""
    _, first, counts = np.unique(np.searchsorted(rows.x, knots), return_index=True, return_counts=True)
    return knots[first[counts == 1]]


def _with_replacement(rows: Rows, rng: np.random.Generator) -> Rows:
    """Holey's resample. A row that stands for many observations moves as their mean would."""
    drawn = rng.multinomial(rows.n, rows.count / rows.count.sum()).astype(float)
    w = rows.w * np.maximum(drawn, 1e-9) / rows.count
    y = rows.y + rng.standard_normal(len(w)) * np.sqrt(rows.spread / (rows.w * np.maximum(drawn, 1.0)))
    return rows._replace(y=y, w=w).take(drawn > 0 if np.count_nonzero(drawn) > 1 else slice(None))
