"""One recording of a corpus and where its labels are. Nothing is read until it is asked for."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from muda2.errors import InputError, LabelError
from muda2.files.folders import composed
from muda2.files.label_files import read_labels, tag_table_of
from muda2.files.songs import MIXTURE, STEMS_SUFFIX, LabelFile, Song, with_renamed_stems
from muda2.jams_io.loading import load_labels
from muda2.labels.performance import contours_last
from muda2.labels.stems import owner_of
from muda2.labels.table import LabelTable, last_end
from muda2.model import AudioShape, LoadOptions, Recording
from muda2.model.audio_loading import load_audio, shape_of
from muda2.model.matching import refuse_other_length, refuse_overrun
from muda2.model.sources import AS_IT_IS

_TAG_SLACK_S = 0.1


@dataclass(frozen=True)
class ListingOptions:
    """How inputs are taken for recordings; see `find_sources`."""

    stems: bool = False
    globs: tuple[tuple[str, str], ...] = ()  # each a stem's name and a glob; the first match wins
    separate: bool = False
    audio_column: str | None = None


@dataclass(frozen=True)
class Source:
    """A recording with its labels' files; small, and safe to send to another process."""

    audio: Path  # its file, or a song's folder
    name: str  # its path within the corpus, with forward slashes and its suffix
    group: str = ""  # the name of the first recording that it comes from; a manifest's `source`
    jams: Path | None = None
    label_files: tuple[LabelFile, ...] = ()
    tags: tuple[str, ...] = ()
    columns: dict[str, str] = field(default_factory=dict)  # `group`, `split` and the user's own
    problem: str | None = None  # why it cannot be loaded, where that is known beforehand
    pitched_tag: str = ""  # one of its tags that names a chord, a key or a note
    tag_span_s: float | None = None  # how long its tags last, if their table says
    song: Song | None = None  # the files of its stems, if it has any
    # The folder or table that listed it, and the table of its tags. They know the other splits.
    listed_in: Path | None = field(default=None, compare=False)
    tag_table: Path | None = field(default=None, compare=False)
    options: ListingOptions = field(default=ListingOptions(), compare=False)
    root: Path = field(default=Path(), compare=False)  # the folder in which templates start

    @property
    def place(self) -> Path:
        return self.audio

    @property
    def audio_paths(self) -> list[Path]:
        """Its audio files, in an order that does not depend on the names of stems."""
        if not (self.song and self.song.stems):
            return [self.audio]
        mixture = self.song.stems.get(MIXTURE, ())
        return sorted(self.song.audio_paths, key=lambda path: (path not in mixture, path.parts))

    @property
    def paths(self) -> list[Path]:
        """Every file that loading reads."""
        found = [*self.audio_paths, self.jams, *(file.path for file in self.label_files)]
        return [path for path in found if path]

    @property
    def is_folder(self) -> bool:
        return bool(self.song) and not self.audio.is_file()

    @property
    def title(self) -> str:
        """The name of its file without the suffix, or that of a song's folder."""
        if self.is_folder:
            return self.audio.name
        return self.audio.stem.removesuffix(".stem") if self.song else self.audio.stem

    @property
    def bare_name(self) -> PurePosixPath:
        """Its `name` without the suffix."""
        name = PurePosixPath(self.name)
        return name.with_name(self.title) if self.song else name.with_suffix("")

    @property
    def paired_as(self) -> Path:
        """A path whose stem its labels bear; a folder's name may have dots, and has no suffix."""
        return self.audio.with_name(self.title + STEMS_SUFFIX) if self.song else self.audio

    def label_suffix(self, path: Path) -> str:
        """Give what a file's name has after this recording's, or after a song's "mixture"."""
        for title in (self.title, MIXTURE) if self.song else (self.title,):
            _, found, rest = composed(path.name).partition(composed(title))
            if found and rest.startswith(tuple("._- ")):
                return rest
        return ""

    def stem_of_each_file(self) -> list[tuple[str, str]]:
        """List the name of each of `audio_paths`, after that of the stem which it is part of."""
        stems = self.song.stems if self.song else {}
        stem_of = {path: stem for stem, paths in stems.items() for path in paths}
        return [(stem_of.get(path, MIXTURE), path.name) for path in self.audio_paths]

    def shape(self) -> AudioShape:
        """Read the rate, the channels and the length of its audio."""
        return shape_of(self.song or self.audio)

    @property
    def has_labels(self) -> bool:
        return bool(self.jams or self.label_files or self.tags)

    def labels(self) -> Recording:
        """Read its JAMS, then its label files, then its tags, as a recording with no audio."""
        if self.problem:
            raise InputError(self.problem)
        recording = load_labels(self.jams)
        if self.song:
            recording = recording.with_labels(
                with_renamed_stems(recording.labels, self.song.renamed)
            )
        self._refuse_absent_stems(recording.labels, self.jams)
        tables = [table for file in self.label_files for table in self._read(file)]
        if self.tags:
            self._refuse_partial_tags()
            tables.append(tag_table_of(self.tags))
        return recording.with_labels([*recording.labels, *contours_last(tables)])

    def load(self, options: LoadOptions = AS_IT_IS, labels: Recording | None = None) -> Recording:
        """Load its audio with its labels, unless those are given. Refuse a clear mismatch."""
        labels = labels or self.labels()
        recording = load_audio(labels, self.song or self.audio, options)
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

    def _refuse_absent_stems(self, tables: Sequence[LabelTable], path: Path | None) -> None:
        """Refuse labels of a stem that the song lacks, which would pass for the whole song's."""
        for table in tables:
            stem = table.marks.get("stem")
            if not (self.song and len(table) and isinstance(stem, str)):
                continue
            if not owner_of(table, self.song.stems):
                raise LabelError(
                    f"{path}: it labels the stem {stem!r}, and {self.audio} has only "
                    f"{', '.join(sorted(self.song.stems)):.200}; check stem=NAME and --stem"
                )

    def _refuse_partial_tags(self) -> None:
        """Refuse tags of a part of the file. UrbanSound8K's spans are as long as its clips."""
        if self.tag_span_s is None:
            return
        if self.tag_span_s < (duration := self.shape().duration) - _TAG_SLACK_S:
            raise LabelError(
                f"{self.audio}: its row in the table of tags spans {self.tag_span_s:.2f} s of "
                f"{duration:.2f} s, and these tags describe whole files; put timed "
                "tags in a label file (--labels .lab=tag_open:start,end,value), or remove the "
                "start and end columns"
            )

    def _read(self, file: LabelFile) -> list[LabelTable]:
        duration = self.shape().duration
        tables = read_labels(file.path, file.layout, suffix=file.suffix, duration=duration)
        refuse_overrun(last_end(tables), duration, f"{file.path}, paired with {self.audio.name}")
        self._refuse_absent_stems(tables, file.path)
        return tables
