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
    """FITPACK's knots at an s that gives `count` or a few more. s comes down from above, as small ones are slow."""
    s = len(y) * np.var(y)
    while len(best := fitpack_knots(x, y, s)) < count:
        s /= 4
    low, high = s, 4 * s
    for _ in range(6):
        if len(best) <= 1.01 * count:
            break
        knots = fitpack_knots(x, y, s := np.sqrt(low * high))
        low, high, best = (s, high, knots) if len(knots) >= count else (low, s, best)
    return best


def pwlf(x, y, count, fast):
    import pwlf

    model = pwlf.PiecewiseLinFit(x, y, seed=0)
    model.fitfast(count + 1) if fast else model.fit(count + 1)
    return rss(y, model.predict(x))


def pygam(x, y):
    from pygam import LinearGAM

    return LinearGAM(n_splines=60).gridsearch(x[:, None], y, progress=False).predict(x)


def gamrs(x, y, functions=40, **options):
    """The fitted curve, as a function."""
    from gamrs import CrTerm, Gam

    model = Gam(terms=[CrTerm(0, functions)], **options).fit(x[:, None], y)
    return lambda at: model.predict(at[:, None])


def gamrs_additive(x, y):
    from gamrs import CrTerm, Gam

    return Gam(terms=[CrTerm(j, 40) for j in range(x.shape[1])], method="fREML").fit(x, y).predict(x)


def ruptures_rss(x, y, count, degree):
    """Of its exact search for so many jumps: the compiled one for steps, and dynamic programming for lines."""
    import ruptures

    if degree == 0:
        ends = ruptures.KernelCPD("linear", min_size=2).fit(y).predict(n_bkps=count)
    else:
        ends = ruptures.Dynp("linear", min_size=2, jump=1).fit(np.column_stack([y, np.ones(len(x)), x])).predict(count)
    parts = zip(np.split(x, ends[:-1]), np.split(y, ends[:-1]))
    return sum(rss(v, np.polynomial.Polynomial.fit(u, v, degree)(u)) for u, v in parts)


def ebm(table, y, loss):
    """InterpretML's explainable boosting machine, as a function of a table."""
    from interpret.glassbox import ExplainableBoostingClassifier, ExplainableBoostingRegressor

    settings = {"outer_bags": 2, "interactions": 10, "max_rounds": 1000, "n_jobs": -1}
    if loss == "binomial":
        classifier = ExplainableBoostingClassifier(**settings).fit(table, y)
        return lambda rows: classifier.predict_proba(rows)[:, 1]
    objective = "poisson_deviance" if loss == "poisson" else "rmse"
    return ExplainableBoostingRegressor(objective=objective, **settings).fit(table, y).predict
