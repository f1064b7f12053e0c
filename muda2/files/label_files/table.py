"""Text files as tables of stripped strings, indexed by line number, without their empty rows."""

import csv
import io
import re
import unicodedata
from pathlib import Path

import pandas as pd

from muda2.errors import InputError
from muda2.files.opening import open_input

SEPARATORS = ("\t", ";", ",", "|", " ")
MAX_TEXT_BYTES = 64 * 2**20
MAX_LINES = 2_000_000
MAX_COLUMNS = 1000
MAX_CELLS = 10_000_000


def read_lines(path: Path) -> list[str]:
    """The lines of a UTF-8 file, with any kind of line end."""
    with open_input(path) as file:
        if path.stat().st_size > MAX_TEXT_BYTES:
            raise InputError(f"{path}: is over {MAX_TEXT_BYTES >> 20} MiB; split it")
        try:
            text = io.TextIOWrapper(file, "utf-8-sig").read()
        except UnicodeDecodeError as error:
            raise InputError(f"{path}: is not UTF-8 text; save it as UTF-8") from error
    if "\0" in text:
        raise InputError(f"{path}: is not UTF-8 text; save it as UTF-8")
    if text.count("\n") > MAX_LINES:
        raise InputError(f"{path}: has over {MAX_LINES:,} lines; split it")
    # macOS stores an accent apart from its letter, which would make two labels of one.
    return unicodedata.normalize("NFC", text).removesuffix("\x1a").split("\n")


def split_line(line: str, separator: str) -> list[str]:
    """The cells of one line, to judge a separator by."""
    line = line[:10_000]
    if separator == " ":
        line = " ".join(line.split())
    (cells,) = csv.reader([line], delimiter=separator, skipinitialspace=True)
    return [cell.strip() for cell in cells]


def parse_table(lines: list[str], separator: str, path: Path, quotes: bool = True) -> pd.DataFrame:
    """Split lines into cells. A space stands for any run of white space."""
    if separator == " ":
        lines = [" ".join(line.split()) for line in lines]
    width = max(line.count(separator) for line in lines) + 1
    if width > MAX_COLUMNS or width * len(lines) > MAX_CELLS:
        raise InputError(f"{path}: has over {MAX_COLUMNS} columns or {MAX_CELLS:,} cells; split it")
    try:
        table = pd.read_csv(
            # A full first row sets the width, and makes the index count lines from 1.
            io.StringIO("\n".join([separator.join("x" * width), *lines])),
            sep=separator,
            header=None,
            dtype=object,
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=True,
            quoting=csv.QUOTE_MINIMAL if quotes else csv.QUOTE_NONE,
        )
    except pd.errors.ParserError as error:
        raise InputError(
            f"{path}: is not a table ({str(error).strip()}); check its quotes"
        ) from error
    cells = {at: list(map(str.strip, table[at].tolist()[1:])) for at in table}
    table = pd.DataFrame(cells, index=table.index[1:], dtype=object)
    return table[(table.to_numpy() != "").any(axis=1)]


def plain_name(header: str) -> str:
    """A column's name without its letter case, spaces and punctuation."""
    return re.sub(r"[\W_]+", "", header.casefold())
