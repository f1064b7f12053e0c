"""Worker processes on this machine, from joblib's loky.

Each worker is a pool of one and holds one task, so a crash names its culprit and costs no other
task. A new worker imports this module before anything else, so it imports nothing heavy.
"""

import logging
import os
import pickle
import signal
import tempfile
import threading
import warnings
from collections import deque
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import suppress
from functools import cache
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import cloudpickle
from filelock import FileLock, Timeout
from joblib.externals.loky import BrokenProcessPool, ProcessPoolExecutor

_ONE_THREAD = {
    f"{library}_NUM_THREADS": "1" for library in ("OMP", "OPENBLAS", "MKL", "NUMBA", "NUMEXPR")
} | {"VECLIB_MAXIMUM_THREADS": "1"}
_POLL_S = 0.2
_QUEUE_POLL_S = 0.005
_NOTICE, _CALL = "notice", "call"


def run_locally(
    call: Callable[[Any], Any], tasks: Sequence[tuple[int, Any]], n_workers: int
) -> Generator[tuple[int, Any]]:
    """Yield each task's index and its item's result as it finishes, or None if its worker died."""
    waiting = deque(tasks)
    running: dict[Future, tuple[int, ProcessPoolExecutor]] = {}
    last_submitted: dict[ProcessPoolExecutor, Future | None] = {}
    lifeline, held_end = Pipe(duplex=False)
    with (
        lifeline,
        held_end,
        tempfile.TemporaryDirectory(prefix="muda2-", ignore_cleanup_errors=True) as folder,
        warnings.catch_warnings(),
    ):
        # loky says so when it renews a worker that has grown, which loses nothing.
        warnings.filterwarnings("ignore", "A worker stopped while")
        notice, is_announced = Path(folder, _NOTICE), False
        # It may hold a whole corpus's songs, so each worker reads it once.
        (stored := Path(folder, _CALL)).write_bytes(cloudpickle.dumps(call))

        def start_next(worker: ProcessPoolExecutor | None = None) -> None:
            if worker is None:
                arguments = lifeline, Path(folder)
                worker = ProcessPoolExecutor(
                    1, initializer=_start_worker, initargs=arguments, env=_ONE_THREAD
                )
                last_submitted[worker] = None
            try:
                future = worker.submit(_call_stored, stored, waiting[0][1])
            except BrokenProcessPool:  # It died between two tasks.
                return start_next()
            running[future] = waiting.popleft()[0], worker
            # If that started a process, loky misses its death until something else wakes it.
            with suppress(BrokenProcessPool):
                last_submitted[worker] = worker.submit(int)
            return None

        try:
            for _ in range(min(n_workers, len(tasks))):
                start_next()
            while running:
                finished, _ = wait(running, _POLL_S, FIRST_COMPLETED)
                if not is_announced and notice.exists() and (text := notice.read_text()):
                    logging.getLogger("muda2").info(text)
                    is_announced = True
                for future in finished:
                    index, worker = running.pop(future)
                    has_died = isinstance(future.exception(), BrokenProcessPool)
                    if waiting:
                        start_next(None if has_died else worker)
                    yield index, None if has_died else future.result()
        finally:
            busy = [worker for _, worker in running.values()]
            for worker, last in last_submitted.items():
                # loky prints a traceback if it is killed before it has queued every task.
                while last and not (last.running() or last.done()):
                    wait([last], _QUEUE_POLL_S)
                worker.shutdown(kill_workers=worker in busy)


def _call_stored(path: Path, item: Any) -> Any:
    return _read_call(path)(item)


@cache
def _read_call(path: Path) -> Callable[[Any], Any]:
    return pickle.loads(path.read_bytes())


def _start_worker(lifeline: Connection, folder: Path) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent takes Ctrl-C, and ends its workers.
    threading.Thread(target=_die_with_parent, args=(lifeline,), daemon=True).start()
    _share_compiling(folder)


def _die_with_parent(lifeline: Connection) -> None:
    """Exit when the parent's end of a pipe closes: an orphan must not write into a resumed run."""
    with suppress(EOFError, OSError):
        lifeline.recv_bytes()
    os._exit(1)


def _share_compiling(folder: Path) -> None:
    """Wait while another worker compiles, and so find its kernels in the cache."""
    from numba.core import event

    lock = FileLock(folder / "compiling")

    class Turn(event.Listener):
        depth = 0

        def on_start(self, started: event.Event) -> None:
            if started.kind == "numba:compile":
                with suppress(Timeout):  # Both missed the cache at once; waiting would not help.
                    lock.acquire(timeout=0)
                return
            if not self.depth:
                with lock:
                    pass
            self.depth += 1

        def on_end(self, ended: event.Event) -> None:
            self.depth -= ended.kind != "numba:compile"
            if not self.depth:
                lock.release(force=True)

    class Notice(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            if record.levelno == logging.INFO:
                with suppress(OSError):
                    (folder / _NOTICE).write_text(record.getMessage())

    turn = Turn()
    for kind in ("numba:compiler_lock", "numba:compile"):
        event.register(kind, turn)
    log = logging.getLogger("muda2")
    log.addHandler(Notice())
    log.setLevel(logging.INFO)
