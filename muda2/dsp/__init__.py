"""Process signals: arrays in, arrays out, and no knowledge of labels.

Audio is float32, shaped ``(n,)`` or ``(channels, n)``. A function never writes to its input, which
may be read-only, and returns C-contiguous audio with the same number of axes.
"""

import numpy as np
from numpy.typing import NDArray

Samples = NDArray[np.float32]
