"""Presents the lines of an array of any shape and layout to the library as the rows or columns of a matrix."""

import math
from collections.abc import Sequence

import numpy as np

from .library import LIBRARY
from .operands import Array, by_falling_stride, contiguous, undo_transpose

# A call costs about as much as copying this many elements.
MIN_ELEMENTS_PER_CALL = 1 << 14


def on_all(operation: str, x: Array, *scalars: float) -> Array:
    """Applies an operation of the library to all the elements of `x`, in C order."""
    if x.ndim > 1 and not x.flags.c_contiguous:
        x = x.squeeze()
        if x.ndim == 2 and x.flags.f_contiguous:
            return np.asarray(LIBRARY[f"{operation}_all_transposed"](x.T, *scalars))
    return np.asarray(LIBRARY[f"{operation}_all"](contiguous(x).reshape(-1), *scalars))


def reduce_lines(operation: str, x: Array, axes: Sequence[int], *scalars: float) -> Array:
    """Reduces `x` along `axes`, which ascend. A line that spans several axes is read in C order."""
    if len(axes) == x.ndim:
        return on_all(operation, x, *scalars)
    result, outer, inner = _on_lines(operation, x, axes, scalars)
    kept = outer + inner
    return undo_transpose(result.reshape([x.shape[axis] for axis in kept]), kept)


def scan_lines(operation: str, x: Array, axis: int) -> Array:
    """Replaces each line of `x` along `axis` with another of the same length."""
    if x.ndim == 1:
        return on_all(operation, x)
    result, outer, inner = _on_lines(operation, x, [axis], ())
    order = [*outer, axis, *inner]
    return undo_transpose(result.reshape([x.shape[axis] for axis in order]), order)


def _on_lines(
    operation: str, x: Array, axes: Sequence[int], scalars: Sequence[float]
) -> tuple[Array, list[int], list[int]]:
    """Returns the results, and the other axes that come before and after the lines in them.

    The axes are put in the order that they have in memory wherever that spares a copy.
    """
    others = [axis for axis in by_falling_stride(x) if axis not in axes]
    length = math.prod(x.shape[axis] for axis in axes)
    line_stride = max((abs(x.strides[axis]) for axis in axes if x.shape[axis] > 1), default=0)
    outer = [axis for axis in others if abs(x.strides[axis]) > line_stride]
    inner = others[len(outer) :]
    width = math.prod(x.shape[axis] for axis in inner)
    arranged = x.transpose([*outer, *axes, *inner])

    if width == 1:
        return LIBRARY[f"{operation}_rows"](contiguous(arranged).reshape(-1, length), *scalars), outer, inner
    on_columns = LIBRARY[f"{operation}_columns"]
    if length * width < x.size and length * width >= MIN_ELEMENTS_PER_CALL:
        matrices = contiguous(arranged).reshape(-1, length, width)
        return np.stack([on_columns(matrix, *scalars) for matrix in matrices]), outer, inner
    return on_columns(contiguous(x.transpose([*axes, *others])).reshape(length, -1), *scalars), [], others
