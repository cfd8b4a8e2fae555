"""One column of x, as its distinct values and each observation's place among them."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from .._base.arrays import Floats, Ints
from .._base.cached import cached_property
from .._spline.scales import Scale
from .rows import Rows, runs_of, tie_width

# Many distinct x are pooled into about so many runs. More follow finer features.
POOLS = 1024
# A median of ties rests on at most this many of them. They come in no order.
MEDIAN_TIES = 9


@dataclass(frozen=True)
class Predictor:
    """`index` is None where the observations are the distinct x themselves, in order."""

    x: Floats
    exact: np.ndarray
    index: Ints | None = None
    _even: dict[int, Floats] = field(default_factory=dict, init=False, repr=False)

    @classmethod
    def of(cls, x: Floats) -> Predictor:
        """x that differ only by rounding are ties. With NaN, it is a `Subset`."""
        if (is_missing := np.isnan(x)).any():
            own, index = cls.of(x[~is_missing]), np.empty(len(x), np.int64)
            index[is_missing], index[~is_missing] = len(own.x), own.places
            return Subset(own.x, own.exact, index)
        order = np.argsort(x)
        ordered, index = x[order], np.empty(len(x), np.int64)
        is_first = np.append(True, np.diff(ordered) > tie_width(ordered)[1:])
        index[order] = np.cumsum(is_first) - 1
        distinct = np.append(ordered[is_first][:-1], ordered[-1])  # So that the range holds every observation.
        return cls(distinct, np.ones(len(distinct), bool), None if np.array_equal(distinct, x) else index)

    @property
    def ends(self) -> tuple[float, float]:
        return float(self.x[0]), float(self.x[-1])

    @cached_property
    def places(self) -> Ints:
        """Each observation's, among the distinct x."""
        return np.arange(len(self.x)) if self.index is None else self.index

    @property
    def present(self) -> Ints | slice:
        """The observations that have an x."""
        return slice(None)

    @property
    def own(self) -> Predictor:
        """For only those."""
        return self

    @cached_property
    def order(self) -> Ints | slice:
        """What sorts the observations."""
        return (
            slice(None)
            if self.index is None
            else np.argsort(self.index.astype(np.min_scalar_type(len(self.x))), kind="stable")
        )

    @property
    def is_untied(self) -> bool:
        return self.index is None or len(self.index) == len(self.x)

    @cached_property
    def ties(self) -> Floats:
        """The observations at each distinct x."""
        return self.sums(np.ones(len(self.x if self.index is None else self.index)))

    @cached_property
    def scale(self) -> Scale:
        return Scale.evening(self.x)

    def even_knots(self, count: int) -> Floats:
        """Even on the logarithm that evens x best."""
        if count not in self._even:
            knots = self.scale.at(np.arange(count + 1) / (count + 1), self.ends)
            knots[0] = self.x[0]
            self._even[count] = knots[1:][(knots[1:] > np.maximum(knots[:-1], self.x[0])) & (knots[1:] < self.x[-1])]
        return self._even[count]

    def pooled(self) -> Predictor:
        """With each run of neighbouring x at its mean, if they are many. Knots are chosen as well on these."""
        m = len(self.x)
        if m <= 4 * POOLS:
            return self
        starts = runs_of(self.x, POOLS)
        sizes = np.diff(starts, append=m)
        x = self.x[starts] + np.add.reduceat(self.x - np.repeat(self.x[starts], sizes), starts) / sizes
        runs = np.repeat(np.arange(len(x) + 1), np.append(sizes, 1))
        return type(self)(x, np.ones(len(x), bool), runs[self.places])

    def take(self, rows: Ints) -> Predictor:
        """For these observations, which hold every distinct x."""
        return type(self)(self.x, self.exact, self.places[rows])

    def within(self, is_kept: np.ndarray) -> Subset:
        """As if only these observations had their x."""
        places = np.where(is_kept, self.places, len(self.x))
        is_held = np.append(np.bincount(places, minlength=len(self.x) + 1)[:-1] > 0, True)
        return Subset(self.x[is_held[:-1]], self.exact[is_held[:-1]], (is_held.cumsum() - 1)[places])

    def spread_out(self, values: np.ndarray) -> np.ndarray:
        """From a value for each distinct x to one for each observation."""
        return values if self.index is None else values[self.index]

    def sums(self, values: Floats) -> Floats:
        if self.index is None or self.is_untied:
            return values[self.order]
        return np.asarray(np.bincount(self.index, values, len(self.x)), float)

    def means(self, values: Floats, w: Floats) -> Floats:
        return values[self.order] if self.is_untied else self.sums(w * values) / self.sums(w)

    def column_means(self, columns: Floats, w: Floats) -> Floats:
        return np.array([self.means(column, w) for column in columns.T]).reshape(-1, len(self.x)).T

    @cached_property
    def _some(self) -> tuple[Ints, Ints]:
        """A row of the first few observations at each x, filled up with -1, and their number."""
        counts = np.bincount(self.places)
        ranks, order = np.arange(min(counts.max(), MEDIAN_TIES)), np.arange(len(self.places))[self.order]
        firsts = order.take((counts.cumsum() - counts)[:, None] + ranks, mode="clip")
        return np.where(ranks < counts[:, None], firsts, -1), np.minimum(counts, MEDIAN_TIES)

    def medians(self, values: Floats) -> Floats:
        """At each distinct x."""
        if self.index is None or self.is_untied:
            return values[self.order]
        (some, counts), rows = self._some, np.arange(len(self.x))
        ordered = np.sort(np.append(values, np.inf)[some], axis=1)
        return (ordered[rows, counts // 2] + ordered[rows, (counts - 1) // 2]) / 2

    def rows(self, y: Floats, w: Floats, spread: Floats, count: Floats) -> Rows:
        """The observations, merged at each distinct x."""
        if self.index is None:
            return Rows(self.x, y, w, count, spread, self.exact)
        if self.is_untied:
            order = self.order
            return Rows(self.x, y[order], w[order], count[order], spread[order], self.exact)
        means = y[0] + self.means(y - y[0], w)
        scatter = self.sums(spread + w * (y - means[self.index]) ** 2)
        return Rows(self.x, means, self.sums(w), self.sums(count), scatter, self.exact)


@dataclass(frozen=True)
class Subset(Predictor):
    """A column that some observations lack. Their place is one past the last x, and a term on it is zero there."""

    @cached_property
    def present(self) -> Ints:
        return np.flatnonzero(self.places < len(self.x))

    @cached_property
    def own(self) -> Predictor:
        return Predictor(self.x, self.exact, self.places[self.present])

    def spread_out(self, values: np.ndarray) -> np.ndarray:
        return np.concatenate([values, np.zeros_like(values[:1])])[self.places]

    def sums(self, values: Floats) -> Floats:
        return self.own.sums(values[self.present])

    def means(self, values: Floats, w: Floats) -> Floats:
        return self.own.means(values[self.present], w[self.present])
