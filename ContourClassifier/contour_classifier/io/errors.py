"""Input errors that keep file and structure names apart from the cause, and the translation of library errors."""

import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from ..errors import InputError

MAX_LISTED_CHOICES = 8


class SourceError(InputError):
    """An error about one file or structure. `subject` is its name and may identify a patient; `cause` does not."""

    def __init__(self, subject: str, cause: str) -> None:
        super().__init__(subject, cause)
        self.subject, self.cause = subject, cause

    def __str__(self) -> str:
        return f"{self.subject}: {self.cause}"


class AmbiguousInputError(InputError):
    """A readable path that holds several inputs, the `choices`, or only images if there are no choices."""

    def __init__(self, cause: str, choices: Sequence[Path] = (), labels: Sequence[str] = ()) -> None:
        super().__init__(cause, choices, labels)
        self.cause, self.choices, self.labels = cause, choices, labels or [path.name for path in choices]

    def __str__(self) -> str:
        if not self.labels:
            return self.cause
        omitted_count = len(self.labels) - MAX_LISTED_CHOICES
        listing = ", ".join(self.labels[:MAX_LISTED_CHOICES]) + f" and {omitted_count} more" * (omitted_count > 0)
        return f"{self.cause.removesuffix('.')}; choose one: {listing}."


def create_ambiguity_error(directory: Path, choices: Sequence[Path]) -> AmbiguousInputError:
    """Return the error for a `directory` that holds the structure sets `choices`."""
    labels = [path.relative_to(directory).as_posix() for path in choices]
    return AmbiguousInputError("The directory holds several structure sets.", choices, labels)


def get_redacted_message(error: InputError) -> str:
    """Return the message of `error`, raised by this package, without file names and structure names.

    >>> get_redacted_message(SourceError("Smith.nrrd", "The file is cut short."))
    'The file is cut short.'
    """
    return error.cause if isinstance(error, SourceError | AmbiguousInputError) else str(error)


@contextmanager
def attach_file_name(path: Path) -> Iterator[None]:
    """Prefix the name of `path` to each plain `InputError` of the block, for inputs that consist of many files."""
    try:
        yield
    except InputError as error:
        if type(error) is not InputError:
            raise
        raise SourceError(path.name, str(error)) from error


@contextmanager
def translate_library_errors(library: str, describe_error: Callable[[Exception], str]) -> Iterator[None]:
    """Turn what the parser `library` raises on malformed data into `InputError(describe_error(error))`.

    Parsers raise nearly every built-in exception on malformed data, so the origin decides: an exception is translated
    only if it was raised inside `library`. An error of the calling code, such as a wrong argument name or a function
    that the installed version lacks, propagates, as do errors of the operating system. Keep the block to library calls.
    """
    try:
        yield
    except MemoryError:
        raise InputError("There is not enough memory to read the file.") from None
    except Exception as error:
        packages = [
            frame.f_globals["__name__"].partition(".")[0] for frame, _ in traceback.walk_tb(error.__traceback__)
        ]
        is_from_library = library in packages and packages[-1] != __name__.partition(".")[0]
        is_environment_error = isinstance(error, ImportError) or (isinstance(error, OSError) and error.errno)
        if is_environment_error or not is_from_library:
            raise
        raise InputError(describe_error(error)) from error
