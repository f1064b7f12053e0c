"""An output's JAMS, with its history checked before anything acts on it."""

from dataclasses import dataclass
from os import PathLike
from typing import Any

import jams

import muda2.deformers  # noqa: F401  (registers the built-in classes)
from muda2.core.schemas import history_faults
from muda2.errors import ParameterError, ReplayError
from muda2.jams_io.convert import check_packed, from_document
from muda2.jams_io.documents import stored_history, to_document
from muda2.jams_io.reader import read_document
from muda2.model import History, Recording
from muda2.model.history import build_versions, in_current_format
from muda2.model.stems import Parts


@dataclass(frozen=True)
class Published:
    name: str
    recording: Recording  # its labels and history, without audio
    parts: Parts | None  # the audio of an output that is still in memory
    is_by_muda: bool  # so it identifies no source, and some of its labels may be wrong

    @classmethod
    def read(cls, jam: Any) -> Published:
        if isinstance(jam, jams.JAMS):
            name, document = "the JAMS", to_document(jam)
        elif isinstance(jam, str | PathLike):
            name, document = str(jam), read_document(jam)
        else:
            raise ParameterError(f"replay needs a JAMS or its path, not {type(jam).__name__}")
        if "history" not in (stored := stored_history(document)):
            raise ReplayError(
                f"{name}: it has no history; replay takes a JAMS that muda2 or muda wrote"
            )
        if faults := history_faults(in_current_format(stored, name)):
            raise ReplayError(f"{name}: its history is malformed: {faults[0]}")
        recording = from_document(document, name)
        steps = [source.step for source in recording.history.sources]
        if steps != sorted(steps) or max(steps, default=0) > len(recording.history.entries):
            raise ReplayError(f"{name}: its history is malformed: the sources are out of order")
        audio = stored.get("_audio") if isinstance(jam, jams.JAMS) else None
        return cls(
            name, recording, check_packed(audio, name)[0] if audio else None, "format" not in stored
        )

    @property
    def history(self) -> History:
        return self.recording.history

    @property
    def has_our_builds(self) -> bool:
        """Whether all that rendered it is here too, so that its samples must come out the same."""
        saved = [source.saved_as for source in self.history.sources if source.saved_as]
        versions = [self.history.version, *(stage.version for stage in saved)]
        # The version of the Rubber Band program is not on record.
        uses_program = any(
            entry.by or "rubberband" in str(entry.state.get("engine"))
            for entry in self.history.entries
        )
        return not uses_program and all(version == build_versions() for version in versions)
