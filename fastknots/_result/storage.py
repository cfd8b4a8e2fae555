"""Saved fits: versioned JSON with the curve and its figures. docs/file-format.md describes it."""

import json
import math
import os
import secrets
import shutil
import zlib
from pathlib import Path
from typing import Any

import numpy as np

from .._base.checks import MAX_DEGREE, one_of, real, whole
from .._data.axis import KINDS, SECONDS, Axis
from .._inference.grounds import NoiseFigures
from .._model.constraints.shapes import SHAPES
from .._model.criteria import CRITERIA
from .._search.rules import RULES
from .._search.settings import SEARCHES
from .._spline.curve import Basis, Curve
from .._spline.penalties import PENALTIES
from .._spline.table import EXTRAPOLATIONS
from .record import LINK_OF, Record

FORMAT, VERSION = "fastknots", 2
MAX_BYTES = 64 << 20
# Keys whose numbers are integers. All other numbers are floats, apart from the counts in "criteria".
_INTEGERS = ("degree", "n", "n_dropped", "origin")


def write(path: str | os.PathLike[str], record: Record, noise: NoiseFigures) -> None:
    basis, axis = record.curve.basis, record.axis
    body = {
        "degree": basis.degree,
        "ends": basis.ends,
        "knots": basis.knots.tolist(),
        "coefficients": record.curve.c.tolist(),
        # The origin is text, since many JSON libraries round integers past 2⁵³.
        "axis": axis._asdict() | {"origin": str(axis.origin)},
        **{name: value for name, value in vars(record).items() if name not in ("curve", "axis", "criteria", "bounds")},
        "bounds": [_finite(bound) for bound in record.bounds],
        "criteria": [[count, _finite(value)] for count, value in record.criteria.items()],
        **{name: _finite(value) for name, value in noise._asdict().items()},
    }
    text = json.dumps({"format": FORMAT, "version": VERSION, "crc32": _checksum(body), "fit": body}, allow_nan=False)
    if len(text) > MAX_BYTES:
        raise ValueError(f"The file would be larger than the limit of {MAX_BYTES >> 20} MiB.")
    # The new file takes the old one's place only once it is whole.
    target = Path(path).resolve()
    draft = target.with_name(f".fastknots-{secrets.token_hex(6)}.tmp")
    try:
        with open(draft, "x", encoding="utf-8") as file:
            if target.exists():
                shutil.copymode(target, draft)
            file.write(text + "\n")
            file.flush()
            os.fsync(file.fileno())
        os.replace(draft, target)
    except OSError as error:
        raise type(error)(error.errno, error.strerror or str(error), os.fspath(path)) from error
    finally:
        draft.unlink(missing_ok=True)


def read(path: str | os.PathLike[str]) -> tuple[Record, NoiseFigures]:
    with open(path, "rb") as file:
        content = file.read(MAX_BYTES + 2)
    if len(content) > MAX_BYTES + 1:
        raise ValueError(f"{path} is larger than the limit of {MAX_BYTES >> 20} MiB for a saved fit.")
    try:
        document = json.loads(content)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{path} is damaged or not a saved fit: it isn't valid JSON ({error}).") from None
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise ValueError(f"{path} is not a fit saved by fastknots.")
    version = _typed(document.get("version"), "n")
    if isinstance(version, int) and version > VERSION:
        raise ValueError(
            f"{path} has the newer format version {version}, and this one reads {VERSION}. Upgrade fastknots."
        )
    try:
        whole(version, "version", 1, VERSION)
        body = _typed(document["fit"])
        if document["crc32"] not in (_checksum(body), _checksum(body, signed_zeros=True)):
            raise ValueError("its content doesn't match its checksum.")
        return _parsed(body)
    except KeyError as error:
        raise ValueError(f"{path} is damaged: it lacks {error}.") from None
    except (TypeError, ValueError, OverflowError, RecursionError) as error:
        raise ValueError(f"{path} is damaged: {error}") from None


def _typed(value: Any, key: str = "", zero: float = -0.0) -> Any:
    """Each number in its key's own type, since JSON doesn't tell 1 from 1.0. `zero` is added to floats."""
    if isinstance(value, dict):
        return {name: _typed(item, name, zero) for name, item in value.items()}
    if key == "criteria":
        return [[_typed(count, "n"), _typed(figure, "", zero)] for count, figure in value]
    if isinstance(value, list | tuple):
        return [_typed(item, key, zero) for item in value]
    if isinstance(value, bool) or not isinstance(value, int | float):
        return value
    return int(value) if key in _INTEGERS and float(value).is_integer() else float(value) + zero


def _checksum(body: Any, signed_zeros: bool = False) -> int:
    """Version 1 kept the sign of a zero, which other JSON libraries drop."""
    typed = _typed(body, zero=-0.0 if signed_zeros else 0.0)
    return zlib.crc32(json.dumps(typed, sort_keys=True, separators=(",", ":")).encode())


def _finite(value: float) -> float | None:
    return value if math.isfinite(value) else None


def _parsed(body: dict[str, Any]) -> tuple[Record, NoiseFigures]:
    """A key that version 1 lacks has the value that every fit had then."""
    (low, high), (x_label, y_label), axis = body["ends"], body["labels"], Axis(**body["axis"])
    axis = axis._replace(origin=whole(int(axis.origin), "origin", -(2**63), 2**64))
    basis = Basis.on(
        np.array(body["knots"], float),
        (float(low), float(high)),
        whole(body["degree"], "degree", 0, MAX_DEGREE),
    )
    c = np.array(body["coefficients"], float)
    inside = low < high and (np.diff(basis.t) >= 0).all() and ((basis.knots > low) & (basis.knots < high)).all()
    if not (inside and c.shape == (basis.size,) and np.isfinite(c).all() and np.isfinite(basis.t).all()):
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
        curve=Curve(basis, c),
        axis=axis,
        labels=(str(x_label), str(y_label)),
        method=one_of(body["method"], "method", (*SEARCHES, *RULES, "given", "shared", "smooth")),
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
    figures = (body[name] for name in ("sigma", "sigma_model_free", "correlation"))
    return record, NoiseFigures(*(math.nan if value is None else float(value) for value in figures))
