"""Stand-in for the PythonSlicer launcher, which is `sys.executable` in Slicer.

Like CTK's application launcher, it starts the interpreter as a child process that inherits the standard streams, and
waits for it. Killing the launcher therefore leaves the interpreter running.
"""

import shlex
import sys


def create_launcher(directory):
    """Write an executable `PythonSlicer` to `directory`, and return its path."""
    path = directory / "PythonSlicer"
    path.write_text(f'#!/bin/sh\n{shlex.quote(sys.executable)} "$@"\nexit $?\n')
    path.chmod(0o755)
    return path
