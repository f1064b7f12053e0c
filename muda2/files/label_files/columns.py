"""Read a text file's lines, and find a layout's separator, header and columns in them.

Titles, comments and empty rows are passed over. A header is never trusted to give the layout,
but one that contradicts it is an error.
"""

import re
import unicodedata
from dataclasses import replace
from pathlib import Path

from muda2.errors import InputError
from muda2.files.column_names import column_kind, has_other_time_unit, plain_name
from muda2.files.delimited import SEPARATORS, split_line, split_lines, split_rows
from muda2.files.label_files.cells import MISSING, TextColumn, has_decimal_commas, is_number_text
from muda2.files.label_files.file_info import LabelFileInfo
from muda2.files.label_files.layout import F0_NAMESPACES, MAX_COLUMNS, TIME_ROLES, Layout
from muda2.files.opening import read_text_file

MAX_TEXT_BYTES = 64 * 2**20
MAX_LINES = 2_000_000
MAX_CELLS = 10_000_000

_SAMPLE_LINES = 200
_WIDEST_EVENT = 16  # cells; a longer row is a list of times, as in MIREX's beat files
_SPREADSHEET_ERROR = r"#(?:[A-Z/0]+[!?]|N/A)"
# Audacity puts a label's frequency range on a line of its own, behind a backslash.
_COMMENT = re.compile(rf"(?!{_SPREADSHEET_ERROR})#|%|\\\t")
_MEANT_AS_NUMBER = re.compile(rf"^[-+\u2212.]?\d|(?<![\w.])\d+[.,]\d+$|^inf$|{_SPREADSHEET_ERROR}")
_VALUE_KINDS = ("value", "tags", "key", "chord", "pitch")
# Headers that give a pitch in another unit than the namespace's.
_OTHER_UNITS = {"hz": re.compile("midi|cents"), "midi": re.compile("hz$|freq|cents")}

NumberedRows = list[tuple[int, list[str]]]  # Line numbers and cells.


def read_lines(path: Path) -> list[str]:
    """Read the lines of a text file."""
    text = read_text_file(path, MAX_TEXT_BYTES)
    if max(map(text.count, "\r\n")) > MAX_LINES:
        raise InputError(f"{path}: has over {MAX_LINES:,} lines; split it")
    # macOS stores an accent apart from its letter, which would make two labels of one.
    return split_lines(unicodedata.normalize("NFC", text))


def refuse_too_many_cells(lines: list[str], separator: str, path: Path) -> None:
    """Refuse a file that is past the limits, before it is split into cells."""
    counts = (len(line.split(separator.strip(" ") or None, MAX_COLUMNS)) for line in lines)
    if (width := max(counts)) > MAX_COLUMNS or width * len(lines) > MAX_CELLS:
        raise InputError(f"{path}: has over {MAX_COLUMNS} columns or {MAX_CELLS:,} cells; split it")


def find_columns(
    lines: list[str], layout: Layout, path: Path
) -> tuple[list[tuple[str, TextColumn]], LabelFileInfo]:
    """Find the cells of each role of the layout, and how the file is written.

    The columns that follow a value of the whole track have the role "further".
    """
    lines = ["" if _COMMENT.match(line) and not layout.names else line for line in lines]
    separator = _choose_separator(lines, layout)
    refuse_too_many_cells(lines, separator, path)
    # Audacity never quotes, so there a label keeps its quotes, unless the times have them too.
    quoting = not (layout.is_audacity and separator == "\t") or any(
        line.startswith('"') for line in lines
    )

    def is_row(line: str) -> bool:  # A lone quote, as in lyrics, must not swallow the next rows.
        return any(is_number_text(cell.strip()) for cell in line.split(separator))

    rows = list(split_rows(lines, separator, quoting=quoting, is_row=is_row))
    filled = sorted({at for _, cells in rows for at, cell in enumerate(cells) if cell}) or [0]
    header, positions, rows = _split_header(rows, layout, filled[0], path)
    roles = list(layout.roles)
    if separator == "\t" and not header and "_" not in roles and len(filled) >= len(roles):
        positions = filled[: len(roles)]  # Tabs may be doubled to line columns up.
    for role, at in zip(roles, positions, strict=True):
        if rows and at > filled[-1] and layout.needs(role):
            raise InputError(f"{path}: has no column {at + 1} for the {role}; check the layout")
    more = range(positions[-1] + 1, filled[-1] + 1)
    if layout.more_values or layout.is_whole_track:
        roles += ["value" if layout.more_values else "further"] * len(more)
        positions += more
    elif layout.namespace in ("beat", "onset") and not header and len(filled) > _WIDEST_EVENT:
        raise InputError(f"{path}: has {len(filled)} columns; put each time on a line of its own")
    if separator == " " and roles[-1] == "value" and positions[-1] >= len(header) - 1:
        # A label that runs on keeps the quotes around its words.
        width = positions[-1] + 1
        rows = [(at, lines[at - 1].split() if row[width:] else row) for at, row in rows]
    numbers = [line for line, _ in rows]

    def column(at: int) -> TextColumn:
        return TextColumn(
            path, numbers, [cells[at] if at < len(cells) else "" for _, cells in rows]
        )

    columns = list(map(column, positions))
    if (
        roles[-1] == "value"
        and _is_text(layout)
        and positions[-1] >= max(len(header) - 1, *positions)
    ):
        columns[-1], shift = _join_last_text(
            columns[-1], list(map(column, more)), separator, layout
        )
        positions[-1] += shift
    found = [(role, cells) for role, cells in zip(roles, columns, strict=True) if role != "_"]
    numeric = [cells for role, cells in found if _is_numeric(role, layout)]
    last_line = lines[numbers[-1] - 1].rstrip() if numbers else ""
    is_split = separator in last_line or layout.is_whole_track
    return found, LabelFileInfo(
        layout=layout.text,
        separator=separator,
        header=header,
        positions=positions,
        decimal_comma=has_decimal_commas(numeric, is_split, layout.decimal_comma),
        quoted=last_line.endswith('"') and last_line[0] != '"' and rows[-1][1][-1][-1] != '"',
    )


def _is_text(layout: Layout) -> bool:
    return not layout.namespace.startswith(("beat", "note_", "tempo", *F0_NAMESPACES))


def _is_numeric(role: str, layout: Layout) -> bool:
    return role not in ("_", "further") and not (role == "value" and _is_text(layout))


def _choose_separator(lines: list[str], layout: Layout) -> str:
    """Choose the separator that best gives the layout's numbers, and then its count of columns."""
    sample = [line[:10_000] for line in lines if line.strip()][:_SAMPLE_LINES]
    wanted = sum(_is_numeric(role, layout) for role in layout.roles)

    def fit(separator: str) -> tuple[int, int]:
        rows = [split_line(line, separator) for line in sample]
        return (
            sum(min(wanted, sum(map(is_number_text, row))) for row in rows),
            sum(len(row) >= len(layout.roles) for row in rows),
        )

    usable = [mark for mark in SEPARATORS if mark != "," or not layout.decimal_comma]
    return max(usable, key=fit)


def _split_header(
    rows: NumberedRows, layout: Layout, margin: int, path: Path
) -> tuple[list[str], list[int], NumberedRows]:
    """Find the header, if any, the positions of the layout's columns, and the data rows."""
    positions = list(range(margin, margin + len(layout.roles)))
    header: list[str] = []
    for count, (line, cells) in enumerate(rows[:_SAMPLE_LINES]):
        if by_name := _named_positions(cells, layout, f"{path}, line {line}"):
            _check_header(cells, by_name, layout, f"{path}, line {line}")
            # In a wide table, a row may be empty in the columns that are read.
            below = [row for row in rows[count + 1 :] if row[1] != cells]
            return cells, by_name, [r for r in below if any(any(r[1][i : i + 1]) for i in by_name)]
        if layout.names:
            continue
        if _is_data(cells, positions, layout):
            if header:
                _check_header(header, positions, layout, f"{path}, above line {line}")
            return header, positions, rows[count:]
        if len(cells) >= margin + len(layout.roles) or any(_roles_of(cells, layout)):
            header = cells
    if layout.names:
        raise InputError(f"{path}: has no header with the columns {', '.join(layout.names)}")
    if len(rows) > 1 or (rows and not any(_roles_of(header, layout))):
        raise InputError(f"{path}: no line has the columns of {layout.text!r}; check the layout")
    return header, positions, []


def _is_data(cells: list[str], positions: list[int], layout: Layout) -> bool:
    """Tell whether a row is meant as data, so that a mistyped first row is no title."""
    numeric = [
        cells[at] if at < len(cells) else ""
        for role, at in zip(layout.roles, positions, strict=True)
        if _is_numeric(role, layout)
    ]
    first, *others = numeric
    if _MEANT_AS_NUMBER.search(first):
        return True
    decimals = [cell for cell in cells[: positions[-1] + 1] if "." in cell]
    has_numbers = any(map(is_number_text, others + decimals))
    return len(cells) > positions[-1] and (has_numbers or first.lower() in MISSING)


def _roles_of(header: list[str], layout: Layout) -> list[str]:
    """Find the role that each name gives its column, or "" for none."""
    roles = {role: role for role in (*TIME_ROLES, "confidence", "bar")}
    roles |= dict.fromkeys((*_VALUE_KINDS, layout.namespace), "value")
    return [roles.get(column_kind(name) or "", "") for name in header]


def _named_positions(cells: list[str], layout: Layout, where: str) -> list[int] | None:
    """Find where the layout's columns are, if this row names every one of them."""
    if layout.names:
        wanted, given = list(map(plain_name, layout.names)), list(map(plain_name, cells))
    elif any(map(is_number_text, cells)) or layout.more_values:
        return None
    else:
        wanted, given = list(layout.roles), _roles_of(cells, layout)
    if not set(wanted) <= set(given):
        return None
    if all(given.count(name) == wanted.count(name) == 1 for name in wanted):
        return [given.index(name) for name in wanted]
    if layout.names:
        raise InputError(f"{where}: two columns have the same name; rename one")
    return None


def _check_header(header: list[str], positions: list[int], layout: Layout, where: str) -> None:
    """Refuse a header that contradicts the layout, in its columns or its units."""
    named = _roles_of(header, layout)
    for role, at in zip(layout.roles, positions, strict=False):
        if role == "_" or at >= len(header):
            continue
        moved = role in TIME_ROLES and role in named and named[at] != role
        if not layout.names and (moved or named[at] not in ("", role)):
            raise InputError(
                f"{where}: column {at + 1} is headed {header[at]!r:.40}, but is read as "
                f"{role}; correct the layout, or name the columns, as in {role}=NAME"
            )
        other_unit = role == "value" and _OTHER_UNITS.get(layout.namespace.rpartition("_")[2])
        if other_unit and other_unit.search(plain_name(header[at])):
            raise InputError(
                f"{where}: {header[at]!r:.40} is not in the unit of {layout.namespace}; "
                "choose the layout's namespace to match"
            )
        if has_other_time_unit(header[at]) and layout.units_per_second == 1:
            raise InputError(f"{where}: {header[at]!r} is not in seconds; add :unit= to the layout")


def _join_last_text(
    column: TextColumn, rest: list[TextColumn], separator: str, layout: Layout
) -> tuple[TextColumn, int]:
    """Join a last column of text that runs on, and count the empty columns before it."""
    if not rest or not column.cells:
        return column, 0
    rows = list(zip(column.cells, *(other.cells for other in rest), strict=True))
    parts = [list(filter(None, row)) for row in rows]
    if all(len(row) > 1 and "." in row[0] and is_number_text(row[0]) for row in parts):
        raise column.error(
            0, "is a number where the layout has a label; check the layout's columns"
        )
    counts = set(map(len, parts))
    if separator == " " or layout.namespace == "key_mode" or counts <= {0, 1}:
        shift = next((at for at, cell in enumerate(rows[0]) if cell), 0)
        return replace(column, cells=list(map(separator.join, parts))), shift
    if separator != "\t" and len(counts) > 1:
        longest = max(range(len(parts)), key=lambda row: len(parts[row]))
        raise column.error(longest, f"runs on after {separator!r}; quote it, or add a column _")
    return column, 0
