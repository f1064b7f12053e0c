"""Give each recording its JAMS, its label files and its tags.

A recording whose labels are ambiguous gets a `problem`, so that it fails alone.
"""

import logging
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path, PurePosixPath

from muda2.corpus.inputs.label_templates import LabelTemplate, is_template
from muda2.corpus.inputs.listing import absolute, is_table, without_outputs
from muda2.corpus.inputs.source import Source
from muda2.corpus.manifest import user_columns
from muda2.errors import InputError, ParameterError
from muda2.files.folders import composed, files_in, files_under
from muda2.files.label_files import (
    folder_tags,
    irmas_tags,
    parse_layout,
    pitched_tags,
    read_tag_table,
)
from muda2.files.pairing import Pairing, is_jams_file, jams_files, shared_folders, stems_for
from muda2.files.songs import MIXTURE, LabelFile

log = logging.getLogger("muda2")

_TAG_READERS = {"folders": folder_tags, "irmas": irmas_tags}


def with_jams(
    sources: list[Source], annotations: Path | None, exclude: Sequence[Path]
) -> list[Source]:
    """Pair each source with its JAMS, from beside the audio or under `annotations`."""
    if annotations and not annotations.exists():
        raise InputError(f"{annotations}: no such file or folder; check --annotations")
    if annotations and annotations.is_file():
        if not is_jams_file(annotations):
            raise ParameterError(f"{annotations}: not a JAMS; read label files with --labels")
        if len(sources) == 1:
            return [replace(sources[0], jams=annotations)]
    pairing_for = jams_pairings(annotations, exclude)

    def add(source: Source) -> Source:
        own = source.song.jams if source.song else None
        jams = source.jams or (None if annotations else own)
        return replace(source, jams=jams or pairing_for(source.audio).find(source.paired_as) or own)

    paired = _pair_each(sources, add)
    passed_over = [
        (source.audio, namesakes[0])
        for source in paired
        if not source.jams and not source.problem
        for stem in stems_for(source.paired_as)[1:]
        if (namesakes := pairing_for(source.audio).by_stem.get(stem))
    ]
    if passed_over:
        log.warning(
            "%s has no JAMS, as %s belongs to another recording; if it fits both, copy it under "
            "this one's stem (recordings like this: %d)",
            *(*passed_over[0], len(passed_over)),
        )
    return paired


def _pair_each(sources: list[Source], pair: Callable[[Source], Source]) -> list[Source]:
    """Let `pair` add a file to each source. Where several found one file, its owner keeps it."""
    paired = _change_each(sources, pair)
    claims: dict[Path, dict[int, Path]] = defaultdict(dict)
    for index, (old, new) in enumerate(zip(sources, paired, strict=True)):
        for file in Counter(new.paths) - Counter(old.paths):
            claims[absolute(file)][index] = new.paired_as
    for file, claimants in claims.items():
        for find_losers in (_farther_namesakes, _farther_takes) if len(claimants) > 1 else ():
            for index, problem in list(find_losers(file, claimants)):
                old = sources[index]
                paired[index] = replace(old, problem=problem) if problem else old
                del claimants[index]
    return paired


def _farther_namesakes(file: Path, claimants: dict[int, Path]) -> Iterator[tuple[int, str | None]]:
    """Yield all but the nearest of the recordings of one stem, and with a problem those that tie.

    Albums each have a ``01.wav``, and some lack their labels.
    """
    by_stem: dict[str, dict[int, Path]] = defaultdict(dict)
    for index, audio in claimants.items():
        by_stem[stems_for(audio)[0]][index] = absolute(audio).parent
    for folders in by_stem.values():
        nearness = {f: shared_folders(f / file.name, file) for f in folders.values()}
        best = max(nearness.values())
        nearest = [folder for folder in nearness if nearness[folder] == best]
        for index, folder in folders.items():
            if nearness[folder] < best:
                yield index, None
            elif len(nearest) > 1:
                problem = (
                    f"{claimants[index]}: {file} could label the recording of this name in "
                    f"{nearest[0].name} or in {nearest[1].name}; move it to a folder of that name"
                )
                yield index, problem


def _farther_takes(file: Path, claimants: dict[int, Path]) -> Iterator[tuple[int, None]]:
    """Yield ``song_mix.wav`` if ``song.wav`` found the file too, or the latter if it is farther."""
    stems = {index: stems_for(audio) for index, audio in claimants.items()}
    shortened = {stem for own in stems.values() for stem in own[1:]}
    exact = [index for index in claimants if stems[index][0] in shortened]
    takes = [index for index in claimants if index not in exact]
    if exact and takes:
        nearness = {i: shared_folders(absolute(audio), file) for i, audio in claimants.items()}
        is_takes = max(nearness[index] for index in takes) > nearness[exact[0]]
        yield from ((index, None) for index in (exact if is_takes else takes))


def jams_pairings(
    annotations: Path | None, exclude: Sequence[Path] = ()
) -> Callable[[Path], Pairing]:
    """Make a function that gives, for a recording, the JAMS among which its own is sought."""
    if annotations is None:
        beside = cache(Pairing.in_folder)
        return lambda audio: beside(audio.parent)
    found = jams_files(annotations) if annotations.is_dir() else []
    pairing = Pairing(without_outputs(found, annotations, exclude) or [annotations])
    return lambda audio: pairing


def with_label_files(
    sources: list[Source], request: str, annotations: Path | None, exclude: Sequence[Path]
) -> list[Source]:
    """Add the files that ``SUFFIX=LAYOUT`` or ``TEMPLATE=LAYOUT`` names."""
    wanted, _, layout = request.partition("=")
    if not wanted.lstrip("*") or not layout:
        raise ParameterError(
            "--labels takes SUFFIX=LAYOUT or TEMPLATE=LAYOUT, such as .lab=chords or "
            f"'labels/{{name}}.txt=beats', not {request!r}"
        )
    parse_layout(layout)
    if is_template(wanted):
        template = LabelTemplate(wanted, layout, annotations, sources)
        added = template.without_shared(_change_each(sources, template.add_file), sources)
        example = template.example(sources)
        fix = "check the template, whose paths start at the corpus"
    else:
        wanted = wanted.lstrip("*")
        added = _with_suffix(sources, wanted, layout, annotations, exclude)
        example, fix = sources[0].title + wanted, "check the suffix, or give --annotations DIR"
    without = [old for old, new in zip(sources, added, strict=True) if new is old]
    if len(without) == len(sources):
        raise InputError(
            f"--labels {request}: no recording has such a file, as {example} would be; {fix}"
        )
    if without:
        log.warning(
            "%d of %d recordings have no %s, such as %s",
            *(len(without), len(sources), wanted, without[0].audio),
        )
    return added


def _with_suffix(
    sources: list[Source],
    suffix: str,
    layout: str,
    annotations: Path | None,
    exclude: Sequence[Path],
) -> list[Source]:
    """Add the file of this suffix from a song's folder, beside the audio or from `annotations`."""
    # "beats.txt" may follow a stem after a mark, or be the whole name.
    marks = ("", ".", "_", "-", " ") if suffix[0].isalnum() else ("",)
    endings = [(mark + suffix).lower() for mark in marks]

    def suffixes_by_stem(path: Path) -> dict[str, str]:
        cuts = [-len(ending) for ending in endings if path.name.lower().endswith(ending)]
        return {composed(path.name[:cut]): path.name[cut:] for cut in cuts}

    def pairing_of(files: list[Path]) -> Pairing:
        return Pairing(dict.fromkeys(map(absolute, files)), suffixes_by_stem)

    beside, elsewhere = cache(lambda folder: pairing_of(files_in(folder))), Pairing([])
    if annotations and annotations.is_dir():
        elsewhere = pairing_of(without_outputs(files_under(annotations), annotations, exclude))

    def within(song: Source) -> tuple[Path, str] | None:
        """Find the one such file in a song's folder, or that which has no other name."""
        by_stem = beside(song.audio).by_stem
        exact = next(filter(None, map(by_stem.get, ("", composed(song.title)))), None)
        found = exact or list(dict.fromkeys(path for own in by_stem.values() for path in own))
        if len(found) > 1:
            raise InputError(
                f"{song.audio}: both {found[0].name} and {found[1].name} could be its {suffix}; "
                "give --labels more of the name"
            )
        return (found[0], song.label_suffix(found[0]) or f".{found[0].name}") if found else None

    def add(source: Source) -> Source:
        own, audio = beside(source.audio.parent), source.paired_as
        alone = [path for path in own.by_stem.get("", ()) if path.name[0].isalnum()]
        if source.is_folder and (found := within(source)):
            path, ending = found
        elif paired := own.find(audio) or elsewhere.find(audio):
            path, suffixes = paired, suffixes_by_stem(paired)
            ending = next(suffixes[stem] for stem in stems_for(audio) if stem in suffixes)
        elif alone and not source.is_folder:
            path, ending = alone[-1], f".{alone[-1].name}"
        else:
            return source
        return replace(source, label_files=(*source.label_files, LabelFile(path, layout, ending)))

    return _pair_each(sources, add)


def with_tags(sources: list[Source], tags: Path) -> list[Source]:
    """Add tags from the names of folders, from IRMAS's names, or from a table."""
    if read := _TAG_READERS.get(str(tags)):
        if made := next((source for source in sources if source.group != source.name), None):
            raise ParameterError(
                f"{made.audio}: an output's name and folder are not its class, and its JAMS has "
                f"the tags of its source; leave out {str(tags)!r}"
            )
        return _change_each(sources, lambda s: replace(s, tags=(*s.tags, *read(s.audio))))
    if not tags.is_file():
        raise ParameterError(f"--tags takes folders, irmas or a CSV file, and {tags} is none")
    return _with_table(sources, tags)


class NamedFiles:
    """Finds the files that a table's row names: by their path from it, or by their last parts."""

    def __init__(self, paths: Iterable[Path]) -> None:
        self._by_tail: dict[str, list[int]] = defaultdict(list)
        for index, path in enumerate(paths):
            whole = composed(absolute(path).as_posix())
            # A suffix is optional. A song's folder has none, and may go by its mixture.
            others = [f"{whole}/{MIXTURE}"] if path.is_dir() else [whole.removesuffix(path.suffix)]
            for text in {whole, *others}:
                parts = text.split("/")
                for start in range(len(parts)):
                    self._by_tail["/".join(parts[start:])].append(index)

    def indices(self, name: str, table: Path | None = None) -> list[int]:
        """List the positions, among the paths given, of the files of this name."""
        if PurePosixPath(name).stem == MIXTURE and composed(name) not in self._by_tail:
            name = name.removesuffix(PurePosixPath(name).suffix)
        whole = absolute(table.parent / name).as_posix() if table else name
        return self._by_tail.get(composed(whole)) or self._by_tail.get(composed(name), [])


def tag_file_column(sources: Sequence[Source]) -> str | None:
    """Name the column of files in a table of tags: `audio_column`, unless an input has that."""
    inputs = filter(None, {source.listed_in for source in sources})
    return None if any(map(is_table, inputs)) else sources[0].options.audio_column


def _with_table(sources: list[Source], table: Path) -> list[Source]:
    files, tag_table = NamedFiles(source.audio for source in sources), absolute(table)
    tagged = [replace(source, tag_table=tag_table) for source in sources]
    listed, absent = set(), []
    for row in read_tag_table(table, file_column=tag_file_column(sources)):
        named = files.indices(row.file, table)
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
            tagged[index] = replace(
                source,
                tags=(*source.tags, *row.tags),
                columns=columns,
                tag_span_s=row.span_s if row.span_s is not None else source.tag_span_s,
            )
            listed.add(index)
    if not listed:
        raise InputError(f"{table}: names none of the recordings, such as {sources[0].name}")
    if absent:
        log.warning(
            "%s: %d rows name none of the inputs, such as %s", table, len(absent), absent[0]
        )
    return tagged


def with_pitched_tags_marked(sources: list[Source], tags: Sequence[Sequence[str]]) -> list[Source]:
    """Mark the sources whose `tags`, one list for each, name a chord, a key or a note."""
    pitched = pitched_tags({tag for own in tags for tag in own})
    return [
        replace(source, pitched_tag=min(pitched.intersection(own), default=""))
        for source, own in zip(sources, tags, strict=True)
    ]


def _change_each(sources: list[Source], change: Callable[[Source], Source]) -> list[Source]:
    """Change each source; one that cannot be changed gets the error as its `problem`."""

    def changed(source: Source) -> Source:
        try:
            return change(source)
        except InputError as error:
            return replace(source, problem=source.problem or str(error))

    return list(map(changed, sources))
