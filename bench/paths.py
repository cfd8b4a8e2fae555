"""Each public call beside its nearest peer, or beside our own default fit."""

import os
import timeit

import numpy as np
from scipy import interpolate

import fastknots as fk

from . import peers
from .problems import Problem, ase, doppler, even, peaked_wave
from .run import NOT_RUN, duration, timed

SAMPLES = 5


def _time(run, work):
    """The least of some repeats, each long enough to measure."""
    work()
    once = timeit.timeit(work, number=1)
    number = run.size(max(int(0.01 / once), 1), 1)
    return min([once, *(np.array(timeit.repeat(work, number=number, repeat=run.size(3, 1))) / number)])


def _wave(n):
    return Problem("peaked wave", peaked_wave, lambda rng: rng.random(n), 0.2)


def gamrs(run):
    """Times and errors are means over samples."""
    rows = []
    others = [
        Problem("sine", lambda x: np.sin(7 * x), even(0, 1, 1000), 0.3),
        Problem("doppler", doppler, even(0, 1, 1000), 0.05),
    ]
    for problem in run.each([*map(_wave, (200, 2000, 20_000)), *others], "gamrs"):
        samples = problem.samples(run.size(SAMPLES, 1), 2027)
        makers = [fk.fit, fk.smooth] + [peers.gamrs] * peers.installed("gamrs")
        times = [np.mean([_time(run, lambda: make(x, y)) for x, y in samples]) for make in makers]
        errors = [np.mean([ase(make(x, y)(x), problem.curve(x)) for x, y in samples]) for make in makers]
        row = [problem.name, len(samples[0][0]), duration(times[0]), duration(times[1])]
        ratios = (
            [ours / values[2] for values in (times, errors) for ours in values[:2]] if len(times) > 2 else [NOT_RUN]
        )
        rows.append(row + ratios)
    if peers.installed("gamrs"):
        x, y = run.data("mcycle")
        times = [_time(run, lambda: make(x, y)) for make in (fk.fit, fk.smooth, peers.gamrs)]
        rows.append(["mcycle", len(x), *map(duration, times[:2]), times[0] / times[2], times[1] / times[2]])
    header = ["curve", "rows", "`fit`", "`smooth`", "`fit` over gamrs", "`smooth` over gamrs"]
    run.table("gamrs", [*header, "ASE over its, `fit`", "`smooth`"], rows)


def calls(run):
    rows, rng = [], np.random.default_rng(0)

    def compare(work, ours, peer, theirs):
        taken = _time(run, ours)
        rows.append([work, duration(taken), peer, taken / _time(run, theirs)])

    x, y = _wave(run.size(2000, 100)).samples(1, 0)[0]
    for options in ({"penalty": "jump"}, {"criterion": "cv"}):
        name = ", ".join(f'`{key}="{value}"`' for key, value in options.items())
        compare(f"{name}, {len(x):,} rows", lambda: fk.fit(x, y, **options), "our default fit", lambda: fk.fit(x, y))
    compare("a fit and its first `band`", lambda: fk.fit(x, y).band(0.5), "the fit alone", lambda: fk.fit(x, y))
    fit = fk.fit(x, y)
    spline, pieces = fit.spline, interpolate.PPoly.from_spline(fit.spline)
    for name, at in (
        ("a scalar", 0.3),
        ("100 points", rng.random(100)),
        ("a million unsorted points", rng.random(10**6)),
    ):
        compare(f"`fit(x)` for {name}", lambda: fit(at), "`BSpline`", lambda: spline(at))
    compare("`integral`", lambda: fit.integral(0.1, 0.9), "`BSpline.integrate`", lambda: spline.integrate(0.1, 0.9))
    compare("`roots`", lambda: fit.roots(0.5), "`PPoly.solve`", lambda: pieces.solve(0.5, extrapolate=False))
    at = rng.uniform(x[0], x[-1], 100_000)
    compare("a later `band`, 100,000 points", lambda: fit.band(at), "`BSpline`", lambda: spline(at))

    x, y = _wave(run.size(20_000, 300)).samples(1, 0)[0]
    knots, s = np.linspace(0, 1, 17)[1:-1], 1.02 * np.sum((y - peaked_wave(x)) ** 2)
    compare(
        f"15 given knots, {len(x):,} rows",
        lambda: fk.fit(x, y, knots=knots),
        "`norm-eq`",
        lambda: peers.lsq_spline(x, y, knots, "norm-eq"),
    )
    counts = len(fk.fit(x, y, max_rss=s).knots), len(peers.fitpack_knots(x, y, s))
    compare(
        f"`max_rss`, {len(x):,} rows: {counts[0]} knots",
        lambda: fk.fit(x, y, max_rss=s),
        f"`splrep`: {counts[1]} knots",
        lambda: peers.fitpack_knots(x, y, s),
    )

    x = np.linspace(0, 1, 400)
    Y = peaked_wave(x)[:, None] + 0.2 * rng.standard_normal((400, run.size(200, 2)))
    threads = min(os.cpu_count(), 2)
    compare(
        f"`fit_many`, {Y.shape[1]} series of 400 rows, two threads",
        lambda: fk.fit_many(x, Y, n_jobs=threads, progress=False),
        "one thread",
        lambda: fk.fit_many(x, Y, n_jobs=1, progress=False),
    )
    run.table("calls", ["work", "time", "beside", "ours over it"], rows)


def operators(run):
    """What each genetic operator adds, with one left out at a time."""
    ecg, powder, rows = run.data("ecg_208"), run.data("bafe2as2"), []
    cases = [("bafe2as2", powder, count) for count in (130, 282) if powder]
    stretches = [(0, 7200, 402), (30_000, 32_000, 100), (60_000, 64_000, 200)] if ecg else []
    cases += [(f"ecg_208, rows {a:,} to {b:,}", (ecg[0][a:b], ecg[1][a:b]), count) for a, b, count in stretches]
    for name, data, count in cases:
        without = [fk.Settings(), fk.Settings(generations=0), fk.Settings(crossover=0), fk.Settings(mutation=0)]
        fits = [timed(lambda _: fk.fit(*data, n_knots=count, settings=settings).rss) for settings in without]
        rows.append(
            [name, count, fits[0][0], *(f"{rss / fits[0][0]:.3f}" for rss, _ in fits[1:]), fits[0][1] / fits[1][1]]
        )
    header = [
        "data",
        "knots",
        "RSS",
        "over it: no generations",
        "no crossover",
        "no mutation",
        "time over no generations",
    ]
    run.table("operators", header, rows or [[NOT_RUN]])
