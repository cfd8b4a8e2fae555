"""A result as plain JSON values, and back."""

import math
import sys
from typing import Any

import numpy as np

from .._base.checks import MAX_DEGREE, one_of, real, whole
from .._base.text import printable
from .._data.axis import KINDS, SECONDS, Axis
from .._data.survey import LARGEST
from .._data.zones import is_zone
from .._inference.grounds import Kept, NoiseFigures
from .._inference.posterior import Posterior
from .._inference.predictive import SCORES, Predictive
from .._model.constraints.shapes import SHAPES
from .._model.criteria import CRITERIA
from .._model.losses.families import FAMILIES, Tweedie
from .._noise.power import LOWEST
from .._search.rules import RULES
from .._search.settings import SEARCHES
from .._spline.curve import Basis, Curve
from .._spline.penalties import PENALTIES
from .._spline.table import EXTRAPOLATIONS
from .record import LINK_OF, Record
from .resampled import Resampled


def encoded(record: Record, kept: Kept) -> dict[str, Any]:
    axis = record.axis
    return {
        **_encoded_curve(record.curve),
        # The origin is text, since many JSON libraries round integers past 2⁵³.
        "axis": axis._asdict() | {"origin": str(axis.origin)},
        **{name: value for name, value in vars(record).items() if name not in ("curve", "axis", "criteria", "bounds")},
        "bounds": [finite(bound) for bound in record.bounds],
        "candidates": [[kind, finite(score)] for kind, score in record.candidates.items()],
        "criteria": [[count, finite(value)] for count, value in record.criteria.items()],
        **{name: finite(value) for name, value in kept.figures._asdict().items()},
        "bands": _encoded_bands(kept.known),
    }


def finite(value: float) -> float | None:
    return value if math.isfinite(value) else None


def decoded(body: dict[str, Any]) -> tuple[Record, Kept]:
    """A key that version 1 lacks has the value that every fit had then."""
    (x_label, y_label), curve = body["labels"], _curve(body)
    require(curve.c.ndim == 1, "its knots and coefficients don't make a spline")
    axis = _axis(body["axis"], curve)
    penalty = one_of(body["penalty"], "penalty", (None, *PENALTIES))
    left, right = (
        tuple((real(at, "turns"), finite_number(slope, "turns")) for at, slope in end)
        for end in body.get("turns", ((), ()))
    )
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
        added=tuple(finite_number(knot, "added") for knot in body["added"]),
        fixed=tuple(finite_number(knot, "fixed") for knot in body.get("fixed", ())),
        loss=one_of(body.get("loss", "squared_error"), "loss", tuple(LINK_OF)),
        quantile=None if body.get("quantile") is None else real(body["quantile"], "quantile", below=1.0),
        power=decoded_power(body),
        turns=(left, right),
        shapes=tuple(one_of(shape, "shapes", SHAPES) for shape in body.get("shapes", ())),
        bounds=(-math.inf if least is None else float(least), math.inf if most is None else float(most)),
        criterion=one_of(body["criterion"], "criterion", (None, *CRITERIA)),
        candidates={
            printable(kind): math.inf if score is None else real(score, "candidates")
            for kind, score in body.get("candidates", ())
        },
        criteria={int(count): math.inf if value is None else float(value) for count, value in body["criteria"]},
    )
    require(record.bounds[0] <= record.bounds[1], "its bounds are out of order")
    require((record.quantile is None) != (record.loss == "quantile"), "its loss and quantile don't match")
    require(
        np.isin(record.added + record.fixed, curve.basis.knots).all(),
        "its added or fixed knots are not among its knots",
    )
    record.graph()
    figures = (*(body[name] for name in ("sigma", "sigma_model_free", "correlation")), body.get("r2"))
    bands = body.get("bands", {})
    known = {method: _band(bands[band] if band == "search" else band, method, record) for method, band in bands.items()}
    return record, Kept(NoiseFigures(*(math.nan if value is None else float(value) for value in figures)), known)


def require(holds: Any, otherwise: str) -> None:
    if not holds:
        raise ValueError(f"{otherwise}.")


def finite_number(value: Any, name: str) -> float:
    return real(value, name, -sys.float_info.max)


def _axis(body: dict[str, Any], curve: Curve) -> Axis:
    axis = Axis(**body)
    kind = one_of(axis.kind, "kind", tuple(KINDS.values()))
    one_of(axis.unit, "unit", (None,) if kind == "numbers" else tuple(SECONDS))
    axis = axis._replace(origin=whole(int(axis.origin), "origin", -(2**63), 2**64), utc=bool(axis.utc))
    if axis.own is not None:
        least, greatest = (round(real(offset, "own", -SECONDS["day"], SECONDS["day"])) for offset in axis.own)
        axis = axis._replace(own=(least, greatest))
    if axis.zone is None:
        require(not (axis.local or axis.own), "its local clock has no time zone")
    else:
        require(kind == "dates" and is_zone(axis.zone), f"its time zone {axis.zone!r} is not known")
    require(axis.period is None or curve.basis.ends == (0, real(axis.period, "period")), "its ends are not a period")
    with np.errstate(all="ignore"):
        require(kind == "numbers" or not np.isnat(axis.values(np.array(curve.basis.ends))).any(), "its dates overflow")
    return axis


def encoded_basis(basis: Basis) -> dict[str, Any]:
    return {"degree": basis.degree, "ends": basis.ends, "knots": basis.knots.tolist()}


def decoded_basis(body: dict[str, Any]) -> Basis:
    low, high = map(float, body["ends"])
    basis = Basis.on(np.array(body["knots"], float), (low, high), whole(body["degree"], "degree", 0, MAX_DEGREE))
    inside = low < high and (np.diff(basis.t) >= 0).all() and ((basis.knots > low) & (basis.knots < high)).all()
    require(inside and np.abs(basis.t).max() < LARGEST**2, "its knots and coefficients don't make a spline")
    return basis


def _encoded_curve(curve: Curve) -> dict[str, Any]:
    return encoded_basis(curve.basis) | {"coefficients": curve.c.tolist()}


def _curve(body: dict[str, Any]) -> Curve:
    basis, c = decoded_basis(body), np.array(body["coefficients"], float)
    is_whole = c.shape[:1] == (basis.size,) and c.ndim <= 2 and c.size and np.abs(c).max() < LARGEST**2
    require(is_whole, "its knots and coefficients don't make a spline")
    return Curve(basis, c)


def encoded_noise(noise: Predictive) -> dict[str, Any]:
    arrays = {name: getattr(noise, name).tolist() for name in ("places", "shape", "errors")}
    return arrays | {"variance": float(noise.variance), "on_link": noise.family is not None}


def decoded_power(body: dict[str, Any]) -> float | None:
    return real(body["power"], "power", LOWEST, below=2.0) if body.get("loss") == "tweedie" else None


def decoded_noise(body: dict[str, Any], loss: str, power: float | None) -> Predictive:
    places, shape, errors = (
        np.array(values, float) for values in (body["places"], body["shape"], body.get("errors", SCORES))
    )
    is_profile = places.ndim == 1 and places.shape == shape.shape and len(places) and (np.diff(places) >= 0).all()
    require(is_profile and np.isfinite([places, shape]).all() and (shape >= 0).all(), "a band's noise is not a profile")
    require(errors.shape == SCORES.shape and (np.diff(errors) >= 0).all(), "a band's errors are not quantiles")
    family = Tweedie(power) if power else FAMILIES[loss] if body["on_link"] else None
    return Predictive(real(body["variance"], "variance"), places, shape, family, errors)


def _encoded_bands(known: dict[str, Posterior]) -> dict[str, Any]:
    """Where the count was given, its posterior is the search's, and only names that."""
    return {
        method: "search" if method == "count" and one is known.get("search") else _encoded_band(one)
        for method, one in known.items()
    }


def _encoded_band(known: Posterior) -> dict[str, Any]:
    resampled = ("by_percentile", "chosen", "seam", "widening") if isinstance(known, Resampled) else ()
    return {
        "curve": _encoded_curve(known.curve),
        "draws": [_encoded_curve(draw) for draw in known.draws],
        **encoded_noise(known.noise),
        **{name: getattr(known, name) for name in ("freedom", *resampled)},
    }


def _band(body: dict[str, Any], method: str, record: Record) -> Posterior:
    draws, noise = [_curve(draw) for draw in body["draws"]], decoded_noise(body, record.loss, record.power)
    parts = _curve(body["curve"]), draws, real(body["freedom"], "freedom"), noise
    known, basis = Posterior(*parts), parts[0].basis
    if "widening" in body:
        seam, widening = (real(body[name], name) for name in ("seam", "widening"))
        known = Resampled(*parts, bool(body["by_percentile"]), bool(body["chosen"]), seam, widening)
    require(known.curve.c.ndim == 1 and basis.ends == record.curve.basis.ends, "a band is for another curve")
    require(known.count > 1 and known.freedom > 0, "a band has too few draws")
    if one_of(method, "bands", ("search", "count", "held")) == "count":
        alike = all((draw.basis.degree, draw.basis.size) == (basis.degree, basis.size) for draw in known.draws)
        require(alike, "the draws of its knots differ in number")
    return known
