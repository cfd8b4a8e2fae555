"""A result as plain JSON values, and back."""

import math
from typing import Any

import numpy as np

from .._base.checks import MAX_DEGREE, one_of, real, whole
from .._data.axis import KINDS, SECONDS, Axis
from .._inference.grounds import Kept, NoiseFigures
from .._inference.uncertainty import Uncertainty
from .._model.constraints.shapes import SHAPES
from .._model.criteria import CRITERIA
from .._search.rules import RULES
from .._search.settings import SEARCHES
from .._spline.curve import Basis, Curve
from .._spline.penalties import PENALTIES
from .._spline.table import EXTRAPOLATIONS
from .record import FAMILIES, LINK_OF, Record

_KNOT_STEPS = 2.0**40
_BAND_FIGURES = ("variance", "freedom", "seam", "widening")


def encoded(record: Record, kept: Kept) -> dict[str, Any]:
    axis = record.axis
    return {
        **_encoded_curve(record.curve),
        # The origin is text, since many JSON libraries round integers past 2⁵³.
        "axis": axis._asdict() | {"origin": str(axis.origin)},
        **{name: value for name, value in vars(record).items() if name not in ("curve", "axis", "criteria", "bounds")},
        "bounds": [finite(bound) for bound in record.bounds],
        "criteria": [[count, finite(value)] for count, value in record.criteria.items()],
        **{name: finite(value) for name, value in kept.figures._asdict().items()},
        "bands": {method: _encoded_band(known) for method, known in kept.known.items()},
    }


def finite(value: float) -> float | None:
    return value if math.isfinite(value) else None


def decoded(body: dict[str, Any]) -> tuple[Record, Kept]:
    """A key that version 1 lacks has the value that every fit had then."""
    (x_label, y_label), axis = body["labels"], Axis(**body["axis"])
    axis = axis._replace(origin=whole(int(axis.origin), "origin", -(2**63), 2**64))
    curve = _curve(body)
    if curve.c.ndim != 1:
        raise ValueError("its knots and coefficients don't make a spline.")
    one_of(
        axis.unit,
        "unit",
        (None,) if one_of(axis.kind, "kind", tuple(KINDS.values())) == "numbers" else tuple(SECONDS),
    )
    penalty = one_of(body["penalty"], "penalty", (None, *PENALTIES))
    left, right = (tuple((real(at, "turns"), float(slope)) for at, slope in end) for end in body.get("turns", ((), ())))
    least, most = body.get("bounds", (None, None))
    record = Record(
        curve=curve,
        axis=axis,
        labels=(str(x_label), str(y_label)),
        method=one_of(body["method"], "method", (*SEARCHES, *RULES, "given", "shared", "smooth", "term")),
        natural=bool(body.get("natural", False)),
        penalty=penalty,
        lam=real(body["lam"], "lam") if penalty else None,
        extrapolate=one_of(body["extrapolate"], "extrapolate", EXTRAPOLATIONS),
        n=whole(body["n"], "n", 2, math.inf),
        n_dropped=whole(body["n_dropped"], "n_dropped", 0, math.inf),
        rss=real(body["rss"], "rss"),
        edf=real(body["edf"], "edf"),
        added=tuple(map(float, body["added"])),
        loss=one_of(body.get("loss", "squared_error"), "loss", tuple(LINK_OF)),
        quantile=None if body.get("quantile") is None else real(body["quantile"], "quantile", below=1.0),
        turns=(left, right),
        shapes=tuple(one_of(shape, "shapes", SHAPES) for shape in body.get("shapes", ())),
        bounds=(-math.inf if least is None else float(least), math.inf if most is None else float(most)),
        criterion=one_of(body["criterion"], "criterion", (None, *CRITERIA)),
        criteria={int(count): math.inf if value is None else float(value) for count, value in body["criteria"]},
    )
    figures = (*(body[name] for name in ("sigma", "sigma_model_free", "correlation")), body.get("r2"))
    known = {method: _band(band, record) for method, band in body.get("bands", {}).items()}
    return record, Kept(NoiseFigures(*(math.nan if value is None else float(value) for value in figures)), known)


def _encoded_curve(curve: Curve) -> dict[str, Any]:
    basis = curve.basis
    return {"degree": basis.degree, "ends": basis.ends, "knots": basis.knots.tolist(), "coefficients": curve.c.tolist()}


def _curve(body: dict[str, Any]) -> Curve:
    (low, high), c = map(float, body["ends"]), np.array(body["coefficients"], float)
    basis = Basis.on(np.array(body["knots"], float), (low, high), whole(body["degree"], "degree", 0, MAX_DEGREE))
    inside = low < high and (np.diff(basis.t) >= 0).all() and ((basis.knots > low) & (basis.knots < high)).all()
    if not (inside and c.shape[:1] == (basis.size,) and np.isfinite(c).all() and np.isfinite(basis.t).all()):
        raise ValueError("its knots and coefficients don't make a spline.")
    return Curve(basis, c)


def _blurred(draw: Curve) -> Curve:
    """A resampled knot often rests on a row, whose x the file must not give away."""
    (low, high), basis = draw.basis.ends, draw.basis
    knots = low + (np.floor((basis.knots - low) / (high - low) * _KNOT_STEPS) + 0.5) / _KNOT_STEPS * (high - low)
    inside = np.clip(knots, np.nextafter(low, high), np.nextafter(high, low))
    return Curve(Basis.on(inside, basis.ends, basis.degree), draw.c) if draw.c.ndim == 1 else draw


def _encoded_band(known: Uncertainty) -> dict[str, Any]:
    return {
        "curve": _encoded_curve(known.curve),
        "draws": [_encoded_curve(_blurred(draw)) for draw in known.draws],
        "places": known.places.tolist(),
        "shape": known.shape.tolist(),
        "by_percentile": known.by_percentile,
        "chosen": known.chosen,
        "on_link": known.family is not None,
        **{name: float(getattr(known, name)) for name in _BAND_FIGURES},
    }


def _band(body: dict[str, Any], record: Record) -> Uncertainty:
    figures: dict[str, Any] = {name: real(body[name], name) for name in _BAND_FIGURES}
    return Uncertainty(
        curve=_curve(body["curve"]),
        draws=[_curve(draw) for draw in body["draws"]],
        places=np.array(body["places"], float),
        shape=np.array(body["shape"], float),
        by_percentile=bool(body["by_percentile"]),
        chosen=bool(body["chosen"]),
        family=FAMILIES[record.loss] if body["on_link"] else None,
        **figures,
    )
