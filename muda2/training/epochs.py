"""The epoch, in memory that a data set shares with its workers.

A persistent worker holds a copy of the data set from the moment it started, so a plain attribute
would never reach it.
"""

import multiprocessing
import os
from ctypes import c_int64, c_uint8
from multiprocessing.context import get_spawning_popen
from typing import Any

import numpy as np

_EPOCH, _HAS_WARNED = 0, 1
# Reading fewer items twice is a look at the data, not a pass.
_SMALLEST_PART = 16
_NEARLY_ALL = 0.9


class Epochs:
    """The current epoch, and which items have been read in it: never, once or more often."""

    def __init__(self, n_items: int, epoch: int = 0) -> None:
        self._allocate(n_items)
        self._numbers[_EPOCH] = epoch

    @property
    def current(self) -> int:
        return self._numbers[_EPOCH]

    def start(self, epoch: int) -> None:
        if os.getpid() != self._owner:  # another trainer, which keeps its own pace
            self._allocate(len(self._reads))
        np.asarray(self._reads)[:] = 0
        self._numbers[:] = [epoch, 0]

    def reveals_second_pass(self, index: int) -> bool:
        """Count a read. True, once an epoch, when the reads amount to a second pass.

        That is when over half of all items have been read again, or nearly all of a split or a
        shard. One pass that samples with replacement repeats a quarter of all, 42% of those read.
        """
        before = self._reads[index]
        self._reads[index] = min(before + 1, 2)
        if before != 1 or self._numbers[_HAS_WARNED]:
            return False
        reads = np.asarray(self._reads)
        n_repeated = np.count_nonzero(reads == 2)
        of_a_part = max(_SMALLEST_PART, _NEARLY_ALL * np.count_nonzero(reads))
        if n_repeated <= min(len(reads) / 2, of_a_part):
            return False
        self._numbers[_HAS_WARNED] = 1
        return True

    def __reduce__(self) -> Any:
        """Shared with a worker that is being spawned; any other copy goes its own way."""
        if get_spawning_popen() is None:
            return Epochs, (len(self._reads), self.current)
        return object.__new__, (Epochs,), vars(self)

    def _allocate(self, n_items: int) -> None:
        self._owner = os.getpid()
        self._numbers = multiprocessing.RawArray(c_int64, 2)
        self._reads = multiprocessing.RawArray(c_uint8, n_items)
