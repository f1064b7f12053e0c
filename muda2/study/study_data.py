"""Everything that a study trains and tests on, as files of features.

Recipes deform the corpus's clips, and a variant is only ever looked up by its clip, so it is in
the training part exactly when its clip is. Other test sets are never deformed.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from muda2.core.recipe import Recipe
from muda2.core.seeding import DrawOptions
from muda2.corpus.inputs.leaks import refuse_mixing_into_training
from muda2.corpus.workers.runner import Runner
from muda2.errors import InputError, ParameterError
from muda2.study.clips import Corpus
from muda2.study.feature_cache import FeatureCache, FeatureFile
from muda2.study.learner import TrainingSet
from muda2.study.splits import SplitIndices, number_groups

NONE, CHANCE = "none", "chance"
VALIDATION, HELD_OUT = "validation", "held-out"

StageProgress = Callable[[str, int, int], None]  # the stage, how much of it is done, and its total


@dataclass(frozen=True)
class CorpusFeatures:
    """The features of one corpus. Each list has an item for each clip."""

    hashes: Sequence[str]
    originals: Sequence[FeatureFile]
    variants: Mapping[str, Sequence[Sequence[FeatureFile]]]  # by recipe, the original first
    degraded: Mapping[str, Sequence[FeatureFile]]


@dataclass(frozen=True)
class StudyData:
    """The features of the corpus and of the other test sets, and each clip's group."""

    corpus: CorpusFeatures
    groups: np.ndarray
    tests: Mapping[str, CorpusFeatures]

    def training_set(self, recipe: str, split: SplitIndices, seed: int) -> TrainingSet:
        variants = [self.corpus.variants[recipe][clip] for clip in split.training]
        validation = [self.corpus.originals[clip] for clip in split.validation]
        return TrainingSet(variants, self.groups[split.training], validation, seed)

    def test_sets(self, split: SplitIndices) -> dict[str, list[FeatureFile]]:
        """List the main test set first, then its degraded copies, then the others."""
        parts = [(HELD_OUT, self.corpus, split.test.tolist())] if len(split.test) else []
        parts += [(name, test, range(len(test.hashes))) for name, test in self.tests.items()]
        sets = {}
        for name, features, clips in parts:
            sets[name] = [features.originals[clip] for clip in clips]
            for degradation, files in features.degraded.items():
                sets[f"{name}, {degradation}"] = [files[clip] for clip in clips]
        return sets


@dataclass(frozen=True)
class FeatureExtractor:
    """Computes the features of every clip and of its variants, in the runner's workers."""

    feature_cache: FeatureCache
    recipes: Mapping[str, Recipe]
    degradations: Mapping[str, Recipe]
    seed: int
    runner: Runner
    progress: StageProgress

    def extract(self, corpus: Corpus, tests: Sequence[Corpus], holds_out: bool) -> StudyData:
        """Extract all features. The main test set is the held-out part, or else `tests[0]`."""
        # Any clip may be tested or validated on, so no recipe may mix one in.
        sources = [clip.source for each in (corpus, *tests) for clip in each.clips]
        for recipe in self.recipes.values():
            refuse_mixing_into_training(recipe, sources)
        features = self._extract_corpus(
            corpus, self.recipes, self.degradations if holds_out else {}
        )
        trained_on, others = set(features.hashes), dict[str, CorpusFeatures]()
        for test in tests:
            if test.name in (VALIDATION, HELD_OUT, *others):
                raise ParameterError(f"{test.name}: another test set has this name; rename one")
            is_main = not holds_out and not others
            others[test.name] = self._extract_corpus(test, {}, self.degradations if is_main else {})
            for clip, sample_hash in zip(test.clips, others[test.name].hashes, strict=True):
                if sample_hash in trained_on:
                    raise InputError(
                        f"{clip.source.audio}: its audio is in the training corpus too; "
                        "remove it from one of them"
                    )
        groups = number_groups([clip.group for clip in corpus.clips], features.hashes)
        return StudyData(features, groups, others)

    def _extract_corpus(
        self, corpus: Corpus, recipes: Mapping[str, Recipe], degradations: Mapping[str, Recipe]
    ) -> CorpusFeatures:
        runs = [(recipe, DrawOptions(self.seed)) for recipe in recipes.values()]
        runs += [
            (recipe, DrawOptions(f"test {self.seed}", one=True)) for recipe in degradations.values()
        ]
        runner = replace(self.runner, progress=partial(self.progress, f"Features of {corpus.name}"))
        task = partial(self.feature_cache.extract, is_timed=corpus.is_timed, runs=runs)
        names, results = [clip.source.audio for clip in corpus.clips], {}
        for index, result, error in runner.run(task, corpus.clips, names):
            if error:
                raise InputError(error)
            results[index] = result
        hashes, originals, outputs = zip(*(results[i] for i in sorted(results)), strict=True)
        by_run = iter(zip(*outputs, strict=True))
        variants = {NONE: [[original] for original in originals]}
        for name in recipes:  # A recipe's unchanged copy is the original's file again.
            pairs = zip(originals, next(by_run), strict=True)
            variants[name] = [list(dict.fromkeys([first, *others])) for first, others in pairs]
        degraded = {name: [files[0] for files in next(by_run)] for name in degradations}
        return CorpusFeatures(hashes, originals, variants, degraded)
