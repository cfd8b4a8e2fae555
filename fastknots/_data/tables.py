"""Whole tables, as their columns by name."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from typing import Any

import narwhals as nw
import numpy as np

from .._base.text import printable
from .columns import Column, read_column
from .lazy import computed, is_dask


def named_columns(table: Any) -> dict[Hashable, Any] | None:
    """The columns of a mapping, a data frame or a query, unread. None for anything whose columns have no names."""
    if isinstance(table, Mapping):
        return dict(table)
    if isinstance(table, np.ndarray):
        return {name: table[name] for name in table.dtype.names} if table.dtype.names else None
    if isinstance(table, list | tuple):
        is_records = len(table) and isinstance(table[0], Mapping)
        return {name: [row.get(name) for row in table] for name in table[0]} if is_records else None
    if is_dask(table):
        return (
            {name: table[name] for name in table.columns} if hasattr(table, "divisions") and table.ndim == 2 else None
        )
    try:
        frame = nw.from_native(table, pass_through=True)
    except nw.exceptions.DuplicateError:
        raise ValueError("The table has several columns with the same name.") from None
    if isinstance(frame, nw.LazyFrame):
        frame = frame.collect()
    if not isinstance(frame, nw.DataFrame):
        return None
    return {name: frame.to_native()[name] for name in frame.columns}


def columns_of(table: Any, name: str) -> dict[Hashable, Any]:
    """Those of an array, or of a list of rows, are numbered. Each keeps its own type."""
    if (columns := named_columns(table)) is not None:
        return columns
    array = table if hasattr(table, "ndim") else np.array(table, object)
    if array.ndim != 2:
        raise ValueError(f"{name} must have rows and columns, but its shape is {array.shape}.")
    if array is not table and all(isinstance(row, np.ndarray) for row in table):
        array = np.array(table)  # As objects, NumPy's dates would lose their type.
    array = np.asarray(array) if isinstance(array, np.matrix) else array
    return {j: array[:, j] for j in range(array.shape[1])}


def read_together(columns: dict[Any, Any], **others: Any) -> tuple[dict[Any, Column], dict[str, Column]]:
    """A table's columns and the others that belong to its rows, in memory. Any of those that is None is left out."""
    others = {name: values for name, values in others.items() if values is not None}
    names = [printable(name) for name in [*columns, *others]]
    given = computed([*columns.values(), *others.values()], names)
    read = [read_column(values, name).flat(name) for values, name in zip(given, names)]
    for column, name in zip(read, names):
        if len(column.values) != len(read[0].values):
            raise ValueError(f"{names[0]} has {len(read[0].values)} rows, but {name} has {len(column.values)}.")
    return dict(zip(columns, read)), dict(zip(others, read[len(columns) :]))


def read_features(table: Any, names: list[Any]) -> dict[Any, Column]:
    """The columns that a model was fitted on, from a new table."""
    columns = named_columns(table)
    if columns is None:
        columns = columns_of(table, "The table")
        if names == list(range(len(names))) and len(columns) != len(names):
            raise ValueError(f"The table has {len(columns)} columns, but the model has {len(names)} features.")
    if missing := [name for name in names if name not in columns]:
        raise ValueError(f"The table lacks the column {missing[0]!r}.")
    return read_together({name: columns[name] for name in names})[0]
