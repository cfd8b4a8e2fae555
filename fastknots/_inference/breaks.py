"""Is there any break? The best single knot's gain, against what the same search gains on noise like the data's."""

from typing import NamedTuple

import numpy as np

from .._base.arrays import Floats
from .._engine.design import Banded, converged
from .._model.term import Term
from .._noise.correlation import Autoregression, lag_one
from .._noise.partial import Partial
from .._spline.curve import Curve
from .._spline.space import Space

# Simulations of the noise at most, and at once. The least p-value is one over the first.
SIMULATIONS, AT_ONCE = 4000, 250
# They end once so many have gained more, which leaves a p-value sure to a tenth (Besag and Clifford 1991).
ENOUGH = 100
# Rows are pooled into at most this many, and at most that many places are tried for the knot.
POOLED, PLACES = 300, 100
# Into this many under correlated noise, which then comes nearer to AR(1) where a part of it is white.
SERIAL_POOLED = 50
# No knot is tried among this share of the rows, or of the events, at each end, where one stray row would make a break.
MARGIN = 0.03
# The degrees of freedom that a searched knot takes from slow noise.
FREEDOM = 4
# Slower noise than this is simulated as this.
MAX_CORRELATION = 0.95


class BreakTest(NamedTuple):
    """`statistic` is the RSS that the best knot saves, over the noise's long-run variance."""

    statistic: float
    pvalue: float


def break_test(view: Partial, curve: Curve, correlation: float | None, rng: np.random.Generator) -> BreakTest:
    """view: at the fitted curve. correlation: the noise's, where the user gave it."""
    from scipy.signal import lfilter

    p, along, response = curve.basis.degree, view.predictor, view.noise.response
    is_serial = correlation is None and (view.noise.correlation or Autoregression.of(view.serial(curve)).pays)
    starts = np.unique(np.linspace(0, len(along.x), SERIAL_POOLED if is_serial else POOLED, endpoint=False).astype(int))
    if (m := len(starts)) < p + 5:
        raise ValueError(f"break_test needs at least {p + 5} distinct x at degree {p}, but there are {m}.")
    # A score test: the loss is taken as a parabola at the polynomial, whose weights owe nothing to a false break.
    null = converged(Banded(along, response.count, Term(Space(p)), np.empty(0)), response.with_prior(), view.eta, 1e-3)
    rows = along.rows(*response.with_prior().working(null.eta), response.count)
    root = np.sqrt(np.add.reduceat(rows.w, starts))
    x, y, fitted = (
        np.add.reduceat(rows.w * column, starts) / root**2 for column in (rows.x - rows.x[0], rows.y, curve(rows.x))
    )
    u, margin = 2 * x / x[-1] - 1, max(MARGIN * m, 1.5)
    first, last = (
        np.interp([MARGIN, 1 - MARGIN], np.cumsum(root**2) / (root @ root), np.arange(m)) if view.has_link else (0, m)
    )
    places = np.interp(np.linspace(max(margin, first), min(m - 1 - margin, last), PLACES), np.arange(m), u)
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
    # The wild bootstrap: the residuals' own innovations with random signs, so any tails and unevenness are the data's.
    residuals, statistic = (y - y[0]) * root, (gain / variance).item()
    residuals -= polynomials @ (polynomials.T @ residuals)
    innovations, larger, done = lfilter([1.0, -rho.item()], [1.0], residuals)[:, None], 1, 1
    while larger <= ENOUGH and done < SIMULATIONS:
        signs = 1.0 - 2.0 * rng.integers(2, size=(m, min(AT_ONCE, SIMULATIONS - done)), dtype=bool)
        gains, left = searched(lfilter([1.0], [1.0, -rho.item()], innovations * signs, axis=0))
        larger, done = larger + int((gains / judged(left, p + 3)[1] >= statistic).sum()), done + signs.shape[1]
    return BreakTest(statistic, larger / done)
