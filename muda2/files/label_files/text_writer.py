"""Write labels as a text file, in the manner of the file that they were read from.

A column that was not read cannot be kept true, so it is left empty.
"""

import csv
import io
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from muda2.errors import InputError, LabelError
from muda2.files.delimited import split_line
from muda2.files.label_files.cells import format_number, format_value
from muda2.files.label_files.columns import MAX_LINES
from muda2.files.label_files.file_info import LabelFileInfo
from muda2.files.label_files.layout import F0_NAMESPACES, TIME_ROLES, Layout
from muda2.files.spreadsheet import as_text
from muda2.labels.table import LabelTable, as_list

# Boundaries cannot show a gap except by a row of its own; published ones have smaller gaps.
_SHORTEST_GAP_S = 0.002


def write_text_labels(
    tables: Sequence[LabelTable], layout: Layout, info: LabelFileInfo, duration: float | None
) -> bytes:
    """Write the content of a text file in this layout."""
    if layout.is_whole_track:
        return _write_whole_track(_merge(tables, layout.namespace), layout, info)
    roles = list(layout.roles)
    if layout.more_values:
        roles += ["value"] * (len(tables) - roles.count("value"))
    if layout.hop_s or roles.count("value") > 1:
        voices = _resample_to_grid(tables, layout, roles.count("value"))
    else:
        voices = [_merge(tables, layout.namespace)]
        if layout.has_boundaries:
            voices = [_add_gap_rows(voices[0], layout, info, duration)]
    rows = voices[0]
    columns = [
        _format_column(role, voices.pop(0) if role == "value" else rows, layout, info)
        for role in roles
    ]
    positions = info.positions if len(info.positions) == len(roles) else range(len(roles))
    placed = {at: cells for at, cells in zip(positions, columns, strict=True) if any(cells)}
    if info.header[:1] == [""] and 0 not in positions:  # The index that pandas writes.
        placed[0] = list(map(str, range(len(rows))))
    header = info.header or list(layout.names)
    needed = [at for at, role in zip(positions, roles, strict=True) if layout.needs(role)]
    last = max([0, *needed, *placed])
    empty = ["-" if info.separator == " " else ""] * len(rows)
    body = zip(*(placed.get(at, empty) for at in range(max(last + 1, len(header)))), strict=True)
    text = io.StringIO()
    if header:
        writer = csv.writer(text, delimiter=info.separator, lineterminator="\n")
        writer.writerow(map(as_text, header))
    text.writelines(info.separator.join(row) + "\n" for row in body)
    return text.getvalue().encode()


def _merge(tables: Sequence[LabelTable], namespace: str) -> LabelTable:
    if len(tables) == 1:
        return tables[0]
    columns = ([cell for table in tables for cell in table.lists[at]] for at in range(4))
    return LabelTable.from_columns(namespace, *columns)


def _format_column(role: str, table: LabelTable, layout: Layout, info: LabelFileInfo) -> list[str]:
    """Write the cells of one column, ready to be joined."""
    if role == "_":
        return [""] * len(table)
    if role in TIME_ROLES:
        starts, lengths = table.times, table.durations
        seconds = {"time": starts, "end": starts + lengths, "duration": lengths}[role]
        times = seconds * layout.units_per_second
        times = np.rint(times).astype(int) if info.whole_times else times
        return [_set_decimal_mark(format_number(time), info) for time in times.tolist()]
    if role == "confidence":
        plain = LabelFileInfo(separator=info.separator)
        return [_format_cell("", confidence, plain) for confidence in as_list(table.confidences)]
    values = as_list(table.values)
    if role == "bar":
        return [str(value["measure"]) for value in values]
    if "bar" in layout.roles:
        values = [value["position"] for value in values]
    is_last = layout.roles[-1] == "value"
    quoting = not (layout.is_audacity and info.separator == "\t")
    return [_format_cell(layout.namespace, value, info, is_last, quoting) for value in values]


def _set_decimal_mark(text: str, info: LabelFileInfo) -> str:
    if not info.decimal_comma:
        return text
    text = text.replace(".", ",")
    return f'"{text}"' if info.separator == "," else text


def _format_cell(
    namespace: str, value: Any, info: LabelFileInfo, may_run_on: bool = False, quoting: bool = True
) -> str:
    text = format_value(namespace, value, info.spelling)
    if isinstance(value, int | float) or namespace in F0_NAMESPACES:
        return _set_decimal_mark(text, info)
    text = " ".join(text.splitlines())
    if info.separator in ",;" or info.suffix.lower().endswith((".csv", ".tsv")):
        text = as_text(text)
    # A last label runs on over spaces, and a key over any separator.
    is_typed_key = (
        namespace == "key_mode" and isinstance(value, str) and info.separator not in value
    )
    runs_on = may_run_on and (info.separator == " " or is_typed_key)
    # Only a CSV needs quotes around all text that has any.
    is_csv = info.separator in ",;"
    has_quotes = '"' in text and (is_csv or (quoting and split_line(text, " ") != text.split()))
    if info.quoted or has_quotes or (info.separator in text and not runs_on):
        return '"' + text.replace('"', '""') + '"'
    return text


def _write_whole_track(table: LabelTable, layout: Layout, info: LabelFileInfo) -> bytes:
    _, _, values, confidences = table.lists
    if layout.namespace == "lyrics_bow":
        return "".join(f"{words}\n" for value in values for words, _ in value).encode()
    # Two rival tempi for one span are written as in MIREX's files.
    is_pair = len(table) == 2 and np.ptp(table.times) == np.ptp(table.durations) == 0
    if layout.namespace == "tempo" and is_pair and abs(sum(confidences) - 1) < 1e-6:
        numbers = (_format_cell("tempo", number, info) for number in (*values, confidences[0]))
        return ("\t".join(numbers) + "\n").encode()
    cells = dict.fromkeys(_whole_track_cell(layout.namespace, value, info) for value in values)
    if len(cells) > 1 and not layout.namespace.startswith("tag_"):
        raise LabelError(f"{layout.text!r} holds one value, not {len(cells)}; use a timed layout")
    return "".join(f"{cell}\n" for cell in [*map(as_text, info.header), *cells]).encode()


def _whole_track_cell(namespace: str, value: Any, info: LabelFileInfo) -> str:
    if namespace == "tag_open":
        info = LabelFileInfo(separator=",", quoted=any(mark in str(value) for mark in "\t;|"))
    return _format_cell(namespace, value, info, may_run_on=True)


def _add_gap_rows(
    table: LabelTable, layout: Layout, info: LabelFileInfo, duration: float | None
) -> LabelTable:
    """Add a row where each gap starts, and one that closes the last label."""
    if not len(table):
        return table
    silence = "N" if layout.namespace.startswith("chord") else "Silence"
    ends = table.times + table.durations
    has_row = np.append(table.times[1:], duration or 0) - ends > _SHORTEST_GAP_S
    labels = np.full(len(table), silence, object)
    if info.closing or not info.layout:
        has_row[-1], labels[-1] = True, info.closing or "End"
    gaps = LabelTable.from_columns(
        table.namespace, ends[has_row], 0 * ends[has_row], labels[has_row]
    )
    return _merge([table, gaps], table.namespace)


def _resample_to_grid(
    tables: Sequence[LabelTable], layout: Layout, n_voices: int
) -> list[LabelTable]:
    """Put f0 tracks on the layout's hop, or else each at the times of all."""
    if len(tables) != n_voices:
        raise LabelError(f"{layout.text!r} holds {n_voices} f0 tracks, not {len(tables)}")
    grid = np.unique(np.concatenate([table.times for table in tables]))
    step = float(np.median(np.diff(grid))) if len(grid) > 1 else layout.hop_s or 0.0
    if layout.hop_s and len(grid):
        count = np.ceil((grid[-1] + step / 2 - layout.first_s) / layout.hop_s)
        if count > MAX_LINES:
            raise InputError(
                f"{layout.text!r} would take over {MAX_LINES:,} lines; use a larger hop"
            )
        grid = layout.first_s + layout.hop_s * np.arange(count)
    voices = []
    reach = step if layout.hop_s else 0.0
    for table in tables:
        # Nearest points, because a mean of voiced and unvoiced frames is neither.
        nearest = np.searchsorted((table.times[:-1] + table.times[1:]) / 2, grid)
        unvoiced = LabelTable.from_columns(table.namespace, [np.inf], [0], [0.0])
        points = _merge([table, unvoiced], table.namespace)
        is_far = np.abs(points.times[nearest] - grid) > reach
        voices.append(replace(points.take(np.where(is_far, -1, nearest)), times=grid))
    return voices
