"""Draws of a curve from its posterior, and the bands and intervals that are read from them."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .._base.arrays import Floats, Ints
from .._base.cached import cached_property
from .._base.checks import one_of, real
from .._data.rows import LAST_DIGITS
from .._spline.calculus import evaluate
from .._spline.curve import Curve
from .._spline.graph import Graph
from .._spline.links import IDENTITY, Link
from .._spline.penalties import Band
from .._spline.table import Table
from .predictive import Predictive

BAND_KINDS = ("pointwise", "simultaneous", "prediction")
# The draws of every result. Where they are dear, fewer are made and those repeat.
DRAWS = 1000
# Even places at which a simultaneous band is checked.
GRID = 400
# Places times draws that are evaluated at once.
BLOCK = 1 << 21
# A band's grid has about this many points, between the knots and that many quantiles, and at least so many in each.
TABULATED, EDGES, FEWEST_POINTS = 700, 40, 6


def student(freedom: float, level: float) -> float:
    from scipy.special import stdtrit

    if real(level, "level", below=1.0) == 0:
        raise ValueError("level must be above 0.")
    return float(stdtrit(freedom, (1 + level) / 2))


def limits(estimate: Any, values: Floats, freedom: float, level: float) -> tuple[Floats, Floats]:
    """The quantiles of a row of values for each draw, widened as Student's law is, and as far from the estimate."""
    quantile = np.nanquantile if np.isnan(values).any() else np.quantile
    widening = student(freedom, level) / student(np.inf, level)
    low, middle, high = quantile(values, [(1 - level) / 2, 0.5, (1 + level) / 2], axis=0)
    lowest, highest = np.fmin(middle, estimate), np.fmax(middle, estimate)
    return lowest + widening * (low - middle), highest + widening * (high - middle)


def reaches(offset: Floats, half: Floats) -> Floats:
    """How far a band reaches below and above the estimate: by `half` from there, and from the posterior's mean."""
    return half + np.maximum([-offset, offset], 0.0)


def largest_scores(values: Floats) -> Floats:
    """For each draw, its largest distance from the mean over some places, in standard deviations."""
    squares = np.square(values - values.mean(axis=1, keepdims=True))
    return np.sqrt(np.nan_to_num(squares / np.maximum(squares.mean(axis=1, keepdims=True), 1e-290)).max(axis=0))


def simultaneous_factor(largest: Floats, level: float) -> float:
    return max(float(np.quantile(largest, level)) / student(np.inf, level), 1.0)


def limits_on_y(
    eta: Floats, own: Floats, link: Link, noise: Predictive, at: Floats, level: float, factor: float | None
) -> tuple[Floats, Floats]:
    """A band from its reaches on the link's scale. factor: their normal score, if it is for a family's new rows."""
    if noise.family is not None:  # Far out on the link's scale a mean has few events, and its limits are a count's.
        own = np.minimum(own, 1.0) + 2 * np.log((1 + np.maximum(own, 1.0)) / 2)
    if factor is not None:
        return noise.of_family(at, eta, own.mean(axis=0) / factor, level)
    return link.mean(eta - own[0]), link.mean(eta + own[1])


def shuffled(count: int) -> Ints:
    """Which of so many draws each of a result's is. Neighbours then come from different knots."""
    return np.random.default_rng(0).permutation(max(DRAWS, count))[:DRAWS] % count


@dataclass(frozen=True)
class Posterior:
    """`draws` are on the link's scale, in groups that share their knots. It holds no rows.

    `curve` is the estimate, and `freedom` is Student's, since the noise was estimated too.
    """

    curve: Curve
    draws: list[Curve]
    freedom: float
    noise: Predictive
    _tables: dict[tuple[Any, ...], list[Table]] = field(default_factory=dict, init=False, repr=False)

    @property
    def count(self) -> int:
        return sum(group.c.size // len(group.c) for group in self.draws)

    @cached_property
    def curves(self) -> list[Curve]:
        """Each draw by itself."""
        return [Curve(group.basis, c) for group in self.draws for c in group.c.reshape(len(group.c), -1).T.copy()]

    def values(self, x: Floats, nu: int = 0, extrapolate: str = "linear", link: Link = IDENTITY) -> Floats:
        """Of the draws' means, (places, draws)."""
        return np.hstack([_of_the_mean(group, x, nu, extrapolate, link) for group in self.draws])

    def tabulated(self, x: Floats, extrapolate: str) -> tuple[Any, Floats]:
        """Sparse weights, and the draws' deviations at some places. Their product holds those at x, and 0 at NaN."""
        places = np.unique(np.append(x[np.isfinite(x)], self.curve.basis.ends))
        if len(places) > 2 * GRID:
            even = places.searchsorted(np.linspace(places[0], places[-1], GRID // 2)[:-1])
            places = places[np.union1d(np.linspace(0, len(places) - 1, GRID // 2).astype(int), even)]
            places = np.union1d(places, [self.curve.basis.breaks, np.nextafter(self.curve.basis.breaks, -np.inf)])
        left = places[1:-1].searchsorted(x, "right")
        shares = np.where(np.isfinite(x), (x - places[left]) / (places[left + 1] - places[left]), np.nan)
        band = Band(np.where(np.isnan(x)[:, None], 0.0, np.column_stack([1 - shares, shares])), left)
        return band.sparse(len(places)), np.vstack(list(self._deviations(places, 0, extrapolate, IDENTITY)))

    def student(self, level: float) -> float:
        return student(self.freedom, level)

    def limits(self, estimate: Any, values: Floats, level: float) -> tuple[Floats, Floats]:
        return limits(estimate, values, self.freedom, level)

    def band(self, graph: Graph, x: Floats, level: float, nu: int, kind: str) -> tuple[Floats, Floats]:
        """The lower and upper limits on y's scale, for flat x."""
        if one_of(kind, "kind", BAND_KINDS) == "prediction" and nu:
            raise ValueError("kind='prediction' is for observations, so it can't be combined with nu.")
        of_family, at = kind == "prediction" and self.noise.family is not None, graph.folded(x)
        own = self._reaches(at, level, nu, "pointwise" if of_family else kind, graph)
        if nu:
            return graph(x, nu) - own[0], graph(x, nu) + own[1]
        eta, factor = graph.linked(x) if self.noise.family else graph(x), self.student(level) if of_family else None
        lower, upper = limits_on_y(eta, own, graph.link, self.noise, at, level, factor)
        return (lower, upper) if of_family else (graph.bounded(lower, 0), graph.bounded(upper, 0))

    def _reaches(self, x: Floats, level: float, nu: int, kind: str, graph: Graph) -> Floats:
        """Within the data they are worked out once, on a fine grid."""
        key, basis, link = (level, nu, kind), self.curve.basis, graph.link if nu else IDENTITY
        if key not in self._tables:
            edges = np.union1d(basis.breaks, self.noise.places[:: len(self.noise.places) // EDGES + 1])
            shares = np.linspace(0, 1, max(TABULATED // len(edges), FEWEST_POINTS), endpoint=False)
            grid = np.union1d(
                edges[:-1, None] + np.diff(edges)[:, None] * shares, np.nextafter(basis.breaks[1:], -np.inf)
            )
            grid = np.append(grid[grid < basis.ends[1]], basis.ends[1])
            self._tables[key] = [
                Table.through(grid, side) for side in self._exact(grid, level, nu, kind, "polynomial", link)
            ]
        own, outside = np.array([table(x) for table in self._tables[key]]), (x < basis.ends[0]) | (x > basis.ends[1])
        if outside.any():
            own[:, outside] = self._exact(x[outside], level, nu, kind, graph.extrapolate, link)
        return own

    def _exact(self, x: Floats, level: float, nu: int, kind: str, extrapolate: str, link: Link) -> Floats:
        factor = self.student(level)
        if kind == "simultaneous":
            blocks = self._deviations(self._checked_places, nu, "polynomial", link)
            factor *= simultaneous_factor(np.max(list(map(largest_scores, blocks)), axis=0), level)
        if link is IDENTITY:
            offset, squares = self._linear_moments(x, nu, extrapolate)
        else:
            each = [
                (block.mean(axis=1), np.square(block).mean(axis=1))
                for block in self._deviations(x, nu, extrapolate, link)
            ]
            offset, squares = np.concatenate(each, axis=1)
        own = reaches(offset, factor * np.sqrt(np.maximum(squares - offset**2, 0.0)))
        return self.noise.reaches(x, own, factor) if kind == "prediction" else own

    @property
    def _checked_places(self) -> Floats:
        breaks = self.curve.basis.breaks
        return np.concatenate(
            [self.noise.places, breaks, (breaks[1:] + breaks[:-1]) / 2, np.linspace(*self.curve.basis.ends, GRID)]
        )

    def _deviations(self, x: Floats, nu: int, extrapolate: str, link: Link) -> Iterator[Floats]:
        """Of the draws from the estimate, in blocks of (places, draws)."""
        for start in range(0, len(x), step := BLOCK // self.count):
            part = x[start : start + step]
            yield self.values(part, nu, extrapolate, link) - _of_the_mean(self.curve, part, nu, extrapolate, link)

    def _linear_moments(self, x: Floats, nu: int, extrapolate: str) -> tuple[Floats, Floats]:
        """The mean and the mean square of those deviations, from far fewer columns."""
        own, offset, squares = evaluate(self.curve, x, nu, extrapolate), np.zeros(len(x)), np.zeros(len(x))
        for count, summary in self._summaries:
            for start in range(0, len(x), step := BLOCK // summary.c.shape[1]):
                rows = slice(start, start + step)
                values = evaluate(summary, x[rows], nu, extrapolate)
                mean, scatter = values[:, 0] - own[rows], values[:, 1:]
                offset[rows] += count * mean
                squares[rows] += count * mean**2 + np.einsum("ij,ij->i", scatter, scatter)
        return offset / self.count, squares / self.count

    @cached_property
    def _summaries(self) -> list[tuple[int, Curve]]:
        """Each group's size, and as columns its mean and a root of its scatter about that."""
        summaries = []
        for basis, c in self.draws:
            columns = c.reshape(len(c), -1)
            root = np.transpose(np.linalg.qr((columns - (mean := columns.mean(axis=1, keepdims=True))).T, "r"))
            summaries.append((columns.shape[1], Curve(basis, np.hstack([mean, root]))))
        return summaries

    def knot_limits(self, level: float, period: float | None = None) -> Floats:
        """(2, knots), for draws that all have the curve's count."""
        basis, drawn = self.curve.basis, np.array([group.basis.knots for group in self.draws])
        if not (period and len(basis.knots)):
            return np.clip(self.limits(basis.knots, drawn, level), *basis.ends)
        # A knot that crosses the seam changes its place in the order.
        tiled, count = np.hstack([drawn - period, drawn, drawn + period]), len(basis.knots)
        turned = np.array([tiled[:, count + turn : 2 * count + turn] for turn in (0, -1, 1)])
        nearest = np.abs(turned - basis.knots).sum(axis=2).argmin(axis=0)
        return np.array(self.limits(basis.knots, turned[nearest, np.arange(len(nearest))], level))

    def slope_limits(self, level: float) -> tuple[Floats, Floats, Floats]:
        """Each segment's slope at degree 1, or its level at degree 0, and the limits of that."""
        return self._limits_of(_slopes, level)

    def jump_limits(self, level: float) -> tuple[Floats, Floats, Floats]:
        """At degrees 0 and 1, the step at each segment's left end and the limits of that. The first has none."""
        return self._limits_of(_jumps, level)

    def _limits_of(self, figures: Callable[[Curve], Floats], level: float) -> tuple[Floats, Floats, Floats]:
        estimate, drawn = figures(self.curve)[0], np.vstack([figures(group) for group in self.draws])
        lower, upper = self.limits(np.nan_to_num(estimate), np.where(np.isnan(estimate), 0.0, drawn), level)
        return estimate, lower + 0 * estimate, upper + 0 * estimate


def _of_the_mean(curve: Curve, x: Floats, nu: int, extrapolate: str, link: Link) -> Floats:
    orders = [nu] if link is IDENTITY else range(nu + 1)
    return link.derivative(
        [evaluate(curve, x, order, extrapolate).reshape(len(x), curve.c.size // len(curve.c)) for order in orders]
    )


def _jumps(curve: Curve) -> Floats:
    """(draws, segments). At degree 1 it is the rise within the segment of no width before it."""
    rises = np.atleast_2d(np.diff(curve.c, axis=0).T)
    rises = rises if curve.basis.degree == 0 else (rises * (np.diff(curve.basis.t[1:-1]) == 0))[:, :-1]
    return np.hstack([np.full((len(rises), 1), np.nan), rises])


def _slopes(curve: Curve) -> Floats:
    """(draws, segments). A segment of no width, inside a jump, has none."""
    if curve.basis.degree == 0:
        return np.atleast_2d(curve.c.T)
    widths = np.diff(curve.basis.t[1:-1])
    rises = np.diff(curve.c, axis=0)
    rises[np.abs(rises) <= LAST_DIGITS * np.abs(curve.c).max(axis=0)] = 0.0  # As those of a plateau are.
    return np.atleast_2d(rises.T) / np.where(widths > 0, widths, np.nan)
