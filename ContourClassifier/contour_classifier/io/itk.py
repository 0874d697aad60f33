"""Calls into ITK that can fail on an input."""

from collections.abc import Iterator
from contextlib import contextmanager

import SimpleITK as sitk

from ..errors import InputError

_OUT_OF_MEMORY = "There is not enough memory for the voxels of the image."


@contextmanager
def translate_itk_errors(cause: str = _OUT_OF_MEMORY) -> Iterator[None]:
    """Report ITK's multi-line errors as `cause`, or as a lack of memory, and hide its warnings."""
    shows_warnings = sitk.ProcessObject.GetGlobalWarningDisplay()
    sitk.ProcessObject.SetGlobalWarningDisplay(False)
    try:
        yield
    except (RuntimeError, MemoryError) as error:
        is_memory_error = isinstance(error, MemoryError) or "alloc" in str(error)
        raise InputError(_OUT_OF_MEMORY if is_memory_error else cause) from error
    finally:
        sitk.ProcessObject.SetGlobalWarningDisplay(shows_warnings)
