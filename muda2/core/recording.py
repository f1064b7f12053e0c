"""A recording between two steps: labels as columns, audio that may be yet to render, its history.

A recording never changes, so a step shares with its parent all that it leaves alone. Only
`to_jams` copies, once for each output.
"""

import weakref
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import jams
import xxhash

from muda2.core.record import Record, adopted, source_record, stored_record, with_source
from muda2.core.signal import Extent, Signal, checked_audio, refuse_nan
from muda2.dsp import Samples
from muda2.dsp.identity import sample_hash
from muda2.dsp.tuning import estimate_tuning
from muda2.errors import InputError
from muda2.labels.bulk import collector_paused, copied, replaced
from muda2.labels.track import Track

# Labels without audio are timed as if at this rate.
NOMINAL_SR = 44100
NO_AUDIO = "the JAMS has no audio packed; make it with muda2.load_jam_audio or muda2.jam_pack"

_SAME_LENGTH_S = 0.05
_tunings: dict[tuple[int, str], float] = {}


@dataclass(frozen=True)
class Origin:
    """The audio that a run starts from, and how far its history had shifted it."""

    y: Samples | None
    sr: int
    semitones: float

    @property
    def tuning(self) -> float:
        """The first source's offset from A440 in semitones, estimated once while `y` lives."""
        if self.y is None:
            return 0.0
        key = id(self.y), sample_hash(self.y)
        if key not in _tunings:
            _tunings[key] = estimate_tuning(self.y, self.sr)
            weakref.finalize(self.y, _tunings.pop, key, None)
        return (_tunings[key] - self.semitones + 0.5) % 1 - 0.5 if _tunings[key] else 0.0


@dataclass(frozen=True)
class Recording:
    shell: jams.JAMS  # the metadata and the sandbox, without annotations or our record
    tracks: Sequence[Track]
    record: Record
    signal: Signal
    origin: Origin
    place: str = ""  # the track's identity, then the steps that led here; draws hang on it
    owns_signal: bool = False  # nothing else will read the signal, so an output may keep it

    @classmethod
    def of_labels(cls, jam: jams.JAMS, name: str = "the JAMS") -> "Recording":
        """The labels and history of a JAMS, with no audio."""
        tracks = [Track.of(annotation) for annotation in jam.annotations]
        record = adopted(stored_record(jam), name)
        for private in ("_audio", "_hash", "_lengths", "verified"):
            record.pop(private, None)
        sandbox = replaced(jam.sandbox)
        vars(sandbox).pop("muda", None)
        shell = replaced(jam, annotations=None, sandbox=sandbox)
        duration = jam.file_metadata.duration
        if not isinstance(duration, int | float) or not 0 < duration < 1e9:
            duration = max((track.ends.max() for track in tracks if len(track)), default=0.0)
        signal = Signal(Extent(NOMINAL_SR, (1,)).with_length(duration * NOMINAL_SR))
        return cls(shell, tracks, record, signal, Origin(None, NOMINAL_SR, 0.0))

    @classmethod
    def of(cls, jam: "jams.JAMS | Recording") -> "Recording":
        """Where a run starts. Audio that has changed since it was packed counts as a new source."""
        if isinstance(jam, Recording):
            return jam
        if not isinstance(jam, jams.JAMS):
            raise InputError(f"expected a jams.JAMS with audio packed, not {type(jam).__name__}")
        stored = stored_record(jam)
        if "_audio" not in stored:
            raise InputError(NO_AUDIO)
        recording = cls.of_labels(jam)
        if stored["_audio"] is None:
            rows = [
                (t.namespace, xxhash.xxh3_64_hexdigest(t.times.tobytes()), t.values[:64])
                for t in recording.tracks
            ]
            identity = [jam.file_metadata.title, recording.extent, rows, len(recording.history)]
            return replace(recording, place=xxhash.xxh3_64_hexdigest(ascii(identity).encode()))
        y, sr = checked_audio(stored["_audio"], "the packed audio")
        refuse_drift(jam, y.shape[-1] / sr)
        now, then = packed(jam, y, sr)["_hash"], stored.get("_hash")
        if then != now:
            refuse_nan(y, "the packed audio")
        # An output has no hash until it is saved.
        if not recording.record["sources"] or then not in (None, now):
            return recording.with_audio(y, sr, source_record(y, sr) | {"load": {}})
        return recording.with_audio(y, sr)

    def with_audio(self, y: Samples, sr: int, source: Record | None = None) -> "Recording":
        """These labels with `y` as their audio, which `source` identifies if it is new."""
        record = self.record if source is None else with_source(self.record, source)
        source, history = record["sources"][-1], record["history"]
        place = f"{source.get('name')}/{source['hash']}/{len(history)}"
        if source["step"] < len(history):  # outputs of one source are different tracks
            place += repr([entry["state"] for entry in history[source["step"] :]])
        origin = Origin(y, sr, self.pitch_so_far[0])
        return Recording(self.shell, self.tracks, record, Signal.of(y, sr), origin, place)

    @property
    def extent(self) -> Extent:
        return self.signal.extent

    @property
    def history(self) -> list[dict[str, Any]]:
        return self.record["history"]

    @property
    def pitch_so_far(self) -> tuple[float, int]:
        """The semitones that the history has moved the audio by, and the steps its symbols."""
        shifts = [entry["pitch"] for entry in self.history if "pitch" in entry]
        return sum(shift["semitones"] for shift in shifts), sum(shift["steps"] for shift in shifts)

    def at(self, name: object) -> "Recording":
        """The same recording, one named place further into the recipe."""
        return replace(self, place=f"{self.place}/{name}", owns_signal=False)

    def box(self, audio: bool = True) -> jams.Sandbox:
        """A new ``sandbox.muda``."""
        fields = copied(self.record) | {"_audio": None}
        if audio and self.signal.has_samples:
            y = self.signal.take() if self.owns_signal else self.signal.y.copy()
            fields["_audio"] = {"y": y, "sr": self.extent.sr}
        return replaced(jams.Sandbox(), **fields)

    def to_jams(self, audio: bool = True) -> jams.JAMS:
        """A real JAMS that shares nothing mutable with any other; renders the audio if asked."""
        jam = copied(self.shell)
        vars(jam.sandbox)["muda"] = self.box(audio)
        if self.signal.has_samples:
            vars(jam.file_metadata)["duration"] = self.extent.duration
        vars(jam)["annotations"] = jams.AnnotationArray()
        with collector_paused():
            jam.annotations.extend(track.to_annotation() for track in self.tracks)
        return jam


def packed(jam: jams.JAMS, y: Samples, sr: int, known_hash: str | None = None) -> Record:
    """The private fields by which we notice that a JAMS or its audio was changed after packing."""
    lengths = jam.file_metadata.duration, y.shape[-1] / sr
    return {"_hash": f"{known_hash or sample_hash(y)} {y.shape} {sr}", "_lengths": lengths}


def refuse_drift(jam: jams.JAMS, actual: float) -> None:
    """``jams.JAMS.slice`` cuts the labels and not the audio; slicing `y` does the opposite."""
    stated = jam.file_metadata.duration
    has_changed = (stated, actual) != stored_record(jam).get("_lengths")
    if has_changed and isinstance(stated, int | float) and abs(stated - actual) > _SAME_LENGTH_S:
        raise InputError(
            f"the JAMS lasts {stated:.2f} s and its audio {actual:.2f} s, as one was cut after "
            "loading; cut both with Crop, or set file_metadata.duration if the labels are right"
        )
