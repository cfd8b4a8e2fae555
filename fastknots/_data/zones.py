"""Time zones, which NumPy's dates lack."""

import datetime as dt
import importlib.util
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np

# Clocks change only at whole multiples of this many seconds.
STEP = 900


def zone_name(zone: Any) -> str | None:
    """An IANA name, or else a fixed offset such as "+01:00"."""
    if zone is None or isinstance(zone, str):
        return zone
    if name := getattr(zone, "key", None) or getattr(zone, "zone", None):
        return name
    if path := getattr(zone, "_filename", None):  # dateutil's.
        return path.rpartition("zoneinfo/")[2]
    offset = dt.datetime.now(zone).strftime("%z")
    return "UTC" if offset == "+0000" else f"{offset[:3]}:{offset[3:5]}"


def tzinfo_of(name: str) -> Any:
    return (
        dt.datetime.strptime(name, "%z").tzinfo
        if name[0] in "+-"
        else dt.timezone.utc
        if name == "UTC"
        else ZoneInfo(name)
    )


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
