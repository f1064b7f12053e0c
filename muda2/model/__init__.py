"""The one model under JAMS objects, plain arrays and data sets: a `Recording` and its parts."""

from muda2.model.history import Entry, History, LoadOptions, OutputInfo, SourceInfo
from muda2.model.recording import Recording
from muda2.model.signal import AudioShape, Signal

__all__ = [
    "AudioShape",
    "Entry",
    "History",
    "LoadOptions",
    "OutputInfo",
    "Recording",
    "Signal",
    "SourceInfo",
]
