"""How notes from MIDI were played: their velocities, and the sustain pedal."""

import re
from collections.abc import Sequence

import numpy as np

from muda2.labels import general_midi as gm
from muda2.labels.table import LabelTable
from muda2.labels.time_map import Times

# The mark of a contour made from bends: the place of its notes among their file's annotations.
BENDS_OF = "bends_of"
_MIDI_LAYOUT = re.compile(r"(?i)\s*(note_midi\s*:\s*)?midi\s*(:|$)")


def is_from_midi(table: LabelTable) -> bool:
    """Tell whether a table was read from a MIDI file, even if it has none of its events."""
    match table.metadata:
        case {"sandbox": {"label_file": {"layout": str(layout)}}}:
            return bool(_MIDI_LAYOUT.match(layout))
    return False


def contours_last(tables: Sequence[LabelTable]) -> list[LabelTable]:
    """Put the contours made from bends last, so that no other table's place depends on bends."""
    return sorted(tables, key=lambda table: BENDS_OF in table.marks)


def velocities(notes: LabelTable) -> Times | None:
    """Give each note's velocity from 0 to 1; None unless all came with one from MIDI."""
    if not is_from_midi(notes):
        return None
    try:
        levels = notes.confidences.astype(float)
    except TypeError, ValueError:
        return None
    return levels / 127 if ((levels >= 1) & (levels <= 127)).all() else None


def pedal_spans(notes: LabelTable, duration: float) -> tuple[Times, Times] | None:
    """Find when the sustain pedal of these notes goes down, and when it lifts.

    It is None for notes that did not come with MIDI's events.
    """
    if (part := notes.midi) is None:
        return None
    events = part.events
    is_own = events.channels == part.channel
    is_pedal = is_own & events.is_control(gm.SUSTAIN_PEDAL)
    counts = is_pedal | (is_own & events.is_control(gm.RESET_CONTROLLERS))
    counts[events.resets] = events.ports[events.resets] == part.channel // 16
    is_down = (is_pedal & (events.heads[2] >= gm.PEDAL_DOWN_FROM))[counts]
    times = np.minimum(np.append(events.times[counts], duration), duration)
    starts, ends = times[np.diff(is_down, prepend=False, append=False)].reshape(-1, 2).T
    return starts[ends > starts], ends[ends > starts]
