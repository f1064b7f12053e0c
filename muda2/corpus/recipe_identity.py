"""Describe a recipe for an output folder: fit to publish, and different when its results are."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import xxhash

from muda2.core.deformer import Deformer
from muda2.core.parameters import Files
from muda2.core.recipe import Recipe
from muda2.core.snapshot import file_name
from muda2.corpus.ledger import digest
from muda2.errors import ParameterError
from muda2.files.opening import open_input
from muda2.recipes.documents import NOISE_PLACEHOLDER, to_document

_SAMPLED_BYTES = 2**16


def parts_of(value: Any) -> Iterator[Recipe]:
    """A recipe and all those within it."""
    if isinstance(value, Recipe):
        yield value
        value = value._arguments()
    if isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            yield from parts_of(item)


def refuse_shared_generators(recipe: Recipe) -> None:
    for part in parts_of(recipe):
        if isinstance(getattr(part, "rng", None), np.random.RandomState | np.random.Generator):
            raise ParameterError(
                f"{type(part).__name__}: a generator as rng would make the outputs depend on the "
                "order of the tracks; give a number, or leave it out"
            )


def published_recipe(recipe: Recipe, noise: Path | None) -> bytes:
    """The recipe as a file, with ``$noise`` for that folder and a bare name for any other path."""

    def path_text(path: Path) -> str:
        return NOISE_PLACEHOLDER if noise and path == noise.absolute() else path.name

    def named(value: Any) -> Any:  # A custom deformer does not say which of its texts are paths.
        if isinstance(value, dict):
            return {key: named(item) for key, item in value.items()}
        if isinstance(value, list):
            return list(map(named, value))
        return file_name(value) if isinstance(value, str) and Path(value).is_absolute() else value

    text = json.dumps(named(to_document(recipe, path_text)), indent=2, ensure_ascii=False)
    return f"{text}\n".encode(errors="replace")


def pool_folders(recipe: Recipe) -> list[Path]:
    """The folders that the recipe draws files from."""
    given = [getattr(part, name) for part, name in _file_parameters(recipe)]
    return [Path(path) for paths in given for path in np.atleast_1d(paths) if Path(path).is_dir()]


def assets_digest(recipe: Recipe) -> str:
    """Of the name, size and middle of each file that the recipe may draw, wherever it lies."""
    described = []
    for path in drawn_files(recipe):
        with open_input(path) as file:
            size = file.seek(0, 2)
            file.seek(max(0, size - _SAMPLED_BYTES) // 2)
            described.append((path.name, size, xxhash.xxh3_64_hexdigest(file.read(_SAMPLED_BYTES))))
    return digest(described)


def drawn_files(recipe: Recipe) -> Iterator[Path]:
    for part, name in _file_parameters(recipe):
        for pool in part._options[name]:
            yield from pool


def _file_parameters(recipe: Recipe) -> Iterator[tuple[Deformer, str]]:
    for part in parts_of(recipe):
        if isinstance(part, Deformer):
            yield from ((part, n) for n, kind in part.parameters.items() if isinstance(kind, Files))
