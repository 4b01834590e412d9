"""Matrix products and linear systems."""

import math
from typing import Any

import numpy as np
from numpy.linalg import LinAlgError
from numpy.typing import ArrayLike, NDArray

from .._errors import RunError
from .elementwise import each_pair
from .library import LIBRARY
from .operands import Array, contiguous, float_dtype, real_array, refuse_out, rounded, widened

# In a stack, matrix products of up to this many multiplications are cheaper to spell out than to call one by one.
MAX_SPELT_OUT = 1 << 11
# The number of multiplications that are spelt out for one call, which bounds the copies.
SPELT_OUT_PER_CALL = 1 << 17


def matmul(x1: ArrayLike, x2: ArrayLike, /, out: None = None) -> Any:
    """`np.matmul` or `@`, with the bits of `matmul(a, b, order: blocks)`, for vectors and stacks of matrices too.

    Products of integers and booleans are left to NumPy. `out` may only be `None`.
    """
    refuse_out("matmul", out)
    left = real_array("matmul", "x1", x1)
    right = real_array("matmul", "x2", x2)
    dtype = np.result_type(left.dtype, right.dtype)
    if dtype.kind != "f" or left.size == 0 or right.size == 0:
        return np.matmul(left, right)
    if left.ndim == 0 or right.ndim == 0:
        raise ValueError(f"matmul: `{'x1' if left.ndim == 0 else 'x2'}` must have a dimension, but is a scalar")
    _check_inner_lengths("matmul", left, right)
    a = np.atleast_2d(widened("x1", left))
    b = _as_matrices(widened("x2", right))
    product = _stacked_product(a, b)
    rows = left.shape[-2:-1]
    columns = right.shape[-1:] if right.ndim > 1 else ()
    return rounded(product.reshape(product.shape[:-2] + rows + columns), dtype)


def dot(a: ArrayLike, b: ArrayLike, out: None = None) -> Any:
    """`np.dot`, with the bits of `matmul(a, b, order: blocks)`, for two vectors and for N dimensions too.

    A scalar multiplies each element. Products of integers and booleans are left to NumPy. `out` may only be `None`.
    """
    refuse_out("dot", out)
    left = real_array("dot", "a", a)
    right = real_array("dot", "b", b)
    dtype = np.result_type(left.dtype, right.dtype)
    if dtype.kind != "f" or left.size == 0 or right.size == 0:
        return np.dot(a, b)
    left = widened("a", left)
    right = widened("b", right)
    if left.ndim == 0 or right.ndim == 0:
        return rounded(each_pair("multiply", left, right), dtype)
    _check_inner_lengths("dot", left, right)
    if right.ndim > 2:
        right = np.moveaxis(right, -2, 0)
    product = _on_matrices("matmul", left.reshape(-1, len(right)), right.reshape(len(right), -1))
    return rounded(product.reshape(left.shape[:-1] + right.shape[1:]), dtype)


def solve(a: ArrayLike, b: ArrayLike) -> NDArray[Any]:
    """`np.linalg.solve`, with the bits of the language's `solve`, for stacks of systems too.

    `b` is a vector only if it has one dimension. A singular or non-square matrix raises `np.linalg.LinAlgError`.
    """
    left = real_array("solve", "a", a)
    right = real_array("solve", "b", b)
    if left.ndim < 2 or left.shape[-1] != left.shape[-2]:
        raise LinAlgError(f"solve: `a` must be a square matrix or a stack of them, but has shape {left.shape}")
    for parameter, array in (("a", left), ("b", right)):
        if float_dtype(array) == np.float16:
            raise TypeError(f"solve: `{parameter}` is float16, but must be float32 or float64, as for NumPy")
    dtype = np.result_type(float_dtype(left), float_dtype(right))
    if right.ndim == 0:
        raise ValueError("solve: `b` must have a dimension, but is a scalar")
    _check_inner_lengths("solve", left, right)
    if left.size == 0 or right.size == 0:
        return np.linalg.solve(left, right)
    try:
        x = _on_stacks("solve", widened("a", left), _as_matrices(widened("b", right)))
    except RunError as error:
        if error.fault == "singular":
            raise LinAlgError("Singular matrix") from None
        raise
    return (x[..., 0] if right.ndim == 1 else x).astype(dtype, copy=False)


def _check_inner_lengths(function: str, left: NDArray[Any], right: NDArray[Any]) -> None:
    rows = right.shape[-2] if right.ndim > 1 else len(right)
    if left.shape[-1] != rows:
        raise ValueError(
            f"{function}: shapes {left.shape} and {right.shape} do not fit: "
            f"the first has {left.shape[-1]} columns, and the second {rows} rows"
        )


def _as_matrices(x: Array) -> Array:
    return x[:, np.newaxis] if x.ndim == 1 else x


def _on_matrices(operation: str, a: Array, b: Array) -> Array:
    """A matrix that is stored by columns is passed as its transpose, so that it need not be copied."""
    name = f"{operation}_"
    stored = []
    for matrix in (a, b):
        is_by_columns = not matrix.flags.c_contiguous and abs(matrix.strides[0]) < abs(matrix.strides[1])
        name += "t" if is_by_columns else "n"
        stored.append(contiguous(matrix.T if is_by_columns else matrix))
    result: Array = LIBRARY[name](*stored)
    return result


def _broadcast_stacks(a: Array, b: Array) -> tuple[Array, Array]:
    stack = np.broadcast_shapes(a.shape[:-2], b.shape[:-2])
    return np.broadcast_to(a, stack + a.shape[-2:]), np.broadcast_to(b, stack + b.shape[-2:])


def _on_stacks(operation: str, a: Array, b: Array) -> Array:
    if a.ndim == b.ndim == 2:
        return _on_matrices(operation, a, b)
    a, b = _broadcast_stacks(a, b)
    result = np.empty(a.shape[:-1] + b.shape[-1:])
    for index in np.ndindex(a.shape[:-2]):
        result[index] = _on_matrices(operation, a[index], b[index])
    return result


def _stacked_product(a: Array, b: Array) -> Array:
    """An element's bits depend on its row and its column alone, so a stack may be regrouped to save calls."""
    if b.ndim == 2 and (a.ndim == 2 or a.flags.c_contiguous):
        return _on_matrices("matmul", a.reshape(-1, len(b)), b).reshape(a.shape[:-1] + b.shape[1:])
    rows, inner = a.shape[-2:]
    columns = b.shape[-1]
    multiplications = rows * columns * inner
    if multiplications > MAX_SPELT_OUT:
        return _on_stacks("matmul", a, b)

    a, b = _broadcast_stacks(a, b)
    stack = a.shape[:-2]
    result = np.empty((math.prod(stack), rows, columns))
    step = SPELT_OUT_PER_CALL // multiplications
    for start in range(0, len(result), step):
        part = result[start : start + step]
        chosen = np.unravel_index(np.arange(start, start + len(part)), stack)
        # Each element of the result gets a copy of its row of `a`, and one of its column of `b`.
        pairs = np.broadcast_arrays(a[chosen][:, :, np.newaxis], b[chosen].swapaxes(1, 2)[:, np.newaxis])
        part[...] = LIBRARY["dot_rows"](*(contiguous(side).reshape(-1, inner) for side in pairs)).reshape(part.shape)
    return result.reshape((*stack, rows, columns))
