"""The error of `smooth` beside mgcv's and beside published figures."""

import numpy as np

import fastknots as fk

from . import mgcv
from .problems import DONOHO_JOHNSTONE, MARRON, PLAIN, PUBLISHED, ase, bump_problem
from .run import NOT_RUN, duration, mean_and_error, timed

# The method was settled on samples from other seeds than those that each study uses.
SEED = 2027


def _ours(problem, samples, method=fk.smooth):
    """Mean ASE at the rows and between them, and the median time on one thread."""
    fits = [timed(lambda _: method(x, y, n_jobs=1)) for x, y in samples]
    values = [fit(np.append(x, mgcv.fine_grid(x))) for (fit, _), (x, _) in zip(fits, samples)]
    return mgcv.errors(problem, samples, values).mean(axis=0), float(np.median([taken for _, taken in fits]))


def _against_mgcv(run, problem, samples, kinds, pilot):
    """Our ASE; then its ratio to the best of mgcv's `kinds` at and between the rows, mgcv's k, and both times."""
    ours, taken = _ours(problem, samples)
    if not mgcv.version():
        return [ours[0], NOT_RUN, NOT_RUN, "", duration(taken), ""]
    results = [mgcv.best(problem, samples, adaptive, pilot, run.size(mgcv.MAX_SECONDS, 0)) for adaptive in kinds]
    errors = np.array([mgcv.errors(problem, samples, result.values).mean(axis=0) for result in results])
    ks = " / ".join(str(result.k) for result in results)
    return [ours[0], *(ours / errors.min(axis=0)), ks, duration(taken), duration(results[-1].seconds)]


def _geometric_means(rows, columns):
    means = [np.exp(np.mean(np.log([row[i] for row in rows]))) if rows[0][i] != NOT_RUN else "" for i in columns]
    return ["geometric mean", "", *means]


HEADER = ["ASE", "over mgcv's", "between the rows", "mgcv's k", "time", "mgcv's time"]


def smooth(run):
    rows = []
    for problem in run.each(MARRON, "Marron"):
        samples = problem.samples(run.size(40, 1), SEED + 1)
        row = _against_mgcv(run, problem, samples, [True], 8)
        extrema = _ours(problem, samples, lambda x, y, n_jobs: fk.fit(x, y, method="extrema"))[0]
        rows.append([problem.name, row[0], row[0] / extrema[0], *row[1:]])
    run.table(
        "smooth",
        ["setting", HEADER[0], "over extrema's", *HEADER[1:]],
        [*rows, _geometric_means(rows, (2, 3, 4))],
    )

    rows = [
        [p.name, *_against_mgcv(run, p, p.samples(run.size(200, 1), SEED + 1), [False], 40)]
        for p in run.each(PLAIN, "plain")
    ]
    run.table("plain", ["curve", *HEADER], rows)

    rows = []
    for problem, statistic, published in run.each(PUBLISHED, "published"):
        errors = [ase(fk.smooth(x, y)(x), problem.curve(x)) for x, y in problem.samples(run.size(100, 2), SEED + 1)]
        rows.append([problem.name, statistic.__name__, float(statistic(errors)), mean_and_error(errors)[1], published])
    run.table("published", ["problem", "statistic", "our ASE", "standard error of the mean", "published"], rows)


def spiky(run):
    rows = [
        [p.name, *_against_mgcv(run, p, p.samples(run.size(3, 1), SEED), run.size([False, True], [False]), 1)]
        for p in run.each(DONOHO_JOHNSTONE, "spiky")
    ]
    run.table("spiky", ["curve", *HEADER], [*rows, _geometric_means(rows, (2, 3))])


def sizes(run):
    rows = []
    for n in run.each((50, 200, 2000, 20_000, 10**6), "sizes"):
        problem = bump_problem(n)
        samples = problem.samples(run.size(5 if n < 10**6 else 1, 1), SEED)
        ours, taken = timed(lambda i: fk.smooth(*samples[i]), len(samples))
        row = [
            n,
            duration(taken),
            duration(timed(lambda i: fk.smooth(*samples[i], n_jobs=1), len(samples))[1]),
        ]
        if mgcv.version():
            theirs, x = mgcv.fits(samples, "ad", 40), samples[0][0]
            grid = mgcv.fine_grid(x)
            ratio = ase(ours(grid), problem.curve(grid)) / ase(theirs.values[0][-len(grid) :], problem.curve(grid))
            row += [duration(theirs.seconds), ratio]
        rows.append(row if len(row) > 3 else [*row, NOT_RUN])
    run.table(
        "smooth-time",
        ["rows", "`smooth`", "one thread", "mgcv, adaptive, k = 40", "our ASE over its, first sample"],
        rows,
    )
