"""Python imports this as it starts, which brings the probe into the processes that a script spawns."""

import contextlib
import importlib
import os
import sys

from lanekeeper_probe import loading

loading.install()
sys.path.remove(os.path.dirname(__file__))

# This file hides any of the same name that the installation has.
this_module = sys.modules.pop(__name__)
with contextlib.suppress(ImportError):
    importlib.import_module(__name__)
sys.modules.setdefault(__name__, this_module)
