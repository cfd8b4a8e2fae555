"""x, y and weights as a source of chunks, whether they lie in memory, in a memmap or in Dask."""

import copy
from collections.abc import Callable
from functools import partial, reduce
from typing import Any, TypeVar

import numpy as np

from .._base.arrays import writable
from .._base.threads import Crew
from . import lazy
from .axis import Axis
from .chunk import NAMES, Chunk
from .columns import EXACT_INTEGERS, is_missing, label_of, to_array, to_column, to_floats, zone_of
from .survey import Survey

T = TypeVar("T")
# Rows in a slice. It is fixed, so that sums are added in the same order with any number of threads.
CHUNK = 1 << 18
# Up to this many rows are used as they are. Beyond, cells are quicker.
FEW_ROWS = 1 << 14


class Source:
    """`held` is a private copy of the rows, or None for data that stays where it is."""

    def __init__(self, x: Any, y: Any, weights: Any, time_unit: str | None, crew: Crew, period: Any = None) -> None:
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
        kind = getattr(getattr(first, "dtype", None), "kind", "O")
        # The type says that x holds numbers, or else a pass finds out. Few streamed integers need an origin.
        numeric = kind in ("fiub" if streamed else "f")
        self.axis = Axis.spanning(np.zeros(1) if numeric else self._reduce(_span, _widest), time_unit, zone_of(x))
        if period is not None:
            self.axis = self.axis.cyclic(period)
        if not streamed:
            self.held = _read(self.axis, *self._columns, private=True)
            self._columns = list(self.held[: len(given)])
        self.survey = self._surveyed()
        if numeric and kind in "iu" and max(-self.survey.lows[0], self.survey.highs[0]) > EXACT_INTEGERS:
            self.axis = Axis.spanning(self._reduce(_span, _widest), time_unit)
            self.survey = self._surveyed()
        self.survey.checked()

    def closed(self) -> "Source":
        """Without the threads, and without data that isn't held, which a pickle would copy."""
        other = copy.copy(self)
        other.crew, other._columns, other.survey = (
            Crew(),
            [],
            self.survey._replace(hashes=np.empty(0), sample=np.empty(0)),
        )
        return other

    def _surveyed(self) -> Survey:
        if self.held and len(self.held.x) <= FEW_ROWS:
            return Survey.of(self.held, 1)
        return self.add_up(Survey.of, Survey.plus)

    def add_up(self, summarise: Callable[[Chunk], T], add: Callable[[T, T], T]) -> T:
        """One pass over the rows."""
        return self._reduce(partial(_summarise, summarise, Axis() if self.held else self.axis), add)

    def gather(self) -> Chunk:
        """All usable rows. Only for few rows, or rows that are held anyway."""
        return self.held.clean() if self.held else self.add_up(Chunk.clean, _concatenate)

    def sample(self, stride: int) -> Chunk:
        """About one in `stride` of the usable rows."""
        return self.add_up(partial(_sampled, stride), _concatenate)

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


def _read(axis: Axis, x: Any, y: Any, w: Any = None, *, private: bool = False) -> Chunk:
    columns = [
        axis.folded(axis.numbers(x, "x", axis.local)),
        to_floats(y, "y"),
        *([] if w is None else [to_floats(w, "weights")]),
    ]
    columns = [to_column(column, name) for column, name in zip(columns, NAMES)]
    _check_lengths(columns, " in each chunk")
    own = [np.array(c, order="C") if private else writable(c) for c in columns]
    return Chunk(own[0], own[1], np.empty(0) if w is None else own[2])


def _summarise(summarise: Callable[[Chunk], T], axis: Axis, *columns: Any) -> T:
    return summarise(_read(axis, *columns))


def _span(x: Any, *others: Any) -> np.ndarray:
    """The least and greatest x among a chunk's usable rows, in x's own type."""
    x = to_column(to_array(x, "x"), "x")
    x = x[_read(Axis(), np.where(is_missing(x), np.nan, 0.0), *others).usable()]
    return np.array([x.min(), x.max()]) if len(x) else np.asarray(x)


def _widest(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    if not (len(a) and len(b)):
        return a if len(a) else b
    if "i" in (a.dtype.kind, b.dtype.kind):  # A chunk of small integers was read as floats.
        a, b = a.astype(np.int64), b.astype(np.int64)
    return np.sort(np.concatenate([a, b]))[[0, -1]]


def _sampled(stride: int, chunk: Chunk) -> Chunk:
    """At random, since every so many rows might keep in step with a cycle."""
    x, y, w = chunk.clean()
    kept = np.flatnonzero(np.random.default_rng(len(x)).integers(stride, size=len(x), dtype=np.uint32) == 0)
    return Chunk(x[kept], y[kept], w[kept])


def _concatenate(a: Chunk, b: Chunk) -> Chunk:
    return Chunk(*map(np.concatenate, zip(a, b)))
