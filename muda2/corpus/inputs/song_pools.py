"""Give each song the songs that it may be remixed with: those on its side of every split."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from muda2.core.recipe import Recipe
from muda2.corpus.inputs.leaks import corpus_lookup, listed_with
from muda2.corpus.inputs.listing import absolute, output_finder
from muda2.corpus.inputs.source import Source
from muda2.corpus.inputs.splits import GROUP_COLUMN, SplitColumns
from muda2.corpus.outputs.receipts import digest, status_digest
from muda2.corpus.outputs.recipe_files import drawn_songs
from muda2.errors import InputError
from muda2.files.songs import MIXTURE, Song, SongPool


class Side(NamedTuple):
    split: str
    fold: str


# For a song that lies on several sides, as when one copy is in each split. No song draws it.
_NO_SIDE = Side("several", "several")


class SongPools:
    """The `chosen` songs, by side.

    Each pool also knows the sides of the rest of the `corpus` and of the songs in the recipe's own
    folders, whose paths need not tell them.
    """

    def __init__(
        self, recipe: Recipe | None, chosen: Sequence[Source], corpus: Sequence[Source]
    ) -> None:
        chosen, corpus = ([source for source in some if source.song] for some in (chosen, corpus))
        self._outside = drawn_songs(recipe) if chosen else []
        listed, outputs = list(corpus), list(_earlier_outputs(self._outside))
        if self._outside:
            listed += listed_with(corpus, [song.path for song in self._outside if song.path])
        columns = SplitColumns((s.columns for s in listed + outputs), (s.columns for s in chosen))

        def side_of(source: Source) -> Side:
            split, fold = columns.side_of(source.columns)
            return Side(split or (source.song.split if source.song else ""), fold)

        songs = {source.audio: _as_song(source, side_of(source)) for source in corpus}
        self._names = {songs[source.audio].path: source.name for source in corpus}
        self._sides = {source.name: side_of(source) for source in corpus}
        ours = SongPool(songs.values())
        others = [song for song in self._outside if not ours.find(song.audio_paths)]
        self._known = SongPool([*_placed(others, listed, outputs, side_of), *ours.songs])
        members = defaultdict(list)
        for audio in dict.fromkeys(source.audio for source in chosen if not source.problem):
            members[songs[audio].split, songs[audio].fold].append(songs[audio])
        pools = {side: SongPool(own, self._known) for side, own in members.items()}
        self._pools = {audio: pools.get((s.split, s.fold)) for audio, s in songs.items()}

    def pool_of(self, source: Source) -> SongPool | None:
        return self._pools.get(source.audio)

    def names_of(self, paths: Iterable[str]) -> set[str]:
        """Name the songs of the corpus that hold these files."""
        songs = (self._known.find([path]) for path in paths) if self._names else ()
        return {self._names[song.path] for song in songs if song and song.path in self._names}

    def are_on_one_side(self, name: str, others: Iterable[str]) -> bool:
        """Tell whether a song shares its side with those of the others that have one."""
        sides = (self._sides.get(other, Side("", "")) for other in others)
        return all(side in (self._sides.get(name), Side("", "")) for side in sides)

    def statuses(self, sources: Iterable[Source]) -> dict[str, str]:
        """Digest, for each of these songs, all that it may draw, without reading any."""
        outside = [_status(self._known.find(s.audio_paths) or s) for s in self._outside]
        pools = filter(None, set(self._pools.values()))
        by_pool = {pool: digest([outside, list(map(_status, pool.songs))]) for pool in pools}
        return {s.name: by_pool[pool] for s in sources if (pool := self.pool_of(s))}


def _as_song(source: Source, side: Side) -> Song:
    assert source.song
    song = replace(source.song, jams=source.jams, label_files=source.label_files)
    group = source.columns.get(GROUP_COLUMN, "")
    return replace(song, split=side.split, fold=side.fold, group=group, problem=source.problem)


def _earlier_outputs(songs: Sequence[Song]) -> Iterator[Source]:
    find_output = output_finder()
    return filter(None, (find_output(absolute(song.audio_paths[0])) for song in songs))


def _placed(
    songs: Sequence[Song],
    listed: Sequence[Source],
    outputs: Sequence[Source],
    side_of: Callable[[Source], Side],
) -> Iterator[Song]:
    """Give songs from outside the corpus the side that its tables, or a manifest, put them on."""
    if not songs:
        return
    sides_of = corpus_lookup([(s, side) for s in listed if any(side := side_of(s))])
    made = {path: output for output in outputs for path in output.audio_paths}
    for song in songs:
        first = song.stems.get(MIXTURE, song.audio_paths)[0]
        if output := made.get(absolute(first)):
            stated = side_of(output)
            song = _as_song(output, stated) if output.song else song
            # Its source may have changed its side since. A name such as 01 may be on both.
            sides = [] if stated in (sides := sides_of(first, output.group)) else sides
        else:
            sides = sides_of(first, None)
        side = _NO_SIDE if len(sides) > 1 else next(iter(sides), Side(song.split, song.fold))
        yield replace(song, split=side.split, fold=side.fold)


def _status(song: Song) -> list:
    paths = [*song.audio_paths, *filter(None, [song.jams]), *(f.path for f in song.label_files)]
    stems = {stem: [path.name for path in own] for stem, own in song.stems.items()}
    facts = [stems, [file.layout for file in song.label_files], song.split, song.fold, song.group]
    with suppress(InputError):  # No song draws one that lacks a file.
        facts.append(status_digest(paths))
    return facts
