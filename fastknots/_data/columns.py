"""Any column that NumPy can read, as floats, datetime64 or timedelta64, with NaN or NaT where it is missing."""

import datetime as dt
from collections.abc import Hashable, Mapping
from numbers import Complex, Integral, Number, Real
from typing import Any

import numpy as np

from .._base.arrays import Floats

# Floats hold every integer up to this one, and only some beyond.
EXACT_INTEGERS = 2**53


def columns_of(table: Any) -> dict[Hashable, Any] | None:
    """The columns of a mapping or of a pandas, polars, pyarrow or Dask table. None for anything else."""
    if type(table) is np.ndarray:
        return None
    if isinstance(table, Mapping):
        return dict(table)
    if not hasattr(type(table), "columns") or getattr(table, "ndim", 2) == 1:  # A Dask series has them too.
        return None
    names = list(table.column_names if hasattr(type(table), "column_names") else table.columns)
    if len(set(names)) < len(names):
        raise ValueError("The table has several columns with the same name.")
    return {name: table[name] for name in names}


def to_array(values: Any, name: str) -> np.ndarray:
    """It keeps the shape, and may share memory with `values`. Integers past 2⁵³ come as a masked array."""
    if type(values) is np.ndarray and values.dtype == float:
        return values
    if type(values) is float or (type(values) is int and abs(values) <= EXACT_INTEGERS):
        return np.array(values, float)
    if (column := _only_column(values)) is not values:
        return to_array(column, name)[:, None]
    values = _decoded(values)
    dtype = getattr(values, "dtype", None)
    try:  # Asked for their base type, columns with a time zone give UTC and not objects.
        array = np.asarray(values, getattr(dtype, "base", None) if getattr(dtype, "tz", None) else None)
    except ValueError as error:
        raise ValueError(f"{name} can't be read as an array: {error}") from None
    if array.dtype.kind == "f" and _may_hold_integers(values) and is_wide(array):  # A missing value made them floats.
        listed = values if isinstance(values, list | tuple) else getattr(values, "to_list", None) or values.tolist
        array = np.array(listed() if callable(listed) else listed, object)
    missing = np.ma.getmask(values) if isinstance(values, np.ma.MaskedArray) else np.ma.nomask
    if array.dtype.kind == "O":
        array = _from_objects(np.where(missing, None, array).ravel(), name).reshape(array.shape)  # type: ignore[call-overload]
    kind = array.dtype.kind
    if kind not in "fiubMm":
        raise _refusal(name, {"c": "complex numbers", "V": "records"}.get(kind, "text"))
    if kind in "iu" and is_wide(integers := np.ma.array(array, mask=missing | np.ma.getmask(array))):
        return integers
    if kind in "Mm":
        array = array.astype(f"{kind}8[s]") if np.datetime_data(array.dtype)[0] in ("Y", "M", "generic") else array
        return np.where(missing, np.array("NaT", array.dtype), array) if missing.any() else array
    floats = np.ma.filled(array.astype(float, copy=False), np.nan)
    return np.where(missing, np.nan, floats) if missing.any() else floats


def is_wide(array: np.ndarray) -> bool:
    values = np.ma.filled(array, 0)
    return bool((values > EXACT_INTEGERS).any() or (values.dtype.kind != "u" and (values < -EXACT_INTEGERS).any()))


def is_missing(array: np.ndarray) -> np.ndarray:
    """For what `to_array` returns."""
    return np.ma.getmaskarray(array) if array.dtype.kind in "iu" else np.isnan(array)


def to_floats(values: Any, name: str) -> Floats:
    array = to_array(values, name)
    if array.dtype.kind in "Mm":
        raise TypeError(f"{name} holds dates or durations, but it must hold numbers.")
    return array if array.dtype.kind == "f" else np.ma.filled(array.astype(float), np.nan)


def to_column(array: Any, name: str) -> Any:
    if array.ndim == 2 and array.shape[1] == 1:
        return array[:, 0]
    if array.ndim != 1:
        hint = " Use fit_many for several curves." if name == "y" and array.ndim == 2 else ""
        raise ValueError(f"{name} must be one column, but its shape is {array.shape}.{hint}")
    return array


def label_of(values: Any, default: str) -> str:
    """A series' name, or that of a table's only column. The name of a Dask array is only a key."""
    columns = columns_of(values)
    if columns is None:
        names = [
            None if hasattr(values, "numblocks") else getattr(values, "_name" if _is_arrow(values) else "name", None)
        ]
    else:
        names = list(columns)
    return str(names[0]) if len(names) == 1 and names[0] not in (None, "") else default


def zone_of(values: Any) -> Any:
    """The column's time zone, as a name or a `tzinfo`, or None."""
    values = _only_column(values)
    dtype = values.type if _is_arrow(values) else getattr(values, "dtype", None)
    dtype = getattr(dtype, "pyarrow_dtype", dtype)
    objects = (
        isinstance(values, list | tuple) or dtype == np.dtype(object) if isinstance(dtype, np.dtype | None) else False
    )
    listed = objects and not hasattr(values, "dask")
    first = next(filter(is_present, np.ravel(np.asarray(values, object))), None) if listed else values
    return (
        getattr(dtype, "tz", None)
        or getattr(dtype, "time_zone", None)
        or (first.tzinfo if isinstance(first, dt.datetime) else None)
    )


def _only_column(values: Any) -> Any:
    """A table of one column is read through that column, which keeps its type."""
    columns = None if isinstance(values, Mapping) else columns_of(values)
    return next(iter(columns.values())) if columns and len(columns) == 1 else values


def _is_arrow(values: Any) -> bool:
    return type(values).__module__.startswith("pyarrow") and hasattr(values, "null_count")


def _decoded(values: Any) -> Any:
    """Types that NumPy would misread. It fills the nulls of an Arrow dictionary with other values."""
    if _is_arrow(values) and hasattr(values.type, "index_type"):
        return values.cast(values.type.value_type)
    if type(getattr(values, "dtype", None)).__name__ == "PeriodDtype":
        return getattr(values, "array", values).to_timestamp()
    return values


def _may_hold_integers(values: Any) -> bool:
    dtype = values.type if _is_arrow(values) else getattr(values, "dtype", None)
    return not isinstance(dtype, np.dtype) and (isinstance(values, list | tuple) or "int" in str(dtype).lower())


def _refusal(name: str, held: str) -> TypeError:
    hint = " Convert it first, as with pandas.to_numeric or pandas.to_datetime." if held == "text" else ""
    return TypeError(f"{name} holds {held}, but it must hold real numbers{' or dates' * (name[0] == 'x')}.{hint}")


def is_present(value: Any) -> bool:
    equal = value == value  # False for NaN and NaT, and neither true nor false for pandas' NA.
    return value is not None and (equal is True or equal is np.True_)


def _moment(value: Any) -> Any:
    if hasattr(value, "to_numpy"):  # Keeps pandas' nanoseconds.
        return value.to_numpy()
    if getattr(value, "tzinfo", None):
        value = value.astimezone(dt.timezone.utc).replace(tzinfo=None)
    return np.timedelta64(value) if isinstance(value, dt.timedelta | np.timedelta64) else np.datetime64(value)


def _from_objects(objects: np.ndarray, name: str) -> np.ndarray:
    if any(isinstance(value, list | tuple | np.ndarray) for value in objects[:1]):
        raise _refusal(name, "sequences")
    present = np.array([is_present(value) for value in objects], bool)
    values = objects[present]
    if len(values) and hasattr(values[0], "to_timestamp"):  # A period stands at its start.
        values = np.array([value.to_timestamp() for value in values], object)
    kinds = {type(value) for value in values}
    for family in (dt.date | np.datetime64, dt.timedelta | np.timedelta64):
        if kinds and all(issubclass(kind, family) for kind in kinds):
            moments = np.array([_moment(value) for value in values])
            result = np.full(len(objects), "NaT", moments.dtype)
            result[present] = moments
            return result
    for kind in sorted(kinds, key=str):
        if issubclass(kind, str | bytes):
            raise _refusal(name, "text")
        if not issubclass(kind, Number | np.bool_) or (issubclass(kind, Complex) and not issubclass(kind, Real)):
            raise _refusal(name, f"{kind.__name__} values")
    if kinds and all(issubclass(kind, Integral) for kind in kinds) and max(map(abs, values)) < 2**63:
        return np.ma.array(np.where(present, objects, 0).astype(np.int64), mask=~present)
    result = np.full(len(objects), np.nan)
    result[present] = values.astype(float)
    return result
