"""The estimate behind `smooth`: the default fit as a start, an ensemble around it, and the blend as one spline."""

import numpy as np

from .._base.arrays import Floats
from .._data.rows import Rows
from .._model.criteria import long_run
from .._select.risk import CLOSE_ENOUGH
from .._select.selector import Job, Rival, Selection, Selector
from .._solve.draws import linear_draws
from .._solve.noise import Noise, dither, rss_of
from .._solve.solver import solve
from .._solve.strays import cleaned
from .._solve.system import Solution
from .._spline.curve import Curve
from . import sampled, warped
from .blend import DRAWS, Average, carrier, cp, shares_of
from .estimate import Estimate, locate

# With fewer distinct x than this, there are too few sets of knots to sample.
FEWEST_ROWS = 10
# An average's weight is its odds times exp(-Cp/TEMPERATURE). Higher blends more evenly.
TEMPERATURE = 4.0
# The odds of the sampled average, of the warped one, and of the default's own rivals.
SAMPLED, WARPED, RIVALS = 1.0, 2.0, 8.0
# Beyond this many rows the rivals' odds fall, as its square. The other two are then better even at the ends.
FEW_ROWS = 40
# The rivals share their weight by exp(-risk/this).
RIVAL_TEMPERATURE = 6.0
# The degrees of freedom that the place of one searched knot takes.
PLACE = 2.0
# So many rows at each end are sampled on as if within that many standard deviations of the default curve.
END_ROWS, HOOK = 2, 1.5


def averaged(job: Job, selector: Selector) -> Estimate:
    summary, selection = job.summary, locate(job, selector)
    rows = summary.rows
    solution = solve(rows, selection.model, selection.knots)
    curve, edf, draws = solution.curve, solution.edf, None
    df = edf + len(selection.searched_knots)
    if rows.n > df + 1 and len(rows.x) >= FEWEST_ROWS and solution.rss > max(CLOSE_ENOUGH * rows.total(), rows.floor()):
        clean = cleaned(rows)
        noise = Noise.of(clean._replace(spread=clean.spread - dither(rows)), curve, df, selection.correlation or 0.0)
        averages, shares = _averages(job, selection, _without_hooks(clean, curve, noise), noise)
        curve = carrier(rows, job.model.degree, averages, shares, noise.variance)
        edf, df = (shares @ np.array([(average.edf, average.df) for average in averages])).tolist()
        draws = [
            average.draws[i]
            for average, share in zip(averages, shares)
            for i in np.linspace(0, len(average.draws) - 1, round(share * DRAWS)).astype(int)
        ]
        solution = solution._replace(model=job.model)
    summary.settle(curve)
    solution = Solution(curve, rss_of(summary.rows, curve), edf, solution.model)
    return Estimate(selection._replace(criteria=None), solution, df, draws)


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
    averages, odds = [sampled.average(job, even, judged, rivals[0].searched, variance)], [SAMPLED]
    if averages[0].edf < warped.MAX_EDF:
        averages.append(warped.average(even, averages[0].fitted, noise.shape, job.model.degree, variance, job.rng))
        odds.append(WARPED)
    risks = [cp(judged, average, variance) for average in averages]
    if not any(rival.solution.model.penalty for rival in rivals) and len(rows.x) > FEW_ROWS:  # None was in doubt.
        return averages, shares_of(np.array(risks), np.array(odds), TEMPERATURE)

    among = shares_of(np.array([rival.risk for rival in rivals]), 1.0, RIVAL_TEMPERATURE)
    plain = [_as_average(rival, rows, noise, job.rng) for rival, share in zip(rivals, among) if share]
    among = among[among > 0]
    joint = plain[0]._replace(fitted=among @ [one.fitted for one in plain], df=float(among @ [one.df for one in plain]))
    odds.append(RIVALS * min(FEW_ROWS / len(rows.x), 1.0) ** 2)
    shares = shares_of(np.array([*risks, cp(judged, joint, variance)]), np.array(odds), TEMPERATURE)
    return averages + plain, np.append(shares[:-1], shares[-1] * among)


def _as_average(rival: Rival, rows: Rows, noise: Noise, rng: np.random.Generator) -> Average:
    curve, edf = rival.solution.curve, rival.solution.edf
    draws = [Curve(curve.basis, c.copy()) for c in linear_draws(rows, rival.solution, noise, rng, DRAWS).c.T]
    return Average([curve], draws, curve(rows.x), edf, edf + PLACE * len(rival.searched))
