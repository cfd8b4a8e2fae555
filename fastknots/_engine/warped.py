"""A penalised spline whose smoothness varies along x. It is the better estimate of a gentle curve.

The penalty is that of a Gaussian process on a warped x, which is stretched where a pilot curve bends.
Fits over a grid of warps, length scales and amplitudes are averaged by their marginal likelihood.
"""

from contextlib import suppress

import numpy as np

from .._base.arrays import Floats
from .._data.rows import Rows
from .._model.term import Term
from .._solve.constrained import Infeasible, nearest
from .._solve.system import System
from .._spline.curve import Basis, Curve
from .._spline.space import Space
from .blend import DRAWS, Average

# Knots of the spline, and the most edf in the pilot that they can follow.
KNOTS, MAX_EDF = 44, 36
# A warp's slope is (FLOOR + the pilot's relative squared bend, averaged over a width) to a power.
FLOOR = 0.3
WARPS = ((0.15, 0.0), (0.15, 0.4), (0.15, 0.9), (0.08, 0.4), (0.08, 0.9), (0.04, 0.6))
# Warps also stretch by this power of the noise's variance, or the quiet rows would set the smoothness for all.
NOISY = 0.45
# In units of the warped range, and of y's variance.
LENGTHS, AMPLITUDES = np.geomspace(0.04, 0.6, 6), np.geomspace(0.01, 100, 12)
# The prior odds of a straight line against all other curves together.
LINE = 0.3
# The band's draws favour a fit by this much in log odds for each edf. Noise hides features, and never adds them.
TILT = 0.7
# That already allows for bias, which the posterior's own scatter would count again.
SCATTER = 0.9
# The prior variance of the mean, in units of an amplitude. It leaves the mean all but free.
LEVEL = 3.0
# Draws that share one warp, length and amplitude. More are quicker, and less varied.
BATCHED = 10
# Under limits, no direction has less than this share of the largest variance. Less stiffens the whole curve.
ROUGHEST = 1e-3
# The curve is the mean of so many pairs of draws, each moved within them, at that share of their scatter.
MOVED, MOVED_SCATTER = 6, 0.7
_GRID = np.linspace(0, 1, 201)


def _warps(rows: Rows, pilot: Floats, shape: Floats) -> list[Floats]:
    """Each is increasing from 0 to 1 over _GRID."""
    x = (rows.x - rows.x[0]) / (rows.x[-1] - rows.x[0])
    slopes = np.interp(
        (_GRID[1:] + _GRID[:-1]) / 2, (x[1:] + x[:-1]) / 2, np.diff(pilot) / np.maximum(np.diff(x), 1e-12)
    )
    bends, warps = np.diff(slopes / (np.abs(slopes).max() or 1.0)) ** 2, []
    noisy = np.interp((_GRID[1:] + _GRID[:-1]) / 2, x, FLOOR + shape / shape.mean()) ** NOISY
    for width, power in WARPS:
        kernel = np.exp(-0.5 * (((_GRID[1:] + _GRID[:-1])[:, None] / 2 - _GRID[1:-1]) / width) ** 2)
        near = kernel @ bends / kernel.sum(axis=1)
        warp = np.append(0.0, np.cumsum((FLOOR + near / (near.mean() or 1.0)) ** power * noisy))
        warps.append(warp / warp[-1])
    return warps


def _matern(distance: Floats) -> Floats:
    """The correlation at smoothness 9/2."""
    s = 3 * np.abs(distance)
    return (1 + s * (1 + s * (3 / 7 + s * (2 / 21 + s / 105)))) * np.exp(-s)


def average(rows: Rows, pilot: Floats, shape: Floats, term: Term, variance: float, rng: np.random.Generator) -> Average:
    """pilot: another estimate's values at the rows. shape: the noise's relative variance there."""
    degree = term.degree
    (low, high), warps = rows.ends, _warps(rows, pilot, shape)
    shares = np.interp(np.linspace(0, 1, KNOTS + 2)[1:-1], warps[-1], _GRID)
    unit = Basis.on(shares, (0.0, 1.0), degree)
    scaled = rows._replace(x=(rows.x - low) / (high - low))
    system, size = System(scaled, Space(degree), shares), unit.size
    # The process is defined at the knots' averages, and the spline interpolates it there.
    sites = unit.sites
    to_coefficients = np.linalg.inv(Curve(unit, np.eye(size))(sites))
    factor = sum(np.diag(system.r[: size - k, k], k) for k in range(degree + 1)) / np.sqrt(variance)
    mean = np.average(rows.y, weights=rows.w)
    z = system.z[:, 0] / np.sqrt(variance) + factor @ np.full(size, system.level[0] - mean)

    gaps = [np.subtract.outer(*[np.interp(sites, _GRID, warp)] * 2) for warp in warps]
    kernels = [_matern(gap / length) for gap in gaps for length in LENGTHS]
    kernels.append(12 * np.outer(sites - 0.5, sites - 0.5))
    prior = to_coefficients @ (np.array(kernels) + LEVEL) @ to_coefficients.T
    values, vectors = np.linalg.eigh(factor @ prior @ factor.T)
    amplitudes = AMPLITUDES * max(np.average((rows.y - mean) ** 2, weights=rows.w), np.mean((pilot - mean) ** 2))
    signal = np.maximum(values, 0)[:, None] * amplitudes[:, None]  # (kernels, amplitudes, size)
    along = (z @ vectors)[:, None]
    deviance = (np.log1p(signal) + along**2 / (1 + signal)).sum(axis=2)
    deviance[-1] -= 2 * np.log(LINE * (len(kernels) - 1))
    weights = np.exp((deviance.min() - deviance) / 2)
    weights /= weights.sum()

    gain = prior @ factor.T @ vectors
    c = (amplitudes[:, None] * along / (1 + signal)) @ gain.transpose(0, 2, 1)
    edfs = (signal / (1 + signal)).sum(axis=2)
    blend, edf = np.tensordot(weights, c, 2), float((weights * edfs).sum())
    df = edf + float((weights * (((c - blend) @ factor.T) ** 2).sum(axis=2)).sum())

    def draw(k: int, a: int, count: int) -> Floats:
        """From the prior, less what the data would have shown of that draw."""
        root = np.linalg.cholesky(prior[k] + 1e-13 * np.trace(prior[k]) * np.eye(size))
        start = np.sqrt(amplitudes[a]) * root @ rng.standard_normal((size, count))
        seen = vectors[k].T @ (factor @ start + rng.standard_normal((size, count)))
        return c[k, a][:, None] + SCATTER * (start - amplitudes[a] * gain[k] / (1 + signal[k, a]) @ seen)

    basis = Basis.on(low + shares * (high - low), rows.ends, degree)
    if term.constraints.names:  # Distance is measured by the likeliest process's posterior.
        k, a = np.unravel_index(weights.argmax(), weights.shape)
        posterior = amplitudes[a] * prior[k] - amplitudes[a] ** 2 * (gain[k] / (1 + signal[k, a])) @ gain[k].T
        sizes, directions = np.linalg.eigh(posterior)
        inside = tuple(point for point in term.constraints.through if low <= point[0] <= high)
        own = term.constraints._replace(through=inside)
        with suppress(Infeasible):
            spread = directions * np.sqrt(np.maximum(sizes, ROUGHEST * sizes[-1]))
            offsets = MOVED_SCATTER * spread @ rng.standard_normal((size, MOVED))
            results = [
                nearest(own, basis, blend + mean + offset, spread) for offset in np.hstack([offsets, -offsets]).T
            ]
            moved, free = (np.mean(column, axis=0) for column in zip(*results))
            c, blend, edf, df = c + (moved - mean - blend), moved - mean, edf * free, df * free
    curve = Curve(basis, blend + mean)
    tilted = np.exp((tilt := TILT * edfs - deviance / 2) - tilt.max())
    picks = np.searchsorted(np.cumsum(tilted) / tilted.sum(), (np.arange(DRAWS // BATCHED) + 0.5) / (DRAWS // BATCHED))
    columns = np.hstack([draw(pick // len(amplitudes), pick % len(amplitudes), BATCHED) for pick in picks])
    draws = [Curve(basis, column + mean) for column in rng.permutation(columns.T)]
    return Average([curve], draws, curve(rows.x), edf, df)
