"""Where and how calls run."""

from __future__ import annotations

import operator
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from types import MappingProxyType
from typing import Any

from . import _native

_LARGEST_COUNT = 2**31 - 1
_LARGEST_SEED = 2**64 - 1
_DEFAULT = _native.Schedule()

# An inner block inherits the options that were given, and not the defaults, since those depend on the target.
_options: ContextVar[Mapping[str, Any]] = ContextVar("lanekeeper_options", default=MappingProxyType({}))
_schedule: ContextVar[_native.Schedule] = ContextVar("lanekeeper_schedule", default=_DEFAULT)

current_schedule = _schedule.get


def schedule(
    *,
    workers: int | None = None,
    simd: str | None = None,
    tile: int | None = None,
    target: str | None = None,
    seed: int | None = None,
) -> AbstractContextManager[None]:
    """Chooses how the calls in a `with` block run, for this thread or task alone. No schedule moves a pinned bit.

    An option that is left out keeps the value that it has outside the block.

    workers: how many share the rows, which may be more than the machine has cores. The default is all cores.
    simd: "auto", "scalar", "sse2", "avx2", "avx512" or "neon".
    tile: the rows that a fused loop takes at a time.
    target: "cpu", "device" (a simulated accelerator), or "oracle" (the serial reference for `exact` values, whose
        `replay` values may differ).
    seed: the seed of the device's order of dispatch.
    """
    options = {
        "workers": _whole("workers", workers, 1, _LARGEST_COUNT),
        "simd": _text("simd", simd),
        "tile": _whole("tile", tile, 1, _LARGEST_COUNT),
        "target": _text("target", target),
        "seed": _whole("seed", seed, 0, _LARGEST_SEED),
    }
    given: dict[str, Any] = {name: value for name, value in options.items() if value is not None}
    # An unknown name is refused here, and not only once the block is entered.
    _native.Schedule(**given)
    return _applied(given)


@contextmanager
def _applied(given: Mapping[str, Any]) -> Iterator[None]:
    options = {**_options.get(), **given}
    outer_schedule = _schedule.set(_native.Schedule(**options))
    outer_options = _options.set(options)
    try:
        yield
    finally:
        _options.reset(outer_options)
        _schedule.reset(outer_schedule)


def _whole(name: str, value: int | None, least: int, most: int) -> int | None:
    if value is None:
        return None
    if isinstance(value, bool) or not hasattr(value, "__index__"):
        raise TypeError(f"`{name}` is {value!r}, but must be an integer")
    if not least <= operator.index(value) <= most:
        raise ValueError(f"`{name}` is {value}, but must be from {least} to {most}")
    return operator.index(value)


def _text(name: str, value: object) -> str | None:
    if value is None or isinstance(value, str):
        return value
    raise TypeError(f"`{name}` is {value!r}, but must be a str")
