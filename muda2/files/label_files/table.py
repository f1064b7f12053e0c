"""Read the lines and rows of a label or tag table, within limits on its size."""

import unicodedata
from pathlib import Path

from muda2.errors import InputError
from muda2.files.column_names import plain_name
from muda2.files.delimited import split_lines
from muda2.files.opening import read_text

__all__ = ["MAX_COLUMNS", "MAX_LINES", "plain_name", "read_lines", "refuse_too_many_cells"]

MAX_TEXT_BYTES = 64 * 2**20
MAX_LINES = 2_000_000
MAX_COLUMNS = 1000
MAX_CELLS = 10_000_000


def read_lines(path: Path) -> list[str]:
    """Read the lines of a text file."""
    text = read_text(path, MAX_TEXT_BYTES)
    if max(map(text.count, "\r\n")) > MAX_LINES:
        raise InputError(f"{path}: has over {MAX_LINES:,} lines; split it")
    # macOS stores an accent apart from its letter, which would make two labels of one.
    return split_lines(unicodedata.normalize("NFC", text))


def refuse_too_many_cells(lines: list[str], separator: str, path: Path) -> None:
    counts = (len(line.split(separator.strip(" ") or None, MAX_COLUMNS)) for line in lines)
    if (width := max(counts)) > MAX_COLUMNS or width * len(lines) > MAX_CELLS:
        raise InputError(f"{path}: has over {MAX_COLUMNS} columns or {MAX_CELLS:,} cells; split it")
