"""Split clips for training, validation and testing, so that no two parts share a group.

A corpus's own splits come first, with its columns that say which clips are one recording.
"""

import logging
import re
import warnings
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.cluster.hierarchy import DisjointSet
lazy from sklearn.model_selection import StratifiedGroupKFold

from muda2.arguments import AnyPath
from muda2.corpus.inputs.splits import SplitColumns, plain_columns
from muda2.errors import InputError
from muda2.files.split_names import TEST, TRAIN, VALIDATION
from muda2.study.clips import Clip

log = logging.getLogger("muda2")

VALIDATION_FOLDS = 7  # one of them validates: about 15% of what is not tested
FEWEST_GROUPS = 5
_RECORDING_COLUMN = re.compile(r"(user\.)?(group|source|track|song|recording)([ _-]?id)?")


class SplitIndices(NamedTuple):
    training: np.ndarray
    validation: np.ndarray
    test: np.ndarray


def merge_groups(groups: Sequence[str], keys: Sequence[Iterable[Hashable]]) -> DisjointSet:
    """Merge the groups of clips that share a key. Each clip has a group and any number of keys."""
    sets = DisjointSet(groups)
    first_with: dict[Hashable, str] = {}
    for group, own in zip(groups, keys, strict=True):
        for key in own:
            sets.merge(group, first_with.setdefault(key, group))
    return sets


def divide_as_published(
    path: AnyPath, clips: Sequence[Clip], group_by: str | None
) -> tuple[list[Clip], list[Clip]]:
    """Return the clips to train and validate on, and those to test on, with groups joined."""
    columns = SplitColumns(clip.source.columns for clip in clips)
    splits = [columns.split_of(clip.source.columns) for clip in clips]
    recordings = [{("", clip.group)} if group_by else _recordings_of(clip) for clip in clips]
    roles = [split.name if split and columns.has_roles else TRAIN for split in splits]
    if not group_by:
        folds = [{s} if s and s.column and columns.is_certain(s.column) else set() for s in splits]
        if len(set().union(*folds)) < FEWEST_GROUPS:
            folds = [set() for _ in folds]
        keys = [[*a, *b] for a, b in zip(recordings, folds, strict=True)]
        sets = merge_groups([clip.group for clip in clips], keys)
        names = {sets[first]: first for first in map(min, sets.subsets())}
        clips = [replace(clip, group=names[sets[clip.group]]) for clip in clips]
    if len(set(roles)) == 1:
        return list(clips), []
    if TRAIN not in roles:  # As in DCASE and FSD50K, whose "dev" is for training.
        promoted = {VALIDATION} if VALIDATION in roles else set(roles) - {TEST}
        roles = [TRAIN if role in promoted else role for role in roles]

    parts: dict[str, list[Clip]] = {}
    held_out: set[tuple[str, str]] = set()
    for part in TEST, VALIDATION, TRAIN:
        own = [i for i, role in enumerate(roles) if role == part]
        kept = [i for i in own if held_out.isdisjoint(recordings[i])]
        parts[part] = [replace(clips[i], is_validation=part == VALIDATION) for i in kept]
        held_out.update(*(recordings[i] for i in kept))
    if not parts[TRAIN]:
        raise InputError(
            f"{path}: every training clip shares its group, source or track with a held-out one; "
            "correct the splits, or say which column names a recording with --group-by"
        )
    if n_lost := len(clips) - sum(map(len, parts.values())):
        log.warning(
            "%s: %d clips are left out, as they share a recording with a held-out clip or are in "
            "none of the splits train, validation and test",
            *(path, n_lost),
        )
    return parts[TRAIN] + parts[VALIDATION], parts[TEST]


def _recordings_of(clip: Clip) -> set[tuple[str, str]]:
    cells = plain_columns(clip.source.columns).items()
    return {(name, cell.casefold()) for name, cell in cells if _RECORDING_COLUMN.fullmatch(name)}


def grouped_folds(
    strata: np.ndarray, groups: np.ndarray, n_folds: int, rng: np.random.Generator
) -> list[tuple[np.ndarray, np.ndarray]]:
    """List (the rest, the fold) for each fold; with fewer groups, there are fewer folds."""
    groups = np.unique(groups, return_inverse=True)[1]
    n_groups = int(groups.max()) + 1
    n_folds = min(n_folds, n_groups)
    if np.bincount(strata).max() < n_folds:
        strata = np.zeros_like(strata)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The least populated class")
        # Renumbering shuffles the groups and, unlike `shuffle`, always keeps the folds stratified.
        folds = StratifiedGroupKFold(n_folds).split(
            strata, strata, rng.permutation(n_groups)[groups]
        )
        return [(rest, fold) for rest, fold in folds if len(fold)]


def make_splits(
    strata: np.ndarray,
    groups: np.ndarray,
    n_folds: int | None,
    n_splits: int,
    seed: int,
    is_validation: Sequence[bool] = (),
) -> list[SplitIndices]:
    """Make splits that test on one fold after another, reshuffling when the folds run out.

    Without `n_folds` they have no test part. Clips marked in `is_validation` validate in every
    split, and their groups never train.
    """
    given = np.flatnonzero(is_validation)
    free = np.flatnonzero(~np.isin(groups, groups[given]))
    is_all_given = len(given) and len(free) and not n_folds
    if (n_groups := len(set(groups[free]))) < FEWEST_GROUPS and not is_all_given:
        raise InputError(
            f"the corpus has {n_groups} groups, and a study needs {FEWEST_GROUPS} or more; "
            "add recordings, or choose another way to group them"
        )
    rng, splits = np.random.default_rng(seed), list[SplitIndices]()

    def folds_of(clips: np.ndarray, n: int) -> list[tuple[np.ndarray, np.ndarray]]:
        folds = grouped_folds(strata[clips], groups[clips], n, rng)
        return [(clips[rest], clips[fold]) for rest, fold in folds]

    while len(splits) < n_splits:
        for rest, test in folds_of(free, n_folds) if n_folds else [(free, np.arange(0))]:
            training, held = (rest, given) if len(given) else folds_of(rest, VALIDATION_FOLDS)[0]
            splits.append(SplitIndices(training, held, test))
    return splits[:n_splits]
