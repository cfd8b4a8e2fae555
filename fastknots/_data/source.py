"""x, y and weights as a source of chunks, whether they lie in memory, in a memmap or in Dask."""

import copy
from collections.abc import Callable
from functools import partial, reduce
from typing import Any, TypeVar

import numpy as np

from .._base.arrays import writable
from .._base.threads import ThreadPool
from . import lazy
from .axis import Axis
from .chunk import NAMES, Chunk
from .columns import EXACT_INTEGERS, Column, check_one_column, label_of, read_floats, read_measured
from .survey import Survey

T = TypeVar("T")
# Rows in a slice. It is fixed, so that sums are added in the same order with any number of threads.
CHUNK = 1 << 18
# Up to this many rows are used as they are. Beyond, cells are quicker.
FEW_ROWS = 1 << 14


class Source:
    """`held` is a private copy of the rows, or None for data that stays where it is."""

    def __init__(
        self, x: Any, y: Any, weights: Any, time_unit: str | None, pool: ThreadPool, period: Any = None
    ) -> None:
        self.pool, self.passes = pool, 0
        self.held: Chunk | None = None
        given = [x, y] if weights is None else [x, y, weights]
        self._lazy = any(map(lazy.is_dask, given))
        streamed = self._lazy or any(isinstance(values, np.memmap) for values in given)
        given = [values if lazy.is_dask(values) else _in_place(values, name) for values, name in zip(given, NAMES)]
        self.labels = label_of(given[0]) or "x", label_of(given[1]) or "y"
        self._columns: list[Any] = lazy.aligned(given, NAMES) if self._lazy else given
        if not self._lazy:
            _check_lengths([column.values for column in given])
        first = given[0].values if isinstance(given[0], Column) else given[0]
        kind = getattr(getattr(first, "dtype", None), "kind", "O")
        # The type says that x holds numbers, or else a pass finds out. Few streamed integers need an origin.
        numeric = kind in ("fiub" if streamed else "f")
        self.axis = Axis.spanning(Column(np.zeros(1)) if numeric else self._reduce(_span, _widest), time_unit, period)
        given_columns = self._columns
        if not streamed:
            self.held = _read(self.axis, *self._columns, private=True)
            self._columns = [Column(column) for column in self.held[: len(given)]]
        self.survey = self._surveyed()
        if numeric and kind in "iu" and max(-self.survey.lows[0], self.survey.highs[0]) > EXACT_INTEGERS:
            self.axis = Axis.spanning(self._reduce(_span, _widest), time_unit, period)
            self.survey = self._surveyed()
        self.survey.checked()
        self.has_uneven_weights = weights is not None and (self.held is None or np.ptp(self.held.clean().w) > 0)
        self.earliest: Chunk | None = None
        if period is not None:  # Folding hides the order of time, in which noise may be correlated.
            unfolded = partial(_summarise, _earliest, self.axis._replace(period=None))
            self.earliest = self._reduce(unfolded, lambda a, b: _earliest(_concatenate(a, b)), given_columns)

    def closed(self) -> "Source":
        """Without the threads, and without data that isn't held, which a pickle would copy."""
        other = copy.copy(self)
        other.pool, other._columns, other.survey = (
            ThreadPool(),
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
        """About one in `stride` of the usable rows, and one at each end of x."""
        return self.add_up(partial(_sampled, stride, (self.survey.lows[0], self.survey.highs[0])), _concatenate)

    def _reduce(self, task: Callable[..., T], add: Callable[[T, T], T], columns: list[Any] | None = None) -> T:
        self.passes, columns = self.passes + 1, columns or self._columns
        if self._lazy:
            return lazy.add_up(columns, task, add)
        slices = [slice(i, i + CHUNK) for i in range(0, max(len(columns[0].values), 1), CHUNK)]
        return reduce(add, self.pool.map(lambda rows: task(*_sliced(columns, rows)), slices, "reading"))


def _in_place(values: Any, name: str) -> Column:
    """A memmap is left unread, until its slices are."""
    return (Column(values) if isinstance(values, np.memmap) else read_measured(values, name)).flat(name)


def _sliced(columns: list[Column], rows: slice) -> list[Any]:
    parts = (column.take(rows) for column in columns)
    return [part.values if isinstance(part.values, np.memmap) else part for part in parts]


def _check_lengths(columns: Any, where: str = "") -> None:
    for column, name in zip(columns[1:], NAMES[1:]):
        if len(column) != len(columns[0]):
            raise ValueError(
                f"x and {name} must have the same length{where}, but x has {len(columns[0])} rows "
                f"and {name} has {len(column)}."
            )


def _read(axis: Axis, x: Any, y: Any, w: Any = None, *, private: bool = False) -> Chunk:
    columns = [axis.folded(axis.numbers(x, "x")), read_floats(y, "y")] + (
        [] if w is None else [read_floats(w, "weights")]
    )
    for column, name in zip(columns, NAMES):
        check_one_column(column.shape, name)
    columns = [column.reshape(-1) for column in columns]
    _check_lengths(columns, " in each chunk")
    own = [np.array(c, order="C") if private else writable(c) for c in columns]
    return Chunk(own[0], own[1], np.empty(0) if w is None else own[2])


def _summarise(summarise: Callable[[Chunk], T], axis: Axis, *columns: Any) -> T:
    return summarise(_read(axis, *columns))


def _span(x: Any, *others: Any) -> Column:
    """The least and greatest x among a chunk's usable rows, in x's own type."""
    column = read_measured(x, "x").flat("x")
    usable = np.ma.getdata(column.values)[_read(Axis(), np.where(column.missing, np.nan, 0.0), *others).usable()]
    return Column(np.array([usable.min(), usable.max()]) if len(usable) else usable, clock=column.clock)


def _widest(first: Column, second: Column) -> Column:
    a, b = first.values, second.values
    if not (len(a) and len(b)):
        return first if len(a) else second
    if "i" in (a.dtype.kind, b.dtype.kind):  # A chunk of small integers was read as floats.
        a, b = a.astype(np.int64), b.astype(np.int64)
    clock = first.clock.joined(second.clock) if first.clock and second.clock else None
    return Column(np.sort(np.concatenate([a, b]))[[0, -1]], clock=clock)


def _sampled(stride: int, ends: tuple[float, float], chunk: Chunk) -> Chunk:
    """At random, since every so many rows might keep in step with a cycle."""
    x, y, w = chunk.clean()
    is_kept = np.random.default_rng(len(x)).integers(stride, size=len(x), dtype=np.uint32) == 0
    for end in ends:
        is_kept[np.flatnonzero(x == end)[:1]] = True
    kept = np.flatnonzero(is_kept)
    return Chunk(x[kept], y[kept], w[kept])


def _earliest(chunk: Chunk) -> Chunk:
    x, y, w = chunk.clean()
    kept = np.argpartition(x, FEW_ROWS)[:FEW_ROWS] if len(x) > FEW_ROWS else slice(None)
    return Chunk(x[kept], y[kept], w[kept])


def _concatenate(a: Chunk, b: Chunk) -> Chunk:
    return Chunk(*map(np.concatenate, zip(a, b)))
