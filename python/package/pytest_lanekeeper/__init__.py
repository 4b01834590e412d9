"""The pytest fixture `golden`, which stores the bits of values and compares them in later runs.

pytest loads this in every project that has Lanekeeper installed. It therefore stands outside the package `lanekeeper`,
and imports that, and NumPy with it, only when a test checks a value.
"""

from __future__ import annotations

import hashlib
import json
import re
from pathlib import Path

import pytest

__all__ = ["Golden"]

# With a digest and the suffix, this stays well under the 255 bytes that file systems allow.
_MAX_STEM_LENGTH = 100


class Golden:
    """The golden files of one test."""

    def __init__(self, test: pytest.Item, *, update: bool) -> None:
        self._test = test
        self._update = update
        self._checked: set[str | None] = set()

    def check(self, value: object, name: str | None = None) -> None:
        """Fail the test unless the value has the stored bits. With `--lane-update`, store them.

        The value is a number, an array of any shape, or the `Outputs` of a call. Each `name` has a file of its own
        beside the test, and one value in a test may go without. To use a name again is to demand the same bits again.
        """
        __tracebackhide__ = True
        from lanekeeper import Error, _golden

        path = self.path(name)
        is_repeated = name in self._checked
        try:
            differences = _golden.settle(path, value, name or "value", update=self._update and not is_repeated)
        except FileNotFoundError as missing:
            problem = f"{missing}. Write it with `pytest --lane-update`, and commit it."
        except Error as error:
            problem = str(error)
        else:
            self._checked.add(name)
            if not differences:
                return
            advice = (
                "This test has checked another value against that file. Give each value a `name` of its own."
                if is_repeated
                else "If that was meant, store the new bits with `pytest --lane-update`."
            )
            problem = "\n".join([*differences, f"The stored bits are in {path}.", advice])
        raise AssertionError(problem)

    def path(self, name: str | None = None) -> Path:
        """The file that holds the value with this name."""
        if name is not None and not isinstance(name, str):
            raise TypeError(f"`name` must be a str, not {type(name).__name__}")
        if name is not None and not (name and name.isprintable()):
            raise ValueError(f"`name` must be printable and not empty, but is {name!r}")
        # The node id will not do: it depends on the root folder, and xdist may add a group to it.
        nodes = self._test.listchain()
        module = max(index for index, node in enumerate(nodes) if isinstance(node, pytest.File))
        parts = [self._test.path.stem, *(node.name for node in nodes[module + 1 :])]
        if name is not None:
            parts.append(name)
        return self._test.path.with_name(_file_name(parts))


def _file_name(parts: list[str]) -> str:
    """Different parts give different names, even where case is ignored. Stored files depend on this rule."""
    stem = ".".join(re.sub(r"[^A-Za-z0-9_]+", "-", part).strip("-") for part in parts)
    if len(stem) > _MAX_STEM_LENGTH or not all(re.fullmatch(r"[a-z0-9_]+", part) for part in parts):
        digest = hashlib.sha256(json.dumps(parts).encode()).hexdigest()
        stem = f"{stem[:_MAX_STEM_LENGTH]}-{digest[:12]}"
    return f"{stem}.golden"


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.getgroup("lanekeeper").addoption(
        "--lane-update",
        action="store_true",
        help="write the golden files of the tests that run, in place of comparing with them",
    )


@pytest.fixture
def golden(request: pytest.FixtureRequest) -> Golden:
    """Compares the bits of values with those stored beside the test: `golden.check(value, name="total")`."""
    return Golden(request.node, update=request.config.getoption("--lane-update"))
