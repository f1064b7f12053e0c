"""Give each recording its ``split`` and its ``group``.

A split is recognised by the name that people give it: in a column, its cells, or a folder's name.
A group is one name for all the files of a performance, which a split must not divide.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from muda2.corpus.inputs.listing import absolute, is_table
from muda2.corpus.inputs.source import Source
from muda2.files.folders import composed
from muda2.files.pairing import TAKE_SUFFIXES
from muda2.files.split_names import TEST, TRAIN, SplitFolders, role_of, words_of

SPLIT_COLUMN, GROUP_COLUMN = "split", "group"

Columns = Mapping[str, str]

_NAMES_SPLITS = re.compile(r"(split|partition|fold)s?\d*$|^(data|sub)?set$")
_YES, _NO = {"1", "true", "yes"}, {"0", "false", "no"}

_TAKE_OR_PART = re.compile(rf"(?<=.)({'|'.join(TAKE_SUFFIXES)}|__\d+)$")
_TAKE_FOLDER = re.compile(r"(?<![a-z])(mic|mix|hex)(?![a-z])", re.IGNORECASE)
_IRMAS_TRAINING = re.compile(r"\](\d+)__\d+$")


class Split(NamedTuple):
    name: str
    # Empty for train, validation and test, which mean the same everywhere; "fold 2" does not.
    column: str = ""


class SplitColumns:
    """The columns of a table that say which split each row is in.

    Those whose cells say train, validation or test come first. Only where there is none does a
    column count by its name, such as ``fold``. Of several, one where `chosen` agree is best.
    """

    def __init__(self, rows: Iterable[Columns], chosen: Iterable[Columns] = ()) -> None:
        self.values, of_chosen = _values_by_column(rows), _values_by_column(chosen)
        by_cells = [name for name, cells in self.values.items() if _holds_roles(name, cells)]
        by_name = [name for name in self.values if _NAMES_SPLITS.search("".join(words_of(name)))]
        self.has_roles = bool(by_cells)
        self._folds = [name for name in by_name if name not in by_cells]
        self.names = sorted(
            by_cells or by_name,
            key=lambda name: (
                name not in by_name and len(self.values[name]) == 1,
                len(of_chosen.get(name, ())) > 1,
                name != "split",
                not self.is_certain(name),
            ),
        )
        # Of several ways to split, one that a choice was made by is the one in use.
        in_use = [n for n in by_cells if len(of_chosen.get(n, ())) == 1 < len(self.values[n])]
        self._other_splits = [] if in_use else [n for n in by_cells if n != self.names[0]]

    def side_of(self, row: Columns) -> tuple[str, str]:
        """Give a row's train, validation or test, and all else that may set it apart in a test."""
        cells, split = plain_columns(row), self.split_of(row)
        names = sorted(name for name in [*self._folds, *self._other_splits] if name in cells)
        folds = ", ".join(f"{name}={cells[name].casefold()}" for name in names)
        return split.name if split and not split.column else "", folds

    def split_of(self, row: Columns) -> Split | None:
        """Return a row's split, if it has one."""
        cells = plain_columns(row)
        for name in self.names:
            if cell := cells.get(name):
                if self.has_roles:
                    return Split(_cell_role(name, cell) or cell.casefold())
                return Split(cell.casefold(), name)
        return None

    def is_certain(self, column: str) -> bool:
        """Tell whether a column must be of splits; ``set`` and ``fold`` have other meanings."""
        if "fold" in column:
            return all(re.search(r"\d", cell) for cell in self.values[column])
        return "split" in column or "partition" in column


def fold_cell(text: str) -> str:
    """Spell a cell or a column's name as it is compared: in lower case, with no space around it."""
    return text.strip().casefold()


def folded_columns(row: Columns) -> dict[str, str]:
    """Spell a row's cells and their names as `only` compares them."""
    return {fold_cell(name): fold_cell(cell) for name, cell in row.items()}


def plain_columns(row: Columns) -> dict[str, str]:
    """Return the cells that are filled in, by their column's name in lower case."""
    return {fold_cell(name): cell.strip() for name, cell in row.items() if cell.strip()}


def _values_by_column(rows: Iterable[Columns]) -> dict[str, set[str]]:
    values = defaultdict(set)
    for row in rows:
        for name, cell in plain_columns(row).items():
            values[name].add(cell)
    return dict(values)


def _cell_role(column: str, cell: str) -> str:
    """Read a cell such as ``Training``, or a yes or no under ``is_test``."""
    if cell.casefold() not in _YES | _NO:
        return "" if "/" in cell else role_of(cell)
    # A column "valid" is more likely a check that the row passed.
    asked = role_of(re.sub(r"^is[_ ]?", "", column))
    if asked not in (TRAIN, TEST):
        return ""
    return asked if cell.casefold() in _YES else {TRAIN: TEST, TEST: TRAIN}[asked]


def _holds_roles(column: str, cells: set[str]) -> bool:
    # A manifest's drawn parameters, such as Mix.file, describe other files.
    if column.endswith((".file", ".input_name")):
        return False
    roles = [_cell_role(column, cell) for cell in cells]
    if _NAMES_SPLITS.search("".join(words_of(column))):
        return any(roles)
    return all(roles) or (len(set(roles) - {""}) > 1 and 2 * roles.count("") <= len(roles))


def performance_of(stem: str, is_irmas: bool = False) -> str:
    """Strip what tells a performance's files apart, such as ``_mic`` or ``__2``, from a stem."""
    if number := _IRMAS_TRAINING.search(stem):
        return number[1]
    return composed(re.sub(r"-\d+$", "", stem) if is_irmas else _TAKE_OR_PART.sub("", stem))


def with_groups(sources: list[Source], is_irmas: bool) -> list[Source]:
    """Fill in each source's ``group``, unless the user or an earlier round has."""
    files, bare_names = defaultdict(set), {}
    for source in sources:
        is_first = source.group == source.name
        first = source.bare_name if is_first else PurePosixPath(source.group).with_suffix("")
        bare_names[source.group] = first
        is_test_clip = is_irmas or "irmas-testingdata" in str(source.audio.absolute()).lower()
        files[performance_of(first.name, is_test_clip)].add(source.group)
    groups = {}
    for performance, names in files.items():
        paths = {name: bare_names[name] for name in names}
        has_takes = any(composed(path.name) != performance for path in paths.values())
        # Takes may lie in several folders, but albums that each have a 01.wav are not one.
        has_namesakes = len({PurePosixPath(name).name for name in names}) < len(paths)
        for name, path in paths.items():
            folders = list(path.parent.parts)
            if has_takes:
                folders = [f for f in folders if has_namesakes and not _TAKE_FOLDER.search(f)]
            groups[name] = "/".join([*folders, performance])
    return [
        replace(source, columns=source.columns | {GROUP_COLUMN: own or groups[source.group]})
        for source in sources
        for own in [
            plain_columns(source.columns).get(GROUP_COLUMN) or (source.song and source.song.group)
        ]
    ]


def with_split_column(sources: list[Source]) -> list[Source]:
    """Add a column ``split`` where only a folder's or table's name tells it, so outputs keep it."""
    columns = SplitColumns(source.columns for source in sources)
    folders = SplitFolders(given_folders(sources))

    def with_split(source: Source) -> Source:
        is_stated = columns.has_roles and columns.split_of(source.columns)
        if is_stated or SPLIT_COLUMN in plain_columns(source.columns):
            return source
        table = source.listed_in
        role = role_of(table.stem) if table and role_of(table.stem) and is_table(table) else ""
        if not role and (found := folders.find(absolute(source.audio).parent)):
            _, role = found
        return replace(source, columns=source.columns | {SPLIT_COLUMN: role}) if role else source

    return list(map(with_split, sources))


def given_folders(sources: Sequence[Source]) -> set[Path]:
    """List the folders that the user gave, or that hold the tables that were given."""
    inputs = {source.listed_in for source in sources if source.listed_in}
    return {path if path.is_dir() else path.parent for path in inputs}
