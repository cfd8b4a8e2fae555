"""How good the knots are: against recorded results, on long signals, and with the count left free."""

import csv

import numpy as np
from scipy import interpolate

import fastknots as fk

from . import baseline, peers
from .problems import Problem, clear_spline
from .run import NOT_RUN, duration, timed

# What freeknotsplines 1.0.1 returned for cubic knots on the motorcycle data: count, RSS and seconds.
RECORDED = [(3, 70486.30167, 5.5), (5, 61997.46513, 5.6), (8, 59270.51794, 6.7)]
# The lowest RSS known before, with knots free to coincide: data, rows, count, RSS.
LOWEST = [
    ("titanium", None, 6, 0.00335353),
    ("titanium", None, 7, 0.00154778),
    ("titanium", None, 8, 0.00138838),
    ("bafe2as2", None, 130, 2.78e8),
    ("bafe2as2", None, 282, 4.29e7),
    ("ecg_208", 7200, 402, 6.90),
]


def reference(run):
    x, y = run.data("mcycle")
    baseline.search(x, y, 1, restarts=1)
    rows = []
    for count, rss, seconds in run.each(RECORDED, "baseline"):
        (found, _), taken = timed(lambda _: baseline.search(x, y, count, restarts=run.size(20, 1)))
        rows.append([count, f"{found / rss:.5f}", duration(taken), duration(seconds)])
    run.table("baseline", ["knots on mcycle", "RSS over the package's", "time", "the package's time"], rows)

    if not run.options.reference:
        return
    with open(run.options.reference) as file:
        records = list(csv.DictReader(file))
    routines = {"freelsgen": {}, "freelsgold": {"method": "golden"}, "freepsgen": {"penalty": "jump"}}
    rows = []
    for routine, options in routines.items():
        figure, ratios, seconds = "gcv" if "penalty" in options else "rss", [], []
        for record in run.each([r for r in records if r["routine"] == routine and run.data(r["data"])], routine):
            data, size = run.data(record["data"]), {name: int(record[name]) for name in ("degree", "n_knots")}
            fits = [timed(lambda _: fk.fit(*data, seed=seed, **size, **options)) for seed in range(11)]
            ratios.append([getattr(fit, figure) / float(record[figure]) for fit, _ in fits])
            seconds.append(np.median([taken for _, taken in fits]))
        if ratios:
            default, passed = np.array(ratios)[:, 0], (np.array(ratios)[:, 1:] <= 1.0001).sum(axis=1)
            span = f"{figure.upper()} {default.min():.5f} to {default.max():.5f}"
            rows.append([routine, len(ratios), span, f"{passed.min()} of 10", duration(max(seconds))])
    header = [
        "routine",
        "cases",
        "ours over theirs, default seed",
        "fewest seeds within 1.0001",
        "slowest case",
    ]
    run.table("reference", header, rows)


def defaults(run):
    rng, repeats, rows = np.random.default_rng(2027), run.size(200, 2), []
    hits = []
    for i in run.each(range(repeats), "counts"):
        x, truth = rng.random(300), clear_spline(3 + i % 6, rng)
        hits.append(abs(len(fk.fit(x, truth(x) + 0.1 * rng.standard_normal(300)).knots) - (3 + i % 6)) <= 1)
    rows.append(["3 to 8 clear knots, 300 rows", "the true count, give or take one", np.mean(hits)])
    noises = {
        "pure noise": 1.0,
        "sd 1 + 19x": lambda x: 1 + 19 * x,
        "sd 0.1 + 2x²": lambda x: 0.1 + 2 * x * x,
    }
    for name, sd in run.each(noises.items(), "noise"):
        for n in (100, 1000):
            problem = Problem(name, np.zeros_like, lambda rng: rng.random(n), sd)
            none = [not len(fk.fit(*sample).knots) for sample in problem.samples(repeats, 2027)]
            rows.append([f"{name}, {n:,} rows", "no knots", np.mean(none)])
    run.table("defaults", ["data", "right answer", f"share of {repeats} samples"], rows)


def _pulses(n):
    """A stand-in for an ECG: sharp, slightly irregular pulses on a drifting line."""
    rng, x = np.random.default_rng(0), np.arange(float(n))
    phase = (x / 290 + 0.3 * np.sin(x / 1700)) % 1
    y = np.exp(-(((phase - 0.3) / 0.012) ** 2)) + 0.3 * np.exp(-(((phase - 0.6) / 0.07) ** 2)) + 0.2 * np.sin(x / 900)
    return x, y + 0.01 * rng.standard_normal(n)


def signals(run):
    rows = []
    for name, n, count, lowest in run.each(LOWEST, "lowest"):
        if data := run.data(name):
            fit, taken = timed(lambda _: fk.fit(data[0][:n], data[1][:n], n_knots=count, min_points=0))
            rows.append([name, fit.n, count, f"{fit.rss:.6g}", f"{fit.rss / lowest:.5f}", duration(taken)])
    run.table("lowest", ["data", "rows", "knots", "RSS", "over the lowest known", "time"], rows or [[NOT_RUN]])

    ecg = run.data("ecg_208")
    long_name, (x, y) = ("ecg_208", ecg) if ecg else ("simulated pulses", _pulses(run.size(108_000, 1080)))
    rows = []
    for name, data in ((long_name, (x, y)), ("bafe2as2", run.data("bafe2as2"))):
        for share in run.each((1e-2, 3e-3, 1e-3) if data else (), name):
            s = share * len(data[1]) * np.var(data[1])
            (fit, taken), (theirs, their_time) = (
                timed(lambda _: fk.fit(*data, max_rss=s)),
                timed(lambda _: peers.fitpack_knots(*data, s)),
            )
            newer = len(interpolate.make_splrep(*data, s=s).t) - 8 if len(data[0]) < 5000 else NOT_RUN
            counts = len(fit.knots), len(theirs), newer, len(fit.knots) / len(theirs)
            rows.append([name, f"{share:.1%}", *counts, duration(taken), duration(their_time)])
    header = [
        "data",
        "s, of y's sum of squares",
        "our knots",
        "splrep's",
        "make_splrep's",
        "ratio to splrep",
        "our time",
        "splrep's",
    ]
    run.table("tolerance", header, rows)

    rows, n = [], len(x)
    for size, count in ((n // 10, n // 180), (n, n // 18), (n, None)):
        fit, taken = timed(lambda _: fk.fit(x[:size], y[:size], n_knots=count))
        alone = timed(lambda _: fk.fit(x[:size], y[:size], n_knots=count, n_jobs=1))[1] if count else None
        ratio = (
            fit.rss / fk.fit(x[:size], y[:size], knots=peers.fitpack_knots_at(x[:size], y[:size], count)).rss
            if count
            else ""
        )
        knots = count or f"free: {len(fit.knots):,}"
        rows.append([long_name, size, knots, fit.rss, ratio, duration(taken), duration(alone) if alone else ""])
    run.table("long", ["data", "rows", "knots", "RSS", "over that of FITPACK's knots", "time", "one thread"], rows)


def folder(run):
    """Every x, y file in --data: the default fit beside the quantile rule."""
    rows = []
    for path in run.each(sorted(run.options.data.glob("*.csv")) if run.options.data else [], "files"):
        try:
            x, y = run.data(path.stem)
            fit, taken = timed(lambda _: fk.fit(x, y))
        except ValueError as error:
            rows.append([path.stem, f"{NOT_RUN}: {error}"])
            continue
        rule = fk.fit(x, y, method="quantile")
        rows.append([path.stem, fit.n, len(fit.knots), fit.rss, duration(taken), rule.edf, rule.rss])
    run.table(
        "folder",
        ["data", "rows", "knots", "RSS", "time", "quantile rule's edf", "its RSS"],
        rows or [[NOT_RUN]],
    )
