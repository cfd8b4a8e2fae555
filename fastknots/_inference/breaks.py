"""Is there any break? The best single knot's gain, against what the same search gains on noise like the data's."""

from typing import NamedTuple

import numpy as np

from .._base.arrays import Floats
from .._data.rows import Rows
from .._noise.correlation import lag_one
from .._noise.model import NoiseModel
from .._spline.curve import Curve

# Simulations of the noise. The least p-value is one over this.
SIMULATIONS = 4000
# Rows are pooled into at most this many, and at most that many places are tried for the knot.
POOLED, PLACES = 300, 100
# No knot is tried among this share of the rows at each end, where one stray row would make a break.
MARGIN = 0.03
# The degrees of freedom that a searched knot takes from slow noise.
FREEDOM = 4
# Slower noise than this is simulated as this.
MAX_CORRELATION = 0.95


class BreakTest(NamedTuple):
    """`statistic` is the RSS that the best knot saves, over the noise's long-run variance."""

    statistic: float
    pvalue: float


def break_test(
    rows: Rows, curve: Curve, noise: NoiseModel, correlation: float | None, rng: np.random.Generator
) -> BreakTest:
    """correlation: the noise's, where the user gave it."""
    from scipy.signal import lfilter

    p, starts = curve.basis.degree, np.unique(np.linspace(0, len(rows.x), POOLED, endpoint=False).astype(int))
    m, even = len(starts), rows.w / noise.shape
    if m < p + 5:
        raise ValueError(f"break_test needs at least {p + 5} distinct x at degree {p}, but there are {m}.")
    root = np.sqrt(np.add.reduceat(even, starts))
    x, y, fitted = (
        np.add.reduceat(even * column, starts) / root**2 for column in (rows.x - rows.x[0], rows.y, curve(rows.x))
    )
    u, margin = 2 * x / x[-1] - 1, max(MARGIN * m, 1.5)
    places = np.interp(np.linspace(margin, m - 1 - margin, PLACES), np.arange(m), u)
    polynomials = np.linalg.qr(np.polynomial.legendre.legvander(u, p) * root[:, None])[0]
    hinges = np.where(u[:, None] > places, (u[:, None] - places) ** p, 0.0) * root[:, None]
    hinges -= polynomials @ (polynomials.T @ hinges)
    hinges /= np.linalg.norm(hinges, axis=0)

    def searched(z: Floats) -> tuple[Floats, Floats]:
        """For each column, the best knot's gain and what it leaves."""
        z = z - polynomials @ (polynomials.T @ z)
        along = hinges.T @ z
        best = np.abs(along).argmax(axis=0)
        sizes = along[best, np.arange(len(best))]
        return sizes**2, z - hinges[:, best] * sizes

    def judged(left: Floats, parameters: float) -> tuple[Floats, Floats]:
        """The correlation, with what the fit took from it, and the long-run variance."""
        squares = (left**2).sum(axis=0) + rows.floor(rows.total)
        lag = lag_one(left)
        rho = np.clip(lag + (1 + lag) * parameters / m, 0.0, MAX_CORRELATION)
        if correlation is not None and m == len(rows.x):
            rho[:] = correlation
        return rho, squares / max(m - parameters, 1) * (1 + rho) / (1 - rho)

    gain, left = searched(((y - y[0]) * root)[:, None])
    rho, variance = judged(left, p + 3)
    if 1 < len(curve.basis.knots) < m / 4:  # Further breaks would pass for slow noise.
        own = judged(((y - fitted) * root)[:, None], p + 1 + FREEDOM * len(curve.basis.knots))
        rho, variance = min((rho, variance), own, key=lambda pair: pair[1].item())
    z = rng.standard_normal((m, SIMULATIONS - 1))
    z[0] /= np.sqrt(1 - rho**2)
    gains, left = searched(lfilter([1.0], [1.0, -rho.item()], z, axis=0))
    statistic = (gain / variance).item()
    return BreakTest(statistic, (1 + int((gains / judged(left, p + 3)[1] >= statistic).sum())) / SIMULATIONS)
