"""The result of a function that returns a record."""

from __future__ import annotations

import importlib
from collections.abc import Iterator, Mapping
from types import MappingProxyType
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._cells import Floats

# One part of a key: its name, its distinct texts, and for each group the index of its text.
LabelPart: TypeAlias = tuple[str, list[str], NDArray[np.uint32]]
# The name, the class, the value and the labels of one output.
OutputParts: TypeAlias = tuple[str, str, Any, list[LabelPart] | None]

_LINE_WIDTH = 100


class Outputs(Mapping[str, Any]):
    """The fields of a record, as a read-only mapping from each name to a float or an array."""

    __module__ = "lanekeeper"
    __slots__ = ("_classes", "_labels", "_values")

    def __init__(self, fields: list[OutputParts]) -> None:
        self._values = {name: value for name, _, value, _ in fields}
        self._classes = {name: promise for name, promise, _, _ in fields}
        self._labels = {name: parts for name, _, _, parts in fields if parts is not None}

    def __getitem__(self, name: str) -> Any:
        return self._values[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)

    def __eq__(self, other: object) -> bool:
        """Whether the names, the labels and the values are the same. NaN counts as equal to NaN."""
        if not isinstance(other, Mapping):
            return NotImplemented
        if self.keys() != other.keys() or (isinstance(other, Outputs) and self.labels != other.labels):
            return False
        return all(np.array_equal(value, other[name], equal_nan=True) for name, value in self.items())

    def __reduce__(self) -> tuple[Any, ...]:
        return Outputs, ([(name, self._classes[name], self[name], self._labels.get(name)) for name in self],)

    def __repr__(self) -> str:
        return _native.text_tables(self._native_outputs(), _LINE_WIDTH)

    def _repr_html_(self) -> str:
        return _native.html_tables(self._native_outputs())

    @property
    def classes(self) -> Mapping[str, str]:
        """What each output promises of its bits: "exact", "replay" or "approx"."""
        return MappingProxyType(self._classes)

    @property
    def labels(self) -> Mapping[str, list[Any]]:
        """The label of each row, for each output that is per group: a text, or a tuple if the key has several parts."""
        return _Labels(self._labels)

    def to_pandas(self, *names: str) -> Any:
        """A pandas DataFrame of the named outputs, or of all. Labels become the index, with a level for each part.

        The outputs must have the same rows. One number is repeated on each, and a matrix gives several columns.
        """
        pandas = importlib.import_module("pandas")
        parts, columns = self._table(names)
        levels = [pandas.Index(_texts(part), name=part[0]) for part in parts]
        index = pandas.MultiIndex.from_arrays(levels) if len(levels) > 1 else next(iter(levels), None)
        return pandas.DataFrame(columns, index=index, copy=True)

    def to_polars(self, *names: str) -> Any:
        """A Polars DataFrame like that of `to_pandas`, with the labels as its first columns."""
        polars = importlib.import_module("polars")
        parts, columns = self._table(names)
        labels: dict[str, list[str]] = {}
        for part in parts:
            heading = part[0]
            while heading in columns or heading in labels:
                heading += "_label"
            labels[heading] = _texts(part)
        # Polars would share an array's memory, and takes it that nobody writes there.
        return polars.DataFrame({**labels, **{name: column.copy() for name, column in columns.items()}})

    def _native_outputs(self) -> list[OutputParts]:
        return [(name, self._classes[name], self._matrix(name), self._labels.get(name)) for name in self]

    def _matrix(self, name: str) -> Floats:
        array = np.ascontiguousarray(self[name], dtype=np.float64)
        return array.reshape(len(array), -1)

    def _table(self, names: tuple[str, ...]) -> tuple[list[LabelPart], dict[str, Floats]]:
        """The labels and the columns of one table. Rows without labels never stand beside labels that are not theirs."""
        matrices = {name: self._matrix(name) for name in names or self}
        with_rows = [name for name, matrix in matrices.items() if len(matrix) > 1 or name in self._labels]
        first = with_rows[0] if with_rows else next(iter(matrices))
        parts, rows = self._labels.get(first, []), len(matrices[first])
        for name in with_rows:
            own = self._labels.get(name, [])
            has_same_labels = own is parts or list(map(_texts, own)) == list(map(_texts, parts))
            if len(matrices[name]) != rows or not has_same_labels:
                difference = "labels" if len(matrices[name]) == rows else "numbers of rows"
                raise ValueError(
                    f"`{first}` and `{name}` have different {difference}, so they make no one table; name the outputs "
                    f"that you want, as in `to_pandas({first!r})`"
                )
        columns: dict[str, Floats] = {}
        for name, matrix in matrices.items():
            for position, heading in enumerate(_native.column_names(name, matrix.shape[1])):
                if heading in columns:
                    raise ValueError(f"two outputs would give a column `{heading}`; name the outputs that you want")
                columns[heading] = np.broadcast_to(matrix[:, position], rows)
        return parts, columns


class _Labels(Mapping[str, list[Any]]):
    """Spells out an output's labels only when they are asked for, since there may be millions."""

    def __init__(self, parts: dict[str, list[LabelPart]]) -> None:
        self._parts = parts

    def __getitem__(self, name: str) -> list[Any]:
        texts = [_texts(part) for part in self._parts[name]]
        return texts[0] if len(texts) == 1 else list(zip(*texts, strict=True))

    def __iter__(self) -> Iterator[str]:
        return iter(self._parts)

    def __len__(self) -> int:
        return len(self._parts)

    def __repr__(self) -> str:
        return repr(dict(self))


def _texts(part: LabelPart) -> list[str]:
    _, texts, text_of_group = part
    return [texts[index] for index in text_of_group.tolist()]
