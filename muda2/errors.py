"""Our exceptions. Each message is one line that names the thing, the cause and the fix."""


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
