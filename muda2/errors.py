"""Our exceptions. Each message is one line that names the thing, the cause and the fix."""

from collections.abc import Iterator
from contextlib import contextmanager


class MudaError(Exception):
    """The base of every error that muda2 raises on purpose."""


class ParameterError(MudaError, ValueError):
    """A call, a parameter or a recipe is wrong."""


class InputError(MudaError, ValueError):
    """A file or an array cannot be read, used or written."""


class LabelError(MudaError, ValueError):
    """Labels cannot be kept true under a change, or a change made them invalid."""


class ReplayError(MudaError):
    """A history cannot be replayed, or its result is not the recorded one."""


@contextmanager
def naming(name: object) -> Iterator[None]:
    """Put `name` before the message of any error of ours that does not begin with it."""
    try:
        yield
    except MudaError as error:
        if str(error).startswith(f"{name}:"):
            raise
        raise type(error)(f"{name}: {error}") from None
