"""Draw one output of an exact length, and read no more of the recording than that takes.

How much to read depends on what is drawn: a rate of 1.25 needs 1.25 times the length. Draws here
depend on the item, not on its samples, so the recipe can be run without audio first, and draws
the same on whichever window is then read. No draw is ever turned down, so none is favoured.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property

from muda2.core.combinators import Pipeline
from muda2.core.recipe import Recipe, is_built_in
from muda2.core.seeding import DrawOptions
from muda2.corpus.inputs.source import Source
from muda2.corpus.outputs.recipe_files import parts_of
from muda2.deformers import FixLength, Speed, TimeWarp
from muda2.deformers.editing import Edit
from muda2.deformers.stretch import ByRate
from muda2.files.songs import SongPool
from muda2.labels import Effect, LabelTable, TimeMap, kind_of
from muda2.labels.apply import apply_effect
from muda2.model import AudioShape, LoadOptions, Recording, Signal, SourceInfo
from muda2.training.recordings import Original, Window, load_window, stem_names

# Read this much more, in seconds of output, against the rounding of lengths to whole samples.
SLACK_S = 0.002
# A window that still falls short, as after TrimSilence, grows by a factor within these.
MIN_GROWTH, MAX_GROWTH = 1.25, 4.0


@dataclass(frozen=True)
class ItemDraw:
    """One item: the same draws of a recipe on any window of an original."""

    original: Original
    labels: Recording
    shape: AudioShape  # of all of the original
    options: LoadOptions
    recipe: Recipe | None
    rehearsed: Recipe | None  # its `part_that_sets_length`
    draws: DrawOptions
    seed_path: str
    pool: SongPool | None

    def whole(self) -> Recording:
        return self._draw_on_window(self.shape.n_samples)

    def excerpt(self, duration: float) -> Recording:
        """Draw an output of exactly `duration`, padded only where reading more would not help."""
        length, can_grow = self._plan_length(duration)
        output = self._draw_on_window(length)
        while can_grow and length < self.shape.n_samples and _shortfall(output, duration) > 0:
            growth = min(max(duration / output.shape.duration, MIN_GROWTH), MAX_GROWTH)
            length = math.ceil(length * growth)
            shorter, output = output, self._draw_on_window(length)
            can_grow = output.shape.duration > shorter.shape.duration
            output = output if can_grow else shorter
        if _shortfall(output, duration) == 0:
            return output
        return FixLength(duration).first_output(output, self.draws)

    def _plan_length(self, duration: float) -> tuple[int, bool]:
        """Work out how many samples to read, and whether more would lengthen the output."""
        sr, n_samples = self.shape.sr, self.shape.n_samples
        plain = min(max(1, math.ceil(round(duration * sr, 6))), n_samples)
        made = self._predict_duration(plain)
        if made is None:
            return plain, True
        scaled = min(math.ceil(plain * (duration + SLACK_S) / made), n_samples)
        if abs(made - duration) * sr <= 1 or scaled == plain:
            return plain, True
        remade = self._predict_duration(scaled) or made
        if made > duration:  # Read less for a slow rate, but not for padding or a reverb's tail.
            return scaled if duration <= remade <= duration + 2 * SLACK_S else plain, True
        return (scaled, True) if remade > made else (plain, False)

    def _predict_duration(self, length: int) -> float | None:
        """Run the recipe without audio, for the seconds that it makes of `length` samples."""
        shape, sr = self.shape, self.options.sr or self.shape.sr
        axes = shape.axes[-1:] if self.options.mono else shape.axes
        silent = Signal(AudioShape(int(sr), axes).with_length(length * sr / shape.sr))
        history, stems = self.labels.history, stem_names(self.original)
        if stems and isinstance(self.original, Source):  # As if loaded, and with no mixture.
            history = history.with_source(SourceInfo(0, shape.sr, length, "", self.options))
        blank = Recording(silent, self._tags(length), history, stems=dict.fromkeys(stems, silent))
        try:
            return self._draw(blank, self.rehearsed).shape.duration
        except Exception:  # A deformer that must hear the audio. A real fault comes again with it.
            return None

    def _tags(self, length: int) -> list[LabelTable]:
        """Cut the tags to a window: no other labels can steer a built-in recipe."""
        recording, shape = self.labels, self.shape
        tags = [table for table in recording.labels if kind_of(table.namespace).name == "tags"]
        if not tags:
            return []
        start, seconds = (n / shape.sr for n in self._window(length))
        cut = Effect(TimeMap.window(start, start + seconds))
        return apply_effect(tags, cut, shape.duration, seconds)

    def _draw_on_window(self, length: int) -> Recording:
        window = self._window(length)
        loaded = load_window(self.original, self.labels, self.shape, window, self.options)
        return self._draw(loaded, self.recipe)

    def _window(self, length: int) -> Window:
        return int(self._start * (max(0, self.shape.n_samples - length) + 1)), length

    @cached_property
    def _start(self) -> float:
        return self.draws.generator(f"{self.seed_path}/start").random()

    def _draw(self, recording: Recording, recipe: Recipe | None) -> Recording:
        if recipe is None:
            return recording
        recording = replace(recording.shared(self.seed_path), corpus=self.pool)
        return recipe.first_output(recording, self.draws)


def part_that_sets_length(recipe: Recipe | None) -> Recipe | None:
    """Leave out a recipe's last steps, as far as they keep the length. The others draw the same."""

    def may_change(part: Recipe) -> bool:
        is_timed = isinstance(part, Edit | ByRate | Speed | TimeWarp) or getattr(
            part, "tail", False
        )
        return is_timed or not is_built_in(type(part))

    if type(recipe) is not Pipeline:
        return recipe if any(map(may_change, parts_of(recipe))) else None
    steps = list(recipe.steps)
    while steps and not any(map(may_change, parts_of(steps[-1]))):
        steps.pop()
    return Pipeline(steps) if steps else None


def _shortfall(output: Recording, duration: float) -> int:
    return max(1, round(duration * output.shape.sr)) - output.shape.n_samples
