"""The files of a recipe: those that it draws on, and the recipe.json in an output folder."""

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from muda2 import __version__
from muda2.arguments import as_list
from muda2.core.deformer import Deformer
from muda2.core.parameters import Files
from muda2.core.recipe import Recipe
from muda2.corpus.inputs.label_lookup import jams_pairings
from muda2.corpus.outputs.folder import HIDDEN, OutputFolder
from muda2.corpus.outputs.receipts import digest, status_digest
from muda2.deformers import Mix, Remix
from muda2.errors import InputError
from muda2.files.assets import Asset
from muda2.files.identity import hash_file
from muda2.files.pairing import is_jams_file
from muda2.files.songs import Song, SongPool
from muda2.recipes.documents import NOISE_PLACEHOLDER, to_document

_HASHES_FILE = Path(HIDDEN, "asset-hashes.json")


class AssetStamp:
    """Digests of the files that a recipe may draw, which hold wherever those lie."""

    def __init__(self, recipe: Recipe, folder: OutputFolder) -> None:
        """Stamp a recipe's files, reading only those touched since `store` was called."""
        self._hashes: dict[str, str] = {}  # by each file's path and status
        known, statuses, contents = {}, [], []
        with suppress(OSError, ValueError, TypeError):
            known = dict(json.loads((folder.path / _HASHES_FILE).read_bytes()))
        for path in asset_files(recipe):
            statuses.append(status_digest([path]))
            key = digest([__version__, str(path), statuses[-1]])
            self._hashes[key] = self._hashes.get(key) or known.get(key) or _asset_hash(path)
            contents.append((path.name, self._hashes[key]))
        self.status = digest(statuses)  # of their sizes and times
        self.content = digest(contents)  # of their names and all that they hold

    def store(self, folder: OutputFolder) -> None:
        if self._hashes:
            folder.put(folder.path / _HASHES_FILE, json.dumps(self._hashes).encode())


def parts_of(value: Any) -> Iterator[Recipe]:
    """Yield a recipe and all those within it."""
    if isinstance(value, Recipe):
        yield value
        value = value.init_arguments()
    if isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            yield from parts_of(item)


def published_recipe(recipe: Recipe, noise: Path | None) -> bytes:
    """Encode a recipe, with ``$noise`` for that folder and a bare name for any other path."""

    def path_text(path: Path) -> str:
        return NOISE_PLACEHOLDER if noise and path == noise.absolute() else path.name

    # A custom deformer does not say which of its texts are paths.
    def without_folders(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: without_folders(item) for key, item in value.items()}
        if isinstance(value, list):
            return list(map(without_folders, value))
        return Path(value).name if isinstance(value, str) and Path(value).is_absolute() else value

    text = json.dumps(without_folders(to_document(recipe, path_text)), indent=2, ensure_ascii=False)
    return f"{text}\n".encode(errors="replace")


def pool_folders(recipe: Recipe) -> list[Path]:
    """List the folders that the recipe draws files or songs from."""
    given = [getattr(part, name) for part, name in _file_parameters(recipe)]
    paths = (Path(path) for paths in given if paths is not None for path in as_list(paths))
    return [path for path in paths if path.is_dir()]


def remixes(recipe: Recipe | None) -> bool:
    return any(isinstance(part, Remix) for part in parts_of(recipe))


def drawn_songs(recipe: Recipe | None) -> list[Song]:
    """List the readable songs of the folders that the recipe names."""
    pools = (pool for pool in _pools(recipe) if isinstance(pool, SongPool))
    return [song for pool in pools for song in pool.songs if not song.problem]


def asset_files(recipe: Recipe) -> Iterator[Path]:
    """Yield the audio that the recipe may draw, then the JAMS of what it may mix in."""
    yield from drawn_files(recipe)
    pairing_for = jams_pairings(None)
    for part in parts_of(recipe):
        for path in drawn_files(part) if isinstance(part, Mix) else ():
            with suppress(InputError):  # Its JAMS is ambiguous, which Mix reports.
                yield from filter(None, [pairing_for(path).find(path)])


def _asset_hash(path: Path) -> str:
    if is_jams_file(path):
        with suppress(InputError):
            return str(Asset.of(path)["hash"])
    return hash_file(path)


def drawn_files(recipe: Recipe) -> Iterator[Path]:
    """Yield the audio files that the recipe may draw, but for those of songs."""
    for pool in _pools(recipe):
        yield from () if isinstance(pool, SongPool) else pool


def _pools(recipe: Recipe | None) -> Iterator[Sequence[Path] | SongPool]:
    for part, name in _file_parameters(recipe):
        yield from filter(None, part.checked_options[name])


def _file_parameters(recipe: Recipe | None) -> Iterator[tuple[Deformer, str]]:
    for part in parts_of(recipe):
        if isinstance(part, Deformer):
            yield from ((part, n) for n, kind in part.parameters.items() if isinstance(kind, Files))
