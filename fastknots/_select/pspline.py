"""The P-spline by REML, and the small spline on searched knots that stands for it."""

from __future__ import annotations

from dataclasses import replace
from math import ceil

import numpy as np

from .._base.arrays import Floats
from .._data.rows import Rows
from .._model.criteria import Criterion
from .._model.knots import Knots
from .._model.term import Penalty, Term
from .._noise.correlation import Autoregression
from .._noise.partial import Partial
from .._search.settings import Search
from .._solve.lam import closest_lam, lam_of_edf, reml_lam
from .._solve.solver import positions, unguarded, with_room
from .._solve.system import Solution, System
from .._spline.circle import around
from .circle import OVERLAP, even_knots, seam_of
from .counts import Counts
from .job import Job

# Knots at first, and the factor by which they grow while the curve uses more than that share of them.
FIRST_KNOTS, GROWTH, USED_SHARE = 20, 3, 0.45
# The most knots, and where a cycle or constraints need dense solves.
# There is one for each row at most, or two for each of a few.
MAX_KNOTS, MAX_DENSE_KNOTS, FEW_ROWS = 1500, 180, 30
# The small spline is tried with these multiples of the P-spline's edf as knots, less two.
KNOTS_PER_EDF = (1.0, 1.25, 1.5, 2.5, 5.0)
# It is close enough within this share of the P-spline's own variance. Past 1.5 knots for each edf, within that.
CLOSE, TOLERATED = 0.05, 2.0
# Places between the rows have this share of the weight when the two are compared, and at most so many rows do.
BETWEEN_SHARE, COMPARED_ROWS = 0.1, 300


def p_spline(view: Partial, term: Term, inflation: float, ample_edf: float) -> tuple[System, Term]:
    """The system on enough knots, and the term with its penalty. It gets no more knots past `ample_edf`.

    Its smoothness is judged on the whitened rows, or the noisiest ones would set it.
    """
    rows, along = view.search, view.predictor
    period, m = term.space.period, len(rows.x)
    most = min(
        MAX_DENSE_KNOTS if period or term.constraints.names else MAX_KNOTS,
        max(m, 2 * min(m, FEW_ROWS) - 3, FIRST_KNOTS),
    )
    penalty, count = _penalty(term), FIRST_KNOTS
    while True:
        system = System(rows, term.space, even_knots(rows, period, count) if period else along.even_knots(count))
        rough = penalty.rows(system.basis)
        lam, edf = reml_lam(system, rough, count - 1 if period else len(rough.first), inflation)
        is_ample = edf < USED_SHARE * min(count, m)
        if is_ample and inflation == 1 and count <= m / 2 and not FIRST_KNOTS < edf < count / GROWTH:
            residuals = system.residuals(system.trial(rough.times(np.sqrt(lam))).c)[:, 0]
            is_ample = not Autoregression.of(residuals).pays  # They may hold what is too fine for these knots.
        if is_ample or count >= most or edf > ample_edf:
            break
        count = min(count * GROWTH, most)
    if rows is not view.rows:
        system = System(view.rows, term.space, system.basis.knots)
        lam = lam if view.noise.is_even else lam_of_edf(system, rough, edf)
    return system, replace(term, penalty=Penalty(penalty.name, lam))


def compressed(job: Job, solution: Solution, variance: float, search: Search) -> tuple[Knots, Term]:
    """Few knots, searched on the P-spline's own curve, and the penalty that comes closest to it on the job's rows."""
    rows, term, target = job.rows, job.term, _curve_as_rows(solution)
    along, name = job.view.predictor, _penalty(term).name
    on_curve = Job(target, term.plain, job.pool, job.rng)
    counts = Counts(on_curve, None, search.min_points, Criterion("auto"))

    def nearest(knots: Floats) -> tuple[float, Floats, Term]:
        system = System(rows, term.space, positions(rows, term, with_room(rows, term, Knots(knots))))
        penalty = Penalty(name, closest_lam(system, Penalty(name).rows(system.basis), target))
        small = unguarded(system, replace(term, penalty=penalty))
        return float(target.w @ (small.curve(target.x) - target.y) ** 2), knots, small.term

    best = None
    for share in KNOTS_PER_EDF:
        if best and best[0] <= (CLOSE if share <= 1.5 else TOLERATED) * variance * solution.edf:
            break
        count = int(share * solution.edf) if share >= 1.5 else max(ceil(share * solution.edf) - 2, 0)
        one = nearest(_of_size(counts, count))
        if not term.space.period and one[0] > CLOSE * variance * solution.edf:
            # A stiff curve takes its shape from its knots' spacing, so those of the P-spline are a start too.
            one = min(one, nearest(along.even_knots(count)), key=lambda one: one[0])
        best = one if best is None or one[0] < best[0] else best
    assert best is not None
    _, knots, term = min(best, nearest(counts.bred(best[1], search)), key=lambda one: one[0])
    return Knots(knots), term


def _penalty(term: Term) -> Penalty:
    return Penalty("curvature" if term.space.period else "bends")


def _of_size(counts: Counts, count: int) -> Floats:
    path, period = counts.path, counts.period
    if not period:
        return counts.knots(path.at(min(count, path.counts[-1]), exchange=False))
    knots = counts.objective.outward(path.at(min(ceil((count + 2) * (1 + 2 * OVERLAP)), path.counts[-1]), False).knots)
    seam = seam_of(counts.job.rows)
    return around(knots[(knots >= seam) & (knots < seam + period)], period)


def _curve_as_rows(solution: Solution) -> Rows:
    """Its values at some of the rows, with the weights and counts of all, and at places between them."""
    rows, between = solution.system.rows, solution.curve.basis.samples()[::2]
    starts = np.arange(0, len(rows.x), len(rows.x) // max(COMPARED_ROWS, len(between)) + 1)
    x = rows.x[(starts + np.append(starts[1:], len(rows.x)) - 1) // 2]
    x[[0, -1]] = rows.ends
    w, count = (np.add.reduceat(column, starts) for column in (rows.w, rows.count))
    between = between[~np.isin(between, x)]
    order = np.argsort(x := np.append(x, between))
    w = np.append(w, np.full(len(between), BETWEEN_SHARE * w.sum() / len(between)))
    count = np.append(count, np.zeros(len(between)))
    return Rows(x[order], solution.curve(x[order]), w[order], count[order], 0 * w, np.ones(len(x), bool))
