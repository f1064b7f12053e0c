"""A recording between two steps: its audio, labels, history and metadata."""

import weakref
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from muda2.dsp import Samples
from muda2.dsp.identity import sample_hash
from muda2.dsp.tuning import estimate_tuning
from muda2.labels import LabelTable
from muda2.labels.table import last_end
from muda2.model.history import History, SourceInfo
from muda2.model.signal import AudioShape, Signal

# Labels without audio are timed as if at this rate.
NOMINAL_SR = 44100

# An estimate lives as long as the array that it was made from.
_estimates: dict[tuple[int, str], float] = {}


@dataclass(frozen=True)
class Tuning:
    """The audio from which to estimate a tuning, and the semitones by which it has been shifted."""

    y: Samples | None = None
    sr: int = NOMINAL_SR
    semitones: float = 0.0

    def estimate(self) -> float:
        """Estimate the first source's offset from A440, in semitones."""
        if self.y is None:
            return 0.0
        key = id(self.y), sample_hash(self.y)
        if key not in _estimates:
            _estimates[key] = estimate_tuning(self.y, self.sr)
            weakref.finalize(self.y, _estimates.pop, key, None)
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
    def from_samples(cls, y: Samples, sr: int, labels: Sequence[LabelTable] = ()) -> Recording:
        """Build a recording that starts from these samples."""
        history = History(sources=(SourceInfo.from_samples(y, sr),))
        return cls(
            Signal.from_samples(y, sr), labels, history, {}, Tuning(y, sr), _identity(history)
        )

    def with_audio(self, y: Samples, sr: int, source: SourceInfo | None = None) -> Recording:
        """Give the labels `y` as their audio, which `source` identifies if it is new to them."""
        history = self.history if source is None else self.history.with_source(source)
        mixture, tuning = Signal.from_samples(y, sr), Tuning(y, sr, history.total_shift[0])
        return Recording(mixture, self.labels, history, self.metadata, tuning, _identity(history))

    def in_branch(self, name: object) -> Recording:
        """Move one named step further into the recipe, where the draws are others."""
        return self.shared(f"{self.seed_path}/{name}")

    def shared(self, seed_path: str | None = None) -> Recording:
        """Make a shallow copy, which does not own its audio. A step fills in such a copy."""
        seed_path = seed_path or self.seed_path
        parts = self.mixture, self.labels, self.history, self.metadata, self.tuning
        return Recording(*parts, seed_path, False, self.stems)

    def with_labels(self, labels: Sequence[LabelTable]) -> Recording:
        return replace(self, labels=labels)

    def take_samples(self) -> Samples:
        """Render the mixture, as an array that the caller may keep and change."""
        return self.mixture.take() if self.owns_audio else self.mixture.y.copy()

    @property
    def shape(self) -> AudioShape:
        return self.mixture.shape

    @property
    def name(self) -> str | None:
        """The name of the file that was loaded last, if it was a file."""
        return self.history.sources[-1].name if self.history.sources else None

    @property
    def stated_duration(self) -> Any:
        """What the metadata said, which need not be a number or be true."""
        return self.metadata.get("file_metadata", {}).get("duration")


def _identity(history: History) -> str:
    """Tell a track from all others; outputs of one source are different tracks."""
    source, entries = history.sources[-1], history.entries
    states = [entry.state for entry in entries[source.step :]]
    return f"{source.name}/{source.hash}/{len(entries)}{states or ''}"
