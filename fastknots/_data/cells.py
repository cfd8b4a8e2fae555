"""Rows added into cells, and each cell turned back into a few weighted rows by Gauss quadrature.

A cell's q nodes have the same moments as its observations. A polynomial of degree below q therefore
leaves the same RSS on both, and nothing downstream needs to know of cells.
"""

from typing import NamedTuple

import numpy as np

from .._base.arrays import Floats
from .._kernels import tally
from .._kernels.locate import Locator, locator
from .._kernels.medians import running_median
from .._kernels.quadrature import recurrence
from .._kernels.tally import CENTRE, COUNT, HIGH, LOW, MOMENTS, PILOT, PROBE, RATE, SQUARES
from .._spline.curve import Curve
from .chunk import Chunk
from .rows import Rows, merge_ties, tie_width

# Runs of neighbouring rows that a pass brings back whole, and their length, to estimate the correlation.
PROBES, PROBE_ROWS = 16, 512
# Buckets of the look-up table for each cell. So many keep skewed x from needing a search for most rows.
BUCKETS = 24
# A cell is cramped if its rows fill under this share of its width and number this many for each node.
CRAMPED, CRAMMED = 0.05, 16
# Cells around one that say what is usual for a cell. More are steadier, and less local.
NEIGHBOURS = 15
# Standard deviations of variance and of bend that make a cell suspect. Fewer spend passes on noise.
ODD_VARIANCE, ODD_BEND = 5.0, 5.5
_CHEBYSHEV = np.cos(np.pi * (np.arange(4) + 0.5) / 4)


class Tally(NamedTuple):
    sums: Floats  # (cells, columns): see `tally`.
    probe: Floats  # (3, rows): x, y and weight.
    deviance: float = 0.0  # Where the rows were reweighted for a loss.

    def plus(self, other: "Tally") -> "Tally":
        sums = self.sums + other.sums
        sums[:, LOW] = np.minimum(self.sums[:, LOW], other.sums[:, LOW])
        sums[:, HIGH] = np.maximum(self.sums[:, HIGH], other.sums[:, HIGH])
        return Tally(sums, np.hstack([self.probe, other.probe]), self.deviance + other.deviance)


class Grid(NamedTuple):
    """Cell i holds edges[i - 1] < x ≤ edges[i]. The least and the greatest x each have a cell to themselves."""

    edges: Locator
    frames: Floats
    nodes: int

    @classmethod
    def cut(cls, at: Floats, ends: tuple[float, float], degree: int, pilot: Curve | float) -> "Grid":
        last = np.nextafter(ends[1], -np.inf)
        edges = np.unique(np.clip(np.append(at, ends), ends[0], last))
        left, right = np.append(ends[0], edges), np.append(edges, ends[1])
        frames, half = np.zeros((len(left), PILOT + 4)), (right - left) / 2
        half[-1] = 0.0
        frames[:, CENTRE], frames[:, PROBE] = right - half, -np.inf
        np.divide(1.0, half, out=frames[:, RATE], where=half > 1e-290)
        if isinstance(pilot, Curve):
            values = pilot((frames[:, [CENTRE]] + half[:, None] * _CHEBYSHEV).ravel()).reshape(-1, 4)
            frames[:, PILOT:] = (values - values[:, :1]) @ np.linalg.inv(np.vander(_CHEBYSHEV, increasing=True)).T
            frames[:, PILOT] += values[:, 0]
        else:
            frames[:, PILOT] = pilot
        return cls(locator(edges, BUCKETS), frames, max(degree + 1, 4))

    def aim_probes(self, distinct: Floats, n: int) -> None:
        """Mark windows that should each hold about PROBE_ROWS rows."""
        edges, ranks = self.edges.points, np.linspace(0, 1, len(distinct))
        for first in np.searchsorted(edges, np.interp((np.arange(PROBES) + 0.5) / PROBES, ranks, distinct)):
            start = edges[min(first, len(edges) - 2)]
            stop = np.interp(np.interp(start, distinct, ranks) + PROBE_ROWS / n, ranks, distinct)
            self.frames[first + 1 : np.searchsorted(edges, stop) + 1, PROBE] = stop

    def tally(self, chunk: Chunk) -> Tally:
        sums = np.zeros((len(self.frames), MOMENTS + 3 * self.nodes))
        sums[:, LOW], sums[:, HIGH] = np.inf, -np.inf
        probed = np.empty(len(chunk.x), np.int64)
        # Arrays that came from another process may be read-only, which would compile a second kernel.
        edges = self.edges._replace(points=self.edges.points.copy(), guide=self.edges.guide.copy())
        found = tally.accumulate(
            (chunk.x, chunk.y, chunk.w), edges, self.frames.copy(), sums, (0,) * self.nodes, probed
        )
        if not found:
            return Tally(sums, np.empty((3, 0)))
        x, y, w = (column[probed[:found]] if len(column) else np.ones(found) for column in chunk)
        return Tally(sums, np.array(merge_ties(x, y, w)[:3]))


class Cells:
    """The cells that hold rows: their `low` and `high` x, their `count`, and all of them as `rows`."""

    def __init__(self, grid: Grid, sums: Floats, mean_weight: float) -> None:
        filled, q = sums[:, COUNT] > 0, grid.nodes
        sums, frames = sums[filled], grid.frames[filled]
        self.low, self.high, self.count = sums[:, LOW], sums[:, HIGH], sums[:, COUNT]
        weight = sums[:, MOMENTS] / mean_weight
        means = sums[:, MOMENTS:] / sums[:, [MOMENTS]]
        jacobi, terms, order = recurrence(means, q)
        single = self.high - self.low <= tie_width(self.high)
        order[single] = 1
        u, vectors = np.linalg.eigh(jacobi)
        used = (np.arange(q) < order[:, None]) & (np.abs(vectors[:, 0]) > 1e-100)
        share = vectors[:, 0] ** 2
        y = np.einsum("ck,ckj->cj", terms, vectors) / np.where(used, vectors[:, 0], 1.0)
        constant, linear, square, cube = frames[:, PILOT:].T[:, :, None]
        y += constant + u * (linear + u * (square + u * cube))
        x = frames[:, [CENTRE]] + u / np.where(frames[:, [RATE]] > 0, frames[:, [RATE]], np.inf)
        x = np.clip(x, self.low[:, None], self.high[:, None])

        # A rule that ends early has found the cell's distinct x themselves.
        cells, slack = np.arange(len(x)), 1e-6 * (self.high - self.low)
        exact = (order < q) & (x[:, 0] <= self.low + slack) & (x[cells, order - 1] >= self.high - slack)
        exact |= single
        x[exact, 0], x[exact, order[exact] - 1] = self.low[exact], self.high[exact]
        spread = np.maximum(sums[:, SQUARES] / mean_weight - weight * (terms**2).sum(axis=1), 0.0)
        spread[self.count <= order] = 0.0
        count = self.count[:, None] * share
        count[exact] = np.maximum(np.round(count[exact]), 1.0)
        count[cells, share.argmax(axis=1)] += self.count - (count * used).sum(axis=1)
        columns = x, y, weight[:, None] * share, np.maximum(count, 1e-9), spread[:, None] * share
        self.rows = _distinct(Rows._make(column[used] for column in (*columns, np.tile(exact, (q, 1)).T)))

        self._free = np.maximum(self.count - order, 1.0)
        self._variance = spread / self._free
        self._bend = weight * (terms[:, 2:] ** 2).sum(axis=1)
        self._cramped = ((self.high - self.low) * frames[:, RATE] < CRAMPED) & (self.count > CRAMMED * q)
        self._cramped &= ~single
        self._open = ~exact | self._cramped

    def suspects(self, floor: float, limit: int) -> np.ndarray:
        """The cells that seem to hide a feature, because they vary or bend more than their neighbours.

        floor: a variance that is too small to matter.
        """
        noise = np.maximum(running_median(self._variance, NEIGHBOURS), floor + 1e-300)
        # The cube root makes a ratio of variances nearly normal. Heavy tails raise its spread.
        z = (np.cbrt(np.minimum(self._variance, 1e30 * noise) / noise) - 1) * np.sqrt(4.5 * self._free)
        z /= max(1.0, 1.48 * float(np.median(np.abs(z))))
        bend = np.sqrt(self._bend / np.maximum(noise, running_median(self._bend, NEIGHBOURS)))
        alarm = np.where(self._cramped, np.inf, np.maximum(z / ODD_VARIANCE, bend / ODD_BEND)) * self._open
        worst = np.argsort(-alarm, kind="stable")[:limit]
        return worst[alarm[worst] > 1]

    def around(self, knots: Floats) -> np.ndarray:
        """The cells at and beside the knots that can still be split."""
        near = np.unique(np.clip(np.searchsorted(self.high, knots)[:, None] + [-1, 0, 1], 0, len(self.low) - 1))
        return near[self._open[near]]

    def splits(self, which: np.ndarray, parts: int) -> Floats:
        return np.linspace(np.nextafter(self.low[which], -np.inf), self.high[which], parts + 1).ravel()


def _distinct(rows: Rows) -> Rows:
    """Merge the nodes that rounding has put on the same x."""
    merged = merge_ties(rows.x, rows.y, rows.w)
    if len(merged.x) == len(rows.x):
        return rows
    group = merged.nearest(rows.x)
    count, spread, inexact = (np.bincount(group, column) for column in (rows.count, rows.spread, ~rows.exact))
    return merged._replace(count=count.astype(float), spread=merged.spread + spread, exact=inexact == 0)
