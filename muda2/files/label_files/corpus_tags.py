"""Read the tags that a corpus keeps for whole tracks: in one CSV, or in file and folder names."""

import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from muda2 import jams_io
from muda2.arguments import AnyPath
from muda2.errors import InputError
from muda2.files.audio.reader import is_audio_file
from muda2.files.column_names import column_kind, has_other_time_unit, plain_name
from muda2.files.delimited import find_header, split_rows
from muda2.files.label_files.cells import MISSING, is_number_text, parse_number, split_tags
from muda2.files.label_files.columns import NumberedRows, read_lines, refuse_too_many_cells
from muda2.files.label_files.importing import read_labels
from muda2.files.spreadsheet import from_text
from muda2.labels import LabelTable
from muda2.labels.spelling import may_name_pitch
from muda2.labels.values import names_pitch

IRMAS_INSTRUMENTS = ("cel", "cla", "flu", "gac", "gel", "org", "pia", "sax", "tru", "vio", "voi")
_MIN_PITCHED_TAGS = 3
_NO_TAG = MISSING - {"none"}


def tag_table_of(tags: Iterable[str]) -> LabelTable:
    """Build a ``tag_open`` table whose tags describe the whole track."""
    tags = list(dict.fromkeys(tags))
    return LabelTable.from_columns("tag_open", [0] * len(tags), [0] * len(tags), tags)


def tag_annotation(tags: Iterable[str]) -> jams_io.Annotation:
    """Build an annotation whose tags describe the whole track.

    Parameters
    ----------
    tags
        Any text. A repeated tag counts once.

    Returns
    -------
    jams_io.Annotation
        In the namespace ``tag_open``, with time 0 and duration 0 in each row.

    Examples
    --------
    >>> [row.value for row in tag_annotation(["piano", "voice"])]
    ['piano', 'voice']
    """
    return jams_io.annotation_from_table(tag_table_of(tags))


def pitched_tags(tags: set[str]) -> set[str]:
    """Pick those of a corpus's tags that name chords, keys or notes.

    One alone does not tell: classes may be called A and B, and Cb is also a double bass.
    """
    pitched = {tag for tag in tags if names_pitch(tag) or may_name_pitch(tag)}
    n_telling = sum(len(tag) > 1 for tag in pitched)
    return pitched if n_telling >= (1 if pitched == tags else _MIN_PITCHED_TAGS) else set()


def folder_tags(audio: AnyPath) -> list[str]:
    """Get a file's class in a corpus of class folders.

    Parameters
    ----------
    audio
        The file's path.

    Returns
    -------
    list of str
        One tag: the name of the folder that holds it.

    Examples
    --------
    >>> folder_tags("clips/cello/001.wav")
    ['cello']
    """
    return [Path(os.path.abspath(audio)).parent.name]  # noqa: PTH100 (resolve would follow links)


def irmas_tags(audio: AnyPath) -> list[str]:
    """Get the instruments of an IRMAS clip.

    Parameters
    ----------
    audio
        A test clip, with its .txt beside it, or a training clip. Only the first bracket of a
        training clip's name is the instrument: in ``[pia][cla]`` the second is "classical".

    Returns
    -------
    list of str
        IRMAS's codes of three letters.

    Examples
    --------
    >>> irmas_tags("[pia][cla]1283__1.wav")
    ['pia']
    """
    audio = Path(audio)
    listing = audio.with_suffix(".txt")
    if listing.is_file():
        tags = [tag.lower() for tag in read_labels(listing, "tags")[0].values]
    else:
        tags = re.findall(r"\[(.*?)\]", audio.name.lower())[:1]
    if not tags or set(tags) - set(IRMAS_INSTRUMENTS):
        raise InputError(
            f"{audio}: names no IRMAS instrument; its first bracket, or each line of "
            f"{listing.name}, must be one of {', '.join(IRMAS_INSTRUMENTS)}"
        )
    return tags


@dataclass(frozen=True)
class TaggedFile:
    """A file as the table names it (in NFC, with forward slashes), its tags and other columns."""

    file: str
    tags: list[str]
    columns: dict[str, str]

    @property
    def span_s(self) -> float | None:
        """How long its tags last, if the row gives them a start and an end."""
        cells = {
            column_kind(name): cell
            for name, cell in self.columns.items()
            if is_number_text(cell) and not has_other_time_unit(name)
        }
        if self.tags and "time" in cells and "end" in cells:
            return parse_number(cells["end"]) - parse_number(cells["time"])
        return None


def read_tag_table(
    path: AnyPath,
    *,
    file_column: str | None = None,
    tag_columns: Sequence[str] | None = None,
    need_tags: bool = True,
) -> list[TaggedFile]:
    """Read a CSV of files and tags. Several rows for one file add up.

    Parameters
    ----------
    path
        The CSV, with a row for each audio file.
    file_column, tag_columns
        The columns' names, where they are not usual ones such as "file" and "tags".
        A cell may list tags with semicolons, bars or commas; "Violin, fiddle" is one tag.
    need_tags
        False accepts a table with no column of tags, such as a list of files and splits.

    Returns
    -------
    list of TaggedFile
        Each with its `file`, its `tags` and its other `columns`.

    Examples
    --------
    >>> _ = Path("tags.csv").write_text("file,tags,split\\nsong.wav,piano;voice,train\\n")
    >>> read_tag_table("tags.csv")
    [TaggedFile(file='song.wav', tags=['piano', 'voice'], columns={'split': 'train'})]
    """
    path = Path(path)
    header, file_at, rows = _read_table(path, file_column)
    tags_at = _tag_positions(header, tag_columns, path, need_tags)
    others = [
        at
        for at, name in enumerate(header)
        if name and at != file_at and not (at in tags_at and column_kind(name) == "tags")
    ]
    files: dict[str, TaggedFile] = {}
    tag_lists = iter(split_tags([cells[at] for _, cells in rows for at in tags_at]))
    for line, cells in rows:
        where = f"{path}, line {line}"
        if len(cells) > len(header):
            raise InputError(f"{where}: has more cells than the header; put quotes around lists")
        multiline = "\n".join(cells[at] for at in tags_at if "\n" in cells[at])
        if multiline and any(map(is_audio_file, re.split(r"[,;|\t\n]", multiline))):
            raise InputError(f"{where}: a quote runs on over the rows below; close it")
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
        listed = (from_text(tag) for _ in tags_at for tag in next(tag_lists))
        tags = [tag for tag in listed if tag.lower() not in _NO_TAG]
        known.tags[:] = dict.fromkeys([*known.tags, *tags])
    return list(files.values())


def _read_table(path: Path, file_column: str | None) -> tuple[list[str], int, NumberedRows]:
    """Find the header, the position of the files' column, and the rows, filled to one width."""
    lines = read_lines(path)

    def names_files(cell: str) -> bool:
        if file_column:
            return plain_name(cell) == plain_name(file_column)
        return column_kind(cell) == "file"

    def is_header(cells: list[str]) -> bool:
        return any(map(names_files, cells))

    def starts_table(cells: list[str]) -> bool:
        return len(cells) > 1 and (is_header(cells) or is_audio_file(cells[0]))

    # A header of one column comes last, as "Audio" may be a title too.
    first, separator = find_header(lines, starts_table) or find_header(lines, is_header) or (0, ",")
    refuse_too_many_cells(lines, separator, path)
    rows = list(split_rows(lines, separator, first=first))
    header = rows[0][1] if rows else []
    if len(header) == 2 and is_audio_file(header[0]) and not file_column:
        header = ["file", "tags"]
        rows = list(split_rows(lines, separator))
        rows = [(line, cells) for line, cells in rows if line > first or is_audio_file(cells[0])]
    found = [at for at, name in enumerate(header) if names_files(name)]
    if not found:
        cause = f"has no header with a column {file_column or 'file'!r}"
        raise InputError(f"{path}: {cause}; start it with 'file,tags'")
    names = [plain_name(name) for name in header if name]
    if len(set(names)) < len(names):
        raise InputError(f"{path}, line {first + 1}: two columns have one name; rename one")
    if len(found) > 1:
        both = " and ".join(repr(header[at]) for at in found)
        raise InputError(f"{path}: both {both} may name the audio; rename the one that does not")
    if separator == "\t" and column_kind(header[-1]) == "tags":  # They may run on, as in Jamendo's.
        last = len(header) - 1
        rows = [(at, [*row[:last], "\t".join(row[last:])]) for at, row in rows]
    # Tables that were joined repeat their header.
    rows = [(at, row + [""] * (len(header) - len(row))) for at, row in rows if row != header]
    return header, found[0], rows


def _tag_positions(
    header: list[str], tag_columns: Sequence[str] | None, path: Path, needed: bool
) -> list[int]:
    names = list(map(plain_name, header))
    if tag_columns is None:
        for kind in ("tags", "class"):
            if found := [at for at, name in enumerate(names) if column_kind(name) == kind]:
                return found
        if not needed:
            return []
    elif all(plain_name(name) in names for name in tag_columns):
        return [names.index(plain_name(name)) for name in tag_columns]
    wanted = ", ".join(tag_columns or ["tags"])
    raise InputError(
        f"{path}: has no column {wanted!r} among {header!r:.200}; rename the tags' column"
    )
