"""`fit`: check the options, summarise the rows, place the knots, solve, and wrap the result."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ._curve import Basis
from ._input.columns import to_column
from ._input.source import Source
from ._kernels.options import Floats
from ._options import MAX_KNOTS, MIN_POINTS, RELAXED_POINTS, Options, Seed, Settings
from ._placement.place import Placed, place
from ._placement.room import capacity
from ._placement.tolerance import Unreachable, reachable_rss
from ._result.fit import Fit
from ._result.record import wrap
from ._solve import Solution
from ._summary.passes import MAX_WHOLE, Summary
from ._threads import Crew
from ._tuning import fit_on


def fit(
    x: ArrayLike,
    y: ArrayLike,
    *,
    weights: ArrayLike | None = None,
    degree: int | None = None,
    n_knots: int | range | None = None,
    max_rss: float | None = None,
    max_error: float | None = None,
    knots: ArrayLike | None = None,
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
    degree
        0 (steps) to 10. The default is 3, or less where there are too few rows for it.
    n_knots
        The number of interior knots, a `range` to choose from, or None to choose freely.
    max_rss, max_error
        In place of a count: the fewest knots that keep the RSS, or every residual, within this.
    knots
        Use these interior knots, and search nothing.
    method
        "genetic" or "golden" search. "extrema", "quantile" and "uniform" place knots by rule.
    penalty
        None, "jump" or "curvature". "auto" is "jump" for the rules, and otherwise None.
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
        Outside the data the curve is "linear", "constant", "nan" or "polynomial".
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
        min_points, correlation, extrapolate, time_unit, seed, settings,
    ).checked()  # fmt: skip
    with Crew(n_jobs, progress) as crew:
        return fit_checked(x, y, weights, options, crew)


def fit_checked(x: Any, y: Any, weights: Any, options: Options, crew: Crew) -> Fit:
    source = Source(x, y, weights, options.time_unit, crew)
    if options.knots is not None:
        options = replace(options, knots=_read_knots(options.knots, source))
    counts = options.n_knots
    expected = (
        len(options.knots) // 4 if options.knots is not None else counts[0] if isinstance(counts, range) else counts
    )
    summary = Summary(source, options.degree, expected or 0, whole=options.max_error is not None)
    if options.max_error is not None and summary.n > MAX_WHOLE:
        raise ValueError(f"max_error takes at most {MAX_WHOLE:,} rows. Use max_rss, or fit the signal in parts.")
    options = options.for_data(summary.n, len(summary.rows.x))
    if options.knots is not None:
        options = replace(options, knots=_inside(options.knots, summary, options.degree))

    if options.max_rss is not None:
        options = replace(options, max_rss=reachable_rss(summary, options.max_rss))
    if options.min_points is not None:
        return _fitted(summary, options, crew)
    tight = (expected or 0) > capacity(summary.rows, options.degree, MIN_POINTS) and options.knots is None
    try:
        return _fitted(summary, replace(options, min_points=RELAXED_POINTS if tight else MIN_POINTS), crew)
    except Unreachable:
        return _fitted(summary, replace(options, min_points=RELAXED_POINTS), crew)


def _fitted(summary: Summary, options: Options, crew: Crew) -> Fit:
    placed = locate(summary, options, crew)
    solution = _solved(summary, placed.knots, options)
    aim = options.max_rss
    while options.max_rss is not None and aim is not None and solution.rss * summary.mean_weight > options.max_rss:
        # Cells misjudged the true RSS, so aim lower. That ends in success or in `Unreachable`.
        aim -= 2 * (solution.rss * summary.mean_weight - options.max_rss) + 1e-12 * options.max_rss
        placed = locate(summary, replace(options, max_rss=aim), crew)
        solution = _solved(summary, placed.knots, options)
    return wrap(summary, options, solution, placed)


def locate(summary: Summary, options: Options, crew: Crew) -> Placed:
    """Place the knots, on finer cells for as long as the knots ask for them."""
    if not options.searched or options.n_knots == 0:
        return place(summary, options, crew)
    summary.split_suspects()
    while True:
        try:
            placed = place(summary, options, crew)
        except Unreachable:
            if summary.deepen():
                continue
            raise
        if not ((placed.too_smooth or summary.crowded(len(placed.knots))) and summary.deepen()):
            break
    for _ in range(2):
        if summary.sharpen(placed.knots):
            placed = place(summary, options, crew, placed.knots)
    return placed


def _solved(summary: Summary, knots: Floats, options: Options) -> Solution:
    basis = Basis.on(knots, summary.rows.ends, options.degree)
    solution = fit_on(summary.rows, basis, options)
    return fit_on(summary.rows, basis, options) if summary.settle(solution.curve) else solution


def _read_knots(knots: Any, source: Source) -> Floats:
    values = np.sort(to_column(np.atleast_1d(source.axis.numbers(knots, "knots")), "knots"))
    if len(values) > MAX_KNOTS:
        raise ValueError(f"knots holds {len(values):,} values, and the limit is {MAX_KNOTS:,}.")
    if np.isnan(values).any():
        raise ValueError("knots holds a missing value.")
    return values


def _inside(knots: Floats, summary: Summary, degree: int) -> Floats:
    (low, high), axis = summary.rows.ends, summary.source.axis
    if len(outside := knots[(knots <= low) | (knots >= high)]):
        low, high = axis.values(np.array([low, high]))
        raise ValueError(
            f"knots are the interior knots, and must lie strictly inside x's range, {low} to {high}. "
            f"These don't: {', '.join(map(str, axis.values(outside[:5])))}."
        )
    if len(repeated := knots[degree + 1 :][knots[degree + 1 :] == knots[: max(len(knots) - degree - 1, 0)]]):
        raise ValueError(
            f"knots repeats {axis.values(repeated)[0]} more than {degree + 1} times, "
            f"which already make a jump at degree {degree}."
        )
    return knots
