"""The `lane` command. It imports no NumPy, so that it starts quickly."""

import os
import signal
import sys

from . import _native


def main() -> int:
    """Runs the command in a process that is set up as the binary's would be."""
    # Python's own handler would only note a Ctrl-C, and act on it once the command had ended.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    if sys.platform != "win32":
        signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
        # If a standard stream stayed closed, the next file to be opened would take its place.
        while (descriptor := os.open(os.devnull, os.O_RDWR)) <= 2:
            pass
        os.close(descriptor)
    return _native.main(["lane", *sys.argv[1:]])


if __name__ == "__main__":
    sys.exit(main())
