"""The `onceberg` command, which becomes the binary. It is outside the package so that it starts without PyArrow."""

import os
import signal
import sys


def main() -> None:
    binary = os.path.join(os.path.dirname(__file__), "onceberg", "bin", "onceberg")
    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored_by_python, signal.SIG_DFL)
    os.execv(binary, ["onceberg", *sys.argv[1:]])
