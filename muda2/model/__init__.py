"""The one model under JAMS objects, plain arrays and data sets: a `Recording` and its parts."""

from .history import Entry as Entry
from .history import History as History
from .history import LoadOptions as LoadOptions
from .history import OutputInfo as OutputInfo
from .history import SourceInfo as SourceInfo
from .recording import Recording as Recording
from .signal import AudioShape as AudioShape
from .signal import Signal as Signal
