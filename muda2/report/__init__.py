"""Pictures, players and pages. They need the extra ``muda2[report]``."""

from importlib.util import find_spec

from muda2.errors import MudaError


def require_extra() -> None:
    """Check that the extra is installed, before importing a module that draws or renders."""
    if missing := [name for name in ("jinja2", "matplotlib") if find_spec(name) is None]:
        raise MudaError(
            f"pictures and reports need {' and '.join(missing)}; run: pip install 'muda2[report]'"
        )
