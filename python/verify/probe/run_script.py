"""Runs a script as `python SCRIPT ARGS` would, with the probe installed."""

from __future__ import annotations

import builtins
import os
import sys
import traceback
import types
from importlib.machinery import SourceFileLoader

from lanekeeper_probe import loading


def main() -> None:
    probe = loading.install()
    probe.start_as_main()
    del sys.argv[0]
    path = os.path.join(os.getcwd(), sys.argv[0])
    if not getattr(sys.flags, "safe_path", False):
        sys.path[0] = os.path.dirname(os.path.realpath(path))
    module = types.ModuleType("__main__")
    loader = SourceFileLoader("__main__", path)
    vars(module).update(__file__=path, __cached__=None, __loader__=loader, __builtins__=builtins, __annotations__={})
    sys.modules["__main__"] = module
    try:
        exec(probe.compile(loader.get_data(path), path), vars(module))
    except Exception as error:
        probe.report_exception(error)
        frames = error.__traceback__
        while frames is not None and frames.tb_frame.f_code.co_filename != path:
            frames = frames.tb_next
        traceback.print_exception(type(error), error, frames)
        sys.exit(1)


if __name__ == "__main__":
    main()
