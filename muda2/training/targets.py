"""Turn an output straight into a dict of arrays, which torch's own collation stacks."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from muda2.core.combinators import ByLabel
from muda2.core.recipe import Recipe, is_built_in
from muda2.corpus.outputs.recipe_files import parts_of
from muda2.deformers import Remix
from muda2.errors import ParameterError, naming
from muda2.labels import LabelTable, kind_of
from muda2.labels.stems import namesake
from muda2.labels.table import unite
from muda2.model import Recording
from muda2.training.frames import Frames

AUDIO, STEMS = "audio", "stems"


class Targets:
    """The `frames` of each item, by name, and the stems in the order of `stem_names`."""

    def __init__(self, frames: Any, recipe: Recipe | None, stem_names: Sequence[str]) -> None:
        if not isinstance(frames, Mapping) or not all(type(f) is Frames for f in frames.values()):
            raise ParameterError("targets must be a dict of muda2.Frames by name")
        if taken := frames.keys() & {AUDIO, STEMS}:
            raise ParameterError(f"an item has its own {taken.pop()!r}; rename that target")
        for name, each in frames.items():
            if each.stem is not None and not namesake(each.stem, stem_names):
                known = ", ".join(stem_names) or "none"
                raise ParameterError(f"the target {name!r} names no stem; there are {known:.300}")
        self.frames, self.stem_names = dict(frames), stem_names
        self._recipe_types = {type(part) for part in parts_of(recipe)}
        self._matches = any(isinstance(part, Remix) and part.match for part in parts_of(recipe))

    def reduce(self, labels: Recording) -> Recording:
        """Keep only what an item can depend on. Other labels are neither moved nor refused."""
        if not all(map(is_built_in, self._recipe_types)):  # A custom deformer may read any.
            return labels
        groups = defaultdict[object, list[LabelTable]](list)
        for table in labels.labels:
            users = [each for each in self.frames.values() if each.namespace == table.namespace]
            if users and kind_of(table.namespace).has_attack and all(map(_merges_notes, users)):
                groups[table.namespace, str(table.marks.get("stem"))].append(table)
            elif users or self._steers_recipe(table):
                groups[table].append(table)
        tables = [key if isinstance(key, LabelTable) else unite(own) for key, own in groups.items()]
        return labels.with_labels(tables)

    def _steers_recipe(self, table: LabelTable) -> bool:
        kind, types = kind_of(table.namespace).name, self._recipe_types
        is_matched = kind == "beats" or table.namespace == "key_mode"
        return (ByLabel in types and kind == "tags") or (self._matches and is_matched)

    def item(self, output: Recording, source: Sequence[LabelTable]) -> dict[str, np.ndarray]:
        item = {}
        for name, frames in self.frames.items():
            with naming(f"the target {name!r}"):
                item[name] = frames.encode(output, source)
        if self.stem_names:
            item[STEMS] = np.zeros((len(self.stem_names), *output.shape.axes), np.float32)
            for name, row in zip(self.stem_names, item[STEMS], strict=True):
                if own := namesake(name, output.stems):
                    row[:] = output.stems[own].y
        return {AUDIO: output.take_samples()} | item


def _merges_notes(frames: Frames) -> bool:
    """Tell whether one table of all the notes, which is quicker to move, gives the same frames."""
    return frames.select is None and frames.form not in ("velocity", "pedal")
