"""Find a history's sources and assets wherever they now lie: by hash, or else by name."""

import filecmp
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from itertools import chain, product
from os import PathLike
from pathlib import Path
from typing import Any

from muda2.arguments import Paths, as_list
from muda2.core.json_values import ASSET_KEY
from muda2.errors import InputError, ParameterError, ReplayError
from muda2.files.assets import Asset, bundled_responses, recent_assets
from muda2.files.audio.old_reading import is_old_reading, readings
from muda2.files.audio.reader import audio_info, is_audio_file
from muda2.files.folders import files_under
from muda2.files.identity import same_samples
from muda2.files.json_reader import JAMS_SUFFIXES
from muda2.files.song_layouts import find_songs, is_song
from muda2.files.songs import Song, saved_path
from muda2.files.stem_streams import file_of, stream_paths
from muda2.model import SourceInfo
from muda2.model.audio_loading import read_source
from muda2.model.sources import StemInfo
from muda2.replaying.published import Published

ON_PURPOSE = "verify=False (--no-verify) applies the history to other audio on purpose"


class _Finder:
    """Files under some places. Those that bear the wanted name are tried first."""

    def __init__(self, places: Paths) -> None:
        is_several = isinstance(places, Iterable) and not isinstance(places, bytes | dict)
        given: list[Any] = as_list(places) if is_several else [places]
        if strays := [place for place in given if not isinstance(place, str | PathLike)]:
            raise ParameterError(
                "assets must be the path of a folder or a file, or a list of paths, "
                f"not {type(strays[0]).__name__}"
            )
        self.places = list(map(Path, given))
        for place in self.places:
            if not place.exists():
                raise InputError(f"{place}: no such file or folder")

    @cached_property
    def _by_name(self) -> dict[str, list[Path]]:
        found = defaultdict(list)
        for place in map(Path.absolute, self.places):
            files = files_under(place) if place.is_dir() else []
            # A custom deformer's parameter may name a folder.
            depth = len(place.parts)
            folders = {Path(*f.parts[:n]) for f in files for n in range(depth + 1, len(f.parts))}
            streams = [path for file in [place, *files] for path in stream_paths(file).values()]
            for path in [place, *sorted(folders), *files, *streams]:
                found[path.name].append(path)
        return dict(found)

    def _named(self, name: str | None) -> list[Path]:
        return self._by_name.get(name or "", [])

    @cached_property
    def _by_song(self) -> dict[tuple[str, str], list[Path]]:
        found = defaultdict(list)
        for path in chain.from_iterable(self._by_name.values()):
            for folder in path.parents[:2]:  # Stems lie in their song's folder, or one below.
                found[folder.name, path.name].append(path)
        return dict(found)

    def _in_song(self, name: str | None, song: str | None) -> list[Path]:
        """List the files of this name in the folder of a song; every song has a ``drums.wav``."""
        return self._by_song.get((song, name), []) if song and name else []

    def _others(self, name: str | None, suits: Callable[[Path], bool]) -> Iterator[Path]:
        """Yield the files of other names that suit, or that were given one by one."""
        given = {place.absolute() for place in self.places}
        for other, paths in self._by_name.items():
            yield from (path for path in paths if other != name and (suits(path) or path in given))

    @property
    def _where(self) -> str:
        return ", ".join(map(str, self.places))


class AssetFinder(_Finder):
    """Looks under `places` or, without any, among the `known` paths and the recent assets.

    Last, it looks among the `sources`, where the songs that `Remix` drew from may lie.
    """

    def __init__(
        self,
        places: Paths | None = None,
        known: Iterable[str] = (),
        sources: SourceFinder | None = None,
    ) -> None:
        super().__init__([] if places is None else places)
        self._sources = sources
        self._found: dict[str, Path] = {}
        used = dict.fromkeys([*map(Path, known), *recent_assets()] if places is None else [])
        for path in [*bundled_responses().values(), *(p for p in used if file_of(p).exists())]:
            self._by_name.setdefault(path.name, []).append(path)

    def find(self, stored: dict[str, Any], song: str | None = None) -> Asset:
        wanted = Asset(Path(), stored)
        name, named = wanted.name, self._named(wanted.name)
        if not wanted.hash and named:
            if rival := next((path for path in named[1:] if not _are_alike(named[0], path)), None):
                raise ReplayError(f"both {named[0]} and {rival} could be its {name}; move one away")
            return Asset(named[0], stored)
        if wanted.hash:
            last = [self._found[wanted.hash]] if wanted.hash in self._found else []
            others = self._others(name, is_audio_file if wanted.sr else _may_be_jams)
            finders = filter(None, [self, self._sources])
            likely = chain.from_iterable(finder._in_song(name, song) for finder in finders)
            for path in chain(last, likely, named, self._among_sources(name), others):
                for reading in filter(wanted.is_held_by, readings(path, wanted)):
                    self._found[wanted.hash] = path
                    return Asset(reading, stored)
        if named:
            raise ReplayError(
                f"{named[0]} is not the {name} that the history used: it has changed; "
                "give the folder that holds the original as assets (--assets)"
            )
        where = (
            f"is not under {self._where}"
            if self.places
            else "must be found; give its folder as assets (--assets)"
        )
        raise ReplayError(f"the history uses {name!r:.200}, which {where}")

    def resolve(self, value: Any, as_text: bool = False, song: str | None = None) -> Any:
        """Copy a state so that each asset knows its path or, `as_text`, is its path."""
        if isinstance(value, list):
            return [self.resolve(item, as_text, song) for item in value]
        if not isinstance(value, dict):
            return value
        if isinstance(value.get("asset"), str) and not (as_text and len(value) > 1):
            return str(self.find(value).path) if as_text else self.find(value, song)
        song = value["song"] if isinstance(value.get("song"), str) else song  # as `Remix` has it
        return {
            self._key(key) if as_text else key: self.resolve(item, as_text, song)
            for key, item in value.items()
        }

    def _among_sources(self, name: str) -> Iterator[Path]:
        if self._sources:
            yield from self._sources._named(name)

    def _key(self, key: str) -> str:
        name = key.removeprefix(ASSET_KEY)
        return key if name == key else str(self.find({"asset": name}).path)


class SourceFinder(_Finder):
    """Finds a recording that a history started from. Each file is hashed at most once a window."""

    def __init__(self, places: Paths) -> None:
        super().__init__(places)
        self._identities: dict[tuple[Path, bool, tuple[int, int]], SourceInfo] = {}

    def find(self, published: Published) -> tuple[Path | Song, SourceInfo | None]:
        """Find the latest source that is here, and what the history says of it, if anything."""
        if not (sources := published.history.sources):
            return self.find_by_name(published), None
        for by_name, source in product((True, False), reversed(sources)):
            find = self._find_song if source.stems else self._find_file
            if found := find(source, by_name):
                return found, source
        wanted = sources[0].name or "audio"
        if wrong := self._named(wanted) or [place for place in self.places if place.is_file()]:
            raise wrong_source_error(published, wrong[0])
        raise ReplayError(
            f"{published.name}: its source {wanted!r:.200} is not under {self._where}"
        )

    def find_by_name(self, published: Published) -> Path | Song:
        """Find the one recording here, or the one that bears the name of the history's source."""
        sources = published.history.sources
        for named in [self.places, *(self._named(source.name) for source in sources)]:
            if len(named) == 1 and any(source.stems for source in sources):
                songs = find_songs(named[0]) if is_song(named[0]) else []
                if len(songs) == 1:
                    return songs[0]
            elif len(named) == 1 and named[0].is_file():
                return named[0]
        raise ReplayError(
            f"{published.name}: nothing in its history says which file under {self._where} to use; "
            "give the source's own file"
        )

    def _find_file(self, source: SourceInfo, by_name: bool) -> Path | None:
        paths = self._named(source.name) if by_name else self._others(source.name, is_audio_file)
        candidates = chain.from_iterable(readings(path, source) for path in paths)
        return next((path for path in candidates if self._holds(path, source, source)), None)

    def _find_song(self, source: SourceInfo, by_name: bool) -> Song | None:
        """Find each file of a song on its own, so that neither layout nor options are needed."""
        stems = defaultdict[str, tuple[Path, ...]](tuple)
        for file in source.stems:
            paths = chain(self._in_song(file.name, source.name), self._named(file.name))
            beside = (saved_path(place, file.stem) for place in self.places if place.is_file())
            others = () if by_name else self._others(file.name, is_audio_file)
            found = (p for p in chain(paths, beside, others) if self._holds(p, file, source))
            if (path := next(found, None)) is None:
                return None
            stems[file.stem] += (path,)
        return Song(dict(stems))

    def _holds(self, path: Path, file: SourceInfo | StemInfo, source: SourceInfo) -> bool:
        """Tell whether a path holds the `file` that is, or is part of, this source."""
        window = source.load.window(source.sr, source.n_samples, source.name)
        if (key := (path, is_old_reading(path), window)) not in self._identities:
            try:
                info = audio_info(path)
                if (info.sr, info.n_samples) != (source.sr, file.n_samples):
                    return False
                self._identities[key] = read_source(path, *window)[1]
            except InputError:
                return False
        found = self._identities[key]
        return (found.sr, found.n_samples) == (source.sr, file.n_samples) and same_samples(
            file, found
        )


def wrong_source_error(published: Published, given: object) -> ReplayError:
    names = " or ".join(s.name or "audio that was packed" for s in published.history.sources)
    return ReplayError(
        f"{published.name}: {given} is not its source; it was made from other samples "
        f"({names:.300}). {ON_PURPOSE}"
    )


def _may_be_jams(path: Path) -> bool:
    return path.suffix.lower() in (*JAMS_SUFFIXES, ".gz")


def _are_alike(first: Path, second: Path) -> bool:
    """Tell whether it makes no difference which of two files or folders a history is given."""
    if first.samefile(second) or filecmp.cmp(first, second, shallow=False):
        return True
    are_audio = is_audio_file(first) and first.is_file() and second.is_file()
    return are_audio and Asset.of(first).hash == Asset.of(second).hash
