"""Cache features on disk, so that each variant is rendered once and its audio is never kept.

A file holds float16 rows, one for each frame: the features, then 0 or 1 for each class.
Its name is a hash of all that it depends on, so recipes, splits and studies share their files.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from muda2 import __version__
from muda2.core.recipe import Recipe
from muda2.core.seeding import DrawOptions
from muda2.corpus.outputs.receipts import digest
from muda2.files.atomic import write_bytes
from muda2.model import Recording
from muda2.study.clips import NAMESPACE, Clip
from muda2.study.features import FeatureKind
from muda2.training.frames import recording_to_frames

ACTIVE_S = 0.25  # a timed tag is on in a patch if it is active for longer than this
_VALUE_BYTES = 2


@dataclass(frozen=True)
class FeatureFile:
    """The features and labels of one clip, or of one variant of it."""

    path: Path
    features: FeatureKind
    n_frames: int
    n_columns: int
    is_timed: bool

    def patch(self, start: int, n_frames: int) -> tuple[np.ndarray, np.ndarray]:
        """Read (frames, values) from a frame on, and their labels. A short clip is repeated."""
        offset, n_values = start * self.n_columns * _VALUE_BYTES, self.features.n_values
        rows = np.fromfile(self.path, np.float16, n_frames * self.n_columns, offset=offset)
        rows = np.resize(rows, (n_frames, self.n_columns)).astype(np.float32)
        active_s = rows[:, n_values:].sum(0) * self.features.hop_s
        return rows[:, :n_values], active_s > (ACTIVE_S if self.is_timed else 0)

    def examples(self) -> tuple[np.ndarray, np.ndarray]:
        """Read the values and labels of each example: a patch if tags are timed, else the clip."""
        starts, n_frames = [0], self.n_frames
        if self.is_timed:
            starts, n_frames = self.starts(), self.features.patch_frames
        values, labels = zip(*(self.patch(start, n_frames) for start in starts), strict=True)
        return np.array(values), np.array(labels)

    @property
    def last_start(self) -> int:
        return max(0, self.n_frames - self.features.patch_frames)

    def starts(self) -> list[int]:
        """List the first frames of the fewest evenly spaced patches that cover the clip."""
        count = math.ceil(self.n_frames / self.features.patch_frames)
        return np.linspace(0, self.last_start, count).astype(int).tolist()


@dataclass(frozen=True)
class FeatureCache:
    folder: Path
    features: FeatureKind
    classes: Sequence[str]
    plugin_digests: Sequence[str] = ()

    def extract(
        self, clip: Clip, is_timed: bool, runs: Sequence[tuple[Recipe, DrawOptions]]
    ) -> tuple[str, FeatureFile, list[list[FeatureFile]]]:
        """Give the hash of a clip's audio, its own file, and the files of each run's outputs."""
        recording, tags = clip.load(), digest(clip.tags)
        source, features = recording.history.sources[-1], self.features
        code = __version__, features.compute.__name__, self.plugin_digests
        n_columns = features.n_values + len(self.classes)

        def file_of(variant: Recording) -> FeatureFile:
            clip.source.refuse_untrue_tag(recording, variant)
            steps = [entry.to_json() for entry in variant.history.entries]
            key = digest(
                [code, self.classes, tags, (source.hash, source.sr, source.n_samples, steps)]
            )
            if not (path := self.folder / key[:2] / key).exists():
                write_bytes(path, self._compute_rows(variant).tobytes())
            n_frames = path.stat().st_size // (n_columns * _VALUE_BYTES)
            return FeatureFile(path, features, n_frames, n_columns, is_timed)

        variants = [
            list(map(file_of, recipe.iter_outputs(recording, draw))) for recipe, draw in runs
        ]
        return source.hash, file_of(recording), variants

    def _compute_rows(self, recording: Recording) -> np.ndarray:
        values = self.features.extract(recording.mixture.y, recording.shape.sr)
        rate = 1 / self.features.hop_s
        labels = recording_to_frames(
            recording, NAMESPACE, frame_rate=rate, vocabulary=self.classes, n_frames=len(values)
        )
        return np.hstack([values, labels]).astype(np.float16)
