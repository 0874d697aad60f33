"""Why a set was not processed."""

import errno
import os
from typing import NamedTuple

from .. import io
from ..errors import InputError

_DISK_FULL_CODES = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class SetError(InputError):
    """A failure of one set, with a constant message that therefore cannot identify a patient."""


class Failure(NamedTuple):
    message: str
    redacted_message: str
    """Free of file names and structure names, for the report."""


def is_disk_full(error: BaseException) -> bool:
    return isinstance(error, OSError) and error.errno in _DISK_FULL_CODES


def describe_failure(error: BaseException) -> Failure:
    """The failure of one set. A full disk is raised instead, since it would fail every other set too."""
    if is_disk_full(error):
        raise InputError("The disk is full; make room and run again to resume.") from error
    if isinstance(error, InputError):
        return Failure(str(error), str(error) if isinstance(error, SetError) else io.get_redacted_message(error))
    if isinstance(error, OSError) and error.errno:
        message = f"A file cannot be read or written: {os.strerror(error.errno)}."
    else:
        message = f"ContourClassifier failed on it ({type(error).__name__}); classify it by itself to see the cause."
    return Failure(message, message)
