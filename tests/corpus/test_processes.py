"""Real processes: workers that crash, runs that are killed, and a Dask cluster on loopback."""

import json
import os
import signal
import subprocess
import sys
from contextlib import ExitStack

import psutil
import pytest
import signals
from corpora import IS_POSIX, RECIPE, contents, muda2_process, track, wait_for

import muda2
from muda2.corpus.workers.local_pool import run_locally
from muda2.labels.rules import RULES

N_TRACKS = 8
# Files in its folder tell it to hold or crash on a track, which it knows by its length.
PLUGIN = """
import os, pathlib, time
import muda2

HERE = pathlib.Path(__file__).parent

@muda2.register_rule("vector", uses_steps=False)
def raised(values, change):
    return [[value[0] + step] for value, step in zip(values, change.semitones.tolist())]

class Halved(muda2.BaseTransformer):
    def states(self, jam):
        yield {}

    def audio(self, box, state):
        index = round(len(box._audio["y"]) / box._audio["sr"] * 10) - 3
        if (HERE / f"crash-{index}").exists():
            os._exit(1)
        if (HERE / f"crash-once-{index}").exists():
            (HERE / f"crash-once-{index}").unlink()
            os._exit(1)
        while box.history[0]["transformer"]["__class__"] == "PitchShift":
            if not (HERE / f"hold-{index}").exists():
                break
            (HERE / f"held-by-{os.getpid()}").touch()
            time.sleep(0.02)
        box._audio["y"] *= 0.5
"""


class Site:
    def __init__(self, folder):
        self.folder = folder

    def start(self, out, *more):
        common = ("--recipe", "recipe.yaml", "--plugin", "halving.py", "--seed", 1, "--out", out)
        return muda2_process(
            "augment", "corpus", *common, *more, cwd=self.folder, start_new_session=True
        )

    def run(self, out, *more, status=0):
        process = self.start(out, *more)
        said = "".join(process.communicate(timeout=300))
        assert process.returncode == status, said
        assert "Traceback" not in said
        return said

    def hold(self, index):
        self.clear()
        (self.folder / f"hold-{index}").touch()

    def holder(self):
        """The process that is halfway through the held track."""
        return int(wait_for(lambda: next(self.folder.glob("held-by-*"), None)).name.split("-")[-1])

    def clear(self):
        for pattern in ("hold-*", "held-by-*", "crash-*"):
            for path in self.folder.glob(pattern):
                path.unlink()

    def files(self, out):
        return contents(self.folder / out)


@pytest.fixture(scope="module")
def prepared(tmp_path_factory):
    site = Site(tmp_path_factory.mktemp("processes"))
    for index in range(N_TRACKS):
        jam = track(index, seconds=0.3 + index / 10)
        jam.annotations.append(signals.annotation("vector", [(0, 0.1, [60.0])]))
        signals.write(site.folder / "corpus", f"t{index}", jam)
    (site.folder / "halving.py").write_text(PLUGIN)
    (site.folder / "recipe.yaml").write_text(f"{RECIPE}- custom.Halved\n")
    site.run("clean", "--workers", 0)
    assert len(site.files("clean")) == N_TRACKS * 4 * 2 + 3
    assert b'"value":[62.0]' in site.files("clean")["t0/003.jams"]
    return site


@pytest.fixture
def site(prepared):
    yield prepared
    prepared.clear()


def is_gone(process_id):
    try:
        return psutil.Process(process_id).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.skipif(not IS_POSIX, reason="it signals a process group")
def test_a_run_killed_three_times_equals_a_clean_run(site):
    clean = site.files("clean")
    kills = {
        1: lambda process: os.killpg(process.pid, signal.SIGKILL),
        3: lambda process: os.killpg(process.pid, signal.SIGINT),
        5: lambda process: process.kill(),  # Its worker must follow by itself.
    }
    for index, kill in kills.items():
        site.hold(index)
        process = site.start("killed", "--workers", 1)
        worker = site.holder()
        if index == 1:
            assert "another muda2 is writing" in site.run("killed", status=1)
        kill(process)
        _, errors = process.communicate(timeout=60)
        wait_for(lambda: is_gone(worker))  # noqa: B023
        if index == 3:
            assert (process.returncode, errors.splitlines()[-1]) == (130, "interrupted")
            assert "Traceback" not in errors
        outputs = {name: content for name, content in site.files("killed").items() if "/" in name}
        assert len(outputs) == index * 8
        assert outputs.items() <= clean.items()
    site.clear()
    assert "Already done: 5 tracks" in site.run("killed", "--workers", 2)
    assert site.files("killed") == clean
    assert not list((site.folder / "killed/.muda2").glob("staging-*"))


def test_a_worker_ends_with_its_parent(site):
    site.hold(0)
    process = site.start("orphaned", "--workers", 1)
    worker = site.holder()
    process.kill()
    wait_for(lambda: is_gone(worker))
    process.communicate(timeout=60)


FULL_DISK = """
import time
from joblib.externals.loky import process_executor
from muda2.corpus.workers.local_pool import run_locally

# The run ends while loky's thread is still busy with the task that came before.
manager = process_executor._ExecutorManagerThread
process = manager.process_result_item
manager.process_result_item = lambda *arguments: (process(*arguments), time.sleep(0.5))
outcomes = run_locally(lambda item: "full", list(enumerate(range(9))), 2)
next(outcomes)
outcomes.close()
"""


def test_a_run_that_a_full_disk_ends_leaves_no_traceback_from_its_workers():
    done = subprocess.run([sys.executable, "-c", FULL_DISK], capture_output=True, timeout=120)
    assert (done.returncode, done.stderr) == (0, b"")


def test_a_track_that_kills_its_worker_stops_no_other(site):
    (site.folder / "crash-2").touch()
    (site.folder / "crash-once-5").touch()
    said = site.run("crashed", "--workers", 2, status=1)
    assert "t2.wav: its worker died" in said
    assert "1 track failed" in said
    outputs = {name: part for name, part in site.files("crashed").items() if "/" in name}
    assert outputs == {
        name: part for name, part in site.files("clean").items() if "/" in name and "t2" not in name
    }


RENEWED = """
import os, sys, time, psutil
from muda2.corpus.workers.local_pool import run_locally

def call(task):
    if task == "crash":
        os._exit(1)
    if task == "grow":  # loky looks once a second, and renews a worker that has gained 300 MB.
        sys.kept = b"x" * 400_000_000
        time.sleep(1.1)
    return os.getpid()

outcomes = run_locally(call, list(enumerate(["start", "grow", "crash"])), 1)
first = next(outcomes)[1]
while psutil.pid_exists(first):
    time.sleep(0.02)
assert dict(outcomes)[2] is None
"""


def test_a_crash_is_seen_in_a_worker_that_replaced_a_grown_one():
    subprocess.run([sys.executable, "-c", RENEWED], check=True, timeout=120)


def test_shards_that_run_at_once_equal_a_clean_run(site):
    processes = [site.start("shards", "--shard", f"{i}/2", "--workers", 0) for i in (1, 2)]
    for process in processes:
        said = process.communicate(timeout=300)
        assert process.returncode == 0, said
    assert site.files("shards") == site.files("clean")


class Cluster:
    """Dask's own programs. The scheduler cannot import muda2."""

    def __init__(self, folder, started):
        self.folder, self.started = folder, started
        file = folder / "scheduler.json"
        without_muda2 = ("--preload", "import sys\nsys.modules['muda2'] = None")
        self.scheduler = self._dask(
            "scheduler", "--port", "0", "--scheduler-file", file, *without_muda2
        )
        self.address = json.loads(wait_for(lambda: file.exists() and file.read_text()))["address"]

    def worker(self):
        options = ("--no-nanny", "--nthreads", "2", "--local-directory", self.folder)
        return self._dask("worker", self.address, *options)

    def _dask(self, *arguments):
        command = [sys.executable, "-m", "dask", *arguments, "--host", "127.0.0.1"]
        command += ["--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        process = subprocess.Popen(command, cwd=self.folder)
        self.started.callback(process.wait)
        self.started.callback(process.kill)
        return process


@pytest.fixture
def cluster(tmp_path):
    pytest.importorskip("distributed")
    with ExitStack() as started:
        yield Cluster(tmp_path, started)


def test_a_cluster_that_loses_a_worker_equals_a_clean_run(site, cluster):
    workers = {worker.pid: worker for worker in (cluster.worker(), cluster.worker())}
    site.hold(4)
    process = site.start("cluster", "--scheduler", cluster.address)
    cluster.started.callback(process.kill)
    workers[site.holder()].kill()
    site.clear()
    said = process.communicate(timeout=300)
    assert process.returncode == 0, said
    assert site.files("cluster") == site.files("clean")


def test_losing_the_last_worker_and_then_the_scheduler_gives_a_line_each(site, cluster):
    worker = cluster.worker()
    site.hold(0)
    process = site.start("deserted", "--scheduler", cluster.address)
    cluster.started.callback(process.kill)
    site.holder()
    worker.kill()
    assert "has no workers" in process.stderr.readline()
    cluster.scheduler.kill()
    assert process.wait(timeout=120) == 1
    # It may also have had to wait for the worker to start.
    (line,) = [line for line in process.stderr if line.strip() and "has no workers" not in line]
    assert "the cluster failed" in line


def test_a_deformer_and_a_rule_of_a_script_reach_the_workers(site, tmp_path, monkeypatch):
    class Inverted(muda2.BaseTransformer):
        def states(self, jam):
            yield {"draw": self.generator().random()}

        def audio(self, box, state):
            box._audio["y"] *= -state["draw"]

    monkeypatch.setitem(RULES, "vector", RULES["vector"])  # So that it is put back.
    muda2.register_rule("vector")(lambda values, change: [[0.0] for _ in values])
    recipe = [muda2.deformers.PitchShift(1), Inverted()]
    for workers in (0, 1):
        frame = muda2.augment_corpus(
            site.folder / "corpus", recipe, tmp_path / str(workers), seed=0, workers=workers
        )
        assert len(frame) == N_TRACKS
    assert contents(tmp_path / "0") == contents(tmp_path / "1")


def test_a_worker_receives_the_function_once():
    def call(item, seen=[]):  # noqa: B006 (a copy that came anew would have seen nothing)
        seen.append(item)
        return len(seen)

    assert [count for _, count in run_locally(call, list(enumerate("abc")), 1)] == [1, 2, 3]
