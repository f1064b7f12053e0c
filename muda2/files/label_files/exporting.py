"""Write label tables, or a JAMS, as label files."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from muda2 import jams_io
from muda2.errors import LabelError, ParameterError
from muda2.files.label_files.cells import format_number, format_value
from muda2.files.label_files.file_info import LabelFileInfo, file_info_of
from muda2.files.label_files.layout import INSTANT_NAMESPACES, Layout, parse_layout
from muda2.files.label_files.text_writer import write_text_labels
from muda2.files.spreadsheet import as_text
from muda2.labels import LabelTable
from muda2.labels.values import meant_ends
lazy from muda2.files.label_files.midi_plain import fits_midi
lazy from muda2.files.label_files.midi_writer import write_midi_labels

EXPORT_KINDS = ("same", "lab", "csv", "midi")


def export_labels(jam: jams_io.JAMS, kind: str) -> dict[str, bytes]:
    """Convert the annotations of a JAMS to the contents of label files.

    Parameters
    ----------
    jam
        A source or an output. It needs no audio.
    kind
        "same" writes each imported annotation as the kind of file that it came from. "lab" and
        "csv" write one file for each annotation, and "midi" one for all notes and drum hits.
        Annotations that the kind does not cover are left out.

    Returns
    -------
    dict
        Each file's content, by the suffix to put after the audio's stem.

    Examples
    --------
    >>> import jams
    >>> files = export_labels(jams.load("song.jams"), "lab")
    >>> files[".chord.lab"].decode().splitlines()[1].split()
    ['2.4', '4.8', 'A:min']
    """
    tables = list(map(jams_io.table_from_annotation, jam.annotations))
    return export_tables(tables, jam.file_metadata.duration, kind)


def export_tables(
    tables: Sequence[LabelTable], duration: float | None, kind: str
) -> dict[str, bytes]:
    """Do `export_labels` on the tables of a recording that lasts `duration` seconds."""
    if kind not in EXPORT_KINDS:
        raise ParameterError(f"cannot export as {kind!r}; use {', '.join(EXPORT_KINDS)}")
    files: dict[str, bytes] = {}
    counts: dict[str, int] = {}
    for suffix, content in _files(tables, duration, kind):
        stem, dot, extension = suffix.rpartition(".")
        count, unique = counts.get(suffix, 1), suffix
        while unique in files:
            count += 1
            unique = f"{stem}.{count}{dot}{extension}"
        files[unique], counts[suffix] = content, count
    return files


def write_labels(
    tables: Sequence[LabelTable], layout: str | Layout, *, duration: float | None = None
) -> bytes:
    """Write the content of one label file: the inverse of `read_labels`.

    Tables that were read in this layout are written with their file's separator, header and
    spelling. `duration`, the audio's length in seconds, lets boundaries mark a silent end.
    """
    layout = parse_layout(layout)
    if layout.is_midi:
        return write_midi_labels(tables)
    if others := {table.namespace for table in tables} - {layout.namespace}:
        raise LabelError(
            f"{layout.text!r} holds {layout.namespace}, not {', '.join(sorted(others))}"
        )
    info = file_info_of(tables[0]) if tables else LabelFileInfo()
    if not info.layout or replace(parse_layout(info.layout), text=layout.text) != layout:
        info = LabelFileInfo(
            separator="," if layout.names else "\t", decimal_comma=layout.decimal_comma
        )
    return write_text_labels(tables, layout, info, duration)


def _files(
    tables: Sequence[LabelTable], duration: float | None, kind: str
) -> Iterator[tuple[str, bytes]]:
    if kind == "midi":
        if playable := list(filter(fits_midi, tables)):
            yield ".mid", write_midi_labels(playable)
    elif kind == "same":
        for own in _group_by_file(tables):
            info = file_info_of(own[0])
            yield info.suffix or ".txt", write_labels(own, info.layout, duration=duration)
    else:
        write = _write_lab if kind == "lab" else _write_csv
        for table in tables:
            words = filter(None, [table.marks.get("stem"), table.namespace])
            name = ".".join(re.sub(r"\W", "_", str(word)) for word in words)
            # Whole-track labels and change points get the length that they mean.
            durations = np.maximum(table.durations, meant_ends(table, duration or 0) - table.times)
            yield f".{name}.{kind}", write(replace(table, durations=durations))


def _group_by_file(tables: Sequence[LabelTable]) -> list[list[LabelTable]]:
    files: list[list[LabelTable]] = []
    last = LabelFileInfo()
    for table in tables:
        if (info := file_info_of(table)).layout:
            if (info.layout, info.suffix) != (last.layout, last.suffix) or info.part <= last.part:
                files.append([])
            files[-1].append(table)
            last = info
    return files


def _write_lab(table: LabelTable) -> bytes:
    roles = ("time", "value") if table.namespace in INSTANT_NAMESPACES else ("time", "end", "value")
    return write_text_labels([table], Layout("lab", table.namespace, roles), LabelFileInfo(), None)


def _write_csv(table: LabelTable) -> bytes:
    """Write a CSV with a header, in which each key of an object value has its own column."""
    times, durations, values, confidences = table.lists
    objects = [value if isinstance(value, dict) else {"value": value} for value in values]
    names = list(dict.fromkeys(name for fields in objects for name in fields)) or ["value"]
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(["start", "end", *(as_text(str(name)) for name in names), "confidence"])
    for time, length, fields, confidence in zip(
        times, durations, objects, confidences, strict=True
    ):
        cells = [format_value("", value, {}) for value in (*map(fields.get, names), confidence)]
        writer.writerow([format_number(time), format_number(time + length), *map(as_text, cells)])
    return text.getvalue().encode()
