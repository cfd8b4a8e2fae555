"""How x, which may hold dates or durations, maps to the numbers that a spline lives on."""

from typing import Any, NamedTuple

import numpy as np

from .._base.arrays import Floats
from .._base.checks import one_of
from .columns import is_missing, to_array

SECONDS = {
    "year": 365.2425 * 86400, "week": 604800.0, "day": 86400.0, "hour": 3600.0, "minute": 60.0,
    "second": 1.0, "millisecond": 1e-3, "microsecond": 1e-6, "nanosecond": 1e-9,
}  # fmt: skip
_NAMES = dict(zip(("Y", "W", "D", "h", "m", "s", "ms", "us", "ns"), SECONDS)) | {"min": "minute"}
_NAMES |= {name + plural: name for name in SECONDS for plural in ("", "s")}
KINDS = {"f": "numbers", "i": "numbers", "u": "numbers", "M": "dates", "m": "durations"}
_SECOND = np.timedelta64(1, "s")
# Seconds that 64 bits of nanoseconds can count, with room to spare.
_NANOSECOND_RANGE = 9e9


class Axis(NamedTuple):
    kind: str = "numbers"
    origin: int = 0  # Where x is counted from: for dates in whole seconds from 1970. Most numbers have none.
    unit: str | None = None
    utc: bool = False  # The dates had a time zone.
    zone: Any = None  # That zone, which isn't saved.

    @classmethod
    def spanning(cls, x: np.ndarray, time_unit: str | None, zone: Any = None) -> "Axis":
        """The axis for some values of x, none of them missing, that include the least and the greatest."""
        kind = KINDS[x.dtype.kind]
        if not len(x):
            return cls() if kind == "numbers" else cls(kind, 0, "second")
        if kind == "numbers":
            if time_unit is not None:
                raise ValueError("time_unit is for dates or durations, but x holds numbers.")
            return cls(kind, 0 if x.dtype.kind == "f" else int(x.min()))
        origin = int(x.min().astype("M8[s]").astype(np.int64)) if kind == "dates" else 0
        if time_unit is None:
            span = np.ptp(cls(kind, origin, "second").numbers(np.array([x.min(), x.max()]), "x"))
            time_unit = next((name for name in list(SECONDS)[2:] if span >= 2 * SECONDS[name]), "ns")
        return cls(kind, origin, _NAMES[one_of(time_unit, "time_unit", tuple(_NAMES))], zone is not None, zone)

    def numbers(self, values: Any, name: str) -> Floats:
        array = to_array(values, name)
        kind = array.dtype.kind
        if KINDS[kind] != self.kind:
            if is_missing(array).all():
                return np.full(array.shape, np.nan)
            raise TypeError(f"{name} holds {KINDS[kind]}, but the fit's x holds {self.kind}.")
        if kind == "f":
            return array - self.origin if self.origin else array
        if kind in "iu":  # High and low bits apart, so that nothing overflows or rounds before the origin is off.
            high, low = (np.asarray(bits, float) for bits in (np.asarray(array) >> 32, np.asarray(array) & 0xFFFFFFFF))
            high, low = high - (self.origin >> 32), low - (self.origin & 0xFFFFFFFF)
            return np.where(is_missing(array), np.nan, high * 2.0**32 + low)
        # Whole seconds and their fractions apart, so that no unit overflows or loses digits.
        seconds = array.astype(f"{kind}8[s]")
        fraction = (array - seconds) / _SECOND
        return np.asarray(((seconds - np.array(self.origin, seconds.dtype)) / _SECOND + fraction) / self._seconds)

    def values(self, numbers: Floats) -> Any:
        """The inverse of `numbers`. Dates come in nanoseconds where those reach, or else in microseconds."""
        if self.kind == "numbers":
            return self._integers(numbers) if self.origin else numbers
        seconds = np.asarray(numbers) * self._seconds
        reach = abs(self.origin) + np.abs(np.nan_to_num(seconds)).max(initial=0.0)
        tick, rate = ("ns", 1e9) if reach < _NANOSECOND_RANGE else ("us", 1e6)
        since = np.asarray(np.round(seconds * rate)).astype(f"m8[{tick}]")
        return since + np.datetime64(self.origin, "s") if self.kind == "dates" else since

    def _integers(self, numbers: Floats) -> Any:
        """The nearest integers, a half going up. Only the longest floats can stand in where they hold NaN."""
        if not (np.abs(numbers) < 2.0**63).all():
            return np.longdouble(self.origin) + numbers
        origin = np.array(self.origin)
        return origin + np.floor(numbers + 0.5).astype(np.int64).astype(origin.dtype)

    @property
    def _seconds(self) -> float:
        return SECONDS[self.unit or "second"]
