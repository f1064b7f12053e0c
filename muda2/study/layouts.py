"""Read a corpus's tags and groups, without reading its audio."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from muda2.arguments import AnyPath, is_number
from muda2.corpus.discovery import find_sources
from muda2.corpus.inputs.label_lookup import with_pitched_tags_marked
from muda2.corpus.inputs.listing import absolute
from muda2.corpus.inputs.song_listing import Stems
from muda2.corpus.inputs.source import Source
from muda2.corpus.inputs.splits import performance_of
from muda2.errors import InputError, ParameterError
from muda2.labels import LabelTable, kind_of
from muda2.labels.retime import WHOLE_TRACK_SLACK_S
from muda2.labels.values import read_text, tag_key
from muda2.study.clips import Clip, Corpus, TimedTag
from muda2.study.medleydb import read_medleydb
from muda2.study.splits import divide_as_published

log = logging.getLogger("muda2")

LAYOUTS = ("tags", "folders", "irmas", "medleydb")
MEDLEYDB_CLASSES = 15


def read_corpus(
    path: AnyPath,
    layout: str = "tags",
    *,
    group_by: str | None = None,
    namespace: str | None = None,
    stems: Stems = False,
    separate: bool = False,
    audio_column: str | None = None,
) -> Corpus:
    """List the recordings of a corpus, with their tags and groups.

    Parameters
    ----------
    path
        A folder, or a CSV of files and tags.
    layout
        "tags" (in a JAMS beside each recording, or in the CSV), "folders" (one for each class),
        or "irmas" or "medleydb" as they are published.
    group_by
        "artist", "song", "folder", "file" or a column of the CSV. By default the artist where it
        is known, and otherwise the song; clips that share a ``group``, ``source`` or ``track_id``
        stay together too.
    namespace
        Which tags of a JAMS are the classes, where it has several kinds.
    stems, separate, audio_column
        As for `find_sources`. Of a song, a study hears the mixture.

    Returns
    -------
    Corpus
        For `run_study`. Each of its ``clips`` has its ``classes`` and its ``group``.

    Examples
    --------
    >>> clip = read_corpus(".", "folders").clips[0]
    >>> clip.source.name, clip.classes, clip.group
    ('noise/hiss.wav', {'noise'}, 'hiss')
    """
    layout, name = layout.lower(), absolute(path).name
    if layout not in LAYOUTS:
        raise ParameterError(f"the layout must be one of {', '.join(LAYOUTS)}, not {layout!r:.60}")
    if namespace and kind_of(namespace).name != "tags":
        raise ParameterError(
            f"{namespace!r:.60} is not a namespace of tags, and other labels can change with "
            "the audio; choose one such as tag_open"
        )
    if layout == "medleydb":  # It picks the mixes out itself.
        stems, separate = False, True
    tags = layout if layout in ("folders", "irmas") else None
    sources = find_sources(
        path, tags=tags, stems=stems, separate=separate, audio_column=audio_column
    )
    if layout == "medleydb":
        clips = [_clip(*track, group_by) for track in read_medleydb(Path(path), sources)]
        return Corpus(name, *divide_as_published(path, clips, group_by), n_classes=MEDLEYDB_CLASSES)
    clips = list(_tagged_clips(sources, layout, group_by, namespace or None))
    names = [[name for _, _, name in clip.tags] for clip in clips]
    marked = with_pitched_tags_marked([clip.source for clip in clips], names)
    clips = [replace(clip, source=source) for clip, source in zip(clips, marked, strict=True)]
    if not clips:
        raise InputError(f"{path}: no recording has tags; is the layout one of {LAYOUTS[1:]}?")
    if len(clips) < len(sources):
        log.warning(
            "%s: %d recordings have no tags and are left out", path, len(sources) - len(clips)
        )
    if layout == "irmas" and (training := [c for c in clips if not _is_irmas_test(c.source)]):
        return Corpus(name, training, [clip for clip in clips if _is_irmas_test(clip.source)])
    return Corpus(name, *divide_as_published(path, clips, group_by))


def _tagged_clips(
    sources: Sequence[Source], layout: str, group_by: str | None, namespace: str | None
) -> Iterator[Clip]:
    namespaces: set[str] = set()
    for source in sources:
        labels = source.labels()
        tags = [(0.0, 0.0, tag) for tag in source.tags]
        for table in () if tags else labels.labels:
            if kind_of(table.namespace).name == "tags" and namespace in (None, table.namespace):
                namespaces.add(table.namespace)
                tags += _read_tags(table, labels.stated_duration)
        if len(namespaces) > 1:
            raise InputError(
                f"{source.jams}: the corpus has tags in {' and '.join(sorted(namespaces))}; "
                "choose the classes with --namespace"
            )
        # An output of muda2 belongs with the recording that it was made from.
        history, metadata = labels.history, labels.metadata["file_metadata"]
        origin = history.sources[0].name if history.entries and history.sources else None
        first = source.paired_as.name if source.group == source.name else source.group
        song = metadata["title"] or _song(origin or first, layout)
        if tags:
            yield _clip(source, tags, metadata["artist"], song, group_by)


def _read_tags(table: LabelTable, duration: Any) -> Iterator[TimedTag]:
    last_s = duration - WHOLE_TRACK_SLACK_S if is_number(duration) else float("inf")
    texts = map(read_text, table.values)
    for start, end, text in zip(table.times.tolist(), table.ends.tolist(), texts, strict=True):
        is_whole = start <= WHOLE_TRACK_SLACK_S and end >= last_s
        yield (0.0, 0.0, text) if is_whole else (start, end - start, text)


def _is_irmas_test(source: Source) -> bool:
    return source.audio.with_suffix(".txt").is_file()


def _song(file_name: str, layout: str) -> str:
    """Name the recording that a file is cut from, going by the file's name."""
    stem = Path(file_name).stem
    return performance_of(stem, True) if layout == "irmas" else stem.partition("__")[0]


def _clip(
    source: Source, tags: list[TimedTag], artist: str, song: str, group_by: str | None
) -> Clip:
    """Make a clip whose group is its `group_by`, or by default its artist or else its song."""
    known = {
        "artist": artist,
        "song": song,
        "folder": str(source.audio.parent),
        "file": source.group,
    }
    known |= {
        tag_key(column.removeprefix("user.")): cell
        for column, cell in source.columns.items()
        if cell.strip()
    }
    group = known.get(tag_key(group_by)) if group_by else known["artist"] or known["song"]
    if not group:
        choices = ", ".join(name for name in known if known[name])
        raise InputError(
            f"{source.audio}: has no {group_by!r:.60} to group by; choose from {choices}"
        )
    return Clip(source, tag_key(group), tags)
