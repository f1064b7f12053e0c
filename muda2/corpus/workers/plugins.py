"""Import modules of custom deformers, rules and namespaces.

Only the user names a plugin; no recipe or history ever does.
"""

import importlib
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import xxhash

from muda2.errors import ParameterError

_digests: dict[str, str] = {}  # of each plugin's file when this process imported it


@dataclass(frozen=True)
class Plugin:
    module: str
    folder: str  # where to look for it, after the installed packages
    digest: str

    @classmethod
    def load(cls, name: str, folder: str = ".") -> Plugin:
        """Import a module, by its name or the path of its .py file."""
        file = Path(name).absolute() if name.endswith(".py") else None
        if file and not file.is_file():
            raise ParameterError(f"{name}: no such file; check --plugin")
        module, folder = (
            (file.stem, str(file.parent)) if file else (name, str(Path(folder).absolute()))
        )
        if folder not in sys.path:
            sys.path.append(folder)
        try:
            loaded = importlib.import_module(module).__file__
        except Exception as error:
            raise ParameterError(
                f"--plugin {name}: cannot be imported: {type(error).__name__}: {error}"
            ) from error
        if not loaded or (file and not file.samefile(loaded)):
            raise ParameterError(f"--plugin {name}: {module!r} names something else; rename it")
        digest = _digests.setdefault(module, xxhash.xxh3_64_hexdigest(Path(loaded).read_bytes()))
        return cls(module, folder, digest)


def load_plugins(names: Iterable[str | Path]) -> list[Plugin]:
    return [Plugin.load(str(name)) for name in names]
