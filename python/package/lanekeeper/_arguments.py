"""Brings each argument to the form that the engine reads, or refuses it by name."""

from __future__ import annotations

import datetime
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from . import _cells, _containers, _native
from ._cells import Array, Floats, Key, type_name
from ._containers import Chunk

Converted: TypeAlias = "float | Floats | _native.Labelled"


@dataclass(frozen=True)
class Part:
    """A parameter, or one field of a parameter that is a record, with the ways in which the function reads it."""

    parameter: str
    field: str | None
    written: str
    for_labels: bool
    as_numbers: bool
    # It is an index, or a key whose groups are not counted from its labels.
    as_positions: bool

    @property
    def name(self) -> str:
        return self.parameter if self.field is None else f"{self.parameter}.{self.field}"


def converted(value: Any, parts: Sequence[Part]) -> list[Converted]:
    """The argument for each part of one parameter."""
    if parts[0].field is None:
        return [_part(value, parts[0])]
    name = parts[0].parameter
    fields = [part.field or "" for part in parts]
    if type(value) is dict and all(field in value for field in fields):
        return [_part(value[field], part) for field, part in zip(fields, parts, strict=True)]
    table = _containers.table_of(value, name)
    if table is None:
        raise TypeError(
            f"`{name}` is of type {type_name(value)}, but must be a mapping, or a pandas, Polars or Arrow table, with "
            f"the fields {', '.join(fields)}"
        )
    table = _containers.with_named_index(table, value)
    try:
        positions = _native.column_positions(table.names, fields)
    except ValueError as error:
        raise ValueError(f"`{name}` does not fit its record: {error}") from None
    return [_part(table.column(position), part) for position, part in zip(positions, parts, strict=True)]


def _part(value: Any, part: Part) -> Converted:
    try:
        if part.written == "Float":
            return _float(value, part)
        return _matrix(value, part.name) if part.written == "Matrix" else _column(value, part)
    except MemoryError as error:
        raise MemoryError(f"`{part.name}` cannot be converted to float64: {error}") from None


def _float(value: Any, part: Part) -> float:
    name = part.name
    if isinstance(value, (datetime.date, np.datetime64)):
        return float(_numbers(_containers.chunks_of([value], name, False), name)[0])
    is_column = isinstance(value, _containers.ArrowColumn) or type(value).__name__ == "Series"
    if part.field is not None and is_column:
        # A table can only give a number as a column of one row.
        column = _numbers(_containers.chunks_of(value, name, False), name)
        if len(column) != 1:
            raise ValueError(f"`{name}` has {len(column)} rows, but must be one number, since it is a Float")
        return float(column[0])
    if isinstance(value, np.ndarray):
        value = _containers.plain_array(value, name, 0)[()]
    return _cells.number(value, name)


def _column(value: Any, part: Part) -> Converted:
    name = part.name
    needs_numbers = part.as_numbers or part.as_positions
    is_labelled_field = part.field is not None and part.for_labels
    chunks = _containers.chunks_of(value, name, is_labelled_field and not needs_numbers)
    if not any(len(chunk[0] if isinstance(chunk, tuple) else chunk) for chunk in chunks):
        raise _empty_error(name)

    if _holds_texts(chunks[0]):
        if part.field is not None and part.as_numbers:
            raise TypeError(f"`{name}` holds texts, but must hold numbers, since the function computes with it")
        return _native.Labelled(*_key(chunks, name))
    if isinstance(chunks[0], tuple) and not part.as_numbers:
        return _native.Labelled(*_key(chunks, name))
    if not is_labelled_field:
        return _numbers(chunks, name)
    if not needs_numbers:
        if all(not isinstance(chunk, tuple) and _cells.has_labels_of_its_numbers(chunk) for chunk in chunks):
            return _numbers(chunks, name)
        return _native.Labelled(*_key(chunks, name))
    numbers = _numbers(chunks, name)
    chunks = _containers.chunks_of(value, name, True)
    if all(not isinstance(chunk, tuple) and _cells.has_labels_of_its_numbers(chunk) for chunk in chunks):
        return numbers
    return _native.Labelled(*_key(chunks, name), numbers)


def _matrix(value: Any, name: str) -> Floats:
    if isinstance(value, np.ndarray):
        array = _containers.plain_array(value, name, 2)
        if array.dtype.kind == "O":
            return _matrix(array.tolist(), name)
        matrix = _cells.numbers(array, name)
    elif _containers.is_sequence(value):
        matrix = _stacked([(f"{name}[{row}]", cells) for row, cells in enumerate(value)], name, axis=0)
    elif (table := _containers.table_of(value, name)) is not None and not isinstance(value, dict):
        columns = [(f"{name}[{column!r}]", table.column(position)) for position, column in enumerate(table.names)]
        matrix = _stacked(columns, name, axis=1)
    elif hasattr(value, "__array__"):
        return _matrix(_containers.plain_array(value, name, 2), name)
    else:
        raise TypeError(f"`{name}` is of type {type_name(value)}, but must be a 2-D array, since it is a Matrix")
    if matrix.size == 0:
        raise _empty_error(name)
    return matrix


def _stacked(lines: list[tuple[str, Any]], name: str, axis: int) -> Floats:
    """The matrix of some named rows, or columns."""
    if not lines:
        raise _empty_error(name)
    if isinstance(lines[0][1], (int, float)):
        raise TypeError(f"`{name}` is a flat list, but must be a 2-D array or a list of rows, since it is a Matrix")
    arrays = [_numbers(_containers.chunks_of(cells, line, False), line) for line, cells in lines]
    for (line, _), array in zip(lines, arrays, strict=True):
        if len(array) != len(arrays[0]):
            raise ValueError(f"`{line}` has {len(array)} elements, but must have {len(arrays[0])}, as the first has")
    _native.require_memory(len(arrays) * len(arrays[0]))
    return np.ascontiguousarray(np.stack(arrays, axis=axis))


def _empty_error(name: str) -> ValueError:
    return ValueError(f"`{name}` is empty, but must have at least one element")


def _holds_texts(chunk: Chunk | list[str]) -> bool:
    return _holds_texts(chunk[1]) if isinstance(chunk, tuple) else isinstance(chunk, list)


def _numbers(chunks: list[Chunk], name: str) -> Floats:
    return _joined([_chunk_numbers(chunk, name) for chunk in chunks])


def _chunk_numbers(chunk: Chunk | list[str], name: str) -> Floats:
    if isinstance(chunk, list):
        raise TypeError(f"`{name}` holds texts, but must hold real numbers")
    if isinstance(chunk, tuple):
        return _at(_chunk_numbers(chunk[1], name), chunk[0])
    return _cells.numbers(chunk, name)


def _key(chunks: list[Chunk], name: str) -> tuple[Floats, list[str]]:
    """The chunks' texts are put end to end, since the engine merges those that repeat."""
    all_codes: list[Floats] = []
    all_texts: list[str] = []
    for chunk in chunks:
        codes, texts = _chunk_key(chunk, name)
        widened = _cells.numbers(codes, name)
        all_codes.append(widened + len(all_texts) if all_texts else widened)
        all_texts += texts
    return _joined(all_codes), all_texts


def _chunk_key(chunk: Chunk, name: str) -> Key:
    if not isinstance(chunk, tuple):
        return _cells.labels(chunk, name)
    codes, categories = chunk
    if isinstance(categories, list):
        return codes, categories
    code_of_category, texts = _chunk_key(categories, name)
    return _at(code_of_category, codes), texts


def _at(values: Array, codes: Array) -> Array:
    return values[codes.astype(np.intp, copy=False)]


def _joined(arrays: list[Floats]) -> Floats:
    if len(arrays) == 1:
        return arrays[0]
    _native.require_memory(sum(map(len, arrays)))
    return np.concatenate([np.empty(0), *arrays])
