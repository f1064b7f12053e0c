"""`plot` and `show`: see and hear one recording."""

from dataclasses import dataclass, field

import jams
lazy from matplotlib.figure import Figure

from muda2.errors import InputError, ParameterError
from muda2.jams_io.convert import from_document
from muda2.jams_io.documents import stored_history, to_document
from muda2.model import Recording
from muda2.report import require_extra
from muda2.report.excerpt import Excerpt, with_samples
from muda2.report.history_text import describe_step
from muda2.validation.audio_lookup import FoundAudio
lazy from muda2.report.page import render
lazy from muda2.report.panel import Panel
lazy from muda2.report.spectrogram import draw_excerpt

# The notebook stores both players' audio, which is 4 to 5 MB for two minutes; a stem adds 1 or 2.
_LONGEST_SHOWN_S = 120


@dataclass(frozen=True)
class NotebookView:
    """What a notebook displays as HTML."""

    html: str = field(repr=False)

    def _repr_html_(self) -> str:
        return self.html


def plot(jam: jams.JAMS, *, start: float = 0.0, duration: float | None = None) -> Figure:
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

    Examples
    --------
    >>> import muda2
    >>> jam = muda2.load_jam_audio("song.jams", "song.wav")
    >>> plot(jam, start=2, duration=4).savefig("song.png")
    """
    require_extra()
    return draw_excerpt(Excerpt.cut(_to_recording(jam), start, duration))


def show(jam: jams.JAMS, *, start: float = 0.0, duration: float = 30.0) -> NotebookView:
    """Show a recording in a notebook: its picture, its history in words, and two players.

    One player has the recording, and the other has its labels mixed in as sound. Each stem has
    players too. End a cell with the call, or pass its result to ``display``.

    Parameters
    ----------
    jam
        A loaded JAMS or an output.
    start, duration
        The window, in seconds; at most two minutes long.

    Returns
    -------
    NotebookView
        A notebook displays it. Its ``html`` is the same as text.

    Examples
    --------
    >>> import muda2
    >>> out = muda2.deformers.PitchShift(2).sample(muda2.load_jam_audio("song.jams", "song.wav"))
    >>> "Pitch up 2 semitones" in show(out, duration=2).html
    True
    """
    require_extra()
    recording = _to_recording(jam)
    excerpt = Excerpt.cut(recording, start, duration)
    if excerpt.duration > _LONGEST_SHOWN_S + 1e-6:
        raise ParameterError(
            f"show takes a duration of at most {_LONGEST_SHOWN_S} s; move the window with start, "
            "or draw it all with plot"
        )
    steps = list(map(describe_step, recording.history.entries))
    return NotebookView(render("shown.html", panel=Panel.from_excerpt(excerpt), steps=steps))


def _to_recording(jam: jams.JAMS) -> Recording:
    """Convert a JAMS with or without audio. Labels that no longer fit it are not refused."""
    if not isinstance(jam, jams.JAMS):
        raise InputError(f"expected a jams.JAMS, not {type(jam).__name__}; use load_jam_audio")
    labels = from_document(to_document(jam), "the JAMS")
    if (packed := stored_history(jam).get("_audio")) is None:
        return labels
    return with_samples(labels, FoundAudio.from_packed(packed))
