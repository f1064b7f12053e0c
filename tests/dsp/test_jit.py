import os
import shutil
import subprocess
import sys
from pathlib import Path

import numba
import numpy as np

import muda2
from muda2.dsp.jit import read_only

FIRST_CALL = """
import logging, numpy as np
from muda2.dsp.resample import read_at, read_evenly
logging.basicConfig(level="INFO")
read_evenly(np.ones((1, 200), "f4"), 0.0, 1.0, np.empty((1, 9), "f4"))
print(round(read_at(np.ones(200, "f4"), np.array([99.5]))[0]))
"""


def notices(folder, **settings):
    """How often a process that uses two kernels says that it compiles."""
    command = [sys.executable, "-c", FIRST_CALL]
    run = subprocess.run(command, cwd=folder, env=os.environ | settings, capture_output=True)
    assert run.stdout == b"1\n", run.stderr
    return run.stderr.count(b"first run only")


def test_only_the_first_run_compiles_and_it_says_so_once(tmp_path):
    assert [notices(tmp_path, NUMBA_CACHE_DIR=str(tmp_path)) for _ in range(2)] == [1, 0]


def copy_package(folder):
    skipped = shutil.ignore_patterns("__pycache__")
    return shutil.copytree(Path(muda2.__file__).parent, folder / "muda2", ignore=skipped)


def test_a_change_to_a_file_that_a_kernel_calls_into_compiles_it_again(tmp_path):
    lanes = copy_package(tmp_path) / "dsp" / "lanes.py"
    assert notices(tmp_path, NUMBA_CACHE_DIR=str(tmp_path / "cache")) == 1
    lanes.write_bytes(lanes.read_bytes() + b"# a later release\n")
    assert notices(tmp_path, NUMBA_CACHE_DIR=str(tmp_path / "cache")) == 1


def test_an_install_that_can_write_no_cache_still_works(tmp_path):
    package = copy_package(tmp_path)
    # A file in a folder's place stops root too, which permissions would not.
    blocked = package / "dsp" / "__pycache__"
    blocked.touch()
    settings = {"HOME": str(blocked), "XDG_CACHE_HOME": str(blocked), "NUMBA_CACHE_DIR": ""}
    assert notices(tmp_path, **settings) == 1
    assert not list(tmp_path.rglob("*.nbi"))


def test_read_only_gives_one_signature_and_leaves_the_array_alone():
    first = numba.njit(lambda y: y[0])
    writable = np.ones(4, np.float32)
    for y in writable, writable[::2], writable.astype(float), read_only(writable):
        assert first(read_only(y)) == 1
    assert len(first.signatures) == 1
    assert writable.flags.writeable
    assert np.shares_memory(read_only(writable), writable)
