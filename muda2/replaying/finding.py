"""Find a history's sources and assets wherever they now lie: by hash, or else by name."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

from muda2.core.loading import LoadOptions
from muda2.core.record import Record, source_record
from muda2.core.snapshot import ASSET_KEY
from muda2.errors import InputError, ReplayError
from muda2.files.assets import PATHS_IN_USE, Asset, bundled_responses, holds, same_samples
from muda2.files.audio_reader import audio_info, is_audio_file, read_audio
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
        for place in self.places:
            for path in [place, *(sorted(place.rglob("*")) if place.is_dir() else [])]:
                found[path.absolute().name].append(path.absolute())
        return dict(found)

    def _candidates(self, name: str | None, suits: Callable[[Path], bool]) -> Iterator[Path]:
        yield from filter(suits, self._by_name.get(name or "", []))
        for other, paths in self._by_name.items():
            yield from filter(suits, paths if other != name else [])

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
        named = list(dict.fromkeys(self._by_name.get(name, [])))
        if "hash" not in record and named:
            if len({Asset.of(path)["hash"] if path.is_file() else path for path in named}) > 1:
                raise ReplayError(
                    f"both {named[0]} and {named[1]} could be its {name}; move one away"
                )
            return Asset(named[0], record)
        if "hash" in record:

            def suits(path: Path) -> bool:
                alike = is_audio_file(path) if "sr" in record else path.suffix == Path(name).suffix
                return alike and path.is_file() and holds(path, record)

            recent = self._found.get(name)
            path = recent if recent and suits(recent) else next(self._candidates(name, suits), None)
            if path:
                self._found[name] = path
                return Asset(path, record)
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
        self._identities: dict[tuple[Path, float, float | None], Record] = {}

    def find(self, published: Published) -> tuple[Path, Record | None]:
        """A source, the latest there is, and its record; None where the history has no records."""
        for source in reversed(published.sources):
            if path := next(
                filter(self._holder_of(source), self._by_name.get(source.get("name", ""), [])), None
            ):
                return path, source
        for source in reversed(published.sources):
            if path := next(self._candidates(None, self._holder_of(source)), None):
                return path, source
        if published.sources:
            wanted = published.sources[0].get("name", "audio")
            if wrong := self._by_name.get(wanted) or [p for p in self.places if p.is_file()]:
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
            if len(named := self._by_name.get(source.get("name", ""), [])) == 1:
                return named[0]
        raise ReplayError(
            f"{published.name}: nothing in its history says which file under {self._where} to use; "
            "give the source's own file"
        )

    def _holder_of(self, source: Record) -> Callable[[Path], bool]:
        options = LoadOptions(**source["load"])

        def is_source(path: Path) -> bool:
            key = path, options.offset, options.duration
            try:
                if not is_audio_file(path) or (
                    key not in self._identities and not _fits(path, source)
                ):
                    return False
                if key not in self._identities:
                    start, stop = options.window(source["sr"], source["n_samples"], path)
                    y, info = read_audio(path, int(start), int(stop - start))
                    self._identities[key] = source_record(y, info.sr, info)
            except InputError:
                return False
            return is_same_source(source, self._identities[key])

        return is_source


def is_same_source(recorded: Record, found: Record) -> bool:
    same_extent = all(recorded[key] == found[key] for key in ("sr", "n_samples"))
    return same_extent and same_samples(recorded, found)


def wrong_source(published: Published, given: object) -> str:
    names = " or ".join(source.get("name", "audio that was packed") for source in published.sources)
    return (
        f"{published.name}: {given} is not its source; it was made from other samples "
        f"({names:.300}). {ON_PURPOSE}"
    )


def _fits(path: Path, source: Record) -> bool:
    info = audio_info(path)
    return (info.sr, info.n_samples) == (source["sr"], source["n_samples"])
