"""Tasks on a Dask cluster, whose workers see the same files under the same paths.

Dask may run a task twice, and cannot stop one that has begun. `OutputFolder.commit` allows
for both.
"""

import logging
import pickle
import uuid
from collections.abc import Callable, Generator, Sequence
from contextlib import suppress
from itertools import islice
from queue import Empty, SimpleQueue
from typing import Any

import cloudpickle

from muda2.errors import InputError, ParameterError

try:
    from distributed import Client, KilledWorker
    from distributed.utils import silence_logging_cmgr
except ImportError:
    raise ParameterError("--scheduler needs Dask: pip install 'muda2[dask]'") from None

_CONNECT_S = 10
_WATCH_S = 2
# Tasks are handed over as others finish, so that the scheduler never holds a whole corpus.
_TASKS_PER_THREAD = 4
_FEWEST_IN_FLIGHT = 256


def run_on_cluster(
    call: Callable[[Any], Any], tasks: Sequence[tuple[int, Any]], address: str, at_once: int | None
) -> Generator[tuple[int, Any]]:
    """Yield each task's index and its item's result as it finishes, or None if its workers died.

    Dask moves a lost worker's tasks to the others a few times before it gives up.
    """
    try:
        client = Client(address, timeout=_CONNECT_S, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"{address}: no Dask scheduler answers ({error}); check it") from None
    waiting, running, finished = iter(tasks), dict[Any, int](), SimpleQueue[Any]()
    try:
        # Dask logs a traceback for a lost scheduler, besides raising.
        with silence_logging_cmgr(logging.CRITICAL), client:
            n_threads = sum(client.nthreads().values())
            at_once = at_once or max(_FEWEST_IN_FLIGHT, _TASKS_PER_THREAD * n_threads)
            # It may hold a whole corpus's songs. As a task's result it goes to each worker once.
            shared = client.submit(lambda call: call, _lazy(call), key=f"call-{uuid.uuid4().hex}")
            for _ in tasks:
                for index, item in islice(waiting, at_once - len(running)):
                    key = f"muda2-{uuid.uuid4().hex}"
                    future = client.submit(
                        lambda call, item: call()(item()), shared, _lazy(item), key=key
                    )
                    running[future] = index
                    future.add_done_callback(finished.put)
                future, result = _wait_for(finished.get, client, address), None
                with suppress(KilledWorker):
                    # A finished result is lost with its worker, and then computed again.
                    result = _wait_for(future.result, client, address)
                future.release()  # Or the loss of its worker would have it run again.
                yield running.pop(future), result
    except Exception as error:
        cause = " ".join(f"{type(error).__name__}: {error}".split())
        raise InputError(
            f"{address}: the cluster failed ({cause}); check that its scheduler runs and its "
            "workers have this muda2, and run the same command to finish"
        ) from None


def _wait_for(get: Callable[..., Any], client: Client, address: str) -> Any:
    """Wait for a task, and say when there is no worker: Dask waits in silence, and for ever."""
    has_workers = True
    while True:
        with suppress(Empty, TimeoutError):
            return get(timeout=_WATCH_S)
        had_workers, has_workers = has_workers, bool(client.nthreads())
        if had_workers and not has_workers:
            logging.getLogger("muda2").warning("%s has no workers; waiting", address)


def _lazy(value: Any) -> Callable[[], Any]:
    """Wrap a value in a function, so that it imports muda2 only when that is called.

    Dask unpickles a task in the event loops of the scheduler and the worker. A slow import there
    blocks them, and one that fails ends the worker.
    """
    pickled = cloudpickle.dumps(value)
    return lambda: pickle.loads(pickled)
