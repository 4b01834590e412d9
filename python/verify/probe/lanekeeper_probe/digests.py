"""Reduces a value to 64 bits that change if any of its own do, without changing or consuming it.

Golden files store these digests, so the digest of a demanded value must never change. No library is imported here:
a value's type shows that its library is already loaded.
"""

from __future__ import annotations

import enum
import struct
import sys
import types
from array import array
from collections import OrderedDict, deque
from hashlib import blake2b
from math import isnan
from typing import Any, Iterable

MASK = (1 << 64) - 1
# The work of reading one Python object, in bytes of an array that take as long.
OBJECT_COST = 1000
ITEM_COST = 50

CODE = (types.ModuleType, types.FunctionType, types.BuiltinFunctionType, type)
SEQUENCES: tuple[Any, ...] = (list, tuple, deque, type({}.keys()), type({}.values()), type({}.items()))
# These describe work that is still to be done, and say nothing of its result.
LAZY_LIBRARIES = ("dask", "concurrent", "multiprocessing", "joblib", "threading", "queue", "asyncio")
LAZY_TYPES = ("LazyFrame", "LazyGroupBy", "DuckDBPyRelation")
# The pickled state of other libraries' objects can hold addresses and random names, which would mislead a trace.
PLAINLY_PICKLED = ("builtins", "array", "datetime", "decimal", "fractions", "numpy", "pandas", "pathlib", "random")

_DOUBLE = struct.Struct("<d")
_WORD = struct.Struct("<Q")
_NAN = float("nan")


class Uncomparable(Exception):
    """The argument is the name of the type that cannot be read."""


class OverBudget(Exception):
    pass


def library_of(kind: type) -> str:
    return str(kind.__module__).partition(".")[0]


def scalar_digest(value: Any) -> int | None:
    """The digest of a float, a small integer, a truth value or None, which needs no `Reader`."""
    kind = type(value)
    if issubclass(kind, float):
        bits: int = _WORD.unpack(_DOUBLE.pack(_NAN if isnan(value) else value))[0]
        return bits ^ 0x7FF4_0000_0000_0001
    if kind is bool or (kind is int and -(1 << 63) <= value < 1 << 63):
        return int(value * 0x9E37_79B9_7F4A_7C15 + 0x1234_5678_9ABC_DEF1) & MASK
    return 1 if value is None else None


class Reader:
    """Reads one value. For a trace, a dictionary's order counts, since it shows when the dictionary is walked."""

    def __init__(self, budget: float = float("inf"), *, is_for_trace: bool = False) -> None:
        self.budget = budget
        self._is_for_trace = is_for_trace
        # Each object is kept, so that no temporary one can pass its address on.
        self._seen: dict[int, tuple[object, int]] = {}

    def digest(self, value: Any) -> int:
        self._spend(OBJECT_COST)
        scalar = scalar_digest(value)
        if scalar is not None:
            return scalar
        if type(value) is str:
            return self._bytes("str", value.encode("utf-8", "surrogatepass"))
        if id(value) not in self._seen:
            # An object that holds itself meets this placeholder.
            self._seen[id(value)] = value, 0
            self._seen[id(value)] = value, self._read(value)
        return self._seen[id(value)][1]

    def _spend(self, cost: int) -> None:
        self.budget -= cost
        if self.budget < 0:
            raise OverBudget

    def _bytes(self, tag: str, data: Any) -> int:
        self._spend(len(data))
        return _hash(tag, data)

    def _ordered(self, tag: str, values: Iterable[object]) -> int:
        return _hash(tag, b"".join([_WORD.pack(self.digest(value)) for value in values]))

    def _unordered(self, tag: str, values: Iterable[object]) -> int:
        return _hash(tag, b"".join(sorted(_WORD.pack(self.digest(value)) for value in values)))

    def _read(self, value: Any) -> int:
        kind = type(value)
        for base in SEQUENCES:
            if issubclass(kind, base):
                self._spend(ITEM_COST * base.__len__(value))
                return self._sequence(list(base.__iter__(value)))
        if issubclass(kind, (set, frozenset)):
            return self._unordered("set", value)
        if issubclass(kind, OrderedDict):
            return self._ordered("dict", OrderedDict.items(value))
        if issubclass(kind, dict):
            return (self._ordered if self._is_for_trace else self._unordered)("dict", dict.items(value))
        if issubclass(kind, enum.Enum):
            return self._ordered("enum", [kind.__name__, value.name])
        if issubclass(kind, int):
            return self._bytes("int", hex(value).encode())
        if issubclass(kind, complex):
            return self._ordered("complex", [value.real, value.imag])
        if issubclass(kind, str):
            return self._bytes("str", str.encode(value, "utf-8", "surrogatepass"))
        if issubclass(kind, (bytes, bytearray, memoryview)):
            return self._bytes("bytes", bytes(value))
        if kind is types.FunctionType:
            captured = [cell.cell_contents for cell in value.__closure__ or ()]
            return self._ordered("function", [value.__qualname__, value.__defaults__, captured])
        if kind is types.MethodType:
            return self._ordered("method", [value.__name__, value.__self__])
        if issubclass(kind, CODE) or kind.__name__ == "ufunc":
            return self._ordered("code", [value.__name__])
        if hasattr(kind, "__next__") or library_of(kind) in LAZY_LIBRARIES or kind.__name__ in LAZY_TYPES:
            raise Uncomparable(kind.__name__)
        digest = self._library_value(value)
        return self._object(value) if digest is None else digest

    def _sequence(self, items: list[Any]) -> int:
        kinds = set(map(type, items))
        if kinds and all(issubclass(kind, float) for kind in kinds):
            return _hash("floats", array("d", [_NAN if isnan(item) else item for item in items]).tobytes())
        if kinds == {int} and -(1 << 63) <= min(items) and max(items) < 1 << 63:
            return _hash("integers", array("q", items).tobytes())
        if kinds == {str}:
            lengths = array("q", map(len, items)).tobytes()
            return self._bytes("texts", lengths + "".join(items).encode("utf-8", "surrogatepass"))
        return self._ordered("sequence", items)

    def _library_value(self, value: Any) -> int | None:
        """Reads an array or a table by its elements, whatever its layout, chunks and device."""
        if is_a(value, "numpy", "ndarray", "generic") or is_a(value, "jax", "Array"):
            return self._array(value)
        if is_a(value, "torch", "Tensor"):
            self._spend(value.numel())
            dense = value.detach().cpu()
            dense = (dense.to_dense() if "sparse" in str(dense.layout) else dense).resolve_conj().resolve_neg()
            has_numpy_dtype = "bfloat" not in str(dense.dtype) and "float8" not in str(dense.dtype)
            dense = dense if has_numpy_dtype else dense.float()
            return self.digest(dense.numpy() if "numpy" in sys.modules else dense.tolist())
        if is_a(value, "pandas", "DataFrame"):
            self._spend(value.size)
            return self._ordered("table", [value.index, value.columns, *(it.array for _, it in value.items())])
        if is_a(value, "pandas", "Series"):
            return self._ordered("series", [value.name, value.index, value.array])
        if is_a(value, "pandas", "Index") or is_a(value, "pandas.api.extensions", "ExtensionArray"):
            self._spend(len(value))
            return self._array(value.to_numpy())
        if is_a(value, "polars", "DataFrame"):
            return self._ordered("table", value.get_columns())
        if is_a(value, "polars", "Series"):
            is_plain = "numpy" in sys.modules and value.dtype.is_numeric() and not value.null_count()
            self._spend(len(value) * (1 if is_plain else ITEM_COST))
            return self._ordered("series", [value.name, value.clone().to_numpy() if is_plain else value.to_list()])
        if is_a(value, "pyarrow", "Table", "RecordBatch"):
            return self._ordered("table", [value.schema.names, *value.columns])
        if is_a(value, "pyarrow", "Array", "ChunkedArray"):
            self._spend(len(value) * OBJECT_COST)
            return self.digest(value.to_pylist())
        if is_a(value, "scipy.sparse", "spmatrix", "sparray"):
            self._spend(value.nnz)
            rows = value.tocsr(copy=True)
            rows.sort_indices()
            return self._ordered("sparse", [rows.shape, rows.indptr, rows.indices, rows.data])
        return None

    def _array(self, value: Any) -> int:
        numpy = sys.modules["numpy"]
        if is_a(value, "numpy.ma", "MaskedArray"):
            return self._ordered("masked", [sys.modules["numpy.ma"].getmaskarray(value), value.compressed()])
        elements = numpy.asarray(value)
        dtype = elements.dtype
        self._spend(elements.nbytes)
        if dtype.names:
            return self._ordered("fields", [dtype.names, *(elements[name] for name in dtype.names)])
        if dtype.kind in "OT":
            self._spend(elements.size * ITEM_COST)
            return self._ordered("objects", [elements.shape, elements.ravel().tolist()])
        if dtype.kind == "c":
            return self._ordered("complex", [elements.real, elements.imag])
        if dtype.kind == "f" and dtype.itemsize > 8:
            # A long double's padding is never written.
            with numpy.errstate(all="ignore"):
                fraction, exponent = numpy.frexp(elements)
                high = fraction.astype("f8")
                return self._ordered("long", [exponent, high, (fraction - high).astype("f8")])
        flat = numpy.ascontiguousarray(elements).reshape(-1)
        if dtype.kind == "f":
            is_nan = numpy.isnan(flat)
            if is_nan.any():
                flat = flat.copy()
                flat[is_nan] = _NAN
        return _hash(f"{dtype.str}{elements.shape}", flat.view("u1") if flat.nbytes else b"")

    def _object(self, value: Any) -> int:
        kind: Any = type(value)
        if kind.__new__ is object.__new__:
            fields = dict(vars(value)) if kind.__dictoffset__ else {}
            for base in kind.__mro__:
                for name, slot in vars(base).items():
                    if type(slot) is types.MemberDescriptorType and hasattr(value, name):
                        fields[name] = slot.__get__(value)
            return self._unordered(kind.__name__, fields.items())
        if kind is types.SimpleNamespace:
            return self._unordered(kind.__name__, vars(value).items())
        if self._is_for_trace and library_of(kind) not in PLAINLY_PICKLED:
            raise Uncomparable(kind.__name__)
        try:
            recipe = value.__reduce_ex__(4)
        except Exception as error:
            raise Uncomparable(kind.__name__) from error
        if isinstance(recipe, str):
            return self.digest(recipe)
        return self._ordered(kind.__name__, [*recipe[1:3], *(list(items or ()) for items in recipe[3:5])])


def is_a(value: object, module: str, *names: str) -> bool:
    members = getattr(sys.modules.get(module), "__dict__", {})
    return any(name in members and isinstance(value, members[name]) for name in names)


def _hash(tag: str, data: Any) -> int:
    hasher = blake2b(tag.encode() + b"\0", digest_size=8)
    hasher.update(data)
    return int.from_bytes(hasher.digest(), "little")
