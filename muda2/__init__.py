"""Music data augmentation that keeps annotations true.

The public names are listed in ``__init__.pyi`` and imported on first use, because importing jams
takes seconds and ``muda2 --help`` should not.
"""

import lazy_loader

__version__ = "0.2.0.dev0"

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
