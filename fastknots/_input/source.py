"""x, y and weights as a source of chunks, whether they lie in memory, in a memmap or in Dask."""

from collections.abc import Callable
from functools import partial, reduce
from typing import Any, NamedTuple, TypeVar

import numpy as np

from .._kernels.options import Floats
from .._threads import Crew
from . import lazy
from .axis import Axis
from .columns import is_zoned, label_of, to_array, to_column, to_floats

T = TypeVar("T")
NAMES = ("x", "y", "weights")
# Rows in a slice. It is fixed, so that sums are added in the same order with any number of threads.
CHUNK = 1 << 18


class Chunk(NamedTuple):
    """Float columns, with missing values still in place. `w` is empty where there are no weights."""

    x: Floats
    y: Floats
    w: Floats

    def usable(self) -> np.ndarray:
        present = ~(np.isnan(self.x) | np.isnan(self.y))
        return present & (self.w > 0) if len(self.w) else present

    def clean(self) -> "Chunk":
        """The usable rows, each with a weight."""
        keep, w = self.usable(), self.w if len(self.w) else np.ones(len(self.x))
        return Chunk(self.x, self.y, w) if keep.all() else Chunk(self.x[keep], self.y[keep], w[keep])


class Source:
    """`held` is a private copy of the rows, or None for data that stays where it is."""

    def __init__(self, x: Any, y: Any, weights: Any, time_unit: str | None, crew: Crew) -> None:
        self.labels = label_of(x, "x"), label_of(y, "y")
        self.crew, self.passes = crew, 0
        self.held: Chunk | None = None
        self.axis = Axis()
        given = [x, y] if weights is None else [x, y, weights]
        self._lazy = any(map(lazy.is_dask, given))
        self._columns: list[Any]
        if self._lazy:
            self._columns = lazy.aligned(given, NAMES)
        else:
            self._columns = [
                to_column(values if isinstance(values, np.memmap) else to_array(values, name), name)
                for values, name in zip(given, NAMES)
            ]
            _check_lengths(self._columns)
        streamed = self._lazy or any(isinstance(values, np.memmap) for values in given)
        first = self._columns[0] if not self._lazy else x if lazy.is_dask(x) else to_array(x, "x")
        numeric = getattr(first, "dtype", np.dtype(object)).kind in "fiub"  # Otherwise a pass finds out.
        self.axis = Axis.spanning(np.zeros(1) if numeric else self._reduce(_span, _widest), time_unit, is_zoned(x))
        if not streamed:
            self.held = _read(self.axis, *self._columns, copy=True)
            self._columns = list(self.held[: len(given)])

    def add_up(self, summarise: Callable[[Chunk], T], add: Callable[[T, T], T]) -> T:
        """One pass over the rows."""
        return self._reduce(partial(_summarise, summarise, Axis() if self.held else self.axis), add)

    def gather(self) -> Chunk:
        """All usable rows. Only for few rows, or rows that are held anyway."""
        return self.held.clean() if self.held else self.add_up(Chunk.clean, _concatenate)

    def _reduce(self, task: Callable[..., T], add: Callable[[T, T], T]) -> T:
        self.passes += 1
        if self._lazy:
            return lazy.add_up(self._columns, task, add)
        columns, starts = self._columns, range(0, max(len(self._columns[0]), 1), CHUNK)
        return reduce(add, self.crew.map(lambda i: task(*(c[i : i + CHUNK] for c in columns)), starts, "reading"))


def _check_lengths(columns: Any, where: str = "") -> None:
    for column, name in zip(columns[1:], NAMES[1:]):
        if len(column) != len(columns[0]):
            raise ValueError(
                f"x and {name} must have the same length{where}, but x has {len(columns[0])} rows "
                f"and {name} has {len(column)}."
            )


def _read(axis: Axis, x: Any, y: Any, w: Any = None, *, copy: bool = False) -> Chunk:
    columns = [axis.numbers(x, "x"), to_floats(y, "y"), *([] if w is None else [to_floats(w, "weights")])]
    columns = [to_column(column, name) for column, name in zip(columns, NAMES)]
    _check_lengths(columns, " in each chunk")
    own = [np.array(c, order="C") if copy else np.require(c, float, ("C", "W", "A")) for c in columns]
    return Chunk(own[0], own[1], np.empty(0) if w is None else own[2])


def _summarise(summarise: Callable[[Chunk], T], axis: Axis, *columns: Any) -> T:
    return summarise(_read(axis, *columns))


def _span(x: Any, *others: Any) -> np.ndarray:
    """The least and greatest x among a chunk's usable rows, in x's own type."""
    x = to_column(to_array(x, "x"), "x")
    x = x[_read(Axis(), np.where(np.isnan(x), np.nan, 0.0), *others).usable()]
    return np.array([x.min(), x.max()]) if len(x) else x


def _widest(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.sort(np.concatenate([a, b]))[[0, -1]] if len(a) and len(b) else a if len(a) else b


def _concatenate(a: Chunk, b: Chunk) -> Chunk:
    return Chunk(*map(np.concatenate, zip(a, b)))
