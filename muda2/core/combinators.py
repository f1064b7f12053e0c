"""Recipes made of recipes. They nest freely, and leave no entry of their own in a history."""

import math
from collections import Counter, deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from muda2.core.distributions import is_number
from muda2.core.recipe import Recipe
from muda2.core.record import refuse_too_many_steps
from muda2.core.recording import Recording
from muda2.core.seeding import Run
from muda2.errors import ParameterError

Steps = Iterable[Recipe | tuple[str, Recipe]] | Mapping[str, Recipe]
NamedSteps = Sequence[tuple[str, Recipe]]


class Group(Recipe, abstract=True):
    """Named steps. A step's draws hang on its name, which by default is that of its class."""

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
            self.steps.append((name, checked_recipe(recipe, owner)))
        if repeated := [
            name for name, n in Counter(name for name, _ in self.steps).items() if n > 1
        ]:
            raise ParameterError(f"{owner}: two steps are named {repeated[0]!r}; rename one")

    def _counts(self, recording: Recording) -> list[int]:
        return [recipe.n_outputs(recording) for _, recipe in self.steps]

    def _one_of(
        self, recording: Recording, run: Run, weights: Sequence[float]
    ) -> Iterator[Recording]:
        edges = np.cumsum(np.array(weights, float))
        chance = run.generator(f"{recording.place}?").random() * edges[-1]
        name, recipe = self.steps[min(int(np.searchsorted(edges, chance, "right")), len(edges) - 1)]
        return recipe.walk(recording.at(name), run)

    def _arguments(self) -> dict[str, Any]:
        return dict(vars(self))


class Pipeline(Group):
    """Apply each step to every output of the step before: every combination.

    Parameters
    ----------
    steps
        Deformers, or ``(name, deformer)`` pairs.
    """

    def __init__(self, steps: Steps) -> None:
        super().__init__(steps)
        self._n_steps: int = sum(getattr(step, "_n_steps", 1) for _, step in self.steps)
        refuse_too_many_steps(self._n_steps)

    def _arguments(self) -> dict[str, Any]:
        return {"steps": self.steps}

    def walk(self, recording: Recording, run: Run) -> Iterator[Recording]:
        return _chained(self.steps, recording, run)

    def n_outputs(self, recording: Recording) -> int:
        return math.prod(self._counts(recording))


class Union(Group):
    """Apply each step to the input on its own, and yield their outputs in turn.

    Parameters
    ----------
    steps
        Deformers, or ``(name, deformer)`` pairs.
    """

    def walk(self, recording: Recording, run: Run) -> Iterator[Recording]:
        if run.one:
            yield from self._one_of(recording, run, self._counts(recording))
            return
        turns = deque(recipe.walk(recording.at(name), run) for name, recipe in self.steps)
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

    def walk(self, recording: Recording, run: Run) -> Iterator[Recording]:
        return self._one_of(recording, run, self.weights or [1] * len(self.steps))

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
    """

    def __init__(self, steps: Steps, n: int | Sequence[int] | None = None) -> None:
        super().__init__(steps)
        given: Any = (1, len(self.steps)) if n is None else n
        self.n = list(given) if isinstance(given, list | tuple) else [given, given]
        is_pair = len(self.n) == 2 and all(isinstance(end, int | np.integer) for end in self.n)
        if not is_pair or not 0 <= self.n[0] <= self.n[1] <= len(self.steps):
            raise ParameterError(f"SomeOf: n must be from 0 to {len(self.steps)}, or two such")

    def walk(self, recording: Recording, run: Run) -> Iterator[Recording]:
        rng = run.generator(f"{recording.place}?")
        chosen = rng.permutation(len(self.steps))[: rng.integers(self.n[0], self.n[1] + 1)]
        return _chained([self.steps[index] for index in sorted(chosen)], recording, run)

    def n_outputs(self, recording: Recording) -> int:
        return math.prod(sorted(self._counts(recording), reverse=True)[: self.n[1]])


class Bypass(Recipe):
    """Yield an unchanged copy first, then the outputs of a deformer.

    Parameters
    ----------
    transformer
        A deformer or a combination.
    """

    def __init__(self, transformer: Recipe) -> None:
        self.transformer = checked_recipe(transformer, "Bypass")

    def walk(self, recording: Recording, run: Run) -> Iterator[Recording]:
        skips = run.one and run.pick(recording.place, self.n_outputs(recording)) == 0
        if skips or not run.one:
            yield unchanged(recording)
        if not skips:
            yield from self.transformer.walk(recording.at("on"), run)

    def n_outputs(self, recording: Recording) -> int:
        return 1 + self.transformer.n_outputs(recording)

    def _arguments(self) -> dict[str, Any]:
        return dict(vars(self))


class Maybe(Recipe):
    """Apply a deformer with probability `p`, or else yield an unchanged copy.

    Parameters
    ----------
    deformer
        A deformer or a combination.
    p
        From 0 to 1.
    """

    def __init__(self, deformer: Recipe, p: float = 0.5) -> None:
        if not is_number(p) or not 0 <= p <= 1:
            raise ParameterError(f"Maybe: p must lie from 0 to 1, not {p!r:.60}")
        self.deformer, self.p = checked_recipe(deformer, "Maybe"), p

    def walk(self, recording: Recording, run: Run) -> Iterator[Recording]:
        if run.generator(f"{recording.place}?").random() < self.p:
            return self.deformer.walk(recording.at("on"), run)
        return iter([unchanged(recording)])

    def n_outputs(self, recording: Recording) -> int:
        return max(1, self.deformer.n_outputs(recording))

    @property
    def most_outputs(self) -> float:
        return self.deformer.most_outputs

    def _arguments(self) -> dict[str, Any]:
        return dict(vars(self))


def checked_recipe(recipe: Any, owner: str) -> Recipe:
    if not isinstance(recipe, Recipe):
        raise ParameterError(f"{owner}: {recipe!r:.60} is not a deformer or a combination of them")
    return recipe


def unchanged(recording: Recording) -> Recording:
    """The recording as an output that others may still start from."""
    return replace(recording, owns_signal=False)


def _chained(steps: NamedSteps, recording: Recording, run: Run) -> Iterator[Recording]:
    """Depth first, on a stack of our own: a chain may be longer than Python's is deep.

    A step leaves the stack with its last output, where that is known, and so lets go of its input's
    audio. Memory then follows the number of branches, and not the number of steps.
    """
    stack: list[tuple[int, Iterator[Recording], float]] = [(0, iter([unchanged(recording)]), 1)]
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
            most = 1 if run.one else recipe.most_outputs
            stack.append((done + 1, recipe.walk(output.at(name), run), most))
