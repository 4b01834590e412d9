"""A sum that is not rounded until it is read."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ._cells import numbers
from ._native import Accumulator
from ._schedule import current_schedule
from ._standins.operands import by_falling_stride, exact_terms


class ExactSum:
    """The accumulator of `fsum`, which holds the true sum of all the numbers that it was given.

    `float(total)` rounds it once, so no split of the data among threads, processes, Dask chunks or MPI ranks changes
    the result: `float(comm.allreduce(lk.ExactSum(part)))`. `+` takes another sum or a number, and gives a new sum.
    A pickle takes a few hundred bytes at most, and later releases read it.
    """

    # Pickles hold this name, so it must be the public one.
    __module__ = "lanekeeper"
    __slots__ = ("_accumulator",)
    # This makes a NumPy scalar leave `+` to this class.
    __array_ufunc__ = None

    def __init__(self, values: "ArrayLike | Iterable[float] | ExactSum" = ()) -> None:
        self._accumulator = Accumulator()
        self.add(values)

    def add(self, values: "ArrayLike | Iterable[float] | ExactSum") -> "ExactSum":
        """Adds a number, an iterable, an array of any shape or another sum to this sum, and returns this sum.

        Many threads may add to one sum at once.
        """
        if isinstance(values, ExactSum):
            self._accumulator.merge(values._accumulator)
            return self
        array = exact_terms("ExactSum", "values", values)
        if array.size:
            # No order changes the sum, so the elements are taken as they lie in memory.
            elements = numbers(array.transpose(by_falling_stride(array)), "values")
            self._accumulator.add(current_schedule(), elements.ravel())
        return self

    def __add__(self, other: "ExactSum | float") -> "ExactSum":
        if not isinstance(other, ExactSum | int | float | np.integer | np.floating):
            return NotImplemented
        return ExactSum(self).add(other)

    __radd__ = __add__

    def __float__(self) -> float:
        """Returns the bits of `fsum`: +0.0 for a sum of zero, and NaN after a NaN or both infinities."""
        return self._accumulator.rounded()

    def __eq__(self, other: object) -> bool:
        """Two sums are equal if they are so before rounding, or are both NaN."""
        if not isinstance(other, ExactSum):
            return NotImplemented
        return self._accumulator.to_bytes() == other._accumulator.to_bytes()

    def __repr__(self) -> str:
        rounded = float(self)
        is_exact = self == ExactSum(rounded)
        return f"<ExactSum {rounded!r}>" if is_exact else f"<ExactSum about {rounded!r}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return ExactSum, (), self._accumulator.to_bytes()

    def __setstate__(self, state: bytes) -> None:
        self._accumulator = Accumulator.from_bytes(state)
