"""Losses, limits, additive models and answers, on curves of the kinds that each is for."""

import tracemalloc

import numpy as np
from scipy import special, stats
from scipy.signal import lfilter

import fastknots as fk

from . import peers
from .problems import ase, doppler, peaked_wave
from .run import NOT_RUN, duration, timed


def _wave(x):
    return np.sin(2 * np.pi * x) + 0.5 * np.cos(4 * np.pi * x)


def _rising(x):
    return special.expit(25 * (x - 0.6)) + x


def _kinds(rng, x):
    """For each: the keywords, y, and the truth."""
    wave, noise = _wave(x), rng.normal(0, 0.25, len(x))
    spikes = (rng.random(len(x)) < 0.1) * rng.uniform(2, 8, len(x))
    return {
        "robust, a tenth spikes": ({"loss": "robust"}, wave + noise + spikes, wave),
        "quantile 0.9": ({"quantile": 0.9}, wave + noise * (0.5 + x), wave + 0.25 * (0.5 + x) * stats.norm.ppf(0.9)),
        "poisson": ({"loss": "poisson"}, rng.poisson(np.exp(1 + wave)), np.exp(1 + wave)),
        "binomial, 0 or 1": ({"loss": "binomial"}, rng.random(len(x)) < special.expit(wave), special.expit(wave)),
        "gamma": ({"loss": "gamma"}, rng.gamma(5, np.exp(wave) / 5), np.exp(wave)),
        "increasing": ({"shape": "increasing"}, _rising(x) + noise, _rising(x)),
        "periodic": ({"period": 1}, wave + noise, wave),
    }


def models(run):
    rng, results, methods = np.random.default_rng(2027), {}, (fk.fit, fk.smooth)
    for _ in run.each(range(30), "models"):
        x = rng.random(400)
        for name, (options, y, truth) in _kinds(rng, x).items():
            fits = [method(x, y, n_jobs=1, **options) for method in methods]
            covered = [np.mean((lower <= truth) & (truth <= upper)) for lower, upper in (fit.band(x) for fit in fits)]
            errors = [ase(fit(x), truth) for fit in (*fits, fk.smooth(x, y, n_jobs=1))]
            results.setdefault(name, []).append([*errors, *covered])
    means = {name: np.mean(values, axis=0) for name, values in results.items()}
    rows = [[name, *(mean[:2] / mean[2]), *mean[3:]] for name, mean in means.items()]
    run.table("models", ["model", "ASE over plain `smooth`'s, `fit`", "`smooth`", "coverage, `fit`", "`smooth`"], rows)

    sizes, ratios = run.size((200, 20_000, 10**6, 5 * 10**6), (200,)), {}
    for n in run.each(sizes, "times"):
        times = {}
        for x in (rng.random(n) for _ in range(run.size(10 if n < 10**6 else 3, 1))):
            for name, (options, y, truth) in _kinds(rng, x).items():
                plain = truth + rng.normal(0, 0.25, n) if "robust" in name else 1.0 * y
                pair = timed(lambda _: fk.fit(x, y, **options))[1], timed(lambda _: fk.fit(x, plain))[1]
                times.setdefault(name, []).append(pair)
        for name, pairs in times.items():
            ratios.setdefault(name, []).append(np.divide(*np.mean(pairs, axis=0)))
    header = ["`fit`'s time over least squares'", *(f"{n:,} rows" for n in sizes)]
    run.table("model-times", header, [[name, *row] for name, row in ratios.items()])


def _table(rng, n, features):
    """Neighbouring features have a correlation of 0.7, and every other one doesn't matter."""
    x = special.ndtr(lfilter([0.51**0.5], [1, -0.7], rng.standard_normal((n, features + 20)))[:, 20:])
    curves = [peaked_wave, lambda x: 3 * np.abs(x - 0.3), lambda x: 2 * x, lambda x: 3 * doppler(0.2 + 0.8 * x), _wave]
    parts = np.zeros((n, features))
    for j in range(0, features, 2):
        parts[:, j] = curves[j // 2 % len(curves)](x[:, j])
    return x, parts.sum(axis=1) + rng.normal(0, 0.5, n), parts


def _additive_figures(x, y, parts):
    model, taken = timed(lambda _: fk.additive(x, y))
    centred, features = (parts - parts.mean(axis=0)).T, x.shape[1]
    bands = {j: model.terms[j].band(x[:, j]) for j in range(0, features, 2)}
    covered = np.mean([(lower <= centred[j]) & (centred[j] <= upper) for j, (lower, upper) in bands.items()])
    return taken, sum(j % 2 for j in model.left_out) / (features // 2), covered, ase(model(x), parts.sum(axis=1))


def additive(run):
    rng, rows = np.random.default_rng(2027), []
    for n, features in run.each(
        run.size([(2000, 10), (20_000, 10), (200_000, 10), (20_000, 100)], [(300, 4)]), "sizes"
    ):
        is_compared = peers.installed("gamrs") and features <= 10
        samples = [_table(rng, n, features) for _ in range(run.size(5 if n * features <= 200_000 else 2, 1))]
        taken, left_out, covered, error = np.mean([_additive_figures(*sample) for sample in samples], axis=0)
        row = [n, features, duration(taken), _memory(lambda: fk.additive(*samples[0][:2])), left_out, covered]
        if is_compared:
            fits = [(timed(lambda _: peers.gamrs_additive(x, y)), parts.sum(axis=1)) for x, y, parts in samples]
            their_time, theirs = np.mean([(time, ase(fitted, truth)) for (fitted, time), truth in fits], axis=0)
            row += [taken / their_time, error / theirs]
        rows.append(row if is_compared else [*row, NOT_RUN])
    header = [
        "rows",
        "features",
        "time",
        "memory",
        "idle features left out",
        "coverage",
        "time over gamrs",
        "ASE over its",
    ]
    run.table("additive", header, rows)


def factors(run):
    rng, rows = np.random.default_rng(2027), []
    sizes = [(20_000, 1), (20_000, 2), (100_000, 1), (100_000, 2), (10**6, 1)]
    for n, count in run.each(run.size(sizes, [(1200, 2)]), "factors"):
        codes, x = rng.integers(n // 10, size=(count, n)), rng.random(n)
        y = _wave(x) + sum(rng.normal(size=n // 10)[own] for own in codes) + rng.normal(size=n)
        table = {"x": x} | {f"group {j}": own.astype(str) for j, own in enumerate(codes)}
        taken, memory = timed(lambda _: fk.additive(table, y))[1], _memory(lambda: fk.additive(table, y))
        rows.append([n, count, n // 10, duration(taken), memory])
    run.table("factors", ["rows", "factors", "levels of each", "time", "memory"], rows)


def _memory(work):
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return f"{peak / 1e6:.0f} MB"
