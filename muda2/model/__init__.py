"""The one model under JAMS objects, plain arrays and data sets: a `Recording` and its parts."""

from .history import Entry as Entry
from .history import History as History
from .recording import Recording as Recording
from .signal import AudioShape as AudioShape
from .signal import Signal as Signal
from .sources import LoadOptions as LoadOptions
from .sources import OutputInfo as OutputInfo
from .sources import SourceInfo as SourceInfo
