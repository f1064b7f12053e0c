"""Follow a corpus's own splits, and its columns that say which clips are one recording."""

import logging
import re
from collections.abc import Sequence
from dataclasses import replace

from muda2.arguments import AnyPath
from muda2.corpus.inputs.splits import TEST, TRAIN, VALIDATION, SplitColumns, plain_columns
from muda2.errors import InputError
from muda2.study.clips import Clip
from muda2.study.splits import FEWEST_GROUPS, merge_groups

log = logging.getLogger("muda2")

_RECORDING_COLUMN = re.compile(r"(user\.)?(group|source|track|song|recording)([ _-]?id)?")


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
        others = VALIDATION if VALIDATION in roles else None
        roles = [
            TRAIN if role == others or (not others and role != TEST) else role for role in roles
        ]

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
