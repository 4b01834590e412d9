"""Turns what a caller gives into binary64 arrays, and results into what NumPy would give."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._cells import number, numbers

Array = NDArray[np.float64]
FLOAT64 = np.dtype(np.float64)


def real_array(function: str, parameter: str, value: object) -> NDArray[Any]:
    """Returns `value` as an array of booleans, integers, or floats of up to 64 bits."""
    if type(value) is not np.ndarray and isinstance(value, np.ndarray) and isinstance(value, np.ma.MaskedArray):
        raise TypeError(f"{function}: `{parameter}` is a masked array; pass its `.compressed()` or `.filled(…)`")
    array = np.asarray(value)
    if array.dtype.kind not in "biuf" or array.itemsize > FLOAT64.itemsize:
        raise TypeError(
            f"{function}: `{parameter}` must hold real numbers of up to 64 bits, "
            f"but this {type(value).__name__} has dtype {array.dtype}"
        )
    return array


def exact_terms(function: str, parameter: str, values: object) -> NDArray[Any]:
    """Does as `real_array`, but takes any iterable, and lets NumPy round no integer that stands among floats."""
    is_known_to_numpy = isinstance(values, Sequence) or hasattr(values, "__array__")
    if isinstance(values, Iterable) and not is_known_to_numpy:
        values = list(values)
    if isinstance(values, int):
        values = number(values, parameter)
    elif isinstance(values, list | tuple) and not {int, np.int64, np.uint64}.isdisjoint(map(type, values)):
        values = [number(term, parameter) if isinstance(term, int | np.integer) else term for term in values]
    return real_array(function, parameter, values)


def refuse_out(function: str, out: object) -> None:
    if out is not None:
        raise TypeError(f"{function}: `out` is not supported; assign the result instead")


def float_dtype(array: NDArray[Any]) -> np.dtype[Any]:
    """Returns the dtype of the array's mean."""
    return np.dtype(array.dtype.type) if array.dtype.kind == "f" else FLOAT64


def widened(parameter: str, array: NDArray[Any]) -> Array:
    """Returns the same numbers in binary64, or refuses an integer that it cannot hold."""
    if array.dtype == FLOAT64:
        return array
    order = by_falling_stride(array)
    return undo_transpose(numbers(array.transpose(order), parameter), order)


def contiguous(x: Array) -> Array:
    """Returns `x` itself if the engine can borrow it, and otherwise a copy in C order."""
    return numbers(x, "x")


def rounded(result: Array, dtype: np.dtype[Any]) -> Any:
    """Rounds once to `dtype`. As in NumPy, a result with no dimensions is a scalar."""
    result = result.astype(dtype, copy=False)
    return result if result.ndim else result[()]


def by_falling_stride(x: NDArray[Any]) -> list[int]:
    """Returns the axes in the order in which they nest in memory, outermost first."""
    return sorted(range(x.ndim), key=lambda axis: -abs(x.strides[axis]))


def undo_transpose(x: Array, axes: Sequence[int]) -> Array:
    """Puts the dimensions of `x`, which stand for `axes`, in ascending order of those."""
    return x.transpose(sorted(range(x.ndim), key=axes.__getitem__))
