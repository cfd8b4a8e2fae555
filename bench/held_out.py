"""Held-out error on real data: curves beside mgcv, and tables beside the explainable boosting machine."""

import warnings
from functools import partial

import numpy as np
from scipy.special import kl_div

import fastknots as fk

from . import mgcv, peers
from .run import NOT_RUN, duration, timed

FAMILIES = {"squared_error": "gaussian", "binomial": "binomial", "poisson": "quasipoisson"}
# mgcv's default basis, and a larger one.
BASES = ("tp", 10), ("cr", 30)
# The least mean or chance that a prediction counts as.
LEAST = 1e-6


def deviance(y, guess, loss):
    if loss == "binomial":
        return -2 * np.log(np.maximum(np.where(y, guess, 1 - guess), LEAST)).mean()
    return 2 * kl_div(y, np.maximum(guess, LEAST)).mean() if loss == "poisson" else np.mean((y - guess) ** 2)


def _geometric(values):
    return np.exp(np.log(values).mean(axis=0))


def real(run):
    """The files of --models: the root of the deviance in ten folds, which interleave along x."""
    listed, rows, every = run.listed(run.options.models) if mgcv.version() else [], [], []
    for loss, family in FAMILIES.items():
        errors = []
        for name in run.each([one["name"] for one in listed if one["task"] == loss], loss):
            x, y = run.data(name, run.options.models)
            x, y, fold = x[order := np.argsort(x, kind="stable")], y[order], np.arange(len(x)) % 10
            samples, places = zip(*(((x[fold != k], y[fold != k]), x[fold == k]) for k in range(10)))
            guesses = [[make(*one, loss=loss)(at) for one, at in zip(samples, places)] for make in (fk.fit, fk.smooth)]
            guesses += [mgcv.predictions(samples, places, basis, k, family) for basis, k in BASES]
            truth = y[np.argsort(fold, kind="stable")]
            errors.append([deviance(truth, np.concatenate(each), loss) ** 0.5 for each in guesses])
        rows += _beside_mgcv(loss, errors)
        every += errors
    header = [
        "loss",
        "sets",
        "call",
        "over mgcv: mean",
        "median",
        "worst",
        "over mgcv with 30: mean",
        "median",
        "worst",
    ]
    run.table("real", header, [*_beside_mgcv("all", every), *rows] or [[NOT_RUN]])


def _beside_mgcv(label, errors):
    rows, errors = [], np.array(errors)
    for i, call in enumerate(["`fit`", "`smooth`"] if len(errors) else []):
        ratios = (errors[:, [i]] / errors[:, 2:]).T
        rows.append(
            [label, len(errors), call, *(f"{f(one):.2f}" for one in ratios for f in (_geometric, np.median, max))]
        )
    return rows


def tables(run):
    """The files of --tables, in five folds."""
    rows, figures = [], []
    for listed in run.each(run.listed(run.options.tables) if peers.installed("interpret") else [], "tables"):
        import pandas as pd

        table, loss = pd.read_csv(run.options.tables / f"{listed['name']}.csv"), listed["loss"]
        y = table.pop("y").to_numpy(float)
        makers = [
            partial(make, loss=loss) for make in (partial(fk.additive, interactions="auto"), fk.additive, peers.ebm)
        ]
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            if not rows:  # Its worker processes start once.
                peers.ebm(table, y, loss)
            (paired, taken, models), (plain, _, _), (theirs, their_time, _) = (
                _in_folds(make, table, y, loss) for make in makers
            )
        pairs = np.mean([sum(isinstance(name, tuple) for name in model.terms) for model in models])
        figures.append([paired / theirs, paired / plain, taken, their_time, taken / their_time])
        rows.append([listed["name"], len(y), pairs, *_cells(figures[-1])])
    if rows:
        sums = np.sum(figures, axis=0)
        rows.append(["geometric mean", "", "", *_cells(_geometric(figures))])
        rows.append(["all together", "", "", "", "", duration(sums[2]), duration(sums[3]), sums[2] / sums[3]])
    header = [
        "table",
        "rows",
        "pairs found",
        "deviance over EBM's",
        "over ours without pairs",
        "time",
        "EBM's",
        "ratio",
    ]
    run.table("tables", header, rows or [[NOT_RUN]])


def _cells(figures):
    return f"{figures[0]:.3f}", f"{figures[1]:.3f}", duration(figures[2]), duration(figures[3]), figures[4]


def _in_folds(make, table, y, loss):
    """The held-out deviance, the mean time of a fit, and the models."""
    fold, guess = np.arange(len(y)) % 5, np.empty(len(y))
    models, times = zip(*(timed(lambda _: make(table[fold != k], y[fold != k])) for k in range(5)))
    for k, model in enumerate(models):
        guess[fold == k] = model(table[fold == k])
    return deviance(y, guess, loss), np.mean(times), models
