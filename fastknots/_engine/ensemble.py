"""The estimate behind `smooth`: the default fit as a start, an ensemble around it, and the blend as one spline."""

from dataclasses import replace

import numpy as np

from .._base.arrays import Floats
from .._data.privacy import private_stream
from .._data.rows import Rows
from .._model.criteria import long_run
from .._model.model import NO_LIMITS, Model
from .._search.landscape import Landscape
from .._search.moves import Found
from .._search.path import Path
from .._search.restarts import FEW_KNOTS
from .._select.climb import WIDEST
from .._select.periodic import OVERLAP, opened, seam_of, unrolled
from .._select.risk import CLOSE_ENOUGH
from .._select.selector import Job, Rival, Selection, Selector
from .._solve.draws import linear_draws
from .._solve.noise import Noise
from .._solve.strays import cleaned
from .._solve.system import Solution
from .._spline.curve import Curve
from .._spline.space import Space
from . import sampled, warped
from .blend import DRAWS, Average, carrier, cp, shares_of
from .estimate import Estimate, locate, weighing_of
from .weighing import Weighing

# With fewer distinct x than this, there are too few sets of knots to sample.
FEWEST_ROWS = 10
# An average's weight is its odds times exp(-Cp/TEMPERATURE). Higher blends more evenly.
TEMPERATURE = 4.0
# The odds of the sampled average, of the warped one, of sampled broken lines, and of the default's own rivals.
SAMPLED, WARPED, BROKEN, RIVALS = 1.0, 2.0, 1.0, 8.0
# The degrees of freedom that the place of a kink takes. Fewer sample broken lines more often, and in vain.
KINK = 1.5
# Beyond this many rows the rivals' odds fall, as its square. The other two are then better even at the ends.
FEW_ROWS = 40
# The rivals share their weight by exp(-risk/this).
RIVAL_TEMPERATURE = 6.0
# The degrees of freedom that the place of one searched knot takes.
PLACE = 2.0
# So many rows at each end are sampled on as if within that many standard deviations of the default curve.
END_ROWS, HOOK = 2, 1.5


def averaged(job: Job, selector: Selector) -> Estimate:
    weighing = weighing_of(job)
    selection = locate(job, selector, weighing)
    solution = weighing.pilot(selection.model, selection.knots)
    df = solution.edf + len(selection.searched_knots)
    result = Estimate(selection._replace(criteria=None), solution, df, weighing.working)
    if _leaves_noise(weighing.working.rows, result):
        private = private_stream(int(job.rng.integers(2**63)), job.summary.raw_rows().y)
        result = _blended(job._replace(summary=weighing.working, rng=private), weighing, result)
    curve, _, edf, model = result.solution
    return result._replace(solution=Solution(curve, weighing.deviance(curve), edf, replace(model, loss=weighing.loss)))


def _leaves_noise(rows: Rows, start: Estimate) -> bool:
    """Otherwise there is nothing to average over."""
    flat = np.ptp(rows.y) ** 2 <= rows.floor()
    exact = start.solution.rss <= max(CLOSE_ENOUGH * rows.total(), rows.floor())
    return not (flat or exact) and rows.n > start.parameters + 1 and len(rows.x) >= FEWEST_ROWS


def _blended(job: Job, weighing: Weighing, start: Estimate) -> Estimate:
    rows, even, selection, period = job.summary.rows, job.summary.even, start.selection, job.model.space.period
    clean = rows if even else cleaned(rows)
    noise = Noise.of(clean, start.solution.curve, start.parameters, selection.correlation or 0.0, even)
    if period:
        seam, cycles = seam_of(rows), 1 + 2 * OVERLAP
        shape = unrolled(rows._replace(y=noise.shape), period, seam).y
        line = opened(job, unrolled(rows, period, seam))
        averages, shares = _averages(line, selection, unrolled(clean, period, seam), noise._replace(shape=shape))
    else:
        seam, cycles = 0.0, 1.0
        averages, shares = _averages(job, selection, _without_hooks(clean, start.solution.curve, noise), noise)
    curve = carrier(rows, job.model, averages, shares, noise.variance, seam)
    if bounded := weighing.tamed(job.model, curve):
        curve = carrier(rows, bounded, averages, shares, noise.variance, seam)
    edf, df = (shares @ np.array([(average.edf, average.df) for average in averages]) / cycles).tolist()
    draws = [
        average.draws[i]
        for average, share in zip(averages, shares)
        for i in np.linspace(0, len(average.draws) - 1, round(share * DRAWS)).astype(int)
    ]
    return start._replace(solution=Solution(curve, np.nan, edf, job.model), parameters=df, draws=draws, seam=seam)


def _without_hooks(rows: Rows, curve: Curve, noise: Noise) -> Rows:
    """The rows at the ends, held near the default curve. It has weighed a hook there, which the sampler would not."""
    ends, y = np.r_[:END_ROWS, -END_ROWS:0], rows.y.copy()
    fitted, reach = curve(rows.x[ends]), HOOK * np.sqrt(noise.variance * noise.shape[ends] / rows.w[ends])
    y[ends] = np.clip(y[ends], fitted - reach, fitted + reach)
    return rows._replace(y=y)


def _averages(job: Job, selection: Selection, clean: Rows, noise: Noise) -> tuple[list[Average], Floats]:
    rows, rivals = job.summary.rows, selection.rivals
    even, judged = rows.evened(noise.shape), clean.evened(noise.shape)
    variance = noise.variance * long_run(noise.correlation)
    start = rivals[0].searched if selection.unrolled is None else selection.unrolled
    averages, odds = [sampled.average(job, even, judged, start, variance)], [SAMPLED]
    if averages[0].edf < warped.MAX_EDF:
        averages.append(warped.average(even, averages[0].fitted, noise.shape, job.model, variance, job.rng))
        odds.append(WARPED)
    if job.model.degree > 1 and (kinks := _kinks(job, judged, averages, variance)) is not None:
        broken = job._replace(model=job.model.on(job.model.space._replace(degree=1)))
        averages.append(sampled.average(broken, even, judged, kinks, variance))
        odds.append(BROKEN)
    risks = [cp(judged, average, variance) for average in averages]
    in_doubt = any(rival.solution.model.penalty for rival in rivals) or len(rows.x) <= FEW_ROWS
    if not (rivals and in_doubt):
        return averages, shares_of(np.array(risks), np.array(odds), TEMPERATURE)

    among = shares_of(np.array([rival.risk for rival in rivals]), 1.0, RIVAL_TEMPERATURE)
    plain = [_as_average(rival, rows, noise, job.rng) for rival, share in zip(rivals, among) if share]
    among = among[among > 0]
    joint = plain[0]._replace(fitted=among @ [one.fitted for one in plain], df=float(among @ [one.df for one in plain]))
    odds.append(RIVALS * min(FEW_ROWS / len(rows.x), 1.0) ** 2)
    shares = shares_of(np.array([*risks, cp(judged, joint, variance)]), np.array(odds), TEMPERATURE)
    return averages + plain, np.append(shares[:-1], shares[-1] * among)


def _kinks(job: Job, rows: Rows, averages: list[Average], variance: float) -> Floats | None:
    """The knots of the best broken line, if it is nearly as good as the curved averages."""
    if averages[0].edf > FEW_KNOTS:
        return None
    path = Path(Landscape(rows, Model(Space(1)), 0, WIDEST), None, job.crew, job.rng)

    def risk(found: Found) -> float:
        return (path.land.rss(found.score) - path.land.spread) / variance + 2 * (2 + found.size * (1 + KINK))

    found = path.skim(risk)
    worthwhile = found.size and risk(found) < min(cp(rows, average, variance) for average in averages)
    return path.land.outward(found.knots) if worthwhile else None


def _as_average(rival: Rival, rows: Rows, noise: Noise, rng: np.random.Generator) -> Average:
    curve, edf = rival.solution.curve, rival.solution.edf
    free = rival.solution._replace(model=replace(rival.solution.model, limits=NO_LIMITS))  # As the other draws are.
    draws = [Curve(curve.basis, c.copy()) for c in linear_draws(rows, free, noise, rng, DRAWS).c.T]
    return Average([curve], draws, curve(rows.x), edf, edf + PLACE * len(rival.searched))
