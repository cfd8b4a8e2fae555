"""Speed beside the baseline and the peers, and beside the machine's own limits."""

import os
import signal
import subprocess
import sys
import tempfile
import threading
import time

import numpy as np
from scipy import interpolate

import fastknots as fk
from fastknots._data.rows import merge_ties
from fastknots._model.term import Term
from fastknots._search.objective import Objective
from fastknots._spline.space import Space

from . import ROOT, baseline, peers
from .problems import ase, bump, bump_problem
from .run import NOT_RUN, duration, timed

SEEDS = 21
# For the estimate: a core starts about four vector additions or multiplications in each cycle.
OPERATIONS_PER_SECOND = 4 * 3e9
FIRST_FIT = "import numpy as np, fastknots as fk; x = np.arange(200.); fk.fit(x, np.sin(x / 9) + np.cos(x * x))"


def _ours(run, x, y, **options):
    """The default seed's fit, and the median time over seeds with the default threads and with one."""
    fk.fit(x, y, **options)
    fit, default = timed(lambda seed: fk.fit(x, y, seed=seed, **options), run.size(SEEDS, 1))
    return (
        fit,
        default,
        timed(lambda seed: fk.fit(x, y, seed=seed, n_jobs=1, **options), run.size(SEEDS, 1))[1],
    )


def speed(run):
    small, large = (run.data(f"bump{n}") or bump_problem(n).samples(1, 0)[0] for n in (200, run.size(2000, 300)))
    baseline.search(*small, 1, restarts=1)
    rows = []

    def compare(work, peer, ours, quality, their_time):
        _, default, alone = ours
        times = duration(their_time), duration(default), duration(alone)
        rows.append([work, peer, *times, their_time / default, their_time / alone, quality])

    for x, y in run.each([small, large], "baseline"):
        ours = _ours(run, x, y, n_knots=8)
        (rss, _), taken = timed(lambda _: baseline.search(x, y, 8, restarts=run.size(20, 1)))
        compare(f"8 cubic knots, n = {len(x):,}", "baseline", ours, f"RSS {ours[0].rss / rss:.5f}", taken)

    x, y = large
    work, ours = f"8 linear knots, n = {len(x):,}", _ours(run, x, y, n_knots=8, degree=1)
    for name, fast in run.each([("pwlf `fitfast`", True), ("pwlf `fit`", False)], "pwlf"):
        if not peers.installed("pwlf"):
            rows.append([work, name, NOT_RUN])
            continue
        rss, taken = timed(lambda _: peers.pwlf(x, y, 8, fast))
        compare(work, name, ours, f"RSS {ours[0].rss / rss:.5f}", taken)

    work, ours = f"free count, n = {len(x):,}", _ours(run, x, y)
    smoothers = {"`make_smoothing_spline`": lambda _: interpolate.make_smoothing_spline(x, y)(x)}
    if peers.installed("pygam"):
        smoothers["pyGAM `gridsearch`"] = lambda _: peers.pygam(x, y)
    else:
        rows.append([work, "pyGAM `gridsearch`", NOT_RUN])
    for name, smoother in smoothers.items():
        fitted, taken = timed(smoother, run.size(5, 1))
        compare(work, name, ours, f"ASE {ase(ours[0](x), bump(x)) / ase(fitted, bump(x)):.2f}", taken)
    header = [
        "work",
        "peer",
        "its time",
        "ours",
        "one thread",
        "speed-up",
        "on one thread",
        "ours over theirs",
    ]
    run.table("speed", header, rows)


def limits(run):
    x, y = bump_problem(2000).samples(1, 0)[0]
    objective, rng, rows = Objective(merge_ties(x, y, np.ones(len(x))), Term(Space(3)), 0), np.random.default_rng(0), []
    advance, join = objective.scorer.code
    for count in (8, 40):
        sets = np.array([objective.inward(np.sort(rng.uniform(-2, 2, count))) for _ in range(run.size(20_000, 8))])
        taken = timed(lambda _: objective.scores(sets), 9)[1] / len(sets)
        operations = count * advance.operations + join.operations
        estimate = f"{operations / 4 / OPERATIONS_PER_SECOND * 1e9:.0f} ns for {operations:,} operations"
        rows.append([f"one cubic candidate, {count} knots", f"{taken * 1e9:.0f} ns", estimate])
    arithmetic = [
        line for line in advance.assembly().splitlines() if any(op in line for op in ("mul", "fma", "fnma", "fms"))
    ]
    packed = sum("ymm" in line or "zmm" in line for line in arithmetic)
    rows.append(["multiplications that use all four lanes", f"{packed} of {len(arithmetic)}"])

    def new_process(environment):
        command = [sys.executable, "-c", FIRST_FIT]
        return lambda _: subprocess.run(command, check=True, cwd=ROOT, env=os.environ | environment)

    if not run.quick:
        with tempfile.TemporaryDirectory() as empty:
            rows.append(["first fit ever, with import", duration(timed(new_process({"NUMBA_CACHE_DIR": empty}))[1])])
    rows.append(["first fit in a new process, with import", duration(timed(new_process({}), run.size(5, 1))[1])])

    if not run.quick and os.name == "posix":
        x = np.arange(1e6)
        y = np.sin(x / 40) + 0.1 * rng.standard_normal(len(x))
        works = [
            lambda: fk.fit(x, y, n_knots=30_000),
            lambda: fk.smooth(x, y),
            lambda: fk.fit(x, y, max_error=0.5),
        ]
        waits = [_wait_after_interrupt(work, delay) for work in works for delay in (0.3, 1.0, 3.0)]
        rows.append(["longest wait after Ctrl-C, in 9 long fits of a million rows", duration(max(waits))])
    run.table("limits", ["", "measured", "estimate"], rows)


def _wait_after_interrupt(work, delay):
    timer = threading.Timer(delay, os.kill, (os.getpid(), signal.SIGINT))
    previous, due = signal.signal(signal.SIGINT, signal.default_int_handler), time.perf_counter() + delay
    timer.start()
    try:
        work()
    except KeyboardInterrupt:
        return time.perf_counter() - due
    finally:
        timer.cancel()
        signal.signal(signal.SIGINT, previous)
    raise RuntimeError("The work ended before it could be interrupted.")
