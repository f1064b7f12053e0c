"""Run a study: train under each recipe and under none, on each split, and compare."""

import io
import logging
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from muda2.arguments import AnyPath, as_list
from muda2.core.recipe import Recipe
from muda2.corpus.outputs.receipts import digest
from muda2.corpus.workers.plugins import load_plugins
from muda2.corpus.workers.runner import Runner
from muda2.errors import InputError, ParameterError
from muda2.files.atomic import write_bytes
from muda2.recipes import built_in_recipes, load_recipe
from muda2.recipes.documents import NOISE_PLACEHOLDER
from muda2.report import require_extra
from muda2.study.clips import Corpus
from muda2.study.layouts import read_corpus
from muda2.study.metrics import Predictions
from muda2.study.models import Learner, build_learner, choose_protocol
from muda2.study.result_files import FILES, write_study
from muda2.study.results import AllPredictions, Study, summarize
from muda2.study.splits import SplitIndices, make_splits
from muda2.study.study_data import (
    CHANCE,
    NONE,
    VALIDATION,
    FeatureExtractor,
    StageProgress,
    StudyData,
    extract_study_data,
)

log = logging.getLogger("muda2")

RUNS = "runs"  # the folder of predictions, which also marks a folder as a study's

type Recipes = Any  # a name, a file or a deformer; a list of them; or a mapping of them by name


def run_study(
    corpus: Corpus | AnyPath,
    model: Any,
    recipes: Recipes,
    out: AnyPath,
    *,
    tests: Iterable[Corpus] = (),
    degradations: Recipes = (),
    noise: AnyPath | None = None,
    n_classes: int | None = None,
    like: str | None = None,
    splits: int | None = None,
    updates: int | None = None,
    learning_rate: float | None = None,
    width: float = 1.0,
    seed: int = 0,
    cache: AnyPath | None = None,
    workers: int | None = None,
    plugins: AnyPath | Iterable[AnyPath] = (),
    progress: StageProgress = lambda stage, done, total: None,
) -> Study:
    """Measure what each recipe does for each class, and write the tables and a page to `out`.

    Called again, it reuses every feature file and trained run whose inputs are unchanged.

    Parameters
    ----------
    corpus
        From `read_corpus`, or a path for it to read.
    model
        A name from `build_model`, a scikit-learn classifier, or a torch module that gives logits.
    recipes, degradations
        To augment the training part with, and to spoil copies of the test part with. Each is a
        recipe, its name or its file; a list of those; or a dict of them by name.
    out
        The folder to write to.
    tests
        Other corpora to test on.
    noise
        Backgrounds for the recipes that say ``files: $noise``.
    n_classes
        Model only this many of the commonest classes.
    like
        The built-in model whose features and settings a model of your own gets.
    splits, updates, learning_rate, width
        By default, those of the model's protocol.
    seed
        For the splits, the recipes and the training.
    cache
        Where features go, for studies to share; by default ``out/features``.
    workers
        Processes that compute features; by default one a core, and with 0 this one.
    plugins
        Modules or .py files that define custom deformers.
    progress
        Called with the name of a stage, how much of it is done, and its total.

    Returns
    -------
    Study
        The tables, and the recipe that they suggest.

    Examples
    --------
    >>> import muda2, soundfile
    >>> from sklearn.linear_model import LogisticRegression
    >>> for name, wave in {"sine": np.sin, "square": lambda x: np.sign(np.sin(x))}.items():
    ...     Path("tones", name).mkdir(parents=True)
    ...     for hz in range(200, 500, 50):
    ...         y = wave(2 * np.pi * hz * np.arange(4000) / 16000) / 2
    ...         soundfile.write(f"tones/{name}/{hz}.wav", y, 16000)
    >>> corpus, noise = read_corpus("tones", "folders"), muda2.deformers.ColoredNoise()
    >>> study = run_study(corpus, LogisticRegression(), noise, "study", splits=2, workers=0)
    >>> list(study.scores.recipe.unique())
    ['chance', 'none', 'ColoredNoise']
    """
    require_extra("study", "sklearn")
    if not isinstance(seed, int) or not 0 <= seed < 2**31:
        raise ParameterError(
            f"the seed must be a whole number from 0 to 2**31 - 1, not {seed!r:.60}"
        )
    runner = Runner(workers, plugins=load_plugins(as_list(plugins)))
    protocol = choose_protocol(
        model, like, splits=splits, updates=updates, learning_rate=learning_rate
    )
    recipes, degradations = _load_recipes(noise, recipes, degradations)
    corpus = corpus if isinstance(corpus, Corpus) else read_corpus(corpus)
    classes = corpus.commonest_classes(n_classes or corpus.n_classes)
    if len(classes) < 2 or (n_classes is not None and n_classes < 2):
        raise InputError(f"{corpus.name}: a study needs two classes or more; check the layout")
    corpus, tests = _with_test_sets(corpus, tests, classes)
    learner = build_learner(model, protocol, len(classes), width, corpus.is_multi_label)
    n_folds = protocol.n_folds if protocol.tests_on_folds or not corpus.published_test else None

    out = Path(out)
    if not (out / RUNS).is_dir() and (taken := [name for name in FILES if (out / name).exists()]):
        raise InputError(f"{out / taken[0]}: the study would write over it; choose another folder")
    folder, digests = Path(cache or out / "features"), [each.digest for each in runner.plugins]
    extractor = FeatureExtractor(
        folder.absolute(), protocol.features, classes, recipes, degradations, seed, digests
    )
    data = extract_study_data(corpus, tests, n_folds is not None, extractor, runner, progress)
    is_validation = [clip.is_validation for clip in corpus.clips]
    parts = make_splits(corpus.strata(), data.groups, n_folds, protocol.splits, seed, is_validation)
    predictions = _train_and_predict(learner, data, parts, seed, out / RUNS, progress)

    settings: dict[str, Any] = {"model": model if isinstance(model, str) else type(model).__name__}
    settings |= {"clips": len(corpus.clips), "groups": len(set(data.groups))}
    settings |= {"classes": len(classes), "splits": len(parts), "seed": seed}
    if hasattr(learner, "updates"):
        settings |= {"width": width, "updates": protocol.updates}
        settings |= {"learning rate": protocol.learning_rate}
    study = summarize(predictions, classes, learner.rules, parts, recipes)
    write_study(study, corpus, parts, settings, None if noise is None else Path(noise), out)
    return study


def _load_recipes(noise: AnyPath | None, *requests: Recipes) -> list[dict[str, Recipe]]:
    """Load each request's recipes, by name. The noise goes to those that ask for it."""
    loaded, is_noise_used = [], False
    for request in requests:
        recipes: dict[str, Recipe] = {}
        for name, item in _name_recipes(request):
            if name in (CHANCE, NONE, *recipes):
                raise ParameterError(f"the name {name!r:.60} is taken; rename that recipe")
            recipes[name] = load_recipe(item)
            if noise is not None and isinstance(item, str | Path):
                path = Path(item) if Path(item).is_file() else built_in_recipes()[str(item).lower()]
                if NOISE_PLACEHOLDER.encode() in path.read_bytes():
                    recipes[name], is_noise_used = load_recipe(item, noise=noise), True
        loaded.append(recipes)
    if noise is not None and not is_noise_used:
        raise ParameterError(f"no recipe has `files: {NOISE_PLACEHOLDER}`; leave the noise out")
    return loaded


def _name_recipes(request: Recipes) -> list[tuple[str, Any]]:
    if isinstance(request, Mapping):
        return list(request.items())
    items = [request] if isinstance(request, str | Path | Recipe) else request
    return [
        (Path(item).stem if isinstance(item, str | Path) else type(item).__name__, item)
        for item in items
        if item != NONE  # The baseline is always run.
    ]


def _with_test_sets(
    corpus: Corpus, others: Iterable[Corpus], classes: list[str]
) -> tuple[Corpus, list[Corpus]]:
    """Cut the corpus, its own test set and the others down to the clips of these classes."""
    published = [Corpus("published test", corpus.published_test)] if corpus.published_test else []
    whole = [replace(test, clips=[*test.clips, *test.published_test]) for test in others]
    kept = []
    for full in [corpus, *published, *whole]:
        kept.append(full.with_classes(classes))
        if not kept[-1].clips:
            raise InputError(f"{full.name}: no clip is of the classes {', '.join(classes):.200}")
        if n_lost := len(full.clips) - len(kept[-1].clips):
            log.warning("%s: %d clips are of other classes, and are left out", full.name, n_lost)
    return kept[0], kept[1:]


def _train_and_predict(
    learner: Learner,
    data: StudyData,
    splits: list[SplitIndices],
    seed: int,
    folder: Path,
    progress: StageProgress,
) -> AllPredictions:
    """Train on each split under each recipe, unless `folder` has those predictions already."""
    predictions: AllPredictions = {recipe: [] for recipe in data.clips[0].variants}
    jobs = list(product(range(len(splits)), predictions))
    for done, (index, recipe) in enumerate(jobs):

        def advance(share: float, done: int = done) -> None:
            progress("Training", int(100 * (done + share)), 100 * len(jobs))

        training_set = data.training_set(recipe, splits[index], seed + index)
        sets = {VALIDATION: training_set.validation} | data.test_sets(splits[index])
        files = [[f.path.name for f in part] for part in (*training_set.variants, *sets.values())]
        key = digest([learner.identity, training_set.seed, training_set.groups.tolist(), files])
        if not (path := folder / f"{key}.npz").exists():
            log.info("training %d of %d: split %d, %s", done + 1, len(jobs), index + 1, recipe)
            predict, file = learner.fit(training_set, advance), io.BytesIO()
            np.savez_compressed(file, *(array for part in sets.values() for array in predict(part)))
            write_bytes(path, file.getvalue())
        with np.load(path) as saved:
            arrays = iter(saved.values())
            by_set = {name: Predictions(next(arrays), next(arrays)) for name in sets}
        predictions[recipe].append(by_set)
        advance(1)
    return {CHANCE: list(_chance_predictions(data, splits, predictions[NONE]))} | predictions


def _chance_predictions(
    data: StudyData, splits: list[SplitIndices], runs: list[dict[str, Predictions]]
) -> Iterator[dict[str, Predictions]]:
    """Predict each class's share of the training examples, whatever the audio."""
    labels = [clip.original.examples()[1] for clip in data.clips]
    for split, sets in zip(splits, runs, strict=True):
        shares = np.concatenate([labels[clip] for clip in split.training]).mean(0)
        yield {
            name: Predictions(truth, np.broadcast_to(shares, truth.shape))
            for name, (truth, _) in sets.items()
        }
