"""Custom deformers, rules and namespaces, and how they reach another process.

Only the user names a plugin; no recipe or history ever does.
"""

import importlib
import pickle
import sys
import uuid
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import cloudpickle
import jams
import xxhash

from muda2.errors import ParameterError
from muda2.labels.rules import RULES, UNKNOWN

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


@dataclass(frozen=True)
class WorkerPayload:
    """A function, with all that the sender has registered, for a worker of the same run."""

    plugins: tuple[Plugin, ...]
    namespaces: bytes
    rules: dict[str, bytes] = field(compare=False)
    function: bytes
    run: uuid.UUID = field(default_factory=uuid.uuid4)  # so that a later run unpacks it anew

    @classmethod
    def of(cls, function: Any, plugins: list[Plugin]) -> WorkerPayload:
        rules = {}
        for namespace, rule in RULES.items():
            if rule.is_custom:
                rules[namespace] = b""
                with suppress(Exception):
                    rules[namespace] = cloudpickle.dumps(rule)
        try:
            pickled = cloudpickle.dumps(function)
        except Exception as error:
            raise ParameterError(
                f"the recipe cannot be sent to a worker ({error}); pass workers=0"
            ) from error
        return cls(tuple(plugins), pickle.dumps(jams.schema.__NAMESPACE__), rules, pickled)

    def unpack(self) -> Any:
        """Register it all here, and return the function. A rule that is lost refuses its labels."""
        for plugin in self.plugins:
            if Plugin.load(plugin.module, plugin.folder).digest != plugin.digest:
                raise ParameterError(
                    f"a worker holds another version of {plugin.module}; restart the workers"
                )
        jams.schema.__NAMESPACE__.update(pickle.loads(self.namespaces))
        for namespace, pickled in self.rules.items():
            try:
                RULES[namespace] = pickle.loads(pickled)
            except Exception:
                RULES[namespace] = UNKNOWN
        return pickle.loads(self.function)
