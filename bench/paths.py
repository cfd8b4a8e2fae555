"""Each public call beside its nearest peer, or beside our own default fit."""

import timeit

import numpy as np
from scipy import interpolate

import fastknots as fk

from . import peers
from .everyday import mean_time, wave
from .problems import peaked_wave
from .run import NOT_RUN, duration, timed


def _time(run, work):
    """The least of some repeats, each long enough to measure."""
    work()
    once = timeit.timeit(work, number=1)
    number = run.size(max(int(0.01 / once), 1), 1)
    return min([once, *(np.array(timeit.repeat(work, number=number, repeat=run.size(3, 1))) / number)])


def calls(run):
    rows, rng = [], np.random.default_rng(0)

    def compare(work, ours, peer, theirs):
        taken = _time(run, ours)
        rows.append([work, duration(taken), peer, taken / _time(run, theirs)])

    samples = wave(run.size(2000, 100)).samples(run.size(10, 1), 0)
    banded, alone = (mean_time(run, make, samples) for make in (lambda x, y: fk.fit(x, y).band(0.5), fk.fit))
    rows.append(["a fit and its first `band`", duration(banded), "the fit alone", banded / alone])
    x, y = samples[0]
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

    x, y = wave(run.size(20_000, 300)).samples(1, 0)[0]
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
