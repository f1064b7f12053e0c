"""The edge to jams: JAMS objects and files become a `Recording` here, and the other way round.

Both pass through a *document*: a JAMS as plain dicts, with each annotation's ``data`` as four
lists. Schemas are checked on documents.

The names in ``__init__.pyi`` are imported on first use, so that plain arrays never wait for jams.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
