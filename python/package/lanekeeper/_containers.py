"""Gets the cells out of whatever holds a column or a table. No library is imported: the caller has done that."""

from __future__ import annotations

import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from . import _cells, _native
from ._cells import Array, type_name

# Some rows of a column: their cells, or their codes with what those stand for, which is texts or other cells.
Chunk: TypeAlias = "Array | tuple[Array, list[str] | Chunk]"

COLUMN_FORMS = "a 1-D array, a list, a Series or an Arrow array"


@dataclass(frozen=True)
class ArrowColumn:
    table: _native.ArrowData
    position: int


@dataclass(frozen=True)
class Table:
    """The names of some columns, and where to get each. None of them has been converted."""

    names: list[str]
    keys: Sequence[Any]
    columns: Callable[[Any], Any]

    def column(self, position: int) -> Any:
        return self.columns(self.keys[position])


def table_of(value: Any, name: str) -> Table | None:
    """The value's columns, if it has any."""
    if isinstance(value, Mapping):
        keys = list(value)
        return Table([str(key) for key in keys], keys, value.__getitem__)
    if _is_instance(value, "pandas", "DataFrame"):
        # Its own Arrow stream needs PyArrow, converts every column, and takes NaN for a null.
        names = [str(column) for column in value.columns]
        return Table(names, range(len(names)), lambda position: value.iloc[:, position])
    if _is_instance(value, "polars", "DataFrame"):
        return Table(value.columns, value.columns, value.get_column)
    if isinstance(value, np.ndarray):
        fields = value.dtype.names
        return None if fields is None else Table(list(fields), fields, value.__getitem__)
    if _offers_arrow(value) and not _is_instance(value, "pandas", "Series"):
        data = _arrow_data(value, name)
        if (columns := data.names()) is not None:
            return Table(columns, range(len(columns)), lambda position: ArrowColumn(data, position))
    return None


def with_named_index(table: Table, value: Any) -> Table:
    """Adds the named levels of a pandas index as columns, so that one call's `to_pandas()` can go into the next."""
    if not _is_instance(value, "pandas", "DataFrame"):
        return table
    levels = [level for level in value.index.names if isinstance(level, str) and level not in table.names]
    names = [*table.names, *levels]

    def column(position: int) -> Any:
        return table.column(position) if position < len(table.names) else value.index.get_level_values(names[position])

    return Table(names, range(len(names)), column) if levels else table


def is_sequence(value: object) -> bool:
    return isinstance(value, Sequence) and not isinstance(value, (str, bytes, bytearray))


def plain_array(value: Any, name: str, dimensions: int) -> Array:
    """An array with so many dimensions, as a plain `ndarray`."""
    if _is_instance(value, "numpy.ma", "MaskedArray"):
        raise TypeError(f"`{name}` is a masked array, but must have no mask; use its `filled` or `compressed` method")
    array = np.asarray(value)
    if array.ndim != dimensions:
        wanted = ["one number", "a 1-D array, since it is a Column", "a 2-D array, since it is a Matrix"][dimensions]
        raise ValueError(f"`{name}` is a {array.ndim}-D array of shape {array.shape}, but must be {wanted}")
    if not array.flags.c_contiguous:
        # A broadcast view may stand for far more elements than could even be looked at.
        _native.require_memory(array.size)
    return array


def chunks_of(value: Any, name: str, as_labels: bool) -> list[Chunk]:
    """The cells of a column. `as_labels` keeps apart decimals and long integers that would round to one number."""
    if isinstance(value, np.ndarray):
        return [_array_chunk(plain_array(value, name, 1), name, as_labels)]
    if isinstance(value, ArrowColumn):
        return value.table.chunks(value.position, name, as_labels)
    if is_sequence(value):
        _native.require_memory(len(value))
        return [_cells.from_objects(list(value), name, as_labels)]
    if any(_is_instance(value, "pandas", kind) for kind in ("Series", "Index")):
        if isinstance(value.dtype, np.dtype):
            return chunks_of(value.to_numpy(), name, as_labels)
        return _pandas_extension_chunks(value.array, name, as_labels)
    if _is_instance(value, "pandas.api.extensions", "ExtensionArray"):
        return _pandas_extension_chunks(value, name, as_labels)
    if _is_instance(value, "polars", "Series") and str(value.dtype) in ("Object", "Int128", "UInt128"):
        # Arrow has no type for these.
        return chunks_of(value.to_list(), name, as_labels)
    if _offers_arrow(value) and not _is_instance(value, "pandas", "DataFrame"):
        return _arrow_data(value, name).chunks(None, name, as_labels)
    if hasattr(value, "__array__") and not isinstance(value, np.generic):
        return chunks_of(plain_array(value, name, 1), name, as_labels)
    raise TypeError(f"`{name}` is of type {type_name(value)}, but must be {COLUMN_FORMS}")


def _array_chunk(array: Array, name: str, as_labels: bool) -> Chunk:
    # These are the kinds of objects, and of NumPy's two dtypes for texts.
    return _cells.from_objects(array.tolist(), name, as_labels) if array.dtype.kind in "OUT" else array


def _pandas_extension_chunks(array: Any, name: str, as_labels: bool) -> list[Chunk]:
    pandas = sys.modules["pandas"]
    if type(array).__name__ in ("NumpyExtensionArray", "PandasArray", "SparseArray"):
        # NaN is a number in these, as it is in NumPy.
        return chunks_of(np.asarray(array), name, as_labels)
    if (is_null := np.asarray(array.isna())).any():
        raise _cells.null_error(name, int(is_null.argmax()))
    if isinstance(array, pandas.Categorical):
        categories = array.categories
        if isinstance(categories, (pandas.IntervalIndex, pandas.PeriodIndex)) or "mixed" in categories.inferred_type:
            return [(array.codes, [str(category) for category in categories])]
        # Through a list, categories are one chunk however pandas stores them.
        cells = categories.to_numpy() if isinstance(categories.dtype, np.dtype) else categories.tolist()
        return [(array.codes, chunks_of(cells, name, as_labels)[0])]
    if isinstance(array, pandas.arrays.ArrowExtensionArray) and _offers_arrow(stored := array.__arrow_array__()):
        return chunks_of(stored, name, as_labels)
    if isinstance(array.dtype, pandas.DatetimeTZDtype):
        array = array.tz_convert(None)
    return chunks_of(np.asarray(array, dtype=getattr(array.dtype, "numpy_dtype", None)), name, as_labels)


def _arrow_data(value: object, name: str) -> _native.ArrowData:
    try:
        return _native.ArrowData(value)
    except ValueError as error:
        raise ValueError(f"`{name}` cannot be read: {error}") from error


def _offers_arrow(value: object) -> bool:
    return hasattr(type(value), "__arrow_c_stream__") or hasattr(type(value), "__arrow_c_array__")


def _is_instance(value: object, module: str, kind: str) -> bool:
    """A value cannot be of a library's type unless that library has been imported."""
    return isinstance(value, getattr(sys.modules.get(module), kind, ()))
