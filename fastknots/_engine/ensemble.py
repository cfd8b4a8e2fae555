"""The estimate behind `smooth`: the default's candidates and two averages around the best, as one spline."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

import numpy as np

from .._base.arrays import Floats
from .._data.privacy import private_stream
from .._data.rows import Rows
from .._model.criteria import Criterion
from .._model.term import UNCONSTRAINED, Term
from .._noise.model import NoiseModel
from .._noise.partial import CLOSE_ENOUGH, Partial
from .._search.pooling import pooled
from .._select.circle import OVERLAP, opened, seam_of, unrolled
from .._select.contest import SEARCHED
from .._select.counts import Counts
from .._select.job import Job
from .._select.selector import Candidate, Selection, Selector
from .._solve.draws import linear_draws
from .._solve.solver import unguarded
from .._solve.system import System
from .._spline.curve import Curve
from . import sampled, warped
from .blend import Average, blended_draws, carried, carrier_knots, shares_of
from .curves import Estimate, Task
from .estimate import curves_of, located

# With fewer distinct x than this, there are too few sets of knots to sample.
MIN_ROWS = 10
# An average's weight is its odds times exp(-Cp/TEMPERATURE). Higher blends more evenly.
TEMPERATURE = 4.0
# The odds of a sampled average, of the warped one, and of the default's own candidates.
SAMPLED_ODDS, WARPED_ODDS, CANDIDATE_ODDS = 1.0, 4.0, 12.0
# Beyond this many rows the candidates' odds fall, as its square. The other two are then better even at the ends.
# Under a log link they aren't: they see the loss as a parabola, which blunts a tall peak.
FEW_ROWS = 40
# The candidates share their weight by exp(-score/this).
CANDIDATE_TEMPERATURE = 6.0
# Their ends count this many times more, since even a small share of a hook is a hook.
END_WEIGHT = 2.0
# The degrees of freedom that the place of one searched knot takes.
PLACE_DF = 1.0
# So many rows at each end are taken to lie within that many standard deviations of the best candidate.
END_ROWS, END_SDS = 2, 1.5
# They are held closer if the last gap is narrow beside this many.
END_GAPS = 5


def averaged(task: Task, selector: Selector) -> Estimate:
    curves = curves_of(task)
    selection = located(curves, selector)
    assert curves.last is not None
    engine, state = curves.last[0], curves.last[0].refitted(curves.last[1])
    view, best, term = engine.views(state)[0], selection.candidates[0], curves.task.term
    rows, period = view.search, term.space.period
    if _leaves_nothing_to_average(rows, best):
        return curves.solved(curves.finished(selection)._replace(criteria=None))
    rng = private_stream(int(task.rng.integers(2**63)), task.binned.raw_rows().y)
    held = rows if period else pooled(_without_hooks(view, state.fitted.design.curve(0, state.fitted.c)), term.space)
    seam, cycles = (seam_of(rows), 1 + 2 * OVERLAP) if period else (0.0, 1.0)
    averages, shares = _averages(Job(held, term, task.pool, rng, view), selection, seam)
    restored = _tamed_away(view, best)

    def blend(x: Floats) -> Floats:
        level, on_line = rows.y[0], seam + (x - seam) % period if period else x
        members = [(member, share / len(one.members)) for one, share in zip(averages, shares) for member in one.members]
        parts = (share * (member(on_line.clip(*member.basis.ends)) - level) for member, share in members if share)
        return level + sum(parts) + restored(x)

    knots, sd = carrier_knots(rows, term, averages, shares, seam), min(np.sqrt(view.noise.variance), view.max_sd)
    curve = carried(held if len(held.x) < len(rows.x) else rows, term, knots, blend, sd, curves.extent)
    edf, df = (shares @ np.array([(average.edf, average.df) for average in averages]) / cycles).tolist()
    draw = partial(blended_draws, [average.draw for average in averages], shares)
    result = curves.at(selection._replace(term=term, criteria=None, candidates=()), curve, edf)
    return result._replace(parameters=df, draw=draw, seam=seam)


def _leaves_nothing_to_average(rows: Rows, best: Candidate) -> bool:
    floor, parameters = rows.floor(), best.solution.edf + len(best.knots.searched)
    is_exact = best.solution.rss <= max(CLOSE_ENOUGH * rows.total, floor) or np.ptp(rows.y) ** 2 <= floor
    return bool(is_exact or len(rows.x) < MIN_ROWS or rows.n <= parameters + 1)


def _tamed_away(view: Partial, best: Candidate) -> Curve:
    """Taming took a part of y's mean with the tails, which the best candidate's own smoother finds."""
    lost = view.real._replace(y=(view.real.y - view.rows.y) * view.rows.w / view.shape / view.search.w)
    smoother = replace(best.solution.term, constraints=UNCONSTRAINED)
    return unguarded(System(lost, smoother.space, best.solution.curve.basis.knots), smoother).curve


def _without_hooks(view: Partial, curve: Curve) -> Rows:
    """The rows at the ends, held near the best candidate. Its score has weighed a hook there, as no sampler does."""
    rows, ends = view.search, np.r_[:END_ROWS, -END_ROWS:0]
    fitted, reach, y = curve(rows.x[ends]), END_SDS * np.sqrt(view.noise.variance / rows.w[ends]), rows.y.copy()
    gaps = np.diff(rows.x)
    closeness = [min(side[0] / side[:END_GAPS].mean(), 1.0) ** 2 for side in (gaps, gaps[::-1])]
    reach *= np.repeat(closeness, END_ROWS)  # Between rows that are close, a little noise is a steep slope.
    y[ends] = np.clip(y[ends], fitted - reach, fitted + reach)
    return rows._replace(y=y)


def _averages(job: Job, selection: Selection, seam: float) -> tuple[list[Average], Floats]:
    view, period = job.view, job.term.space.period
    correlation = selection.correlation or 0.0
    variance, shape = (
        max(view.noise.variance, view.noise.dispersion) * view.inflation(correlation),
        np.interp(job.rows.x, view.rows.x, view.shape),
    )
    starts = {one.kind: one.knots.searched for one in selection.candidates[::-1]}
    start = starts.get(SEARCHED, np.empty(0))
    if period:
        shape, job = unrolled(job.rows._replace(y=shape), period, seam).y, opened(job, seam)
        start = Counts(job, None, 0, Criterion("auto", correlation=correlation * view.persistence)).best(exchange=False)
    rows = job.rows
    averages, odds = [sampled.average(job, start, variance)], [SAMPLED_ODDS]
    if averages[0].edf < warped.MAX_EDF:
        averages.append(warped.average(rows, averages[0], shape, job.term, variance, job.rng))
        odds.append(WARPED_ODDS)

    def cp(parts: list[Average], shares: Floats) -> float:
        """Mallows' estimate of a blend's error."""
        df = float(shares @ [part.df for part in parts])
        if view.has_link and not period:  # Under a link, a parabola excuses too much of a missed peak.
            fitted = shares @ [np.mean([member(view.rows.x) for member in part.members], axis=0) for part in parts]
            return view.n * np.log(view.deviance(fitted)) / view.inflation(correlation) + 2 * df
        return float(rows.w @ (rows.y - shares @ [part.fitted for part in parts]) ** 2 / variance + 2 * df)

    risks = [cp([average], np.ones(1)) for average in averages]
    if period:
        return averages, shares_of(np.array(risks), np.array(odds), TEMPERATURE)
    scores = np.array([one.score + END_WEIGHT * one.end_charge for one in selection.candidates])
    among = shares_of(scores, np.ones(len(scores)), CANDIDATE_TEMPERATURE)
    plain, among = [_as_average(one, job) for one, share in zip(selection.candidates, among) if share], among[among > 0]
    risks.append(cp(plain, among))
    is_logarithmic = view.noise.response.loss.link.name == "log"
    odds.append(CANDIDATE_ODDS * (1.0 if is_logarithmic else min(FEW_ROWS / len(view.rows.x), 1.0) ** 2))
    shares = shares_of(np.array(risks), np.array(odds), TEMPERATURE)
    return averages + plain, np.append(shares[:-1], shares[-1] * among)


def _as_average(candidate: Candidate, job: Job) -> Average:
    view, solution = job.view, candidate.solution
    curve, free = solution.curve, replace(solution.term, constraints=UNCONSTRAINED)  # As the other draws are.
    draw = partial(_linear_draws, view.rows, free, curve, replace(view.noise, shape=view.shape))
    df = solution.edf + PLACE_DF * len(candidate.knots.searched)
    return Average([curve], draw, curve(job.rows.x), solution.edf, df)


def _linear_draws(
    rows: Rows, term: Term, curve: Curve, noise: NoiseModel, rng: np.random.Generator, count: int
) -> list[Curve]:
    return [Curve(curve.basis, c.copy()) for c in linear_draws(rows, term, curve, noise, rng, max(count, 1)).c.T]
