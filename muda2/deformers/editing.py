"""Cut, pad, move and repeat, sample for sample. Times are seconds, rounded to whole samples."""

from dataclasses import KW_ONLY

import numpy as np

from muda2 import json_schema as js
from muda2.core.deformer import Deformer
from muda2.core.distributions import Uniform
from muda2.core.parameters import REQUIRED, Name, Names, Number, Numbers, setting, switch
from muda2.core.step import State
from muda2.dsp import Samples
from muda2.dsp.splice import mask, sounding_span, splice
from muda2.errors import InputError
from muda2.labels import Effect, TimeMap
from muda2.model import Recording

MAX_S = 86_400
MIN_S = 1e-6

# (source_start, source_end, output_start) spans and the output's length, in samples.
Plan = tuple[list[tuple[int, int, int]], int]


class Edit(Deformer, abstract=True):
    """The audio and the time map both come from one `plan`, so they cannot disagree."""

    linear = True
    needs_input_length = True

    def plan(self, state: State, n: int, sr: int) -> Plan:
        """What becomes of `n` samples at the rate `sr`."""
        raise NotImplementedError

    def render(self, y: Samples, sr: int, state: State) -> Samples:
        return splice(y, *self.plan(state, y.shape[-1], sr))

    def effect(self, state: State) -> Effect:
        n, sr = state["input_samples"], state["input_sr"]
        pieces, n_out = self.plan(state, n, sr)
        if (pieces, n_out) == ([(0, n, 0)], n):
            return Effect()
        spans = np.array([(a, b, place, place + abs(b - a)) for a, b, place in pieces if a != b])
        return Effect(TimeMap(spans / sr, n_out / sr))


def _window(start_s: float, duration_s: float | None, n: int, sr: int) -> Plan:
    start = round(start_s * sr)
    if start >= n:
        raise InputError(f"a crop from {start_s:g} s is past the end of {n / sr:.3f} s of audio")
    end = n if duration_s is None else min(n, start + max(1, round(duration_s * sr)))
    return [(start, end, 0)], end - start


class Crop(Edit):
    """Keep one span.

    Parameters
    ----------
    start, duration
        In seconds. The span ends with the recording at the latest, and does so by default.
    """

    start: Numbers = Number(0.0, 0, MAX_S)
    duration: Numbers | None = Number(None, MIN_S, MAX_S)

    def plan(self, state: State, n: int, sr: int) -> Plan:
        return _window(state["start"], state["duration"], n, sr)


class DrawnCrop(Edit, abstract=True):
    drawn = {"start": js.SECONDS, "duration": js.SECONDS}

    def plan(self, state: State, n: int, sr: int) -> Plan:
        return _window(state["start"], state["duration"], n, sr)


class RandomCrop(DrawnCrop):
    """Keep a span of random length and place. A recording that is too short is kept whole.

    Parameters
    ----------
    min_duration, max_duration
        In seconds; by default the span may be as long as the recording.
    """

    min_duration: float = setting(1.0, MIN_S, MAX_S)
    max_duration: float | None = setting(None, MIN_S, MAX_S)

    def check(self) -> None:
        if self.max_duration is not None:
            self.require_order("min_duration", "max_duration")

    def draw(self, recording: Recording, state: State, rng: np.random.Generator) -> State:
        n, sr = recording.shape.n_samples, recording.shape.sr
        shortest, longest = (
            min(n, max(1, round(s * sr))) for s in (self.min_duration, self.max_duration or MAX_S)
        )
        length = int(rng.integers(shortest, longest, endpoint=True))
        return state | {"start": int(rng.integers(n - length + 1)) / sr, "duration": length / sr}


class TrimSilence(DrawnCrop):
    """Cut the silence from both ends.

    Parameters
    ----------
    top_db
        Silence is what lies more than this under the loudest 10 ms.
    """

    top_db: Numbers = Number(60, 0, 200)

    def draw(self, recording: Recording, state: State, rng: np.random.Generator) -> State:
        sr = recording.shape.sr
        start, end = sounding_span(recording.signal.y, sr, state["top_db"])
        return state | {"start": start / sr, "duration": (end - start) / sr}


class Pad(Edit):
    """Add silence at either end. Chords there are `N`, and f0 is unvoiced.

    Parameters
    ----------
    before, after
        In seconds.
    """

    before: Numbers = Number(0, 0, MAX_S)
    after: Numbers = Number(0, 0, MAX_S)

    def plan(self, state: State, n: int, sr: int) -> Plan:
        before, after = round(state["before"] * sr), round(state["after"] * sr)
        return [(0, n, before)], before + n + after


class FixLength(Edit):
    """Cut or pad to exactly one length.

    Parameters
    ----------
    duration
        In seconds.
    align
        What stays in place: the "start", the "center" or the "end"; or a "random" point.
    """

    _SHARES = {"start": 0.0, "center": 0.5, "end": 1.0, "random": None}

    duration: Numbers = Number(REQUIRED, MIN_S, MAX_S)
    align: Names = Name("start", tuple(_SHARES))

    drawn = {"share_before": js.number(0, 1)}

    def draw(self, recording: Recording, state: State, rng: np.random.Generator) -> State:
        share = self._SHARES[state["align"]]
        return state | {"share_before": rng.random() if share is None else share}

    def plan(self, state: State, n: int, sr: int) -> Plan:
        n_out = max(1, round(state["duration"] * sr))
        before = round(abs(n_out - n) * state["share_before"])
        return [(0, n, before) if n_out >= n else (before, before + n_out, 0)], n_out


class Shift(Edit):
    """Move the recording in time and keep its length.

    Parameters
    ----------
    seconds
        Positive is later. Without `rollover`, at most the recording's length less one sample.
    rollover
        What leaves at one end comes back at the other, in place of silence.
    """

    seconds: Numbers = Number(Uniform(-0.5, 0.5), -MAX_S, MAX_S)
    rollover: bool = switch(False)

    def plan(self, state: State, n: int, sr: int) -> Plan:
        shift = round(state["seconds"] * sr)
        if state["rollover"] and shift % n:
            return [(n - shift % n, n, 0), (0, n - shift % n, shift % n)], n
        shift = 0 if state["rollover"] else min(max(shift, 1 - n), n - 1)
        return [(max(0, -shift), min(n, n - shift), max(0, shift))], n


class Repeat(Edit):
    """Play the recording several times over.

    Parameters
    ----------
    times
        How often it is heard in all.
    """

    times: Numbers = Number(2, 1, 1000, integer=True)

    def plan(self, state: State, n: int, sr: int) -> Plan:
        return [(0, n, turn * n) for turn in range(int(state["times"]))], int(state["times"]) * n


class RepeatPart(Edit):
    """Play a random part several times in its place, as a skipping record does.

    Parameters
    ----------
    duration
        Of the part, in seconds.
    times
        How often it is heard in all.
    """

    duration: Numbers = Number(Uniform(0.25, 1.2), MIN_S, MAX_S)
    times: Numbers = Number(2, 1, 1000, integer=True)

    drawn = {"share_before": js.number(0, 1)}

    def draw(self, recording: Recording, state: State, rng: np.random.Generator) -> State:
        return state | {"share_before": rng.random()}

    def plan(self, state: State, n: int, sr: int) -> Plan:
        length, again = min(n, max(1, round(state["duration"] * sr))), int(state["times"]) - 1
        end = round((n - length) * state["share_before"]) + length
        repeats = [(end - length, end, end + turn * length) for turn in range(again)]
        return [(0, end, 0), *repeats, (end, n, end + again * length)], n + again * length


class Reverse(Edit):
    """Play backwards. Beats, onsets and lyrics have no rule for that, and are refused."""

    def plan(self, state: State, n: int, sr: int) -> Plan:
        return [(n, 0, 0)], n


class TimeMask(Deformer):
    """Silence a span. Notes are split around it, chords in it are `N`, and f0 is unvoiced.

    Parameters
    ----------
    duration
        In seconds.
    start
        In seconds. By default the place is random, and at most half of the recording is masked.
    fade
        The seconds on either side of the span over which the sound fades, so as not to click.
    """

    duration: Numbers = Number(Uniform(0.1, 0.5), 0, MAX_S)
    start: Numbers | None = Number(None, 0, MAX_S)
    _: KW_ONLY
    fade: Numbers = Number(0.002, 0, 0.02)

    linear = True
    needs_input_length = True

    def draw(self, recording: Recording, state: State, rng: np.random.Generator) -> State:
        if state["start"] is not None:
            return state
        duration = min(state["duration"], recording.shape.duration / 2)
        return state | {
            "duration": duration,
            "start": rng.uniform(0, recording.shape.duration - duration),
        }

    def render(self, y: Samples, sr: int, state: State) -> Samples:
        return mask(y, *self._span(state), round(state["fade"] * sr))

    def effect(self, state: State) -> Effect:
        start, end = self._span(state)
        return Effect(silenced=[(start / state["input_sr"], end / state["input_sr"])])

    def _span(self, state: State) -> tuple[int, int]:
        start = state["start"] or 0
        return round(start * state["input_sr"]), round(
            (start + state["duration"]) * state["input_sr"]
        )
