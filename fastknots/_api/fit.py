"""`fit`: one spline, whose knots can be read."""

from collections.abc import Sequence
from typing import Any

from numpy.typing import ArrayLike

from .._base.threads import ThreadPool
from .._result.fit import Fit
from .._search.settings import Settings
from .options import Options, Seed
from .pipeline import binned_rows, fitted


def fit(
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
    min_width: Any = None,
    degree: int | None = None,
    n_knots: int | range | None = None,
    max_rss: float | None = None,
    max_error: float | None = None,
    knots: ArrayLike | None = None,
    fixed_knots: ArrayLike | None = None,
    jumps: bool = False,
    natural: bool | None = None,
    method: str = "genetic",
    penalty: str | None = "auto",
    lam: float | None = None,
    criterion: str = "auto",
    folds: int = 10,
    min_points: int | None = None,
    correlation: float | None = None,
    extrapolate: str = "linear",
    time_unit: str | None = None,
    seed: Seed = 0,
    n_jobs: int | None = None,
    progress: bool | None = None,
    settings: Settings = Settings(),  # noqa: B008
) -> Fit:
    """Minimise Σ w (y - f(x))² over splines f and the places of their knots.

    Parameters
    ----------
    x, y
        Columns of equal length, in any order: arrays, series, memmaps or Dask collections.
        x may hold dates or durations. Rows with a missing value are left out.
    weights
        Inverse variances. A row with a weight of zero is left out.
    loss
        "squared_error"; "robust", which sets outliers aside; or "poisson", "binomial" and "gamma", for
        rates, shares and amounts, whose weights are the exposure or the trials.
    quantile
        Fit this quantile of y, between 0 and 1, in place of its mean.
    shape
        "increasing", "decreasing", "convex", "concave", "unimodal", "flat_left" or "flat_right", or several.
    bounds, through
        The least and greatest value of the curve, and (x, y) points that it passes through.
    period
        The length of a cycle. For dates, a duration or a time unit's name.
    min_width
        The least distance between searched knots, and from either end.
    degree
        0 (steps) to 10. The default is 3, or less where the rows are too few for it or clearly prefer less.
    n_knots
        The number of interior knots, a `range` to choose from, or None to choose freely.
    max_rss, max_error
        In place of a count: the fewest knots that keep the RSS, or every residual, within this.
    knots
        Use these interior knots, and search nothing.
    fixed_knots
        Knots that are always there, beside the searched ones. A value given `degree + 1` times is a jump.
    jumps
        Make each searched knot a jump, so that the segments needn't join. `n_knots` counts it once.
    natural
        True holds the curve straight at both ends, and False leaves them free. None may choose either.
    method
        "genetic" or "golden" search. "extrema", "quantile" and "uniform" place knots by rule.
    penalty
        None, "jump", "curvature", "bends" or "steps". "auto" is "jump" for the rules, and otherwise None
        unless a P-spline scores best.
    lam
        The penalty's multiplier, for x scaled to [0, 1] and weights to mean 1. None chooses it.
    criterion
        What chooses the count and `lam`: "auto", "rss", "gcv", "adj_gcv", "aic", "aicc", "bic",
        "adj_aic" or "cv".
    folds
        The number of folds for `criterion="cv"`.
    min_points
        The fewest observations between searched knots. 0 lets knots coincide, for kinks and jumps.
        The default is 2, or 1 where a count or a tolerance can't be met otherwise.
    correlation
        The noise's lag-1 correlation along x, from 0 (independent) to below 1. None estimates it.
    extrapolate
        Outside the data the curve is "linear", "constant", "nan" or "polynomial". With "reflect" it goes on
        by its own rise over the same distance before the end.
    time_unit
        For dates, the unit of slopes and of `spline`, such as "year", "day" or "s".
    seed
        An int, a Generator or None. The same call gives the same answer.
    n_jobs
        Threads; by default, one for each core. It never changes the answer.
    progress
        A progress bar. By default it appears after two seconds, in a terminal or a notebook.
    settings
        The genetic algorithm's own settings.
    """
    options = Options(
        degree, n_knots, max_rss, max_error, knots, method, penalty, lam, criterion, folds,
        min_points, correlation, extrapolate, time_unit, seed, settings, natural, loss, quantile,
        shape, bounds, through, period, min_width, fixed_knots, jumps,
    ).checked()  # fmt: skip
    with ThreadPool(n_jobs, progress) as pool:
        return fitted(binned_rows(x, y, weights, options, pool), options, pool)
