"""Give each recording its JAMS, its label files and its tags.

A recording whose labels are ambiguous gets a `problem`, so that it fails alone.
"""

import logging
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

from muda2.corpus.listing import absolute, user_columns, without_outputs
from muda2.corpus.source import LabelFile, Source
from muda2.errors import InputError, ParameterError
from muda2.files.label_files import folder_tags, irmas_tags, parse_layout, read_tag_table
from muda2.files.pairing import Pairing, is_jams_file, jams_files, stems_for

log = logging.getLogger("muda2")

_TAG_READERS = {"folders": folder_tags, "irmas": irmas_tags}


def with_jams(
    sources: list[Source], annotations: Path | None, exclude: Sequence[Path]
) -> list[Source]:
    if annotations and not annotations.exists():
        raise InputError(f"{annotations}: no such file or folder; check --annotations")
    if annotations and annotations.is_file():
        if not is_jams_file(annotations):
            raise ParameterError(f"{annotations}: not a JAMS; read label files with --labels")
        if len(sources) == 1:
            return [replace(sources[0], jams=annotations)]
    pairing_for = jams_pairings(annotations, exclude)
    return _each(sources, lambda s: replace(s, jams=s.jams or pairing_for(s.audio).find(s.audio)))


def jams_pairings(annotations: Path | None, exclude: Sequence[Path]) -> Callable[[Path], Pairing]:
    """For a recording, the JAMS among which its own is sought."""
    if annotations is None:
        beside = cache(lambda folder: Pairing(filter(is_jams_file, sorted(folder.glob("*")))))
        return lambda audio: beside(audio.parent)
    found = jams_files(annotations) if annotations.is_dir() else []
    pairing = Pairing(without_outputs(found, annotations, exclude) or [annotations])
    return lambda audio: pairing


def with_label_files(
    sources: list[Source], request: str, annotations: Path | None, exclude: Sequence[Path]
) -> list[Source]:
    """Add the files that ``SUFFIX=LAYOUT`` names, from beside the audio or under `annotations`."""
    suffix, _, layout = request.partition("=")
    suffix = suffix.lstrip("*")
    if not suffix or not layout or "/" in suffix:
        raise ParameterError(f"--labels takes SUFFIX=LAYOUT, such as .lab=chords, not {request!r}")
    parse_layout(layout)
    folders = dict.fromkeys(source.audio.parent for source in sources)
    files = [path for folder in folders for path in sorted(folder.glob("*"))]
    if annotations and annotations.is_dir():
        files += without_outputs(sorted(annotations.rglob("*")), annotations, exclude)
    finder = _LabelFinder(files, suffix, layout)

    def add(source: Source) -> Source:
        found = finder.find(source.audio)
        return replace(source, label_files=(*source.label_files, found)) if found else source

    added = _each(sources, add)
    without = [old for old, new in zip(sources, added, strict=True) if new is old]
    if len(without) == len(sources):
        raise InputError(
            f"--labels {request}: no recording has such a file, as "
            f"{sources[0].audio.stem}{suffix} would be; check the suffix, or give --annotations DIR"
        )
    if without:
        log.warning(
            "%d of %d recordings have no %s, such as %s",
            *(len(without), len(sources), suffix, without[0].audio),
        )
    return added


class _LabelFinder:
    """A recording's file of one suffix: after its stem or, failing that, alone in its folder."""

    def __init__(self, files: list[Path], suffix: str, layout: str) -> None:
        self.layout = layout
        # "beats.txt" may follow a stem after a mark, or be the whole name.
        is_word = suffix[0].isalnum()
        endings = [mark + suffix for mark in (("", ".", "_", "-", " ") if is_word else ("",))]
        self.of_folder: dict[Path, LabelFile] = {}
        self.of_stem: dict[Path, LabelFile] = {}
        for path in dict.fromkeys(map(absolute, files)):
            name = path.name
            if name.startswith(".") or not name.lower().endswith(suffix.lower()):
                continue
            if is_word and len(name) == len(suffix):
                self.of_folder[path.parent] = LabelFile(path, layout, f".{name}")
            for ending in endings:
                if len(name) > len(ending) and name.lower().endswith(ending.lower()):
                    stand_in = path.with_name(f"{name[: -len(ending)]}.{name.replace('.', '')}")
                    self.of_stem[stand_in] = LabelFile(path, layout, name[-len(ending) :])
        self.pairing = Pairing(self.of_stem)

    def find(self, audio: Path) -> LabelFile | None:
        try:
            stand_in = self.pairing.find(audio)
        except InputError:
            stems = (stem for stem in stems_for(audio) if stem in self.pairing.by_stem)
            first, second, *_ = (self.of_stem[p].path for p in self.pairing.by_stem[next(stems)])
            raise InputError(
                f"{audio}: both {first} and {second} could be its labels; move one away"
            ) from None
        return self.of_stem[stand_in] if stand_in else self.of_folder.get(absolute(audio.parent))


def with_tags(sources: list[Source], tags: str | Path) -> list[Source]:
    if read := _TAG_READERS.get(str(tags)):
        return _each(sources, lambda s: replace(s, tags=(*s.tags, *read(s.audio))))
    if not Path(tags).is_file():
        raise ParameterError(f"--tags takes folders, irmas or a CSV file, and {tags} is none")
    return _with_table(sources, Path(tags))


def _with_table(sources: list[Source], table: Path) -> list[Source]:
    """A row names a file by its path from the table, or by its last parts; a suffix is optional."""
    by_tail: dict[str, list[int]] = defaultdict(list)
    for index, source in enumerate(sources):
        path = unicodedata.normalize("NFC", absolute(source.audio).as_posix())
        for text in (path, path.removesuffix(source.audio.suffix)):
            parts = text.split("/")
            for start in range(len(parts)):
                by_tail["/".join(parts[start:])].append(index)
    tagged, listed, absent = list(sources), set(), []
    for row in read_tag_table(table):
        named = by_tail.get(absolute(table.parent / row.file).as_posix()) or by_tail.get(row.file)
        if not named:
            absent.append(row.file)
            continue
        is_ambiguous = len({sources[index].audio.parent for index in named}) > 1
        for index in named:
            source = tagged[index]
            if is_ambiguous or index in listed:
                problem = f"{source.audio}: {table} must list it once, with its folder"
                source = replace(source, problem=f"{problem}; {row.file!r} is ambiguous")
            columns = source.columns | user_columns(row.columns)
            tagged[index] = replace(source, tags=(*source.tags, *row.tags), columns=columns)
            listed.add(index)
    if not listed:
        raise InputError(f"{table}: names none of the recordings, such as {sources[0].name}")
    if absent:
        log.warning(
            "%s: %d rows name none of the inputs, such as %s", table, len(absent), absent[0]
        )
    return tagged


def _each(sources: list[Source], change: Callable[[Source], Source]) -> list[Source]:
    def changed(source: Source) -> Source:
        try:
            return change(source)
        except InputError as error:
            return replace(source, problem=source.problem or str(error))

    return list(map(changed, sources))
