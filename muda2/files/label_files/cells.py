"""Parse the cells of a text file as numbers, values and lists of tags, and format them again."""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import orjson
from numpy.typing import NDArray

from muda2.errors import InputError
from muda2.files.delimited import split_line
from muda2.files.label_files.file_info import LabelFileInfo
from muda2.files.label_files.layout import F0_NAMESPACES, Layout
from muda2.files.spreadsheet import from_text
from muda2.labels import spelling
from muda2.labels.values import hz_to_midi, midi_to_hz

MISSING = frozenset({"", "-", "--", "na", "n/a", "#n/a", "nan", "null", "none", "--undefined--"})
_NUMBER = re.compile(r"[-+\u2212]?(\d+:){0,2}(\d+([.,]\d*)?|\.\d+)([eE][-+]?\d+)?")

_BAR_AND_BEAT = re.compile(r"(\d{1,9})[.:,](\d{1,3})")
_HIGHEST_MIDI = 128
_LOWEST_HZ = 8  # MIDI note 0
# Tables do not give the note value of a beat, which the namespace requires.
_BEAT_UNITS = 4
_LONGEST_BAR = 16  # beats, unless the count is seen to start again
_MOST_OFFBEATS = 0.8  # Sixteenths are three rows of four; more are times, or bars and beats.

_PYTHON_STRING = re.compile(r"""(['"])(.*?)\1(?=, ?['"]|\]$)""")


def is_number_text(cell: str) -> bool:
    """Tell whether a cell is a number, with a decimal point or comma, or a time such as 1:02.5."""
    return bool(_NUMBER.fullmatch(cell))


def format_number(number: float) -> str:
    """Write a number to nine decimals, without an exponent or trailing zeros."""
    if isinstance(number, int):
        return str(number)
    text = f"{number + 0.0:.9f}".rstrip("0")
    return text + "0" if text.endswith(".") else text


@dataclass
class TextFile:
    """A label file that is being read. `info` collects how it was written, and its blemishes."""

    path: Path
    lines: list[str]
    layout: Layout
    info: LabelFileInfo

    def error(self, problem: str, where: str = "") -> InputError:
        return InputError(f"{self.path}{where and ', '}{where}: {problem}")


@dataclass(frozen=True)
class TextColumn:
    """The cells of one column, with the line of each, so that an error can name it."""

    file: TextFile
    lines: list[int]
    cells: list[str]

    def error(self, row: int, problem: str) -> InputError:
        return self.file.error(f"{self.cells[row]!r:.60} {problem}", f"line {self.lines[row]}")

    def refuse(self, wrong: NDArray[np.bool_], problem: str) -> None:
        """Raise an error for the first of the `wrong` cells, if there is one."""
        if wrong.any():
            raise self.error(int(wrong.argmax()), problem)

    def note(self, mended: NDArray[np.bool_], what: str) -> None:
        """Note the first of the cells that were mended, if there is one, as a blemish."""
        if count := np.count_nonzero(mended):
            row, more = int(mended.argmax()), f" (and {count - 1} more)" if count > 1 else ""
            blemish = f"line {self.lines[row]}: {self.cells[row]!r:.60} {what}{more}"
            self.file.info.blemishes.append(blemish)

    def parse(self, parse_cell: Callable[[str], Any]) -> list:
        """Parse each distinct cell once. A ValueError's message says what is wrong with it."""
        values = {}
        for cell in dict.fromkeys(self.cells):
            try:
                values[cell] = parse_cell(cell)
            except ValueError as error:
                raise self.error(self.cells.index(cell), str(error)) from error
        return [values[cell] for cell in self.cells]

    def numbers(self, what: str, optional: bool = False, clock: bool = False) -> np.ndarray:
        """Parse the cells as numbers; where they are `optional`, a missing one is NaN."""
        problem = f"is not {what}; correct it, or check the layout"

        def parse_cell(cell: str) -> float:
            if cell.lower() in MISSING:
                return math.nan
            if not is_number_text(cell) or (":" in cell and not (clock and cell[0].isdigit())):
                raise ValueError(problem)
            return parse_number(cell)

        try:
            numbers = np.array(list(map(float, self.cells)))
        except ValueError:
            numbers = np.array(self.parse(parse_cell))
        self.refuse(np.isinf(numbers) if optional else ~np.isfinite(numbers), problem)
        return numbers


def parse_number(cell: str) -> float:
    """Parse a cell that has passed `is_number_text`."""
    parts = cell.replace(",", ".").replace("\u2212", "-").split(":")
    return sum(float(part) * 60**power for power, part in enumerate(reversed(parts)))


def parse_values(column: TextColumn, bars: TextColumn | None) -> list:
    """Parse a column as values of its file's namespace, and note how they were typed."""
    namespace, style = column.file.layout.namespace, column.file.info.spelling
    if namespace == "key_mode":
        is_unknown = [cell.lower() in spelling.UNKNOWN_KEYS for cell in column.cells]
        column.note(np.array(is_unknown, bool), "names no key, and is read as N")
        return column.parse(lambda cell: spelling.parse_key(cell, style))
    if namespace.startswith("chord"):
        return column.parse(lambda cell: cell.replace("♯", "#").replace("♭", "b"))
    if namespace == "beat":
        positions = column.numbers("a beat's number in its bar", optional=True)
        _refuse_other_counts(positions, column)
        return _whole_where_possible(positions)
    if namespace == "beat_position":
        return _parse_beat_positions(column, bars)
    if namespace == "tempo":
        return column.numbers("a tempo").tolist()
    if namespace.startswith(("note_", *F0_NAMESPACES)):
        return _parse_pitches(namespace, column, style)
    return column.parse(lambda cell: from_text(cell) or (None if namespace == "onset" else ""))


def format_value(namespace: str, value: Any, style: dict[str, str]) -> str:
    """Write a value as one cell, in the `style` that `parse_values` has noted."""
    if value is None:
        return ""
    if isinstance(value, str):
        return spelling.format_key(value, style) if namespace == "key_mode" else value
    if isinstance(value, int | float | np.number):
        if "notes" not in style:
            return format_number(value if isinstance(value, int) else float(value))
        pitch = float(value)
        return spelling.format_note(hz_to_midi(pitch) if namespace == "note_hz" else pitch)
    if isinstance(value, dict) and namespace == "pitch_contour" and "frequency" in value:
        hz = float(value["frequency"] or 0)
        return format_number(hz if value.get("voiced", True) else -abs(hz))
    if isinstance(value, dict) and "measure" in value and value.get("position") in range(1000):
        return f"{value['measure']}.{int(value['position'])}"
    return orjson.dumps(value, option=orjson.OPT_SERIALIZE_NUMPY).decode()


def _whole_where_possible(numbers: np.ndarray) -> list:
    return [None if n != n else int(n) if n.is_integer() else n for n in numbers.tolist()]


def _refuse_other_counts(positions: np.ndarray, column: TextColumn) -> None:
    """Refuse positions that do not count each bar's beats from 1, as their downbeats are wrong."""
    known = positions[~np.isnan(positions)]
    if 1 in known and np.isin(known, (0, 1)).all():  # These mark the downbeats alone.
        return
    steps = np.diff(positions, prepend=np.nan)
    restarts = steps < 0
    is_fraction, is_high = positions % 1 > 0, positions > _LONGEST_BAR
    fix = "number each bar's beats from 1, or read the times alone with beat:time"
    if is_fraction.sum() > _MOST_OFFBEATS * len(known) or is_high.any() or not restarts.any():
        column.refuse(
            is_fraction,
            "is not a whole beat; for bar.beat use the layout 'bar-beats', and for a bar and a "
            f"fraction of it, as in Dagstuhl ChoirSet, {fix}",
        )
    if restarts.any():
        wrong = restarts & (is_high | (positions < 1))
        wrong &= 2 * wrong.sum() > restarts.sum()  # A few may mark beats outside any bar.
    else:
        wrong = is_high | (steps == 0)
    column.refuse(
        wrong, f"is a code as in RWC, a bar number or a count from 0, not a beat in its bar; {fix}"
    )


def _parse_bar_and_beat(cell: str) -> tuple[int, int]:
    match = _BAR_AND_BEAT.fullmatch(cell)
    if not match:
        raise ValueError("is not bar.beat, as in 12.3; correct it, or use the layout 'beats'")
    return int(match[1]), int(match[2])


def _parse_beat_positions(column: TextColumn, bars: TextColumn | None) -> list[dict]:
    if bars:
        numbers = bars.numbers("a bar number"), column.numbers("a beat's number in its bar")
        pairs = list(zip(*map(_whole_where_possible, numbers), strict=True))
    else:
        pairs = column.parse(_parse_bar_and_beat)
    _refuse_other_counts(np.array([beat for _, beat in pairs], float), column)
    lengths: dict[int, int] = {}
    for bar, beat in pairs:
        lengths[bar] = max(lengths.get(bar, 1), int(beat))
    if len(lengths) > 1:  # The labels may stop within the last bar.
        before, last = sorted(lengths)[-2:]
        lengths[last] = max(lengths[last], lengths[before])
    return [
        {"position": beat, "measure": bar, "num_beats": lengths[bar], "beat_units": _BEAT_UNITS}
        for bar, beat in pairs
    ]


def _parse_pitches(namespace: str, column: TextColumn, style: dict[str, str]) -> list:
    is_note = namespace.startswith("note_")
    if is_note and column.cells and spelling.is_note_name(column.cells[0]):
        style["notes"] = "names"
        is_other = ~np.array(column.parse(spelling.is_note_name))
        column.refuse(is_other, "is not a note name, such as C#4, as the first row's is")
        numbers = column.parse(spelling.parse_note)
        return list(map(midi_to_hz, numbers)) if namespace == "note_hz" else numbers
    pitches = np.nan_to_num(column.numbers("a pitch", optional=not is_note))
    if namespace.endswith("_midi"):
        column.refuse(pitches > _HIGHEST_MIDI, "is no MIDI note; for hertz use note_hz or pitch_hz")
        if is_note:
            column.refuse(pitches < 0, "is no MIDI note; remove the row")
            return _whole_where_possible(pitches)
        return np.maximum(pitches, 0).tolist()  # A negative number would be shifted like a pitch.
    is_low = (pitches > 0) & (pitches < _LOWEST_HZ)
    if is_note or pitches.max(initial=0) < _LOWEST_HZ:  # An f0 may be interpolated toward 0.
        column.refuse(is_low, "is too low for a pitch in hertz; check the layout's columns")
    if namespace == "pitch_contour":
        return [{"index": 0, "frequency": abs(hz), "voiced": hz > 0} for hz in pitches.tolist()]
    return pitches.tolist()


def split_tags(lists: list[str]) -> list[list[str]]:
    """Split each of one file's lists at its tabs, semicolons or bars, or else at its commas.

    Quotes keep a tag whole. So does the spelling of a phrase, with a capital first and a space and
    a small letter after each comma, unless a part of it is a tag by itself in another list.
    """
    alone = {tag.casefold() for text in set(lists) for tag in _split_list(text, set())}
    tags = {text: _split_list(text, alone) for text in set(lists)}
    return [tags[text] for text in lists]


def _split_list(text: str, alone: set[str]) -> list[str]:
    if text.startswith(("['", '["', "[]")) and text.endswith("]"):  # A list, as pandas writes one.
        return [tag for _, tag in _PYTHON_STRING.findall(text)]
    text = text.replace("\N{NO-BREAK SPACE}", " ")
    text = re.sub(r'("[^"]*")|[\n\t;|]', lambda match: match[1] or "\t", text)
    if "\t" in text or '"' in text:
        return list(filter(None, split_line(text, "\t" if "\t" in text else ",")))
    tags: list[list[str]] = []
    for part in filter(str.strip, text.split(",")):
        if tags and tags[-1][0][0].isupper() and part[0] == " " and part[1].islower():
            tags[-1].append(part.strip())
        else:
            tags.append([part.strip()])
    return [
        tag
        for parts in tags
        for tag in (parts if alone.intersection(map(str.casefold, parts)) else [", ".join(parts)])
    ]
