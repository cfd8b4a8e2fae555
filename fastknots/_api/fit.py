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
    """Fit a regression spline, and search the number and the places of its knots.

    It minimises the weighted sum of squares ``sum(w * (y - f(x))**2)``, or another loss, over splines f and their
    knots. With no options it allows for uneven, heavy-tailed and correlated noise, and returns one small spline.

    Parameters
    ----------
    x, y : array_like
        Columns of equal length, in any order: arrays, series, memmaps or Dask collections.
        x may hold dates or durations. Rows with a missing value are left out.
    weights : array_like, optional
        Inverse variances. Under a loss they are the exposure or the trials. A row with a weight of zero is left out.
    loss : {"squared_error", "robust", "poisson", "binomial", "gamma", "tweedie"}
        "robust" sets outliers aside. The last four are for counts or rates, for shares, for positive amounts, and for
        amounts that are often zero. They fit the spline on a log link, or a logit link for shares.
    quantile : float, optional
        Fit this quantile of y, between 0 and 1, in place of its mean.
    shape : str or sequence of str, optional
        "increasing", "decreasing", "convex", "concave", "unimodal", "flat_left" or "flat_right", or several of these.
    bounds : (float or None, float or None), optional
        The least and the greatest value of the curve.
    through : sequence of (x, y), optional
        Points that the curve passes through.
    period : float, duration or str, optional
        The length of a cycle. For dates: a duration, a pandas offset, or text such as "day", "24h" or "year".
    min_width : float, duration or str, optional
        The least distance between searched knots, and from either end.
    degree : int, optional
        From 0 (steps) to 10. The default is 3, or less where the rows are too few for it or clearly prefer less.
    n_knots : int or range, optional
        The number of searched interior knots, or a range to choose from. By default it is chosen freely.
        Counts of a range that the rows have no room for are skipped.
    max_rss, max_error : float, optional
        In place of a count: the fewest knots found that keep the RSS, or every residual, within this.
    knots : array_like, optional
        Use these interior knots, and search nothing.
    fixed_knots : array_like, optional
        Knots that are always there, beside the searched ones. A value given ``degree + 1`` times is a jump.
    jumps : bool
        Make each searched knot a jump, so that the segments needn't join. `n_knots` counts it once.
    natural : bool, optional
        True makes the second derivative zero at both ends, and False leaves it free. A free count may choose either.
    method : {"genetic", "golden", "extrema", "quantile", "uniform"}
        The first two search the knots. The others place them by a rule, for a penalised spline.
    penalty : {"auto", None, "jump", "curvature", "bends", "steps"}
        "auto" is "jump" for the rules, and otherwise None unless a P-spline scores best.
        A curve that would overshoot wildly always gets "steps".
    lam : float, optional
        The penalty's multiplier, for x scaled to [0, 1] and weights to a mean of 1. By default it is chosen.
    criterion : {"auto", "rss", "gcv", "adj_gcv", "aic", "aicc", "bic", "adj_aic", "cv"}
        What chooses the count and `lam`.
    folds : int
        The number of folds for ``criterion="cv"``.
    min_points : int, optional
        The fewest observations between searched knots. 0 lets knots coincide, for kinks and jumps.
        The default is 2, or 1 where a count or a tolerance can't be met otherwise.
    correlation : float, optional
        The noise's lag-1 correlation along x, from 0 (independent) to below 1. By default it is estimated.
    extrapolate : {"linear", "constant", "nan", "polynomial", "reflect"}
        How the curve goes on outside the data. With "reflect" it goes on by its own rise over the same distance
        before the end, and past one length of the domain by its mean slope.
    time_unit : {"year", "week", "day", "hour", "minute", "second", "ms", "us", "ns"}, optional
        For dates, the unit of slopes and of `Fit.spline`. By default it suits their span.
    seed : int, numpy.random.Generator or None
        The same call gives the same bits on the same machine.
    n_jobs : int, optional
        Threads: by default one for each core, and -2 for all but one. It never changes the answer.
    progress : bool, optional
        Show a progress bar. By default one appears after two seconds, in a terminal or a notebook.
    settings : Settings
        The genetic algorithm's own settings. Where the count is free, they govern the last step, at the chosen count.

    Returns
    -------
    Fit
        The spline. Call it for values and derivatives.

    Raises
    ------
    ValueError
        If the data or the options can't be fitted. The message names the cause.

    See Also
    --------
    smooth : A more accurate curve, whose knots mean nothing.
    additive : Several features.

    Examples
    --------
    >>> import numpy as np
    >>> import fastknots as fk
    >>> rng = np.random.default_rng(0)
    >>> x = np.linspace(0, 10, 200)
    >>> y = np.abs(x - 4) + rng.normal(0, 0.1, 200)
    >>> fit = fk.fit(x, y, degree=1)
    >>> fit.knots.round(1)
    array([4.])
    >>> fit([1, 8], nu=1).round(1)
    array([-1.,  1.])
    """
    options = Options(
        degree, n_knots, max_rss, max_error, knots, method, penalty, lam, criterion, folds,
        min_points, correlation, extrapolate, time_unit, seed, settings, natural, loss, quantile,
        shape, bounds, through, period, min_width, fixed_knots, jumps,
    ).checked()  # fmt: skip
    with ThreadPool(n_jobs, progress) as pool:
        return fitted(binned_rows(x, y, weights, options, pool), options, pool)
