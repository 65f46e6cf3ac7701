"""Failures that a user can mend. The command line prints them without a traceback."""

from collections.abc import Iterator
from contextlib import contextmanager


class NephoscopeError(Exception):
    """Something is wrong with the input or the set-up; the message names the cause.

    Examples:
        >>> try:
        ...     nephoscope.Analyzer(timezone="Vienna")
        ... except nephoscope.NephoscopeError as error:
        ...     print(error)
    """


class UnreadableFrame(NephoscopeError):
    """The bytes are not a whole picture."""


class DatasetError(NephoscopeError):
    """A dataset can't be read in one sure way."""


class MissingExtra(NephoscopeError):
    """An optional part of Nephoscope is not installed."""


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Turn a failed import into the command that installs it."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise MissingExtra(
            f"This needs {error.name}, from the '{extra}' extra. "
            f'In your clone of Nephoscope, run: pip install ".[{extra}]"'
        ) from error
