"""Jobs that never return, for the tests of worker processes, which import them by this module name."""

import ctypes
import os
import time

HANG_DURATION_S = 120


def record_pid_and_sleep(pid_path):
    _record_pid(pid_path)
    time.sleep(HANG_DURATION_S)


def record_pid_and_hang(pid_path):
    """Block in native code with the GIL held, so that only a signal can end the process."""
    _record_pid(pid_path)
    ctypes.PyDLL(None).sleep(HANG_DURATION_S)


def _record_pid(pid_path):
    partial_path = pid_path.with_suffix(".partial")
    partial_path.write_text(str(os.getpid()))
    partial_path.replace(pid_path)
