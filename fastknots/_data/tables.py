"""Whole tables: their columns in memory, and text or categories as codes."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .._base.arrays import Ints
from .columns import columns_of, is_present, to_array, to_column, zone_of
from .lazy import aligned, is_dask


def in_memory(columns: dict[Any, Any]) -> dict[Any, Any]:
    """Dask's columns are computed together, so that their rows stay paired."""
    names = [name for name, column in columns.items() if is_dask(column)]
    if not names:
        return columns
    import dask

    chunks = dask.compute(*aligned([columns[name] for name in names], [str(name) for name in names]))
    joined = [np.concatenate(parts) if isinstance(parts[0], np.ndarray) else _concatenated(parts) for parts in chunks]
    return columns | dict(zip(names, joined))


def _concatenated(parts: list[Any]) -> Any:
    import pandas as pd

    return pd.concat([part.to_series() if isinstance(part, pd.Index) else part for part in parts])


def taker(column: Any, name: str) -> Callable[[Ints], Any]:
    """Picks rows by position, and keeps the column's type, zone and name where it has them."""
    if hasattr(column, "take") and not isinstance(column, np.ndarray):
        return column.take
    if hasattr(column, "gather"):
        return column.gather
    return (np.array(column, object) if zone_of(column) else to_array(column, name)).__getitem__


def is_factor(column: Any) -> bool:
    kind = str(getattr(column, "dtype", None) or getattr(column, "type", "")).lower()
    if kind.startswith(("categor", "enum", "dictionary")):
        return True
    values = np.asarray(column)
    return values.dtype.kind in "UST" or (
        values.dtype.kind == "O" and any(isinstance(v, str | bytes) for v in values.flat)
    )


def factorised(column: Any, name: str) -> tuple[list[Any], Ints]:
    """The distinct values in order of appearance, and each row's place among them, or -1 where it is missing."""
    listed = getattr(column, "to_pylist", None) or getattr(column, "to_list", None)
    if listed:
        values = listed()
    elif isinstance(column, list | tuple):
        values = column
    else:
        array = to_column(np.asanyarray(column), name)
        values = list(array) if array.dtype.kind in "Mm" else array.tolist()
    places: dict[Any, int] = {}
    codes = [places.setdefault(value, len(places)) if is_present(value) else -1 for value in values]
    return list(places), np.array(codes, np.int64)


def features_of(table: Any, names: list[Any] | None = None, **others: Any) -> dict[Any, Any]:
    """A table's columns in memory, or those that are named. An array's are numbered. `others` are keyed (..., name)."""
    columns: Any = columns_of(table)
    if columns is None:
        array = table if hasattr(table, "ndim") else np.asarray(table)
        if array.ndim != 2:
            raise ValueError(f"The table must have a column for each feature, but its shape is {array.shape}.")
        if names is not None and names == list(range(len(names))) and array.shape[1] != len(names):
            raise ValueError(f"The table has {array.shape[1]} columns, but the model has {len(names)} features.")
        columns = {j: array[:, j] for j in range(array.shape[1])}
    if missing := [name for name in names or [] if name not in columns]:
        raise ValueError(f"The table lacks the column {missing[0]!r}.")
    wanted = {name: columns[name] for name in names or columns}
    columns = in_memory(wanted | {(..., name): column for name, column in others.items() if column is not None})
    (first, expected), *rest = ((name, len(column)) for name, column in columns.items())
    for name, length in rest:
        if length != expected:
            raise ValueError(f"{first} has {expected} rows, but {name if name in wanted else name[1]} has {length}.")
    return columns
