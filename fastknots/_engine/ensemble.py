"""The estimate behind `smooth`: one good fit as a start, an ensemble around it, and the blend as one spline."""

import numpy as np

from .._base.threads import Crew
from .._data.rows import Rows
from .._model.criteria import long_run
from .._select.selector import Job, Selector
from .._solve.gaps import is_exact
from .._solve.noise import Noise, rss_of
from .._solve.solver import solve
from .._solve.system import Solution
from .._spline.curve import Curve
from . import blend, sampled, warped
from .estimate import Estimate, locate

# With fewer distinct x than this there is nothing to average over.
FEWEST_ROWS = 10


def averaged(job: Job, selector: Selector) -> Estimate:
    summary, selection = job.summary, locate(job, selector)
    rows, correlation = summary.rows, selection.correlation or 0.0
    solution = solve(rows, selection.model, selection.knots)
    curve, edf, df, draws = solution.curve, solution.edf, solution.edf + len(selection.knots), None
    if len(rows.x) >= FEWEST_ROWS and rows.n > df + 1 and not is_exact(rows, solution):
        curve, edf, df, draws = _ensemble(rows, curve, correlation, job.crew, job.rng)
    summary.settle(curve)
    return Estimate(selection._replace(criteria=None), Solution(curve, rss_of(summary.rows, curve), edf), df, draws)


def _ensemble(
    rows: Rows, start: Curve, correlation: float, crew: Crew, rng: np.random.Generator
) -> tuple[Curve, float, float, list[Curve]]:
    """The blend, its members' mean edf, its own degrees of freedom, and posterior draws."""
    p = start.basis.degree
    noise = Noise.of(rows, start, start.basis.size + len(start.basis.knots), correlation)
    even = rows.evened(noise.shape)
    variance = noise.variance * long_run(correlation)
    estimates = [sampled.average(even, start.basis, variance, crew, rng)]
    if estimates[0].edf < warped.MAX_EDF:
        estimates.append(warped.average(even, estimates[0].fitted, noise.shape, p, variance, rng))
    shares = blend.weights(even, estimates, variance)
    draws = []
    for estimate, share in zip(estimates, shares):
        picks = np.linspace(0, len(estimate.draws) - 1, round(share * blend.DRAWS)).astype(int)
        draws += [estimate.draws[i] for i in picks]
    edf, df = shares @ np.array([(estimate.edf, estimate.df) for estimate in estimates])
    return blend.carrier(rows, estimates, shares), float(edf), float(df), draws
