"""The manifest: a CSV with a row for each output.

Its columns are ``source``, ``audio`` and ``jams``, then ``stem.NAME`` for each stem, then the
user's own, then ``deformers`` and the drawn parameters. Paths have forward slashes; those of
outputs start at the manifest's folder.
"""

import csv
import io
import json
import os
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from muda2.core.deformer import INPUT_FIELDS
from muda2.errors import InputError
from muda2.files.column_names import column_kind
from muda2.files.delimited import find_header, split_lines, split_rows
from muda2.files.opening import read_text_file
from muda2.files.songs import saved_path
from muda2.files.spreadsheet import as_text, from_text
from muda2.model import History

MANIFEST = "manifest.csv"
# It holds the settings of a run, and marks a folder as our output.
RUN_FILE = "muda2-run.json"
FIXED_COLUMNS = ("source", "audio", "jams")
STEPS_COLUMN = "deformers"
STEM_PREFIX = "stem."
MAX_MANIFEST_BYTES = 2**30
_LONGEST_CELL = 200
_LEAVES_FOLDER = re.compile(r"^/|(^|/)\.\.(/|$)")
# The kinds of column that a shift, a stretch, a cut or a conversion makes untrue.
_CHANGING_KINDS = {"time", "end", "duration", "key", "chord", "pitch", "harmony", "tempo"}
_CHANGING_KINDS |= {"count", "signal"}
# Words that are written onto those names with no space, as in initialkey and samplerate.
_QUALIFIERS = (
    "initial|global|local|main|musical|open|original|estimated|est|average|avg|mean|median|min|max|"
    "total|num|track|song|clip|audio|file|segment|play|run"
)
_ENDINGS = "signature|sig|name|class|label|number|num|count|rate|range|mode|s"
_COMPOUND = re.compile(f"(?:{_QUALIFIERS})?(.+?)(?:{_ENDINGS})?")
_DRAWN_PARAMETER = re.compile(r"(?P<deformer>_?[A-Z]\w*)(\.\d+)?\.[a-z_]\w*")

Row = dict[str, Any]


def manifest_schema() -> dict[str, Any]:
    """Build the JSON Schema of one row, read as an object of strings."""
    inside = {"type": "string", "minLength": 1, "not": {"pattern": _LEAVES_FOLDER.pattern}}
    meanings = (
        "The first recording that this output comes from, as a path within its corpus.",
        "The output's audio, relative to the manifest; absent from disk after --no-audio.",
        "The output's JAMS, relative to the manifest.",
    )
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "A row of a muda2 manifest, version 1",
        "type": "object",
        "required": list(FIXED_COLUMNS),
        "properties": {
            name: {"description": meaning} | inside
            for name, meaning in zip(FIXED_COLUMNS, meanings, strict=True)
        },
        "patternProperties": {
            f"^{re.escape(STEM_PREFIX)}": {
                "description": "The file of this stem, as audio is; empty if the output lacks it.",
                "type": "string",
            }
        },
        "additionalProperties": {
            "description": "The user's own, tags, deformers or CLASS.PARAMETER; it may be empty.",
            "type": "string",
        },
    }


def is_inside(name: str) -> bool:
    """Tell whether this relative path stays within the folder that it starts from."""
    has_drive = os.path.splitdrive(name)[0]
    return bool(name) and not has_drive and not _LEAVES_FOLDER.search(name.replace(os.sep, "/"))


def user_columns(columns: dict[str, str]) -> dict[str, str]:
    """Rename those of a table's columns whose names the manifest uses."""
    ours = (*FIXED_COLUMNS, STEPS_COLUMN)
    return {
        f"user.{name}" if name in ours or name.startswith(STEM_PREFIX) else name: cell
        for name, cell in columns.items()
    }


def stem_columns(audio: str, stems: Iterable[str]) -> dict[str, str]:
    """Give the cells that name the files of the stems which were saved with `audio`."""
    return {STEM_PREFIX + stem: saved_path(Path(audio), stem).as_posix() for stem in sorted(stems)}


def is_file_column(name: str) -> bool:
    return name in ("audio", "jams") or name.startswith(STEM_PREFIX)


def split_off_stems(row: dict[str, str]) -> tuple[list[str], dict[str, str]]:
    """List the stems of a row, and give its other cells. In 0.1.0 any column was the user's."""
    named = [name.removeprefix(STEM_PREFIX) for name in row if name.startswith(STEM_PREFIX)]
    cells = stem_columns(row["audio"], named)
    ours = {name for name, cell in cells.items() if row[name] in ("", cell.strip())}
    stems = [name.removeprefix(STEM_PREFIX) for name in cells if name in ours and row[name]]
    return stems, {name: cell for name, cell in row.items() if name not in ours}


def output_column(name: str) -> str:
    """Name a user's column in a manifest. One such as ``bpm`` is true of the source alone."""
    if name.startswith("source.") or _is_drawn_parameter(name):
        return name
    words = re.findall(r"f0|[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())
    words = [word for word in words if word not in ("from", "to") or len(words) == 1]
    stems = [match[1] for match in map(_COMPOUND.fullmatch, words) if match]
    return f"source.{name}" if _CHANGING_KINDS & set(map(column_kind, words + stems)) else name


def is_manifest(path: Path) -> bool:
    """Tell whether a CSV has a manifest's header."""
    lines = split_lines(read_text_file(path, MAX_MANIFEST_BYTES))
    return find_header(lines, _is_header) is not None


def read_manifest(path: Path) -> list[dict[str, str]]:
    """Read the rows of a manifest as text, also after a spreadsheet has saved it in its own way."""
    lines = split_lines(read_text_file(path, MAX_MANIFEST_BYTES))
    if (found := find_header(lines, _is_header)) is None:
        raise InputError(f"{path}: not a manifest, which has columns source, audio and jams")
    first, separator = found
    # A file's name may start with a space, unless the header shows that all cells do.
    keep_indent = f"{separator} " not in lines[first]
    header, *table = (
        list(map(from_text, cells))
        for _, cells in split_rows(lines, separator, first=first, keep_indent=keep_indent)
    )
    names, lowered = list(header), [name.strip().lower() for name in header]
    for name in set(FIXED_COLUMNS) - set(names):
        names[lowered.index(name)] = name
    rows = [
        dict.fromkeys(names, "") | dict(zip(names, cells, strict=False))
        for cells in table
        if cells != header
    ]
    for number, row in enumerate(rows, 1):
        row.update({name: cell.strip() for name, cell in row.items() if name not in FIXED_COLUMNS})
        for column in FIXED_COLUMNS:
            if not is_inside(row[column]):
                raise InputError(
                    f"{path}, row {number}: {column} must be a path inside its folder, "
                    f"not {row[column]!r:.80}"
                )
    return rows


def columns_of(rows: Sequence[Row]) -> list[str]:
    return list(dict.fromkeys([*FIXED_COLUMNS, *(column for row in rows for column in row)]))


def manifest_bytes(rows: Sequence[Row]) -> bytes:
    columns, text = columns_of(rows), io.StringIO()
    writer = csv.writer(text)
    writer.writerow(map(as_text, columns))
    writer.writerows([_cell(row.get(column, "")) for column in columns] for row in rows)
    return text.getvalue().encode("utf-8", "backslashreplace")


def _is_header(cells: list[str]) -> bool:
    return set(FIXED_COLUMNS) <= set(map(str.lower, cells))


def _is_drawn_parameter(name: str) -> bool:
    """Tell an earlier round's ``Crop.start`` from a user's ``Track.duration`` or ``Start.time``."""
    match = _DRAWN_PARAMETER.fullmatch(name)
    deformer = match["deformer"].lower() if match else ""
    return bool(deformer) and not column_kind(deformer) and deformer not in _QUALIFIERS.split("|")


def _cell(value: Any) -> Any:
    return as_text(value) if isinstance(value, str) else value


def drawn_columns(history: History) -> Row:
    """Give the deformers in order, then their states as ``Class.name`` or ``Class.2.name``."""
    row: Row = {STEPS_COLUMN: " ".join(entry.name for entry in history.entries)}
    seen: Counter[str] = Counter()
    for entry in history.entries:
        seen[entry.name] += 1
        step = entry.name if seen[entry.name] == 1 else f"{entry.name}.{seen[entry.name]}"
        for key, value in entry.state.items():
            if isinstance(value, dict | list):
                is_asset = isinstance(value, dict) and "asset" in value
                value = dict(value)["asset"] if is_asset else json.dumps(value)
                value = value if is_asset or len(value) <= _LONGEST_CELL else None
            if value is not None and key not in INPUT_FIELDS:
                row[f"{step}.{key}"] = value
    return row
