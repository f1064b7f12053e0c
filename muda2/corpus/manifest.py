"""The manifest: a CSV with a row for each output.

Its columns are ``source``, ``audio`` and ``jams``, then the user's own, then ``deformers`` and the
drawn parameters. Paths have forward slashes; those of outputs start at the manifest's folder.
"""

import csv
import io
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, TextIO

from muda2.errors import InputError
from muda2.files.opening import open_input
from muda2.files.spreadsheet import as_text, from_text

if TYPE_CHECKING:
    import pandas as pd

MANIFEST = "manifest.csv"
# It holds the settings of a run, and marks a folder as our output.
RUN_FILE = "muda2-run.json"
FIXED_COLUMNS = ("source", "audio", "jams")
STEPS_COLUMN = "deformers"
_TITLE_LINES = 20
_LEAVES_FOLDER = re.compile(r"^/|(^|/)\.\.(/|$)")
# Words in the names of columns that a shift, a stretch, a cut or a conversion makes untrue.
_CHANGING = re.compile(
    r"(?<![a-z])(key|tonic|root|chord|pitch|note|midi|f0|freq|frequency|hz|tempo|bpm|beat|duration|"
    r"dur|length|start|end|onset|offset|time|second|sample|frame|sr|samplerate|channel)s?(?![a-z])"
)

Row = dict[str, Any]


def manifest_schema() -> dict[str, Any]:
    """The JSON Schema of one row, read as an object of strings."""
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
        "additionalProperties": {
            "description": "The user's own, tags, deformers or CLASS.PARAMETER; it may be empty.",
            "type": "string",
        },
    }


def is_inside(name: str) -> bool:
    """Whether this relative path stays within the folder that it starts from."""
    has_drive = os.path.splitdrive(name)[0]
    return bool(name) and not has_drive and not _LEAVES_FOLDER.search(name.replace(os.sep, "/"))


def output_column(name: str) -> str:
    """A user's column in a manifest. One such as ``key`` or ``bpm`` is true of the source alone."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()
    # A name with a point in it is a drawn parameter of an earlier round, or is marked already.
    return f"source.{name}" if "." not in name and _CHANGING.search(words) else name


def is_manifest(path: Path) -> bool:
    """Whether a CSV has a manifest's header."""
    with _opened(path) as text:
        return _header(text) is not None


def read_manifest(path: Path) -> list[dict[str, str]]:
    """The rows of a manifest, as text; also after a spreadsheet has saved it in its own way."""
    with _opened(path) as text:
        if (found := _header(text)) is None:
            raise InputError(f"{path}: not a manifest, which has columns source, audio and jams")
        header, separator = found
        cells = csv.reader(text, delimiter=separator)
        lines = [list(map(from_text, line)) for line in cells if any(line)]
    rows = [dict.fromkeys(header, "") | dict(zip(header, cells, strict=False)) for cells in lines]
    for number, row in enumerate(rows, 1):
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
    return text.getvalue().encode("utf-8", "surrogateescape")


def as_frame(rows: Sequence[Row]) -> "pd.DataFrame":
    import pandas as pd

    return pd.DataFrame(list(rows), columns=columns_of(rows))


@contextmanager
def _opened(path: Path) -> Iterator[TextIO]:
    with open_input(path) as file:
        try:
            with io.TextIOWrapper(file, "utf-8-sig", "surrogateescape", newline="") as text:
                yield text
        except csv.Error as error:
            raise InputError(f"{path}: cannot be read as a CSV: {error}") from None


def _header(text: TextIO) -> tuple[list[str], str] | None:
    """The columns and the separator, leaving `text` at the first row."""
    for _ in range(_TITLE_LINES):
        line = text.readline(csv.field_size_limit())
        for separator in ",;\t":
            names = list(map(from_text, next(csv.reader([line], delimiter=separator), [])))
            plain = [name.strip().lower() for name in names]
            if set(FIXED_COLUMNS) <= set(plain):
                for name in set(FIXED_COLUMNS) - set(names):
                    names[plain.index(name)] = name
                return names, separator
    return None


def _cell(value: Any) -> Any:
    return as_text(value) if isinstance(value, str) else value
