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
    """The most accurate curve: an average over many good sets of knots, blended with penalised splines.

    The arguments are those of `fit`. The result's `knots` only carry the curve, its `edf` is the mean
    over the splines that were averaged, and its `lam` is None.
    """
    options = Options(
        degree, min_points=0, correlation=correlation, extrapolate=extrapolate, time_unit=time_unit, seed=seed,
        loss=loss, quantile=quantile, shape=shape, bounds=bounds, through=through, period=period,
    ).checked()  # fmt: skip
    if Constraints(options.shape).has_flat_end:
        raise ValueError("shape has a flat end, which needs a knot to end at, so it is for fit() and not smooth().")
    with ThreadPool(n_jobs, progress) as pool:
        return fitted(binned_rows(x, y, weights, options, pool), options, pool, "smooth")
