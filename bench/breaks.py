"""Breaks: their count and their test, jumps beside dynamic programming, and breaks beside covariates."""

from functools import partial

import numpy as np
from scipy.signal import lfilter

import fastknots as fk

from . import peers
from .everyday import mean_time
from .run import NOT_RUN, duration, timed

SEED = 2027
# ruptures' search takes the square of the rows. For lines it runs in Python.
MAX_PEER_ROWS = {0: 100_000, 1: 500}


def breaks(run):
    rng, x, repeats, rows = np.random.default_rng(SEED), np.linspace(0, 1, 200), run.size(300, 1), []
    z, jumps = rng.normal(0, 0.25, (repeats, 200)), {"jumps": True}
    slow = lfilter([1], [1, -0.6], z)
    samples = {
        "a line, even noise": (x + z, 0, {}),
        "a line, uneven noise": (x + z * (0.2 + 2 * x), 0, {}),
        "a line, skewed noise": (x + np.exp(4 * z), 0, {}),
        "a line, lag-1 correlation 0.6": (x + slow, 0, {}),
        "a line, sparse counts": (rng.poisson(np.exp(3 * x - 3), z.shape), 0, {"loss": "poisson"}),
        "a line, correlated counts": (rng.poisson(np.exp(3 + x + slow)), 0, {"loss": "poisson"}),
        "a line, quantile 0.9": (x + z, 0, {"quantile": 0.9}),
        "a line, `jumps=True`": (x + z, 0, jumps),
        "a weak break: slopes 0.5 and 2, noise 0.25": (0.5 * x + 1.5 * np.maximum(x - 0.7, 0) + z, 1, {}),
        "two jumps of 4 sd": (x + (x > 0.3) - (x > 0.7) + z, 4, jumps),
    }
    for name, (ys, knots, options) in run.each(samples.items(), "breaks"):
        fits = [fk.fit(x, y, degree=1, n_jobs=1, **options) for y in ys]
        rejected = np.mean([fit.break_test().pvalue < 0.05 for fit in fits])
        rows.append([name, np.mean([len(fit.knots) == knots for fit in fits]), rejected])
    run.table("breaks", ["200 rows of", "the true count", "p-values under 0.05"], rows)


def jumps(run):
    """Five jumps at random places, of random sizes."""
    rng, rows = np.random.default_rng(SEED), []
    sizes = [(0, 500), (0, 5000), (0, 20_000), (0, 100_000), (1, 500), (1, 5000), (1, 100_000)]
    for degree, n in run.each(run.size(sizes, [(0, 60)]), "jumps"):
        x, samples = np.linspace(0, 1, n), []
        for part in (np.searchsorted(np.sort(rng.random(5)), x) for _ in range(3 if degree == 0 and n < 50_000 else 1)):
            samples.append(
                (x, rng.normal(size=6)[part] + degree * rng.normal(0, 3, 6)[part] * x + rng.normal(0, 0.5, n))
            )
        ours = partial(fk.fit, degree=degree, n_knots=5, jumps=True)
        taken, beside = mean_time(run, ours, samples), [NOT_RUN] * 3
        if peers.installed("ruptures") and n <= MAX_PEER_ROWS[degree]:
            theirs, times = zip(*(timed(lambda _: peers.ruptures_rss(*one, 5, degree)) for one in samples))
            worst = max(ours(*one).rss / rss for one, rss in zip(samples, theirs))
            beside = [duration(np.mean(times)), np.mean(times) / taken, f"{worst:.5f}"]
        rows.append([degree, n, duration(taken), *beside])
    run.table("jumps", ["degree", "rows", "ours", "ruptures", "speed-up", "RSS over its, at worst"], rows)


def adjusted(run):
    """A break in age at 55, beside five covariates. The first follows age, or a hinge in it."""
    rng, rows, linear = np.random.default_rng(SEED), [], list("abcde")
    for name, follows in run.each(
        {"age": lambda age: age / 20, "a hinge at 45": lambda age: np.maximum(age - 45, 0) / 10}.items(), "adjusted"
    ):
        found, times = [], []
        for _ in range(run.size(150, 1)):
            table = {"age": (age := rng.uniform(20, 80, 600))} | dict(zip(linear, rng.normal(0, 0.3, (5, 600))))
            table["a"] = table["a"] + follows(age)
            null = table["a"] + table["b"] + rng.normal(0, 0.5, 600)
            y, options = null + 0.1 * np.maximum(age - 55, 0), {"degree": {"age": 1}, "n_jobs": 1}
            model, taken = timed(lambda _: fk.additive(table, y, linear=linear, n_knots={"age": 1}, **options))
            times.append([taken, timed(lambda _: fk.additive({"age": age}, y, n_knots={"age": 1}, **options))[1]])
            limits = model.terms["age"].knot_intervals()
            free, none = (fk.additive(table, each, linear=linear, **options).terms["age"] for each in (y, null))
            covered = limits.lower[0] < 55 < limits.upper[0], limits.slope_lower[1] < 0.1 < limits.slope_upper[1]
            found.append([*covered, len(free.knots) == 1, len(none.knots) == 0, none.break_test().pvalue < 0.05])
        with_them, without = np.median(times, axis=0)
        rows.append([name, *np.mean(found, axis=0), duration(with_them), with_them / without])
    header = ["the covariate follows", "break covered", "slope covered", "one break found", "none on a line"]
    run.table("adjusted", [*header, "its p-values under 0.05", "time", "over that with no covariate"], rows)
