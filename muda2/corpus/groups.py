"""The column ``group``: one name for all files of a performance, which a split must not divide."""

import re
from collections import defaultdict
from dataclasses import replace
from pathlib import PurePosixPath

from muda2.corpus.source import Source
from muda2.corpus.split_names import plain_columns
from muda2.files.folders import composed
from muda2.files.pairing import TAKE_SUFFIXES

GROUP_COLUMN = "group"

_TAKE_OR_PART = re.compile(rf"(?<=.)({'|'.join(TAKE_SUFFIXES)}|__\d+)$")
_TAKE_FOLDER = re.compile(r"(?<![a-z])(mic|mix|hex)(?![a-z])", re.IGNORECASE)
_IRMAS_TRAINING = re.compile(r"\](\d+)__\d+$")


def performance_of(stem: str, is_irmas: bool = False) -> str:
    """Strip what tells a performance's files apart, such as ``_mic`` or ``__2``, from a stem."""
    if number := _IRMAS_TRAINING.search(stem):
        return number[1]
    return composed(re.sub(r"-\d+$", "", stem) if is_irmas else _TAKE_OR_PART.sub("", stem))


def with_groups(sources: list[Source], is_irmas: bool) -> list[Source]:
    """Fill in each source's ``group``, unless the user or an earlier round has."""
    files = defaultdict(set)
    for source in sources:
        first = PurePosixPath(source.group)
        is_test_clip = is_irmas or "irmas-testingdata" in str(source.audio.absolute()).lower()
        files[performance_of(first.stem, is_test_clip)].add(source.group)
    groups = {}
    for performance, names in files.items():
        paths = {name: PurePosixPath(name) for name in names}
        has_takes = any(composed(path.stem) != performance for path in paths.values())
        # Takes may lie in several folders, but albums that each have a 01.wav are not one.
        has_namesakes = len({path.name for path in paths.values()}) < len(paths)
        for name, path in paths.items():
            folders = list(path.parent.parts)
            if has_takes:
                folders = [f for f in folders if has_namesakes and not _TAKE_FOLDER.search(f)]
            groups[name] = "/".join([*folders, performance])
    return [
        replace(source, columns=source.columns | {GROUP_COLUMN: own or groups[source.group]})
        for source in sources
        for own in [plain_columns(source.columns).get(GROUP_COLUMN)]
    ]
