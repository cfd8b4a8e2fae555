"""What the residuals say of the noise: how its variance changes along x, and its lag-1 correlation."""

from typing import NamedTuple

import numpy as np

from .._base.arrays import Floats
from .._data.rows import Rows
from .._model.criteria import long_run
from .._spline.curve import Curve

# Deviance that an uneven variance must gain over an even one, on rows that it didn't see.
UNEVEN = 8.0
# Neighbours that a row's variance leaves out when the window is chosen, since their noise may be correlated.
HELD_OUT = 2
# No row is taken to be quieter than this share of the mean variance.
QUIETEST = 1e-3
MAX_CORRELATION = 0.95
# The standard error of `_roughness` times √n, for independent noise.
ROUGHNESS_ERROR = 2.25

_RHO = np.linspace(0, 1, 201)
# What `_roughness` would be for first-order autoregressive noise.
_ROUGHNESS = np.log((1 + _RHO) * (3 - _RHO**2) / (3 - _RHO))


class Noise(NamedTuple):
    variance: float  # Of an observation with the mean weight, on average over x.
    shape: Floats  # The variance at each row, over that average.
    correlation: float

    @classmethod
    def of(cls, rows: Rows, curve: Curve, parameters: float, correlation: float) -> "Noise":
        squares = squared_residuals(rows, curve)
        used = parameters * long_run(correlation)
        free = max(rows.n - used, (rows.n - parameters) / 3, 1e-9)
        shape = variance_shape(rows, squares)
        return cls(float(squares.sum() / free), np.ones(len(squares)) if shape is None else shape, correlation)

    def draw(self, rows: Rows, rng: np.random.Generator, columns: int) -> Floats:
        """Noise like the data's for each row, (m, columns). A node averages over a long run of observations."""
        z = rng.standard_normal((len(rows.x), columns))
        if self.correlation and rows.exact.mean() > 0.5:
            from scipy.signal import lfilter

            z[1:] *= np.sqrt(1 - self.correlation**2)
            z = lfilter([1.0], [1.0, -self.correlation], z, axis=0)
        elif self.correlation:
            z *= np.sqrt(np.minimum(long_run(self.correlation), np.maximum(rows.count, 1.0)))[:, None]
        return z * np.sqrt(self.variance * self.shape / rows.w)[:, None]


def squared_residuals(rows: Rows, curve: Curve) -> Floats:
    residuals = (rows.y - curve(rows.x)).reshape(len(rows.x), -1)
    return rows.w * (residuals**2).sum(axis=1) + rows.spread


def rss_of(rows: Rows, curve: Curve) -> float:
    return float(squared_residuals(rows, curve).sum())


def variance_shape(rows: Rows, squares: Floats) -> Floats | None:
    """A running mean of squared residuals, relative to their mean, or None if an even variance does as well."""
    m, count = len(squares), rows.count
    if m < 24 or not squares.sum() > 0:
        return None
    squares = squares * (rows.n / squares.sum())
    # Observations in one row are no proof against heavy tails, so a row has the say of a few at most.
    say = np.minimum(count, 4.0)
    both = np.array([squares / count * say, say])
    widths = np.unique(np.geomspace(max(8, m // 256), m // 2, 8).astype(int))
    sums = _windows(both, [HELD_OUT, *widths])
    total, number = sums[:, 1:] - sums[:, :1]
    candidates = np.maximum(np.vstack([total / number, np.full(m, both[0].sum() / say.sum())]), QUIETEST)
    *uneven, even = (say * np.log(candidates) + both[0] / candidates).sum(axis=1)
    if min(uneven) > even - UNEVEN:
        return None
    width = [int(0.7 * widths[np.argmin(uneven)])]
    total, number = _windows(_windows(both, width)[:, 0], width)[:, 0]
    shape = np.maximum(total / number, QUIETEST)
    return shape * (squares / shape).sum() / rows.n


def _windows(values: Floats, widths: list[int]) -> Floats:
    """Sums over each place and a width more on either side: (rows of values, widths, m)."""
    m, half = values.shape[1], np.array(widths)[:, None]
    total, places = np.zeros((len(values), m + 1)), np.arange(m)
    np.cumsum(values, axis=1, out=total[:, 1:])
    return total.take(places + half + 1, axis=1, mode="clip") - total.take(places - half, axis=1, mode="clip")


class Evidence(NamedTuple):
    """What second differences say of the correlation. A smooth misfit hardly touches them."""

    ceiling: float  # The largest correlation that they allow; 0 where they show none.
    too_smooth: bool  # The residuals are smoother than any noise, so they hold signal.

    @classmethod
    def of(cls, probe: Rows, curve: Curve, share: float) -> "Evidence":
        z = _standardised(probe, curve)
        if len(z) < 20 or not np.abs(np.diff(z, 2)).sum() > 0:
            return cls(0.0, False)
        error, rough, lag = ROUGHNESS_ERROR / np.sqrt(len(z)), _roughness(z), _lag_one(z)
        rough += share**2  # What the fit itself takes from the slower differences.
        if not (rough > 2.8 * error or (rough > 1.3 * error and lag > 3.5 / np.sqrt(len(z)))):
            return cls(0.0, False)
        if rough > _ROUGHNESS[-1] + 3 * error + 0.05:
            return cls(min(max(lag, 0.0), 0.7), True)
        return cls(min(float(np.interp(rough + 2 * error, _ROUGHNESS, _RHO)), MAX_CORRELATION), False)

    def correlation(self, probe: Rows, curve: Curve, share: float) -> float:
        """The residuals' lag-1 correlation, plus what the fit took from it. share: parameters over n."""
        if not self.ceiling:
            return 0.0
        lag = _lag_one(_standardised(probe, curve))
        return min(max(lag + (1 + lag) * share, 0.0), self.ceiling)


def _standardised(probe: Rows, curve: Curve) -> Floats:
    residuals = (probe.y - curve(probe.x)).reshape(len(probe.x), -1)
    z = np.sqrt(probe.w) * residuals[:, residuals.shape[1] // 2]
    if np.abs(z).max() <= 1e-12 * np.abs(probe.y).max():
        return np.zeros(len(z))
    shape = variance_shape(probe._replace(count=np.ones(len(z))), z * z)
    return z if shape is None else z / np.sqrt(shape)


def _roughness(z: Floats) -> float:
    """The log of how much more second differences vary at lag 2 than at lag 1."""
    near, far = np.abs(np.diff(z, 2)).mean(), np.abs(z[4:] - 2 * z[2:-2] + z[:-4]).mean()
    return float(2 * np.log(far / near + 1e-300))


def _lag_one(z: Floats) -> float:
    return float((z[1:] * z[:-1]).sum() / ((z * z).sum() or 1.0))


def _squared_distances(rows: Rows, y: Floats) -> Floats:
    """Of each inner row from the line through its two neighbours, scaled to estimate the noise's variance."""
    x, w = rows.x, rows.w
    a = (x[2:] - x[1:-1]) / (x[2:] - x[:-2])
    distance = a * (y[:-2] - y[1:-1]) + (1 - a) * (y[2:] - y[1:-1])
    return distance**2 / (a * a / w[:-2] + (1 - a) ** 2 / w[2:] + 1 / w[1:-1])


def local_squares(rows: Rows, curve: Curve) -> Floats:
    """Like `squared_residuals`, but blind to any smooth misfit."""
    return np.pad(_squared_distances(rows, rows.y - curve(rows.x)), 1, "edge") + rows.spread


def model_free_variance(probe: Rows) -> float:
    """Gasser, Sroka and Jennen-Steinmetz (1986). Tied observations add their scatter about their mean."""
    squares = _squared_distances(probe, probe.y).sum() + probe.spread.sum()
    return float(squares / (probe.n - 2)) if probe.n > 2 else np.nan
