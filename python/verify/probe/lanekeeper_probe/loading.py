"""Installs the probe in an interpreter, and instruments the project's own modules, in memory, as they load."""

from __future__ import annotations

import ast
import atexit
import builtins
import functools
import os
import runpy
import sys
import threading
import traceback
from importlib.machinery import SourceFileLoader
from types import CodeType
from typing import Any

from . import contracts
from .channel import Channel
from .compiled import compiled_definitions, shield_numba
from .demands import Demands
from .source import HOOKS, Source

# Rewriting recurses along a long chain of operators, and a hook needs a few frames beyond the script's deepest.
REWRITING_RECURSION_LIMIT = 5000
HOOK_FRAMES = 100

_STANDARD_LIBRARY = os.path.dirname(os.__file__) + os.sep
_PROBE = os.path.dirname(os.path.dirname(__file__)) + os.sep


@functools.lru_cache(maxsize=None)
def install() -> Probe:
    return Probe()


def _is_installed(path: str) -> bool:
    return not {"site-packages", "dist-packages"}.isdisjoint(path.split(os.sep))


def _is_in_project(path: str) -> bool:
    return not (_is_installed(path) or path.startswith((_STANDARD_LIBRARY, _PROBE, "<")))


class Probe:
    def __init__(self) -> None:
        self._channel = Channel()
        self._sources: dict[str, bytes] = {}
        self._is_numba_shielded = False
        self._used: set[str] = set()
        if self._channel.is_traced:
            from .tracer import Tracer

            self._hooks: Demands = Tracer(self._channel)
        else:
            self._hooks = Demands(self._channel)
        setattr(builtins, HOOKS, self._hooks)
        sys.setrecursionlimit(sys.getrecursionlimit() + HOOK_FRAMES)
        self._intercept_loading()
        self._replace_cpu_count()
        atexit.register(self._finish)

    def start_as_main(self) -> None:
        self._channel.main_thread = threading.get_ident()

    def compile(self, data: bytes, path: str) -> CodeType:
        self._sources[path] = data
        if not self._channel.is_traced and b"lane:" not in data:
            return compile(data, path, "exec", dont_inherit=True)
        limit = sys.getrecursionlimit()
        sys.setrecursionlimit(max(limit, REWRITING_RECURSION_LIMIT))
        try:
            return self._instrument(data, path, self._channel.is_traced)
        except (RecursionError, SyntaxError):
            if not self._channel.is_traced:
                raise
            # Tracing nests the code a little deeper. If that is too deep, the file counts as compiled code.
            return self._instrument(data, path, False)
        finally:
            sys.setrecursionlimit(limit)

    def report_exception(self, error: Exception) -> None:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [(frame.filename, frame.lineno) for frame in frames if frame.filename in self._sources]
        if isinstance(error, SyntaxError) and error.filename in self._sources:
            lines.append((error.filename, error.lineno))
        if lines and lines[-1][1]:
            path, line = lines[-1]
            text = b"".join(self._sources[path].splitlines()[(line or 1) - 1 : line]).decode(errors="replace")
            place = os.path.abspath(path), line, len(text) - len(text.lstrip()) + 1, len(text.rstrip()) + 1
            self._channel.send("exception", place=place)

    def _instrument(self, data: bytes, path: str, is_traced: bool) -> CodeType:
        source = Source(data, path)
        compiled = compiled_definitions(source.tree)
        contracts.instrument(source, compiled, self._channel)
        if is_traced:
            from . import rewriting

            rewriting.instrument(source, compiled)
        return compile(ast.fix_missing_locations(source.tree), path, "exec", dont_inherit=True)

    def _intercept_loading(self) -> None:
        """Every finder ends at this one method, and what it gives for a project's file bypasses `__pycache__`."""
        get_code = SourceFileLoader.get_code

        def get_instrumented_code(loader: SourceFileLoader, name: str) -> CodeType | None:
            self._is_numba_shielded = self._is_numba_shielded or shield_numba(self._sources)
            path = loader.get_filename(name)
            if _is_in_project(path):
                return self.compile(loader.get_data(path), path)
            if "." not in name and _is_installed(path):
                self._use(name)
            return get_code(loader, name)

        def compile_file(data: bytes, path: str, mode: str) -> Any:
            return self.compile(data, path) if _is_in_project(path) else compile(data, path, mode, dont_inherit=True)

        setattr(SourceFileLoader, "get_code", get_instrumented_code)  # noqa: B010
        # A spawned worker loads the script again with `runpy.run_path`.
        vars(runpy)["compile"] = compile_file

    def _replace_cpu_count(self) -> None:
        count = self._channel.cpu_count

        def replace(name: str, answer: object, *, for_libraries: bool) -> None:
            real = getattr(os, name)

            def replacement(*arguments: object) -> object:
                if for_libraries or _is_in_project(sys._getframe(1).f_code.co_filename):
                    self._use(f"os.{name}")
                    return answer
                return real(*arguments)

            replacement.__module__ = "os"
            replacement.__name__ = replacement.__qualname__ = name
            setattr(os, name, replacement)

        replace("cpu_count", count, for_libraries=True)
        if hasattr(os, "process_cpu_count"):
            replace("process_cpu_count", count, for_libraries=True)
        if hasattr(os, "sched_getaffinity"):
            # A library may pin its threads to the cores that this names.
            replace("sched_getaffinity", frozenset(range(count)), for_libraries=False)

    def _use(self, name: str) -> None:
        if name not in self._used:
            self._used.add(name)
            self._channel.send("used", name=name)

    def _finish(self) -> None:
        self._hooks.finish()
        if self._channel.main_thread is not None:
            self._channel.send("finished", numpy_features=_numpy_features())


def _numpy_features() -> list[str]:
    """The instruction sets that NumPy chooses among on this machine. Their names change between its versions."""
    core = sys.modules.get("numpy._core._multiarray_umath") or sys.modules.get("numpy.core._multiarray_umath")
    present = getattr(core, "__cpu_features__", {})
    return [name for name in getattr(core, "__cpu_dispatch__", []) if present.get(name)]
