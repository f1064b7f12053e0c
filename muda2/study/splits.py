"""Split clips for training, validation and testing, as arrays of indices that share no group."""

import warnings
from collections.abc import Hashable, Iterable, Sequence
from typing import NamedTuple

import numpy as np
from scipy.cluster.hierarchy import DisjointSet
lazy from sklearn.model_selection import StratifiedGroupKFold

from muda2.errors import InputError

VALIDATION_FOLDS = 7  # one of them validates: about 15% of what is not tested
FEWEST_GROUPS = 5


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


def number_groups(groups: Sequence[str], hashes: Sequence[str]) -> np.ndarray:
    """Number each clip's group; groups that hold the same audio get the same number."""
    sets = merge_groups(groups, [[sample_hash] for sample_hash in hashes])
    return np.unique([sets[group] for group in groups], return_inverse=True)[1]


def grouped_folds(
    strata: np.ndarray, groups: np.ndarray, n_folds: int, rng: np.random.Generator
) -> list[tuple[np.ndarray, np.ndarray]]:
    """List (the rest, the fold) for each fold; with fewer groups, there are fewer folds."""
    groups = np.unique(groups, return_inverse=True)[1]
    n_groups = groups.max() + 1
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
