"""`smooth`: the most accurate curve."""

from collections.abc import Sequence
from typing import Any

from numpy.typing import ArrayLike

from .._base.threads import ThreadPool
from .._model.constraints.conditions import Constraints
from .._result.fit import Fit
from .options import Options, Seed
from .pipeline import binned_rows, fitted


def smooth(
    x: ArrayLike,
    y: ArrayLike,
    *,
    weights: ArrayLike | None = None,
    loss: str = "squared_error",
    quantile: float | None = None,
    shape: str | Sequence[str] | None = None,
    bounds: tuple[float | None, float | None] | None = None,
    through: Sequence[tuple[Any, float]] | None = None,
    period: Any = None,
    degree: int | None = None,
    correlation: float | None = None,
    extrapolate: str = "linear",
    time_unit: str | None = None,
    seed: Seed = 0,
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> Fit:
    """Estimate a curve as accurately as possible.

    It averages the splines on many good sets of knots, and blends that average with an adaptive penalised spline.

    Parameters
    ----------
    x, y : array_like
        As for `fit`.
    weights, loss, quantile, correlation : optional
        The noise, as for `fit`.
    shape, bounds, through, period, degree : optional
        The curve, as for `fit`, but with no flat end.
    extrapolate, time_unit, seed, n_jobs, progress : optional
        As for `fit`.

    Returns
    -------
    Fit
        Its `knots` only carry the curve, its `edf` is the mean over the splines that were averaged, and its `lam` is
        None.

    Examples
    --------
    >>> import numpy as np
    >>> import fastknots as fk
    >>> rng = np.random.default_rng(0)
    >>> x = rng.uniform(0, 10, 500)
    >>> curve = fk.smooth(x, np.sin(x) + rng.normal(0, 0.1, 500))
    >>> curve.extrema().x.round()
    array([2., 5., 8.])
    """
    options = Options(
        degree, min_points=0, correlation=correlation, extrapolate=extrapolate, time_unit=time_unit, seed=seed,
        loss=loss, quantile=quantile, shape=shape, bounds=bounds, through=through, period=period,
    ).checked()  # fmt: skip
    if Constraints(options.shape).has_flat_end:
        raise ValueError("shape has a flat end, which needs a knot to end at, so it is for fit() and not smooth().")
    with ThreadPool(n_jobs, progress) as pool:
        return fitted(binned_rows(x, y, weights, options, pool), options, pool, "smooth")
