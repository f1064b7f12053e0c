"""How the notes of one table were played in their MIDI file, and the events around them.

A part has its channel's events and all that belong to no channel with notes, so it can be moved,
mixed or written without the file's other parts. A JAMS has it in ``annotation.sandbox``.
"""

import re
import warnings
from collections import defaultdict, deque
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from muda2.errors import InputError
from muda2.labels import general_midi as gm
from muda2.labels.effect import PitchCurve
from muda2.labels.midi_events import MidiEvents
from muda2.labels.time_map import Times
lazy from muda2.labels.table import LabelTable

# For each row of the table: its key in the source, when that was released, the kind and velocity
# of its note-off (kind 0 where the file has none), and the order of its note-on and its note-off.
STROKE = np.dtype(
    [("key", int), ("release", float)]
    + [(name, int) for name in ("off_kind", "off_velocity", "on_order", "off_order")]
)
SANDBOX_KEY = "muda_midi"
MAX_PORTS = 256
MAX_TICKS_PER_BEAT = 0x7FFF

_FORMAT = 1
_LIMITS = {
    "file_type": range(2),
    "ticks_per_beat": range(1, MAX_TICKS_PER_BEAT + 1),
    "n_tracks": range(1, 2**16),
    "track": range(2**16),
    "channel": range(-1, 16 * MAX_PORTS),
}
_MESSAGE = re.compile(
    rb"[\x80-\xbf\xe0-\xef][\0-\x7f]{2}|[\xc0-\xdf][\0-\x7f]|[\xf0\xf7].*|\xff.+", re.DOTALL
)
# A pitch that varies is followed in steps of a cent, looked for this often.
_DRIFT_HOP_S = 0.002
_SAME_S = 1e-6


@dataclass(frozen=True, eq=False)
class MidiPart:
    """The messages keep the source's pitch. `semitones` and `drift` are added as it is written."""

    file_type: int
    ticks_per_beat: int
    n_tracks: int
    track: int
    channel: int  # counted on from port to port; -1 in a file with no notes
    strokes: NDArray[Any]
    events: MidiEvents  # all but the note-ons and note-offs of the strokes
    semitones: float = 0.0
    # Two rows: times from 0 on, and the further interval that holds from each.
    drift: Times = field(default_factory=lambda: np.zeros((2, 1)))

    def take(self, rows: Any) -> MidiPart:
        return replace(self, strokes=self.strokes[rows])

    def drift_at(self, times: Any) -> Any:
        return self.drift[1, self.drift[0, 1:].searchsorted(times, "right")]

    def shifted(self, semitones: float | PitchCurve) -> MidiPart:
        """Add an interval to the pitch."""
        if not isinstance(semitones, PitchCurve):
            return replace(self, semitones=self.semitones + float(semitones))
        grid = np.arange(0, max(semitones.times[-1], 0) + _DRIFT_HOP_S, _DRIFT_HOP_S)
        times = np.union1d(grid, self.drift[0])
        added = np.interp(times + _DRIFT_HOP_S / 2, semitones.times, semitones.semitones)
        drift = (self.drift_at(times) + added).round(2)
        changes = np.diff(drift, prepend=np.inf) != 0
        return replace(self, drift=np.array([times[changes], drift[changes]]))


def part_to_json(table: LabelTable, part: MidiPart) -> dict[str, Any]:
    """Convert a table's part to plain data, with the rows by which an edit is noticed later."""
    events, rows = part.events, {"time": table.times, "end": table.ends, "value": table.values}
    notes = rows | {name: part.strokes[name] for name in STROKE.names or ()}
    return {
        "format": _FORMAT,
        **{name: getattr(part, name) for name in _LIMITS},
        "semitones": part.semitones,
        "drift": part.drift.tolist(),
        "notes": {name: column.tolist() for name, column in notes.items()},
        "events": {
            "time": events.times.tolist(),
            "message": list(map(bytes.hex, events.messages)),
            "track": events.tracks.tolist(),
            "port": events.ports.tolist(),
            "order": events.orders.tolist(),
        },
        "tempos": events.tempos[events.tempos > 0].tolist(),
    }


def part_from_json(table: LabelTable, stored: Any) -> MidiPart | None:
    """Read a table's part. Deleted rows leave it; any other edit of the notes ends it."""
    try:
        part = _parse(stored)
        rows = _find_rows(table, stored["notes"], part.strokes["key"])
    except (LookupError, TypeError, ValueError, OverflowError) as error:
        raise InputError(
            f"sandbox.{SANDBOX_KEY} of a {table.namespace} annotation is damaged, or of a later "
            "muda2; import the MIDI file again"
        ) from error
    if rows is not None:
        return part.take(rows)
    warnings.warn(
        f"a {table.namespace} annotation was edited after it was read from MIDI, so its pedal, "
        "bends and other events are left out; to keep them, edit the MIDI file instead",
        stacklevel=2,
    )
    return None


def _parse(stored: Any) -> MidiPart:
    notes, columns = stored["notes"], stored["events"]
    strokes = np.empty(len(notes["time"]), STROKE)
    for name in STROKE.names or ():
        strokes[name] = notes[name]
    messages = list(map(bytes.fromhex, columns["message"]))
    events = MidiEvents.of(
        columns["time"], messages, columns["track"], columns["port"], columns["order"]
    )
    events.tempos[events.is_meta(gm.TEMPO)] = tempos = np.array(stored["tempos"], float)
    numbers = {name: stored[name] for name in _LIMITS}
    semitones, drift = float(stored["semitones"]), np.array(stored["drift"], float).reshape(2, -1)
    bounded = [
        (np.append(events.tracks, numbers["track"]), numbers["n_tracks"]),
        (events.ports, MAX_PORTS),
        (np.append(strokes["key"], strokes["off_velocity"]), 128),
        (np.concatenate([strokes["release"], events.times, np.diff(events.times)]), np.inf),
        (np.abs(np.append(drift, semitones)), np.inf),
    ]
    if not (
        stored["format"] == _FORMAT
        and all(type(n) is int and n in _LIMITS[name] for name, n in numbers.items())
        and all(((column >= 0) & (column < limit)).all() for column, limit in bounded)
        and np.isin(strokes["off_kind"], [0, gm.NOTE_OFF, gm.NOTE_ON]).all()
        and ((tempos > 0) & (tempos < np.inf)).all()
        and all(map(_MESSAGE.fullmatch, set(messages)))
        and drift.size
    ):
        raise ValueError("a number or a message is out of range")
    return MidiPart(**numbers, strokes=strokes, events=events, semitones=semitones, drift=drift)


def _find_rows(table: LabelTable, notes: dict[str, Any], keys: NDArray[Any]) -> Any:
    """Find each row among the stored notes; None if one is not there, or would now ring longer."""
    times, ends = np.array([notes["time"], notes["end"]], float)
    values = table.values.tolist()
    if values == notes["value"] and np.allclose(
        [table.times, table.ends], [times, ends], 0, _SAME_S
    ):
        return slice(None)
    unused: dict[tuple[float, str], deque[int]] = defaultdict(deque)
    for row, (time, value) in enumerate(zip(times.tolist(), notes["value"], strict=True)):
        unused[time, _name(value)].append(row)
    rows = []
    for time, end, value in zip(table.times.tolist(), table.ends.tolist(), values, strict=True):
        alike = unused[time, _name(value)]
        if (found := next((at for at in alike if abs(ends[at] - end) < _SAME_S), None)) is None:
            return None
        alike.remove(found)
        rows.append(found)
    # A note may have ended only because its key was struck again, by a note that is now deleted.
    deleted = {(times[row], keys[row]) for alike in unused.values() for row in alike}
    is_left_open = (
        notes["release"][row] < ends[row] - _SAME_S or not notes["off_kind"][row]
        for row in rows
        if (ends[row], keys[row]) in deleted
    )
    return None if any(is_left_open) else np.array(rows, np.intp)


def _name(value: Any) -> str:
    return repr(float(value) if isinstance(value, int | float) else value)
