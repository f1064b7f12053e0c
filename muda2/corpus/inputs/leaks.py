"""Keep the recordings of one split out of the outputs of another.

A file that a recipe draws gets its split from the corpus's tables, from the manifest of the run
that made it, or from its folder. Files are compared by inode, so that a link hides nothing.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import cache
from pathlib import Path

import xxhash

from muda2.core.recipe import Recipe
from muda2.corpus.inputs.label_lookup import NamedFiles, tag_file_column
from muda2.corpus.inputs.listing import absolute, is_table, list_sources, output_finder
from muda2.corpus.inputs.song_listing import as_song
from muda2.corpus.inputs.source import Source
from muda2.corpus.inputs.splits import (
    Split,
    SplitColumns,
    given_folders,
    performance_of,
    with_split_column,
)
from muda2.corpus.manifest import RUN_FILE, user_columns
from muda2.corpus.outputs.recipe_files import drawn_files, pool_folders
from muda2.errors import ParameterError
from muda2.files.folders import spelling_finder
from muda2.files.label_files import read_tag_table
from muda2.files.opening import open_input
from muda2.files.split_names import TEST, VALIDATION, SplitFolders

_HELD_OUT = Split(VALIDATION), Split(TEST)
_SAMPLED_BYTES = 2**18


def refuse_mixing_splits(
    recipe: Recipe, chosen: Sequence[Source], corpus: Sequence[Source]
) -> None:
    """Refuse a recipe that could mix a file into one of `chosen` that is in another split."""
    if not chosen or not (drawn := _drawn_paths(recipe)):
        return
    known = [*corpus, *listed_with(corpus, drawn)]
    columns = SplitColumns((s.columns for s in known), (s.columns for s in chosen))
    targets = {columns.split_of(source.columns) for source in chosen}
    listed = [(source, columns.split_of(source.columns)) for source in known]
    for path, split, is_of_corpus in _splits_of_drawn(recipe, drawn, listed, chosen):
        others = sorted(t.name for t in targets if t and t != split and t.column == split.column)
        if split.column and split in targets:
            # Folds that were chosen together are one side of a split; all of them are not.
            is_all = len(others) + 1 >= len(columns.values[split.column])
            others = others if is_all and columns.is_certain(split.column) else []
        if others:
            raise _leak_error(path, split, repr(others[0]))
        if None in targets and is_of_corpus and split in _HELD_OUT:
            raise _leak_error(path, split, "recordings that have no split")


def refuse_mixing_into_training(recipe: Recipe, tested: Sequence[Source]) -> None:
    """Refuse a recipe that draws on `tested`, or on a held-out split of any corpus."""
    if not (drawn := _drawn_paths(recipe)):
        return
    others = list(listed_with(tested, drawn))
    columns = SplitColumns(source.columns for source in others)
    listed = [(source, columns.split_of(source.columns)) for source in others]
    listed += [(source, Split(TEST)) for source in tested]
    for path, split, _ in _splits_of_drawn(recipe, drawn, listed, tested):
        if split in _HELD_OUT:
            raise ParameterError(
                f"{path}: a recipe would mix these recordings in, and they are held out for "
                "testing or validation; give the recipe other files"
            )


def _leak_error(path: Path, split: Split, target: str) -> ParameterError:
    return ParameterError(
        f"{path}: it is in the {split.column or 'split'} {split.name!r}, and the recipe would mix "
        f"it into {target}; give the recipe files of one split, and choose that split with --only"
    )


def _drawn_paths(recipe: Recipe) -> list[Path]:
    return list(dict.fromkeys(map(absolute, drawn_files(recipe))))


def listed_with(sources: Sequence[Source], drawn: list[Path]) -> Iterator[Source]:
    """Yield all that the tables of these sources list, also what was not chosen or not an input."""
    inputs = {source.listed_in: source.options for source in sources if source.listed_in}
    tables = [path for path in sorted(inputs) if is_table(path) or (path / RUN_FILE).is_file()]
    listed = [s for t in tables for s in with_split_column(list_sources([t], [], inputs[t]))]
    yield from listed
    tag_tables = {source.tag_table: source for source in sources if source.tag_table}
    if not tag_tables:
        return
    members = [*sources, *listed]
    for folder in (path for path in sorted(inputs) if path.is_dir() and path not in tables):
        members += list_sources([folder], [], inputs[folder])
    songs = {source.audio: source.song for source in members}
    # A bare name means the corpus's own file; only where there is none can it mean a drawn one.
    places = [(paths, NamedFiles(paths)) for paths in (list(songs), drawn)]
    on_disk = spelling_finder()
    for table, source in sorted(tag_tables.items()):
        for row in read_tag_table(table, file_column=tag_file_column([source])):
            own, others = ([paths[i] for i in n.indices(row.file, table)] for paths, n in places)
            beside = on_disk(table.parent / row.file)
            for path in dict.fromkeys(own or ([] if beside.exists() else others) or [beside]):
                song = songs.get(path) or (
                    as_song(Source(path, "")).song if path.is_dir() else None
                )
                yield Source(path, row.file, row.file, columns=user_columns(row.columns), song=song)


def _splits_of_drawn(
    recipe: Recipe,
    drawn: list[Path],
    listed: Sequence[tuple[Source, Split | None]],
    chosen: Sequence[Source],
) -> Iterator[tuple[Path, Split, bool]]:
    """Yield each drawn file with each split that it is in, and whether the corpus says so."""
    in_corpus = corpus_lookup([(source, split) for source, split in listed if split])
    find_output = output_finder()
    columns_in = cache(lambda table: SplitColumns(s.columns for s in list_sources([table], [])))
    pools = set(map(absolute, pool_folders(recipe)))
    pools |= {path.parent for path in drawn if pools.isdisjoint(path.parents)}
    corpus_folders = given_folders(chosen)
    given = pools | corpus_folders
    folders = SplitFolders(given | {folder.resolve() for folder in given})
    chosen_folders = {absolute(source.audio).parent for source in chosen}

    @cache
    def holds_all_chosen(folder: Path) -> bool:
        return all(own.resolve().is_relative_to(folder.resolve()) for own in chosen_folders)

    for path in drawn:
        if splits := in_corpus(path, None):
            yield from ((path, split, True) for split in splits)
            continue
        for place in dict.fromkeys([path, path.resolve()]):
            stated = None
            if output := find_output(place):
                stated = columns_in(output.listed_in).split_of(output.columns)
                # Its source may have changed its split since. A name such as 01.wav may be in both.
                if stated not in (splits := in_corpus(place, output.group)):
                    yield from ((path, split, True) for split in splits)
            if stated:
                yield path, stated, False
            if (not stated or stated.column) and (found := folders.find(place.parent)):
                folder, role = found
                if not holds_all_chosen(folder):
                    yield path, Split(role), not corpus_folders.isdisjoint(folder.parents)


def corpus_lookup[S: tuple[str, str]](
    listed: Sequence[tuple[Source, S]],
) -> Callable[[Path, str | None], list[S]]:
    """Make a function that lists the splits of a file, or of the `source` that it was made from."""
    by_file: dict[Hashable, set[S]] = defaultdict(set)
    by_first_source: dict[str, set[S]] = defaultdict(set)
    by_performance: dict[str, set[S]] = defaultdict(set)
    by_stem: dict[str, list[tuple[Path, S]]] = defaultdict(list)
    for source, split in listed:
        by_first_source[source.group].add(split)
        by_performance[performance_of(Path(source.group).stem)].add(split)
        for path in source.audio_paths:
            by_file[_inode(path)].add(split)
            by_stem[path.stem].append((path, split))
    names = NamedFiles(source.audio for source, _ in listed)

    @cache
    def by_content(stem: str) -> dict[bytes, set[S]]:
        found = defaultdict(set)
        for path, split in by_stem[stem]:
            if path.is_file():
                found[_hash_middle(path)].add(split)
        return found

    def splits_of(path: Path, made_from: str | None) -> list[S]:
        if made_from is None:
            found, stem = by_file.get(_inode(path)), path.stem
            if not found and stem in by_stem:  # a copy, or else a namesake
                return sorted(by_content(stem).get(_hash_middle(path), ()))
        else:
            found = by_first_source.get(made_from) or {
                listed[index][1] for index in names.indices(made_from)
            }
            stem = Path(made_from).stem
        if not found and performance_of(stem) != stem:  # another take of a listed recording
            found = by_performance.get(performance_of(stem))
        return sorted(found or ())

    return splits_of


def _hash_middle(path: Path) -> bytes:
    """Hash a file's size and middle, which tells a copy without reading a whole corpus."""
    with open_input(path) as file:
        size = file.seek(0, 2)
        file.seek(max(0, size - _SAMPLED_BYTES) // 2)
        return xxhash.xxh3_128_digest(file.read(_SAMPLED_BYTES), seed=size)


def _inode(path: Path) -> Hashable:
    """Return what all links to a file share. Some network drives give every file the inode 0."""
    try:
        status = path.stat()
    except OSError:
        return absolute(path)
    return (status.st_dev, status.st_ino) if status.st_ino else path.resolve()
