"""`additive`: a curve for each of several features."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._base.text import printable
from .._base.threads import ThreadPool
from .._data.axis import Axis
from .._data.columns import Column
from .._data.levels import seen_levels
from .._data.predictor import Predictor
from .._data.source import Source
from .._data.tables import columns_of, read_together
from .._engine.additive import fitted_sum
from .._engine.model import Feature
from .._model.term import Term
from .._result.additive import Additive
from .._select.fixed import Given, ShrunkLevels
from .._spline.space import Space
from .options import CUBIC, MIN_POINTS, Options, Seed
from .terms import Input, assembled

# The joint solve is dense, so its time grows as the square of the features, and then as their cube.
MAX_FEATURES, MAX_LEVELS = 200, 1_000_000
# A factor with more levels than this share of its rows only names them.
MAX_LEVEL_SHARE = 0.9
# A factor with more levels than this is shrunk.
MAX_UNSHRUNK_LEVELS = 8
# Distinct numbers may be time if nine in ten of their gaps are within this factor of the usual one.
EVEN_GAPS = 1.5
# Beside a trend, a cycle's pilot has this many knots. With more it would take a share of what happened only once.
CYCLE_PILOT_KNOTS = 8
# The keywords of `fit` that apply to each term.
TERM_OPTIONS = (
    "degree", "n_knots", "knots", "fixed_knots", "jumps", "natural", "method", "penalty", "lam", "criterion", "folds",
    "min_points", "min_width", "shape", "period", "extrapolate", "time_unit", "settings",
)  # fmt: skip
# A term is studied if it has one of the first of these, or is named in a dict of one of the others.
PLACING, SIZING = ("knots", "fixed_knots", "jumps"), ("degree", "n_knots", "min_width")
# Those that a centred term has no use for.
WHOLE_CURVE_OPTIONS = ("bounds", "through", "max_rss", "max_error")


def additive(
    table: Any,
    y: ArrayLike,
    *,
    weights: ArrayLike | None = None,
    loss: str = "squared_error",
    quantile: float | None = None,
    linear: Sequence[Any] = (),
    correlation: float | None = None,
    seed: Seed = 0,
    n_jobs: int | None = None,
    progress: bool | None = None,
    **options: Any,
) -> Additive:
    """Fit y as an intercept plus a centred curve for each feature, each on knots of its own.

    Parameters
    ----------
    table
        A 2-D array, a dict of columns, or a pandas, polars, pyarrow or Dask table, which is read into memory.
        Text and categorical columns are factors. Rows with a missing value are left out.
    linear
        The features that are lines, and the factors that are not to be shrunk.
    correlation
        The noise's lag-1 correlation along the feature that is time: dates, or distinct and nearly even numbers.
        None estimates it.
    options
        `fit`'s keywords for a curve, such as `degree`, `n_knots`, `fixed_knots`, `jumps`, `shape` and `period`. Each is
        one value for all terms, or a dict by feature. A term whose degree or knots are given by name is never shrunk,
        and its knots are the best with the other terms fitted too.
        By default a curve goes on beyond the data by its own last rise, as with `extrapolate="reflect"`.
    """
    if refused := [name for name in WHOLE_CURVE_OPTIONS if name in options]:
        raise TypeError(f"additive() takes no {refused[0]}, since a centred term has no level of its own.")
    if unknown := set(options) - set(TERM_OPTIONS):
        raise TypeError(f"additive() got an unexpected keyword argument {min(unknown)!r}")
    overall = Options(loss=loss, quantile=quantile, correlation=correlation, seed=seed).checked()
    given, rows = read_together(columns_of(table, "The table"), y=y, weights=weights)
    y_label = rows["y"].label or "y"
    linear = [linear] if isinstance(linear, str) else list(linear)
    named = {keyword: value for keyword, value in options.items() if isinstance(value, Mapping)}
    _check_names(given, linear=linear, **named)
    inputs = {name: _input(column, printable(name), _term_options(options, name)) for name, column in given.items()}
    for keyword, names in named.items():
        if bad := [name for name in names if inputs[name].levels is not None]:
            raise ValueError(f"{printable(bad[0])} is a factor, so it can't be named in {keyword}.")
        if keyword in ("period", *PLACING, *SIZING) and (bad := [name for name in linear if name in names]):
            raise ValueError(f"{printable(bad[0])} can't be named in both linear and {keyword}.")
    studied = {name for keyword in SIZING for name in named.get(keyword, ())}
    with ThreadPool(n_jobs, progress) as pool:
        complete = ~np.isnan(np.sum([one.x for one in inputs.values()], axis=0))
        source = Source(
            np.where(complete, np.arange(len(complete)), np.nan), rows["y"], rows.get("weights"), None, pool
        )
        assert source.held is not None
        used, (_, y, w), survey = source.held.usable(), source.held.clean(), source.survey
        overall.chosen_loss.check(survey.lows[1], survey.highs[1])
        inputs = {name: one.on(used) for name, one in inputs.items()}
        features = _features(inputs, linear, studied)
        times = [time for name in features if (time := _as_time(inputs[name], features[name].predictor)) is not None]
        total = fitted_sum(
            [*features.values()], times, y, w / w.mean(), overall.chosen_loss, overall.correlation, pool, overall.seed
        )
    return assembled(total, inputs, list(features), linear, source, overall, y_label)


def _check_names(columns: dict[Any, Any], **named: Any) -> None:
    if not 1 <= len(columns) <= MAX_FEATURES:
        raise ValueError(f"The table must have 1 to {MAX_FEATURES} features, but it has {len(columns)}.")
    for keyword, names in named.items():
        if unknown := [name for name in names if name not in columns]:
            raise ValueError(f"{keyword} names {unknown[0]!r}, which is not a column of the table.")


def _term_options(given: dict[str, Any], name: Any) -> Options:
    options = {
        keyword: value[name] if isinstance(value, Mapping) else value
        for keyword, value in given.items()
        if not isinstance(value, Mapping) or name in value
    }
    checked = Options(**options).checked()
    return replace(checked, extrapolate="reflect") if "extrapolate" not in options and checked.reflects else checked


def _input(column: Column, name: str, options: Options) -> Input:
    if column.levels is None or (options.period is not None and hasattr(column.levels[0], "isoformat")):
        column = column.measured(name)
        axis = Axis.spanning(column, options.time_unit if column.values.dtype.kind in "Mm" else None, options.period)
        x = axis.numbers(column, name)
        if np.isinf(x).any():
            raise ValueError(f"{name} holds inf. Use NaN to leave a row out.")
        return Input(x, axis, options)
    column = seen_levels(column, ~column.missing)
    count, rows = len(column.levels or ()), np.count_nonzero(~column.missing)
    if count > MAX_LEVELS:
        raise ValueError(f"{name} has {count:,} levels, and a factor may have {MAX_LEVELS:,}.")
    if count > max(MAX_LEVEL_SHARE * rows, 2):
        raise ValueError(
            f"{name} has {count:,} levels on {rows:,} rows, so it only names them. "
            "Leave it out, or convert it if it holds numbers or dates as text."
        )
    return Input(np.where(column.missing, np.nan, column.values), Axis(), options, column.levels)


def _features(inputs: dict[Any, Input], linear: list[Any], studied: set[Any]) -> dict[Any, Feature]:
    """For each input that isn't constant."""
    predictors = {name: Predictor.of(one.axis.folded(one.x)) for name, one in inputs.items()}
    features = {
        name: _feature(inputs[name], predictor, name in linear, name in studied)
        for name, predictor in predictors.items()
        if len(predictor.x) > 1
    }
    for name in [name for name in features if inputs[name].axis.period]:
        cycle, unfolded = inputs[name], np.argsort(inputs[name].x, kind="stable")
        for other in features:  # A trend's pilot must be too stiff to take a cycle on the same time for its own.
            if not inputs[other].axis.period and (np.diff(inputs[other].x[unfolded]) >= 0).all():
                most = min(features[other].pilot_knots, int(np.ptp(cycle.x) / (cycle.axis.period or 1.0) / 2))
                features[other] = features[other]._replace(pilot_knots=most)
                features[name] = features[name]._replace(pilot_knots=CYCLE_PILOT_KNOTS)
    return features


def _feature(one: Input, predictor: Predictor, is_linear: bool, is_studied: bool) -> Feature:
    options, distinct = one.options, len(predictor.x)
    if one.levels is not None:
        kind = Given if is_linear or distinct <= MAX_UNSHRUNK_LEVELS else ShrunkLevels
        return Feature(predictor, Term(Space(0)), kind(np.arange(0.5, distinct - 1)), is_factor=True)
    if is_linear or (distinct == 2 and not one.axis.period):
        line = Options(degree=1, shape=options.shape).checked().term(predictor.x, len(one.x), one.axis)
        return Feature(predictor, line, Given(np.empty(0)))
    is_studied |= options.knots is not None or options.fixed_knots is not None or options.jumps
    if options.degree is not None:  # A feature with few values gets a lower degree, and fewer knots.
        options = replace(options, degree=min(options.degree, distinct - 1))
    if isinstance(options.n_knots, int) and not is_studied:
        options = replace(options, n_knots=min(options.n_knots, max(distinct // 2 - CUBIC, 0)))
    min_points, term = (
        MIN_POINTS if options.min_points is None else options.min_points,
        options.term(predictor.x, len(one.x), one.axis),
    )
    selector = options.placer(predictor.x, one.axis, term, min_points, by_path=is_studied and term.space.has_breaks)
    return Feature(predictor, term, selector, is_studied=is_studied)


def _as_time(one: Input, predictor: Predictor) -> Predictor | None:
    """Dates, or distinct and nearly even numbers."""
    if one.levels is not None:
        return None
    time = Predictor.of(one.x) if one.axis.period else predictor
    gaps = np.diff(time.x)
    is_even = np.mean(np.abs(np.log(gaps / np.median(gaps))) < np.log(EVEN_GAPS)) >= 0.9
    return time if one.axis.kind == "dates" or (len(time.x) == len(one.x) and is_even) else None
