"""Sums, means, variances, norms and running sums."""

import math
import operator
import warnings
from collections.abc import Iterable
from typing import Any, Literal, SupportsIndex

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from .library import LIBRARY
from .lines import on_all, reduce_lines, scan_lines
from .operands import (
    FLOAT64,
    Array,
    by_falling_stride,
    contiguous,
    exact_terms,
    float_dtype,
    real_array,
    refuse_out,
    rounded,
    widened,
)

Axes = SupportsIndex | tuple[SupportsIndex, ...] | None


def sum(
    a: ArrayLike, axis: Axes = None, dtype: DTypeLike | None = None, out: None = None, keepdims: bool = False
) -> Any:
    """`np.sum`, with the bits of `sum(x, order: tree)` over the elements in C order, or along each line of `axis`.

    Integers and booleans are left to NumPy. `dtype` may be the result's own or `float64`, and `out` only `None`.
    """
    is_plain = axis is None and dtype is None and out is None and not keepdims
    if is_plain and type(a) is np.ndarray and a.dtype == FLOAT64 and a.size and a.flags.c_contiguous:
        return np.float64(LIBRARY["sum_all"](a.ravel()))
    refuse_out("sum", out)
    array = real_array("sum", "a", a)
    if _stays_whole(array, dtype):
        return np.sum(array, axis, dtype, keepdims=keepdims)
    result_dtype = _chosen_dtype("sum", array, dtype)
    if array.size == 0:
        return np.sum(array, axis, result_dtype, keepdims=keepdims)
    # NumPy's `sum`, unlike its `mean`, takes a scalar for a vector if it is given one axis.
    if array.ndim == 0 and axis in (0, -1):
        axis = None
    return _reduce("sum", "a", array, _axes(axis, array.ndim), keepdims, result_dtype)


def fsum(a: ArrayLike | Iterable[float], axis: Axes = None, *, keepdims: bool = False) -> Any:
    """The true sum of an array or of any iterable, rounded once: the bits of `fsum(x)`, in whatever order.

    Unlike `math.fsum` it raises nothing: both infinities give NaN, and only a sum that is itself too large overflows.
    """
    array = exact_terms("fsum", "a", a)
    axes = _axes(axis, array.ndim)
    if array.size == 0:
        return np.sum(array, axes, float_dtype(array), keepdims=keepdims)
    if len(axes) == array.ndim:
        # No order changes this sum, so the elements are taken as they lie in memory.
        array = array.transpose(by_falling_stride(array))
    return _reduce("fsum", "a", array, axes, keepdims, float_dtype(array))


def mean(
    a: ArrayLike, axis: Axes = None, dtype: DTypeLike | None = None, out: None = None, keepdims: bool = False
) -> Any:
    """`np.mean`, with the bits of `mean(x, order: tree)` over the elements in C order, or along each line of `axis`.

    `dtype` may be the result's own or `float64`, and `out` only `None`.
    """
    refuse_out("mean", out)
    array = real_array("mean", "a", a)
    result_dtype = _chosen_dtype("mean", array, dtype)
    axes = _axes(axis, array.ndim)
    if array.size == 0:
        return np.mean(array, axes, result_dtype, keepdims=keepdims)
    return _reduce("mean", "a", array, axes, keepdims, result_dtype)


def var(
    a: ArrayLike,
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    out: None = None,
    ddof: float = 0,
    keepdims: bool = False,
) -> Any:
    """`np.var`, with the bits of `variance(x, ddof: ddof, order: tree)` in C order, or along each line of `axis`.

    With no more than `ddof` elements it warns, and gives NaN. `dtype` and `out` are as for `mean`.
    """
    return _spread("var", a, axis, dtype, out, ddof, keepdims)


def std(
    a: ArrayLike,
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    out: None = None,
    ddof: float = 0,
    keepdims: bool = False,
) -> Any:
    """`np.std`, with the bits of `sqrt(variance(x, ddof: ddof, order: tree))`. Its arguments are those of `var`."""
    return _spread("std", a, axis, dtype, out, ddof, keepdims)


def norm(x: ArrayLike, ord: float | Literal["fro"] | None = None, axis: Axes = None, keepdims: bool = False) -> Any:
    """`np.linalg.norm`, with the bits of `sqrt(dot(x, x, order: tree))` in C order, or along each line of `axis`.

    It gives only the root of the sum of squares: `ord` may be `None`, 2 for vectors, or `"fro"` for matrices.
    """
    array = real_array("norm", "x", x)
    if axis is not None and not isinstance(axis, tuple):
        axis = operator.index(axis)
    dimensions = array.ndim if axis is None else len(axis) if isinstance(axis, tuple) else 1
    if dimensions not in (1, 2) and not (axis is None and ord is None):
        raise ValueError(f"norm: a norm is taken over 1 or 2 axes, not {dimensions}")
    if ord is not None and ord not in ((2,) if dimensions == 1 else ("fro", "f")):
        wanted = "None or 2 for a vector" if dimensions == 1 else "None or 'fro' for a matrix"
        raise ValueError(f"norm: `ord` must be {wanted}, not {ord!r}")
    axes = _axes(axis, array.ndim)
    if array.size == 0:
        return np.sum(array, axes, float_dtype(array), keepdims=keepdims)
    return _reduce("norm", "x", array, axes, keepdims, float_dtype(array))


def cumsum(
    a: ArrayLike, axis: SupportsIndex | None = None, dtype: DTypeLike | None = None, out: None = None
) -> NDArray[Any]:
    """`np.cumsum`, with the bits of `scan(x, order: blocks)` over the elements in C order, or along each line of `axis`.

    Integers and booleans are left to NumPy. `dtype` may be the result's own or `float64`, and `out` only `None`.
    """
    refuse_out("cumsum", out)
    array = np.atleast_1d(real_array("cumsum", "a", a))
    if _stays_whole(array, dtype):
        return np.cumsum(array, axis, dtype)
    result_dtype = _chosen_dtype("cumsum", array, dtype)
    if array.size == 0:
        return np.cumsum(array, axis, result_dtype)
    x = widened("a", array)
    sums = on_all("cumsum", x) if axis is None else scan_lines("cumsum", x, _axis(axis, x.ndim))
    return sums.astype(result_dtype, copy=False)


def bincount(x: ArrayLike, /, weights: ArrayLike | None = None, minlength: SupportsIndex = 0) -> NDArray[Any]:
    """`np.bincount`, with the bits of `sum_by(weights, key: x, groups: g, order: blocks)`, for a result of length `g`.

    As in NumPy, the totals are `float64` whatever the weights are. Plain counts are left to NumPy.
    """
    bins = real_array("bincount", "x", x)
    if weights is None:
        return np.bincount(x, minlength=minlength)
    terms = real_array("bincount", "weights", weights)
    if bins.size == 0:
        return np.bincount(x, terms, minlength)
    if bins.ndim == 1 and bins.dtype.kind == "i" and bins.min() >= 0 and operator.index(minlength) >= 0:
        length = max(int(bins.max()) + 1, operator.index(minlength))
        # NumPy says whether there can be such an array. Memory that is never written costs nothing.
        np.empty(length)
    else:
        length = len(np.bincount(x, minlength=minlength))
    if terms.shape != bins.shape:
        raise ValueError(f"bincount: `weights` must have the shape of `x`, {bins.shape}, not {terms.shape}")
    keys = bins.astype(np.intp, copy=False).astype(FLOAT64)
    totals: Array = LIBRARY["bincount"](contiguous(widened("weights", terms)), keys, float(length))
    return totals


def _spread(
    function: str, a: ArrayLike, axis: Axes, dtype: DTypeLike | None, out: None, ddof: float, keepdims: bool
) -> Any:
    refuse_out(function, out)
    array = real_array(function, "a", a)
    result_dtype = _chosen_dtype(function, array, dtype)
    axes = _axes(axis, array.ndim)
    if real_array(function, "ddof", ddof).ndim != 0:
        raise TypeError(f"{function}: `ddof` must be a number, not {ddof!r}")
    if array.size == 0:
        return getattr(np, function)(array, axes, result_dtype, ddof=ddof, keepdims=keepdims)
    if math.prod(array.shape[axis] for axis in axes) <= ddof:
        warnings.warn("Degrees of freedom <= 0 for slice", RuntimeWarning, stacklevel=3)
    return _reduce(function, "a", array, axes, keepdims, result_dtype, float(ddof))


def _reduce(
    function: str,
    parameter: str,
    array: NDArray[Any],
    axes: tuple[int, ...],
    keepdims: bool,
    dtype: np.dtype[Any],
    *scalars: float,
) -> Any:
    result = reduce_lines(function, widened(parameter, array), axes, *scalars)
    return rounded(np.expand_dims(result, axes) if keepdims else result, dtype)


def _axis(axis: SupportsIndex, ndim: int) -> int:
    if isinstance(axis, bool) or not hasattr(axis, "__index__"):
        raise TypeError(f"`axis` must be an integer, not {axis!r}")
    index = operator.index(axis)
    if not -ndim <= index < ndim:
        raise np.exceptions.AxisError(index, ndim)
    return index % ndim


def _axes(axis: Axes, ndim: int) -> tuple[int, ...]:
    """Returns the axes to reduce, ascending."""
    if axis is None:
        return tuple(range(ndim))
    if not isinstance(axis, tuple):
        return (_axis(axis, ndim),)
    axes = tuple(sorted(_axis(each, ndim) for each in axis))
    if len(set(axes)) < len(axes):
        raise ValueError(f"`axis` names an axis twice: {axis}")
    return axes


def _stays_whole(array: NDArray[Any], dtype: DTypeLike | None) -> bool:
    """Whether NumPy would add these elements as integers, which no order changes."""
    return array.dtype.kind != "f" and (dtype is None or np.dtype(dtype).kind in "biu")


def _chosen_dtype(function: str, array: NDArray[Any], dtype: DTypeLike | None) -> np.dtype[Any]:
    """Any other `dtype` would have NumPy round the elements before it adds them."""
    own = float_dtype(array)
    chosen = own if dtype is None else np.dtype(dtype)
    if chosen not in (own, FLOAT64):
        wanted = "float64" if own == FLOAT64 else f"{own} or float64"
        raise TypeError(f"{function}: for {array.dtype} elements `dtype` must be {wanted}, not {chosen}")
    return chosen
