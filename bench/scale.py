"""Time against the number of rows, of knots and of series."""

import tracemalloc

import numpy as np
from scipy.interpolate import BSpline
from scipy.special import ndtri

import fastknots as fk

from . import baseline, peers
from .problems import bump, clear_spline, doppler
from .run import NOT_RUN, duration, timed

NOISE = 0.3


def _noisy_spline(n, skewed=False):
    rng = np.random.default_rng(n)
    x = rng.lognormal(size=n) if skewed else rng.random(n)
    truth = clear_spline(20, rng, (x.min(), x.max()), (lambda share: np.exp(ndtri(share))) if skewed else np.asarray)
    return x, truth(x) + NOISE * rng.standard_normal(n), truth.t[4:-4]


def rows(run):
    table, curves = [], []
    cases = [(10**power, False) for power in range(3, 8)] + [(10**6, True), (10**7, True)]
    for n, skewed in run.each(run.size(cases, [(30_000, False)]), "rows"):
        x, y, knots = _noisy_spline(n, skewed)
        order = np.argsort(x)
        ordered, repeats = (x[order], y[order]), run.size(5, 1)
        fit, ours = timed(lambda _: fk.fit(x, y, n_knots=20), repeats)
        alone = timed(lambda _: fk.fit(x, y, n_knots=20, n_jobs=1), repeats)[1]
        true, normal = timed(lambda _: peers.lsq_spline(*ordered, knots, "norm-eq"), repeats)
        qr = timed(lambda _: peers.lsq_spline(*ordered, knots, "qr"), repeats if n < 10**7 else 1)[1]
        summing = timed(lambda _: (x.sum(), y.sum()), repeats)[1]
        excess = (fit.rss - peers.rss(ordered[1], true(ordered[0]))) / NOISE**2
        tracemalloc.start()
        fk.fit(x, y, n_knots=20)
        extra = tracemalloc.get_traced_memory()[1] - x.nbytes - y.nbytes
        tracemalloc.stop()
        times = map(duration, (ours, alone, qr, normal, summing))
        table.append([f"{n:,}" + ", log-normal" * skewed, *times, ours / normal, excess, f"{extra / 1e6:.0f} MB"])
        curves += [] if skewed else [(n, ours, alone, qr, normal, summing)]
    header = [
        "rows",
        "ours",
        "one thread",
        "SciPy `qr`",
        "`norm-eq`",
        "summing x and y",
        "ours over `norm-eq`",
    ]
    run.table("rows", [*header, "RSS less the true knots', in σ²", "extra memory"], table)

    def draw(ax):
        n, *times = np.array(curves).T
        labels = "fastknots: finds 20 knots, unsorted rows", "the same on one thread"
        labels += "SciPy qr: knots given, sorted rows", "SciPy norm-eq: the same", "summing x and y"
        for seconds, label, style in zip(times, labels, ("C0o-", "C0o:", "C1s-", "C1s:", "k--")):
            ax.loglog(n, seconds, style, label=label, ms=4)

    run.plot("rows", draw, xlabel="rows", ylabel="seconds", ylim=(1e-4, None))


def knots(run):
    x = np.linspace(0, 1, run.size(5000, 300))
    y = doppler(x) + 0.01 * np.random.default_rng(0).standard_normal(len(x))
    table = []
    for count in run.each((5, 10, 20, 40, 80, 160, 320), "knots"):
        fit, taken = timed(lambda _: fk.fit(x, y, n_knots=count))
        golden, golden_time = timed(lambda _: fk.fit(x, y, n_knots=count, method="golden"))
        others = peers.fitpack_knots_at(x, y, count), np.linspace(0, 1, count + 2)[1:-1]
        ratios = [fk.fit(x, y, knots=knots).rss / fit.rss for knots in others]
        table.append([count, fit.rss, taken, golden.rss / fit.rss, golden_time, *ratios])
    header = [
        "knots",
        "RSS",
        "seconds",
        "golden: RSS over ours",
        "its seconds",
        "FITPACK's knots",
        "uniform knots",
    ]
    run.table("knots", header, table)

    def draw(ax):
        counts, _, ours, _, golden, *_ = np.array(table).T
        ax.loglog(counts, ours, "o-", label="genetic")
        ax.loglog(counts, golden, "s-", label="golden")

    run.plot("knots", draw, xlabel="knots", ylabel="seconds")


def many(run):
    rng, x, count = np.random.default_rng(0), np.linspace(-2, 2, 500), run.size(1000, 3)
    Y = bump(x[:, None] - rng.uniform(-0.5, 0.5, count)) + 0.1 * rng.standard_normal((500, count))
    table = []
    for name, options in run.each(
        [
            ("free count", {}),
            ("5 cubic knots", {"n_knots": 5}),
            ("5 linear knots", {"n_knots": 5, "degree": 1}),
        ],
        "series",
    ):
        one, two = (
            count / timed(lambda _: fk.fit_many(x, Y, n_jobs=jobs, progress=False, **options))[1] for jobs in (1, 2)
        )
        peer = []
        if options and ("degree" not in options or peers.installed("pwlf")):
            baseline.search(x, Y[:, 0], 1, restarts=1)
            work = (
                (lambda _: peers.pwlf(x, Y[:, 0], 5, False))
                if "degree" in options
                else lambda _: baseline.search(x, Y[:, 0], 5)[0]
            )
            rss, taken = timed(work)
            peer = [
                f"{'pwlf' if 'degree' in options else 'baseline'}: {1 / taken:.2g}",
                f"{fk.fit(x, Y[:, 0], **options).rss / rss:.5f}",
            ]
        elif options:
            peer = [f"pwlf: {NOT_RUN}"]
        table.append([name, one, two, two / one, *peer])
    shared = count / timed(lambda _: fk.fit_many(x, Y, shared_knots=True, progress=False))[1]
    table.append(["shared knots, free count", "", shared])
    run.table(
        "many",
        ["series a second", "one thread", "two", "ratio", "peer, on the first series", "our RSS over its"],
        table,
    )


def _noisy_chunk(x, t, c, block_id):
    x = np.require(x, requirements="A")  # A chunk from another worker may be unaligned, which SciPy refuses.
    return BSpline(t, c, 3)(x) + NOISE * np.random.default_rng(block_id).standard_normal(len(x))


def billion(run):
    import dask
    import dask.array as da
    from distributed import Client, LocalCluster

    from fastknots._data import lazy

    n, truth = run.size(10**9, 10**5), clear_spline(20, np.random.default_rng(0))
    x = da.random.default_rng(0).random(n, chunks=run.size(4_000_000, 20_000))
    y = x.map_blocks(_noisy_chunk, t=truth.t.tolist(), c=truth.c.tolist(), dtype=float, meta=np.empty(0))
    passes, add_up = [], lazy.add_up

    def clocked(*arguments):
        result, taken = timed(lambda _: add_up(*arguments))
        passes.append(taken)
        return result

    workers = {"n_workers": 2, "threads_per_worker": 1, "memory_limit": "2GB"}
    with LocalCluster(host="127.0.0.1", dashboard_address=None, **workers) as cluster, Client(cluster):
        fk.fit(x.blocks[:4], y.blocks[:4], n_knots=20)  # The workers load their kernels.
        summing = timed(lambda _: dask.compute(x.sum(), y.sum()))[1]
        lazy.add_up = clocked
        try:
            fit, total = timed(lambda _: fk.fit(x, y, n_knots=20))
        finally:
            lazy.add_up = add_up
    table = [
        ["rows", n],
        ["generating and summing them", duration(summing)],
        ["each pass, over that", ", ".join(f"{taken / summing:.2f}" for taken in passes)],
        ["the whole fit", duration(total)],
        ["of which serial", duration(total - sum(passes))],
        [
            "largest distance from a true knot, on a range of 1",
            float(np.abs(fit.knots - truth.t[4:-4]).max()),
        ],
    ]
    run.table("billion", ["20 knots, two workers of 2 GB", ""], table)
