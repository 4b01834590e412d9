"""Cleans up after a driver that was killed, and so could not.

The driver writes a line with the process group of each run as it starts, and 0 when it has ended.
"""

import contextlib
import os
import shutil
import signal
import sys


def main() -> None:
    group = 0
    for line in sys.stdin:
        group = int(line)
    if group and sys.platform != "win32":
        with contextlib.suppress(OSError):
            os.killpg(group, signal.SIGKILL)
    shutil.rmtree(os.path.dirname(__file__), ignore_errors=True)


if __name__ == "__main__":
    main()
