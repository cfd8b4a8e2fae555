"""A penalised spline whose smoothness varies along x. It is the better estimate of a gentle curve.

The penalty is that of a Gaussian process on a warped x, which is stretched where a pilot curve bends.
Fits over a grid of warps, length scales and amplitudes are averaged by their marginal likelihood.
"""

from __future__ import annotations

from contextlib import suppress
from functools import cache

import numpy as np

from .._base.arrays import Floats
from .._data.rows import Rows
from .._model.term import Term
from .._solve.constrained import Infeasible, nearest
from .._solve.draws import Gaussian
from .._solve.system import System
from .._spline.curve import Basis, Curve
from .._spline.penalties import Band
from .._spline.space import Space
from .blend import Average

# Knots of a smooth spline: this many and two for each edf of the pilot, up to that many. They can follow so many edf.
FEWEST_KNOTS, MAX_KNOTS, MAX_EDF = 8, 44, 36
# A warp's slope is (FLOOR + the pilot's relative squared bend, averaged over a width) to a power.
FLOOR = 0.5
WARPS = ((0.15, 0.0), (0.15, 0.6), (0.03, 0.7))
# Warps also stretch by this power of the noise's variance, or the quiet rows would set the smoothness for all.
NOISY = 0.25
# In units of the warped range, and of y's variance.
LENGTHS, AMPLITUDES = np.array([0.06, 0.15, 0.36]), np.geomspace(0.01, 100, 12)
# The prior odds of a straight line against all other curves together.
LINE = 0.3
# The prior variance of the mean, in units of an amplitude. It leaves the mean all but free.
LEVEL = 3.0
# Under limits, no direction has less than this share of the largest variance. Less stiffens the whole curve.
ROUGHEST = 1e-3
# The curve is the mean of so many pairs of draws, each moved within them, at that share of their scatter.
MOVED, MOVED_SCATTER = 6, 0.7
_GRID = np.linspace(0, 1, 201)
_MIDDLES = (_GRID[1:] + _GRID[:-1]) / 2


def average(
    rows: Rows, pilot: Average, shape: Floats, term: Term, variance: float, rng: np.random.Generator
) -> Average:
    """pilot: another estimate on the same rows. shape: the noise's relative variance there."""
    (low, high), degree = rows.ends, term.degree
    scaled, count = (
        rows._replace(x=(rows.x - low) / (high - low)),
        min(FEWEST_KNOTS + 2 * int(pilot.edf), MAX_KNOTS) if degree > 1 else MAX_KNOTS,
    )
    warps = _warps(scaled.x, pilot.fitted, shape)
    shares = np.interp(np.arange(1, count + 1) / (count + 1), warps[-1], _GRID)
    basis = Basis.on(low + shares * (high - low), rows.ends, degree)
    processes = _Processes(System(scaled, Space(degree), shares), basis, warps, pilot.fitted, variance)
    free = processes.move_within(term, rng) if term.constraints.names else 1.0
    curve = Curve(basis, processes.blend)
    return Average([curve], processes.posterior, curve(rows.x), free * processes.edf, free * processes.df)


class _Processes:
    """The posterior under each kernel and amplitude, which are the first two axes of the arrays."""

    def __init__(self, system: System, basis: Basis, warps: list[Floats], pilot: Floats, variance: float) -> None:
        rows, size, self._basis = system.rows, basis.size, basis
        mean = float(rows.w @ rows.y / rows.w.sum())
        factor = Band(system.r, np.arange(size)).dense(size) / np.sqrt(variance)
        z = system.z[:, 0] / np.sqrt(variance) + factor.sum(axis=1) * (system.level[0] - mean)
        self._prior = _priors(system.basis, warps)
        values, self._vectors = np.linalg.eigh(factor @ self._prior @ factor.T)
        self._amplitudes = AMPLITUDES * max(rows.w @ (rows.y - mean) ** 2 / rows.w.sum(), np.mean((pilot - mean) ** 2))
        signal = np.maximum(values, 0)[:, None] * self._amplitudes[:, None]
        along, self._left = (z @ self._vectors)[:, None], 1 / (1 + signal)
        self._deviances = (np.log1p(signal) + along**2 * self._left).sum(axis=2)
        self._deviances[-1] -= 2 * np.log(LINE * (len(values) - 1))
        self._gain, self._edfs = self._prior @ factor.T @ self._vectors, (signal * self._left).sum(axis=2)
        c = (self._amplitudes[:, None] * along * self._left) @ self._gain.transpose(0, 2, 1)
        weights = _normalised(-self._deviances / 2)
        blend, self.edf = np.tensordot(weights, c, 2), float((weights * self._edfs).sum())
        self.df = self.edf + float((weights * (((c - blend) @ factor.T) ** 2).sum(axis=2)).sum())
        self._c, self.blend = c + mean, blend + mean

    def move_within(self, term: Term, rng: np.random.Generator) -> float:
        """Distance is measured by the likeliest process's posterior. Returns the share of coefficients left free."""
        k, a = np.unravel_index(self._deviances.argmin(), self._deviances.shape)
        amplitude, gain, (low, high) = self._amplitudes[a], self._gain[k], self._basis.ends
        sizes, directions = np.linalg.eigh(
            amplitude * self._prior[k] - amplitude**2 * (gain * self._left[k, a]) @ gain.T
        )
        spread = directions * np.sqrt(np.maximum(sizes, ROUGHEST * sizes[-1]))
        own = term.constraints._replace(
            through=tuple(point for point in term.constraints.through if low <= point[0] <= high)
        )
        offsets = MOVED_SCATTER * rng.standard_normal((MOVED, len(sizes))) @ spread.T
        with suppress(Infeasible):
            results = [nearest(own, self._basis, self.blend + offset, spread) for offset in (*offsets, *-offsets)]
            moved, free = (np.mean(column, axis=0) for column in zip(*results))
            self.blend = moved
            return float(free)
        return 1.0

    def posterior(self) -> list[Gaussian]:
        """One Gaussian with the mixture's mean and covariance."""
        weights = _normalised(-self._deviances / 2)
        taken = ((weights * self._amplitudes**2)[:, :, None] * self._left).sum(axis=1)[:, None]
        within = np.tensordot(weights @ self._amplitudes, self._prior, 1) - (
            self._gain * taken @ self._gain.transpose(0, 2, 1)
        ).sum(axis=0)
        mean = np.tensordot(weights, self._c, 2)
        between = (np.sqrt(weights)[:, :, None] * (self._c - mean)).reshape(-1, len(mean))
        sizes, directions = np.linalg.eigh(within + between.T @ between)
        return [Gaussian(Curve(self._basis, mean), (directions * np.sqrt(np.maximum(sizes, 0.0))).dot, len(mean))]


def _normalised(logs: Floats) -> Floats:
    weights = np.exp(logs - logs.max())
    return weights / weights.sum()


def _warps(x: Floats, pilot: Floats, shape: Floats) -> list[Floats]:
    """Each is increasing from 0 to 1 over _GRID, as x is."""
    slopes = np.interp(_MIDDLES, (x[1:] + x[:-1]) / 2, np.diff(pilot) / np.maximum(np.diff(x), 1e-12))
    bends, warps = np.diff(slopes / (np.abs(slopes).max() or 1.0)) ** 2, []
    noisy = np.interp(_MIDDLES, x, FLOOR + shape / shape.mean()) ** NOISY
    for width, power in WARPS:
        near = _averager(width) @ bends
        warp = np.append(0.0, np.cumsum((FLOOR + near / (near.mean() or 1.0)) ** power * noisy))
        warps.append(warp / warp[-1])
    return warps


@cache
def _averager(width: float) -> Floats:
    kernel = np.exp(-0.5 * ((_MIDDLES[:, None] - _GRID[1:-1]) / width) ** 2)
    return kernel / kernel.sum(axis=1, keepdims=True)


def _priors(basis: Basis, warps: list[Floats]) -> Floats:
    """The coefficients' covariance under each kernel. The spline interpolates a process at the knots' averages."""
    sites = basis.sites
    warped = np.array([np.interp(sites, _GRID, warp) for warp in warps])
    s = 3 * np.abs(warped[:, None, :, None] - warped[:, None, None]) / LENGTHS[:, None, None]
    matern = (1 + s * (1 + s * (3 / 7 + s * (2 / 21 + s / 105)))) * np.exp(-s)  # At smoothness 9/2.
    kernels = np.concatenate([*matern, 12 * np.outer(sites - 0.5, sites - 0.5)[None]])
    to_coefficients = np.linalg.inv(Band(*basis.rows(sites)).dense(basis.size))
    return to_coefficients @ (kernels + LEVEL) @ to_coefficients.T
