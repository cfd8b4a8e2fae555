"""How often bands and intervals hold the truth."""

import numpy as np
from scipy.signal import lfilter
from scipy.special import expit

import fastknots as fk

from . import mgcv
from .problems import PLAIN, Problem, bump_problem, even, marron
from .run import NOT_RUN

SEED = 2027
CURVES = {"smooth": PLAIN[1], "peaked": bump_problem(200), "unevenly noisy": marron("variance", 6)}
BROKEN_LINE = Problem("broken line", lambda x: x - 2.5 * np.maximum(x - 0.6, 0), even(0, 1, 100), 0.1)


def _held(limits, values):
    return (limits[0] <= values) & (values <= limits[1])


def measure(problem, samples, method, held=False):
    """Pointwise coverage, its mean width, simultaneous and prediction coverage, and the share with no knots."""
    rng, results = np.random.default_rng(0), []
    for x, y in samples:
        fit, truth = method(x, y, n_jobs=1), problem.curve(x)
        point, whole, new = (
            fit.band(x, kind=kind, method="held" if held else "search")
            for kind in ("pointwise", "simultaneous", "prediction")
        )
        covered = _held(whole, truth).all(), _held(new, truth + problem.noise(x, rng)).mean()
        results.append([_held(point, truth).mean(), np.mean(point[1] - point[0]), *covered, not len(fit.knots)])
    return np.mean(results, axis=0)


def bands(run):
    repeats, rows = run.size(100, 1), []
    for name, problem in run.each(CURVES.items(), "bands"):
        samples, width = problem.samples(repeats, SEED), None
        if mgcv.version():
            theirs = mgcv.best(problem, samples[:20], False, max_seconds=run.size(mgcv.MAX_SECONDS, 0))
            width = 2 * 1.96 * np.mean([errors[: len(x)] for errors, (x, _) in zip(theirs.errors, samples)])
        for label, method, held in (
            ("`fit`", fk.fit, False),
            ("`smooth`", fk.smooth, False),
            ("`fit`, knots held", fk.fit, True),
        ):
            point, ours, whole, new, _ = measure(problem, samples, method, held)
            rows.append([name, label, point, ours / width if width else NOT_RUN, whole, new])
    run.table("bands", ["curve", "band", "pointwise", "width over mgcv's", "simultaneous", "prediction"], rows)

    rows = []
    for rho in run.each((0.5, 0.7), "correlation"):
        problem = Problem(f"line {rho}", lambda x: 1 + 2 * x, even(0, 1, 300), 0.3, rho)
        fit, smooth = (measure(problem, problem.samples(repeats, SEED), method) for method in (fk.fit, fk.smooth))
        rows.append([rho, fit[4], fit[0], smooth[0]])
    run.table("correlation", ["lag-1 correlation", "no knots", "coverage of `fit`", "of `smooth`"], rows)

    hits = []
    for x, y in run.each(BROKEN_LINE.samples(3 * repeats, SEED), "breakpoints"):
        found = fk.fit(x, y, degree=1, n_knots=1, n_jobs=1).knot_intervals()
        hits.append([*_held(found[1:3], 0.6), *_held(found[4:], np.array([1, -1.5]))])
    run.table(
        "breakpoint",
        ["", "breakpoint", "first slope", "second slope"],
        [["coverage", *np.mean(hits, axis=0)]],
    )


def pvalues(run):
    """Of terms that are idle, beside a wave in time."""
    n, rng, rows = 300, np.random.default_rng(SEED), []
    t = np.arange(n) / n
    wave = np.sin(5 * t)
    noises = {
        "normal": lambda: (wave + rng.normal(size=n), {}),
        "lag-1 correlation 0.6": lambda: (wave + lfilter([0.8], [1, -0.6], rng.normal(size=n)), {}),
        "Poisson": lambda: (rng.poisson(np.exp(wave - 1)), {"loss": "poisson"}),
        "binomial": lambda: (rng.random(n) < expit(wave - 1), {"loss": "binomial"}),
        "robust, t with 2 df": lambda: (wave + rng.standard_t(2, n), {"loss": "robust"}),
        "quantile 0.8": lambda: (wave + rng.normal(size=n), {"quantile": 0.8}),
    }
    for name, noise in run.each(noises.items(), "p-values"):
        found = []
        for y, options in (noise() for _ in range(run.size(150, 1))):
            table = {"t": t, "curve": rng.normal(size=n), "line": rng.random(n), "site": rng.choice(["a", "b"], n)}
            model = fk.additive(table | {"later": t > 0.6}, y, linear=["line"], n_jobs=1, **options)
            found.append(model.effects()["pvalue"][[1, 2, 4, -1]] < 0.05)
        rows.append([name, *np.mean(found, axis=0)])
    run.table("pvalues", ["noise", "a curve", "a line", "a factor", "a step in time"], rows)
