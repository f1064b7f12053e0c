"""Find which augmentations help which classes, by training with and without each recipe.

It needs the extra ``muda2[study]``, so its names are imported on first use.
"""

from importlib.util import find_spec
from typing import Any

import lazy_loader

from muda2.errors import MudaError

# torch is asked for only when a network is built.
_NEEDED = {"sklearn": "scikit-learn", "jinja2": "jinja2", "matplotlib": "matplotlib"}

_imported, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)


def __getattr__(name: str) -> Any:
    if name in __all__ and (missing := [_NEEDED[m] for m in _NEEDED if find_spec(m) is None]):
        raise MudaError(f"studies need {', '.join(missing)}; run: pip install 'muda2[study]'")
    return _imported(name)
