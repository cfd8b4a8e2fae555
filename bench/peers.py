"""Other Python libraries."""

import importlib.util
import warnings

import numpy as np
from scipy import interpolate


def installed(package):
    return importlib.util.find_spec(package) is not None


def rss(y, fitted):
    return float(np.sum((y - fitted) ** 2))


def lsq_spline(x, y, knots, method):
    """One fit on given knots. x must be sorted."""
    return interpolate.make_lsq_spline(x, y, np.concatenate([[x[0]] * 4, knots, [x[-1]] * 4]), method=method)


def fitpack_knots(x, y, s):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return interpolate.splrep(x, y, s=s)[0][4:-4]


def fitpack_knots_at(x, y, count):
    """FITPACK's knots at the s that gives the least count at or above `count`."""
    low, high, best = 1e-9 * len(y) * np.var(y), len(y) * np.var(y), None
    for _ in range(14):
        knots = fitpack_knots(x, y, s := np.sqrt(low * high))
        low, high = (s, high) if len(knots) >= count else (low, s)
        best = knots if len(knots) >= count and (best is None or len(knots) < len(best)) else best
    return best


def pwlf(x, y, count, fast):
    import pwlf

    model = pwlf.PiecewiseLinFit(x, y, seed=0)
    model.fitfast(count + 1) if fast else model.fit(count + 1)
    return rss(y, model.predict(x))


def pygam(x, y):
    from pygam import LinearGAM

    return LinearGAM().gridsearch(x[:, None], y, progress=False).predict(x)
