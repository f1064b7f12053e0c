"""Find and read recipes: built in, in a file, or in a string."""

import os
from importlib import resources
from pathlib import Path
from typing import Any

from muda2.core.combinators import Pipeline
from muda2.core.recipe import Recipe
from muda2.errors import ParameterError, naming
from muda2.files.opening import read_text_file
from muda2.files.yaml_reader import MAX_BYTES, parse_yaml
from muda2.from_muda import is_muda_recipe, translate_recipe
from muda2.recipes.documents import NOISE_PLACEHOLDER, RecipeBuilder


def built_in_recipes() -> dict[str, Path]:
    """List the file of each recipe that comes with muda2, by name."""
    folder = Path(str(resources.files("muda2.recipes") / "built_in"))
    return {path.stem: path for path in sorted(folder.glob("*.yaml"), key=lambda path: path.stem)}


def load_recipe(recipe: Any, *, noise: Any = None) -> Recipe:
    """Build the deformer or combination that a recipe describes.

    Parameters
    ----------
    recipe
        The name of a built-in recipe, or a YAML or JSON file, whose relative paths start at its own
        folder. A deformer is returned as it is, and a list of them as a `Pipeline`.
    noise
        The folder or files for a recipe that says ``files: $noise``. Without it, such a recipe
        takes white, pink and brownian noise in turn.

    Examples
    --------
    >>> import muda2
    >>> recipe = load_recipe("mcfee2015-ptbc", noise="noise/")
    >>> len(list(recipe.transform(muda2.load_jam_audio("song.jams", "song.wav"), audio=False)))
    108
    """
    if isinstance(recipe, Recipe) and noise is None:
        return recipe
    builder, name = RecipeBuilder(noise=noise), "the recipe"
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
        built = _build(read_text_file(path, MAX_BYTES), name, builder)
    else:
        raise ParameterError(f"{recipe!r:.60} is not a recipe: give a name, a file or a deformer")
    if noise is not None and not builder.used_noise:
        raise ParameterError(
            f"{name} has no `files: {NOISE_PLACEHOLDER}`, so the noise would go unused"
        )
    return built


def deserialize(encoded: str | bytes) -> Recipe:
    """Build a deformer or a combination from a string.

    Parameters
    ----------
    encoded
        What `serialize` gave, ours or muda's, or a recipe in YAML.

    Examples
    --------
    >>> deserialize("PitchShift: {n_semitones: [-1, 1]}").n_semitones
    [-1, 1]
    """
    if not isinstance(encoded, str | bytes):
        raise ParameterError(f"deserialize needs a string, not {type(encoded).__name__}")
    return _build(encoded, "the recipe", RecipeBuilder())


def _build(content: str | bytes, name: str, builder: RecipeBuilder) -> Recipe:
    with naming(name):
        document = parse_yaml(content)
        return builder.build(translate_recipe(document) if is_muda_recipe(document) else document)
