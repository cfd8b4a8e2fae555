"""Dask collections as matching chunks, and a tree of additions over them. Dask does the scheduling."""

from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any, TypeVar

import numpy as np

from .columns import to_array, to_column

T = TypeVar("T")
# Summaries that one task adds: more make fewer tasks, and hold more summaries in memory at once.
FAN_IN = 8


def is_dask(values: Any) -> bool:
    return hasattr(values, "__dask_graph__") and values.__dask_graph__() is not None


def aligned(columns: list[Any], names: Sequence[str]) -> list[list[Any]]:
    """Each column as a list of delayed chunks. Arrays of known length are cut where the first one is."""
    import dask.array as da

    arrays = {
        name: to_column(da.asanyarray(values) if is_dask(values) else to_array(values, name), name)
        for values, name in zip(columns, names)
        if not hasattr(values, "divisions")
    }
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
    chunks = [
        list(arrays[name].to_delayed(optimize_graph=False)) if name in arrays else values.to_delayed()
        for values, name in zip(columns, names)
    ]
    for column, name in zip(chunks, names):
        if len(column) != len(chunks[0]):
            raise ValueError(f"x has {len(chunks[0])} chunks and {name} has {len(column)}. Chunk them alike.")
    return chunks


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
