"""Time zones, which NumPy's dates lack."""

from __future__ import annotations

import datetime as dt
import importlib.util
from contextlib import suppress
from functools import reduce
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

import numpy as np

# Clocks change only at whole multiples of this many seconds.
STEP = 900


class Clock(NamedTuple):
    """The time zone of some dates. `name` is an IANA name, or else a fixed offset such as "+01:00".

    Where the offset changes and no name tells how, each date is read on its own clock. `own` then holds the least
    and the greatest offset in seconds, and `name` is the least.
    """

    name: str
    own: tuple[int, int] | None = None

    @classmethod
    def between(cls, least: int, greatest: int) -> Clock:
        name = dt.datetime.now(dt.timezone(dt.timedelta(seconds=least))).strftime("%z")
        return cls("UTC" if least == 0 else f"{name[:3]}:{name[3:5]}", None if least == greatest else (least, greatest))

    def joined(self, other: Clock) -> Clock:
        """The clock of two parts of one column."""
        if self == other:
            return self
        offsets = [*(self.own or _offsets_of_a_year(tzinfo_of(self.name)))]
        offsets += other.own or _offsets_of_a_year(tzinfo_of(other.name))
        return Clock.between(min(offsets), max(offsets))


def clock_of(zones: list[Any]) -> Clock | None:
    """zones: the names or `tzinfo`s that some dates carry."""
    clocks = {_clock(zone) for zone in zones}
    return reduce(Clock.joined, clocks) if clocks else None


def _clock(zone: Any) -> Clock:
    if isinstance(zone, str):
        return Clock(zone)
    file = getattr(zone, "_filename", None) or ""  # dateutil's.
    name = getattr(zone, "key", None) or getattr(zone, "zone", None) or file.rpartition("zoneinfo/")[2]
    if is_zone(name):
        return Clock(name)
    offsets = _offsets_of_a_year(zone)
    return Clock.between(min(offsets), max(offsets))


def _offsets_of_a_year(zone: dt.tzinfo) -> list[int]:
    months = (dt.datetime(2020, month, 1, tzinfo=dt.timezone.utc).astimezone(zone) for month in range(1, 13))
    return [(date.utcoffset() or dt.timedelta(0)) // dt.timedelta(seconds=1) for date in months]


def tzinfo_of(name: str) -> Any:
    if name == "UTC":
        return dt.timezone.utc
    return dt.datetime.strptime(name, "%z").tzinfo if name[0] in "+-" else ZoneInfo(name)


def is_zone(name: Any) -> bool:
    with suppress(ValueError, TypeError, LookupError, OSError):
        return bool(tzinfo_of(name))
    return False


def offsets(utc: np.ndarray, name: str) -> np.ndarray:
    """How far the zone's clock is ahead at each moment."""
    seconds = np.where(np.isnat(utc), 0, np.asarray(utc).astype("M8[s]").astype(np.int64))
    steps, which = np.unique(seconds // STEP, return_inverse=True)
    zone = tzinfo_of(name)
    ahead = [dt.datetime.fromtimestamp(step * STEP, zone).utcoffset() for step in steps.tolist()]
    return np.array(ahead, "m8[s]")[which].reshape(np.shape(utc))


def zoned(utc: np.ndarray, name: str) -> Any:
    """pandas' dates in the zone. Without pandas, Python's own, which keep microseconds."""
    zone, flat = tzinfo_of(name), np.ravel(utc)
    if importlib.util.find_spec("pandas") is None:
        dates = flat.astype("M8[us]").tolist()
        aware = np.array([date and date.replace(tzinfo=dt.timezone.utc).astimezone(zone) for date in dates], object)
        return aware.reshape(np.shape(utc))[()]
    import pandas as pd

    index = pd.DatetimeIndex(flat, tz="UTC").tz_convert(zone)
    return index if np.ndim(utc) == 1 else index.to_numpy(object).reshape(np.shape(utc))[()]
