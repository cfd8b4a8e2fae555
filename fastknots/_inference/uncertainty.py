"""Bands for the curve, and intervals for its knots, from the spread of resampled curves."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .._base.arrays import Floats
from .._base.checks import one_of, real
from .._data.privacy import coarse_profile
from .._data.rows import Rows
from .._model.losses.families import Family
from .._noise.model import NoiseModel
from .._spline.calculus import evaluate
from .._spline.curve import Curve
from .._spline.graph import Graph
from .._spline.table import Table

BAND_KINDS = ("pointwise", "simultaneous", "prediction")
# Even places at which a simultaneous band is checked.
GRID = 400
# A chosen curve misses most where the noise is strongest, so there its variance grows by a power of the
# noise's: the first for one place, and the second for a band that must miss nowhere.
HIDDEN = (0.7, 1.3)
# Places times draws that are evaluated at once.
BLOCK = 1 << 22
# A band's grid has about this many points, between the knots and that many quantiles, and at least so many in each.
TABULATED, EDGES, FEWEST_POINTS = 1500, 40, 6
# A local variance rests on one in so many of the rows, but on no fewer than that many.
LOCAL, FEWEST_FREE = 5, 10
# An estimated correlation leaves the long-run variance this many times less sure, beyond (1 - ρ)².
CORRELATED = 3
# The share of a normal spread within one standard deviation.
_ONE_SD = 0.6827


@dataclass(frozen=True)
class Uncertainty:
    """What bands and intervals need. It holds no rows."""

    curve: Curve
    draws: list[Curve]
    places: Floats  # They follow the rows' density.
    shape: Floats  # The noise's relative variance there.
    variance: float
    freedom: float  # Student's, since the variance was estimated.
    by_percentile: bool  # A resample that thins the rows can throw the curve far.
    chosen: bool  # The number of knots was chosen by a criterion.
    family: Family | None = None  # The draws are then on its link's scale, and `variance` is the dispersion.
    seam: float = 0.0  # Where a period starts on the draws.
    widening: float = 1.0  # Of the draws' variance.
    _widths: dict[tuple[Any, ...], Table] = field(default_factory=dict, init=False, repr=False)

    @classmethod
    def of(
        cls,
        curve: Curve,
        draws: list[Curve],
        rows: Rows,
        noise: NoiseModel,
        free: float,
        by_percentile: bool,
        chosen: bool,
    ) -> "Uncertainty":
        if np.ptp(noise.shape) > 0:
            free = max(free / LOCAL, min(free, FEWEST_FREE))
        if noise.correlation:
            free = max(free * (1 - noise.correlation) ** 2 / CORRELATED, 1.0)
        places, shape = coarse_profile(rows.x, noise.shape)
        usual = float(np.median(shape))  # The search weighs a row against the usual one, and not against the mean.
        return cls(curve, draws, places, shape / usual, noise.variance * usual, free, by_percentile, chosen)

    def band(self, graph: Graph, x: Floats, level: float, nu: int, kind: str) -> tuple[Floats, Floats]:
        """The lower and upper limits on y's scale, for flat x."""
        if self.family is None or nu:
            centre, half = graph(x, nu), self.half_width(level, nu, kind, graph.extrapolate)(graph.folded(x))
            return graph.bounded(centre - half, nu), graph.bounded(centre + half, nu)
        link, eta = self.family.link, graph.linked(x)
        half = self.half_width(level, 0, "pointwise" if kind == "prediction" else kind, graph.extrapolate)(
            graph.folded(x)
        )
        # Far out on the link's scale a mean has few events, and its limits are those of a count's root.
        half = np.minimum(half, 1.0) + 2 * np.log((1 + np.maximum(half, 1.0)) / 2)
        if kind != "prediction":
            return graph.bounded(link.mean(eta - half), 0), graph.bounded(link.mean(eta + half), 0)
        mean = np.clip(link.mean(eta), 1e-150, link.limits[1] - 1e-15)
        variance = self.variance * np.interp(graph.folded(x), self.places, self.shape) * self.family.variance(mean)
        variance += (link.slope(mean) * half / self.student(level)) ** 2 + 1e-300
        lower, upper = (self.family.quantile(share, mean, variance) for share in ((1 - level) / 2, (1 + level) / 2))
        return lower, upper

    def half_width(self, level: float, nu: int, kind: str, extrapolate: str) -> Callable[[Floats], Floats]:
        """Within the data it is worked out once, on a fine grid."""
        key, (low, high) = (level, nu, kind), self.curve.basis.ends
        if key not in self._widths:
            basis = self.curve.basis
            edges = np.union1d(basis.breaks, self.places[:: len(self.places) // EDGES + 1])
            shares = np.linspace(0, 1, max(TABULATED // len(edges), FEWEST_POINTS), endpoint=False)
            grid = np.union1d(
                edges[:-1, None] + np.diff(edges)[:, None] * shares, np.nextafter(basis.breaks[1:], -np.inf)
            )
            grid = np.append(grid[grid < high], high)
            self._widths[key] = Table.through(grid, self._exact(level, nu, kind, "polynomial")(grid))

        def width(x: Floats) -> Floats:
            half, outside = self._widths[key](x), (x < low) | (x > high)
            if outside.any():
                half[outside] = self._exact(level, nu, kind, extrapolate)(x[outside])
            return half

        return width

    def _exact(self, level: float, nu: int, kind: str, extrapolate: str) -> Callable[[Floats], Floats]:
        from scipy.special import ndtri

        if one_of(kind, "kind", BAND_KINDS) == "prediction" and nu:
            raise ValueError("kind='prediction' is for observations, so it can't be combined with nu.")
        factor, normal = self.student(level), float(ndtri((1 + level) / 2))
        step = BLOCK // sum(curve.c.size // len(curve.c) for curve in self.draws)

        def at(curve: Curve, x: Floats) -> Floats:
            """A derivative is that of the mean, and not of its link."""
            if self.family is None or not nu:
                return evaluate(curve, x, nu, extrapolate).reshape(len(x), -1)
            etas = [evaluate(curve, x, order, extrapolate).reshape(len(x), -1) for order in range(nu + 1)]
            return self.family.link.derivative(etas)

        def squares(x: Floats) -> Iterator[Floats]:
            """Blocks of (places, draws)."""
            for i in range(0, len(x), step):
                part = x[i : i + step]
                later = np.where(part < self.seam, part + np.ptp(self.curve.basis.ends), part) if self.seam else part
                yield (np.hstack([at(draw, later) for draw in self.draws]) - at(self.curve, part)) ** 2

        def spread(block: Floats) -> Floats:
            return np.quantile(block, level, axis=1) / normal**2 if self.by_percentile else block.mean(axis=1)

        if kind == "simultaneous":
            breaks, largest = self.curve.basis.breaks, 0.0
            grid = [self.places, breaks, (breaks[1:] + breaks[:-1]) / 2, np.linspace(*self.curve.basis.ends, GRID)]
            for block in squares(np.concatenate(grid)):
                # Each draw is measured against the others, as the truth would be.
                others = (block.sum(axis=1, keepdims=True) - block) / (block.shape[1] - 1)
                scale = spread(block)[:, None] if self.by_percentile else others
                largest = np.maximum(largest, (block / np.maximum(scale, 1e-290)).max(axis=0))
            factor *= max(float(np.sqrt(np.quantile(largest, level)) / normal), 1.0)

        def width(x: Floats) -> Floats:
            shape = np.interp(x, self.places, self.shape)
            variance = np.concatenate([np.empty(0), *map(spread, squares(x))])
            variance *= self.widening
            if self.chosen:
                variance *= np.maximum(shape, 1.0) ** HIDDEN[kind == "simultaneous"]
            if kind == "prediction":
                variance += self.variance * shape
            return factor * np.sqrt(variance)

        return width

    def values(self, x: Floats) -> Floats:
        """Of the draws on the link's scale, (places, draws)."""
        later = np.where(x < self.seam, x + np.ptp(self.curve.basis.ends), x) if self.seam else x
        return np.hstack([evaluate(draw, later, 0, "linear").reshape(len(x), -1) for draw in self.draws])

    def knot_limits(self, level: float, period: float | None = None) -> Floats:
        """(2, knots), for draws that all have the curve's count."""
        basis, resampled = self.curve.basis, np.array([draw.basis.knots for draw in self.draws])
        if not (period and len(basis.knots)):
            return np.clip(self.limits(basis.knots, resampled, level), *basis.ends)
        # A knot that crosses the seam changes its place in the order.
        tiled, count = np.hstack([resampled - period, resampled, resampled + period]), len(basis.knots)
        turned = np.array([tiled[:, count + turn : 2 * count + turn] for turn in (0, -1, 1)])
        nearest = np.abs(turned - basis.knots).sum(axis=2).argmin(axis=0)
        return np.array(self.limits(basis.knots, turned[nearest, np.arange(len(nearest))], level))

    def slope_limits(self, level: float) -> tuple[Floats, Floats, Floats]:
        """Each segment's slope at degree 1, or its level at degree 0, and the limits of that."""
        estimate = _slopes(self.curve)[0]
        return estimate, *self.limits(estimate, np.vstack([_slopes(draw) for draw in self.draws]), level)

    def student(self, level: float) -> float:
        from scipy.special import stdtrit

        if real(level, "level", below=1.0) == 0:
            raise ValueError("level must be above 0.")
        return float(stdtrit(self.freedom, (1 + level) / 2))

    def limits(self, estimate: Floats, resampled: Floats, level: float) -> tuple[Floats, Floats]:
        """Wide enough for a normal spread, and for a skewed one or a second basin."""
        half = self.student(level) * np.sqrt(self.widening) * np.quantile(np.abs(resampled - estimate), _ONE_SD, axis=0)
        low, high = np.quantile(resampled, [(1 - level) / 2, (1 + level) / 2], axis=0)
        return np.minimum(low, estimate - half), np.maximum(high, estimate + half)


def _slopes(curve: Curve) -> Floats:
    """(draws, segments). A segment of no width, inside a jump, has none."""
    if curve.basis.degree == 0:
        return np.atleast_2d(curve.c.T)
    widths = np.diff(curve.basis.t[1:-1])
    return np.atleast_2d(np.diff(curve.c, axis=0).T) / np.where(widths > 0, widths, np.nan)
