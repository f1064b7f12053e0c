"""Recognise train, validation and test by the names that people give them and their folders."""

import os
import re
from collections.abc import Iterable, Sequence
from functools import cache, lru_cache
from pathlib import Path

from muda2.files.folders import folders_in

TRAIN, VALIDATION, TEST = "train", "validation", "test"

_ROLE_WORDS = {
    TRAIN: "train|training|trn",
    VALIDATION: "validation|validate|validating|valid|val|development|devel|dev",
    TEST: "testing|tests?|tst|evaluation|eval|holdout|heldout",
}
_MAY_HAVE_ROLE = re.compile("|".join([*_ROLE_WORDS.values(), "hold|held"]), re.IGNORECASE)
# Words that may stand beside one of those, as in "test_set" and "TestingData-Part1".
_FILLER = (
    r"\d+|(?:data|sub)?sets?|data|split|part|fold|public|private|clean|other|audio|wavs?|"
    "(?:file|clip|song|track|sample|noise)s?"
)
_FEWEST_CLASSES = 3
_SONG_DEPTH = 3  # as in test/song/stems/bass.wav


def role_of(name: str) -> str:
    """Return "train", "validation" or "test" for a name such as ``nsynth-valid``; else ""."""
    role, others = _parse_name(name)
    has_prefix = len(others) == 1 and " " not in name and name.casefold().startswith(others[0])
    return role if not others or has_prefix else ""


class SplitFolders:
    """Finds the folder, such as ``train`` or ``IRMAS-TestingData``, that gives a file its split.

    Such a name counts at and below the folder that the user gave. Higher up, and in the working
    folder's own path, it counts only beside another split's folder: ``~/dev`` is no split.
    """

    def __init__(self, given: Iterable[Path]) -> None:
        self._given, self._working = set(given), Path.cwd()
        self._folders_in = cache(folders_in)
        self.find = cache(self._find)

    def split_of(self, path: Path) -> str:
        """Name the split of an absolute path or else, if it is a link, of what it leads to."""
        found = self.find(path.parent) or self.find(path.resolve().parent)
        return found[1] if found else ""

    def _find(self, folder: Path) -> tuple[Path, str] | None:
        """Return the nearest split's folder at or above this absolute one, and its split."""
        if self._is_split(folder):
            return folder, _parse_name(folder.name)[0]
        return None if folder == folder.parent else self.find(folder.parent)

    def _is_split(self, folder: Path) -> bool:
        role, others = _parse_name(folder.name)
        if not role:
            return False
        siblings = [path.name for path in self._folders_in(folder.parent)]
        for name in siblings:
            its_role, its_others = _parse_name(name)
            is_workspace = {name.casefold(), folder.name.casefold()} == {"dev", "test"}
            if its_role not in ("", role) and its_others == others and not is_workspace:
                return True
        if not role_of(folder.name) or self._working.is_relative_to(folder):
            return False
        # Among dog/ and rain/, train/ is a sound.
        is_class = role == TRAIN and len(siblings) >= _FEWEST_CLASSES
        is_inside = not self._given.isdisjoint(folder.parents)
        return folder in self._given or (is_inside and not is_class)


def split_of_path(path: Path) -> str:
    """Name the split that the folders above one song or stem give it, or "" if they give none."""
    path = Path(os.path.abspath(path))  # noqa: PTH100
    return SplitFolders(path.parents[:_SONG_DEPTH]).split_of(path)


def words_of(name: str) -> list[str]:
    """Split a name into its words and numbers, in lower case."""
    return re.findall(r"[^\W\d_]+|\d+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold())


@lru_cache(maxsize=2**16)
def _parse_name(name: str) -> tuple[str, Sequence[str]]:
    """Return the one role that a name has a word for, and its words that are not filler."""
    if not _MAY_HAVE_ROLE.search(name):  # Most cells of a large table end here.
        return "", ()
    roles, others = set(), []
    for word in words_of(re.sub(r"(?i)(hold|held)[-_ ]out", "holdout", name)):
        found = {
            role
            for role, pattern in _ROLE_WORDS.items()
            if re.fullmatch(f"({pattern})({_FILLER})?", word)
        }
        roles |= found
        if not found and not re.fullmatch(_FILLER, word):
            others.append(word)
    # FSD50K is one word, though it has digits within it.
    if others and (prefix := re.match(r"[^\W_]+(?=[-_.])", name)):
        others = (
            ["".join(words_of(prefix[0]))] if set(others) <= set(words_of(prefix[0])) else others
        )
    return roles.pop() if len(roles) == 1 else "", tuple(others)
