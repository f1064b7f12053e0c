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
from muda2.files.label_files.cells import MISSING, TextColumn, TextFile, is_number_text
from muda2.files.label_files.layout import MAX_COLUMNS, TIME_ROLES, Layout
from muda2.files.opening import read_text_file

MAX_TEXT_BYTES = 64 * 2**20
MAX_LINES = 2_000_000
MAX_CELLS = 10_000_000

_SAMPLE_LINES = 200
_WIDEST_EVENT = 16  # cells; a longer row is a list of times, as in MIREX's beat files
_MAYBE_THOUSANDS = re.compile(r"[1-9]\d{0,2},\d{3}")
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


def find_columns(file: TextFile) -> list[tuple[str, TextColumn]]:
    """Find the cells of each role of the layout, and note how the file is written.

    The columns that follow a value of the whole track have the role "further".
    """
    layout, info = file.layout, file.info
    lines = ["" if _COMMENT.match(line) and not layout.names else line for line in file.lines]
    separator = _choose_separator(lines, layout)
    refuse_too_many_cells(lines, separator, file.path)
    # Audacity never quotes, so there a label keeps its quotes, unless the times have them too.
    quoting = not (layout.is_audacity and separator == "\t") or any(
        line.startswith('"') for line in lines
    )

    def is_row(line: str) -> bool:  # A lone quote, as in lyrics, must not swallow the next rows.
        return any(is_number_text(cell.strip()) for cell in line.split(separator))

    rows = list(split_rows(lines, separator, quoting=quoting, is_row=is_row))
    filled = sorted({at for _, cells in rows for at, cell in enumerate(cells) if cell}) or [0]
    header, positions, rows = _split_header(file, rows, filled[0])
    roles = list(layout.roles)
    if separator == "\t" and not header and "_" not in roles and len(filled) >= len(roles):
        positions = filled[: len(roles)]  # Tabs may be doubled to line columns up.
    for role, at in zip(roles, positions, strict=True):
        if rows and at > filled[-1] and layout.needs(role):
            raise file.error(f"has no column {at + 1} for the {role}; check the layout")
    more = range(positions[-1] + 1, filled[-1] + 1)
    if layout.more_values or layout.is_whole_track:
        roles += ["value" if layout.more_values else "further"] * len(more)
        positions += more
    elif layout.namespace in ("beat", "onset") and not header and len(filled) > _WIDEST_EVENT:
        raise file.error(f"has {len(filled)} columns; put each time on a line of its own")
    if separator == " " and roles[-1] == "value" and positions[-1] >= len(header) - 1:
        # A label that runs on keeps the quotes around its words.
        width = positions[-1] + 1
        rows = [(at, lines[at - 1].split() if row[width:] else row) for at, row in rows]
    numbers = [line for line, _ in rows]

    def column(at: int) -> TextColumn:
        return TextColumn(file, numbers, [row[at] if at < len(row) else "" for _, row in rows])

    columns = list(map(column, positions))
    ends_in_text = roles[-1] == "value" and not layout.is_numeric("value")
    if ends_in_text and positions[-1] >= max(len(header) - 1, *positions):
        columns[-1], shift = _join_last_text(columns[-1], list(map(column, more)), separator)
        positions[-1] += shift
    found = [(role, cells) for role, cells in zip(roles, columns, strict=True) if role != "_"]
    numeric = [cells for role, cells in found if layout.is_numeric(role)]
    last_line = lines[numbers[-1] - 1].rstrip() if numbers else ""
    info.separator, info.header, info.positions = separator, header, positions
    info.decimal_comma = _has_decimal_commas(numeric, separator in last_line, layout)
    info.quoted = last_line.endswith('"') and last_line[0] != '"' and rows[-1][1][-1][-1] != '"'
    return found


def _choose_separator(lines: list[str], layout: Layout) -> str:
    """Choose the separator that best gives the layout's numbers, and then its count of columns."""
    sample = [line[:10_000] for line in lines if line.strip()][:_SAMPLE_LINES]
    wanted = sum(map(layout.is_numeric, layout.roles))

    def fit(separator: str) -> tuple[int, int]:
        rows = [split_line(line, separator) for line in sample]
        return (
            sum(min(wanted, sum(map(is_number_text, row))) for row in rows),
            sum(len(row) >= len(layout.roles) for row in rows),
        )

    usable = [mark for mark in SEPARATORS if mark != "," or not layout.decimal_comma]
    return max(usable, key=fit)


def _split_header(
    file: TextFile, rows: NumberedRows, margin: int
) -> tuple[list[str], list[int], NumberedRows]:
    """Find the header, if any, the positions of the layout's columns, and the data rows."""
    layout = file.layout
    positions = list(range(margin, margin + len(layout.roles)))
    header: list[str] = []
    for count, (line, cells) in enumerate(rows[:_SAMPLE_LINES]):
        if by_name := _named_positions(file, cells, line):
            _check_header(file, cells, by_name, f"line {line}")
            # In a wide table, a row may be empty in the columns that are read.
            below = [row for row in rows[count + 1 :] if row[1] != cells]
            return cells, by_name, [r for r in below if any(any(r[1][i : i + 1]) for i in by_name)]
        if layout.names:
            continue
        if _is_data(cells, positions, layout):
            _check_header(file, header, positions, f"above line {line}")
            return header, positions, rows[count:]
        if len(cells) >= margin + len(layout.roles) or any(_roles_of(cells, layout)):
            header = cells
    if layout.names:
        raise file.error(f"has no header with the columns {', '.join(layout.names)}")
    if len(rows) > 1 or (rows and not any(_roles_of(header, layout))):
        raise file.error(f"no line has the columns of {layout.text!r}; check the layout")
    return header, positions, []


def _is_data(cells: list[str], positions: list[int], layout: Layout) -> bool:
    """Tell whether a row is meant as data, so that a mistyped first row is no title."""
    numeric = (at for at, role in enumerate(layout.roles, positions[0]) if layout.is_numeric(role))
    first, *others = (cells[at] if at < len(cells) else "" for at in numeric)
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


def _named_positions(file: TextFile, cells: list[str], line: int) -> list[int] | None:
    """Find where the layout's columns are, if this row names every one of them."""
    layout = file.layout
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
        raise file.error("two columns have the same name; rename one", f"line {line}")
    return None


def _check_header(file: TextFile, header: list[str], positions: list[int], where: str) -> None:
    """Refuse a header that contradicts the layout, in its columns or its units."""
    layout, named = file.layout, _roles_of(header, file.layout)
    other_unit = _OTHER_UNITS.get(layout.namespace.rpartition("_")[2])
    for role, at in zip(layout.roles, positions, strict=True):
        if role == "_" or at >= len(header):
            continue
        name, moved = header[at], role in TIME_ROLES and role in named and named[at] != role
        if not layout.names and (moved or named[at] not in ("", role)):
            cause = f"column {at + 1} is headed {name!r:.40}, but is read as {role}"
            fix = f"correct the layout, or name the columns, as in {role}=NAME"
            raise file.error(f"{cause}; {fix}", where)
        if role == "value" and other_unit and other_unit.search(plain_name(name)):
            cause = f"{name!r:.40} is not in the unit of {layout.namespace}"
            raise file.error(f"{cause}; choose the layout's namespace to match", where)
        if has_other_time_unit(name) and layout.units_per_second == 1:
            raise file.error(f"{name!r} is not in seconds; add :unit= to the layout", where)


def _has_decimal_commas(columns: list[TextColumn], has_separator: bool, layout: Layout) -> bool:
    """Tell whether these numbers have decimal commas. Refuse commas that may mean otherwise."""
    found = [
        (column, row)
        for column in columns
        for row, cell in enumerate(column.cells)
        if "," in cell and is_number_text(cell)
    ]
    if not found:
        return False
    first, row = found[0]
    if any("." in cell for column in columns for cell in column.cells):
        raise first.error(row, "has a comma where other numbers have a point; use one decimal mark")
    if layout.decimal_comma:
        return True
    if not has_separator and not layout.is_whole_track:
        doubt = "may be one number or two columns; add :decimal=comma, or a column _, to the layout"
    elif all(_MAYBE_THOUSANDS.fullmatch(column.cells[at]) for column, at in found):
        doubt = "may have a decimal or a thousands comma; add :decimal=comma, or remove the commas"
    else:
        return True
    raise first.error(row, doubt)


def _join_last_text(
    column: TextColumn, rest: list[TextColumn], separator: str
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
    if separator == " " or column.file.layout.namespace == "key_mode" or counts <= {0, 1}:
        shift = next((at for at, cell in enumerate(rows[0]) if cell), 0)
        return replace(column, cells=list(map(separator.join, parts))), shift
    if separator != "\t" and len(counts) > 1:
        longest = max(range(len(parts)), key=lambda row: len(parts[row]))
        raise column.error(longest, f"runs on after {separator!r}; quote it, or add a column _")
    return column, 0
