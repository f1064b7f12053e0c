"""Which augmentations help which classes: train with and without each recipe, and compare.

It needs the extra ``muda2[study]``, so its names are imported on first use.
"""

from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

import lazy_loader

from muda2.errors import MudaError

if TYPE_CHECKING:
    from muda2.study.layouts import read_corpus as read_corpus
    from muda2.study.models import build_model as build_model
    from muda2.study.results import Study as Study
    from muda2.study.running import run_study as run_study

# torch is asked for only when a network is built.
_NEEDED = {"sklearn": "scikit-learn", "jinja2": "jinja2", "matplotlib": "matplotlib"}

_imported, __dir__, __all__ = lazy_loader.attach(
    __name__,
    submod_attrs={
        "layouts": ["read_corpus"],
        "models": ["build_model"],
        "results": ["Study"],
        "running": ["run_study"],
    },
)


def __getattr__(name: str) -> Any:
    if name in __all__ and (missing := [_NEEDED[m] for m in _NEEDED if find_spec(m) is None]):
        raise MudaError(f"studies need {', '.join(missing)}; run: pip install 'muda2[study]'")
    return _imported(name)
