"""One recording of a corpus and where its labels are. Nothing is read until it is asked for."""

from dataclasses import dataclass, field
from pathlib import Path

from muda2.errors import InputError, LabelError
from muda2.files.audio.reader import audio_info
from muda2.files.label_files import read_labels, tag_table_of
from muda2.jams_io.loading import load_labels
from muda2.labels.performance import contours_last
from muda2.labels.table import LabelTable, last_end
from muda2.model import LoadOptions, Recording
from muda2.model.audio_loading import load_audio
from muda2.model.history import AS_IT_IS
from muda2.model.matching import refuse_other_length, refuse_overrun

_TAG_SLACK_S = 0.1


@dataclass(frozen=True)
class LabelFile:
    path: Path
    layout: str
    suffix: str  # what follows the audio's stem when the file is written back


@dataclass(frozen=True)
class Source:
    """A recording with its labels' files; small, and safe to send to another process."""

    audio: Path
    name: str  # its path within the corpus, with forward slashes and its suffix
    group: str = ""  # the name of the first recording that it comes from; a manifest's `source`
    jams: Path | None = None
    label_files: tuple[LabelFile, ...] = ()
    tags: tuple[str, ...] = ()
    columns: dict[str, str] = field(default_factory=dict)  # `group`, `split` and the user's own
    problem: str | None = None  # why it cannot be loaded, where that is known beforehand
    pitched_tag: str = ""  # one of its tags that names a chord, a key or a note
    tag_span_s: float | None = None  # how long its tags last, if their table says
    # The folder or table that listed it, and the table of its tags. They know the other splits.
    listed_in: Path | None = field(default=None, compare=False)
    tag_table: Path | None = field(default=None, compare=False)

    @property
    def paths(self) -> list[Path]:
        """Every file that loading reads."""
        found = [self.audio, self.jams, *(file.path for file in self.label_files)]
        return [path for path in found if path]

    @property
    def has_labels(self) -> bool:
        return bool(self.jams or self.label_files or self.tags)

    def labels(self) -> Recording:
        """Read its JAMS, then its label files, then its tags, as a recording with no audio."""
        if self.problem:
            raise InputError(self.problem)
        recording = load_labels(self.jams)
        tables = [table for file in self.label_files for table in self._read(file)]
        if self.tags:
            self._refuse_partial_tags()
            tables.append(tag_table_of(self.tags))
        return recording.with_labels([*recording.labels, *contours_last(tables)])

    def load(self, options: LoadOptions = AS_IT_IS, labels: Recording | None = None) -> Recording:
        """Load its audio with its labels, unless those are given. Refuse a clear mismatch."""
        labels = labels or self.labels()
        recording = load_audio(labels, self.audio, options)
        duration = recording.history.sources[-1].duration
        refuse_other_length(labels, duration, f"{self.audio}, paired with {self.jams}")
        return recording

    def refuse_untrue_tag(self, labels: Recording, output: Recording) -> None:
        """Refuse a pitch shift of a recording with a tag such as ``Am``, which is plain text."""
        if self.pitched_tag and sum(
            entry.steps
            for entry in output.history.entries[len(labels.history.entries) :]
            if entry.on_unknown != "keep"
        ):
            raise LabelError(
                f"{self.audio}: its tag {self.pitched_tag!r} looks like a chord, key or note, and "
                "tags do not follow a pitch shift; make it a chord or key label (--labels "
                ".key=key), or give the shift on_unknown: keep (--on-unknown) if it is plain text"
            )

    def _refuse_partial_tags(self) -> None:
        """Refuse tags of a part of the file. UrbanSound8K's spans are as long as its clips."""
        if self.tag_span_s is not None and self.tag_span_s < self._duration() - _TAG_SLACK_S:
            raise LabelError(
                f"{self.audio}: its row in the table of tags spans {self.tag_span_s:.2f} s of "
                f"{self._duration():.2f} s, and these tags describe whole files; put timed "
                "tags in a label file (--labels .lab=tag_open:start,end,value), or remove the "
                "start and end columns"
            )

    def _read(self, file: LabelFile) -> list[LabelTable]:
        duration = self._duration()
        tables = read_labels(file.path, file.layout, suffix=file.suffix, duration=duration)
        refuse_overrun(last_end(tables), duration, f"{file.path}, paired with {self.audio.name}")
        return tables

    def _duration(self) -> float:
        info = audio_info(self.audio)
        return info.n_samples / info.sr
