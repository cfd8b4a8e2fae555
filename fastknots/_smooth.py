"""`smooth`: one good fit as a start, an ensemble around it, and the blend as one spline."""

import numpy as np
from numpy.typing import ArrayLike

from ._criteria import long_run
from ._curve import Basis, Curve
from ._ensemble import blend, sampled, warped
from ._fit import locate
from ._gaps import is_exact, least_squares
from ._input.source import Source
from ._noise import Noise, rss_of
from ._options import Options, Seed
from ._placement.place import Placed
from ._result.fit import Fit
from ._result.record import wrap
from ._solve import Solution
from ._summary.passes import Summary
from ._summary.rows import Rows
from ._threads import Crew

# With fewer distinct x than this there is nothing to average over.
FEWEST_ROWS = 10


def smooth(
    x: ArrayLike,
    y: ArrayLike,
    *,
    weights: ArrayLike | None = None,
    degree: int | None = None,
    correlation: float | None = None,
    extrapolate: str = "linear",
    time_unit: str | None = None,
    seed: Seed = 0,
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> Fit:
    """The most accurate curve: an average over many good sets of knots, blended with penalised splines.

    The arguments are those of `fit`. The result's `knots` only carry the curve, its `edf` is the mean
    over the splines that were averaged, and its `lam` is None.
    """
    options = Options(
        degree, min_points=0, correlation=correlation, extrapolate=extrapolate, time_unit=time_unit, seed=seed
    ).checked()
    with Crew(n_jobs, progress) as crew:
        summary = Summary(Source(x, y, weights, time_unit, crew), options.degree)
        options = options.for_data(summary.n, len(summary.rows.x))
        start = locate(summary, options, crew)
        rows, correlation = summary.rows, start.correlation or 0.0
        solution = least_squares(rows, Basis.on(start.knots, rows.ends, options.degree))
        curve, edf, df, draws = solution.curve, solution.edf, solution.edf + len(start.knots), None
        if len(rows.x) >= FEWEST_ROWS and rows.n > df + 1 and not is_exact(rows, solution):
            curve, edf, df, draws = _ensemble(rows, curve, correlation, crew, np.random.default_rng(options.seed))
        summary.settle(curve)
        solution = Solution(curve, rss_of(summary.rows, curve), edf)
        result = wrap(summary, options, solution, Placed(np.empty(0), correlation=correlation), "smooth", df)
        if draws:
            result._data("a band").draws["search"] = draws
        return result


def _ensemble(
    rows: Rows, start: Curve, correlation: float, crew: Crew, rng: np.random.Generator
) -> tuple[Curve, float, float, list[Curve]]:
    """The blend, its members' mean edf, its own degrees of freedom, and posterior draws."""
    p = start.basis.degree
    noise = Noise.of(rows, start, start.basis.size + len(start.basis.knots), correlation)
    even = rows.evened(noise.shape)
    variance = noise.variance * long_run(correlation)
    estimates = [sampled.estimate(even, start.basis, variance, crew, rng)]
    if estimates[0].edf < warped.MAX_EDF:
        estimates.append(warped.estimate(even, estimates[0].fitted, noise.shape, p, variance, rng))
    shares = blend.weights(even, estimates, variance)
    draws = []
    for estimate, share in zip(estimates, shares):
        picks = np.linspace(0, len(estimate.draws) - 1, round(share * blend.DRAWS)).astype(int)
        draws += [estimate.draws[i] for i in picks]
    edf, df = shares @ np.array([(estimate.edf, estimate.df) for estimate in estimates])
    return blend.carrier(rows, estimates, shares), float(edf), float(df), draws
