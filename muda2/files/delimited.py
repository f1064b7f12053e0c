"""Split delimited text into rows of cells, for label tables, tag tables and manifests."""

import csv
import re
from collections.abc import Callable, Iterator
from contextlib import suppress

SEPARATORS = ("\t", ";", ",", "|", " ")  # A space stands for any run of white space.
_TITLE_LINES = 50
_WRAPPING = re.compile(r"^(```\w*|sep=.)$", re.MULTILINE)  # Markdown's fence, and Excel's hint.
_SPACE_AFTER_QUOTE = re.compile(r'(?<=") +(?=[\t;,|]|$)')


def split_lines(text: str) -> list[str]:
    """Split text at any system's line ends, and blank the lines that only wrap its content."""
    text = text.removesuffix("\x1a").replace("\r\n", "\n").replace("\r", "\n")
    return _WRAPPING.sub("", text).split("\n")


def split_rows(
    lines: list[str],
    separator: str,
    *,
    first: int = 0,
    quoting: bool = True,
    keep_indent: bool = False,
    is_row: Callable[[str], bool] = lambda _: False,
) -> Iterator[tuple[int, list[str]]]:
    """Yield the line number and stripped cells of each row from `lines[first]` on.

    Empty rows and empty last cells are left out. Quotes that do not enclose whole cells, as in
    ``"Hello" she said``, are text. A quoted cell may run over lines, but over none that `is_row`.
    """
    if separator == " ":
        lines = [" ".join(line.split()) for line in lines]

    def lines_from(start: int) -> Iterator[str]:
        for at in range(start, len(lines)):
            if at > start and is_row(lines[at]):
                return
            yield _SPACE_AFTER_QUOTE.sub("", lines[at]) + "\n"

    at, strip = first, str.rstrip if keep_indent else str.strip
    while at < len(lines):
        cells, n_lines = lines[at].split(separator), 1
        if quoting and '"' in lines[at]:
            reader = csv.reader(
                lines_from(at), delimiter=separator, skipinitialspace=not keep_indent, strict=True
            )
            with suppress(csv.Error):
                cells, n_lines = next(reader), reader.line_num
        cells = list(map(strip, cells))
        while cells and not cells[-1]:
            cells.pop()
        if cells:
            yield at + 1, cells
        at += n_lines


def split_line(line: str, separator: str) -> list[str]:
    """Split one line into its cells."""
    return next((cells for _, cells in split_rows([line], separator)), [])


def find_header(lines: list[str], is_header: Callable[[list[str]], bool]) -> tuple[int, str] | None:
    """Find the index and separator of the first line whose cells are a header, below any titles."""
    for at, line in enumerate(lines[:_TITLE_LINES]):
        for separator in sorted(SEPARATORS[:-1], key=lambda mark: -len(split_line(line, mark))):
            if is_header(split_line(line, separator)):
                return at, separator
    return None
