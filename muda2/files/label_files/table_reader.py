"""Read a table of timed labels, or a text file of labels for the whole track."""

import re
from dataclasses import replace
from pathlib import Path

import jams
import numpy as np

from muda2.errors import InputError
from muda2.files.jams_faults import annotation_faults
from muda2.files.label_files.cells import Column, has_decimal_commas
from muda2.files.label_files.columns import find_columns
from muda2.files.label_files.layout import TIME_ROLES, Layout
from muda2.files.label_files.origin import Origin, annotation_from
from muda2.files.label_files.table import plain_name, read_lines, split_line
from muda2.files.label_files.values import read_values
from muda2.labels.placement import exact_durations
from muda2.labels.time_map import Times

_ROUNDING_S = 1e-6
_LATEST_S = 7 * 24 * 3600
# A recording may truly have none of these.
_MAY_BE_EMPTY = ("note_", "onset", "lyrics", "tag_")
_SILENT_LABELS = ("n", "silence", "")
_WHOLE_TRACK_HEADERS = ("key", "tag", "tags", "label", "labels", "tempo", "bpm", "value")
_TEXT_LAYOUTS = ("audacity", "sonic", "boundaries", "segments", "onsets")
_PITCHED_LABEL = re.compile(
    r"[A-G][#b♯♭]?(:[\w(]|m\d*$|[ -]?(maj|min)(or)?\d*$|dim|sus)|([A-G][#♯♭]|[ABDEG]b)\d?$"
)


def read_table(
    path: Path, layout: Layout, suffix: str, duration: float | None
) -> list[jams.Annotation]:
    """One annotation for each value column."""
    lines = read_lines(path)
    if not any(map(str.strip, lines)) and not layout.namespace.startswith(_MAY_BE_EMPTY):
        raise InputError(f"{path}: is empty; export it again, or remove it")
    if layout.is_whole_track:
        return [_whole_track(lines, layout, path, Origin(layout.text, suffix))]
    found, origin = find_columns(lines, layout, path)
    origin.suffix = suffix
    columns = dict(found)
    starts, ends = _spans(columns, layout, origin)
    unlabelled = replace(found[0][1], cells=[""] * len(starts))
    labels = [column for role, column in found if role == "value"] or [unlabelled]
    if layout.has_boundaries and len(starts):
        starts, ends = _between_boundaries(starts, columns, origin, duration)
    order = np.argsort(starts, kind="stable")
    times, durations = exact_durations(starts[order], ends[order])
    confidences = _confidences(columns.get("confidence"), layout, len(starts))
    annotations = []
    for origin.part, column in enumerate(labels):
        column = replace(column, cells=column.cells[: len(starts)])
        _refuse_pitched_text(column, layout)
        values = read_values(layout.namespace, column, columns.get("bar"), origin.spelling)
        in_order = ([items[row] for row in order.tolist()] for items in (values, confidences))
        rows = list(zip(times.tolist(), durations.tolist(), *in_order, strict=True))
        annotations.append(_checked(annotation_from(layout.namespace, rows, origin), column, order))
    return annotations


def _spans(columns: dict[str, Column], layout: Layout, origin: Origin) -> tuple[Times, Times]:
    if layout.hop_s:
        lines = np.array(columns["value"].lines, int)
        columns["value"].refuse(
            np.diff(lines, prepend=lines[:1] - 1) > 1,
            "follows an empty line, which may be a frame; write 0 there, or remove the line",
        )
        starts = layout.first_s + layout.hop_s * np.arange(len(lines))
        return starts, starts
    seconds = {}
    for role in filter(columns.__contains__, TIME_ROLES):
        numbers = columns[role].numbers("a time", clock=layout.units_per_second == 1)
        seconds[role] = numbers / layout.units_per_second
        columns[role].refuse(seconds[role] < -_ROUNDING_S, "is a negative time; correct it")
        columns[role].refuse(seconds[role] > _LATEST_S, "is over a week; check the layout's unit")
    is_whole = all(map(str.isdigit, columns["time"].cells))
    origin.whole_times = is_whole and layout.units_per_second != 1
    starts = np.maximum(seconds["time"], 0)
    is_event = layout.namespace in ("beat", "onset") and "value" in columns
    if is_whole and origin.separator == "," and is_event:
        is_digits = all(cell.isdigit() for column in columns.values() for cell in column.cells)
        is_long = np.array([len(cell) > 2 for cell in columns["value"].cells], bool)
        columns["time"].refuse(
            ((np.diff(starts, prepend=-1) == 0) | is_long) & (is_digits and not origin.whole_times),
            "may be half of a time; if commas are decimal marks, add :decimal=comma to the layout",
        )
    ends = seconds.get("end", starts + seconds.get("duration", 0))
    if "end" in columns:
        columns["end"].refuse(
            ends < starts - _ROUNDING_S,
            "ends before its start; if it is a duration, say so in the layout",
        )
    return starts, np.maximum(ends, starts)


def _between_boundaries(
    starts: Times, columns: dict[str, Column], origin: Origin, duration: float | None
) -> tuple[Times, Times]:
    """Let each row last until the next. The last lasts until `duration`, or only closes."""
    backward = np.diff(starts, prepend=0) < 0
    columns["time"].refuse(backward, "is before the boundary above it; sort the rows by time")
    last = columns["value"].cells[-1]
    if last.lower() == "end" or (duration is None and last.lower() in _SILENT_LABELS):
        origin.closing = last or "End"
        return starts[:-1], starts[1:]
    if duration is None:
        raise columns["value"].error(-1, "has no end; add a last row 'End', or give the duration")
    return starts, np.append(starts[1:], max(duration, starts[-1]))


def _confidences(column: Column | None, layout: Layout, count: int) -> list:
    usual = 1.0 if layout.namespace == "tempo" else None  # jams requires one of a tempo.
    if column is None:
        return [usual] * count
    return [usual if n != n else n for n in column.numbers("a confidence", optional=True).tolist()]


def _refuse_pitched_text(column: Column, layout: Layout) -> None:
    """These layouts do not say what the labels are, and plain text is never transposed."""
    name = layout.text.partition(":")[0]
    if name.lower().startswith(_TEXT_LAYOUTS) and layout.namespace != "note_hz":
        column.refuse(
            np.array([bool(_PITCHED_LABEL.match(cell)) for cell in column.cells]),
            "looks like a chord, key or note, which must follow a pitch shift; use the layout "
            f"chord:{name}, key_mode:{name} or note_midi:{name}, or {layout.namespace}:{name} for "
            "plain text",
        )


def _whole_track(lines: list[str], layout: Layout, path: Path, origin: Origin) -> jams.Annotation:
    if layout.namespace == "lyrics_bow":
        text = "\n".join(line.rstrip() for line in lines).strip("\n")
        verses = [[line, 1] for line in text.split("\n")] if text else []
        return annotation_from(layout.namespace, [(0.0, 0.0, verses, None)], origin)
    numbered = [
        (number, cell)
        for number, line in enumerate(lines, 1)
        if not line.startswith("# ")
        for cell in _whole_track_cells(line, layout.namespace)
        if cell
    ]
    if numbered and plain_name(numbered[0][1]) in _WHOLE_TRACK_HEADERS:
        origin.header = [numbered.pop(0)[1]]
    column = Column(path, [number for number, _ in numbered], [cell for _, cell in numbered])
    if not layout.namespace.startswith("tag_") and len(numbered) != 1:
        raise InputError(
            f"{path}: {layout.text!r} is one value for the whole track, but the file has "
            f"{len(numbered)}; check the layout"
        )
    if layout.namespace == "tempo":
        origin.decimal_comma = has_decimal_commas([column], True, layout.decimal_comma)
    values = read_values(layout.namespace, column, None, origin.spelling)
    confidences = _confidences(None, layout, len(values))
    rows = [(0.0, 0.0, *pair) for pair in zip(values, confidences, strict=True)]
    return _checked(annotation_from(layout.namespace, rows, origin), column, np.arange(len(rows)))


def _whole_track_cells(line: str, namespace: str) -> list[str]:
    # The fixed vocabularies have commas within their tags.
    if namespace != "tag_open":
        return [line.strip(' \t,;"')]
    separator = next((mark for mark in "\t;," if mark in line.strip()), ",")
    return split_line(line.strip(), separator)


def _checked(annotation: jams.Annotation, column: Column, order: np.ndarray) -> jams.Annotation:
    for fault in annotation_faults(annotation):
        is_chord = annotation.namespace.startswith("chord")
        fix = "write chords as in A:min7 or N" if is_chord else f"{fault.message:.100}"
        raise column.error(
            order[fault.observation or 0],
            f"is not valid as {annotation.namespace} ({fix}); correct it, or check the layout",
        )
    return annotation
