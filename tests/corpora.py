"""Small corpora, and the command line in this process or in its own."""

import csv
import os
import signal
import subprocess
import sys
import time
from functools import partial

import numpy as np
import signals
from typer.testing import CliRunner

from muda2.cli import app

IS_POSIX = os.name == "posix"
RECIPE = """\
- Bypass: {transformer: {PitchShift: {n_semitones: 2}}}
- ColoredNoise: {n_samples: 2, snr_db: {Uniform: [20, 30]}}
"""


def track(index=0, seconds=0.5):
    """A tone whose pitch depends on `index`, labelled with a chord and a note."""
    hz = 220 * 2 ** (index / 12)
    return signals.pack(
        signals.sine(hz, seconds)
        + np.random.default_rng(index).normal(0, 1e-3, round(seconds * signals.SR)),
        signals.annotation("chord", [(0, seconds, "A:maj")]),
        signals.annotation("note_hz", [(0, seconds, hz)]),
    )


def write_corpus(folder, names=("a", "b", "sub/c")):
    for index, name in enumerate(names):
        signals.write((folder / name).parent, (folder / name).name, track(index))
    return folder


def muda2_here(*arguments):
    """Run a command in this process. Only an exit may end it."""
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


def muda2_process(*arguments, **options):
    command = [sys.executable, "-m", "muda2", *map(str, arguments)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    # A shell starts background jobs, such as these tests, with Ctrl-C ignored.
    heed = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    return subprocess.Popen(command, preexec_fn=heed if IS_POSIX else None, **pipes, **options)


def contents(folder):
    """Each file's bytes by its relative name, but for the records in the hidden folder."""
    files = (path for path in sorted(folder.rglob("*")) if path.is_file())
    named = {path.relative_to(folder).as_posix(): path for path in files}
    return {
        name: path.read_bytes() for name, path in named.items() if not name.startswith(".muda2/")
    }


def manifest(folder):
    with (folder / "manifest.csv").open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def wait_for(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return result
