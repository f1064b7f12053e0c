"""Write annotations back as label files."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

import jams

from muda2.errors import LabelError, ParameterError
from muda2.files.label_files.cells import number_text
from muda2.files.label_files.layout import F0_NAMESPACES, Layout, parse_layout
from muda2.files.label_files.origin import Origin, origin_of
from muda2.files.label_files.table_writer import write_table
from muda2.files.label_files.values import value_text
from muda2.files.spreadsheet import as_text
from muda2.labels.bulk import observations, replaced

EXPORT_KINDS = ("same", "lab", "csv", "midi")
_INSTANT_NAMESPACES = ("beat", "beat_position", "onset", *F0_NAMESPACES)
_HELD_NAMESPACES = ("key_mode", "tempo", "mood_thayer")


def write_labels(
    annotations: Sequence[jams.Annotation], layout: str | Layout, *, duration: float | None = None
) -> bytes:
    """The content of one label file: the inverse of `read_labels`.

    Annotations that were read in this layout are written with their file's separator, header and
    spelling. `duration`, the audio's length in seconds, lets boundaries mark a silent end.
    """
    layout = parse_layout(layout)
    if layout.is_midi:
        from muda2.files.label_files.midi_writer import write_midi

        return write_midi(annotations)
    if others := {annotation.namespace for annotation in annotations} - {layout.namespace}:
        raise LabelError(
            f"{layout.text!r} holds {layout.namespace}, not {', '.join(sorted(others))}"
        )
    origin = origin_of(annotations[0]) if annotations else Origin()
    if not origin.layout or replace(parse_layout(origin.layout), text=layout.text) != layout:
        origin = Origin(separator="," if layout.names else "\t", decimal_comma=layout.decimal_comma)
    return write_table(annotations, layout, origin, duration)


def export_labels(jam: jams.JAMS, kind: str) -> dict[str, bytes]:
    """A JAMS as label files: each file's content, by the suffix to put after the audio's stem.

    Parameters
    ----------
    kind
        "same" writes each imported annotation as the kind of file that it came from. "lab" and
        "csv" write one file for each annotation, and "midi" one for all notes and drum hits.
        Annotations that the kind does not cover are left out.
    """
    if kind not in EXPORT_KINDS:
        raise ParameterError(f"cannot export as {kind!r}; use {', '.join(EXPORT_KINDS)}")
    files: dict[str, bytes] = {}
    counts: dict[str, int] = {}
    for suffix, content in _files(jam, kind):
        stem, dot, extension = suffix.rpartition(".")
        count, unique = counts.get(suffix, 1), suffix
        while unique in files:
            count += 1
            unique = f"{stem}.{count}{dot}{extension}"
        files[unique], counts[suffix] = content, count
    return files


def _files(jam: jams.JAMS, kind: str) -> Iterator[tuple[str, bytes]]:
    duration = jam.file_metadata.duration
    if kind == "midi":
        from muda2.files.label_files.midi_writer import fits_midi

        if playable := list(filter(fits_midi, jam.annotations)):
            yield ".mid", write_labels(playable, "midi")
    elif kind == "same":
        for origin, annotations in _by_file(jam.annotations):
            yield (
                origin.suffix or ".txt",
                write_labels(annotations, origin.layout, duration=duration),
            )
    else:
        for annotation in jam.annotations:
            name = re.sub(r"\W", "_", annotation.namespace)
            write = _lab if kind == "lab" else _csv
            yield f".{name}.{kind}", write(_with_explicit_ends(annotation, duration or 0.0))


def _by_file(annotations: Sequence[jams.Annotation]) -> list[tuple[Origin, list[jams.Annotation]]]:
    files: list[tuple[Origin, list[jams.Annotation]]] = []
    last = Origin()
    for annotation in annotations:
        origin = origin_of(annotation)
        if not origin.layout:
            continue
        if (origin.layout, origin.suffix) != (last.layout, last.suffix) or origin.part <= last.part:
            files.append((origin, []))
        files[-1][1].append(annotation)
        last = origin
    return files


def _with_explicit_ends(annotation: jams.Annotation, duration: float) -> jams.Annotation:
    """Give an end to whole-track labels, and to keys and tempi that hold until the next."""
    rows = list(annotation.data)
    if annotation.namespace in _HELD_NAMESPACES and not any(row.duration for row in rows):
        times = sorted({row.time for row in rows})
        ends = dict(zip(times, [*times[1:], duration], strict=False))
        rows = [row._replace(duration=max(0.0, ends[row.time] - row.time)) for row in rows]
    elif annotation.namespace.startswith(("tag_", *_HELD_NAMESPACES)):
        rows = [row._replace(duration=duration) if row[:2] == (0, 0) else row for row in rows]
    else:
        return annotation
    return replaced(annotation, data=observations(rows))


def _lab(annotation: jams.Annotation) -> bytes:
    is_instant = annotation.namespace in _INSTANT_NAMESPACES
    roles = ("time", "value") if is_instant else ("time", "end", "value")
    return write_table([annotation], Layout("lab", annotation.namespace, roles), Origin(), None)


def _csv(annotation: jams.Annotation) -> bytes:
    """A table with a header, in which each key of an object value has its own column."""
    fields = [
        row.value if isinstance(row.value, dict) else {"value": row.value} for row in annotation
    ]
    names = list(dict.fromkeys(name for row in fields for name in row)) or ["value"]
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(["start", "end", *(as_text(str(name)) for name in names), "confidence"])
    for row, values in zip(annotation, fields, strict=True):
        cells = [value_text("", value, {}) for value in (*map(values.get, names), row.confidence)]
        times = number_text(float(row.time)), number_text(float(row.time + row.duration))
        writer.writerow([*times, *map(as_text, cells)])
    return text.getvalue().encode()
