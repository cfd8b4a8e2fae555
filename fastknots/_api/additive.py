"""`additive`: a curve for each of several features."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._base.checks import one_of
from .._base.text import printable
from .._base.threads import ThreadPool
from .._data.axis import Axis
from .._data.columns import Column
from .._data.levels import seen_levels
from .._data.source import Source
from .._data.tables import columns_of, read_together
from .._engine.additive import Table, fitted_sum
from .._model.parts import MISSING_WAYS
from .._result.additive import Additive
from .features import features_for, times_among
from .interactions import pairing_for
from .options import Options, Seed
from .terms import Input, assembled

# The joint solve is dense, so its time grows as the square of the features, and then as their cube.
MAX_FEATURES, MAX_LEVELS = 200, 1_000_000
# A factor with more levels than this share of its rows only names them.
MAX_LEVEL_SHARE = 0.9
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
    interactions: str | Sequence[tuple[Any, Any]] | None = None,
    missing: str = "drop",
    correlation: float | None = None,
    seed: Seed = 0,
    n_jobs: int | None = None,
    progress: bool | None = None,
    **options: Any,
) -> Additive:
    """Fit a generalised additive model, with searched knots in each curve.

    On the link's scale, the model is an intercept plus a centred term for each feature and for each interaction.
    A feature of numbers or dates gets a curve, which is shrunk or left out where it matters little. Text and categories
    are factors, and a factor of more than eight levels is a random intercept.

    Parameters
    ----------
    table : table_like
        A 2-D array, a list of rows, a dict of columns, a pandas, polars, pyarrow or Dask table, or a DuckDB relation.
        It is read into memory. The features of an array or of rows are named 0, 1, and so on.
    y : array_like
        The response. Rows where it is missing are left out.
    weights, loss, quantile : optional
        As for `fit`.
    linear : sequence of names
        The features that are lines, and the factors that are not to be shrunk. They are never left out.
    interactions : "auto" or sequence of pairs of names, optional
        A number and a factor give a curve for each level, two numbers a surface, and two factors an effect for each
        cell. "auto" finds the pairs that pay, and often none. A feature with a `shape` can't be in a pair.
    missing : {"drop", "keep"}
        Whether rows that lack a feature are left out, or that feature's missing values get an effect of their own.
    correlation : float, optional
        The noise's lag-1 correlation along the feature that is time: dates, or distinct and nearly even numbers.
        By default it is estimated. The rows' order never matters.
    seed, n_jobs, progress : optional
        As for `fit`.
    **options
        Keywords of `fit`, each as one value for all curves or as a dict by feature: `degree`, `n_knots`, `knots`,
        `fixed_knots`, `jumps`, `natural`, `method`, `penalty`, `lam`, `criterion`, `folds`, `min_points`, `min_width`,
        `shape`, `period`, `extrapolate`, `time_unit` and `settings`. A curve whose degree or knots are given by name is
        never shrunk, and its knots are the best with the other terms fitted too. `extrapolate` is "reflect" by default,
        or "linear" under a shape other than rising or falling.

    Returns
    -------
    Additive
        The model. Call it on a table for predictions.

    Examples
    --------
    >>> import numpy as np
    >>> import fastknots as fk
    >>> rng = np.random.default_rng(0)
    >>> table = {"age": rng.uniform(0, 80, 500), "dose": rng.random(500), "shoe": rng.random(500)}
    >>> y = np.sqrt(table["age"]) + 2 * table["dose"] + rng.normal(0, 0.1, 500)
    >>> model = fk.additive(table, y, linear=["dose"])
    >>> round(model.coefficients["dose"], 1), model.left_out
    (2.0, ['shoe'])
    >>> model({"age": [49], "dose": [0.5], "shoe": [0]}).round(1)
    array([8.])
    """
    if refused := [name for name in WHOLE_CURVE_OPTIONS if name in options]:
        raise TypeError(f"additive() takes no {refused[0]}, since a centred term has no level of its own.")
    if unknown := set(options) - set(TERM_OPTIONS):
        raise TypeError(f"additive() got an unexpected keyword argument {min(unknown)!r}")
    overall = Options(loss=loss, quantile=quantile, correlation=correlation, seed=seed).checked()
    given, rows = read_together(columns_of(table, "The table"), y=y, weights=weights)
    one_of(missing, "missing", MISSING_WAYS)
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
    inputs = {name: one._replace(is_linear=name in linear) for name, one in inputs.items()}
    with ThreadPool(n_jobs, progress) as pool:
        complete = ~np.isnan(np.sum([one.x for one in inputs.values()], axis=0)) | (missing == "keep")
        source = Source(
            np.where(complete, np.arange(len(complete)), np.nan), rows["y"], rows.get("weights"), None, pool
        )
        assert source.held is not None
        used, (_, y, w), survey = source.held.usable(), source.held.clean(), source.survey
        loss_used = overall.chosen_loss
        loss_used.check(survey.lows[1], survey.highs[1])
        inputs = {name: one.on(used) for name, one in inputs.items()}
        features = features_for(inputs, studied)
        pairing = pairing_for(interactions, inputs, features)
        read = Table(features, times_among(inputs, features), y, w / w.mean())
        total = fitted_sum(read, pairing, loss_used, overall.correlation, pool, overall.seed)
    asked = {
        "linear": [name for name in linear if inputs[name].levels is None],
        "quantile": None if quantile is None else float(quantile),
        "missing": missing,
        "label": rows["y"].label or "y",
    }
    return assembled(total, inputs, source, overall.seed, asked)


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
    if column.levels is None or (
        options.period is not None and column.levels and hasattr(column.levels[0], "isoformat")
    ):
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
