"""Elementary functions, from the implementation that is built into Lanekeeper and never from the host's."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .library import LIBRARY
from .operands import Array, by_falling_stride, contiguous, real_array, rounded, undo_transpose, widened


def exp(x: ArrayLike, /) -> Any:
    """`np.exp`, with the bits of the language's `exp`: within 1 ulp, and the same on every machine."""
    return _each("exp", x)


def log(x: ArrayLike, /) -> Any:
    """`np.log`, with the bits of the language's `log`: within 1 ulp, and the same on every machine."""
    return _each("log", x)


def sin(x: ArrayLike, /) -> Any:
    """`np.sin`, with the bits of the language's `sin`: within 1 ulp, and the same on every machine."""
    return _each("sin", x)


def cos(x: ArrayLike, /) -> Any:
    """`np.cos`, with the bits of the language's `cos`: within 1 ulp, and the same on every machine."""
    return _each("cos", x)


def tanh(x: ArrayLike, /) -> Any:
    """`np.tanh`, with the bits of the language's `tanh`: within 3 ulps, and the same on every machine."""
    return _each("tanh", x)


def power(x1: ArrayLike, x2: ArrayLike, /) -> Any:
    """`np.power`, with the bits of the language's `pow`: within 1 ulp, and the same on every machine.

    The operands broadcast. An integer to an integer's power is left to NumPy.
    """
    base = real_array("power", "x1", x1)
    exponent = real_array("power", "x2", x2)
    # A Python number takes the dtype of the other operand, which it would not do as an array.
    operands: list[Any] = [
        given if type(given) in (int, float) else array for given, array in ((x1, base), (x2, exponent))
    ]
    dtype = np.result_type(*operands)
    if dtype.kind != "f":
        return np.power(*operands)
    return rounded(each_pair("power", widened("x1", base), widened("x2", exponent)), dtype)


def each_pair(operation: str, a: Array, b: Array) -> Array:
    """Applies an operation of the library to the elements of `a` and `b`, which broadcast."""
    shape = np.broadcast_shapes(a.shape, b.shape)
    if 0 in shape:
        return np.empty(shape)
    a = a.reshape((1,) * (len(shape) - a.ndim) + a.shape)
    b = b.reshape((1,) * (len(shape) - b.ndim) + b.shape)
    order = by_falling_stride(a if a.size >= b.size else b)
    a = a.transpose(order)
    b = b.transpose(order)
    arranged_shape = tuple(shape[axis] for axis in order)
    # The library spreads a scalar, a row or a column by itself. The last axis serves as the width if one needs it.
    needs_width = any(1 < x.size < math.prod(shape) for x in (a, b))
    row_axes = len(shape) - 1 if needs_width else len(shape)
    result = LIBRARY[f"{operation}_each"](
        _as_matrix(a, arranged_shape, row_axes), _as_matrix(b, arranged_shape, row_axes)
    )
    return undo_transpose(result.reshape(arranged_shape), order)


def _as_matrix(x: Array, shape: tuple[int, ...], row_axes: int) -> Array:
    """Merges the first `row_axes` axes into one row, or else into all the rows that `shape` has."""
    if math.prod(x.shape[:row_axes]) > 1:
        x = np.broadcast_to(x, shape[:row_axes] + x.shape[row_axes:])
    return contiguous(x).reshape(math.prod(x.shape[:row_axes]), -1)


def _each(function: str, x: ArrayLike) -> Any:
    array = real_array(function, "x", x)
    # As in NumPy, a narrow integer gives the narrowest float that holds it.
    dtype = np.promote_types(array.dtype, np.float16)
    if array.size == 0:
        return np.empty(array.shape, dtype)
    order = by_falling_stride(array)
    arranged = contiguous(widened("x", array.transpose(order)))
    result = LIBRARY[f"{function}_each"](arranged.reshape(-1))
    return rounded(undo_transpose(result.reshape(arranged.shape), order), dtype)
