"""Checked programs and their functions."""

from __future__ import annotations

import functools
import html
import inspect
import keyword
import os
import warnings
from typing import Any

from . import _native
from ._arguments import Converted, Part, converted
from ._cells import type_name
from ._errors import ProgramWarning
from ._outputs import Outputs
from ._schedule import current_schedule

_TEXT_PATH = "<string>"


def load(path: str | os.PathLike[str]) -> Program:
    """Reads and checks a `.lane` file. Its imports and its data files are found from its own folder.

    It raises `ContractError` if the program is rejected or malformed, and gives the checker's warnings as
    `ProgramWarning`s. A later change to the file or its imports does not reach the loaded program.
    """
    if not isinstance(path, (str, bytes, os.PathLike)):
        raise TypeError(f"`path` is of type {type_name(path)}, but must be a str or a path")
    name = os.fsdecode(path)
    if "\n" in name and "func " in name:
        raise ValueError("`path` is the text of a program, but must be the path of one; `compile` takes a text")
    # This raises the usual exception for a file that is not there.
    os.stat(name)
    return _checked(name, [])


def compile(text: str) -> Program:
    """Checks the text of a program, as `load` does a file. Its imports and data are found from the working folder."""
    if not isinstance(text, str):
        raise TypeError(f"`text` is of type {type_name(text)}, but must be a str; `load` takes a path")
    return _checked(_TEXT_PATH, [(_TEXT_PATH, text)])


def _checked(path: str, texts: list[tuple[str, str]]) -> Program:
    native = _native.Program(path, texts)
    for warning in native.warnings:
        warnings.warn(warning, ProgramWarning, stacklevel=3)
    return Program(native)


@functools.lru_cache(maxsize=32)
def _unpickled(path: str, texts: tuple[tuple[str, str], ...]) -> Program:
    """A pool sends the function with each task, so a worker keeps the programs that it has checked and planned."""
    return Program(_native.Program(path, texts))


class Program:
    """A checked program, from `load` or `compile`. Each of its functions is an attribute.

    A pickle holds the text of the program and of its imports, so it does not need their files.
    """

    __module__ = "lanekeeper"

    # These names are mangled, so that they hide no function of the program.
    def __init__(self, native: _native.Program) -> None:
        self.__native = native
        self.__descriptions = {name: (header, comment) for name, header, comment in native.functions()}
        self.__doc__ = "\n\n".join(_page(*description) for description in self.__descriptions.values())

    def __getattr__(self, name: str) -> Function:
        if name.startswith(("__", "_Program__")):
            raise AttributeError(name)
        function = Function(self, name, self.__native.function(name), _page(*self.__descriptions[name]))
        # If two threads get here at once, both go on with one function and its plans.
        kept: Function = self.__dict__.setdefault(name, function)
        return kept

    def __dir__(self) -> list[str]:
        return list(self.__descriptions)

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickled, (self.__native.path(), tuple(self.__native.texts()))

    def __repr__(self) -> str:
        headers = "".join(f"\n  {header}" for header, _ in self.__descriptions.values())
        return f"<lanekeeper.Program {os.path.basename(self.__native.path())!r}{headers}>"

    def _repr_html_(self) -> str:
        rows = "".join(
            f'<tr><td style="text-align: left"><code>{html.escape(header)}</code></td>'
            f'<td style="text-align: left">{html.escape(comment)}</td></tr>\n'
            for header, comment in self.__descriptions.values()
        )
        return f"<table>\n<caption>{html.escape(os.path.basename(self.__native.path()))}</caption>\n{rows}</table>\n"


class Function:
    """A function of a checked program. It takes its arguments by position or by name.

    A call releases the GIL and stops on Ctrl-C. Nothing may write to its arrays meanwhile, since they are not copied.
    """

    __module__ = "lanekeeper"

    def __init__(self, program: Program, name: str, native: _native.Function, page: str) -> None:
        self._program = program
        self._native = native
        self._parts: dict[str, list[Part]] = {}
        for description in native.parts():
            part = Part(*description)
            self._parts.setdefault(part.parameter, []).append(part)
        self._has_records = any(parts[0].field is not None for parts in self._parts.values())
        self._python_names = {name: self._python_name(name) for name in self._parts}
        self.__name__ = self.__qualname__ = name
        self.__doc__ = page
        kind = inspect.Parameter.POSITIONAL_OR_KEYWORD
        self.__signature__ = inspect.Signature([inspect.Parameter(name, kind) for name in self._python_names.values()])

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        # Most calls need nothing converted, and the engine says so faster than Python could find out.
        result = None if kwargs or self._has_records else self._native.call(current_schedule(), args)
        if result is None:
            result = self._native.call(current_schedule(), self._arguments(args, kwargs))
        return Outputs(result) if type(result) is list else result

    def __get__(self, instance: object, owner: type | None = None) -> Function:
        """With this, `help` and `inspect` take it for a routine. It binds nothing."""
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return getattr, (self._program, self.__name__)

    def __repr__(self) -> str:
        header = (self.__doc__ or "").partition("\n")[0]
        return f"<lanekeeper.Function {header}>"

    def _python_name(self, name: str) -> str:
        """A parameter such as `lambda` is passed as `lambda_`."""
        if keyword.iskeyword(name):
            while keyword.iskeyword(name) or name in self._parts:
                name += "_"
        return name

    def _arguments(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> tuple[Converted, ...]:
        """The argument for each parameter and field, in order."""
        values = zip(self._bound(args, kwargs), self._parts.values(), strict=True)
        return tuple([argument for value, parts in values for argument in converted(value, parts)])

    def _bound(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> tuple[Any, ...]:
        """The value for each parameter. `Signature.bind` takes longer than a small call, so it only words errors."""
        rest = list(self._python_names.values())[len(args) :]
        if (
            len(args) + len(kwargs) == len(self._parts)
            and all(name in kwargs for name in rest)
            and len(rest) == len(kwargs)
        ):
            return (*args, *[kwargs[name] for name in rest])
        renamed = {self._python_names.get(name, name): value for name, value in kwargs.items()}
        try:
            if len(renamed) < len(kwargs):
                raise TypeError("an argument is given under two names")
            # An unknown name is reported before the argument that is then missing.
            self.__signature__.bind_partial(*args, **renamed)
            return self.__signature__.bind(*args, **renamed).args
        except TypeError as error:
            raise TypeError(f"{self.__name__}{self.__signature__}: {error}") from None


def _page(header: str, comment: str) -> str:
    return f"{header}\n\n{comment}".rstrip()
