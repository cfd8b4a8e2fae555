"""Bands for the curve, and intervals for its knots, from the spread of resampled curves."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from .._curve import Curve
from .._input.axis import Axis
from .._kernels.options import Floats
from .._options import one_of, real
from .calculus import evaluate
from .record import Data
from .report import table
from .resample import draws

KINDS = ("pointwise", "simultaneous", "prediction")
# Places at which a simultaneous band is checked, beside the knots and the middles between them.
GRID = 400
# A chosen curve misses most where the noise is strongest, so there its variance grows by a power of the
# noise's: the first for one place, and the second for a band that must miss nowhere.
HIDDEN = (0.7, 1.3)
# Places times draws that are evaluated at once.
BLOCK = 1 << 22


class KnotIntervals(NamedTuple):
    """The slopes, one for each segment, are None unless the degree is 1."""

    knots: np.ndarray
    lower: np.ndarray
    upper: np.ndarray
    slopes: Floats | None
    slope_lower: Floats | None
    slope_upper: Floats | None

    def __str__(self) -> str:
        text = table({"knot": self.knots, "lower": self.lower, "upper": self.upper})
        if self.slopes is not None:
            text += "\n\n" + table({"slope": self.slopes, "lower": self.slope_lower, "upper": self.slope_upper})
        return text


def _quantile(data: Data, level: float) -> float:
    """Student's, since the noise's variance was estimated."""
    from scipy.special import stdtrit

    if real(level, "level", below=1.0) == 0:
        raise ValueError("level must be above 0.")
    if data.rows.n - data.parameters < 0.5:
        raise ValueError("The curve passes through every row, so the noise is unknown. Use fewer knots.")
    rho = data.noise.correlation
    free = (data.rows.n - data.parameters) / (
        1 if np.ptp(data.noise.shape) == 0 else 5
    )  # A local variance has fewer rows.
    free = max(free, min(data.rows.n - data.parameters, 10))
    # An estimated correlation leaves the long-run variance far less sure than the variance itself.
    return float(stdtrit(max(free * (1 - rho) ** 2 / 3, 1.0) if rho else free, (1 + level) / 2))


def _deviations(data: Data, curves: list[Curve], x: Floats, nu: int, extrapolate: str) -> Floats:
    """(places, draws)"""
    values = [evaluate(curve, x, nu, extrapolate).reshape(len(x), -1) for curve in curves]
    return np.hstack(values) - evaluate(data.curve, x, nu, extrapolate)[:, None]


def half_width(
    data: Data, level: float, nu: int, kind: str, method: str, extrapolate: str
) -> Callable[[Floats], Floats]:
    from scipy.special import ndtri

    one_of(method, "method", ("search", "held"))
    if one_of(kind, "kind", KINDS) == "prediction" and nu:
        raise ValueError("kind='prediction' is for observations, so it can't be combined with nu.")
    factor, curves = _quantile(data, level), draws(data, method)
    normal = float(ndtri((1 + level) / 2))
    step = BLOCK // sum(curve.c.size // len(curve.c) for curve in curves)

    def spread(squares: Floats) -> Floats:
        """A resample that thins the rows can throw the curve far, so those bands go by percentiles."""
        return np.quantile(squares, level, axis=1) / normal**2 if method == "held" else squares.mean(axis=1)

    def variance(x: Floats) -> Floats:
        parts = (_deviations(data, curves, x[i : i + step], nu, extrapolate) for i in range(0, len(x), step))
        return np.concatenate([np.empty(0), *(spread(part**2) for part in parts)])

    if kind == "simultaneous":
        rows, breaks = data.rows.x, data.curve.basis.breaks
        grid = np.concatenate([rows[:: len(rows) // GRID + 1], breaks, (breaks[1:] + breaks[:-1]) / 2])
        grid, largest = np.append(grid, np.linspace(rows[0], rows[-1], GRID)), 0.0
        for i in range(0, len(grid), step):
            squares = _deviations(data, curves, grid[i : i + step], nu, extrapolate) ** 2
            # Each draw is measured against the others, as the truth would be.
            others = (squares.sum(axis=1, keepdims=True) - squares) / (squares.shape[1] - 1)
            scale = spread(squares)[:, None] if method == "held" else others
            largest = np.maximum(largest, (squares / np.maximum(scale, 1e-290)).max(axis=0))
        factor *= max(float(np.sqrt(np.quantile(largest, level)) / normal), 1.0)

    def width(x: Floats) -> Floats:
        shape = np.interp(x, data.rows.x, data.noise.shape)
        hidden = np.maximum(shape, 1.0) ** (
            HIDDEN[kind == "simultaneous"] if data.options.chooses_count and method == "search" else 0.0
        )
        return factor * np.sqrt(hidden * variance(x) + data.noise.variance * shape * (kind == "prediction"))

    return width


def knot_intervals(data: Data, level: float, axis: Axis) -> KnotIntervals:
    if not data.options.searched:
        raise ValueError(
            "These knots were given, shared or placed by rule, so they have no intervals. Let fit() search them."
        )
    factor, curves, basis = _quantile(data, level), draws(data, "count"), data.curve.basis

    def limits(estimate: Floats, resampled: Floats) -> tuple[Floats, Floats]:
        """Wide enough for a normal spread, and for a skewed one or a second basin."""
        low, high = np.quantile(resampled, [(1 - level) / 2, (1 + level) / 2], axis=0)
        half = factor * np.quantile(np.abs(resampled - estimate), 0.6827, axis=0)
        return np.minimum(low, estimate - half), np.maximum(high, estimate + half)

    def slopes(curve: Curve) -> Floats:
        """(draws, segments). A segment of no width, inside a jump, has none."""
        widths = np.diff(curve.basis.t[1:-1])
        return np.atleast_2d(np.diff(curve.c, axis=0).T) / np.where(widths > 0, widths, np.nan)

    lower, upper = np.clip(limits(basis.knots, np.array([curve.basis.knots for curve in curves])), *basis.ends)
    places = axis.values(basis.knots.copy()), axis.values(lower), axis.values(upper)
    if basis.degree != 1:
        return KnotIntervals(*places, None, None, None)
    estimate = slopes(data.curve)[0]
    return KnotIntervals(*places, estimate, *limits(estimate, np.vstack([slopes(curve) for curve in curves])))
