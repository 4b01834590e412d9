"""The package's exceptions. Each survives pickling, so it can come back from a worker process."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any


class Error(Exception):
    """The base of Lanekeeper's own exceptions. A wrong argument is a `TypeError` or a `ValueError` instead."""

    __module__ = "lanekeeper"


class ContractError(Error):
    """A program is rejected or malformed. The text is the report of `lane check`.

    `diagnostics` is the list that `lane check --format json` gives under that name.
    """

    __module__ = "lanekeeper"

    def __init__(self, report: str, diagnostics: Sequence[dict[str, Any]] = ()) -> None:
        super().__init__(report)
        self.diagnostics = list(diagnostics)


class RunError(Error):
    """A program cannot be computed with this data. The text names the place and, where one is to blame, the row.

    `path`, `line` and `column` give the place. `fault` names the kind of a kernel's failure, such as "singular" or
    "bad-index". Each is None where it does not apply.
    """

    __module__ = "lanekeeper"

    def __init__(self, report: str, place: tuple[str, int, int] | None = None, fault: str | None = None) -> None:
        super().__init__(report)
        self.path = place[0] if place else None
        self.line = place[1] if place else None
        self.column = place[2] if place else None
        self.fault = fault


class RunMemoryError(RunError, MemoryError):
    """A run needs more memory than is free."""


class InternalError(Error):
    """Lanekeeper has a bug. The call gave no result, and later calls are not affected."""

    __module__ = "lanekeeper"


class ProgramWarning(UserWarning):
    """The checker warns of something in a program, or a data file that it reads is doubtful."""

    __module__ = "lanekeeper"
