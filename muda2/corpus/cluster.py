"""Tasks on a Dask cluster, whose workers see the same files under the same paths."""

import logging
import uuid
from collections.abc import Callable, Generator, Sequence
from itertools import islice
from typing import Any

from muda2.corpus.outcome import WORKER_DIED, Outcome
from muda2.errors import InputError, ParameterError

_CONNECT_S = 10
# Tasks are handed over as others finish, so that the scheduler never holds a whole corpus.
_TASKS_PER_THREAD = 4
_FEWEST_IN_FLIGHT = 256


def run_on_cluster(
    call: Callable[[Any], Outcome], items: Sequence[Any], address: str
) -> Generator[tuple[int, Outcome]]:
    """Each item's index and outcome, as they finish. Dask moves the tasks of a lost worker."""
    try:
        from distributed import Client, KilledWorker, as_completed
    except ImportError:
        raise ParameterError("--scheduler needs Dask: pip install 'muda2[dask]'") from None
    try:
        client = Client(address, timeout=_CONNECT_S, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"{address}: no Dask scheduler answers ({error}); check it") from None

    def finished(indices: Sequence[int], at_once: int) -> Generator[tuple[int, Outcome]]:
        waiting = iter(indices)
        running: dict[Any, int] = {}
        completed = as_completed(loop=client.loop)
        while True:
            for index in islice(waiting, at_once - len(running)):
                future = client.submit(_opaque(call, items[index]), key=f"muda2-{uuid.uuid4().hex}")
                running[future] = index
                completed.add(future)
            if not running:
                return
            future = next(completed)
            try:
                outcome = future.result()
            except KilledWorker:
                outcome = WORKER_DIED
            except Exception as error:
                raise InputError(
                    f"{address}: the cluster failed ({type(error).__name__}: {error}); check that "
                    "its workers have this muda2, and run the same command to finish"
                ) from None
            yield running.pop(future), outcome

    with client:
        n_threads = sum(client.nthreads().values())
        if not n_threads:
            logging.getLogger("muda2").warning("%s has no workers yet; waiting", address)
        suspects = []
        in_flight = max(_FEWEST_IN_FLIGHT, _TASKS_PER_THREAD * n_threads)
        for index, outcome in finished(range(len(items)), in_flight):
            if outcome is WORKER_DIED:
                suspects.append(index)
            else:
                yield index, outcome
        # Dask blames every task that a dying worker held; alone, only the culprit dies again.
        yield from finished(suspects, 1)


def _opaque(call: Callable[[Any], Outcome], item: Any) -> Callable[[], Outcome]:
    """A call with no arguments for Dask to inspect."""
    return lambda: call(item)
