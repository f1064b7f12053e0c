"""The cells of one column, read as numbers or other values, with errors that name the line."""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from muda2.errors import InputError

MISSING = frozenset({"", "-", "--", "na", "n/a", "#n/a", "nan", "null", "none", "--undefined--"})
_NUMBER = re.compile(r"[-+\u2212]?(\d+:){0,2}(\d+([.,]\d*)?|\.\d+)([eE][-+]?\d+)?")
_MAYBE_THOUSANDS = re.compile(r"[1-9]\d{0,2},\d{3}")


def is_number(cell: str) -> bool:
    """Whether this is a number, with a decimal point or comma, or a time such as 1:02.5."""
    return bool(_NUMBER.fullmatch(cell))


def number_text(number: float) -> str:
    """A number to nine decimals, without an exponent or trailing zeros."""
    if isinstance(number, int):
        return str(number)
    text = f"{number + 0.0:.9f}".rstrip("0")
    return text + "0" if text.endswith(".") else text


@dataclass(frozen=True)
class Column:
    path: Path
    lines: list[int]
    cells: list[str]

    def error(self, row: int, problem: str) -> InputError:
        return InputError(f"{self.path}, line {self.lines[row]}: {self.cells[row]!r:.60} {problem}")

    def refuse(self, wrong: NDArray[np.bool_], problem: str) -> None:
        if wrong.any():
            raise self.error(int(wrong.argmax()), problem)

    def note(self, mended: NDArray[np.bool_], what: str) -> list[str]:
        """Describe the first of the cells that were mended, if there is one."""
        rows = np.flatnonzero(mended)
        more = f" (and {len(rows) - 1} more)" if len(rows) > 1 else ""
        return [f"line {self.lines[row]}: {self.cells[row]!r:.60} {what}{more}" for row in rows[:1]]

    def parsed(self, parse: Callable[[str], Any]) -> list:
        """Parse each distinct cell once. A ValueError's message says what is wrong with it."""
        values = {}
        for cell in dict.fromkeys(self.cells):
            try:
                values[cell] = parse(cell)
            except ValueError as error:
                raise self.error(self.cells.index(cell), str(error)) from error
        return [values[cell] for cell in self.cells]

    def numbers(
        self, what: str, optional: bool = False, clock: bool = False
    ) -> NDArray[np.float64]:
        """The cells as numbers; where they are `optional`, a missing one is NaN."""
        try:
            numbers = np.array(list(map(float, self.cells)))
        except ValueError:
            numbers = np.array(self.parsed(lambda cell: _number(cell, what, clock)))
        wrong = np.isinf(numbers) if optional else ~np.isfinite(numbers)
        self.refuse(wrong, f"is not {what}; correct it, or check the layout")
        return numbers


def _number(cell: str, what: str, clock: bool) -> float:
    if cell.lower() in MISSING:
        return math.nan
    if not is_number(cell) or (":" in cell and not (clock and cell[0].isdigit())):
        raise ValueError(f"is not {what}; correct it, or check the layout")
    return number_of(cell)


def number_of(cell: str) -> float:
    """The value of a cell that `is_number`."""
    parts = cell.replace(",", ".").replace("\u2212", "-").split(":")
    return sum(float(part) * 60**power for power, part in enumerate(reversed(parts)))


def has_decimal_commas(columns: list[Column], is_split: bool, stated: bool) -> bool:
    """Whether these numbers have decimal commas. Commas that may mean something else are refused.

    `is_split` says that the file has another separator, and `stated` that the layout has
    ``decimal=comma``.
    """
    found = [
        (column, row)
        for column in columns
        for row, cell in enumerate(column.cells)
        if "," in cell and is_number(cell)
    ]
    if not found:
        return False
    first, row = found[0]
    if any("." in cell for column in columns for cell in column.cells):
        raise first.error(row, "has a comma where other numbers have a point; use one decimal mark")
    if not stated and not is_split:
        raise first.error(
            row,
            "may be one number or two columns; add :decimal=comma, or a column _, to the layout",
        )
    if not stated and all(_MAYBE_THOUSANDS.fullmatch(column.cells[at]) for column, at in found):
        raise first.error(
            row, "may have a decimal or a thousands comma; add :decimal=comma, or remove the commas"
        )
    return True
