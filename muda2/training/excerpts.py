"""Draw one output of an exact length, and read no more of the recording than that takes.

How much to read depends on what is drawn: a rate of 1.25 needs 1.25 times the length. Draws here
hang on the item, not on its samples, so the recipe can be walked without audio first, and draws
the same on whichever window is then read. No draw is ever turned down, so none is favoured.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from muda2.core.loading import LoadOptions
from muda2.core.recipe import Recipe
from muda2.core.recording import Origin, Recording
from muda2.core.seeding import Run
from muda2.core.signal import Extent, Signal
from muda2.deformers import FixLength
from muda2.errors import ParameterError
from muda2.labels import Effect, TimeMap
from muda2.labels.apply import apply_effect
from muda2.labels.kinds import KINDS
from muda2.labels.rules import rule_for
from muda2.labels.track import Track
from muda2.training.members import Member, Window, loaded, outline

# Read this much more, in seconds of output, against the rounding of lengths to whole samples.
SLACK_S = 0.002
# A window that still falls short, as after TrimSilence, grows by a factor within these.
MIN_GROWTH, MAX_GROWTH = 1.25, 4.0


class ItemRun(Run):
    """Ignores a deformer's own `rng`, of which every worker would have the same copy."""

    def generator(self, place: str, rng: object = None) -> np.random.Generator:
        return super().generator(place)


@dataclass(frozen=True)
class Draw:
    """One item: the same draws of a recipe on any window of a member."""

    member: Member
    recipe: Recipe | None
    options: LoadOptions
    run: Run
    place: str

    def whole(self) -> Recording:
        return self._output(loaded(self.member, None, self.options))

    def excerpt(self, duration: float) -> Recording:
        """An output of exactly `duration`, padded only where reading more would not help."""
        length, can_grow = self._planned_length(duration)
        output = self._of_window(length)
        while can_grow and length < self._extent.n_samples and _shortfall(output, duration) > 0:
            growth = min(max(duration / output.extent.duration, MIN_GROWTH), MAX_GROWTH)
            length = math.ceil(length * growth)
            shorter, output = output, self._of_window(length)
            can_grow = output.extent.duration > shorter.extent.duration
            output = output if can_grow else shorter
        if _shortfall(output, duration) == 0:
            return output
        return next(FixLength(duration).walk(output, self.run))

    def _planned_length(self, duration: float) -> tuple[int, bool]:
        """The samples to read, and whether more of them would make a longer output."""
        sr, n_samples = self._extent.sr, self._extent.n_samples
        plain = min(max(1, math.ceil(round(duration * sr, 6))), n_samples)
        made = self._rehearsed_duration(plain)
        if made is None:
            return plain, True
        scaled = min(math.ceil(plain * (duration + SLACK_S) / made), n_samples)
        if abs(made - duration) * sr <= 1 or scaled == plain:
            return plain, True
        remade = self._rehearsed_duration(scaled) or made
        if made > duration:  # Read less for a slow rate, but not for padding or a reverb's tail.
            return scaled if duration <= remade <= duration + 2 * SLACK_S else plain, True
        return (scaled, True) if remade > made else (plain, False)

    def _rehearsed_duration(self, length: int) -> float | None:
        """The seconds that the recipe makes of `length` samples, if it can say without them."""
        extent, sr = self._extent, self.options.sr or self._extent.sr
        shape = extent.shape[-1:] if self.options.mono else extent.shape
        signal = Signal(Extent(int(sr), shape).with_length(length * sr / extent.sr))
        origin = Origin(None, int(sr), 0.0)
        blank = replace(self._outline[0], tracks=self._tags(length), signal=signal, origin=origin)
        try:
            return self._output(blank).extent.duration
        except Exception:  # A deformer that must hear the audio. A real fault comes again with it.
            return None

    def _tags(self, length: int) -> list[Track]:
        """The tags in a window: the only labels on which a built-in recipe's course can hang."""
        labels, extent = self._outline
        tags = [track for track in labels.tracks if rule_for(track.namespace).kind is KINDS["tags"]]
        start, seconds = (n / extent.sr for n in self._window(length))
        cut = Effect(TimeMap.window(start, start + seconds))
        return apply_effect(tags, cut, extent.duration, seconds)

    def _of_window(self, length: int) -> Recording:
        return self._output(loaded(self.member, self._window(length), self.options))

    def _window(self, length: int) -> Window:
        room = max(0, self._extent.n_samples - length)
        return int(self.run.generator(f"{self.place}/start").random() * (room + 1)), length

    def _output(self, recording: Recording) -> Recording:
        if self.recipe is None:
            return recording
        for output in self.recipe.walk(replace(recording, place=self.place), self.run):
            return output
        raise ParameterError(f"{type(self.recipe).__name__} gives no output for this recording")

    @cached_property
    def _outline(self) -> tuple[Recording, Extent]:
        return outline(self.member)

    @property
    def _extent(self) -> Extent:
        return self._outline[1]


def _shortfall(output: Recording, duration: float) -> int:
    return max(1, round(duration * output.extent.sr)) - output.extent.n_samples
