"""`fit_many`: one fit for each of many series, on threads or on any executor."""

import warnings
from collections.abc import Hashable, Iterator, Mapping
from concurrent.futures import Executor
from typing import Any, NamedTuple

import numpy as np

from .._base.threads import ThreadPool
from .._data.columns import read_column, read_labels
from .._data.lazy import computed, is_dask
from .._data.tables import columns_of, named_columns, read_together
from .._result.fit import Fit
from .options import Options
from .pipeline import binned_rows, fitted
from .shared import fit_shared

# Series in one task of an executor: enough to outweigh the cost of sending it.
BATCH = 8


class FitFailure(ValueError):
    """Stands in the results of `fit_many` for a series that couldn't be fitted.

    Parameters
    ----------
    name : hashable
        The series' key, or its position. It is kept as an attribute.
    cause : Exception
        The error that `fit` raised. It is kept as an attribute.
    """

    def __init__(self, name: Hashable, cause: Exception) -> None:
        super().__init__(name, cause)
        self.name, self.cause = name, cause

    def __str__(self) -> str:
        return f"series {self.name!r}: {self.cause}"


class Series(NamedTuple):
    name: Hashable
    x: Any
    y: Any
    weights: Any


def fit_many(
    x: Any,
    Y: Any = None,
    *,
    weights: Any = None,
    groups: Any = None,
    shared_knots: bool = False,
    executor: Executor | None = None,
    n_jobs: int | None = None,
    progress: bool | None = None,
    **options: Any,
) -> list[Fit | FitFailure] | dict[Hashable, Fit | FitFailure]:
    """Fit one spline to each of many series.

    Each result equals that of `fit` on the series alone, with the same options.

    Parameters
    ----------
    x : array_like, or list or dict of tuples
        The x of all series. Without `Y`, the series themselves, each as (x, y) or (x, y, weights).
    Y : array_like or table, optional
        A column for each series.
    weights : array_like or table, optional
        One column for all series, or one for each column of `Y`.
    groups : array_like, optional
        For a long table: each row's series, with `Y` as one column. Rows with no group are left out.
    shared_knots : bool
        Search one set of knots for all columns of `Y`, which minimises the sum of their RSS.
    executor : concurrent.futures.Executor, optional
        Runs the series, as a process pool or a Dask client's executor does. By default, threads are used.
    n_jobs : int, optional
        Threads. A free count holds Python's lock for most of its time, so its series share threads only if this is
        given.
    progress : bool, optional
        As for `fit`.
    **options
        Other keywords of `fit`, for every series.

    Returns
    -------
    list or dict of Fit
        A dict where the series have names, and otherwise a list, in the input's order.
        A series that can't be fitted gets a `FitFailure` in its place, and one warning names those.

    Examples
    --------
    >>> import numpy as np
    >>> import fastknots as fk
    >>> rng = np.random.default_rng(0)
    >>> x = np.linspace(0, 10, 100)
    >>> series = {name: np.abs(x - at) + rng.normal(0, 0.1, 100) for name, at in [("early", 3), ("late", 7)]}
    >>> {name: fit.knots.round() for name, fit in fk.fit_many(x, series, degree=1).items()}
    {'early': array([3.]), 'late': array([7.])}
    """
    checked = Options.named("fit_many", options)
    if groups is not None:
        if Y is None or shared_knots:
            raise ValueError(
                "groups needs the columns x and y of a long table, and can't be combined with shared_knots."
            )
        series, named = _grouped(x, Y, weights, groups), True
    else:
        series, named = _columns(x, Y, weights) if Y is not None else _pairs(x, weights)
    with ThreadPool(n_jobs, progress) as pool:
        if shared_knots:
            if Y is None or executor is not None:
                raise ValueError("shared_knots needs x and the columns Y, and can't be combined with executor.")
            results = fit_shared([one[1:] for one in series], checked, pool)
        elif executor is None:
            each = pool.map if n_jobs or not checked.chooses_count else pool.in_turn
            results = list(each(lambda one: _attempt(one, checked, pool), series, "fitting"))
        else:
            results = list(pool.each(_executed(executor, series, checked), "fitting", len(series)))
    fits = [FitFailure(one.name, r) if isinstance(r, Exception) else r for one, r in zip(series, results)]
    if failures := [one for one in fits if isinstance(one, FitFailure)]:
        listed = "; ".join(map(str, failures[:5])) + " ..." * (len(failures) > 5)
        warnings.warn(f"{len(failures)} of {len(series)} series could not be fitted: {listed}", stacklevel=2)
    return {one.name: fit for one, fit in zip(series, fits)} if named else fits


def _columns(x: Any, Y: Any, weights: Any) -> tuple[list[Series], bool]:
    named = named_columns(Y)
    columns = columns_of(Y, "Y") if named is None else named
    if not (is_dask(x) or is_dask(Y) or isinstance(Y, Mapping)):
        rows, given = len(read_column(x, "x").flat("x").values), len(next(iter(columns.values()), ()))
        if columns and given != rows:
            raise ValueError(f"Y must have a row for each x, but x has {rows} rows and Y has {given}.")
    each, table = [weights] * len(columns), named_columns(weights)
    if table is None and len(weights.shape if hasattr(weights, "shape") else np.shape(weights)) == 2:
        table = columns_of(weights, "weights")
    if table is not None and (len(table) > 1 or isinstance(weights, Mapping)):
        if len(table) != len(columns):
            raise ValueError(f"weights has {len(table)} columns, but Y has {len(columns)}.")
        each = [table[name] for name in columns] if table.keys() == columns.keys() else list(table.values())
    return [Series(name, x, y, w) for (name, y), w in zip(columns.items(), each)], named is not None


def _grouped(x: Any, y: Any, weights: Any, groups: Any) -> list[Series]:
    """In the order in which the groups first appear."""
    x, y, weights, groups = computed([x, y, weights, groups], ["x", "y", "weights", "groups"])
    columns = read_together({}, groups=read_labels(groups, "groups"), x=x, y=y, weights=weights)[1]
    groups = columns.pop("groups")
    order = np.argsort(groups.values, kind="stable")
    parts = np.split(order, np.searchsorted(groups.values[order], np.arange(len(groups.levels))))[1:]
    series = []
    for rows in sorted(filter(len, parts), key=lambda rows: rows[0]):
        own = {name: column.take(rows) for name, column in columns.items()}
        series.append(Series(groups.levels[groups.values[rows[0]]], own["x"], own["y"], own.get("weights")))
    return series


def _pairs(pairs: Any, weights: Any) -> tuple[list[Series], bool]:
    series = []
    for name, pair in pairs.items() if isinstance(pairs, Mapping) else enumerate(pairs):
        if not isinstance(pair, tuple | list) or len(pair) not in (2, 3):
            raise TypeError(f"Without Y, each series must be (x, y) or (x, y, weights), and {name!r} is not.")
        series.append(Series(name, pair[0], pair[1], pair[2] if len(pair) == 3 else weights))
    return series, isinstance(pairs, Mapping)


def _attempt(one: Series, options: Options, pool: ThreadPool) -> Fit | Exception:
    try:
        return fitted(binned_rows(one.x, one.y, one.weights, options, pool), options, pool)
    except (ValueError, TypeError, MemoryError) as error:
        return error.with_traceback(None)


def _batch(series: list[Series], options: Options) -> list[Fit | Exception]:
    return [_attempt(one, options, ThreadPool()) for one in series]


def _executed(executor: Executor, series: list[Series], options: Options) -> Iterator[Fit | Exception]:
    batches = [series[i : i + BATCH] for i in range(0, len(series), BATCH)]
    futures = [executor.submit(_batch, batch, options) for batch in batches]
    try:
        for batch, future in zip(batches, futures):
            error = future.exception()
            yield from [error] * len(batch) if isinstance(error, Exception) else future.result()
    finally:
        for future in futures:
            future.cancel()
