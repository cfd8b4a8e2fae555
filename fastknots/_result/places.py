"""Where a fit's x lies on a plot's horizontal axis."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from .._base.arrays import Floats
from .._data.axis import Axis
from .._data.zones import tzinfo_of


def is_pandas_axis(ax: Any) -> bool:
    """pandas draws a regular series in units of its own, and notes the frequency on the axes."""
    return getattr(ax, "freq", None) is not None


def placer(axis: Axis, ends: tuple[float, float], ax: Any) -> Callable[[Floats], Any]:
    if axis.kind == "numbers":
        return lambda x: x + float(axis.origin)
    if not is_pandas_axis(ax):  # Matplotlib has an axis for dates, but none for durations.
        return axis.values if axis.kind == "dates" else np.asarray
    if axis.kind == "durations":
        tick = np.timedelta64(1, getattr(ax.xaxis.get_major_formatter(), "unit", "ns"))
        return lambda x: axis.values(x) / tick
    # pandas puts a date at the start of its period, be it the month's first day or its last.
    first = _periods(axis, np.array(ends[:1]), ax.freq)[0]
    return lambda x: _periods(axis, x, ax.freq) - first % 1


def _periods(axis: Axis, x: Floats, freq: str) -> Floats:
    """Periods since 1970 on the local clock, with their fractions."""
    import pandas as pd

    dates = pd.DatetimeIndex(axis.values(x))
    if axis.zone is not None:
        dates = dates.tz_localize("UTC").tz_convert(tzinfo_of(axis.zone)).tz_localize(None)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", FutureWarning)  # pandas deprecates business days, but plots in them.
        periods = dates.to_period(freq.lstrip("0123456789"))
        start, stop = periods.to_timestamp(), (periods + 1).to_timestamp()
    return periods.asi8 + np.maximum(np.asarray((dates - start) / (stop - start)), 0.0)
