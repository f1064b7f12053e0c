"""Everything that a study trains and tests on, as cached files of features.

Each variant is rendered once, and its audio is never kept. Its file holds float16 rows, one for
each frame: the features, then 0 or 1 for each class. The file's name is a hash of all that it
depends on, so recipes, splits and studies share their files.

A variant is only ever looked up by its clip, so it is in the training part exactly when its clip
is. Recipes never deform the other test sets.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from muda2 import __version__
from muda2.core.recipe import Recipe
from muda2.core.seeding import DrawOptions
from muda2.corpus.inputs.leaks import refuse_mixing_into_training
from muda2.corpus.outputs.receipts import digest
from muda2.corpus.outputs.recipe_files import parts_of
from muda2.corpus.workers.runner import Runner
from muda2.deformers.remix import Remix
from muda2.deformers.stems import PerStem
from muda2.errors import InputError, ParameterError
from muda2.files.atomic import write_bytes
from muda2.model import Recording
from muda2.study.clips import NAMESPACE, Clip, Corpus
from muda2.study.features import FeatureKind
from muda2.study.splits import SplitIndices, merge_groups
from muda2.training.frames import Frames

NONE, CHANCE = "none", "chance"
VALIDATION, HELD_OUT = "validation", "held-out"
ACTIVE_S = 0.25  # a timed tag is on in a patch if it is active for longer than this
_VALUE_BYTES = 2

type StageProgress = Callable[[str, int, int], None]  # a stage, how much is done, and its total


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
        stored = np.fromfile(self.path, np.float16, n_frames * self.n_columns, offset=offset)
        rows = np.resize(stored, (n_frames, self.n_columns)).astype(np.float32)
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


class ClipFeatures(NamedTuple):
    audio_hash: str
    original: FeatureFile
    variants: Mapping[str, list[FeatureFile]]  # by recipe, the original first
    degraded: Mapping[str, FeatureFile]


class TrainingSet(NamedTuple):
    """All that a model may see while it is trained."""

    variants: Sequence[list[FeatureFile]]  # of each training clip, the original first
    groups: np.ndarray  # of each training clip
    validation: list[FeatureFile]
    seed: int


@dataclass(frozen=True)
class StudyData:
    """The features and group of each clip of the corpus, and the features of other test sets."""

    clips: Sequence[ClipFeatures]
    groups: np.ndarray
    tests: Mapping[str, Sequence[ClipFeatures]]

    def training_set(self, recipe: str, split: SplitIndices, seed: int) -> TrainingSet:
        variants = [self.clips[i].variants[recipe] for i in split.training]
        validation = [self.clips[i].original for i in split.validation]
        return TrainingSet(variants, self.groups[split.training], validation, seed)

    def test_sets(self, split: SplitIndices) -> dict[str, list[FeatureFile]]:
        """List the main test set first, then its degraded copies, then the others."""
        sets: dict[str, list[FeatureFile]] = {}
        for name, clips in {HELD_OUT: [self.clips[i] for i in split.test], **self.tests}.items():
            for clip in clips:
                sets.setdefault(name, []).append(clip.original)
                for degradation, file in clip.degraded.items():
                    sets.setdefault(f"{name}, {degradation}", []).append(file)
        return sets


@dataclass(frozen=True)
class FeatureExtractor:
    """Gives the files of a clip and of its variants, and computes those that `folder` lacks."""

    folder: Path
    features: FeatureKind
    classes: Sequence[str]
    recipes: Mapping[str, Recipe]
    degradations: Mapping[str, Recipe]
    seed: int = 0
    plugin_digests: Sequence[str] = ()

    def extract(self, clip: Clip, is_timed: bool) -> ClipFeatures:
        recording = clip.load()
        source = recording.history.sources[-1]
        code = __version__, self.features.compute.__name__, self.plugin_digests
        n_columns = self.features.n_values + len(self.classes)

        def file_of(variant: Recording) -> FeatureFile:
            clip.source.refuse_untrue_tag(recording, variant)
            steps = [entry.to_json() for entry in variant.history.entries]
            audio = source.hash, source.sr, source.n_samples, steps
            key = digest([code, self.classes, digest(clip.tags), audio])
            if not (path := self.folder / key[:2] / key).exists():
                write_bytes(path, self._compute_rows(variant).tobytes())
            n_frames = path.stat().st_size // (n_columns * _VALUE_BYTES)
            return FeatureFile(path, self.features, n_frames, n_columns, is_timed)

        original = file_of(recording)
        variants, degraded = {NONE: [original]}, {}
        for name, recipe in self.recipes.items():  # An unchanged copy is the original again.
            files = map(file_of, recipe.iter_outputs(recording, DrawOptions(self.seed)))
            variants[name] = list(dict.fromkeys([original, *files]))
        for name, recipe in self.degradations.items():
            one_draw = DrawOptions(f"test {self.seed}", one=True)
            degraded[name] = file_of(recipe.first_output(recording, one_draw))
        return ClipFeatures(source.hash, original, variants, degraded)

    def _compute_rows(self, recording: Recording) -> np.ndarray:
        values = self.features.extract(recording.mixture.y, recording.shape.sr)
        rate, n_frames = 1 / self.features.hop_s, len(values)
        frames = Frames(NAMESPACE, frame_rate=rate, vocabulary=self.classes, n_frames=n_frames)
        labels = frames.encode(recording)
        return np.hstack([values, labels]).astype(np.float16)


def extract_study_data(
    corpus: Corpus,
    tests: Sequence[Corpus],
    holds_out: bool,
    extractor: FeatureExtractor,
    runner: Runner,
    progress: StageProgress,
) -> StudyData:
    """Extract all features. The main test set is the held-out part, or else `tests[0]`."""
    main_test = corpus if holds_out else tests[0]

    def extract(part: Corpus) -> list[ClipFeatures]:
        recipes = extractor.recipes if part is corpus else {}
        degradations = extractor.degradations if part is main_test else {}
        own = replace(extractor, recipes=recipes, degradations=degradations)
        task = partial(own.extract, is_timed=part.is_timed)
        reporting = replace(runner, progress=partial(progress, f"Features of {part.name}"))
        names, results = [clip.source.audio for clip in part.clips], {}
        for index, result, error in reporting.run(task, part.clips, names):
            if error:
                raise InputError(error)
            results[index] = result
        return [results[index] for index in sorted(results)]

    # Any clip may be tested or validated on, so no recipe may mix one in.
    sources = [clip.source for part in (corpus, *tests) for clip in part.clips]
    for part in parts_of([extractor.recipes, extractor.degradations]):
        if isinstance(part, PerStem | Remix):
            raise ParameterError(
                f"a study hears mixtures alone, and {type(part).__name__} needs stems; take it out"
            )
    for recipe in extractor.recipes.values():
        refuse_mixing_into_training(recipe, sources)
    clips, others = extract(corpus), dict[str, list[ClipFeatures]]()
    trained_on = {clip.audio_hash for clip in clips}
    for test in tests:
        if test.name in (VALIDATION, HELD_OUT, *others):
            raise ParameterError(f"{test.name}: another test set has this name; rename one")
        others[test.name] = extract(test)
        for clip, features in zip(test.clips, others[test.name], strict=True):
            if features.audio_hash in trained_on:
                raise InputError(
                    f"{clip.source.audio}: its audio is in the training corpus too; "
                    "remove it from one of them"
                )
    # Groups that hold the same audio get the same number.
    names = [clip.group for clip in corpus.clips]
    sets = merge_groups(names, [[clip.audio_hash] for clip in clips])
    groups = np.unique([sets[name] for name in names], return_inverse=True)[1]
    return StudyData(clips, groups, others)
