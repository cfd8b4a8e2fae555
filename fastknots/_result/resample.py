"""Curves that the data might as well have given. Bands and intervals come from their spread."""

import numpy as np

from .._criteria import long_run
from .._curve import Basis, Curve
from .._gaps import guarded, least_squares
from .._kernels.options import Floats
from .._noise import Noise
from .._placement.bridges import bridged
from .._placement.landscape import Landscape
from .._placement.moves import Found, Mover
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
# The weight that a row keeps when a resample doesn't draw it.
UNDRAWN = 0.05
# Resamples get up to this many more knots, at odds of exp((RSS saved/σ² - CHARGE·knots)/TEMPERATURE).
MORE_KNOTS, CHARGE, TEMPERATURE = 6, 4.2, 1.2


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
    fitted = data.curve(rows.x)
    shape = noise.shape if options.chooses_count and options.criterion == "auto" and not data.lam else 1.0

    def mover_on(sample: Rows, rng: np.random.Generator) -> Mover:
        even = sample._replace(w=sample.w / shape)
        return Mover(Landscape(even, basis.degree, options.min_points, options.penalty, data.lam or 0.0), crew, rng)

    def solved(sample: Rows, on: Basis) -> Curve:
        if not data.lam:
            return least_squares(sample, on).curve
        system = System(sample, on, options.penalty)
        return system.curve(system.at(data.lam).c)

    def one(task: tuple[Floats, np.random.Generator]) -> Curve:
        start, rng = task
        if method == "held":
            return solved(_with_replacement(rows, fitted, rng), basis)
        sample = rows._replace(y=rows.y + noise.draw(rows, rng, 1)[:, 0])
        mover = mover_on(sample, rng)
        found = mover.scored(mover.land.inward(start))
        if not found.score < np.inf:
            return solved(sample, basis)
        knots = mover.land.outward(_searched(mover, found, noise).knots)
        if method == "search" and not data.lam:
            knots = bridged(sample, knots, basis.degree)
        return solved(sample, Basis.on(knots, rows.ends, basis.degree))

    total = min(max(RESAMPLES * 30_000 // (len(rows.x) + 100 * len(basis.knots)), FEWEST), RESAMPLES)
    with Crew(data.threads, data.progress) as crew:
        starts = (
            _starts(mover_on(rows, rng), basis.knots, noise, total) if method == "search" else [basis.knots] * total
        )
        return list(crew.map(one, list(zip(starts, rng.spawn(total))), "resampling"))


def _searched(mover: Mover, found: Found, noise: Noise) -> Found:
    if found.size <= FEW_KNOTS:
        return mover.exchange(found, PATIENCE)
    price = 8 * noise.variance / mover.land.unit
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
