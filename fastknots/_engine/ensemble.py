"""The estimate behind `smooth`: the default's candidates and two averages around the best, as one spline."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from .._base.arrays import Floats
from .._data.privacy import off_the_rows, private_stream
from .._data.rows import Rows
from .._model.criteria import Criterion
from .._model.losses.quantile import Quantile
from .._model.term import UNCONSTRAINED
from .._noise.partial import Partial
from .._search.pooling import pooled
from .._select.circle import OVERLAP, opened, seam_of, unrolled
from .._select.contest import SEARCHED
from .._select.counts import Counts
from .._select.job import Job
from .._select.selector import Alternative, Selection, Selector
from .._solve.draws import Gaussian
from .._solve.solver import positions, unguarded
from .._solve.system import Solution, System
from .._spline.curve import Curve
from . import sampled, warped
from .blend import Average, bridged, carried, carrier_knots, shares_of, without_overstep
from .curves import Estimate, Task
from .estimate import curves_of, located

# With fewer distinct x than this, there are too few sets of knots to sample.
MIN_ROWS = 10
# A sampled knot's price, as a share of the log of n, for an estimate and for breaks. A smooth curve's posterior has
# the second, since a band must leave room for the features that the noise hides.
PRICE, DOUBTED_PRICE = 0.45, 0.25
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


class Mixture(NamedTuple):
    """Averages of curves with their shares, the rows that they were made on, and the default's best curve.

    A cycle's are open curves, on which a period starts at `seam`.
    """

    averages: list[Average]
    shares: Floats
    rows: Rows
    best: Solution
    seam: float

    @classmethod
    def of(cls, job: Job, selection: Selection, is_estimate: bool = False) -> Mixture:
        """is_estimate: its mean is wanted, and not its spread about another curve."""
        view, space = job.view, job.term.space
        weighed = selection.slim().weighed or (Alternative(SEARCHED, 0.0, 0.0, selection.knots, selection.term),)
        best, rows = _solved(view.rows, weighed[0]), view.search
        if not space.period and len(rows.x) >= MIN_ROWS:
            rows = pooled(_without_hooks(view, best.curve), space)
        seam = seam_of(view.search) if space.period else 0.0
        averages = _averages(job._replace(rows=rows), weighed, selection.correlation, seam, is_estimate)
        return cls(*averages, rows, best, seam)


def averaged(task: Task, selector: Selector) -> Estimate:
    curves = curves_of(task)
    selection = located(curves, selector)
    assert curves.last is not None
    engine, state = curves.last[0], curves.last[0].refitted(curves.last[1])
    view, best, term = engine.views(state)[0], selection.candidates[0], curves.task.term
    rows, period, parameters = view.search, term.space.period, best.solution.edf + len(best.knots.searched)
    if rows.is_exact(best.solution.rss) or len(rows.x) < MIN_ROWS or rows.n <= parameters + 1:
        return curves.solved(curves.finished(selection)._replace(criteria=None))
    rng = private_stream(int(task.rng.integers(2**63)), task.binned.raw_rows().y)
    averages, shares, held, solution, seam = Mixture.of(Job(rows, term, task.pool, rng, view), selection, True)
    restored = tamed_away(view, solution)

    def mean(x: Floats) -> Floats:
        level, on_line = rows.y[0], seam + (x - seam) % period if period else x
        members = [(member, share / len(one.members)) for one, share in zip(averages, shares) for member in one.members]
        parts = (share * (member(on_line.clip(*member.basis.ends)) - level) for member, share in members if share)
        return level + sum(parts) + restored(x)

    knots, sd = carrier_knots(rows, term, averages, shares, seam), min(np.sqrt(view.noise.variance), view.max_sd)
    is_quantile = isinstance(view.noise.response.loss, Quantile)
    blend = without_overstep(mean, view, state.fitted.design.curve(0, state.fitted.c)) if is_quantile else mean
    blend, knots = bridged(blend, knots, rows, solution.curve) if not period else (blend, knots)
    curve = carried(held if len(held.x) < len(rows.x) else rows, term, knots, blend, sd, curves.extent)
    cycles = 1 + 2 * OVERLAP if period else 1.0
    edf, df = (shares @ np.array([(average.edf, average.df) for average in averages]) / cycles).tolist()
    return curves.at(selection.slim()._replace(criteria=None), curve, edf)._replace(parameters=df, is_average=True)


def tamed_away(view: Partial, best: Solution) -> Curve:
    """Taming took a part of y's mean with the tails, which the best candidate's own smoother finds."""
    lost = view.real._replace(y=(view.real.y - view.rows.y) * view.rows.w / view.shape / view.search.w)
    smoother = replace(best.term, constraints=UNCONSTRAINED)
    return unguarded(System(lost, smoother.space, best.curve.basis.knots), smoother).curve


def _solved(rows: Rows, one: Alternative) -> Solution:
    return unguarded(System(rows, one.term.space, positions(rows, one.term, one.knots)), one.term)


def _without_hooks(view: Partial, curve: Curve) -> Rows:
    """The rows at the ends, held near the best candidate. Its score has weighed a hook there, as no sampler does."""
    rows, ends = view.search, np.r_[:END_ROWS, -END_ROWS:0]
    fitted, reach, y = curve(rows.x[ends]), END_SDS * np.sqrt(view.noise.variance / rows.w[ends]), rows.y.copy()
    gaps = np.diff(rows.x)
    closeness = [min(side[0] / side[:END_GAPS].mean(), 1.0) ** 2 for side in (gaps, gaps[::-1])]
    reach *= np.repeat(closeness, END_ROWS)  # Between rows that are close, a little noise is a steep slope.
    y[ends] = np.clip(y[ends], fitted - reach, fitted + reach)
    return rows._replace(y=y)


def _averages(
    job: Job, weighed: tuple[Alternative, ...], correlation: float | None, seam: float, is_estimate: bool
) -> tuple[list[Average], Floats]:
    view, period = job.view, job.term.space.period
    correlation = view.noise.correlation if correlation is None else correlation
    variance = max(view.noise.variance, view.noise.dispersion) * view.inflation(correlation)
    shape = np.interp(job.rows.x, view.rows.x, view.shape)
    starts = (one.knots.searched for one in weighed if one.term.space[:2] == job.term.space[:2])
    start = next((knots for knots in starts if len(knots)), np.empty(0))
    if period:
        shape, job = unrolled(job.rows._replace(y=shape), period, seam).y, opened(job, seam)
        start = Counts(job, None, 0, Criterion("auto", correlation=correlation * view.persistence)).best(exchange=False)
    else:
        scores = np.array([one.score + END_WEIGHT * one.end_charge for one in weighed])
        among = shares_of(scores, np.ones(len(scores)), CANDIDATE_TEMPERATURE)
        plain, among = (
            [_as_average(one, job, variance) for one, share in zip(weighed, among) if share],
            among[among > 0],
        )
    rows, averages, odds, is_smooth = job.rows, [], [], is_estimate or not job.term.space.has_breaks
    if period or len(rows.x) >= MIN_ROWS:
        price = PRICE * job.term.space.repeats if is_estimate or not is_smooth else DOUBTED_PRICE
        averages, odds = (
            [sampled.average(job, start, variance, price)],
            [SAMPLED_ODDS],
        )
    if is_smooth and not job.term.space.fixed and (pilot := (averages or plain)[0]).edf < warped.MAX_EDF:
        averages.append(warped.average(rows, pilot, shape, job.term, variance, job.rng))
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
    risks.append(cp(plain, among))
    is_logarithmic = view.noise.response.loss.link.name == "log"
    odds.append(CANDIDATE_ODDS * (1.0 if is_logarithmic else min(FEW_ROWS / len(view.rows.x), 1.0) ** 2))
    shares = shares_of(np.array(risks), np.array(odds), TEMPERATURE)
    return averages + plain, np.append(shares[:-1], shares[-1] * among)


def _as_average(one: Alternative, job: Job, variance: float) -> Average:
    solution, rows = _solved(job.view.rows, one), job.view.search
    curve, df = solution.curve, solution.edf + PLACE_DF * len(one.knots.searched)

    def posterior() -> list[Gaussian]:
        knots = one.knots._replace(searched=off_the_rows(one.knots.searched, rows.x, job.rng))
        return [Gaussian.on(rows, one.term, positions(rows, one.term, knots), variance)]

    return Average([curve], posterior, curve(job.rows.x), solution.edf, df)
