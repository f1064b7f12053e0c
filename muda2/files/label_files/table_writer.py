"""Write annotations as a table, in the manner of the file that they were read from.

A column that was not read cannot be kept true, so it is left empty.
"""

import csv
import io
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import Any

import jams
import numpy as np

from muda2.errors import InputError, LabelError
from muda2.files.delimited import split_line
from muda2.files.label_files.cells import number_text
from muda2.files.label_files.layout import F0_NAMESPACES, TIME_ROLES, Layout
from muda2.files.label_files.origin import Origin
from muda2.files.label_files.table import MAX_LINES
from muda2.files.label_files.values import value_text
from muda2.files.spreadsheet import as_text

# Boundaries cannot show a gap except by a row of its own; published ones have smaller gaps.
_SHORTEST_GAP_S = 0.002


def write_table(
    annotations: Sequence[jams.Annotation], layout: Layout, origin: Origin, duration: float | None
) -> bytes:
    if layout.is_whole_track:
        return _whole_track(annotations, layout, origin)
    roles = list(layout.roles)
    if layout.more_values:
        roles += ["value"] * (len(annotations) - roles.count("value"))
    rows = sorted(chain.from_iterable(annotations), key=lambda row: row.time)
    if layout.hop_s or roles.count("value") > 1:
        rows, voices = _on_one_grid(annotations, layout, roles.count("value"))
    else:
        if layout.has_boundaries:
            rows = _boundaries(rows, layout, origin, duration)
        voices = [[row.value for row in rows]]
    columns = [
        _cells(role, rows, voices.pop(0) if role == "value" else [], layout, origin)
        for role in roles
    ]
    positions = origin.positions if len(origin.positions) == len(roles) else range(len(roles))
    placed = {at: cells for at, cells in zip(positions, columns, strict=True) if any(cells)}
    if origin.header[:1] == [""] and 0 not in positions:  # The index that pandas writes.
        placed[0] = list(map(str, range(len(rows))))
    header = origin.header or list(layout.names)
    needed = [at for at, role in zip(positions, roles, strict=True) if layout.needs(role)]
    last = max([0, *needed, *placed])
    empty = ["-" if origin.separator == " " else ""] * len(rows)
    table = zip(*(placed.get(at, empty) for at in range(max(last + 1, len(header)))), strict=True)
    lines = [_line(header, origin)] if header else []
    return "".join([*lines, *(origin.separator.join(row) + "\n" for row in table)]).encode()


def _cells(
    role: str, rows: list[jams.Observation], values: list, layout: Layout, origin: Origin
) -> list[str]:
    """One column, ready to be joined."""
    if role == "_":
        return [""] * len(rows)
    if role == "bar":
        return [str(row.value["measure"]) for row in rows]
    if role in TIME_ROLES:
        starts, lengths = (np.array([row[at] for row in rows], float) for at in (0, 1))
        seconds = {"time": starts, "end": starts + lengths, "duration": lengths}[role]
        times = seconds * layout.units_per_second
        values = (np.rint(times).astype(int) if origin.whole_times else times).tolist()
        return [_number(number_text(time), origin) for time in values]
    if role == "confidence":
        return [_cell("", row.confidence, Origin(separator=origin.separator)) for row in rows]
    if "bar" in layout.roles:
        values = [value["position"] for value in values]
    is_last = layout.roles[-1] == "value"
    quoting = not (layout.is_audacity and origin.separator == "\t")
    return [_cell(layout.namespace, value, origin, is_last, quoting) for value in values]


def _number(text: str, origin: Origin) -> str:
    if not origin.decimal_comma:
        return text
    text = text.replace(".", ",")
    return f'"{text}"' if origin.separator == "," else text


def _cell(
    namespace: str, value: Any, origin: Origin, may_run_on: bool = False, quoting: bool = True
) -> str:
    text = value_text(namespace, value, origin.spelling)
    if isinstance(value, int | float) or namespace in F0_NAMESPACES:
        return _number(text, origin)
    text = " ".join(text.splitlines())
    if origin.separator in ",;" or origin.suffix.lower().endswith((".csv", ".tsv")):
        text = as_text(text)
    # A last label runs on over spaces, and a key over any separator.
    is_typed_key = (
        namespace == "key_mode" and isinstance(value, str) and origin.separator not in value
    )
    runs_on = may_run_on and (origin.separator == " " or is_typed_key)
    # Only a CSV needs quotes around all text that has any.
    is_csv = origin.separator in ",;"
    has_quotes = '"' in text and (is_csv or (quoting and split_line(text, " ") != text.split()))
    if origin.quoted or has_quotes or (origin.separator in text and not runs_on):
        return '"' + text.replace('"', '""') + '"'
    return text


def _line(cells: Iterable[str], origin: Origin) -> str:
    text = io.StringIO()
    csv.writer(text, delimiter=origin.separator, lineterminator="\n").writerow(map(as_text, cells))
    return text.getvalue()


def _whole_track(annotations: Sequence[jams.Annotation], layout: Layout, origin: Origin) -> bytes:
    rows = list(chain.from_iterable(annotations))
    if layout.namespace == "lyrics_bow":
        return "".join(f"{words}\n" for row in rows for words, _ in row.value).encode()
    if layout.namespace == "tempo" and len(rows) == 2 and _is_weighted_pair(*rows):
        numbers = (rows[0].value, rows[1].value, rows[0].confidence)
        return ("\t".join(_cell("tempo", number, origin) for number in numbers) + "\n").encode()
    cells = dict.fromkeys(_listed(layout.namespace, row.value, origin) for row in rows)
    if len(cells) > 1 and not layout.namespace.startswith("tag_"):
        raise LabelError(f"{layout.text!r} holds one value, not {len(cells)}; use a timed layout")
    return "".join(f"{cell}\n" for cell in [*map(as_text, origin.header), *cells]).encode()


def _is_weighted_pair(first: jams.Observation, second: jams.Observation) -> bool:
    """Tell whether two tempi are rivals for one span, as in MIREX's files."""
    return first[:2] == second[:2] and abs(first.confidence + second.confidence - 1) < 1e-6


def _listed(namespace: str, value: Any, origin: Origin) -> str:
    if namespace == "tag_open":
        origin = Origin(separator=",", quoted=any(mark in str(value) for mark in "\t;|"))
    return _cell(namespace, value, origin, may_run_on=True)


def _boundaries(
    rows: list[jams.Observation], layout: Layout, origin: Origin, duration: float | None
) -> list[jams.Observation]:
    """Add a row where each gap starts, and one that closes the last label."""
    silence = "N" if layout.namespace.startswith("chord") else "Silence"
    marks, end = [], None
    for row in rows:
        if end is not None and row.time - end > _SHORTEST_GAP_S:
            marks.append(jams.Observation(end, 0.0, silence, None))
        marks.append(row)
        end = row.time + row.duration
    if end is not None and (origin.closing or not origin.layout):
        marks.append(jams.Observation(end, 0.0, origin.closing or "End", None))
    elif end is not None and duration is not None and duration - end > _SHORTEST_GAP_S:
        marks.append(jams.Observation(end, 0.0, silence, None))
    return marks


def _on_one_grid(
    annotations: Sequence[jams.Annotation], layout: Layout, n_voices: int
) -> tuple[list[jams.Observation], list[list]]:
    """Rows at the layout's hop, or else at every voice's times, and each voice's values there."""
    if len(annotations) != n_voices:
        raise LabelError(f"{layout.text!r} holds {n_voices} f0 tracks, not {len(annotations)}")
    times = [np.array([row.time for row in annotation], float) for annotation in annotations]
    grid = np.unique(np.concatenate(times))
    step = float(np.median(np.diff(grid))) if len(grid) > 1 else layout.hop_s or 0.0
    if layout.hop_s and len(grid):
        count = np.ceil((grid[-1] + step / 2 - layout.first_s) / layout.hop_s)
        if count > MAX_LINES:
            raise InputError(
                f"{layout.text!r} would take over {MAX_LINES:,} lines; use a larger hop"
            )
        grid = layout.first_s + layout.hop_s * np.arange(count)
    voices = []
    for annotation, own in zip(annotations, times, strict=True):
        unvoiced = jams.Observation(0.0, 0.0, 0.0, None)
        points = [*annotation, unvoiced]
        nearest = np.searchsorted((own[:-1] + own[1:]) / 2, grid)
        # Nearest points, because a mean of voiced and unvoiced frames is neither.
        reach = step if layout.hop_s else 0.0
        is_far = np.abs(np.append(own, np.inf)[nearest] - grid) > reach
        voices.append([points[at] for at in np.where(is_far, -1, nearest).tolist()])
    rows = [row._replace(time=time) for row, time in zip(voices[0], grid.tolist(), strict=True)]
    return rows, [[row.value for row in voice] for voice in voices]
