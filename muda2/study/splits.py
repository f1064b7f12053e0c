"""Which clips train, validate and test. Parts are arrays of indices, and share no group."""

import warnings
from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np
from scipy.cluster.hierarchy import DisjointSet
from sklearn.model_selection import StratifiedGroupKFold

from muda2.errors import InputError

VALIDATION_FOLDS = 7  # one of them validates: about 15% of what is not tested
FEWEST_GROUPS = 5


class Split(NamedTuple):
    training: np.ndarray
    validation: np.ndarray
    test: np.ndarray


def joined_groups(names: Sequence[str], hashes: Sequence[str]) -> np.ndarray:
    """A number for each clip's group, where groups that hold the same audio are one."""
    sets = DisjointSet(names)
    first_with: dict[Hashable, str] = {}
    for name, sample_hash in zip(names, hashes, strict=True):
        sets.merge(name, first_with.setdefault(sample_hash, name))
    return np.unique([sets[name] for name in names], return_inverse=True)[1]


def grouped_folds(
    strata: np.ndarray, groups: np.ndarray, n_folds: int, rng: np.random.Generator
) -> list[tuple[np.ndarray, np.ndarray]]:
    """The rest and the fold, for each fold; there are fewer folds if there are fewer groups."""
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
) -> list[Split]:
    """Test on one fold after another, dealing anew when they run out; with no folds, on nothing.

    Where `is_validation` marks clips, those validate in every split, and their groups never train.
    """
    given = np.flatnonzero(is_validation)
    dealt = np.flatnonzero(~np.isin(groups, groups[given]))
    is_all_given = len(given) and len(dealt) and not n_folds
    if (n_groups := len(set(groups[dealt]))) < FEWEST_GROUPS and not is_all_given:
        raise InputError(
            f"the corpus has {n_groups} groups, and a study needs {FEWEST_GROUPS} or more; "
            "add recordings, or choose another way to group them"
        )
    rng, splits = np.random.default_rng(seed), list[Split]()

    def folds_of(clips: np.ndarray, n: int) -> list[tuple[np.ndarray, np.ndarray]]:
        folds = grouped_folds(strata[clips], groups[clips], n, rng)
        return [(clips[rest], clips[fold]) for rest, fold in folds]

    while len(splits) < n_splits:
        for rest, test in folds_of(dealt, n_folds) if n_folds else [(dealt, np.arange(0))]:
            training, held = (rest, given) if len(given) else folds_of(rest, VALIDATION_FOLDS)[0]
            splits.append(Split(training, held, test))
    return splits[:n_splits]
