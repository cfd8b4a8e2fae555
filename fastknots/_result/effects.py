"""An additive model's effects, as columns and as text."""

from __future__ import annotations

from typing import Any

import numpy as np

from .._base.text import printable
from .._inference.joint_figures import Contrasts, Effects
from .._inference.posterior import student
from .prediction import Prediction

COLUMNS = ("term", "level", "estimate", "lower", "upper", "edf", "pvalue")
# Levels of a factor that a summary lists.
LISTED = 12
_NONE = np.full(1, np.nan)


def table(model: Prediction, effects: Effects, level: float) -> dict[str, Any]:
    each = [_rows(model, name, effects, level) for name in model.features]
    columns = {name: [value for rows in each for value in rows[i]] for i, name in enumerate(COLUMNS)}
    return {name: values if name in COLUMNS[:2] else np.array(values) for name, values in columns.items()}


def _rows(model: Any, name: Any, effects: Effects, level: float) -> tuple[Any, ...]:
    """The estimate is the model's own, and the limits are the posterior's. A feature that is constant has neither."""
    from scipy.special import stdtr

    means, errors, freedom, edf, pvalue = effects.contrasts.get(name, Contrasts(_NONE[:0], _NONE[:0], 1.0, 0.0, np.nan))
    levels, estimates = [None], means
    if name not in model.terms:
        levels, own = list(model._factors[name]), np.array(list(model._factors[name].values()))
        estimates = own - own[0]
    elif name not in model.left_out:
        edf, estimates = model.terms[name].edf, np.full(len(means), model._slope(name))
    if not len(means):
        return [name], levels, _NONE, _NONE, _NONE, [edf], [pvalue]
    half = student(freedom, level) * errors
    pvalues = 2 * stdtr(freedom, -np.abs(means) / np.where(errors > 0, errors, np.nan))
    lower, upper = np.minimum(means, estimates) - half, np.maximum(means, estimates) + half
    return (
        [name] * len(means),
        levels,
        estimates,
        lower,
        upper,
        [edf] * len(means),
        pvalues if np.isnan(pvalue) else [pvalue],
    )


def summary(model: Any, effects: Effects | None) -> str:
    lines = {
        "Rows": f"{model.n:,} fitted, {model.n_dropped:,} dropped for missing values",
        "Loss": f"{model.loss}, {model.link} link",
        "Deviance": f"{model.rss:.6g}",
        "Effective df": f"{model.edf:.4g}",
        "Intercept": f"{model.intercept:.6g}",
    }
    if effects and model.link != "identity":
        lines["Dispersion"] = f"{effects.dispersion:.4g}"
    elif effects and model.loss == "squared_error":
        lines["Noise sd"] = f"{model.sigma:.4g}"
    if effects and effects.correlation:
        lines["Correlation"] = f"{effects.correlation:.2g} at lag 1"
    cells = [["", "", "estimate", "95% interval", "p-value"]] if effects else []
    for name in model.features:
        rows = list(zip(*_rows(model, name, effects, 0.95))) if effects else []
        is_factor = name not in model.terms
        cells.append(
            [
                printable(name),
                _described(model, name, bool(rows)),
                *(_figures(*rows[0][2:]) if rows and not is_factor else [""] * 3),
            ]
        )
        if is_factor:
            cells += [["", "  " + printable(row[1]), *_figures(*row[2:])] for row in rows[:LISTED]]
            cells += [["", f"  and {len(rows) - LISTED:,} more", "", "", ""]] * (len(rows) > LISTED)
    widths = [max(len(cell) for cell in column) + 2 for column in zip(*cells)]
    widths[0] = max(widths[0], len("Effective df  "))
    terms = ["".join(cell.ljust(width) for cell, width in zip(row, widths)).rstrip() for row in cells]
    return "\n".join(["Additive model", *(name.ljust(widths[0]) + text for name, text in lines.items()), "", *terms])


def _figures(estimate: float, lower: float, upper: float, edf: float, pvalue: float) -> list[str]:
    tested = "" if np.isnan(pvalue) else "<0.0001" if pvalue < 1e-4 else f"{pvalue:.2g}"
    return [
        "" if np.isnan(estimate) else f"{estimate:.4g}",
        f"{lower:.4g} to {upper:.4g}" if lower < upper else "",
        tested,
    ]


def _described(model: Any, name: Any, has_figures: bool) -> str:
    if name not in model.terms:
        return f"factor with {len(model._factors[name])} levels" + ", shrunk" * (name in model._figures["shrunk"])
    term = model.terms[name]
    if name in model.left_out:
        return "left out"
    if term.degree == 1 and not len(term.knots):
        return "line" if has_figures else f"line with slope {model._slope(name):.4g}"
    return f"degree {term.degree}, {len(term.knots)} knots, {term.edf:.3g} effective df"
