"""An additive model's effects, as columns and as text."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from .._base.text import printable
from .._inference.joint_figures import Contrasts, Effects
from .._inference.posterior import student
from .._model.parts import Crossed, Missing, Within
from .prediction import Prediction
from .report import loss_text

COLUMNS = ("term", "level", "estimate", "lower", "upper", "edf", "pvalue")
# Levels of a factor that a summary lists.
LISTED = 12
# The level of the rows whose value is missing.
MISSING = "(missing)"
_NONE = np.full(1, np.nan)


def level_text(level: Any) -> str:
    return MISSING if level is None else printable(level)


def table(model: Prediction, effects: Effects, level: float) -> dict[str, Any]:
    each = [_rows(model, term, part, effects, level) for term, part in _listed(model)]
    columns = {name: [value for rows in each for value in rows[i]] for i, name in enumerate(COLUMNS)}
    return {name: values if name in COLUMNS[:2] else np.array(values) for name, values in columns.items()}


def _listed(model: Prediction) -> Iterator[tuple[Any, Any]]:
    """Each feature or pair, with each part of its term."""
    for name in model.features:
        yield from ((name, part) for part in (name, Missing(name)) if part == name or part in model._parts.factors)
    for pair in model._figures["pairs"]:
        yield from ((pair, part) for part in model._parts.of_pair(pair))


def _rows(model: Prediction, name: Any, part: Any, effects: Effects, level: float) -> tuple[Any, ...]:
    """The estimate is the model's own, and the limits are the posterior's. A feature that is constant has neither."""
    from scipy.special import stdtr

    _, curves, factors, surfaces = model._parts
    means, errors, freedom, edf, pvalue = effects.contrasts.get(part, Contrasts(_NONE[:0], _NONE[:0], 1.0, 0.0, np.nan))
    levels, estimates = [_level_of(model, part)], means
    if isinstance(part, Missing):
        means, errors, estimates = means[1:], errors[1:], np.array([factors[part][True]])
    elif part in factors:
        levels, own = [MISSING if one is None else one for one in factors[part]], np.array(list(factors[part].values()))
        estimates = own - own[0]
    elif part in surfaces:
        edf = surfaces[part].edf
    elif curves[part].edf:
        edf, estimates = curves[part].edf, np.full(len(means), model._slope(part))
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


def _level_of(model: Prediction, part: Any) -> Any:
    level = list(model._parts.factors[part.factor])[part.place] if isinstance(part, Within) else None
    return MISSING if level is None and isinstance(part, Within | Missing) else level


def summary(model: Any, effects: Effects | None) -> str:
    lines = {
        "Rows": f"{model.n:,} fitted, {model.n_dropped:,} dropped for missing values",
        "Loss": loss_text(model.loss, model.power),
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
    named = set()
    for name, part in _listed(model):
        rows = list(zip(*_rows(model, name, part, effects, 0.95))) if effects else []
        is_factor = part == name and part in model._parts.factors
        label = " by ".join(map(printable, name)) if isinstance(part, Crossed | Within) else printable(name)
        figures = _figures(*rows[0][2:]) if rows and not is_factor else [""] * 3
        cells.append([label * (name not in named), _described(model, part, effects), *figures])
        named.add(name)
        if is_factor:
            shown = 0 if name in model._figures["shrunk"] and len(rows) > LISTED else LISTED
            cells += [["", "  " + printable(row[1]), *_figures(*row[2:])] for row in rows[:shown]]
            cells += [["", f"  and {len(rows) - LISTED:,} more", "", "", ""]] * (len(rows) > shown > 0)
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


def _described(model: Prediction, part: Any, effects: Effects | None) -> str:
    _, curves, factors, surfaces = model._parts
    if isinstance(part, Missing):
        return MISSING + f" with effect {factors[part][True]:.4g}" * (not effects)
    if part in surfaces:
        return f"{'cells' if part.first in factors else 'surface'}, {surfaces[part].edf:.3g} effective df"
    if part in factors:
        sd = f" to an sd of {effects.level_sds[part]:.3g}" if effects and part in effects.level_sds else ""
        return f"factor with {len(factors[part]):,} levels" + f", shrunk{sd}" * (part in model._figures["shrunk"])
    term, label = curves[part], f"{printable(_level_of(model, part))}: " if isinstance(part, Within) else ""
    if not term.edf:
        return label + ("the main effect" if label else "left out")
    if term.degree == 1 and not len(term.knots):
        return label + ("line" if effects else f"line with slope {model._slope(part):.4g}")
    return f"{label}degree {term.degree}, {len(term.knots)} knots, {term.edf:.3g} effective df"
