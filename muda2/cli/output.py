"""How commands speak: results on standard output; errors, notes and progress on standard error.

Text is printed as it is, never as markup. The exit status is 0 when all is well, 1 when an input
failed or is invalid, 2 for a wrong call and 130 after Ctrl-C.
"""

import functools
import logging
import re
import sys
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, TextIO

import typer
lazy from rich import progress
lazy from rich.console import Console

from muda2.errors import MudaError, ParameterError

FAILED, WRONG_CALL, INTERRUPTED = 1, 2, 130

# Control characters in a file's name would drive the terminal.
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def say(text: object = "") -> None:
    print(_escape(text, sys.stdout))


def note(text: object) -> None:
    sys.stdout.flush()  # So that a log of both streams is in order.
    print(_escape(text, sys.stderr), file=sys.stderr)


def format_count(number: int, noun: str) -> str:
    """Put a number before its noun, as in "1 file" or "1,200 files"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def report_errors(command: Callable[..., None]) -> Callable[..., None]:
    """Wrap a command to show the library's messages, and a user's mistake as one line."""

    @functools.wraps(command)
    def run(*args: Any, **kwargs: Any) -> None:
        try:
            with _show_messages():
                command(*args, **kwargs)
        except BrokenPipeError:
            raise  # The reader has gone, which typer handles quietly.
        except (MudaError, OSError) as error:
            note(f"error: {error}")
            raise typer.Exit(WRONG_CALL if isinstance(error, ParameterError) else FAILED) from None
        except MemoryError:
            note("error: out of memory; try shorter audio, or fewer workers")
            raise typer.Exit(FAILED) from None
        except KeyboardInterrupt:
            note("interrupted")
            raise typer.Exit(INTERRUPTED) from None

    return run


def run_each(action: Callable[[Any], None], items: Iterable[Any]) -> None:
    """Do all the items. If any failed, each has its line and the exit status is 1."""
    has_failed = False
    for item in items:
        try:
            action(item)
        except ParameterError:
            raise  # The call is wrong, and so for every item.
        except MudaError as error:
            note(f"error: {error}")
            has_failed = True
    if has_failed:
        raise typer.Exit(FAILED)


@contextmanager
def progress_bar(description: str, unit: str = "tracks") -> Iterator[Callable[[int, int], None]]:
    """Yield ``update(done, total)``, for a bar with the rate and time left on a terminal."""
    if not sys.stderr.isatty():
        yield lambda done, total: None
        return
    bar = progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TextColumn("{task.fields[rate]}", markup=False),
        progress.TimeRemainingColumn(),
        console=Console(stderr=True, soft_wrap=True, markup=False, highlight=False, emoji=False),
        transient=True,
        redirect_stdout=sys.stdout.isatty(),
        speed_estimate_period=120,
    )
    task = bar.add_task(description, total=None, rate="")

    def update(done: int, total: int) -> None:
        speed = bar.tasks[0].speed
        bar.update(task, completed=done, total=total, rate=f"{speed:.3g} {unit}/s" if speed else "")

    with bar:
        yield update


class _Notes(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        note(f"{'error' if record.levelno >= logging.ERROR else 'note'}: {record.getMessage()}")


@contextmanager
def _show_messages() -> Iterator[None]:
    log, handler = logging.getLogger("muda2"), _Notes()
    level = log.level
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: log.warning("%s", message)
            yield
    finally:
        log.removeHandler(handler)
        log.setLevel(level)


def _escape(text: object, stream: TextIO) -> str:
    """Escape control characters, and those that the stream's encoding lacks."""
    encoding = getattr(stream, "encoding", None) or "utf-8"
    shown = _CONTROL.sub(lambda found: ascii(found[0])[1:-1], str(text))
    return shown.encode(encoding, "backslashreplace").decode(encoding)
