"""The epoch, in memory that a data set shares with its workers.

A persistent worker holds a copy of the data set from the moment it started, so a plain attribute
would never reach it. Trainers that were started with one data set each keep their own pace, so a
process takes memory of its own before it starts workers or sets the epoch.
"""

import multiprocessing
import os
import weakref
from ctypes import c_int64, c_uint8
from multiprocessing.context import get_spawning_popen
from typing import Any, NamedTuple

import numpy as np

_EPOCH, _HAS_WARNED = 0, 1
# Reading fewer items twice is a look at the data, not a pass.
_SMALLEST_PART = 16
_NEARLY_ALL = 0.9
_UNSET = -1


class _Shared(NamedTuple):
    """What one process shares with those that it starts."""

    owner: int
    numbers: Any
    reads: Any


class Epochs:
    """The current epoch, and which items have been read in it: never, once or more often."""

    _n_items: int
    _lineage: list[_Shared]  # from the process that made the data set down to this one

    def __init__(self, n_items: int, epoch: int = 0) -> None:
        self.__setstate__((n_items, []))
        self.start(epoch)

    @property
    def current(self) -> int:
        return self._followed.numbers[_EPOCH]

    def start(self, epoch: int) -> None:
        own = self.own_memory()
        np.asarray(own.reads)[:] = 0
        own.numbers[:] = [epoch, 0]

    def own_memory(self) -> _Shared:
        """Return this process's memory, which is allocated on first use."""
        if not self._lineage or self._lineage[-1].owner != os.getpid():
            numbers = multiprocessing.RawArray(c_int64, [_UNSET, 0])
            reads = multiprocessing.RawArray(c_uint8, self._n_items)
            self._lineage = [*self._lineage, _Shared(os.getpid(), numbers, reads)]
        return self._lineage[-1]

    @property
    def _followed(self) -> _Shared:
        """The memory of the nearest process, from this one upwards, that has set an epoch."""
        return next(s for s in reversed(self._lineage) if s.numbers[_EPOCH] != _UNSET)

    def reveals_second_pass(self, index: int) -> bool:
        """Count a read. True, once an epoch, when the reads amount to a second pass.

        That is when over half of all items have been read again, or nearly all of a split or a
        shard. One pass that samples with replacement repeats a quarter of all, 42% of those read.
        """
        _, numbers, counts = self._followed
        before = counts[index]
        counts[index] = min(before + 1, 2)
        if before != 1 or numbers[_HAS_WARNED]:
            return False
        reads = np.asarray(counts)
        n_repeated = np.count_nonzero(reads == 2)
        of_a_part = max(_SMALLEST_PART, _NEARLY_ALL * np.count_nonzero(reads))
        if n_repeated <= min(len(reads) / 2, of_a_part):
            return False
        numbers[_HAS_WARNED] = 1
        return True

    def __reduce__(self) -> Any:
        """Share the memory with a worker that is being spawned; any other copy gets its own."""
        if get_spawning_popen() is None:
            return Epochs, (self._n_items, self.current)
        self.own_memory()
        return object.__new__, (Epochs,), (self._n_items, self._lineage)

    def __setstate__(self, state: tuple[int, list[_Shared]]) -> None:
        self._n_items, self._lineage = state
        _ALIVE.add(self)


_ALIVE: weakref.WeakSet[Epochs] = weakref.WeakSet()


def _prepare_for_fork() -> None:
    for epochs in list(_ALIVE):
        epochs.own_memory()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_prepare_for_fork)
