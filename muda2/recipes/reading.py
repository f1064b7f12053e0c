"""Find and read recipes: built in, in a file, or in a string."""

import os
from importlib import resources
from pathlib import Path
from typing import Any

from muda2.core.combinators import Pipeline
from muda2.core.recipe import Recipe
from muda2.errors import ParameterError, naming
from muda2.files.opening import read_text
from muda2.from_muda import is_muda_recipe, translated_recipe
from muda2.recipes.documents import NOISE_PLACEHOLDER, Builder
from muda2.recipes.yaml_reader import MAX_BYTES, parse_yaml


def built_in_recipes() -> dict[str, Path]:
    """The file of each recipe that comes with muda2, by name."""
    folder = Path(str(resources.files("muda2.recipes") / "built_in"))
    return {path.stem: path for path in sorted(folder.glob("*.yaml"), key=lambda path: path.stem)}


def load_recipe(recipe: Any, *, noise: Any = None) -> Recipe:
    """The deformer or combination that a recipe describes.

    Parameters
    ----------
    recipe
        The name of a built-in recipe, or a YAML or JSON file, whose relative paths start at its own
        folder. A deformer is returned as it is, and a list of them as a `Pipeline`.
    noise
        The folder or files for a recipe that says ``files: $noise``. Without it, such a recipe
        takes white, pink and brownian noise in turn.
    """
    builder, name = Builder(noise=noise), "the recipe"
    if isinstance(recipe, Recipe):
        built = recipe
    elif isinstance(recipe, list | tuple):
        built = Pipeline(recipe)
    elif isinstance(recipe, str | os.PathLike):
        name, known = str(recipe), built_in_recipes()
        path = Path(recipe) if os.path.isfile(recipe) else known.get(name.lower())  # noqa: PTH113
        if path is None:
            raise ParameterError(
                f"{name:.200}: no such file, nor one of the recipes {', '.join(known)}"
            )
        builder.folder = path.parent
        built = _built(read_text(path, MAX_BYTES), name, builder)
    else:
        raise ParameterError(f"{recipe!r:.60} is not a recipe: give a name, a file or a deformer")
    if noise is not None and not builder.used_noise:
        raise ParameterError(
            f"{name} has no `files: {NOISE_PLACEHOLDER}`, so the noise would go unused"
        )
    return built


def deserialize(encoded: str | bytes) -> Recipe:
    """The deformer or combination in a string from `serialize`, ours or muda's, or in YAML."""
    if not isinstance(encoded, str | bytes):
        raise ParameterError(f"deserialize needs a string, not {type(encoded).__name__}")
    return _built(encoded, "the recipe", Builder())


def _built(content: str | bytes, name: str, builder: Builder) -> Recipe:
    with naming(name):
        document = parse_yaml(content)
        return builder.recipe(translated_recipe(document) if is_muda_recipe(document) else document)
