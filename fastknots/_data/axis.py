"""How x, which may hold dates or durations, maps to the numbers that a spline lives on."""

from __future__ import annotations

import re
from typing import Any, NamedTuple

import numpy as np

from .._base.arrays import Floats
from .._base.checks import one_of, real
from .columns import Column, read_measured
from .zones import offsets, zoned

SECONDS = {
    "year": 365.2425 * 86400, "week": 604800.0, "day": 86400.0, "hour": 3600.0, "minute": 60.0,
    "second": 1.0, "millisecond": 1e-3, "microsecond": 1e-6, "nanosecond": 1e-9,
}  # fmt: skip
_NAMES = dict(zip(("Y", "W", "D", "h", "m", "s", "ms", "us", "ns"), SECONDS)) | {"min": "minute"}
_NAMES |= {name + plural: name for name in SECONDS for plural in ("", "s")}
KINDS = {"f": "numbers", "i": "numbers", "u": "numbers", "M": "dates", "m": "durations"}
# A period is cut into this many phases. It has many divisors, so that round times stay round.
_PHASES = 2.0**20 * 3**3 * 5**3 * 7
# A length of time as text, such as "24h" or "1.5 days". pandas' weeks and years name their anchors after it.
_LENGTH = re.compile(r"\s*(\d+\.?\d*|\.\d+)?\s*([A-Za-z]+)(-[A-Z]{3})?\s*")
_LENGTH_NAMES = _NAMES | {"H": "hour", "d": "day", "w": "week", "YE": "year", "YS": "year"}
# A cycle of dates is shown in the first of so many periods in which the clocks don't change.
_PERIODS_TRIED = 4
_SECOND = np.timedelta64(1, "s")
# Seconds that 64 bits of nanoseconds can count, with room to spare.
_NANOSECOND_RANGE = 9e9


class Axis(NamedTuple):
    kind: str = "numbers"
    origin: int = 0  # Where x is counted from: for dates in whole seconds from 1970. Most numbers have none.
    unit: str | None = None
    utc: bool = False  # The dates had a time zone.
    zone: Any = None  # That zone, by its name where it has one.
    period: float | None = None  # In `unit`. Rows are folded onto 0 to this.
    local: bool = False  # Dates are counted on the zone's own clock.
    own: tuple[int, int] | None = None  # See `Clock`.

    @classmethod
    def spanning(cls, column: Column, time_unit: str | None, period: Any = None) -> Axis:
        """The axis for some values of x that include the least and the greatest."""
        x, clock = np.ma.getdata(column.values)[~column.missing], column.clock
        kind = KINDS[x.dtype.kind]
        if not len(x):
            return cls() if kind == "numbers" else cls(kind, 0, "second")
        if kind == "numbers":
            if time_unit is not None:
                raise ValueError("time_unit is for dates or durations, but x holds numbers.")
            axis = cls(kind, 0 if x.dtype.kind == "f" else int(x.min()))
        else:
            origin = int(x.min().astype("M8[s]").astype(np.int64)) if kind == "dates" else 0
            if time_unit is None:
                span = np.ptp(cls(kind, origin, "second").numbers(np.array([x.min(), x.max()]), "x"))
                time_unit = next((name for name in list(SECONDS)[2:] if span >= 2 * SECONDS[name]), "ns")
            axis = cls(kind, origin, _NAMES[one_of(time_unit, "time_unit", tuple(_NAMES))])
            axis = axis._replace(utc=True, zone=clock.name, own=clock.own) if clock else axis
        return axis if period is None else axis._cyclic(period)

    def width(self, value: Any, name: str) -> float:
        """A length along x. For dates, a duration, text such as "day" or "24h", or a pandas offset."""
        if self.kind == "numbers":
            return real(value, name)
        if (seconds := _seconds_in(value, name)) is None or not seconds >= 0:
            raise TypeError(
                f"{name} must be a duration, or a fixed length such as 'day' or '24h', "
                f"since x holds {self.kind}, not {value!r}."
            )
        return seconds / self._seconds

    def _cyclic(self, period: Any) -> Axis:
        """Whole days and years follow the local clock, and a cycle of dates starts at a round time."""
        length = self.width(period, "period")
        if length == 0:
            raise ValueError("period must be above 0.")
        if self.kind != "dates":
            return self._replace(period=length)
        seconds = length * self._seconds
        days = seconds / SECONDS["day"]
        local = self.zone is not None and (abs(days - round(days)) < 1e-9 or abs(seconds - SECONDS["year"]) < 1)
        first = self.origin + (int(self._ahead([self.origin])[0]) if local else 0)
        starts = np.round((first // seconds + np.arange(_PERIODS_TRIED)) * seconds)
        if local:  # On a day of 23 or 25 hours, some times would be missing or come twice.
            before, after = (self._ahead(end - self._ahead(end)) for end in (starts - 1, starts + seconds))
            starts = starts[np.argsort(before != after, kind="stable")]
        return self._replace(origin=int(starts[0]), period=length, local=local)

    def _ahead(self, seconds: Any) -> np.ndarray:
        """The zone's offsets at so many seconds from 1970."""
        return offsets(np.array(seconds, np.int64).astype("M8[s]"), self.zone).astype(np.int64)

    def folded(self, numbers: Floats) -> Floats:
        """Phases that differ only by the rounding of many cycles are the same."""
        if self.period is None:
            return numbers
        with np.errstate(invalid="ignore"):
            phase = np.round(numbers % self.period / self.period * _PHASES) % _PHASES * (self.period / _PHASES)
        return np.where(np.isinf(numbers), numbers, phase)

    def numbers(self, values: Any, name: str) -> Floats:
        """On a local clock, dates with no zone are that clock's."""
        column = read_measured(values, name)
        array, kind = column.values, column.values.dtype.kind
        if KINDS[kind] != self.kind:
            if column.missing.all():
                return np.full(array.shape, np.nan)
            raise TypeError(f"{name} holds {KINDS[kind]}, but the fit's x holds {self.kind}.")
        if kind == "f":
            return array - self.origin if self.origin else array
        if kind in "iu":  # High and low bits apart, so that nothing overflows or rounds before the origin is off.
            high, low = (np.asarray(bits, float) for bits in (np.asarray(array) >> 32, np.asarray(array) & 0xFFFFFFFF))
            high, low = high - (self.origin >> 32), low - (self.origin & 0xFFFFFFFF)
            return np.where(column.missing, np.nan, high * 2.0**32 + low)
        if self.local and column.clock:
            array = array + (self._own_offsets(column, name) if self.own else offsets(array, self.zone))
        # Whole seconds and their fractions apart, so that no unit overflows or loses digits.
        seconds = array.astype(f"{kind}8[s]")
        fraction = (array - seconds) / _SECOND
        return np.asarray(((seconds - np.array(self.origin, seconds.dtype)) / _SECOND + fraction) / self._seconds)

    def _own_offsets(self, column: Column, name: str) -> np.ndarray:
        """Without a zone's name, nothing can carry a date from another clock over to the fit's."""
        assert self.own and column.clock
        ahead = offsets(column.values, column.clock.name) if column.offsets is None else column.offsets
        seconds = ahead[~column.missing] / _SECOND
        if ((seconds < self.own[0]) | (seconds > self.own[1])).any():
            raise ValueError(
                f"{name} is on another clock than the fit's dates, whose time zone had no name. "
                "Give it in local time, or fit dates in a named zone."
            )
        return ahead

    def values(self, numbers: Floats) -> Any:
        """The inverse of `numbers`. Dates come in nanoseconds where those reach, or else in microseconds."""
        if self.kind == "numbers":
            return self._integers(numbers) if self.origin else numbers
        seconds = np.asarray(numbers) * self._seconds
        reach = abs(self.origin) + np.abs(np.nan_to_num(seconds)).max(initial=0.0)
        tick, rate = ("ns", 1e9) if reach < _NANOSECOND_RANGE else ("us", 1e6)
        since = np.asarray(np.round(seconds * rate)).astype(f"m8[{tick}]")
        if self.kind != "dates":
            return since
        dates = since + np.datetime64(self.origin, "s")
        return dates - offsets(dates - offsets(dates, self.zone), self.zone) if self.local else dates

    def shown(self, numbers: Floats) -> Any:
        """`values` for the user: dates that had a time zone come back in it."""
        return zoned(self.values(numbers), self.zone) if self.zone else self.values(numbers)

    def _integers(self, numbers: Floats) -> Any:
        """The nearest integers, a half going up. Only the longest floats can stand in where they hold NaN."""
        if not (np.abs(numbers) < 2.0**63).all():
            return np.longdouble(self.origin) + numbers
        origin = np.array(self.origin)
        return origin + np.floor(numbers + 0.5).astype(np.int64).astype(origin.dtype)

    @property
    def _seconds(self) -> float:
        return SECONDS[self.unit or "second"]


def _seconds_in(length: Any, name: str) -> float | None:
    """None for what has no fixed length, such as a month."""
    if type(length).__name__ == "DateOffset":
        parts = [_seconds_in(f"{count} {unit}", name) for unit, count in (length.kwds or {"days": 1}).items()]
        is_fixed = None not in parts and all(unit.endswith("s") for unit in length.kwds)
        return length.n * sum(filter(None, parts)) if is_fixed else None
    if isinstance(text := getattr(length, "freqstr", length), str):
        found = _LENGTH.fullmatch(text)
        return float(found[1] or 1) * SECONDS[_LENGTH_NAMES[found[2]]] if found and found[2] in _LENGTH_NAMES else None
    duration = read_measured(length, name).values
    return float(duration / _SECOND) if duration.dtype.kind == "m" and not duration.shape else None
