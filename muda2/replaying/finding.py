"""Find a history's sources and assets wherever they now lie: by hash, or else by name."""

import filecmp
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from itertools import chain
from os import PathLike
from pathlib import Path
from typing import Any

from muda2.core.loading import LoadOptions
from muda2.core.record import Record, source_record
from muda2.core.snapshot import ASSET_KEY
from muda2.errors import InputError, ParameterError, ReplayError
from muda2.files.assets import PATHS_IN_USE, Asset, bundled_responses, holds, same_samples
from muda2.files.audio_reader import audio_info, is_audio_file, read_audio
from muda2.files.folders import files_under
from muda2.files.jams_reader import JAMS_SUFFIXES
from muda2.files.old_reading import is_old_reading, readings
from muda2.replaying.published import Published

Places = str | PathLike[str] | Iterable[str | PathLike[str]]

ON_PURPOSE = "verify=False (--no-verify) applies the history to other audio on purpose"


class _Finder:
    """Files under some places. Those that bear the wanted name are tried first."""

    def __init__(self, places: Places) -> None:
        self.places = [
            Path(p) for p in ([places] if isinstance(places, str | PathLike) else places)
        ]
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
            for path in [place, *sorted(folders), *files]:
                found[path.name].append(path)
        return dict(found)

    def _named(self, name: str | None) -> list[Path]:
        return self._by_name.get(name or "", [])

    def _others(self, name: str | None, suits: Callable[[Path], bool]) -> Iterator[Path]:
        """Yield the files of other names that suit, or that were given one by one."""
        given = {place.absolute() for place in self.places}
        for other, paths in self._by_name.items():
            yield from (path for path in paths if other != name and (suits(path) or path in given))

    @property
    def _where(self) -> str:
        return ", ".join(map(str, self.places))


class AssetFinder(_Finder):
    """Looks under `places`; with none, where this process has found assets before."""

    def __init__(self, places: Places | None = None) -> None:
        super().__init__([] if places is None else places)
        self._found: dict[str, Path] = {}
        known = list(PATHS_IN_USE) if places is None else []
        for path in [*bundled_responses().values(), *(path for path in known if path.exists())]:
            self._by_name.setdefault(path.name, []).append(path)

    def find(self, record: dict[str, Any]) -> Asset:
        name = record["asset"]
        named = self._named(name)
        if "hash" not in record and named:
            if rival := next((path for path in named[1:] if not _are_alike(named[0], path)), None):
                raise ReplayError(f"both {named[0]} and {rival} could be its {name}; move one away")
            return Asset(named[0], record)
        if "hash" in record:
            recent = [self._found[record["hash"]]] if record["hash"] in self._found else []
            others = self._others(name, is_audio_file if "sr" in record else _may_be_jams)
            for path in chain(recent, named, others):
                for reading in readings(path, record):
                    if holds(reading, record):
                        self._found[record["hash"]] = path
                        return Asset(reading, record)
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

    def resolved(self, value: Any, as_text: bool = False) -> Any:
        """A copy of a state in which each asset knows its path or, for custom code, is its path."""
        if isinstance(value, list):
            return [self.resolved(item, as_text) for item in value]
        if not isinstance(value, dict):
            return value
        if isinstance(value.get("asset"), str) and not (as_text and len(value) > 1):
            return str(self.find(value).path) if as_text else self.find(value)
        return {
            self._key(key) if as_text else key: self.resolved(item, as_text)
            for key, item in value.items()
        }

    def _key(self, key: str) -> str:
        name = key.removeprefix(ASSET_KEY)
        return key if name == key else str(self.find({"asset": name}).path)


class SourceFinder(_Finder):
    """Finds a recording that a history started from. Each file is hashed at most once a window."""

    def __init__(self, places: Places) -> None:
        super().__init__(places)
        self._identities: dict[tuple[Path, bool, float, float | None], Record] = {}

    def find(self, published: Published) -> tuple[Path, Record | None]:
        """A source, the latest there is, and its record; None where the history has no records."""
        latest_first = published.sources[::-1]
        searches: list[tuple[Record, Iterable[Path]]] = [
            *((source, self._named(source.get("name"))) for source in latest_first),
            *((source, self._others(source.get("name"), is_audio_file)) for source in latest_first),
        ]
        for source, paths in searches:
            for path in paths:
                for reading in readings(path, source):
                    if self._holds(reading, source):
                        return reading, source
        if published.sources:
            wanted = published.sources[0].get("name", "audio")
            if wrong := self._named(wanted) or [p for p in self.places if p.is_file()]:
                raise ReplayError(wrong_source(published, wrong[0]))
            raise ReplayError(
                f"{published.name}: its source {wanted!r:.200} is not under {self._where}"
            )
        return self.named_for(published), None

    def named_for(self, published: Published) -> Path:
        """The one recording here, or the one that bears the name of the history's source."""
        if len(self.places) == 1 and self.places[0].is_file():
            return self.places[0]
        for source in published.sources:
            if len(named := self._named(source.get("name"))) == 1:
                return named[0]
        raise ReplayError(
            f"{published.name}: nothing in its history says which file under {self._where} to use; "
            "give the source's own file"
        )

    def _holds(self, path: Path, source: Record) -> bool:
        options = LoadOptions(**source["load"])
        key = path, is_old_reading(path), options.offset, options.duration
        if key not in self._identities:
            try:
                info = audio_info(path)
                if (info.sr, info.n_samples) != (source["sr"], source["n_samples"]):
                    return False
                start, stop = options.window(info.sr, info.n_samples, path)
                y, info = read_audio(path, start, stop - start)
            except InputError:
                return False
            self._identities[key] = source_record(y, info.sr, info)
        return is_same_source(source, self._identities[key])


def checked_places(places: Any, argument: str) -> list[str | PathLike[str]]:
    """Return a path, or several, as a list. `argument` names them in the error."""
    is_several = isinstance(places, Iterable) and not isinstance(places, str | bytes | dict)
    listed = list(places) if is_several else [places]
    for place in listed:
        if not isinstance(place, str | PathLike):
            raise ParameterError(
                f"{argument} must be the path of a folder or a file, or a list of paths, "
                f"not {type(place).__name__}"
            )
    return listed


def is_same_source(recorded: Record, found: Record) -> bool:
    same_extent = all(recorded[key] == found[key] for key in ("sr", "n_samples"))
    return same_extent and same_samples(recorded, found)


def wrong_source(published: Published, given: object) -> str:
    names = " or ".join(source.get("name", "audio that was packed") for source in published.sources)
    return (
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
    return are_audio and Asset.of(first)["hash"] == Asset.of(second)["hash"]
