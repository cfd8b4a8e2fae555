"""The estimates that are blended: an average over sampled knot sets, and two penalised splines.

Rows here have been reweighted to an even noise `variance`.
"""

from functools import reduce
from typing import NamedTuple

import numpy as np

from .. import _penalties
from .._curve import Basis, Curve
from .._gaps import bridge
from .._kernels import banded, sample
from .._kernels.chance import new_stream
from .._kernels.options import Floats
from .._placement.landscape import Landscape
from .._placement.moves import BATCH
from .._solve import System, Trial
from .._summary.rows import Rows
from .._threads import Crew

# Independent chains, the members that each gives at most and at least, and the sweeps between members.
CHAINS, MEMBERS, FEWEST, SWEEPS = 4, 50, 10, 16
# Rows times members, and knots times sweeps, that a chain may spend.
ROW_BUDGET, KNOT_BUDGET = 250_000, 1_000_000
# The prior: see the sampler. A knot's price is this share of the log of n.
ALPHA, PRICE = 0.5, 0.4
# The prior variance of a difference of neighbouring coefficients, in units of y's variance.
LEEWAY = 10.0
# A gap in x wider than this share of the range may need a bridge.
WIDE_GAP = 0.2
# Knots of the penalised splines: enough that the penalty, and not their number, limits the curve.
PENALISED_KNOTS = 40
# Posterior draws from a penalised spline.
DRAWS = CHAINS * MEMBERS


class Estimate(NamedTuple):
    members: list[Curve]  # The estimate is their mean.
    draws: list[Curve]  # From the posterior.
    fitted: Floats
    edf: float  # The members' mean.
    df: float  # How far the estimate follows the noise, which the choice of knots adds to.


def _draws(system: System, c: Floats, r: Floats, variance: float, count: int, rng: np.random.Generator) -> list[Curve]:
    moves = banded.back_substitute(r, np.sqrt(variance) * rng.standard_normal((len(c), count)))
    return [system.curve(c + moves[:, [i]]) for i in range(count)]


def sampled(rows: Rows, start: Basis, variance: float, crew: Crew, rng: np.random.Generator) -> Estimate:
    land, p = Landscape(rows, start.degree, 0), start.degree
    prior = 2 * variance / land.unit, PRICE * float(np.log(rows.n)), ALPHA
    first = land.inward(start.knots)
    if not land.score(first) < np.inf:
        first = first[np.unique(np.searchsorted(land.x, first), return_index=True)[1]]
    each = min(max(ROW_BUDGET // len(rows.x), FEWEST), MEMBERS)
    sweeps = min(max(KNOT_BUDGET // (each * (len(first) + 1)), 4), SWEEPS * MEMBERS // each)
    ridge = np.sqrt(variance / (LEEWAY * np.cov(rows.y, aweights=rows.w, ddof=0)))

    wide = np.column_stack([rows.x[:-1], rows.x[1:]])[np.diff(land.x) > WIDE_GAP]

    def solved(knots: Floats, gaps: Floats) -> tuple[System, Trial]:
        """A set that can cross a wide gap only with a swing, which the ridge forbids, gets a bridge."""
        system = System(rows, Basis.on(knots, rows.ends, p))
        trial = system.with_rows(_penalties.steps(system.basis).times(ridge))
        if not (p and len(gaps) and trial.rss > system.least_rss + 2 * variance):
            return system, trial
        return solved(reduce(lambda knots, gap: bridge(rows, knots, p, gap), gaps, knots), gaps[:0])

    def chain(rng: np.random.Generator) -> tuple[list[Curve], list[Curve], Floats, float]:
        knots = np.zeros(max(min(2 * len(first) + 40, len(rows.x) - p - 1), len(first)))
        knots[: len(first)], count, tape, stream = first, len(first), land.tape(len(knots)), new_stream(rng)
        members, draws, sums, edf = [], [], np.zeros((2, len(rows.x))), 0.0
        for i in crew.each(range(-each // 5, each), "sampling"):  # The first fifth lets the chain settle.
            for done in range(0, sweeps, step := max(BATCH // (count + 1), 1)):
                count = sample.sample(land.problem, tape, knots, (count, min(step, sweeps - done)), prior, stream)
            if i >= 0:
                system, trial = solved(land.outward(knots[:count]), wide)
                members.append(system.curve(trial.c))
                draws += _draws(system, trial.c, trial.r, variance, -(-MEMBERS // each), rng)
                sums += (residuals := system.residuals(trial.c)[:, 0]), residuals**2
                edf += trial.edf
        return members, draws, sums, edf

    members, draws, sums, edfs = zip(*crew.map(chain, rng.spawn(CHAINS), "sampling"))
    (mean, square), edf = sum(sums) / (CHAINS * each), sum(edfs) / (CHAINS * each)
    # Stein's identity: the members' disagreement is the freedom that the choice of knots took.
    df = edf + float((square - mean**2).sum()) / variance
    return Estimate(sum(members, []), sum(draws, []), rows.y - mean / np.sqrt(rows.w), edf, df)


def penalised(rows: Rows, degree: int, penalty: str, variance: float, rng: np.random.Generator) -> Estimate:
    """On knots at even ranks, with lam by restricted likelihood."""
    m = len(rows.x)
    ranks = np.linspace(0, m - 1, min(PENALISED_KNOTS, m // 3) + 2)[1:-1]
    system = System(rows, Basis.on(np.unique(np.interp(ranks, np.arange(m), rows.x)), rows.ends, degree), penalty)
    trial = system.at(system.best_lam(lambda lam, trial: system.restricted_deviance(lam, trial, variance)))
    curve = system.curve(trial.c)
    draws = _draws(system, trial.c, trial.r, variance, DRAWS, rng)
    return Estimate([curve], draws, curve(rows.x), trial.edf, trial.edf)
