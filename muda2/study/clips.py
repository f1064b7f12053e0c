"""A corpus as a study sees it: recordings with tags, each in a group that no split divides."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from muda2.corpus.inputs.source import Source
from muda2.labels import LabelTable
from muda2.labels.values import tag_key
from muda2.model import LoadOptions, Recording

NAMESPACE = "tag_open"

type TimedTag = tuple[float, float, str]  # start and duration in s, both 0 for the whole track


@dataclass(frozen=True)
class Clip:
    source: Source
    group: str
    tags: Sequence[TimedTag]
    is_validation: bool = False  # whether its corpus says so

    @property
    def classes(self) -> set[str]:
        return {tag_key(name) for _, _, name in self.tags}

    def load(self) -> Recording:
        """Load the mixture as mono, with these tags as its only labels."""
        tags = LabelTable.from_columns(NAMESPACE, *zip(*sorted(self.tags), strict=True))
        return replace(self.source.load(LoadOptions(mono=True)), labels=[tags], stems={})


@dataclass(frozen=True)
class Corpus:
    """The clips that `read_corpus` found, with the corpus's own test set if it has one."""

    name: str
    clips: Sequence[Clip]
    published_test: Sequence[Clip] = ()
    n_classes: int | None = None  # how many of its classes the corpus's own protocol models

    @cached_property
    def is_timed(self) -> bool:
        """Whether tags come and go. Each patch is then an example; otherwise each clip is."""
        return any(start or duration for clip in self.clips for start, duration, _ in clip.tags)

    @cached_property
    def is_multi_label(self) -> bool:
        return self.is_timed or any(len(clip.classes) > 1 for clip in self.clips)

    def commonest_classes(self, n: int | None) -> list[str]:
        """List the `n` classes that are in the most groups, or all, in alphabetical order."""
        groups = defaultdict(set)
        for clip in self.clips:
            for name in clip.classes:
                groups[name].add(clip.group)
        return sorted(sorted(groups, key=lambda name: (-len(groups[name]), name))[:n])

    def with_classes(self, classes: Sequence[str]) -> Corpus:
        """Keep only the clips that have one of these classes."""
        return replace(self, clips=[c for c in self.clips if c.classes.intersection(classes)])

    def strata(self) -> np.ndarray:
        """Number each clip's class; all get the same number if a clip can have several."""
        names = ["" if self.is_multi_label else min(clip.classes) for clip in self.clips]
        return np.unique(names, return_inverse=True)[1]
