"""Read a text file of timed labels, or of labels for the whole track."""

from dataclasses import replace
from typing import Any

import numpy as np

from muda2 import jams_io
from muda2.files.column_names import column_kind
from muda2.files.delimited import find_header, split_rows
from muda2.files.label_files.cells import (
    TextColumn,
    TextFile,
    is_number_text,
    parse_number,
    parse_values,
    split_tags,
)
from muda2.files.label_files.columns import find_columns
from muda2.files.label_files.file_info import LabelFileInfo, build_table
from muda2.files.label_files.layout import F0_NAMESPACES, INSTANT_NAMESPACES, TIME_ROLES
from muda2.labels import LabelTable
from muda2.labels.placement import exact_durations
from muda2.labels.time_map import Times
from muda2.labels.values import names_pitch

_ROUNDING_S = 1e-6
_BLEMISH_S = 0.5  # A time that is further out of place is an error.
_SAME_EVENT_S = 0.05  # The usual tolerance in scoring onsets.
_SLOWEST_BPM = 20
_TITLE_LINES = 4
_LATEST_S = 7 * 24 * 3600
# A recording may truly have none of these.
_MAY_BE_EMPTY = ("note_", "onset", "lyrics", "tag_", "beat", "segment_")
_SILENT_LABELS = ("n", "silence", "")
_TEXT_LAYOUTS = ("audacity", "sonic", "boundaries", "segments", "onsets")


def read_text_labels(file: TextFile, duration: float | None) -> list[LabelTable]:
    """Read a text file as one table for each column of values."""
    namespace = file.layout.namespace
    if not any(map(str.strip, file.lines)):
        if not namespace.startswith(_MAY_BE_EMPTY):
            raise file.error("is empty; export it again, or remove it")
        if namespace.startswith(("beat", "segment_")):
            file.info.blemishes.append("is empty, and is read as no labels")
    if file.layout.is_whole_track:
        return [_read_whole_track(file)]
    found = find_columns(file)
    columns = dict(found)
    starts, ends = _read_spans(file, columns)
    unlabelled = replace(found[0][1], cells=[""] * len(starts))
    labels = [column for role, column in found if role == "value"] or [unlabelled]
    if file.layout.has_boundaries and len(starts):
        starts, ends = _spans_from_boundaries(starts, columns, duration)
    order = _order_within_recording(starts, columns.get("time"), namespace)
    spans = exact_durations(np.maximum(starts[order], 0), np.maximum(ends[order], 0))
    usual = 1.0 if namespace == "tempo" else None  # jams requires a confidence of a tempo.
    confidences = np.full(len(starts), usual)
    if column := columns.get("confidence"):
        numbers = column.numbers("a confidence", optional=True)[: len(starts)]
        confidences = np.where(np.isnan(numbers), confidences, numbers)
    tables = []
    for file.info.part, column in enumerate(labels):
        column = replace(column, cells=column.cells[: len(starts)])
        _refuse_pitched_text(column)
        values = parse_values(column, columns.get("bar"))
        cells = [values[row] for row in order.tolist()], confidences[order].tolist()
        tables.append(_build_valid_table(column, order, *spans, *cells))
    return tables


def _build_valid_table(column: TextColumn, order: np.ndarray, *fields: Any) -> LabelTable:
    """Build a table, or refuse the first row that breaks its namespace. `order` gives its cell."""
    table = build_table(column.file.layout.namespace, column.file.info, *fields)
    for fault in jams_io.row_faults(table.namespace, table.lists):
        is_chord = table.namespace.startswith("chord")
        fix = "write chords as in A:min7 or N" if is_chord else f"{fault.message:.100}"
        problem = f"is not valid as {table.namespace} ({fix}); correct it, or check the layout"
        raise column.error(order[fault.observation or 0], problem)
    return table


def _read_spans(file: TextFile, columns: dict[str, TextColumn]) -> tuple[Times, Times]:
    """Read each row's start and end, in seconds."""
    layout, info = file.layout, file.info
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
        columns[role].refuse(seconds[role] < -_BLEMISH_S, "is a negative time; correct it")
        columns[role].refuse(seconds[role] > _LATEST_S, "is over a week; check the layout's unit")
    is_whole = all(map(str.isdigit, columns["time"].cells))
    info.whole_times = is_whole and layout.units_per_second != 1
    starts = seconds["time"]
    is_event = layout.namespace in ("beat", "onset") and "value" in columns
    if is_whole and info.separator == "," and is_event:
        is_digits = all(cell.isdigit() for column in columns.values() for cell in column.cells)
        is_long = np.array([len(cell) > 2 for cell in columns["value"].cells], bool)
        columns["time"].refuse(
            ((np.diff(starts, prepend=np.nan) == 0) | is_long)
            & (is_digits and not info.whole_times),
            "may be half of a time; if commas are decimal marks, add :decimal=comma to the layout",
        )
    ends = seconds.get("end", starts + seconds.get("duration", 0))
    if layout.has_spans:
        column = columns.get("end") or columns["duration"]
        fix = "correct it or, if it is a duration, say so in the layout"
        _note_backward(starts - ends, column, "ends before its start", fix)
    return starts, np.maximum(ends, starts)


def _note_backward(early_s: Times, column: TextColumn, what: str, fix: str) -> None:
    """Note the odd time that is a little too early, and refuse more or earlier ones."""
    is_early = early_s > _ROUNDING_S
    is_common = is_early.sum() > max(1, len(is_early) / 10)
    column.refuse(is_early if is_common else early_s > _BLEMISH_S, f"{what}; {fix}")
    column.note(is_early, f"{what}, so the label is given no length")


def _order_within_recording(starts: Times, times: TextColumn | None, namespace: str) -> np.ndarray:
    """Sort the rows by time, without the instants that would be untrue if moved to 0."""
    is_lost = np.zeros(len(starts), bool)
    if namespace in INSTANT_NAMESPACES:
        is_lost = starts < -(_ROUNDING_S if namespace in F0_NAMESPACES else _SAME_EVENT_S)
    if times:
        is_moved = (starts < -_ROUNDING_S) & ~is_lost
        times.note(is_moved, "is a negative time, and is read as 0")
        times.note(is_lost, "is before the recording, and is left out")
    order = np.argsort(starts, kind="stable")
    return order[~is_lost[order]]


def _spans_from_boundaries(
    starts: Times, columns: dict[str, TextColumn], duration: float | None
) -> tuple[Times, Times]:
    """Let each row last until the next. The last lasts until `duration`, or only closes."""
    early_s = np.maximum.accumulate(starts) - starts
    fix = "sort the rows by time"
    _note_backward(early_s, columns["time"], "is before the boundary above it", fix)
    starts = np.maximum.accumulate(starts)
    last = columns["value"].cells[-1]
    if last.lower() == "end" or (duration is None and last.lower() in _SILENT_LABELS):
        columns["value"].file.info.closing = last or "End"
        return starts[:-1], starts[1:]
    if duration is None:
        raise columns["value"].error(-1, "has no end; add a last row 'End', or give the duration")
    return starts, np.append(starts[1:], max(duration, starts[-1]))


def _refuse_pitched_text(column: TextColumn) -> None:
    """Refuse chords, keys or notes in a layout of plain text, which is never transposed."""
    layout = column.file.layout
    name = layout.text.partition(":")[0]
    if name.lower().startswith(_TEXT_LAYOUTS) and layout.namespace != "note_hz":
        column.refuse(
            np.array(column.parse(names_pitch), bool),
            "looks like a chord, key or note, which must follow a pitch shift; use the layout "
            f"chord:{name}, key_mode:{name} or note_midi:{name}, or {layout.namespace}:{name} for "
            "plain text",
        )


def _read_whole_track(file: TextFile) -> LabelTable:
    """Read a key, a tempo, tags or lyrics that have no times."""
    namespace = file.layout.namespace
    if namespace == "lyrics_bow":
        text = "\n".join(line.rstrip() for line in file.lines).strip("\n")
        verses = [[line, 1] for line in text.split("\n")] if text else []
        return build_table(namespace, file.info, [0], [0], [verses])
    column, weights = _read_tempi(file) if namespace == "tempo" else (_read_tags_or_key(file), None)
    if not namespace.startswith("tag_") and len(set(column.lines)) != 1:
        raise file.error(
            f"{file.layout.text!r} is one value for the whole track, but the file has "
            f"{len(column.lines)}; check the layout"
        )
    values = parse_values(column, None)
    zeros = np.zeros(len(values))
    return _build_valid_table(column, np.arange(len(values)), zeros, zeros, values, weights)


def _read_tempi(file: TextFile) -> tuple[TextColumn, list[float]]:
    """Read one tempo, or MIREX's two and the weight of the first, with their confidences."""
    (_, column), *further = find_columns(file)
    found = file.info  # Most of it is about columns, which are not written back.
    file.info = LabelFileInfo(found.layout, found.suffix, decimal_comma=found.decimal_comma)
    cells = [cell for _, other in further for cell in other.cells if cell]
    if len(column.cells) == 1 and len(cells) == 2 and all(map(is_number_text, cells)):
        second, weight = map(parse_number, cells)
        if second >= _SLOWEST_BPM and 0 <= weight <= 1:
            both = TextColumn(file, column.lines * 2, [*column.cells, cells[0]])
            return both, [weight, round(1 - weight, 9)]
    file.info.header = found.header[found.positions[0] :][:1]
    has_more = np.full(len(column.cells), bool(cells))
    column.note(has_more, "is read as the tempo; further columns are not read")
    return column, [1.0] * len(column.cells)


def _read_tags_or_key(file: TextFile) -> TextColumn:
    """Read tags or a key, below any titles and header."""
    lines = ["" if line.startswith("# ") else line for line in file.lines]
    texts = {at: line.strip(" \t,;") for at, line in enumerate(lines, 1) if line.strip(' \t,;"')}
    is_key = file.layout.namespace == "key_mode"

    def is_name(cell: str) -> bool:
        is_usual = column_kind(cell) == ("key" if is_key else "tags") and not cell[-1].isdigit()
        return is_usual or cell.lower() == "value"

    def is_header(cells: list[str]) -> bool:  # A line alone, such as "Key,D", has the value too.
        return any(map(is_name, cells)) and (len(cells) == 1 or len(texts) > 1)

    if found := find_header(lines[: min(texts, default=0) + _TITLE_LINES], is_header):
        (line, header), *rows = split_rows(lines, found[1], first=found[0])
        if not is_key and "file" in map(column_kind, header):
            raise file.error("has tags for several files; give it as --tags")
        at = list(map(is_name, header)).index(True)
        file.info.header = [header[at]]
        texts = {number: text for number, text in texts.items() if number > line}
        if len(header) > 1:
            texts = {number: cells[at] for number, cells in rows if at < len(cells)}
    elif len(texts) > 1 and not is_key:
        # A title ends in a colon, or is a capitalised phrase that is set apart.
        tags = TextColumn(file, list(texts), list(texts.values()))
        first, gaps = tags.cells[0].strip('"'), np.flatnonzero(np.diff(tags.lines) > 1)
        is_set_apart = len(gaps) == 1 and gaps[0] < _TITLE_LINES
        if first.endswith(":") or (is_set_apart and first[0].isupper() and " " in first):
            raise tags.error(0, "may be a title or a tag; put a line 'tags' above the first tag")
    if file.layout.namespace == "tag_open":
        labels = split_tags(list(texts.values()))
    else:  # The fixed vocabularies have commas within their tags.
        labels = [[text.strip('"')] for text in texts.values()]
    numbers = [number for number, own in zip(texts, labels, strict=True) for _ in own]
    return TextColumn(file, numbers, [label for own in labels for label in own])
