"""The functions of `standins.lane`, which is checked when the first of them is called."""

import functools
from collections.abc import Callable
from importlib import resources
from typing import Any

from .._program import Program, compile


@functools.cache
def _program() -> Program:
    return compile(resources.files(__package__).joinpath("standins.lane").read_text("utf-8"))


class _Library(dict[str, Callable[..., Any]]):
    def __missing__(self, name: str) -> Callable[..., Any]:
        return self.setdefault(name, getattr(_program(), name))


LIBRARY = _Library()
