"""Is there any break? The best single knot's gain, against what the same search gains on noise like the data's."""

from typing import NamedTuple

import numpy as np

from .._base.arrays import Floats
from .._noise.correlation import lag_one
from .._noise.partial import Partial
from .._spline.curve import Curve
from .._spline.penalties import Band
from .._spline.space import Space

# Simulations of the noise at most, and at once. The least p-value is one over the first.
SIMULATIONS, AT_ONCE = 4000, 250
# They end once so many have gained more, which leaves a p-value sure to a tenth (Besag and Clifford 1991).
ENOUGH = 100
# Rows are pooled into at most this many, and at most that many places are tried for the knot.
POOLED, PLACES = 300, 100
# Into this many under correlated noise, which then comes nearer to AR(1) where a part of it is white.
SERIAL_POOLED = 50
# Covariates are allowed for from so many pools on.
FEW_POOLS = 20
# No knot is tried among this share of the rows, or of the events, at each end, where one stray row would make a break.
MARGIN = 0.03
# The degrees of freedom that a searched knot takes from slow noise.
FREEDOM = 4
# Slower noise than this is simulated as this.
MAX_DRAWN_CORRELATION = 0.95


class BreakTest(NamedTuple):
    """The result of `Fit.break_test`.

    Attributes
    ----------
    statistic : float
        The RSS that the best knot saves, over the noise's long-run variance.
    pvalue : float
        From a wild bootstrap of the search. The least is 0.00025.
    """

    statistic: float
    pvalue: float


def null_space(space: Space) -> Space:
    """Of the curve with no searched knot."""
    if space.period:
        raise ValueError("break_test is for open curves, and can't be combined with period.")
    return Space(space.degree, fixed=space.fixed, jumps=space.jumps)


def break_test(
    null: Partial, space: Space, curve: Curve, is_serial: bool, correlation: float | None, seed: int
) -> BreakTest:
    """A score test. null: the term's view at the fit with no searched knot, whose weights owe nothing to a false one.

    is_serial: the noise seems correlated along x. correlation: the noise's, where the user gave it.
    """
    from scipy.linalg import orth
    from scipy.signal import lfilter

    p, rng, searched_knots = (
        space.degree,
        np.random.default_rng([seed, 2]),
        len(np.setdiff1d(curve.basis.knots, space.fixed)),
    )
    rows, pools = (
        null.merged(null.noise.response.with_prior().working(null.eta)),
        SERIAL_POOLED if is_serial and correlation is None else POOLED,
    )
    starts = np.unique(np.linspace(0, len(rows.x), pools, endpoint=False).astype(int))
    if (m := len(starts)) < (fewest := p + len(space.fixed) + 5):
        raise ValueError(f"break_test needs at least {fewest} distinct x at degree {p}, but there are {m}.")
    root = np.sqrt(np.add.reduceat(rows.w, starts))
    x, y, fitted = (
        np.add.reduceat(rows.w * column, starts) / root**2 for column in (rows.x - rows.x[0], rows.y, curve(rows.x))
    )
    u, margin = 2 * x / x[-1] - 1, max(MARGIN * m, 1.5)
    first, last = (
        np.interp([MARGIN, 1 - MARGIN], np.cumsum(root**2) / (root @ root), np.arange(m)) if null.has_link else (0, m)
    )
    places = np.interp(np.linspace(max(margin, first), min(m - 1 - margin, last), PLACES), np.arange(m), u)
    basis = space.basis(np.empty(0), rows.ends)
    known = np.hstack(
        [Band(*basis.rows(rows.x)).dense(basis.size), *([rows.covariates.means] if rows.covariates else [])]
    )
    # Among few pools, covariates that only scatter about would take all that there is.
    known = np.add.reduceat(known * rows.w[:, None], starts)[:, : basis.size if m < FEW_POOLS else None] / root[:, None]
    polynomials = orth(known / (np.linalg.norm(known, axis=0) + 1e-300), 1e-9)
    hinges = np.where(u[:, None] > places, (u[:, None] - places) ** (0 if space.jumps else p), 0.0) * root[:, None]
    hinges -= polynomials @ (polynomials.T @ hinges)
    hinges /= np.maximum(np.linalg.norm(hinges, axis=0), 1e-9 * np.linalg.norm(root))
    used = polynomials.shape[1]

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
        rho = np.clip(lag + (1 + lag) * parameters / m, 0.0, MAX_DRAWN_CORRELATION)
        if correlation is not None and m == len(rows.x):
            rho[:] = correlation
        return rho, squares / max(m - parameters, 1) * (1 + rho) / (1 - rho)

    gain, left = searched(((y - y[0]) * root)[:, None])
    rho, variance = judged(left, used + 2)
    if 1 < searched_knots < m / 4:  # Further breaks would pass for slow noise.
        misses = ((y - fitted) * root)[:, None]
        own = judged(misses - polynomials @ (polynomials.T @ misses), used + FREEDOM * searched_knots)
        rho, variance = min((rho, variance), own, key=lambda pair: pair[1].item())
    # The wild bootstrap: the residuals' own innovations with random signs, so any tails and unevenness are the data's.
    residuals, statistic = (y - y[0]) * root, (gain / variance).item()
    residuals -= polynomials @ (polynomials.T @ residuals)
    innovations, larger, done = lfilter([1.0, -rho.item()], [1.0], residuals)[:, None], 1, 1
    while larger <= ENOUGH and done < SIMULATIONS:
        signs = 1.0 - 2.0 * rng.integers(2, size=(m, min(AT_ONCE, SIMULATIONS - done)), dtype=bool)
        gains, left = searched(lfilter([1.0], [1.0, -rho.item()], innovations * signs, axis=0))
        larger, done = larger + int((gains / judged(left, used + 2)[1] >= statistic).sum()), done + signs.shape[1]
    return BreakTest(statistic, larger / done)
