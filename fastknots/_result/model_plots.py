"""The picture of an additive model: a panel for each feature and each pair."""

from __future__ import annotations

from typing import Any

import numpy as np

from .._base.arrays import Floats
from .._base.text import printable
from .._data.axis import Axis
from .._inference.joint import JointGrounds
from .._inference.joint_figures import JointDraws, KeptJoint
from .._model.parts import Crossed, Within
from .deviations import reaches
from .effects import level_text
from .places import placer
from .plots import CURVE, DATA, OUTLIERS, labelled_axes, pyplot
from .prediction import Prediction

# Marks in a rug, and the levels of a factor that get a label each.
RUG, LABELLED = 500, 24
# Characters of a level's label, and of all labels before they are turned.
LABEL_LENGTH, LINE_LENGTH = 24, 36
# Places along a group's curve, and along each side of a heat map.
POINTS, CELLS = 300, 80
# Up to so many groups get a band each, and up to that many a legend.
BANDED, NAMED = 4, 12
_AS_TEXT: dict[str, Any] = {"parse_math": False, "usetex": False}


def plot(model: Prediction, behind: JointGrounds | KeptJoint, level: float | None) -> np.ndarray:
    """level: that of the bands, if there are any."""
    parts, pairs = model._parts, model._figures["pairs"]
    axes = _grid(len(model.features) + len(pairs))
    joint = behind.draws() if level and behind.effects else None
    for name, ax in zip(model.features, axes):
        ax.axhline(0, color=DATA, lw=0.6, zorder=0)
        if name in parts.curves:
            _curve(model, name, ax, level or False, behind.rug(name))
        else:
            _levels(model, name, ax, joint, level or 0.0)
    for pair, ax in zip(pairs, axes[len(model.features) :]):
        if Crossed(*pair) in parts.surfaces:
            _heat_map(model, pair, ax, behind.scatter(pair, RUG))
        else:
            _groups(model, parts.of_pair(pair), ax, joint, level or 0.0)
    return axes


def _grid(count: int) -> np.ndarray:
    """That many axes, in rows. Each has a scale of its own, so that one wide band flattens no other."""
    across = min(int(np.ceil(np.sqrt(count))), 4)
    down = -(-count // across)
    axes = pyplot().subplots(down, across, squeeze=False, figsize=(4 * across, 3 * down), layout="constrained")[1]
    for spare in axes.flat[count:]:
        spare.remove()
    return axes.ravel()[:count]


def _curve(model: Prediction, name: Any, ax: Any, band: bool | float, x: Floats) -> None:
    """With some of the rows' x as a rug."""
    term = model._parts.curves[name]
    term.plot(ax, band=band).legend().remove()
    some = x[np.unique(np.linspace(0, len(x) - 1, min(len(x), RUG)).astype(int))]
    place = placer(term._axis, term._curve.basis.ends, ax)
    ax.vlines(place(some), 0, 0.04, transform=ax.get_xaxis_transform(), colors=DATA, lw=0.5, alpha=0.6)
    if name in model.missing_effects:
        line = ax.axhline(model.missing_effects[name], color=OUTLIERS, ls="--")
        ax.legend([line], ["missing"], fontsize="small")


def _levels(model: Prediction, name: Any, ax: Any, joint: JointDraws | None, level: float) -> None:
    """Many levels come in order of their effects, with no labels."""
    effects = model._parts.factors[name]
    values, places, is_labelled = np.array(list(effects.values())), np.arange(len(effects)), len(effects) <= LABELLED
    order = places if is_labelled else np.argsort(values)
    if joint:
        below, above = reaches(model._parts, joint, {name: order}, [name], level)
        ax.vlines(
            places, values[order] - below, values[order] + above, colors=CURVE, alpha=0.6 if is_labelled else 0.25
        )
    ax.plot(values[order], "o", color=CURVE, ms=5 if is_labelled else 1.5)
    ax.set_xlim(-0.5, len(values) - 0.5)
    ax.set_xlabel(printable(name) + ("" if is_labelled else f" ({len(values):,} levels, by effect)"), **_AS_TEXT)
    if is_labelled:
        _label_levels(ax.xaxis, list(effects))


def _label_levels(axis: Any, levels: list[Any]) -> None:
    texts, turned = [level_text(level)[:LABEL_LENGTH] for level in levels], dict[str, Any]()
    if axis.axis_name == "x" and len(texts) * max(map(len, texts)) > LINE_LENGTH:
        turned = {"rotation": 45 if len(texts) <= 12 else 90, "ha": "right", "rotation_mode": "anchor"}
    axis.set_ticks(range(len(texts)), texts, **_AS_TEXT, **turned)


def _groups(model: Prediction, curves: list[Within], ax: Any, joint: JointDraws | None, level: float) -> None:
    """Each level's whole curve over its own range: the two main effects, and what it adds."""
    parts, name, factor = model._parts, curves[0].name, curves[0].factor
    main, labels, lines = parts.curves[name], list(parts.factors[factor]), []
    labelled_axes(main._record, ax, main._record.labels[1])
    place = placer(main._axis, main._curve.basis.ends, ax)
    for own in curves:
        basis, names = parts.curves[own]._curve.basis, [name, factor, own]
        knots = np.append(basis.knots, main._curve.basis.knots).clip(*basis.ends)
        x = np.union1d(np.linspace(basis.ends[0], basis.ends[1], POINTS), [knots, np.nextafter(knots, -np.inf)])
        inputs = {name: x, factor: np.full(len(x), own.place)}
        lines += ax.plot(place(x), values := model._added_up(inputs, names))
        if joint and len(curves) <= BANDED:
            below, above = reaches(parts, joint, inputs, names, level)
            ax.fill_between(place(x), values - below, values + above, color=lines[-1].get_color(), alpha=0.2, lw=0)
    ax.set_title(f"by {printable(factor)}", fontsize="medium", **_AS_TEXT)
    if len(curves) <= NAMED:
        legend = ax.legend(lines, ["level"] * len(lines), fontsize="small", ncols=1 + (len(lines) > 5))
        for text, own in zip(legend.get_texts(), curves):
            text.set(text=level_text(labels[own.place])[:LABEL_LENGTH], **_AS_TEXT)


def _heat_map(model: Prediction, pair: tuple[Any, Any], ax: Any, rows: Floats) -> None:
    """With some of the rows as dots, since a surface says little where there are none."""
    surface = model._parts.surfaces[Crossed(*pair)]
    each = list(zip(surface._sides, surface._tensor))
    grids = [
        np.linspace(*basis.ends, 2 * CELLS + 1)[1::2] if isinstance(side, Axis) else np.arange(float(len(side)))
        for side, basis in each
    ]
    values = surface._design(*map(np.ravel, np.meshgrid(*grids))) @ surface._c
    places = [placer(side, basis.ends, ax) if isinstance(side, Axis) else np.asarray for side, basis in each]
    top, shown = np.abs(values).max() or 1.0, (place(grid) for place, grid in zip(places, grids))
    mesh = ax.pcolormesh(*shown, values.reshape(len(grids[1]), -1), cmap="RdBu_r", vmin=-top, vmax=top, rasterized=True)
    ax.figure.colorbar(mesh, ax=ax)
    for name, (side, _), axis in zip(pair, each, (ax.xaxis, ax.yaxis)):
        axis.set_label_text(printable(name), **_AS_TEXT)
        if not isinstance(side, Axis):
            _label_levels(axis, side)
    if isinstance(surface._sides[0], Axis):
        ax.plot(*(place(x) for place, x in zip(places, rows)), ".", color="0.2", ms=1, alpha=0.4)
