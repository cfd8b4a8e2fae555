"""`additive`: a curve for each of several features."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._base.arrays import Floats
from .._base.text import printable
from .._base.threads import Crew
from .._data.axis import Axis
from .._data.columns import Column
from .._data.levels import seen_levels
from .._data.rows import untied
from .._data.source import Source
from .._data.summary import Summary
from .._data.tables import columns_of, read_together
from .._engine.additive import Feature, backfitted, first_block
from .._engine.estimate import Estimate
from .._model.constraints.limits import Limits
from .._model.criteria import Criterion
from .._model.losses.gamma import Gamma
from .._model.losses.loss import Loss
from .._model.model import Model, Penalty
from .._result.additive import Additive
from .._select.selector import Job
from .._solve.joint import Block
from .._solve.solver import solve
from .._spline.curve import Basis
from .._spline.space import Space
from .options import CUBIC, Options, Seed
from .pipeline import estimated, summarised
from .terms import Predictor, assembled

# The joint solve is dense, so its time grows as the square of the features, and then as their cube.
MAX_FEATURES, MAX_LEVELS = 200, 2000
# A factor with more levels than this share of its rows only names them.
MAX_LEVEL_SHARE = 0.9
# What chooses how far a polynomial term is drawn toward its line. A heavier charge draws it further.
SHRINKING = Criterion("bic")
# The keywords of `fit` that apply to each term.
TERM_OPTIONS = ("degree", "n_knots", "natural", "min_points", "extrapolate", "time_unit", "settings")


def additive(
    table: Any,
    y: ArrayLike,
    *,
    weights: ArrayLike | None = None,
    loss: str = "squared_error",
    quantile: float | None = None,
    linear: Sequence[Any] = (),
    shape: Mapping[Any, Any] | None = None,
    period: Mapping[Any, Any] | None = None,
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
    linear, shape, period
        The features that are lines, and dicts from features to `fit`'s keywords of those names.
    options
        `fit`'s degree, n_knots, natural, min_points, extrapolate, time_unit and settings, for every term.
    """
    if unknown := set(options) - set(TERM_OPTIONS):
        raise TypeError(f"additive() got an unexpected keyword argument {min(unknown)!r}")
    overall = Options(loss=loss, quantile=quantile, seed=seed).checked()
    given, rows = read_together(columns_of(table, "The table"), y=y, weights=weights)
    y_label = rows["y"].label or "y"
    linear, shape, period = [linear] if isinstance(linear, str) else list(linear), shape or {}, period or {}
    _check_names(given, linear=linear, shape=shape, period=period)
    each: dict[str, Any] = options | {
        "correlation": 0.0,
        "seed": overall.seed,
    }  # Neighbours in one feature are no series.
    columns = {
        name: _predictor(
            column, printable(name), Options(shape=shape.get(name), period=period.get(name), **each).checked()
        )
        for name, column in given.items()
    }
    if bad := [
        name for name, column in columns.items() if column.levels is not None and name in [*linear, *shape, *period]
    ]:
        raise ValueError(f"{printable(bad[0])} is a factor, so it can't be named in linear, shape or period.")
    if bad := [name for name in linear if name in period]:
        raise ValueError(f"{printable(bad[0])} can't be named in both linear and period.")

    with Crew(n_jobs, progress) as crew:
        complete = ~np.isnan(np.sum([column.x for column in columns.values()], axis=0))
        source = Source(
            np.where(complete, np.arange(len(complete)), np.nan), rows["y"], rows.get("weights"), None, crew
        )
        summary, held = Summary(source, 0, whole=True), source.held
        assert held is not None
        used, model = held.usable(), Model(Space(0), loss=overall.chosen_loss(local=True))
        if model.loss:
            model.loss.check(summary.survey.lows[1], summary.survey.highs[1])
        features = {name: _feature(column, used, name in linear, crew, model.loss) for name, column in columns.items()}
        varying = {name: feature for name, feature in features.items() if feature is not None}
        total = backfitted(list(varying.values()), Job(summary, model, crew, np.random.default_rng(overall.seed)))
    return assembled(total, columns, list(varying), linear, summary, overall, y_label)


def _check_names(columns: dict[Any, Any], **named: Any) -> None:
    if not 1 <= len(columns) <= MAX_FEATURES:
        raise ValueError(f"The table must have 1 to {MAX_FEATURES} features, but it has {len(columns)}.")
    for keyword, names in named.items():
        if keyword != "linear" and not isinstance(names, Mapping):
            raise TypeError(f"{keyword} must be a dict from a feature's name, not {names!r}.")
        if unknown := [name for name in names if name not in columns]:
            raise ValueError(f"{keyword} names {unknown[0]!r}, which is not a column of the table.")


def _predictor(column: Column, name: str, options: Options) -> Predictor:
    if column.levels is None or (options.period is not None and hasattr(column.levels[0], "isoformat")):
        column = column.measured(name)
        axis = Axis.spanning(column, options.time_unit if column.values.dtype.kind in "Mm" else None, options.period)
        x = axis.folded(axis.numbers(column, name))
        if np.isinf(x).any():
            raise ValueError(f"{name} holds inf. Use NaN to leave a row out.")
        return Predictor(x, axis, replace(options, period=axis.period, time_unit=None))
    column = seen_levels(column, ~column.missing)
    count, rows = len(column.levels or ()), np.count_nonzero(~column.missing)
    if count > MAX_LEVELS:
        raise ValueError(f"{name} has {count:,} levels, and a factor may have {MAX_LEVELS:,}.")
    if count > max(MAX_LEVEL_SHARE * rows, 2):
        raise ValueError(
            f"{name} has {count:,} levels on {rows:,} rows, so it only names them. "
            "Leave it out, or convert it if it holds numbers or dates as text."
        )
    return Predictor(np.where(column.missing, np.nan, column.values), Axis(), options, column.levels)


def _feature(column: Predictor, used: np.ndarray, straight: bool, crew: Crew, loss: Loss | None) -> Feature | None:
    """None for one that is constant."""
    x, options = column.x[used], column.options
    distinct = len(untied(np.unique(x)))
    if distinct == 1:
        return None
    if column.levels is not None:
        return Feature(
            Block(
                x,
                Basis.on(np.arange(0.5, len(column.levels) - 1, dtype=float), (-0.5, len(column.levels) - 0.5), 0),
                None,
            )
        )
    if options.degree is not None:  # A feature with few values gets a lower degree, and fewer knots.
        options = replace(options, degree=min(options.degree, distinct - 1))
    if isinstance(options.n_knots, int):
        options = replace(options, n_knots=min(options.n_knots, max(distinct // 2 - CUBIC, 0)))

    def search(partial: Floats, w: Floats) -> Estimate:
        summary = summarised(x, partial, w, options, crew)
        summary.even = loss is not None and not isinstance(loss, Gamma)
        found = estimated(summary, options, crew)[0]
        chosen = found.solution.model
        if len(found.selection.knots) or chosen.degree < 2 or chosen.space.period or options.degree is not None:
            return found
        # Among many features some bend by chance, so a bare polynomial is drawn toward its line.
        solution = solve(summary.rows, replace(chosen, penalty=Penalty("curvature", None, SHRINKING)), np.empty(0))
        return found._replace(solution=solution, parameters=solution.edf)

    model = Model(Space(CUBIC, period=column.axis.period), limits=Limits(options.shape))
    return Feature(first_block(x, model, straight), None if straight else search)
