"""Recipes made of recipes. They nest freely, and leave no entry of their own in a history."""

import math
from collections import Counter, deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from muda2.arguments import is_number
from muda2.core.recipe import Recipe
from muda2.core.seeding import DrawOptions
from muda2.errors import ParameterError
from muda2.labels import kind_of
from muda2.labels.stems import owner_of
from muda2.labels.values import tag_key
from muda2.model import Recording
from muda2.model.history import refuse_too_many_steps

Steps = Iterable[Recipe | tuple[str, Recipe]] | Mapping[str, Recipe]
NamedSteps = Sequence[tuple[str, Recipe]]


class Group(Recipe, abstract=True):
    """Named steps. A step's draws depend on its name, which by default is that of its class."""

    def __init__(self, steps: Steps) -> None:
        owner = type(self).__name__
        listed: Any = steps.items() if isinstance(steps, Mapping) else steps
        if not isinstance(listed, Iterable) or not (listed := list(listed)):
            raise ParameterError(f"{owner} needs a list of deformers or of (name, deformer) pairs")
        self.steps: list[tuple[str, Recipe]] = []
        seen: Counter[str] = Counter()
        for item in listed:
            if isinstance(item, list | tuple) and len(item) == 2 and isinstance(item[0], str):
                name, recipe = item
            else:
                recipe, name = item, type(item).__name__
                seen[name] += 1
                name += f" {seen[name]}" if seen[name] > 1 else ""
            self.steps.append((name, check_recipe(recipe, owner)))
        if repeated := [
            name for name, n in Counter(name for name, _ in self.steps).items() if n > 1
        ]:
            raise ParameterError(f"{owner}: two steps are named {repeated[0]!r}; rename one")

    def _counts(self, recording: Recording) -> list[int]:
        return [recipe.n_outputs(recording) for _, recipe in self.steps]

    def _one_of(
        self, recording: Recording, options: DrawOptions, weights: Sequence[float]
    ) -> Iterator[Recording]:
        edges = np.cumsum(np.array(weights, float))
        chance = options.chooser(recording.seed_path).random() * edges[-1]
        name, recipe = self.steps[min(int(np.searchsorted(edges, chance, "right")), len(edges) - 1)]
        return recipe.iter_outputs(recording.in_branch(name), options)


class Pipeline(Group):
    """Apply each step to every output of the step before: every combination.

    Parameters
    ----------
    steps
        Deformers, or ``(name, deformer)`` pairs.

    Examples
    --------
    >>> from muda2 import augment, deformers as d
    >>> augment([1.0], 8000, Pipeline([d.Gain(20), d.PolarityInversion()])).y.tolist()
    [-10.0]
    """

    def __init__(self, steps: Steps) -> None:
        super().__init__(steps)
        self.fewest_steps = sum(step.fewest_steps for _, step in self.steps)
        refuse_too_many_steps(self.fewest_steps)

    def iter_outputs(self, recording: Recording, options: DrawOptions) -> Iterator[Recording]:
        return chain_steps(self.steps, recording, options)

    def n_outputs(self, recording: Recording) -> int:
        return math.prod(self._counts(recording))


class Union(Group):
    """Apply each step to the input on its own, and yield their outputs in turn.

    Parameters
    ----------
    steps
        Deformers, or ``(name, deformer)`` pairs.

    Examples
    --------
    >>> from muda2 import augment, deformers as d
    >>> augment([1.0], 8000, Union([d.Gain(20), d.Gain(40)])).y[0].item() in (10, 100)
    True
    """

    def iter_outputs(self, recording: Recording, options: DrawOptions) -> Iterator[Recording]:
        if options.one:
            yield from self._one_of(recording, options, self._counts(recording))
            return
        turns = deque(
            recipe.iter_outputs(recording.in_branch(name), options) for name, recipe in self.steps
        )
        while turns:
            outputs = turns.popleft()
            if (output := next(outputs, None)) is not None:
                turns.append(outputs)
                yield output

    def n_outputs(self, recording: Recording) -> int:
        return sum(self._counts(recording))


class OneOf(Group):
    """Apply one of the steps, chosen at random.

    Parameters
    ----------
    steps
        Deformers, or ``(name, deformer)`` pairs.
    weights
        How likely each step is; by default, all alike.

    Examples
    --------
    >>> from muda2 import augment, deformers as d
    >>> augment([1.0], 8000, OneOf([d.Gain(20), d.Gain(40)], weights=[0, 1])).y.tolist()
    [100.0]
    """

    def __init__(self, steps: Steps, weights: Sequence[float] | None = None) -> None:
        super().__init__(steps)
        self.weights = weights if weights is None or not np.iterable(weights) else list(weights)
        if self.weights is not None and not (
            isinstance(self.weights, list)
            and len(self.weights) == len(self.steps)
            and all(is_number(weight) and weight >= 0 for weight in self.weights)
            and any(self.weights)
        ):
            raise ParameterError("OneOf: give one weight for each step, none negative, not all 0")

    def iter_outputs(self, recording: Recording, options: DrawOptions) -> Iterator[Recording]:
        return self._one_of(recording, options, self.weights or [1] * len(self.steps))

    def n_outputs(self, recording: Recording) -> int:
        return max(self._counts(recording))


class SomeOf(Group):
    """Apply some of the steps, chosen at random, in the order in which they are listed.

    Parameters
    ----------
    steps
        Deformers, or ``(name, deformer)`` pairs.
    n
        How many: a number, or ``(fewest, most)``. By default, from one to all.

    Examples
    --------
    >>> from muda2 import augment, deformers as d
    >>> augment([1.0], 8000, SomeOf([d.Gain(20), d.Gain(20), d.Gain(20)], n=2)).y.tolist()
    [100.0]
    """

    def __init__(self, steps: Steps, n: int | Sequence[int] | None = None) -> None:
        super().__init__(steps)
        given: Any = (1, len(self.steps)) if n is None else n
        self.n = list(given) if isinstance(given, list | tuple) else [given, given]
        is_pair = len(self.n) == 2 and all(isinstance(end, int | np.integer) for end in self.n)
        if not is_pair or not 0 <= self.n[0] <= self.n[1] <= len(self.steps):
            raise ParameterError(f"SomeOf: n must be from 0 to {len(self.steps)}, or two such")

    def iter_outputs(self, recording: Recording, options: DrawOptions) -> Iterator[Recording]:
        rng = options.chooser(recording.seed_path)
        chosen = rng.permutation(len(self.steps))[: rng.integers(self.n[0], self.n[1] + 1)]
        return chain_steps([self.steps[index] for index in sorted(chosen)], recording, options)

    def n_outputs(self, recording: Recording) -> int:
        return math.prod(sorted(self._counts(recording), reverse=True)[: self.n[1]])


class Bypass(Recipe):
    """Yield an unchanged copy first, then the outputs of a deformer.

    Parameters
    ----------
    transformer
        A deformer or a combination.

    Examples
    --------
    >>> from muda2 import augment, deformers as d
    >>> augment([1.0], 8000, Bypass(d.Gain(20))).y[0].item() in (1, 10)
    True
    """

    def __init__(self, transformer: Recipe) -> None:
        self.transformer = check_recipe(transformer, "Bypass")

    def iter_outputs(self, recording: Recording, options: DrawOptions) -> Iterator[Recording]:
        skips = options.one and options.pick(recording.seed_path, self.n_outputs(recording)) == 0
        if skips or not options.one:
            yield recording.shared()
        if not skips:
            yield from self.transformer.iter_outputs(recording.in_branch("on"), options)

    def n_outputs(self, recording: Recording) -> int:
        return 1 + self.transformer.n_outputs(recording)


class Maybe(Recipe):
    """Apply a deformer with probability `p`, or else yield an unchanged copy.

    Parameters
    ----------
    deformer
        A deformer or a combination.
    p
        From 0 to 1.

    Examples
    --------
    >>> from muda2 import augment, deformers as d
    >>> augment([1.0], 8000, Maybe(d.Gain(20), p=0.9), seed=0).y.tolist()
    [10.0]
    """

    def __init__(self, deformer: Recipe, p: float = 0.5) -> None:
        if not is_number(p) or not 0 <= p <= 1:
            raise ParameterError(f"Maybe: p must lie from 0 to 1, not {p!r:.60}")
        self.deformer, self.p = check_recipe(deformer, "Maybe"), p

    def iter_outputs(self, recording: Recording, options: DrawOptions) -> Iterator[Recording]:
        if options.chooser(recording.seed_path).random() < self.p:
            return self.deformer.iter_outputs(recording.in_branch("on"), options)
        return iter([recording.shared()])

    def n_outputs(self, recording: Recording) -> int:
        return max(1, self.deformer.n_outputs(recording))

    @property
    def most_outputs(self) -> float:
        return self.deformer.most_outputs


class ByLabel(Recipe):
    """Apply the recipe of the first listed tag that the recording has.

    Every ``tag_*`` and ``scaper`` annotation counts, as it stands at this step, whatever a tag's
    time, confidence or letter case.

    Parameters
    ----------
    recipes
        A deformer or a combination for each tag, or None to leave that class unchanged. Where a
        recording has several of the tags, the one listed first decides.
    default
        For a recording with none of the tags; without it, an unchanged copy is yielded.

    Examples
    --------
    >>> from muda2 import deformers as d, load_jam_audio
    >>> by_class = ByLabel({"Electric Piano": d.TimeStretch(2)}, default=d.PitchShift(1))
    >>> by_class.sample(load_jam_audio("song.jams", "song.wav")).file_metadata.duration
    4.8
    """

    def __init__(self, recipes: Mapping[str, Recipe | None], default: Recipe | None = None) -> None:
        if not isinstance(recipes, Mapping) or not recipes:
            raise ParameterError("ByLabel needs a recipe for each tag, as in {'violin': deformer}")
        uses = Counter(map(tag_key, recipes))
        for tag in reversed(list(recipes)):
            if type(tag) is bool or not isinstance(tag, str | int):
                raise ParameterError(f"ByLabel: the tag {tag!r:.60} is not text; put it in quotes")
            if uses[tag_key(tag)] > 1:
                raise ParameterError(f"ByLabel: the tag {tag!r:.60} is listed twice; keep one")
        self.recipes = {str(tag): optional_recipe(each, "ByLabel") for tag, each in recipes.items()}
        self.default = optional_recipe(default, "ByLabel")

    def iter_outputs(self, recording: Recording, options: DrawOptions) -> Iterator[Recording]:
        tag, recipe = self._branch(recording)
        if recipe is None:
            return iter([recording.shared()])
        return recipe.iter_outputs(recording.in_branch(tag), options)

    def n_outputs(self, recording: Recording) -> int:
        _, recipe = self._branch(recording)
        return recipe.n_outputs(recording) if recipe else 1

    def _branch(self, recording: Recording) -> tuple[str, Recipe | None]:
        tables = (table for table in recording.labels if kind_of(table.namespace).name == "tags")
        if recording.focus in recording.stems:  # Within `PerStem`, other stems' tags do not count.
            tables = (t for t in tables if owner_of(t, recording.stems) in (None, recording.focus))
        tags = {tag_key(value) for table in tables for value in table.values}
        matches = (branch for branch in self.recipes.items() if tag_key(branch[0]) in tags)
        return next(matches, ("", self.default))


def optional_recipe(recipe: Any, owner: str) -> Recipe | None:
    return None if recipe is None else check_recipe(recipe, owner)


def check_recipe(recipe: Any, owner: str) -> Recipe:
    if not isinstance(recipe, Recipe):
        raise ParameterError(f"{owner}: {recipe!r:.60} is not a deformer or a combination of them")
    return recipe


def chain_steps(
    steps: NamedSteps, recording: Recording, options: DrawOptions
) -> Iterator[Recording]:
    """Apply the steps depth first, on our own stack: a chain may be longer than Python's is deep.

    A step leaves the stack with its last output, where that is known, and so lets go of its input's
    audio. Memory then follows the number of branches, and not the number of steps.
    """
    stack: list[tuple[int, Iterator[Recording], float]] = [(0, iter([recording.shared()]), 1)]
    del recording
    while stack:
        done, outputs, most = stack.pop()
        output = next(outputs, None)
        if output is None:
            continue
        if most > 1:
            stack.append((done, outputs, most - 1))
        if done == len(steps):
            yield output
        else:
            name, recipe = steps[done]
            most = 1 if options.one else recipe.most_outputs
            stack.append((done + 1, recipe.iter_outputs(output.in_branch(name), options), most))
