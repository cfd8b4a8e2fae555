"""The one reader of columns. Whatever holds the values, they come out as a `Column`."""

from __future__ import annotations

import datetime as dt
from contextlib import suppress
from numbers import Complex, Integral, Number, Real
from typing import Any, NamedTuple

import narwhals as nw
import numpy as np

from .._base.arrays import Floats, Ints
from .._base.text import printable
from .zones import Clock, clock_of

# Floats hold every integer up to this one, and only some beyond.
EXACT_INTEGERS = 2**53


class Column(NamedTuple):
    """`values` keeps the input's shape, and may share its memory.

    It holds floats, dates in UTC or durations, with NaN or NaT where one is missing, or else a masked array of
    integers past 2⁵³. A factor has `levels`, and its values are places among them, with -1 where one is missing.
    """

    values: np.ndarray
    label: str | None = None
    clock: Clock | None = None
    offsets: np.ndarray | None = None  # From UTC, for each date whose zone has no name.
    levels: list[Any] | None = None

    @property
    def missing(self) -> np.ndarray:
        if self.levels is not None:
            return self.values < 0
        return np.ma.getmaskarray(self.values) if self.values.dtype.kind in "iu" else np.isnan(self.values)

    def take(self, rows: Any) -> Column:
        return self._replace(values=self.values[rows], offsets=None if self.offsets is None else self.offsets[rows])

    def flat(self, name: str) -> Column:
        """With one dimension."""
        check_one_column(self.values.shape, name)
        return self if self.values.ndim == 1 else self.take((slice(None), 0))

    def measured(self, name: str) -> Column:
        """As numbers, dates or durations. A category of those gives its labels."""
        if self.levels is None:
            return self
        labels = _from_objects(_objects([*self.levels, None]), name)
        if labels.levels is not None:
            raise _refusal(name, "text")
        return labels.take(self.values)._replace(label=self.label)


def read_column(values: Any, name: str) -> Column:
    """Text and categories come out as factors. `name` is for errors."""
    if type(values) is np.ndarray and values.dtype == float:
        return Column(values)
    if isinstance(values, Column):
        return values
    if isinstance(values, np.ndarray | np.generic | list | tuple | range | int | float):
        return _from_array(values, name)
    held = nw.from_native(_as_series(values), allow_series=True, pass_through=True)
    if isinstance(held, nw.LazyFrame):
        held = held.collect()
    if isinstance(held, nw.DataFrame) and len(held.columns) == 1:
        return _from_series(held.get_column(held.columns[0]), name).take((slice(None), None))
    column = _from_series(held, name) if isinstance(held, nw.Series) else _from_array(values, name)
    return column._replace(label=label_of(values))


def read_measured(values: Any, name: str) -> Column:
    return read_column(values, name).measured(name)


def read_floats(values: Any, name: str) -> Floats:
    array = read_measured(values, name).values
    if array.dtype.kind in "Mm":
        raise TypeError(f"{name} holds dates or durations, but it must hold numbers.")
    return array if array.dtype.kind == "f" else np.ma.filled(array.astype(float), np.nan)


def read_labels(values: Any, name: str) -> Column:
    """As a factor, whatever it holds. The levels are the values as they were given."""
    if (column := read_column(values, name).flat(name)).levels is not None:
        return column
    if isinstance(values, Column):
        return _factor(_listed(np.ma.array(column.values, mask=column.missing)))
    series = nw.from_native(_as_series(values), series_only=True, pass_through=True)
    if isinstance(series, nw.Series):
        return _factor(series.to_list())
    return _factor(values if isinstance(values, list | tuple) else _listed(np.asanyarray(values).ravel()))


def label_of(values: Any) -> str | None:
    """A series' name, or that of a table's only column. The name of a Dask array is only a key."""
    if isinstance(values, Column):
        return values.label
    if hasattr(values, "numblocks"):
        return None
    if getattr(values, "ndim", 1) == 2 and len(getattr(values, "columns", ())) == 1:
        return str(values.columns[0])
    name = getattr(values, "_name" if _library(values) == "pyarrow" else "name", None)
    return None if name is None or name == "" else str(name)


def check_one_column(shape: tuple[Any, ...], name: str) -> None:
    if len(shape) != 1 and shape[1:] != (1,):
        hint = " Use fit_many for several curves." if name == "y" and len(shape) == 2 else ""
        raise ValueError(f"{name} must be one column, but its shape is {shape}.{hint}")


def _library(values: Any) -> str:
    return type(values).__module__.partition(".")[0]


def _as_series(values: Any) -> Any:
    """The holders of one column that narwhals doesn't take, as their own library's series."""
    if _library(values) == "pyarrow" and hasattr(values, "offset") and hasattr(values, "null_count"):
        import pyarrow as pa

        return pa.chunked_array([values])
    if _library(values) == "pandas" and hasattr(values, "take") and not hasattr(values, "iloc"):
        import pandas as pd

        return pd.Series(values)
    return values


def _from_series(series: nw.Series[Any], name: str) -> Column:
    dtype, native, label = series.dtype, series.to_native(), None if series.name in (None, "") else str(series.name)
    if isinstance(dtype, nw.Categorical | nw.Enum):
        return _from_category(series, name)._replace(label=label)
    if isinstance(dtype, nw.Datetime) and dtype.time_zone:
        utc = series.dt.convert_time_zone("UTC").dt.replace_time_zone(None).to_numpy()
        clock = clock_of([getattr(getattr(native, "dtype", None), "tz", dtype.time_zone)])
        if clock and not clock.own:
            return Column(utc, label, clock)
        offsets = series.dt.replace_time_zone(None).to_numpy() - utc
        return Column(utc, label, clock, offsets)
    if type(getattr(native, "dtype", None)).__name__ == "PeriodDtype":  # A period stands at its start.
        return Column(native.dt.to_timestamp().to_numpy(), label)
    is_plain = dtype.is_numeric() or dtype.is_temporal()
    array = series.to_numpy() if is_plain else _objects(series.to_list())
    if dtype.is_integer() and array.dtype.kind == "f" and _is_wide(array):  # A missing value made them floats.
        array = _objects(series.to_list())
    return _from_array(array, name)._replace(label=label)


def _from_category(series: nw.Series[Any], name: str) -> Column:
    """Levels keep a category's own order, or are sorted."""
    native = series.to_native()
    if hasattr(native, "iloc") and hasattr(native.dtype, "categories"):  # Its values would pass through floats.
        return Column(native.cat.codes.to_numpy().astype(np.int64), levels=native.dtype.categories.tolist())
    if isinstance(series.dtype, nw.Enum):
        return _factor(series.to_list(), list(series.dtype.categories))
    if series.implementation.is_polars():
        return _factor(series.to_list())
    import pyarrow as pa

    encoded = native if isinstance(native, pa.ChunkedArray) else pa.chunked_array(pa.array(native))
    if pa.types.is_temporal(encoded.type.value_type):  # Files encode dates so, only to save space.
        return read_column(encoded.cast(encoded.type.value_type), name)
    order = encoded.combine_chunks().dictionary.to_pylist() if encoded.type.ordered else None
    return _factor(encoded.cast(encoded.type.value_type).to_pylist(), order)


def _from_array(values: Any, name: str) -> Column:
    try:
        array = np.asarray(values)
    except ValueError as error:
        raise ValueError(f"{name} can't be read as an array: {error}") from None
    if isinstance(values, list | tuple) and (array.dtype.kind in "US" or (array.dtype.kind == "f" and _is_wide(array))):
        array = np.array(values, object)  # NumPy makes text of numbers beside text, and floats of integers beside NaN.
    missing = np.ma.getmask(values) if isinstance(values, np.ma.MaskedArray) else np.ma.nomask
    kind = array.dtype.kind
    if kind in "OUST":
        objects = np.where(missing, None, array.astype(object)).ravel()  # type: ignore[call-overload]
        return _from_objects(objects, name).take(np.arange(array.size).reshape(array.shape)[..., None]).take((..., 0))
    if kind not in "fiubMm":
        raise _refusal(name, "complex numbers" if kind == "c" else "records")
    if kind in "iu" and _is_wide(np.where(missing, 0, array)):
        return Column(np.ma.array(array, mask=missing))
    if kind in "Mm":
        array = array.astype(f"{kind}8[s]") if np.datetime_data(array.dtype)[0] in ("Y", "M", "generic") else array
        return Column(np.where(missing, np.array("NaT", array.dtype), array) if missing.any() else array)
    floats = array.astype(float, copy=False)
    return Column(np.where(missing, np.nan, floats) if missing.any() else floats)


def _from_objects(objects: np.ndarray, name: str) -> Column:
    if any(isinstance(value, list | tuple | np.ndarray) for value in objects[:1]):
        raise _refusal(name, "sequences")
    present = np.array([_is_present(value) for value in objects], bool)
    values = objects[present]
    if len(values) and hasattr(values[0], "to_timestamp"):  # A period stands at its start.
        values = _objects([value.to_timestamp() for value in values])
    kinds = {type(value) for value in values}
    if any(issubclass(kind, str | bytes) for kind in kinds):
        return _factor(objects)
    for family in (dt.date | np.datetime64, dt.timedelta | np.timedelta64):
        if kinds and all(issubclass(kind, family) for kind in kinds):
            return _from_times(values, present)
    for kind in sorted(kinds, key=str):
        if not issubclass(kind, Number | np.bool_) or (issubclass(kind, Complex) and not issubclass(kind, Real)):
            raise _refusal(name, f"{printable(kind.__name__)} values")
    if kinds and all(issubclass(kind, Integral) for kind in kinds) and EXACT_INTEGERS < max(map(abs, values)) < 2**64:
        with suppress(OverflowError):
            integers = np.where(present, objects, 0).astype(np.int64 if max(values) < 2**63 else np.uint64)
            return Column(np.ma.array(integers, mask=~present))
    floats = np.full(len(objects), np.nan)
    floats[present] = values.astype(float)
    return Column(floats)


def _from_times(times: np.ndarray, present: np.ndarray) -> Column:
    """times: the dates or durations of the rows that are present."""

    def spread(values: np.ndarray) -> np.ndarray:
        every = np.full(len(present), "NaT", values.dtype)
        every[present] = values
        return every

    zones = {id(zone): zone for time in times if (zone := getattr(time, "tzinfo", None)) is not None}
    column = Column(spread(np.array([_moment(time) for time in times])), clock=clock_of(list(zones.values())))
    if column.clock is None or not column.clock.own:
        return column
    return column._replace(offsets=spread(np.array([time.utcoffset() or dt.timedelta(0) for time in times], "m8[s]")))


def _moment(time: Any) -> Any:
    if hasattr(time, "to_numpy"):  # Keeps pandas' nanoseconds.
        return time.to_numpy()
    if getattr(time, "tzinfo", None):
        time = time.astimezone(dt.timezone.utc).replace(tzinfo=None)
    return np.timedelta64(time) if isinstance(time, dt.timedelta | np.timedelta64) else np.datetime64(time)


def _factor(values: Any, levels: list[Any] | None = None) -> Column:
    if levels is None:
        levels = [value for value in dict.fromkeys(values) if _is_present(value)]
        try:
            levels.sort()
        except TypeError:  # Numbers beside text.
            levels.sort(key=str)
    places = {level: place for place, level in enumerate(levels)}
    codes: Ints = np.array([places.get(value, -1) for value in values], np.int64)
    return Column(codes, levels=levels)


def _listed(array: np.ndarray) -> list[Any]:
    return list(np.ma.getdata(array)) if array.dtype.kind in "Mm" else array.tolist()


def _objects(values: list[Any]) -> np.ndarray:
    return np.fromiter(values, object, len(values))


def _is_wide(array: np.ndarray) -> bool:
    return bool((array > EXACT_INTEGERS).any() or (array.dtype.kind != "u" and (array < -EXACT_INTEGERS).any()))


def _is_present(value: Any) -> bool:
    equal = value == value  # False for NaN and NaT, and neither true nor false for pandas' NA.
    return value is not None and (equal is True or equal is np.True_)


def _refusal(name: str, held: str) -> TypeError:
    hint = " Convert it first, as with pandas.to_numeric or pandas.to_datetime." if held == "text" else ""
    wanted = "real numbers" if name in ("y", "weights") else "real numbers or dates"
    return TypeError(f"{name} holds {held}, but it must hold {wanted}.{hint}")
