"""Deform some of a song's stems, or its mixture alone."""

import math
from collections.abc import Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from functools import partial

import numpy as np

from muda2 import json_schema as js
from muda2.core.combinators import chain_steps, check_recipe, optional_recipe
from muda2.core.deformer import Deformer
from muda2.core.recipe import Recipe
from muda2.core.seeding import DrawOptions
from muda2.core.step import Change, Signals, State
from muda2.deformers.editing import FixLength
from muda2.deformers.pools import note_once
from muda2.errors import InputError, ParameterError, naming
from muda2.files.songs import MIXTURE
from muda2.labels import LabelTable
from muda2.labels.stems import Steps, keep_true, outlives_loss, owner_of
from muda2.model import Recording, Signal

# What a mixture has beyond its stems counts as one more stem from this level on.
LOST_STEM_DB = -20


class PerStem(Recipe):
    """Give each stem its own recipe and its own draws. The mixture becomes their sum.

    Each stem is then cut or padded to the recording's length.

    Parameters
    ----------
    recipes
        A deformer or a combination for each stem's name or glob, or None to leave it unchanged. A
        stem takes its own name's, or else that of the first glob that matches, in any letter case.
    default
        For the other stems; without it, they are unchanged.

    Examples
    --------
    >>> from muda2 import augment, deformers as d
    >>> out = augment({"bass": [1.0], "drums": [2.0]}, 8000, PerStem({"b*": d.Gain(20)})).y
    >>> out["bass"].item(), out["mixture"].item()
    (10.0, 12.0)
    """

    def __init__(
        self, recipes: Mapping[str, Recipe | None] | None = None, default: Recipe | None = None
    ) -> None:
        recipes = {} if recipes is None else recipes
        if not isinstance(recipes, Mapping) or not (recipes or default):
            raise ParameterError("PerStem needs a default, or recipes as in {'bass': deformer}")
        for name in recipes:
            if not isinstance(name, str):
                raise ParameterError(f"PerStem: the name {name!r:.60} is not text; quote it")
            if name.casefold() == MIXTURE:
                raise ParameterError("PerStem: the mixture is no stem; use OnMixture")
        self.recipes = {name: optional_recipe(each, "PerStem") for name, each in recipes.items()}
        self.default = optional_recipe(default, "PerStem")

    def iter_outputs(self, recording: Recording, options: DrawOptions) -> Iterator[Recording]:
        with naming("PerStem"):
            summed = as_sum_of_stems(recording, options)
        for name in self.recipes:
            if not any(matches(stem, name) for stem in recording.stems):
                note_once(f"PerStem's {name!r} for songs that have no such stem")
        return chain_steps(self._steps(recording), summed, options)

    def n_outputs(self, recording: Recording) -> int:
        return math.prod(step.n_outputs(recording) for _, step in self._steps(recording))

    def _steps(self, recording: Recording) -> list[tuple[str, Recipe]]:
        recipes = {stem: self._recipe_for(stem) for stem in sorted(recording.stems)}
        return [(stem, _Focused(stem, recipe)) for stem, recipe in recipes.items() if recipe]

    def _recipe_for(self, stem: str) -> Recipe | None:
        matching = (recipe for name, recipe in self.recipes.items() if matches(stem, name))
        return self.recipes.get(stem, next(matching, self.default))


class OnMixture(Recipe):
    """Deform the mixture alone, so that the stems stay dry. Nothing may move in time or pitch.

    Parameters
    ----------
    deformer
        A deformer or a combination.

    Examples
    --------
    >>> from muda2 import augment, deformers as d
    >>> out = augment({"bass": [1.0], "drums": [2.0]}, 8000, OnMixture(d.Gain(20))).y
    >>> out["bass"].item(), out["mixture"].item()
    (1.0, 30.0)
    """

    def __init__(self, deformer: Recipe) -> None:
        self.deformer = check_recipe(deformer, "OnMixture")
        self.fewest_steps = self.deformer.fewest_steps

    def iter_outputs(self, recording: Recording, options: DrawOptions) -> Iterator[Recording]:
        if recording.focus not in (None, MIXTURE):
            raise ParameterError("OnMixture cannot stand within PerStem; put it after")
        return _Focused(MIXTURE, self.deformer).iter_outputs(recording, options)

    def n_outputs(self, recording: Recording) -> int:
        return self.deformer.n_outputs(recording)

    @property
    def most_outputs(self) -> float:
        return self.deformer.most_outputs


class _Focused(Recipe, abstract=True):
    """A recipe on one stem, or on the mixture. Its outputs have the recording's length again."""

    def __init__(self, focus: str, recipe: Recipe) -> None:
        self.focus, self.recipe = focus, recipe

    def iter_outputs(self, recording: Recording, options: DrawOptions) -> Iterator[Recording]:
        shape, outer = recording.shape, recording.focus
        for output in self.recipe.iter_outputs(recording.with_focus(self.focus), options):
            if output.shape != shape:
                on_unknown = output.history.entries[-1].on_unknown
                output = FixLength(shape.duration, on_unknown=on_unknown).first_output(
                    output, options
                )
            yield output.with_focus(outer)

    def n_outputs(self, recording: Recording) -> int:
        return self.recipe.n_outputs(recording.with_focus(self.focus))

    @property
    def most_outputs(self) -> float:
        return self.recipe.most_outputs


class DropStem(Deformer):
    """Within `PerStem`, silence a stem and remove its labels. The last one that sounds is kept."""

    drawn = {"dropped": {"type": "boolean"}}

    def draw(self, recording: Recording, state: State, rng: np.random.Generator) -> State:
        if recording.focus is None or recording.focus == MIXTURE:
            raise ParameterError("DropStem needs a stem, as in PerStem({'bass': DropStem()})")
        return state | {"dropped": recording.sounds_without(recording.focus)}

    def deform_signal(self, signal: Signal, change: Change) -> Signal:
        if not change.state["dropped"] or not signal.has_samples:
            return signal
        return Signal(signal.shape, lambda: np.zeros(signal.shape.axes, np.float32))

    def move_labels(
        self, before: Recording, change: Change, steps: Steps, on_unknown: str | None
    ) -> Sequence[LabelTable]:
        if not change.state["dropped"] or change.stem is None:
            return before.labels
        return _labels_after_loss(before, change.stem, f"{change.stem!r} is dropped", on_unknown)


class SumStems(Deformer):
    """Make the mixture the sum of the stems. `PerStem` and `Remix` begin with this where needed.

    If the given mixture held more than the stems, by over -20 dB, that counts as a dropped stem.
    """

    linear = True
    drawn = {"residual_db": js.number(-1000, 1000)}

    def draw(self, recording: Recording, state: State, rng: np.random.Generator) -> State:
        with naming("SumStems"):
            return state | {"residual_db": max(_residual_db(recording), -200.0)}

    def deform_signals(self, recording: Recording, signals: Signals, change: Change) -> Signals:
        return recording.stems

    def move_labels(
        self, before: Recording, change: Change, steps: Steps, on_unknown: str | None
    ) -> Sequence[LabelTable]:
        if (level := change.state["residual_db"]) <= LOST_STEM_DB:
            return before.labels
        lost = f"what the mixture has beyond its stems ({level:g} dB) is lost"
        return _labels_after_loss(before, None, lost, on_unknown)


def as_sum_of_stems(recording: Recording, options: DrawOptions) -> Recording:
    """Prepare a recording for a step that rebuilds its mixture from its stems."""
    if _residual_db(recording) == -math.inf:
        return recording
    return SumStems().first_output(recording, options).shared(recording.seed_path)


def matches(stem: str, name: str) -> bool:
    """Tell whether a stem has a name, which may be a glob, in any letter case."""
    return stem == name or fnmatchcase(stem.casefold(), name.casefold())


def _residual_db(recording: Recording) -> float:
    if not recording.stems:
        raise InputError("the recording has no stems; load them as a dict, or pass --stems")
    if recording.focus:
        raise ParameterError("it cannot stand within PerStem or OnMixture")
    if (level := recording.history.residual_db) is None:
        step = next(entry.name for entry in recording.history.entries if entry.stem == MIXTURE)
        raise ParameterError(
            f"it rebuilds the mixture from the stems, which would undo {step}; put it before that"
        )
    return level


def _labels_after_loss(
    before: Recording, lost: str | None, change: str, on_unknown: str | None
) -> list[LabelTable]:
    """Judge the labels when a stem is `lost` or, for None, what the mixture has beyond them."""
    kept, harmony_remains = before.labels, partial(before.sounds_without, pitched=True)
    if lost:
        kept = [table for table in kept if owner_of(table, before.stems) != lost]
        harmony_remains = partial(before.keeps_harmony_without, lost)
    is_true = partial(outlives_loss, harmony_remains=harmony_remains)
    return keep_true(kept, before.stems, is_true, change, on_unknown)
