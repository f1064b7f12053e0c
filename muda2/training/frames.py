"""Labels as arrays with one row for each frame, to train on."""

from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

import jams
import numpy as np

from muda2.arguments import is_number
from muda2.errors import InputError, LabelError, ParameterError
from muda2.files.songs import MIXTURE
from muda2.jams_io.convert import packed_audio, table_from_annotation
from muda2.jams_io.documents import stored_history
from muda2.labels import LabelTable
from muda2.labels.stems import namesake, owner_of
from muda2.model import Recording, Signal
from muda2.model.stems import sounds
from muda2.training.encodings import encoder
from muda2.training.grid import Grid, frames_before

# A day at 100 frames a second, and then some.
MAX_FRAMES = 10_000_000

type Positions = int | Sequence[int] | None


@dataclass(frozen=True)
class Frames:
    """One of the `targets` of an `AugmentedDataset`: labels as `to_frames` would encode them.

    It takes the arguments of `to_frames`, with `select` by position only.

    Examples
    --------
    >>> from muda2.training import AugmentedDataset
    >>> targets = {"chroma": Frames("chord", frame_rate=50)}
    >>> AugmentedDataset(["song.wav"], None, duration=2, targets=targets)[0]["chroma"].shape
    (100, 12)
    """

    namespace: str
    _: KW_ONLY
    frame_rate: float
    form: str | None = None
    vocabulary: Sequence[Any] | str | None = None
    select: Positions = None
    stem: str | None = None
    n_frames: int | None = None

    def __post_init__(self) -> None:
        if callable(self.select):
            raise ParameterError("Frames selects by position; a function needs to_frames")
        if not isinstance(self.stem, str | None):
            raise ParameterError(f"stem must be a name, not {self.stem!r:.60}")
        _grid(0, self.frame_rate, self.n_frames)
        encoder(self.namespace, self.form, self.vocabulary)

    def encode(self, output: Recording, source: Sequence[LabelTable] = ()) -> np.ndarray:
        """Encode a recording's labels. Those of its `source` tell which stems must have some."""
        found, had = self.candidates(output.labels), self.candidates(source)
        owners = {_stem_of(table) for table in had} or (
            {self.stem.casefold()} if self.stem else set()
        )
        lost = owners - set(map(_stem_of, found))
        # A stem that is silent, or that the song lacks, needs no labels to have true frames.
        heard = [stem for stem, y in output.stems.items() if stem.casefold() in lost and sounds(y)]
        if had and heard:
            raise LabelError(
                f"the stem {heard[0]!r} sounds, but has lost its {self.namespace!r} labels, as "
                "when Remix takes it from a song that has none"
            )
        if found and None in lost:
            raise LabelError(
                f"the {self.namespace!r} labels of the whole song were dropped, and those of its "
                "stems are only some; choose one stem's with stem="
            )
        is_silent = bool(output.stems and lost) and None not in lost and not heard
        if not (found or is_silent):
            raise _missing_error(self, output.name or "the recording", output.labels)
        return self.encode_tables(self._selected(found, had), output.shape.duration)

    def _selected(self, found: list[LabelTable], had: list[LabelTable]) -> list[LabelTable]:
        """Choose by position. Stems' tables go and come, so theirs are the source's positions."""
        if self.select is None or not any(map(_stem_of, had)):
            return _at_positions(found, self.select, self.namespace) if found else []
        chosen = []
        for table in _at_positions(had, self.select, self.namespace):
            then, now = ([t for t in ts if _stem_of(t) == _stem_of(table)] for ts in (had, found))
            chosen += _at_positions(now, then.index(table), self.namespace) if now else []
        return chosen

    def candidates(self, tables: Sequence[LabelTable]) -> list[LabelTable]:
        """List the tables of the namespace and, if one is named, of the stem."""
        of_namespace = (table for table in tables if table.namespace == self.namespace)
        return [
            table for table in of_namespace if self.stem is None or owner_of(table, [self.stem])
        ]

    def encode_tables(self, chosen: list[LabelTable], duration: Any) -> np.ndarray:
        grid = _grid(duration, self.frame_rate, self.n_frames)
        return encoder(self.namespace, self.form, self.vocabulary)(chosen, grid)


def to_frames(
    jam: jams.JAMS,
    namespace: str,
    *,
    frame_rate: float,
    form: str | None = None,
    vocabulary: Sequence[Any] | str | None = None,
    select: Positions | Callable[[jams.Annotation], bool] = None,
    stem: str | None = None,
    n_frames: int | None = None,
) -> np.ndarray:
    """Encode the labels of one namespace frame by frame, as float32 shaped (frames, classes).

    Frame i lies at ``i / frame_rate``. A span marks the frames from its start up to, but not at,
    its end; a beat or an onset marks the nearest frame.

    Parameters
    ----------
    jam, namespace
        A JAMS, and which of its labels.
    frame_rate
        Frames a second: ``sr / hop_length``.
    form
        Notes: "roll", "onsets" or "offsets" (128 columns; the last two in the nearest frame), and
        for notes from MIDI "velocity" (128; 0 to 1, at onsets) or "pedal" (1). f0: "f0" (Hz and
        voicing) or "roll". Beats: "beats" (beat, and downbeat or -1 for unknown). Onsets: "onsets"
        (1 column) or "classes". Chords: "chroma" (12) or "index" (int64, shaped (frames,), -1 where
        no class fits). Tags, segments and keys: "classes". The default is the first named, or with
        a vocabulary the one that uses it.
    vocabulary
        The classes, in order; for chords also "majmin" or "sevenths".
    select
        Which of the namespace's annotations: a position, several, or a function that says yes or
        no. By default all are merged. Where only one value fits, the first chord annotation and
        the highest f0 win.
    stem
        Take only this stem's annotations. A stem that is silent or absent gives empty frames.
    n_frames
        By default, the number of frames that lie before the end of the recording.

    Examples
    --------
    >>> jam = jams.JAMS(file_metadata={"duration": 1.0})
    >>> jam.annotations.append(chords := jams.Annotation("chord"))
    >>> chords.append(time=0.0, duration=0.5, value="A:min7")
    >>> to_frames(jam, "chord", frame_rate=4, vocabulary=["N", "C:maj", "A:min"]).tolist()
    [2, 2, -1, -1]
    """
    if not isinstance(jam, jams.JAMS):
        raise ParameterError(f"to_frames needs a jams.JAMS, not {type(jam).__name__}")
    options: dict[str, Any] = {"form": form, "vocabulary": vocabulary, "n_frames": n_frames}
    frames = Frames(namespace, frame_rate=frame_rate, stem=stem, **options)
    annotations = [a for a in jam.annotations if a.namespace == namespace]
    tables = dict(zip(map(table_from_annotation, annotations), annotations, strict=True))
    parts, sr = packed_audio(jam) or ({}, 0)
    duration = parts[MIXTURE].shape[-1] / sr if parts else jam.file_metadata.duration
    if not (chosen := frames.candidates(list(tables))):
        own = namesake(stem, parts)
        is_heard = own and sounds(Signal.from_samples(parts[own], sr))
        if stem is None or len(parts) < 2 or is_heard:
            name = (stored_history(jam).get("sources") or [{}])[-1].get("name", "the JAMS")
            raise _missing_error(frames, name, jam.annotations)
    elif not callable(select):
        chosen = _at_positions(chosen, select, namespace)
    elif not (chosen := [table for table in chosen if select(tables[table])]):
        raise ParameterError(f"select turned down every {namespace!r} annotation")
    return frames.encode_tables(chosen, duration)


def _stem_of(table: LabelTable) -> str | None:
    return stem.casefold() if isinstance(stem := table.marks.get("stem"), str) else None


def _missing_error(frames: Frames, name: str, labels: Sequence[Any]) -> InputError:
    present = ", ".join(dict.fromkeys(each.namespace for each in labels)) or "none"
    of_stem = f" of the stem {frames.stem!r:.60}" if frames.stem else ""
    return InputError(
        f"{name} has no {frames.namespace!r:.60} annotation{of_stem}; its namespaces: {present}"
    )


def _at_positions(found: list[LabelTable], select: Positions, namespace: str) -> list[LabelTable]:
    if select is None:
        return found
    places: Any = list(select) if isinstance(select, Sequence | np.ndarray) else [select]
    if not places or not all(
        isinstance(p, int | np.integer) and -len(found) <= p < len(found) for p in places
    ):
        raise ParameterError(
            f"select must be a function or positions from 0 to {len(found) - 1} among the "
            f"{namespace!r} annotations, not {select!r:.60}"
        )
    return [found[place] for place in places]


def _grid(duration: Any, frame_rate: Any, n_frames: Any) -> Grid:
    if not is_number(frame_rate) or frame_rate <= 0:
        raise ParameterError(f"frame_rate must be more than 0 a second, not {frame_rate!r:.60}")
    if n_frames is None:
        if not is_number(duration):
            raise InputError(
                "the JAMS has no duration; set file_metadata.duration, or give n_frames"
            )
        n_frames = int(frames_before(np.array(duration), frame_rate))
    if not isinstance(n_frames, int | np.integer) or not 0 <= n_frames <= MAX_FRAMES:
        raise ParameterError(
            f"{n_frames!r:.60} frames: n_frames, or the duration times frame_rate, must be a whole "
            f"number from 0 to {MAX_FRAMES:,}"
        )
    return Grid(
        float(frame_rate), int(n_frames), duration if is_number(duration) else n_frames / frame_rate
    )
