"""Keep Ctrl-C out of code that would swallow it."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def ctrl_c_deferred() -> Iterator[None]:
    """Deliver a Ctrl-C only once the block has ended.

    soundfile reaches a file in memory through callbacks. An exception in one is printed and
    dropped, and so are the bytes that it was to move.
    """
    handler = signal.getsignal(signal.SIGINT)
    if not callable(handler) or threading.current_thread() is not threading.main_thread():
        yield  # No Python code will run here on a signal.
        return
    received = []
    signal.signal(signal.SIGINT, lambda number, frame: received.append(frame))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)
        if received:
            handler(signal.SIGINT, received[0])
