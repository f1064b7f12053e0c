"""Everything that a study trains and tests on, as feature tables.

Recipes deform the corpus's clips, and a variant is only ever looked up by its clip, so it is in
the training part exactly when its clip is. Other test sets are never deformed.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from muda2.core.recipe import Recipe
from muda2.core.seeding import Run
from muda2.corpus.inputs.leaks import refuse_mixing_into_training
from muda2.corpus.workers.runner import Runner
from muda2.errors import InputError, ParameterError
from muda2.study.clips import Corpus
from muda2.study.learner import Lesson
from muda2.study.splits import Split, joined_groups
from muda2.study.store import Store, Table

NONE, CHANCE = "none", "chance"
VALIDATION, HELD_OUT = "validation", "held-out"

Progress = Callable[[str, int, int], None]  # the stage, how much of it is done, and its total


@dataclass(frozen=True)
class Prepared:
    """One corpus. Each list has an item for each clip."""

    hashes: Sequence[str]
    originals: Sequence[Table]
    variants: Mapping[str, Sequence[Sequence[Table]]]  # by recipe, the original first
    degraded: Mapping[str, Sequence[Table]]


@dataclass(frozen=True)
class Material:
    corpus: Prepared
    groups: np.ndarray
    tests: Mapping[str, Prepared]

    def lesson(self, recipe: str, split: Split, seed: int) -> Lesson:
        variants = [self.corpus.variants[recipe][clip] for clip in split.training]
        validation = [self.corpus.originals[clip] for clip in split.validation]
        return Lesson(variants, self.groups[split.training], validation, seed)

    def test_sets(self, split: Split) -> dict[str, list[Table]]:
        """The main test set first, then its degraded copies, then the others."""
        parts = [(HELD_OUT, self.corpus, split.test.tolist())] if len(split.test) else []
        parts += [(name, test, range(len(test.hashes))) for name, test in self.tests.items()]
        sets = {}
        for name, prepared, clips in parts:
            sets[name] = [prepared.originals[clip] for clip in clips]
            for degradation, tables in prepared.degraded.items():
                sets[f"{name}, {degradation}"] = [tables[clip] for clip in clips]
        return sets


@dataclass(frozen=True)
class Preparer:
    store: Store
    recipes: Mapping[str, Recipe]
    degradations: Mapping[str, Recipe]
    seed: int
    runner: Runner
    progress: Progress

    def material(self, corpus: Corpus, tests: Sequence[Corpus], holds_out: bool) -> Material:
        """The main test set is the held-out part or, if there is none, the first of `tests`."""
        self._refuse_mixing_in([corpus, *tests])
        prepared = self._prepared(corpus, self.recipes, self.degradations if holds_out else {})
        trained_on, others = set(prepared.hashes), dict[str, Prepared]()
        for test in tests:
            if test.name in (VALIDATION, HELD_OUT, *others):
                raise ParameterError(f"{test.name}: another test set has this name; rename one")
            is_main = not holds_out and not others
            others[test.name] = self._prepared(test, {}, self.degradations if is_main else {})
            for clip, sample_hash in zip(test.clips, others[test.name].hashes, strict=True):
                if sample_hash in trained_on:
                    raise InputError(
                        f"{clip.source.audio}: its audio is in the training corpus too; "
                        "remove it from one of them"
                    )
        groups = joined_groups([clip.group for clip in corpus.clips], prepared.hashes)
        return Material(prepared, groups, others)

    def _prepared(
        self, corpus: Corpus, recipes: Mapping[str, Recipe], degradations: Mapping[str, Recipe]
    ) -> Prepared:
        runs = [(recipe, Run(self.seed)) for recipe in recipes.values()]
        runs += [(recipe, Run(f"test {self.seed}", one=True)) for recipe in degradations.values()]
        runner = replace(self.runner, progress=partial(self.progress, f"Features of {corpus.name}"))
        task = partial(self.store.tables, is_timed=corpus.is_timed, runs=runs)
        names, results = [clip.source.audio for clip in corpus.clips], {}
        for index, result, error in runner.run(task, corpus.clips, names):
            if error:
                raise InputError(error)
            results[index] = result
        hashes, originals, outputs = zip(*(results[i] for i in sorted(results)), strict=True)
        by_run = iter(zip(*outputs, strict=True))
        variants = {NONE: [[original] for original in originals]}
        for name in recipes:  # A recipe's unchanged copy is the original's table again.
            pairs = zip(originals, next(by_run), strict=True)
            variants[name] = [list(dict.fromkeys([first, *others])) for first, others in pairs]
        degraded = {name: [tables[0] for tables in next(by_run)] for name in degradations}
        return Prepared(hashes, originals, variants, degraded)

    def _refuse_mixing_in(self, corpora: Sequence[Corpus]) -> None:
        """Refuse recipes that draw on test audio. Any clip may be tested or validated on."""
        sources = [clip.source for corpus in corpora for clip in corpus.clips]
        for recipe in self.recipes.values():
            refuse_mixing_into_training(recipe, sources)
