"""Features on disk, so that each variant is rendered once and its audio is never kept.

A table is a file of float16 rows, one for each frame: the features, then 0 or 1 for each class.
Its name is a hash of all that it depends on, so recipes, splits and studies share their tables.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from muda2.core.loading import get_audio
from muda2.core.recipe import Recipe
from muda2.core.record import builds
from muda2.core.recording import Recording
from muda2.core.seeding import Run
from muda2.corpus.outputs.receipts import digest
from muda2.files.atomic import write_bytes
from muda2.study.clips import NAMESPACE, Clip
from muda2.study.features import Features
from muda2.training import to_frames

ACTIVE_S = 0.25  # a timed tag is on in a patch if it is active for longer than this
_VALUE_BYTES = 2


@dataclass(frozen=True)
class Table:
    path: Path
    features: Features
    n_frames: int
    n_columns: int
    is_timed: bool

    def patch(self, start: int, n_frames: int) -> tuple[np.ndarray, np.ndarray]:
        """The (frames, values) from a frame on, and their labels. A short clip is repeated."""
        offset, n_values = start * self.n_columns * _VALUE_BYTES, self.features.n_values
        rows = np.fromfile(self.path, np.float16, n_frames * self.n_columns, offset=offset)
        rows = np.resize(rows, (n_frames, self.n_columns)).astype(np.float32)
        active_s = rows[:, n_values:].sum(0) * self.features.hop_s
        return rows[:, :n_values], active_s > (ACTIVE_S if self.is_timed else 0)

    def examples(self) -> tuple[np.ndarray, np.ndarray]:
        """The values and labels of each example: a patch if tags are timed, or else the clip."""
        starts, n_frames = [0], self.n_frames
        if self.is_timed:
            starts, n_frames = self.starts(), self.features.patch_frames
        values, labels = zip(*(self.patch(start, n_frames) for start in starts), strict=True)
        return np.array(values), np.array(labels)

    @property
    def last_start(self) -> int:
        return max(0, self.n_frames - self.features.patch_frames)

    def starts(self) -> list[int]:
        """The fewest evenly spaced patches that cover the clip."""
        count = math.ceil(self.n_frames / self.features.patch_frames)
        return np.linspace(0, self.last_start, count).astype(int).tolist()


@dataclass(frozen=True)
class Store:
    folder: Path
    features: Features
    classes: Sequence[str]
    plugin_digests: Sequence[str] = ()

    def tables(
        self, clip: Clip, is_timed: bool, runs: Sequence[tuple[Recipe, Run]]
    ) -> tuple[str, Table, list[list[Table]]]:
        """The hash of a clip's audio, its own table, and the tables of each run's outputs."""
        recording = clip.load()

        def table(variant: Recording) -> Table:
            clip.source.refuse_untrue_tag(recording, variant)
            return self._table(variant, digest(clip.tags), is_timed)

        variants = [list(map(table, recipe.walk(recording, run))) for recipe, run in runs]
        return recording.record["sources"][-1]["hash"], table(recording), variants

    def _table(self, recording: Recording, tags: str, is_timed: bool) -> Table:
        features, source = self.features, recording.record["sources"][-1]
        audio = source["hash"], source["sr"], source["n_samples"], recording.history
        code = builds()["muda2"], features.compute.__name__, self.plugin_digests
        key = digest([code, self.classes, tags, audio])
        path, n_columns = self.folder / key[:2] / key, features.n_values + len(self.classes)
        if not path.exists():
            jam = recording.to_jams()
            values = features.of(*get_audio(jam))
            rate, n_frames = 1 / features.hop_s, len(values)
            labels = to_frames(
                jam, NAMESPACE, frame_rate=rate, vocabulary=self.classes, n_frames=n_frames
            )
            write_bytes(path, np.hstack([values, labels]).astype(np.float16).tobytes())
        n_frames = path.stat().st_size // (n_columns * _VALUE_BYTES)
        return Table(path, features, n_frames, n_columns, is_timed)
