"""The noise's lag-1 correlation in time order, told apart from signal."""

from __future__ import annotations

from collections.abc import Sequence
from math import log
from typing import NamedTuple

import numpy as np

from .._base.arrays import Floats
from .tails import robust_sd

MAX_CORRELATION = 0.98
# With fewer rows than this, no correlation is looked for.
MIN_ROWS = 20
# In one open curve, slower noise than this can't be told from signal, so the curve follows it.
SLOWEST = 0.84
# Whitened residuals hold a cycle if their periodogram's peak is this far above what chance gives on average, in
# units of its mean, and holds that share of their variance.
PEAK_MARGIN, PEAK_SHARE = 6.0, 0.04
# Residuals hold shocks where their steps' standard deviation is this many times the robust one.
SHOCKS = 2.5
# Lags at which whitened residuals must show no correlation. Its mean square, times n, may reach CHANCE.
LAGS, CHANCE, NEGLIGIBLE = 8, 2.6, 0.06


class Autoregression(NamedTuple):
    """An AR(1) model of some residuals. `gain` is the deviance that it saves, less its charge."""

    correlation: float = 0.0
    gain: float = 0.0

    @classmethod
    def of(cls, z: Floats, parameters: float = 0.0) -> Autoregression:
        """z: standardised, and in time order. parameters: those of the curve, over the rows that it was fitted on."""
        if len(z) < MIN_ROWS:
            return cls()
        lag = lag_one(z)
        corrected = min(lag + (1 + lag) * parameters, MAX_CORRELATION)  # The curve takes some of it.
        return cls(corrected, -len(z) * log(max(1 - lag**2, 1e-12)) - log(len(z))) if lag > 0 else cls()

    @property
    def pays(self) -> bool:
        return self.gain > 0


class Reading(NamedTuple):
    """A curve's standardised residuals in time order, with its parameters and its charge, each over its rows."""

    z: Floats
    parameters: float
    charge: float

    @property
    def deviance(self) -> float:
        """Under independent noise, with the curve's charge."""
        return len(self.z) * (log(self.z @ self.z + 1e-300) + self.charge)

    @property
    def noise(self) -> Autoregression:
        return Autoregression.of(self.z, self.parameters)

    @property
    def least_deviance(self) -> float:
        """Under AR(1) noise, where that pays."""
        return self.deviance - max(self.noise.gain, 0.0)


def lag_one(z: Floats) -> np.ndarray | float:
    """The autocorrelation of a series about 0, or of each column."""
    if z.ndim == 1:
        return float(z[1:].dot(z[:-1])) / (float(z.dot(z)) + 1e-300)
    return (z[1:] * z[:-1]).sum(axis=0) / ((z * z).sum(axis=0) + 1e-300)


def likeliest(readings: Sequence[Reading], follows_drift: bool) -> Reading | None:
    """The curve that is likeliest under AR(1) noise, unless the last is likelier under independent noise.

    readings: curves from stiff ones up to the best under independent noise.
    follows_drift: what is very slow, or cycles, is signal.
    """
    least, best = readings[-1].deviance, None
    for reading in readings:
        noise = reading.noise
        is_likelier = noise.pays and reading.deviance - noise.gain < least
        if is_likelier and not (follows_drift and (noise.correlation > SLOWEST or _holds_a_cycle(reading.z))):
            least, best = reading.deviance - noise.gain, reading
    return best


def settled_correlation(z: Floats, parameters: float) -> float:
    """For a curve whose size is settled. What it misses of the signal would pass for correlation, but not for AR(1)."""
    noise = Autoregression.of(z, parameters)
    if not noise.pays:
        return 0.0
    white = z[1:] - lag_one(z) * z[:-1]
    left = np.array([white[lag:] @ white[:-lag] for lag in range(1, LAGS + 1)]) / (white @ white)
    return noise.correlation if np.mean(left**2) <= CHANCE / len(z) + NEGLIGIBLE**2 else 0.0


def holds_shocks(z: Floats) -> bool:
    """Whether a series owes its correlation to a few peaks or jumps."""
    steps = np.diff(z)
    return bool(steps.std() > SHOCKS * robust_sd(steps))


def _holds_a_cycle(z: Floats) -> bool:
    """Fisher's test, on the whitened series."""
    power = np.abs(np.fft.rfft(z[1:] - lag_one(z) * z[:-1], 2 * len(z))) ** 2
    peak = power.max() / power.mean()
    return bool(peak > log(len(z)) + PEAK_MARGIN and peak > PEAK_SHARE * len(z) / 2)
