"""Default fits beside the fastest peer, and every public call through each interface."""

import warnings
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from functools import partial

import numpy as np

import fastknots as fk

from . import peers
from .problems import Problem, ase, doppler, even, peaked_wave
from .run import NOT_RUN, duration, timed

SAMPLES, REPEATS = 10, 3


def mean_time(run, make, samples):
    """The mean over the samples, each at the least of a few repeats."""
    repeats = range(run.size(REPEATS, 1))
    return np.mean([min(timed(lambda _: make(*sample))[1] for _ in repeats) for sample in samples])


def wave(n):
    return Problem("peaked wave", peaked_wave, lambda rng: rng.random(n), 0.2)


def gamrs(run):
    if not peers.installed("gamrs"):
        for name in ("gamrs", "gamrs-real", "gamrs-calls"):
            run.table(name, [""], [[NOT_RUN]])
        return
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # It warns of few rows.
        _simulated(run)
        _real(run)
        _other_calls(run)


def _simulated(run):
    rows, makers = [], (fk.fit, fk.smooth, peers.gamrs)
    sine = Problem("sine", lambda x: np.sin(7 * x), even(0, 1, 1000), 0.3)
    problems = [*map(wave, (200, 2000, 20_000)), sine, Problem("doppler", doppler, even(0, 1, 1000), 0.05)]
    for problem in run.each(problems, "gamrs"):
        samples = problem.samples(run.size(SAMPLES, 1), 2027)
        times = [mean_time(run, make, samples) for make in makers]
        errors = [np.mean([ase(make(x, y)(x), problem.curve(x)) for x, y in samples]) for make in makers]
        ratios = [ours / values[2] for values in (times, errors) for ours in values[:2]]
        rows.append([problem.name, len(samples[0][0]), duration(times[0]), duration(times[1]), *ratios])
    header = ["curve", "rows", "`fit`", "`smooth`", "`fit` over gamrs", "`smooth` over gamrs"]
    run.table("gamrs", [*header, "ASE over its, `fit`", "`smooth`"], rows)


def _real(run):
    """The files of --models, under the loss that its index.csv names for each."""
    listed, rows = run.listed(folder := run.options.models), []
    for loss, family in ("squared_error", "gaussian"), ("binomial", "binomial"), ("poisson", "poisson"):
        times = []
        for name in run.each([one["name"] for one in listed if one["task"] == loss], loss):
            x, y = (column.copy() for column in run.data(name, folder))
            functions = min(40, len(np.unique(x)) - 1)
            makers = [partial(make, loss=loss) for make in (fk.fit, fk.smooth)]
            makers.append(lambda x, y, loss=loss: fk.fit(x, y, loss=loss).band(x))
            makers.append(partial(peers.gamrs, functions=functions, family=family))
            with suppress(RuntimeError):  # gamrs finds some sets singular.
                times.append([mean_time(run, make, [(x, y)]) for make in makers])
        if times:
            ours, smooth, banded, theirs = np.exp(np.log(times).mean(axis=0))
            rows.append([loss, len(times), duration(ours), ours / theirs, smooth / theirs, banded / theirs])
    header = ["loss", "sets", "`fit`", "`fit` over gamrs", "`smooth` over gamrs", "`fit` and its first band"]
    run.table("gamrs-real", header, rows or [[NOT_RUN]])


def _other_calls(run):
    samples, rows = wave(run.size(2000, 100)).samples(run.size(SAMPLES, 1), 2027), []

    def error(make):
        return np.mean([ase(make(x, y)(x), peaked_wave(x)) for x, y in samples])

    for key, value in ("penalty", "jump"), ("criterion", "cv"):
        make = partial(fk.fit, **{key: value})
        taken = mean_time(run, make, samples)
        ratios = taken / mean_time(run, peers.gamrs, samples), error(make) / error(peers.gamrs)
        rows.append([f'`{key}="{value}"`, {len(samples[0][0]):,} rows', duration(taken), *ratios])

    x = np.linspace(0, 1, 400)
    Y = peaked_wave(x)[:, None] + np.random.default_rng(2027).normal(0, 0.2, (400, run.size(200, 2)))
    theirs = mean_time(run, lambda: [peers.gamrs(x, y) for y in Y.T.copy()], [()])
    errors = [
        np.mean([ase(f(x), peaked_wave(x)) for f in fits])
        for fits in (fk.fit_many(x, Y), [peers.gamrs(x, y) for y in Y.T.copy()])
    ]
    with ProcessPoolExecutor(2) as processes:
        for name, options in {
            "": {},
            ", two threads": {"n_jobs": 2},
            ", two processes": {"executor": processes},
        }.items():
            taken = mean_time(run, lambda: fk.fit_many(x, Y, progress=False, **options), [()])
            work = f"`fit_many`, {Y.shape[1]} series of 400 rows{name}"
            rows.append([work, duration(taken), taken / theirs, errors[0] / errors[1]])
    run.table("gamrs-calls", ["work", "time", "over gamrs", "ASE over its"], rows)


def _holders():
    """For each interface, what turns x and y into the columns that its users hold."""
    import dask.array as da
    import pandas as pd

    def dates(x, y):
        return pd.Series(pd.Timestamp("2020-01-01") + pd.to_timedelta(1000 * x, "D")), pd.Series(y)

    return {
        "NumPy": lambda x, y: (x, y),
        "pandas": lambda x, y: (pd.Series(x), pd.Series(y)),
        "dates": dates,
        "Dask": lambda x, y: (da.from_array(x, 250_000), da.from_array(y, 250_000)),
    }


def _calls(x, y):
    """Each has made what it needs, apart from its own work."""
    fit, table = fk.fit(x, y), {"x": x}
    return {
        "`fit`": lambda: fk.fit(x, y),
        "`smooth`": lambda: fk.smooth(x, y),
        "`quantiles`, three levels": lambda: fk.quantiles(x, y, [0.1, 0.5, 0.9]),
        "`fit_many`, four series": lambda: fk.fit_many([(x, y)] * 4),
        "`additive`, one feature": lambda: fk.additive(table, y),
        "`fit(x)`": lambda: np.asarray(fit(x)),
        "a fit and its first `band`": lambda: fk.fit(x, y).band(fit.knots[:1]),
    }


def interfaces(run):
    from fastknots.sklearn import KnotTransformer, SplineRegressor

    sizes, holders, times = run.size((300, 10**6), (100,)), _holders(), {}
    for n in run.each(sizes, "interfaces"):
        ((x, y),) = Problem("", lambda x: np.sin(9 * x) + np.abs(x - 0.4), lambda rng: rng.random(n), 0.3).samples(
            1, 2028
        )
        for name, held in holders.items():
            for call, work in _calls(*held(x, y)).items():
                times.setdefault((call, n), {})[name] = (
                    mean_time(run, work, [()]) if n < 10**6 else timed(lambda _: work())[1]
                )
        model = SplineRegressor().fit(x[:, None], y)
        estimators = {
            "`fit`": lambda: SplineRegressor().fit(x[:, None], y),
            "`fit(x)`": lambda: model.predict(x[:, None]),
            "`KnotTransformer`": lambda: KnotTransformer().fit(x[:, None], y),
        }
        for call, work in estimators.items():
            times.setdefault((call, n), {})["scikit-learn"] = mean_time(run, work, [()])
    names = [*holders, "scikit-learn"]
    rows = [
        [call, n, *(duration(own[name]) if name in own else "" for name in names)] for (call, n), own in times.items()
    ]
    run.table("interfaces", ["call", "rows", *names], rows)
