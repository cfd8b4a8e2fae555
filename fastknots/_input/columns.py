"""Any column that NumPy can read, as floats, datetime64 or timedelta64, with NaN or NaT where it is missing."""

import datetime as dt
from numbers import Complex, Number, Real
from typing import Any

import numpy as np

from .._kernels.options import Floats


def to_array(values: Any, name: str) -> np.ndarray:
    """It keeps the shape, and may share memory with `values`."""
    dtype = getattr(values, "dtype", None)
    try:  # Asked for their base type, columns with a time zone give UTC and not objects.
        array = np.asarray(values, getattr(dtype, "base", None) if getattr(dtype, "tz", None) else None)
    except ValueError as error:
        raise ValueError(f"{name} can't be read as an array: {error}") from None
    if np.ma.is_masked(values):
        timed = array.dtype.kind in "Mm"
        array = np.where(values.mask, np.array("NaT", array.dtype) if timed else np.nan, array)
    if array.dtype.kind == "O":
        array = _from_objects(array.ravel(), name).reshape(array.shape)
    kind = array.dtype.kind
    if kind in "Mm":
        return array.astype(f"{kind}8[s]") if np.datetime_data(array.dtype)[0] in ("Y", "M", "generic") else array
    if kind not in "fiub":
        raise _refusal(name, {"c": "complex numbers", "V": "records"}.get(kind, "text"))
    return array.astype(float, copy=False)


def to_floats(values: Any, name: str) -> Floats:
    array = to_array(values, name)
    if array.dtype.kind != "f":
        raise TypeError(f"{name} holds dates or durations, but it must hold numbers.")
    return array


def to_column(array: Any, name: str) -> Any:
    if array.ndim == 2 and array.shape[1] == 1:
        return array[:, 0]
    if array.ndim != 1:
        hint = " Use fit_many for several curves." if name == "y" and array.ndim == 2 else ""
        raise ValueError(f"{name} must be one column, but its shape is {array.shape}.{hint}")
    return array


def label_of(values: Any, default: str) -> str:
    """A series' name, or that of a frame's only column. The name of a Dask array is only a key."""
    names = getattr(values, "columns", None)
    if names is None or getattr(values, "ndim", 2) == 1:
        names = [None if hasattr(values, "numblocks") else getattr(values, "name", None)]
    return str(names[0]) if len(names) == 1 and names[0] not in (None, "") else default


def is_zoned(values: Any) -> bool:
    dtype = getattr(values, "dtype", None)
    dtype = getattr(dtype, "pyarrow_dtype", dtype)
    first = values[0] if isinstance(values, list | tuple) and values else None
    return bool(getattr(dtype, "tz", None) or getattr(dtype, "time_zone", None) or getattr(first, "tzinfo", None))


def _refusal(name: str, held: str) -> TypeError:
    hint = " Convert it first, as with pandas.to_numeric or pandas.to_datetime." if held == "text" else ""
    return TypeError(f"{name} holds {held}, but it must hold real numbers{' or dates' * (name[0] == 'x')}.{hint}")


def _is_present(value: Any) -> bool:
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
    present = np.array([_is_present(value) for value in objects], bool)
    values, kinds = objects[present], {type(value) for value in objects[present]}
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
    result = np.full(len(objects), np.nan)
    result[present] = values.astype(float)
    return result
