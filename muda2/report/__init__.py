"""Pictures, players and pages. They need the extra ``muda2[report]``."""

from importlib.util import find_spec

from muda2.errors import MudaError


def require_extra(extra: str = "report", *modules: str) -> None:
    """Check that the libraries that draw and render are installed, and any other `modules`."""
    if missing := [name for name in ("jinja2", "matplotlib", *modules) if find_spec(name) is None]:
        raise MudaError(f"this needs {', '.join(missing)}; run: pip install 'muda2[{extra}]'")
