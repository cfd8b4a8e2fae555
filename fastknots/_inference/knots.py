"""A term's posterior: a mixture over its knots, which is Gaussian on each set of them.

Rows are whitened by the noise model, and under a loss they are the working rows at the fit.
"""

from __future__ import annotations

import numpy as np

from .._base.arrays import Floats
from .._data.rows import Rows, merge_ties
from .._engine.ensemble import Mixture, tamed_away
from .._kernels.chance import new_stream
from .._kernels.search import sample
from .._model.term import Term
from .._search.objective import Objective
from .._select.circle import opened
from .._select.job import Job
from .._select.selector import Selection
from .._solve.constrained import Infeasible
from .._solve.draws import Gaussian, needs_projection, projected
from .._solve.solver import positions, unguarded
from .._solve.system import System
from .._spline.circle import around
from .._spline.curve import Basis, Curve
from .._spline.space import Space
from .posterior import DRAWS

# Draws that are made where each must be moved within constraints, and the fewest that are ever made.
PROJECTED_DRAWS, FEWEST_DRAWS = 250, 50
# Coefficients times draws that are kept, and so saved.
KEPT = 500_000
# Sets that the chain gives for a count, the sweeps between two, and the share of more that only let it settle.
SETS, SWEEPS, SETTLING = 250, 4, 0.1
# Knots times sets, and rows times sets, that it may spend. It gives at least so many.
KNOT_BUDGET, ROW_BUDGET, FEWEST_SETS = 5000, 5_000_000, 25
# Even knots that a draw gains before it is moved within a shape. On fewer, signs of coefficients ask too much.
SPARE_KNOTS = 10


def draw_count(terms: list[Term], coefficients: int, budget: int = KEPT) -> int:
    return max(
        min(PROJECTED_DRAWS if any(map(needs_projection, terms)) else DRAWS, budget // coefficients), FEWEST_DRAWS
    )


def noise_variance(job: Job, selection: Selection) -> float:
    """Of a row of weight 1, as a coefficient meets it. Correlation inflates it by at most the rows that it spans."""
    view, size = job.view, len(selection.positions(job.rows)) + 1
    inflation = min(view.inflation(view.noise.correlation), max(job.rows.n / size, 1.0))
    return max(view.noise.variance, job.rows.floor() / job.rows.n) * inflation


def on_held_knots(job: Job, selection: Selection, count: int) -> list[Curve]:
    knots, term = selection.p_spline or (selection.knots, selection.term)
    return [
        Gaussian.on(job.rows, term, positions(job.rows, term, knots), noise_variance(job, selection)).draws(
            job.rng, count
        )
    ]


def with_a_held_count(job: Job, selection: Selection, min_points: int, count: int) -> list[Curve]:
    rows, term, variance = job.rows, selection.term, noise_variance(job, selection)
    affordable = min(SETS, KNOT_BUDGET // len(selection.knots.searched), ROW_BUDGET // len(rows.x), count)
    sets = _sets_of_the_count(job._replace(term=term), selection, min_points, variance, max(affordable, FEWEST_SETS))
    each = np.diff(np.arange(len(sets) + 1) * count // len(sets))
    return [Gaussian.on(rows, term, knots, variance).draws(job.rng, own) for knots, own in zip(sets, each)]


def with_any_knots(job: Job, selection: Selection, count: int) -> list[Curve]:
    """The mixture whose mean `smooth` returns, on the tamed rows and with what taming took put back."""
    mixture, period = Mixture.of(job, selection), job.term.space.period
    used = [(average.posterior(), share) for average, share in zip(mixture.averages, mixture.shares) if share]
    parts = [(one, share / len(each)) for each, share in used for one in each]
    counts = np.diff(np.round(np.cumsum([0.0] + [share for _, share in parts]) * count)).astype(int)
    groups = [one.draws(job.rng, own) for (one, _), own in zip(parts, counts) if own]
    if period:
        groups = [_rolled_up(group, job.term, mixture.seam) for group in groups]
    if np.array_equal(job.view.real.y, job.view.rows.y):
        return groups
    restored = tamed_away(job.view, mixture.best)
    return [Curve(basis, c + basis.coefficients(restored)[:, None]) for basis, c in groups]


def with_the_count(job: Job, selection: Selection, min_points: int | None, count: int) -> list[Curve]:
    """min_points: None where no knots were searched."""
    if min_points is None or selection.p_spline or not len(selection.knots.searched):
        return on_held_knots(job, selection._replace(p_spline=None), count)
    return with_a_held_count(job, selection, min_points, count)


def within_constraints(groups: list[Curve], rows: Rows, term: Term, may_refine: bool) -> list[Curve]:
    if not needs_projection(term):
        return groups
    if may_refine and term.degree >= 2 and not term.constraints.has_flat_end:
        ranks = np.arange(0.5, SPARE_KNOTS) * (len(rows.x) - 1) / SPARE_KNOTS
        spare = Basis.on(
            _blurred(np.interp(ranks, np.arange(len(rows.x)), rows.x), groups[0].basis),
            groups[0].basis.ends,
            term.degree,
        )
        groups = [group.on(Basis.common([group.basis, spare])) for group in groups]
    return [projected(group, rows, term.on(degree=group.basis.degree, natural=False)) for group in groups]


def _blurred(places: Floats, basis: Basis) -> Floats:
    """Rounded to a share of their spacing, since knots that are saved must not tell a row's x."""
    low, high = basis.ends
    shares = (places - low) / (high - low)
    steps = 2.0 ** np.floor(np.log2(np.minimum(np.diff(shares, prepend=0.0), np.diff(shares, append=1.0)) / 2))
    return low + (high - low) * np.round(shares / steps) * steps


def _sets_of_the_count(job: Job, selection: Selection, min_points: int, variance: float, count: int) -> list[Floats]:
    """All knots of each, from a chain that starts at the fit's.

    The sampler knows no constraint and no circle. What those add to the RSS accepts or refuses its moves (Liu 2001).
    """
    rows, term, rng, searched = job.rows, job.term, job.rng, selection.knots.searched
    period, fixed, own = term.space.period, term.space.fixed, selection.positions(rows)
    cut = searched[0] - np.diff(searched, prepend=searched[-1] - period)[0] / 2 if period else 0.0
    line = opened(job, cut, 0.0) if period else job
    objective = Objective(line.rows, line.term, min_points)
    knots, tape, stream = objective.inward(searched), objective.tape(len(searched)), new_stream(rng)
    if not (objective.unit and objective.score(knots) < np.inf):
        return [own]

    def placed(knots: Floats) -> Floats:
        outer = objective.outward(knots, rng.random(len(objective.x)))
        return positions(rows, term, selection.knots._replace(searched=around(outer, period) if period else outer))

    def added(knots: Floats, places: Floats) -> float:
        if len(places) != len(own) or not np.array_equal(np.isin(places, fixed), np.isin(own, fixed)):
            return np.inf  # The segments would no longer be the fit's.
        if not (period or term.constraints.names):
            return 0.0
        try:
            solution = unguarded(System(rows, term.space, places), term)
        except Infeasible:
            return np.inf
        return (
            solution.rss - objective.rss(objective.score(knots)) if period else solution.system.excess(solution.trial.c)
        )

    sets, now, cost = [], own, added(knots, own)
    prior = 2 * variance / objective.unit, -np.inf, 1.0  # No knot dies at that price, and none has room to be born.
    for _ in job.pool.each(range(round((1 + SETTLING) * count)), "sampling"):
        sample.sample(objective.problem, tape, tried := knots.copy(), (len(knots), SWEEPS), prior, stream)
        if (new := added(tried, places := placed(tried))) <= cost + 2 * variance * rng.exponential():
            knots, now, cost = tried, places, new
        sets.append(now)
    return sets[-count:]


def _rolled_up(draws: Curve, term: Term, seam: float) -> Curve:
    """The cycles nearest to a period's worth of open curves."""
    period, inner = term.space.period or 0.0, draws.basis.knots
    knots = np.append(
        inner[(inner >= seam) & (inner < seam + period)] % period, period * np.arange(0.5, SPARE_KNOTS) / SPARE_KNOTS
    )
    space = Space(term.degree, period=period)
    basis = space.basis(around(knots, period), (0.0, period))
    x = basis.samples()
    points = merge_ties(x, draws((seam + (x - seam) % period).clip(*draws.basis.ends)), np.ones(len(x)))
    return unguarded(System(points, space, basis.knots), Term(space)).curve
