"""Dask collections as matching chunks, and a tree of additions over them. Dask does the scheduling."""

from collections.abc import Callable, Sequence
from functools import reduce
from operator import getitem
from typing import Any, TypeVar

import numpy as np

from .columns import check_one_column, read_measured

T = TypeVar("T")
# Summaries that one task adds: more make fewer tasks, and hold more summaries in memory at once.
FAN_IN = 8


def is_dask(values: Any) -> bool:
    return hasattr(values, "__dask_graph__") and values.__dask_graph__() is not None


def aligned(columns: list[Any], names: Sequence[str]) -> list[list[Any]]:
    """Each column as a list of delayed chunks. Arrays of known length are cut where the first one is."""
    import dask.array as da
    from dask import delayed

    arrays: dict[str, Any] = {}
    for values, name in zip(columns, names):
        if not hasattr(values, "divisions"):
            array = da.asanyarray(values) if is_dask(values) else read_measured(values, name).values
            check_one_column(array.shape, name)
            arrays[name] = array if array.ndim == 1 else array[:, 0]
    known = {name: array for name, array in arrays.items() if not np.isnan(array.shape[0])}
    cut = next((array.chunks for array in known.values() if is_dask(array)), None)
    for name, array in known.items():
        if cut is None:
            raise ValueError(
                f"{name} is in memory, but the lengths of the other columns' Dask chunks are unknown. "
                "Put all columns in one Dask frame."
            )
        if len(array) != sum(cut[0]):
            raise ValueError(f"{name} has {len(array)} rows, but another column has {sum(cut[0])}.")
        arrays[name] = da.asanyarray(array).rechunk(cut)
    # Optimised one by one, arrays would each repeat the work that they share.
    chunks = {name: list(array.to_delayed(optimize_graph=False)) for name, array in arrays.items()}
    frames = {name: values for values, name in zip(columns, names) if name not in arrays}
    if arrays:
        _refuse_separate_shuffles(arrays | frames)
    if frames:
        _check_counts({name: frame.npartitions for name, frame in frames.items()})
        parts = _partitions(list(frames.values()))
        chunks |= {name: [delayed(getitem)(part, i) for part in parts] for i, name in enumerate(frames)}
    _check_counts({name: len(column) for name, column in chunks.items()})
    return [chunks[name] for name in names[: len(columns)]]


def computed(columns: list[Any], names: Sequence[str]) -> list[Any]:
    """The columns in memory. Dask's are computed together, so that their rows stay paired."""
    lazy = [i for i, column in enumerate(columns) if is_dask(column)]
    if not lazy:
        return columns
    import dask

    distinct = [names[i] + "'" * [*names[:i]].count(names[i]) for i in lazy]  # A feature may be called y.
    parts = dict(zip(lazy, dask.compute(*aligned([columns[i] for i in lazy], distinct))))
    return [_joined(parts[i]) if i in parts else column for i, column in enumerate(columns)]


def _joined(parts: list[Any]) -> Any:
    if isinstance(parts[0], np.ndarray):
        return np.concatenate(parts)
    import pandas as pd

    parts = [pd.Series(part.iloc[:, 0] if part.ndim == 2 else part) for part in parts]
    if any(isinstance(part.dtype, pd.CategoricalDtype) and part.dtype != parts[0].dtype for part in parts):
        return pd.concat([_labels(part) for part in parts]).astype("category")  # Each knows its own categories.
    return pd.concat(parts)


def _labels(part: Any) -> Any:
    """As objects, since a missing value would make floats of integers."""
    categories = part.astype("category").cat
    return categories.rename_categories(categories.categories.astype(object)).astype(object)


def _partitions(frames: list[Any]) -> list[Any]:
    """A delayed tuple of all the columns for each partition. One graph makes them, so their rows stay paired."""
    from dask.dataframe import map_partitions

    joint = map_partitions(_pack, *frames, meta=(None, object), align_dataframes=False, enforce_metadata=False)
    # The optimiser may give a column a shuffle of its own, and a shuffle doesn't keep its order twice.
    return joint.to_delayed(optimize_graph=not _shuffles(joint))


def _pack(*columns: Any) -> tuple[Any, ...]:
    return columns


def _shuffles(collection: Any) -> frozenset[str]:
    names = {str(key[0] if isinstance(key, tuple) else key) for key in collection.__dask_graph__()}
    return frozenset(name for name in names if "shuffle" in name or "p2p" in name)


def _refuse_separate_shuffles(columns: dict[str, Any]) -> None:
    """An array that was taken from a frame has already been optimised apart from the other columns."""
    shuffled = {name: found for name, column in columns.items() if (found := _shuffles(column))}
    if len(set(shuffled.values())) > 1:
        raise ValueError(
            f"{' and '.join(shuffled)} are each shuffled apart, so their rows may not match. "
            "Pass the frame's own columns, and not arrays made from them."
        )


def _check_counts(counts: dict[str, int]) -> None:
    (first, expected), *others = counts.items()
    for name, count in others:
        if count != expected:
            raise ValueError(f"{first} has {expected} chunks and {name} has {count}. Chunk them alike.")


def add_up(columns: list[list[Any]], task: Callable[..., T], add: Callable[[T, T], T]) -> T:
    """The tree is fixed, so a chunk that is lost and done again changes no bit of the sum."""
    from dask import delayed

    shared = delayed([task], traverse=False)  # One key, so that it travels once to each worker.
    level = [delayed(_summarise)(shared, *chunk) for chunk in zip(*columns)]
    while len(level) > 1:
        level = [delayed(_add)(add, *level[i : i + FAN_IN]) for i in range(0, len(level), FAN_IN)]
    return level[0].compute()


def _summarise(task: list[Callable[..., T]], *chunk: Any) -> T:
    return task[0](*chunk)


def _add(add: Callable[[T, T], T], *parts: T) -> T:
    return reduce(add, parts)
