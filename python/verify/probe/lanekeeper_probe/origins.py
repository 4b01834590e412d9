"""Remembers, for each object that differs from the other run's, the origin of that difference."""

from __future__ import annotations

import itertools
import time
import weakref
from typing import Any, NamedTuple

from .digests import CODE, is_a, scalar_digest
from .source import Site

MAX_SEARCHED_ITEMS = 100


class Origin(NamedTuple):
    """Origins are ordered by time, so the least is the first. The clock is shared by all processes."""

    time: float
    site: Site
    # The difference arose in the untraced steps of a loop, of which this statement is the likely cause.
    is_inferred: bool = False


# This stands for whatever threads and worker processes have computed. Pools and futures carry it.
FROM_WORKERS = Origin(float("inf"), (0, ("", 0, 0, 0), ("", 0, 0, 0)))


def new_origin(site: Site, *, is_inferred: bool = False) -> Origin:
    return Origin(time.perf_counter(), site, is_inferred)


def first(one: Origin | None, other: Origin | None) -> Origin | None:
    return one if other is None or (one is not None and one <= other) else other


def is_scalar(value: object) -> bool:
    return value is None or issubclass(type(value), (float, int, str))


class Mark(NamedTuple):
    """What is known of one object. Its origin is None if it was found to be the same in both runs."""

    origin: Origin | None
    digest: int | None
    # An address is used again once its object is gone. A weak reference shows that, and failing one a type may.
    witness: Any


class Marks:
    """Marks go by identity, so they follow a value through names, fields, containers, calls and threads.

    No object is kept alive, and the table is no larger than the number of addresses in use.
    """

    def __init__(self) -> None:
        self._marks: dict[int, Mark] = {}

    def get(self, value: object) -> Mark | None:
        mark = self._marks.get(id(value))
        if mark is None:
            return None
        if is_scalar(value):
            return mark if mark.witness == _scalar_witness(value) else None
        is_same = mark.witness() is value if type(mark.witness) is weakref.ref else mark.witness is type(value)
        return mark if is_same else None

    def put(self, value: object, origin: Origin | None, digest: int | None = None) -> None:
        if is_scalar(value):
            # Small integers and texts are shared, so another use of this object may still need its mark.
            if origin is not None:
                self._marks[id(value)] = Mark(origin, digest, _scalar_witness(value))
            elif isinstance(value, float):
                self._marks.pop(id(value), None)
        elif not issubclass(type(value), CODE):
            witness = weakref.ref(value) if type(value).__weakrefoffset__ else type(value)
            self._marks[id(value)] = Mark(origin, digest, witness)

    def add(self, value: object, origin: Origin) -> None:
        """Notes that something which differs was stored in the value, and so in any array that it is a view of."""
        for changed in (value, _viewed(value)) if _viewed(value) is not None else (value,):
            mark = self.get(changed)
            self.put(changed, first(origin, mark.origin if mark else None))

    def origin(self, value: object) -> Origin | None:
        mark = self.get(value)
        if mark is not None and mark.origin is not None:
            return mark.origin
        viewed = _viewed(value)
        return None if viewed is None else self.origin(viewed)

    def search(self, value: object, depth: int = 2) -> Origin | None:
        """The value's origin, or else the first among its parts, which may have changed under another name."""
        origin = self.origin(value)
        if origin is None and depth:
            for part in _parts(value):
                if part is not None and type(part) is not bool:
                    origin = first(origin, self.search(part, depth - 1))
        return origin


def _scalar_witness(value: object) -> tuple[int]:
    return (scalar_digest(value) or hash(value),)


def _viewed(value: Any) -> object:
    return value.base if is_a(value, "numpy", "ndarray") else None


def _parts(value: Any) -> list[object]:
    if type(value) in (list, tuple):
        return list(value[:MAX_SEARCHED_ITEMS])
    if not isinstance(value, dict):
        has_fields = type(value).__dictoffset__ and not issubclass(type(value), CODE)
        value = vars(value) if has_fields else {}
    return list(itertools.islice(dict.values(value), MAX_SEARCHED_ITEMS))
