"""Between a recipe and its document, which is plain data.

A node is ``{ClassName: {parameter: value}}``; a step of a group may have a ``name`` beside its
class, and the top node a ``format`` and a ``description``.
"""

import difflib
import inspect
import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from muda2.core.combinators import Group
from muda2.core.deformer import Deformer
from muda2.core.distributions import Distribution
from muda2.core.json_values import to_json_value
from muda2.core.parameters import Files
from muda2.core.recipe import BUILT_IN, CUSTOM, Recipe, find_custom, is_built_in
from muda2.deformers import BackgroundNoise, ColoredNoise
from muda2.dsp.noise import COLORS
from muda2.errors import ParameterError
from muda2.files.assets import bundled_responses

FORMAT = 1
CUSTOM_PREFIX = "custom."
# As `files` of a BackgroundNoise: the folder that the user gives, or else our colours in turn.
NOISE_PLACEHOLDER = "$noise"
# The arguments of combinators that hold one node, and that hold nodes by name.
NODE_ARGUMENTS = ("transformer", "deformer", "default")
MAPPING_ARGUMENTS = ("recipes",)


def serialize(recipe: Recipe, **json_options: Any) -> str:
    """Write a deformer or a combination as JSON, which is also a recipe file.

    Parameters
    ----------
    recipe
        The deformer or combination.
    **json_options
        Passed to `json.dumps`.

    Examples
    --------
    >>> from muda2.deformers import PitchShift
    >>> json.loads(serialize(PitchShift([-1, 1])))["PitchShift"]["n_semitones"]
    [-1, 1]
    """
    if not isinstance(recipe, Recipe):
        raise ParameterError(f"{recipe!r:.60} is not a deformer or a combination of them")
    return json.dumps(to_document(recipe), **json_options)


def to_document(recipe: Recipe, path_text: Callable[[Path], str] = str) -> dict[str, Any]:
    """Convert a recipe to plain data. `path_text` writes the absolute path of each file."""
    return {"format": FORMAT} | _node(recipe, path_text)


def _node(recipe: Recipe, path_text: Callable[[Path], str]) -> dict[str, Any]:
    def written(name: str, value: Any) -> Any:
        if isinstance(value, Recipe):
            return _node(value, path_text)
        if isinstance(recipe, Group) and name == "steps":
            return [{"name": name} | _node(step, path_text) for name, step in value]
        if isinstance(value, dict) and name in MAPPING_ARGUMENTS and is_built_in(type(recipe)):
            return {key: item and _node(item, path_text) for key, item in value.items()}
        if isinstance(recipe, Deformer) and isinstance(files := recipe.parameters.get(name), Files):
            return _each_path(value, files, lambda path: path_text(path.absolute()))
        return to_json_value(value)

    key = ("" if is_built_in(type(recipe)) else CUSTOM_PREFIX) + type(recipe).__name__
    return {key: {name: written(name, value) for name, value in recipe.init_arguments().items()}}


def _each_path(value: Any, files: Files, change: Callable[[Path], str]) -> Any:
    if isinstance(value, list | tuple | np.ndarray):
        return [_each_path(item, files, change) for item in value]
    is_name = isinstance(value, str) and files.bundled and value in bundled_responses()
    return change(Path(value)) if value and isinstance(value, str | Path) and not is_name else value


@dataclass
class RecipeBuilder:
    """Makes the recipe of a document whose relative paths start at `folder`."""

    folder: Path = Path()
    noise: Any = None
    used_noise: bool = False

    def build(self, document: Any) -> Recipe:
        if isinstance(document, list):
            document = {"Pipeline": {"steps": document}}
        format = document.get("format", FORMAT) if isinstance(document, dict) else FORMAT
        if format not in (FORMAT, str(FORMAT)):
            raise ParameterError(
                f"it has format {format!r:.20}, and this muda2 reads {FORMAT}; upgrade"
            )
        return self._build(document, ("format", "description", "$schema"))

    def _build(self, node: Any, extras: tuple[str, ...] = ()) -> Recipe:
        node = {node: {}} if isinstance(node, str) else node
        names = [key for key in node if key not in extras] if isinstance(node, dict) else []
        if len(names) != 1:
            found = ", ".join(map(str, names)) if names else repr(node)
            raise ParameterError(
                "expected one deformer, as in 'PitchShift: {n_semitones: 2}', or a list of them; "
                f"found {found:.80}"
            )
        cls, given = find_class(str(names[0])), node[names[0]]
        if issubclass(cls, Group) and isinstance(given, list):
            given = {"steps": given}
        if not isinstance(given := {} if given is None else given, dict):
            raise ParameterError(f"{cls.__name__}: give its parameters by name, as {{name: value}}")
        given = {str(name): value for name, value in given.items()}
        if cls is BackgroundNoise and given.get("files") == NOISE_PLACEHOLDER:
            return self._background(given)
        return construct(
            cls, {name: self._argument(cls, name, value) for name, value in given.items()}
        )

    def _argument(self, cls: type[Recipe], name: str, value: Any) -> Any:
        if issubclass(cls, Deformer) and isinstance(files := cls.parameters.get(name), Files):
            return _each_path(value, files, lambda path: str(self.folder / path))
        if issubclass(cls, Group) and name == "steps" and isinstance(value, list):
            return [self._step(step) for step in value]
        if is_built_in(cls) and name in NODE_ARGUMENTS and value is not None:
            return self._build(value)
        if is_built_in(cls) and name in MAPPING_ARGUMENTS and isinstance(value, dict):
            return {key: node if node is None else self._build(node) for key, node in value.items()}
        return _with_distributions(value)

    def _step(self, node: Any) -> Any:
        recipe = self._build(node, ("name",))
        return (
            (str(node["name"]), recipe)
            if isinstance(node, dict) and node.get("name") is not None
            else recipe
        )

    def _background(self, given: dict[str, Any]) -> Recipe:
        self.used_noise = True
        arguments = {
            name: _with_distributions(value) for name, value in given.items() if name != "files"
        }
        if self.noise is not None:
            return construct(BackgroundNoise, arguments | {"files": self.noise})
        count = ColoredNoise(arguments.pop("n_samples", 1)).n_samples
        colors = [list(COLORS)[index % len(COLORS)] for index in range(count)]
        arguments.pop("tag", None)
        return construct(ColoredNoise, arguments | {"color": colors})


def find_class(name: str) -> type[Recipe]:
    """Find the registered class of this name. Nothing is ever imported."""
    if found := BUILT_IN.get(name) or find_custom(name.removeprefix(CUSTOM_PREFIX)):
        return found
    folded = {key.lower(): key for key in [*CUSTOM, *BUILT_IN]}
    close = difflib.get_close_matches(name[:80].lower().replace("_", ""), folded, 1, 0.75)
    fix = (
        f"did you mean {folded[close[0]]}?"
        if close
        else "see `muda2 list`, or load yours with --plugin"
    )
    raise ParameterError(f"no deformer is named {name!r:.60}; {fix}")


def construct(cls: type[Recipe], arguments: dict[str, Any]) -> Recipe:
    signature = inspect.signature(cls)
    try:
        signature.bind(**arguments)
    except TypeError as error:
        takes = ", ".join(signature.parameters)
        raise ParameterError(f"{cls.__name__}: {error!s:.100}; it takes {takes}") from None
    return cls(**arguments)


def _with_distributions(value: Any) -> Any:
    if isinstance(value, list):
        return [_with_distributions(item) for item in value]
    if not (isinstance(value, dict) and len(value) == 1):
        return value
    ((name, arguments),) = value.items()
    if name not in Distribution.by_name:
        return value
    try:
        return Distribution.by_name[name].from_list(list(arguments))
    except TypeError:
        raise ParameterError(
            f"{name} takes its numbers as a list, as in {{Uniform: [0, 1]}}"
        ) from None
