"""Read a table with a row for each audio file: its tags, and columns such as split and artist."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from muda2.errors import InputError
from muda2.files.audio_reader import is_audio_file
from muda2.files.label_files.cells import MISSING, is_number, number_of
from muda2.files.label_files.table import parse_table, plain_name, read_lines, split_line
from muda2.files.spreadsheet import from_text

_FILE_NAME = re.compile(r"(audio|wav|mp3|slice)?(file|filename|fname|path|filepath)|audio")
# Columns of a later group are tags only in a table that has none of an earlier one.
_TAG_NAMES = (
    re.compile(r"(tag|label)s?\d*"),
    re.compile(r"class(es|name)?|category|categories|(instrument|genre|mood)s?"),
)
_SPAN_NAMES = [
    re.compile(rf"({edge})(time)?(s|sec|secs|seconds)?")
    for edge in ("start|begin|onset", "end|stop|offset")
]
_SEPARATORS = (",", "\t", ";", "|")
_TITLE_LINES = 50


@dataclass(frozen=True)
class TaggedFile:
    """A file as the table names it (in NFC, with forward slashes), its tags and other columns."""

    file: str
    tags: list[str]
    columns: dict[str, str]

    @property
    def span_s(self) -> float | None:
        """How long its tags last, if the row gives them a start and an end."""
        edges = [
            [cell for name, cell in self.columns.items() if pattern.fullmatch(plain_name(name))]
            for pattern in _SPAN_NAMES
        ]
        if self.tags and all(cells and is_number(cells[0]) for cells in edges):
            return number_of(edges[1][0]) - number_of(edges[0][0])
        return None


def read_tag_table(
    path: str | Path,
    *,
    file_column: str | None = None,
    tag_columns: Sequence[str] | None = None,
    need_tags: bool = True,
) -> list[TaggedFile]:
    """Read a CSV of files and tags. Several rows for one file add up.

    Parameters
    ----------
    file_column, tag_columns
        The columns' names, where they are not usual ones such as "file" and "tags".
        A cell may list tags with commas, semicolons or bars between them.
    need_tags
        False accepts a table with no column of tags, such as a list of files and splits.
    """
    path = Path(path)
    header, rows = _header_and_rows(path, file_column)
    file_at = _file_position(header, file_column, path)
    tags_at = _tag_positions(header, tag_columns, path, need_tags)
    others = [
        at
        for at, name in enumerate(header)
        if name
        and at != file_at
        and not (at in tags_at and _TAG_NAMES[0].fullmatch(plain_name(name)))
    ]
    files: dict[str, TaggedFile] = {}
    for line, *cells in rows:
        where = f"{path}, line {line}"
        if cells[: len(header)] == header:  # Tables that were joined repeat their header.
            continue
        if any(cells[len(header) :]):
            raise InputError(f"{where}: has more cells than the header; put quotes around lists")
        name = from_text(cells[file_at]).replace("\\", "/").removeprefix("./")
        if not name or "\n" in name:
            raise InputError(
                f"{where}: names no file; fill in {header[file_at]!r} or remove the row"
            )
        columns = {header[at]: from_text(cells[at]) for at in others}
        known = files.setdefault(name, TaggedFile(name, [], columns))
        for at in others:
            if at not in tags_at and known.columns[header[at]] != columns[header[at]]:
                raise InputError(f"{where}: {name} is listed above with another {header[at]!r}")
        tags = [tag for at in tags_at for tag in _tags(cells[at], where)]
        known.tags[:] = dict.fromkeys([*known.tags, *tags])
    return list(files.values())


def _names_files(cell: str, file_column: str | None) -> bool:
    name = plain_name(cell)
    return name == plain_name(file_column) if file_column else bool(_FILE_NAME.fullmatch(name))


def _header_and_rows(path: Path, file_column: str | None) -> tuple[list[str], list[tuple]]:
    """The header, and each row below it behind its line number."""
    lines = read_lines(path)
    for number, line in enumerate(lines[:_TITLE_LINES]):
        splits = {mark: split_line(line, mark) for mark in _SEPARATORS}
        for separator, cells in sorted(splits.items(), key=lambda item: -len(item[1])):
            is_header = len(cells) > 1 and any(_names_files(cell, file_column) for cell in cells)
            is_pair = len(cells) == 2 and is_audio_file(cells[0]) and not file_column
            if not (is_header or is_pair):
                continue
            table = parse_table([""] * number + lines[number:], separator, path)
            rows = list(table.itertuples(name=None))
            if is_pair:
                if any(
                    is_audio_file(cell) for text in lines[:number] for cell in text.split(separator)
                ):
                    break
                return ["file", "tags"], rows
            header = list(rows[0][1:])
            while not header[-1]:
                header.pop()
            names = [plain_name(name) for name in header if name]
            if len(set(names)) < len(names):
                raise InputError(
                    f"{path}, line {number + 1}: two columns have one name; rename one"
                )
            return header, rows[1:]
    raise InputError(
        f"{path}: has no header with a column {file_column or 'file'!r}; start it with 'file,tags'"
    )


def _file_position(header: list[str], file_column: str | None, path: Path) -> int:
    found = [at for at, name in enumerate(header) if _names_files(name, file_column)]
    if len(found) > 1:
        names = " and ".join(repr(header[at]) for at in found)
        raise InputError(f"{path}: both {names} may name the audio; rename the one that does not")
    return found[0]


def _tag_positions(
    header: list[str], tag_columns: Sequence[str] | None, path: Path, needed: bool
) -> list[int]:
    names = list(map(plain_name, header))
    if tag_columns is None:
        for pattern in _TAG_NAMES:
            if found := [at for at, name in enumerate(names) if pattern.fullmatch(name)]:
                return found
        if not needed:
            return []
    elif all(plain_name(name) in names for name in tag_columns):
        return [names.index(plain_name(name)) for name in tag_columns]
    wanted = ", ".join(tag_columns or ["tags"])
    raise InputError(
        f"{path}: has no column {wanted!r} among {header!r:.200}; rename the tags' column"
    )


def _tags(cell: str, where: str) -> list[str]:
    if "\n" in cell and any(map(is_audio_file, re.split(r"[,;|\t\n]", cell))):
        raise InputError(f"{where}: a quote runs on over the rows below; close it")
    if cell.startswith(("['", '["', "[]")) and cell.endswith("]"):  # A list, as pandas writes one.
        cell = re.sub(r"""^\[['"]?|['"]?\]$|['"](?=,)|(?<=, )['"]|(?<=,)['"]""", "", cell)
    tags = (from_text(tag.strip()) for tag in re.split(r"[,;|\n]", cell))
    return [tag for tag in tags if tag.lower() not in MISSING - {"none"}]
