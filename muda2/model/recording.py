"""A recording between two steps: its audio, labels, history and metadata."""

import weakref
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from muda2.dsp import Samples
from muda2.dsp.identity import sample_hash
from muda2.dsp.tuning import estimate_tuning
from muda2.files.songs import MIXTURE, SongPool
from muda2.labels import LabelTable
from muda2.labels.stems import is_pitched
from muda2.labels.table import last_end
from muda2.model.history import History
from muda2.model.signal import AudioShape, Signal
from muda2.model.sources import SourceInfo
from muda2.model.stems import Parts, fit_to_song, residual_db, sounds, sum_signal, to_common_shape

# Labels without audio are timed as if at this rate.
NOMINAL_SR = 44100

# An estimate lives as long as the array that it was made from.
_estimates: dict[tuple[int, str], float] = {}


@dataclass(frozen=True)
class Tuning:
    """The audio from which to estimate a tuning, and the semitones by which it has been shifted."""

    signal: Signal | None = None
    semitones: float = 0.0

    def estimate(self) -> float:
        """Estimate the first source's offset from A440, in semitones."""
        if self.signal is None:
            return 0.0
        y = self.signal.rendered()
        key = id(y), sample_hash(y)
        if key not in _estimates:
            _estimates[key] = estimate_tuning(y, self.signal.shape.sr)
            weakref.finalize(y, _estimates.pop, key, None)
        return (_estimates[key] - self.semitones + 0.5) % 1 - 0.5 if _estimates[key] else 0.0


@dataclass(slots=True)
class Recording:
    """A step makes a new recording, which shares with its input all that the step leaves alone."""

    mixture: Signal
    labels: Sequence[LabelTable] = ()
    history: History = field(default_factory=History)
    # A JAMS's ``file_metadata`` and ``sandbox``, carried through untouched.
    metadata: Mapping[str, Any] = field(default_factory=dict)
    tuning: Tuning = field(default_factory=Tuning)
    # The track's identity and the names of the steps so far; hashed to seed each draw.
    seed_path: str = ""
    # No other recording will read its audio, so an output may keep the samples without a copy.
    owns_audio: bool = False
    # The named parts of the mixture, each of its shape.
    stems: Mapping[str, Signal] = field(default_factory=dict)
    # Within `PerStem` or `OnMixture`: the one stem, or the mixture, that steps now change.
    focus: str | None = None
    # The songs of the run or the data set that it belongs to.
    corpus: SongPool | None = None

    @classmethod
    def from_labels(
        cls, labels: Sequence[LabelTable], history: History, metadata: Mapping[str, Any]
    ) -> Recording:
        """Build a recording without audio, as long as its metadata says or its labels last."""
        duration = metadata.get("file_metadata", {}).get("duration")
        if not isinstance(duration, int | float) or not 0 < duration < 1e9:
            duration = last_end(labels)
        shape = AudioShape(NOMINAL_SR, (1,)).with_length(duration * NOMINAL_SR)
        return cls(Signal(shape), labels, history, metadata)

    @classmethod
    def from_samples(cls, parts: Parts, sr: int, labels: Sequence[LabelTable] = ()) -> Recording:
        """Build a recording that starts from these samples."""
        parts, source = identify_parts(parts, sr)
        return _with_audio(labels, History(sources=(source,)), {}, parts, sr)

    def with_audio(self, parts: Parts, sr: int, source: SourceInfo | None = None) -> Recording:
        """Give the labels this audio, which `source` identifies if it is new to them."""
        history = self.history if source is None else self.history.with_source(source)
        return _with_audio(self.labels, history, self.metadata, parts, sr)

    def with_focus(self, focus: str | None) -> Recording:
        return replace(self, focus=focus)

    def in_branch(self, name: object) -> Recording:
        """Move one named step further into the recipe, where the draws are others."""
        return self.shared(f"{self.seed_path}/{name}")

    def shared(self, seed_path: str | None = None) -> Recording:
        """Make a shallow copy, which does not own its audio. A step fills in such a copy."""
        seed_path = seed_path or self.seed_path
        parts = self.mixture, self.labels, self.history, self.metadata, self.tuning
        return Recording(*parts, seed_path, False, self.stems, self.focus, self.corpus)

    def with_labels(self, labels: Sequence[LabelTable]) -> Recording:
        return replace(self, labels=labels)

    def take_samples(self) -> Samples:
        """Render the mixture, as an array that the caller may keep and change."""
        return self.mixture.take() if self.owns_audio else self.mixture.y.copy()

    def take_stems(self) -> dict[str, Samples]:
        """Render the stems, as arrays that the caller may keep and change."""
        return {name: signal.y.copy() for name, signal in self.stems.items()}

    def parts(self) -> Parts:
        """Render the mixture and the stems, read-only."""
        return {name: signal.y for name, signal in {MIXTURE: self.mixture, **self.stems}.items()}

    def source_parts(self) -> Parts:
        """Render the `signals`, from which `with_audio` makes this audio again."""
        return {name: signal.rendered() for name, signal in self.signals().items()}

    def signals(self) -> dict[str, Signal]:
        """List by name the stems, and the mixture unless it is their sum."""
        is_sum = self.stems and self.history.mixture_is_sum
        return {**self.stems} if is_sum else {MIXTURE: self.mixture, **self.stems}

    def replace_signals(self, changed: Mapping[str, Signal]) -> None:
        """Give a step's new recording these signals. If the mixture is not one, it is the sum."""
        stems = {name: signal for name, signal in changed.items() if name != MIXTURE}
        if self.focus in stems:
            stems[self.focus] = fit_to_song(stems[self.focus], self.mixture.shape)
        if stems:
            self.stems = {**self.stems, **stems}
        if MIXTURE in changed:
            self.mixture = changed[MIXTURE]
        elif stems:
            song = self.mixture if self.focus else next(iter(stems.values()))
            self.mixture = sum_signal(self.stems, song.shape)

    def alone(self, signal: Signal) -> Recording:
        """Give the recording as if this one signal were all of its audio."""
        return replace(self, mixture=signal, stems={}, focus=None, owns_audio=False)

    def sounds_without(self, *stems: str, pitched: bool = False) -> bool:
        """Tell whether any other stem is heard; with `pitched`, one that has pitch."""
        others = (name for name in self.stems if name not in stems)
        return any(sounds(self.stems[name]) for name in others if not pitched or is_pitched(name))

    def keeps_harmony_without(self, stem: str) -> bool:
        """Tell whether chords are still heard without a stem, or never were in it."""
        if self.sounds_without(stem, pitched=True):
            return True
        return not (is_pitched(stem) and sounds(self.stems[stem]))

    @property
    def signal(self) -> Signal:
        """What the next step hears: the stem in focus, or else the mixture."""
        return self.stems.get(self.focus or MIXTURE, self.mixture)

    @property
    def shape(self) -> AudioShape:
        return self.signal.shape

    @property
    def name(self) -> str | None:
        """The name of the file that was loaded last, if it was a file."""
        return self.history.sources[-1].name if self.history.sources else None

    @property
    def stated_duration(self) -> Any:
        """What the metadata said, which need not be a number or be true."""
        return self.metadata.get("file_metadata", {}).get("duration")


def identify_parts(parts: Parts, sr: int) -> tuple[Parts, SourceInfo]:
    """Bring a user's arrays to one shape, and identify them as a source."""
    if parts.keys() == {MIXTURE}:
        return parts, SourceInfo.from_samples(parts[MIXTURE], sr)
    files = [(name, SourceInfo.from_samples(y, sr)) for name, y in parts.items()]
    parts = to_common_shape(parts)
    return parts, SourceInfo.from_stems(files, residual_db(parts) if MIXTURE in parts else None)


def _with_audio(
    labels: Sequence[LabelTable],
    history: History,
    metadata: Mapping[str, Any],
    parts: Parts,
    sr: int,
) -> Recording:
    stems = {name: Signal.from_samples(y, sr) for name, y in parts.items()}
    mixture = stems.pop(MIXTURE, None) or sum_signal(stems, next(iter(stems.values())).shape)
    tuning = Tuning(mixture, history.total_shift(None)[0])
    return Recording(mixture, labels, history, metadata, tuning, _identity(history), stems=stems)


def _identity(history: History) -> str:
    """Tell a track from all others; outputs of one source are different tracks."""
    source, entries = history.sources[-1], history.entries
    states = [entry.state for entry in entries[source.step :]]
    return f"{source.name}/{source.hash}/{len(entries)}{states or ''}"
