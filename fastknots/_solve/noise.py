"""The noise model: a variance that may change along x or with the mean, and a lag-1 correlation.

Each part is there only if it earns its place in the likelihood.
"""

from math import log
from typing import NamedTuple

import numpy as np

from .._base.arrays import Floats
from .._data.rows import Rows
from .._model.criteria import long_run
from .._spline.curve import Curve
from .variance import variance_shape

MAX_CORRELATION = 0.95
# Lags at which whitened residuals must show no correlation, and how much of it is too little to matter.
LAGS, NEGLIGIBLE = 8, 0.06
# Their mean squared correlation, times n, may reach this by chance. Less takes more noise for signal.
CHANCE = 2.6
# With fewer rows than this, no correlation is looked for.
FEWEST_ROWS = 20
# y is taken to be rounded if over this share of neighbouring rows are equal.
RUNS = 0.3
# Rows on each side in the running mean that stands in for a curve, before there is one.
PILOT = 3


class Noise(NamedTuple):
    variance: float  # Of an observation with the mean weight, on average over x.
    shape: Floats  # The variance at each row, over that average.
    correlation: float

    @classmethod
    def of(cls, rows: Rows, curve: Curve, parameters: float, correlation: float, even: bool = False) -> "Noise":
        squares = squared_residuals(rows, curve)
        used = parameters * long_run(correlation)
        free = max(rows.n - used, (rows.n - parameters) / 3, 1e-9)
        shape = None if even else variance_shape(rows, squares + dither(rows), curve(rows.x))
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


class Memory(NamedTuple):
    """What a curve's residuals remember of their neighbours."""

    correlation: float = 0.0  # At lag 1.
    gain: float = 0.0  # The deviance that this saves, less its charge.
    patterned: bool = False  # They cycle or drift as no such noise would, so they hold signal.

    @classmethod
    def of(cls, probe: Rows, residuals: Floats, share: float) -> "Memory":
        """residuals: on the probe, with an even variance. share: the curve's parameters over n."""
        z, m = residuals.reshape(len(residuals), -1), len(residuals)
        if m < FEWEST_ROWS or not (total := float((z * z).sum())) > probe.floor():
            return cls()
        lag = float((z[1:] * z[:-1]).sum()) / total
        corrected = min(lag + (1 + lag) * share, MAX_CORRELATION)  # The fit takes some of it.
        if corrected <= 0:
            return cls()
        white = z[1:] - lag * z[:-1]
        left = np.array([(white[k:] * white[:-k]).sum() for k in range(1, LAGS + 1)]) / (white * white).sum()
        patterned = bool(np.mean(left**2) > CHANCE / z.size + NEGLIGIBLE**2)
        return cls(corrected, -z.size * log(max(1 - lag**2, 1e-12)) - log(z.size), patterned)


def standardised(rows: Rows, curve: Curve) -> Floats:
    """The residuals times the roots of the weights, (m, columns)."""
    return (rows.y - curve(rows.x)).reshape(len(rows.x), -1) * np.sqrt(rows.w)[:, None]


def squared_residuals(rows: Rows, curve: Curve) -> Floats:
    return (standardised(rows, curve) ** 2).sum(axis=1) + rows.spread


def rss_of(rows: Rows, curve: Curve) -> float:
    return float(squared_residuals(rows, curve).sum())


def correlation_of(probe: Rows, curve: Curve, share: float) -> float:
    """For a curve whose size is settled. What it misses of the signal would pass for correlation."""
    z = standardised(probe, curve)
    shape = variance_shape(probe._replace(count=np.ones(len(z))), (z * z).sum(axis=1), curve(probe.x))
    memory = Memory.of(probe, z if shape is None else z / np.sqrt(shape)[:, None], share)
    return memory.correlation if memory.gain > 0 and not memory.patterned else 0.0


def distances(rows: Rows, y: Floats) -> Floats:
    """Of each inner row from the line through its two neighbours, scaled to the noise's standard deviation."""
    x, w = rows.x, rows.w
    a = (x[2:] - x[1:-1]) / (x[2:] - x[:-2])
    distance = a * (y[1:-1] - y[:-2]) + (1 - a) * (y[1:-1] - y[2:])
    return distance / np.sqrt(a * a / w[:-2] + (1 - a) ** 2 / w[2:] + 1 / w[1:-1])


def local_squares(rows: Rows, fitted: Floats | float = 0.0) -> Floats:
    """Like `squared_residuals`, but blind to any smooth misfit."""
    inner = distances(rows, rows.y - fitted) ** 2
    return np.concatenate([inner[:1], inner, inner[-1:]]) + rows.spread


def model_free_variance(probe: Rows) -> float:
    """Gasser, Sroka and Jennen-Steinmetz (1986). Tied observations add their scatter about their mean."""
    squares = (distances(probe, probe.y) ** 2).sum() + probe.spread.sum()
    return float(squares / (probe.n - 2)) if probe.n > 2 else np.nan


def quantum(rows: Rows) -> float:
    """The step of rounded y, 0/1 y and small counts, whose runs of equal values are no proof of quiet. Else 0."""
    steps = np.abs(np.diff(rows.columns[:, 0]))
    moves = steps[steps > 0]
    return float(moves.min()) if 0 < len(moves) < (1 - RUNS) * len(steps) else 0.0


def dither(rows: Rows) -> Floats | float:
    """The sum of squares that rounding hides in each row: a uniform error's, or the noise's if that is less."""
    step = quantum(rows)
    if not step or rows.y.ndim > 1 or len(rows.x) < 3:
        return 0.0
    return rows.w * min(step**2 / 12, model_free_variance(rows))


def model_free_shape(rows: Rows) -> Floats | None:
    """The variance's shape before any knot is placed. False knots would hide the very noise that bought them."""
    window = np.ones(min(2 * PILOT + 1, len(rows.x)))
    pilot = np.convolve(rows.y, window, "same") / np.convolve(np.ones(len(rows.x)), window, "same")
    return variance_shape(rows, local_squares(rows), pilot)
