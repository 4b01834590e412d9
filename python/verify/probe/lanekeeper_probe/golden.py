"""Keeps a demand's values as numbers, so that a golden file can say which element changed, and by how much."""

from __future__ import annotations

import sys
from array import array
from typing import Any

from .digests import is_a

MAX_ELEMENTS = 1 << 26
MAX_EXACT_INTEGER = 1 << 53


class Numbers:
    """The elements of every evaluation in C order, for as long as all are real arrays of one shape and precision."""

    def __init__(self) -> None:
        self.elements = array("d")
        self.shape: tuple[int, ...] = ()
        self.is_single = False
        self.is_usable = True
        self._is_first = True

    def add(self, value: object) -> None:
        if not self.is_usable:
            return
        earlier = self.shape, self.is_single
        shape = self._append(value)
        self.shape = shape or ()
        self.is_single = str(getattr(value, "dtype", "")).endswith("float32")
        if shape is None or not (self._is_first or earlier == (self.shape, self.is_single)):
            self.is_usable = False
            self.elements = array("d")
        self._is_first = False

    def _append(self, value: Any) -> tuple[int, ...] | None:
        """Gives the value's shape, or None if binary64 cannot hold all of it."""
        if len(self.elements) > MAX_ELEMENTS:
            return None
        if isinstance(value, float) or (isinstance(value, int) and abs(value) <= MAX_EXACT_INTEGER):
            self.elements.append(value)
            return ()
        if isinstance(value, (list, tuple)):
            shapes = {self._append(item) for item in value} or {()}
            shape = shapes.pop()
            return None if shapes or shape is None else (len(value), *shape)
        if is_a(value, "torch", "Tensor") and "sparse" not in str(value.layout):
            return self._append(value.tolist())
        if not is_a(value, "numpy", "ndarray", "generic") or is_a(value, "numpy.ma", "MaskedArray"):
            return None
        elements = sys.modules["numpy"].asarray(value)
        if elements.dtype.kind not in "fiub" or elements.dtype.itemsize > 8 or elements.size > MAX_ELEMENTS:
            return None
        has_integers = elements.dtype.kind in "iu" and elements.size
        if has_integers and max(int(elements.max()), -int(elements.min())) > MAX_EXACT_INTEGER:
            return None
        self.elements.frombytes(elements.astype("f8").tobytes())
        return tuple(elements.shape)
