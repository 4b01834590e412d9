"""Turns the cells of a NumPy array into numbers or into labels, as those of a Parquet file are turned.

Each function takes the `name` of the argument, for its errors.
"""

from __future__ import annotations

import datetime
import decimal
import math
import sys
from numbers import Rational
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from . import _native

Array: TypeAlias = NDArray[Any]
Floats: TypeAlias = NDArray[np.float64]
# A code for each row, and the text that each code stands for.
Key: TypeAlias = tuple[Array, list[str]]

# Binary64 holds every integer up to this one, and only some beyond it.
_LARGEST_WHOLE = 2**53
_SECONDS_PER_DAY = 86_400
_UNITS_PER_DAY = {
    "D": 1,
    "h": 24,
    "m": 24 * 60,
    "s": _SECONDS_PER_DAY,
    "ms": _SECONDS_PER_DAY * 10**3,
    "us": _SECONDS_PER_DAY * 10**6,
    "ns": _SECONDS_PER_DAY * 10**9,
}


def type_name(value: object) -> str:
    """Names a value's type as its users would, as in `str` or `pandas.Series`."""
    package = type(value).__module__.partition(".")[0]
    return type(value).__name__ if package in ("builtins", "__main__") else f"{package}.{type(value).__name__}"


def null_error(name: str, row: int) -> ValueError:
    return ValueError(f"`{name}` has a null in row {row} (counting from 0); fill it in or drop the row")


def number(value: object, name: str) -> float:
    """One real number, unless binary64 would round it. A `Decimal` alone is rounded, once."""
    if isinstance(value, float):
        return float(value)
    if isinstance(value, (np.integer, np.bool_)):
        value = int(value)
    if isinstance(value, decimal.Decimal):
        if value.is_finite() and abs(float(value)) > sys.float_info.max:
            raise ValueError(f"`{name}` holds {value}, which is too large for float64")
        return float(value)
    if not isinstance(value, (Rational, np.floating)) or isinstance(value, np.timedelta64):
        raise TypeError(f"`{name}` is of type {type_name(value)}, but must be a real number")
    try:
        widened = float(value)
    except OverflowError:
        raise ValueError(f"`{name}` holds a number that is too large for float64") from None
    if value != widened and not math.isnan(widened):
        raise _rounding_error(name, value)
    return widened


def numbers(array: Array, name: str) -> Floats:
    """The cells as aligned native `float64` in C order. An array that is so already is not copied."""
    kind = array.dtype.kind
    if kind not in "fiubM":
        held = {"c": "complex numbers", "m": "durations", "S": "bytes", "U": "texts"}.get(kind, "values")
        raise TypeError(f"`{name}` holds {held} of dtype {array.dtype}, but must hold real numbers")
    if array.dtype == np.float64 and array.flags.c_contiguous and array.flags.aligned:
        return array
    # A broadcast view may stand for far more elements than memory holds.
    _native.require_memory(array.size)
    if kind == "M":
        return _native.days(*_times(array.reshape(-1), name)).reshape(array.shape)
    with np.errstate(all="ignore"):
        widened = np.array(array, dtype=np.float64, order="C")
        if kind == "f" and array.dtype.itemsize > 8:
            rounded = array[(widened != array) & ~np.isnan(array)]
        elif kind in "iu" and _has_large_integers(array):
            # The dtype's greatest integers round to a number beyond it, which cannot be cast back.
            is_beyond = widened >= float(np.iinfo(array.dtype).max)
            rounded = array[is_beyond | (widened.astype(array.dtype) != array)]
        else:
            return widened
    if rounded.size:
        raise _rounding_error(name, rounded[0])
    return widened


def has_labels_of_its_numbers(array: Array) -> bool:
    """Whether each label is the spelling of the cell's number, so that the engine can work it out."""
    return array.dtype == np.float64 or (array.dtype.kind in "iu" and not _has_large_integers(array))


def labels(array: Array, name: str) -> Key:
    """The labels of a column of numbers, booleans or times."""
    _native.require_memory(array.size)
    if array.dtype.kind == "M":
        times, units_per_day = _times(array, name)
        distinct, codes = np.unique(times, return_inverse=True)
        spellings = _native.time_labels(distinct.tolist(), units_per_day)
        if None in spellings:
            raise ValueError(f"`{name}` has a date beyond the year 9999, which has no label")
        return codes, [text for text in spellings if text is not None]
    if array.dtype.kind == "b":
        return array.astype(np.uint8), ["false", "true"]
    if array.dtype.kind not in "iu":
        # This refuses what is no real number.
        numbers(array, name)
    distinct, codes = np.unique(array, return_inverse=True)
    if array.dtype.kind in "iu":
        return codes, [str(integer) for integer in distinct.tolist()]
    # A narrow float is labelled by its own shortest digits, so 0.1 stays 0.1.
    return codes, _native.number_labels([float(np.format_float_scientific(cell)) for cell in distinct])


def key_of_texts(texts: list[str]) -> Key:
    code_of = {text: code for code, text in enumerate(dict.fromkeys(texts))}
    return np.fromiter(map(code_of.__getitem__, texts), np.float64, len(texts)), list(code_of)


def from_objects(cells: list[Any], name: str, as_labels: bool) -> Array | Key:
    """Python objects as a key or as an array. NumPy's own guess would round large integers and spell out numbers."""
    types = set(map(type, cells))
    if types <= {float, np.float64}:
        return np.array(cells, dtype=np.float64)
    if all(issubclass(kind, str) for kind in types):
        return key_of_texts(cells)
    if types <= {bool, np.bool_}:
        return np.array(cells, dtype=np.bool_)
    if types == {int} and -(2**63) <= min(cells) and max(cells) < 2**63:
        return np.array(cells, dtype=np.int64)

    has_texts = any(issubclass(kind, str) for kind in types)
    for row, cell in enumerate(cells):
        if _is_null(cell) or (has_texts and isinstance(cell, float) and math.isnan(cell)):
            raise null_error(name, row)
    if all(issubclass(kind, (datetime.date, np.datetime64)) for kind in types):
        return np.array([_time(cell) for cell in cells])
    if as_labels and types <= {int, decimal.Decimal}:
        return key_of_texts([_decimal_label(cell) for cell in cells])
    widened = np.empty(len(cells))
    for row, cell in enumerate(cells):
        try:
            widened[row] = number(cell, name)
        except TypeError:
            raise TypeError(
                f"`{name}` has a value of type {type_name(cell)} in row {row} (counting from 0), but must hold "
                "only real numbers, only dates or only texts"
            ) from None
    return widened


def _rounding_error(name: str, value: object) -> ValueError:
    return ValueError(
        f"`{name}` holds {value!s}, which float64 cannot hold exactly; convert it to float yourself if it may be rounded"
    )


def _has_large_integers(array: Array) -> bool:
    if array.dtype.itemsize < 8 or array.size == 0:
        return False
    return max(int(array.max()), -int(array.min())) > _LARGEST_WHOLE


def _times(array: Array, name: str) -> tuple[NDArray[np.int64], int]:
    """Times since 1970, and how many of their units a day has."""
    if (is_null := np.isnat(array)).any():
        raise null_error(name, int(is_null.argmax()))
    unit, _ = np.datetime_data(array.dtype)
    unit = "D" if unit in ("Y", "M", "W") else unit
    if unit not in _UNITS_PER_DAY:
        raise TypeError(
            f"`{name}` holds times of dtype {array.dtype}, but their unit must be from years to nanoseconds"
        )
    return np.array(array, dtype=f"M8[{unit}]").view(np.int64), _UNITS_PER_DAY[unit]


def _time(cell: Any) -> Any:
    """A date or a time as a `datetime64`, in UTC if it has a time zone."""
    if hasattr(cell, "to_datetime64"):
        return cell.to_datetime64()
    if isinstance(cell, datetime.datetime) and cell.tzinfo is not None:
        cell = cell.astimezone(datetime.timezone.utc).replace(tzinfo=None)
    return np.datetime64(cell)


def _decimal_label(cell: int | decimal.Decimal) -> str:
    text = format(decimal.Decimal(cell or 0), "f")
    return text.rstrip("0").rstrip(".") if "." in text else text


def _is_null(cell: object) -> bool:
    return cell is None or type(cell).__name__ in ("NAType", "NaTType", "MaskedConstant")
