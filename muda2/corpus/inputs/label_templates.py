"""Find label files by a template, such as ``annotations/{name}.beats``."""

import glob
import os
import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from itertools import takewhile
from pathlib import Path

from muda2.corpus.inputs.listing import absolute, is_table
from muda2.corpus.inputs.source import Source
from muda2.corpus.inputs.splits import fold_cell
from muda2.errors import InputError, ParameterError
from muda2.files.column_names import column_kind
from muda2.files.folders import composed, files_in, spelling_finder
from muda2.files.songs import LabelFile

_FIELD = re.compile(r"\{([^{}]*)\}")
# Stands for the template's own *, so that one in a name or a cell stays text.
_ANY = "\0"


def is_template(text: str) -> bool:
    """Tell a template from a suffix, which may start with a ``*``."""
    return bool(re.search(r"[{/*]", text.lstrip("*")))


class LabelTemplate:
    """A template for the `sources`. Its paths start at their corpus, or else at `annotations`."""

    def __init__(
        self, text: str, layout: str, annotations: Path | None, sources: Sequence[Source]
    ) -> None:
        self._text, self._layout = text.replace(os.sep, "/"), layout
        self._elsewhere = [absolute(annotations)] if annotations and annotations.is_dir() else []
        self._fields = {fold_cell(name) for name in _FIELD.findall(text)}
        self._on_disk, self._is_table = spelling_finder(), cache(is_table)
        self._folders, self._names_in = cache(self._find_folders), cache(_sorted_names)
        known = {name for source in sources for name in self._cells(source)}
        if unknown := sorted(self._fields - known):
            choices = ", ".join(f"{{{name}}}" for name in sorted(known))
            raise ParameterError(
                f"--labels {text}: no recording has a column {unknown[0]!r}; use {choices:.300}"
            )

    def add_file(self, source: Source) -> Source:
        """Give a source the file that the template names for it, if there is one."""
        pattern = self._fill(source)
        roots = [source.root, *self._elsewhere] if pattern else []
        found = next(filter(None, (self._find(root / pattern) for root in roots)), [])
        if len(found) > 1:
            raise InputError(
                f"{source.audio}: both {found[0]} and {found[1]} match {self._text}; narrow it"
            )
        if not found:
            return source
        file = LabelFile(found[0], self._layout, self._suffix(found[0], source))
        return replace(source, label_files=(*source.label_files, file))

    def without_shared(self, added: list[Source], before: Sequence[Source]) -> list[Source]:
        """Fail the recordings that found one file, unless a column or their one folder gives it.

        Albums each have a ``01.wav``, and ``{name}*`` gives song10's labels to song1.
        """
        claims = defaultdict(list)
        for index, (old, new) in enumerate(zip(before, added, strict=True)):
            if len(new.label_files) > len(old.label_files):
                claims[new.label_files[-1].path].append(index)
        by_column = bool(self._fields - {"name", "folder"})
        added = list(added)
        for path, indices in claims.items():
            rivals = [before[index] for index in indices]
            if len({(self._fill(s), by_column or _folder_of(s)) for s in rivals}) > 1:
                both = f"{path} could label {rivals[0].name} or {rivals[1].name}"
                for index, source in zip(indices, rivals, strict=True):
                    problem = f"{source.audio}: {both}; narrow {self._text}, as with {{folder}}"
                    added[index] = replace(source, problem=source.problem or problem)
        return added

    def example(self, sources: Sequence[Source]) -> str:
        """Spell out a path that was looked for."""
        paths = (source.root / pattern for source in sources if (pattern := self._fill(source)))
        return str(next(paths, self._text)).replace(_ANY, "*")

    def _cells(self, source: Source) -> dict[str, str]:
        cells = {fold_cell(name.removeprefix("user.")): c for name, c in source.columns.items()}
        if source.listed_in and self._is_table(source.listed_in):  # Its column of files is gone.
            given = fold_cell(source.options.audio_column or "")
            names = {given} if given else {f for f in self._fields if column_kind(f) == "file"}
            cells = dict.fromkeys(names, os.path.relpath(source.audio, source.root)) | cells
        folder = os.path.relpath(_folder_of(source), source.root)
        return cells | {"name": source.title, "folder": folder}

    def _fill(self, source: Source) -> str:
        """Fill the fields in. Where one is empty, the recording has no such file."""
        cells = self._cells(source)
        if not all(cells.get(name, "").strip() for name in self._fields):
            return ""
        text = self._text.replace("*", _ANY)
        return _FIELD.sub(lambda field: cells[fold_cell(field[1])].replace("\\", "/"), text)

    def _find(self, pattern: Path) -> list[Path]:
        first, *rest = composed(pattern.name).split(_ANY)
        matches = re.compile(".*".join(map(re.escape, [first, *rest]))).fullmatch
        found = []
        for folder in self._folders(pattern.parent):
            names = self._names_in(folder)
            later = (names[at] for at in range(bisect_left(names, (first,)), len(names)))
            alike = takewhile(lambda pair: pair[0].startswith(first), later)
            found += [absolute(path) for name, path in alike if matches(name)]
        return found

    def _find_folders(self, pattern: Path) -> list[Path]:
        if _ANY not in str(pattern):
            return [self._on_disk(pattern)]
        text = glob.escape(str(pattern)).replace(_ANY, "*")
        return [Path(found) for found in sorted(glob.glob(text + os.sep, recursive=True))]  # noqa: PTH207

    def _suffix(self, path: Path, source: Source) -> str:
        """Choose what an exported copy of this file has after its output's name."""
        is_fixed = path.name == self._text.rpartition("/")[2]
        return source.label_suffix(path) or (f".{path.name}" if is_fixed else path.suffix)


def _folder_of(source: Source) -> Path:
    return absolute(source.audio if source.is_folder else source.audio.parent)


def _sorted_names(folder: Path) -> list[tuple[str, Path]]:
    return sorted((composed(path.name), path) for path in files_in(folder))
