"""Simulated test problems. The tests use them too."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.interpolate import BSpline
from scipy.signal import lfilter

Curve = Callable[[np.ndarray], np.ndarray]


class Problem(NamedTuple):
    name: str
    curve: Curve
    design: Callable[[np.random.Generator], np.ndarray]
    sd: Curve | float
    correlation: float = 0.0

    def noise(self, x, rng):
        z = rng.standard_normal(len(x))
        z[1:] *= np.sqrt(1 - self.correlation**2)
        return lfilter([1], [1, -self.correlation], z) * (self.sd(x) if callable(self.sd) else self.sd)

    def sample(self, rng):
        x = np.sort(self.design(rng))
        return x, self.curve(x) + self.noise(x, rng)

    def samples(self, count, seed):
        rng = np.random.default_rng([seed, *self.name.encode()])
        return [self.sample(rng) for _ in range(count)]


def even(low, high, n):
    return lambda rng: np.linspace(low, high, n)


def bump(x):
    return np.sin(2 * x) + 2 * np.exp(-16 * x**2)


def peaked_wave(x):
    return np.sin(2 * np.pi * x) + 2 * np.exp(-0.5 * ((x - 0.5) / 0.02) ** 2)


def bump_problem(n):
    return Problem(f"bump{n}", bump, even(-2, 2, n), 0.1)


def marron_curve(x):
    return (1.5 * np.exp(-(((x - 0.35) / 0.15) ** 2) / 2) - np.exp(-(((x - 0.8) / 0.04) ** 2) / 2)) / np.sqrt(2 * np.pi)


def marron(factor, j):
    """Yao and Lee (2008), table 1."""
    name, middles, a = f"{factor} {j}", even(0.0025, 0.9975, 200), 2 ** ((9 - 4 * j) / 5)
    if factor == "noise":
        return Problem(name, marron_curve, middles, 0.02 + 0.04 * (j - 1) ** 2)
    if factor == "design":
        return Problem(name, marron_curve, lambda rng: rng.beta((j + 4) / 5, (11 - j) / 5, 200), 0.1)
    if factor == "spatial":
        return Problem(name, lambda x: np.sqrt(x * (1 - x)) * np.sin(2 * np.pi * (1 + a) / (x + a)), middles, 0.2)
    return Problem(name, marron_curve, middles, lambda x: 0.15 * (1 + 0.4 * (2 * j - 7) * (x - 0.5)))


MARRON = [marron(factor, j) for factor in ("noise", "design", "spatial", "variance") for j in range(1, 7)]
HOLEY = Problem("Holey", lambda x: np.sinc(x / np.pi) + 0.5 * np.cos(2 * x + np.pi / 4), even(-5, 5, 300), 0.1)
PLAIN = [
    Problem("line", lambda x: 1 + 2 * x, even(0, 1, 200), 0.3),
    Problem("sine wave", lambda x: np.sin(2 * np.pi * x), even(0, 1, 200), 0.3),
    HOLEY,
]

_PLACES = np.array([0.10, 0.13, 0.15, 0.23, 0.25, 0.40, 0.44, 0.65, 0.76, 0.78, 0.81])


def blocks(x):
    return (x[:, None] >= _PLACES) @ np.array([4, -5, 3, -4, 5, -4.2, 2.1, 4.3, -3.1, 2.1, -4.2])


def bumps(x):
    widths = np.array([5, 5, 6, 10, 10, 30, 10, 10, 5, 8, 5]) / 1000
    return (1 + np.abs(x[:, None] - _PLACES) / widths) ** -4 @ np.array([4, 5, 3, 4, 5, 4.2, 2.1, 4.3, 3.1, 5.1, 4.2])


def heavisine(x):
    return 4 * np.sin(4 * np.pi * x) - np.sign(x - 0.3) - np.sign(0.72 - x)


def doppler(x):
    return np.sqrt(x * (1 - x)) * np.sin(2.1 * np.pi / (x + 0.05))


def _scaled(curve):
    x = np.arange(1, 2049) / 2048
    scale = 7 / curve(x).std()
    return Problem(curve.__name__, lambda x: scale * curve(x), lambda rng: x, 1.0)


DONOHO_JOHNSTONE = [_scaled(curve) for curve in (blocks, bumps, heavisine, doppler)]
# Each with the statistic and the value that were published for an adaptive spline.
PUBLISHED = [
    (
        Problem("BARS peak", lambda x: np.sin(x) + 2 * np.exp(-30 * x**2), even(-2, 2, 101), 0.3),
        np.mean,
        0.008,
    ),
    (
        Problem("GeDS spike", lambda x: 40 * x / (1 + 100 * x**2) + 4, lambda rng: rng.uniform(-2, 2, 500), 0.2),
        np.median,
        0.0013,
    ),
    (Problem("GeDS doppler", lambda x: 5 * doppler(x), even(0, 1, 400), 0.2), np.median, 0.0217),
]


def clear_spline(count, rng, ends=(0.0, 1.0), quantile=lambda share: share):
    """A cubic spline whose every knot matters. The knots lie near even quantiles of x."""
    knots = quantile((np.arange(1, count + 1) + rng.uniform(-0.25, 0.25, count)) / (count + 1))
    c = (-1.0) ** np.arange(count + 4) * rng.uniform(1, 2, count + 4)
    return BSpline(np.concatenate([[ends[0]] * 4, knots, [ends[1]] * 4]), c, 3)


def ase(estimate, truth):
    return float(np.mean((estimate - truth) ** 2))
