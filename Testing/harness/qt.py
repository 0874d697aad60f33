"""The flat `qt` namespace of Slicer, on the real PythonQt binding."""

import ctypes
import os
from pathlib import Path

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
ctypes.PyDLL(str(Path(os.environ["PYTHONQT_PREFIX"], "lib", "libboot.so")), ctypes.RTLD_GLOBAL).boot()

from PythonQt.QtCore import *  # noqa: E402, F403
from PythonQt.QtGui import *  # noqa: E402, F403
