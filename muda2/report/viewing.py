"""See and hear one recording.

What draws is imported on call, so that these names can be imported without the extra.
"""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import jams

from muda2.core.record import stored_record
from muda2.errors import ParameterError
from muda2.report import require_extra
from muda2.report.excerpt import Excerpt
from muda2.report.words import history_in_words

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# Sounding two minutes of chords takes about a gigabyte.
_LONGEST_SHOWN_S = 120


@dataclass(frozen=True)
class Shown:
    """What a notebook displays as HTML."""

    html: str = field(repr=False)

    def _repr_html_(self) -> str:
        return self.html


def plot(jam: jams.JAMS, *, start: float = 0.0, duration: float | None = None) -> "Figure":
    """Draw a recording's spectrogram with its notes, f0, beats, chords, key, segments and tags.

    Parameters
    ----------
    jam
        A loaded JAMS or an output. Without packed audio, the labels are drawn alone.
    start, duration
        The window to draw, in seconds; by default the whole recording.

    Returns
    -------
    matplotlib.figure.Figure
        Save it with ``savefig``.
    """
    require_extra()
    from muda2.report.picture import picture

    return picture(Excerpt.of(jam, start, duration))


def show(jam: jams.JAMS, *, start: float = 0.0, duration: float = 30.0) -> Shown:
    """Show a recording in a notebook: its picture, its history in words, and two players.

    One player has the recording, and the other has its labels mixed in as sound. End a cell with
    the call, or pass its result to ``display``.

    Parameters
    ----------
    jam
        A loaded JAMS or an output.
    start, duration
        The window, in seconds; at most two minutes long.
    """
    require_extra()
    from muda2.report.page import render
    from muda2.report.panel import Panel

    excerpt = Excerpt.of(jam, start, duration)
    if excerpt.duration > _LONGEST_SHOWN_S + 1e-6:
        raise ParameterError(
            f"show takes a duration of at most {_LONGEST_SHOWN_S} s; move the window with start, "
            "or draw it all with plot"
        )
    panel = Panel.of(excerpt)
    steps = history_in_words(stored_record(jam).get("history", []))
    return Shown(render("shown.html", panel=panel, steps=steps))
