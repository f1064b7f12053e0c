"""Point out labels that lie near the recordings and were not read. Nothing here pairs them."""

import logging
import re
import shlex
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

from muda2.arguments import AnyPath
from muda2.corpus.inputs.label_lookup import jams_pairings
from muda2.corpus.inputs.listing import absolute
from muda2.corpus.inputs.source import Source
from muda2.files.audio.reader import is_audio_file
from muda2.files.folders import files_in
from muda2.files.label_files import LABEL_SUFFIXES, guess_layouts
from muda2.files.pairing import stems_for

log = logging.getLogger("muda2")

_MOST_SHOWN = 8
# Each search and each guess reads much, and a corpus repeats itself.
_MOST_TRIED = 24


def point_out_unread_files(
    sources: list[Source],
    corpus: list[Source],
    annotations: Path | None,
    tags: AnyPath | None,
    exclude: Sequence[Path],
) -> None:
    """Log near matches among the JAMS, and label files with the flag that would read them."""
    pairing_for = jams_pairings(annotations, exclude)
    taken = {source.jams for source in corpus if source.jams}
    unpaired = [source for source in sources if not source.jams and not source.problem]
    searched = (source for source in unpaired if pairing_for(source.audio).by_stem)
    for source in islice(searched, _MOST_SHOWN):
        if near := pairing_for(source.audio).near_match(source.paired_as, taken):
            log.warning(
                "%s has no JAMS; if %s is its own, give it the same name", source.audio, near
            )
    examples: dict[str, Path] = {}
    for suffix, path in _unread(sources, corpus):
        examples.setdefault(suffix, path)
    if str(tags) == "irmas":
        examples.pop(".txt", None)
    guessed = ((s, path, guess_layouts(path)) for s, path in islice(examples.items(), _MOST_TRIED))
    for suffix, path, layouts in islice((guess for guess in guessed if guess[2]), _MOST_SHOWN):
        others = f" (or {', '.join(layouts[1:])})" if layouts[1:] else ""
        flag = shlex.quote(f"{suffix}={layouts[0]}")
        log.warning("%s was not read; to read such files, add --labels %s%s", path, flag, others)


def _unread(sources: list[Source], corpus: list[Source]) -> Iterator[tuple[str, Path]]:
    """Yield the suffix and the path of each unread label file that lies beside a recording."""
    read = {absolute(file.path) for source in corpus for file in source.label_files}
    for song in (source for source in sources if source.is_folder and source.group == source.name):
        # A layout that has labels knows its other files: Slakh's all_src.mid repeats them.
        for path in () if song.song and song.song.label_files else files_in(song.audio):
            if path.suffix.lower() in LABEL_SUFFIXES and absolute(path) not in read:
                yield path.name.removeprefix(song.title), path
    # Exports lie beside our own outputs, whose JAMS holds the same labels.
    stems: dict[Path, set[str]] = {s.audio.parent: set() for s in sources if s.group == s.name}
    for source in corpus:
        if source.audio.parent in stems:
            stems[source.audio.parent].update(stems_for(source.paired_as))
    for folder, known in stems.items():
        paths = files_in(folder)
        audio = list(filter(is_audio_file, paths))
        others = {stem for path in audio for stem in stems_for(path)} - known
        for path in paths:
            if path.suffix.lower() in LABEL_SUFFIXES and absolute(path) not in read:
                marks = [mark.start() for mark in re.finditer(r"[._\- ]", path.name)]
                end = max((end for end in marks if path.name[:end] in known), default=0)
                if not end and not audio:  # Beside songs' folders, it is none's own.
                    continue
                if not any(path.name[:later] in others for later in marks if later > end):
                    yield path.name[end:], path
