"""Shards on the file systems of clusters, where locks are missing or reach one node only."""

from contextlib import nullcontext
from pathlib import Path

import filelock
import pytest
from corpora import contents, manifest

import muda2
from muda2.corpus.outputs import settings
from muda2.corpus.outputs.folder import OutputFolder
from muda2.deformers import Gain

pytestmark = pytest.mark.usefixtures("here")


def augment(out="out", **options):
    recipe = Gain(muda2.Uniform(-6, 0))
    return muda2.augment_corpus("corpus", recipe, out, **{"seed": 3, "workers": 0} | options)


@pytest.fixture
def local_locks(monkeypatch):
    monkeypatch.setattr(filelock.FileLock, "acquire", lambda *_, **__: nullcontext())


def interrupt(monkeypatch, owner, name, other_node, when=lambda *_: True):
    """Run `other_node` just before the first call of a function."""
    function, waiting = getattr(owner, name), [other_node]

    def interrupted(*arguments):
        if waiting and when(*arguments):
            waiting.pop()()
        return function(*arguments)

    monkeypatch.setattr(owner, name, interrupted)


@pytest.mark.parametrize(
    ("method", "file"), [("put", "muda2-run.json"), ("commit", None), ("put", "manifest.csv")]
)
def test_shards_that_cannot_see_each_others_locks_equal_a_clean_run(
    local_locks, monkeypatch, method, file
):
    def when(ledger, path, *_):
        return file is None or path.name == file

    interrupt(monkeypatch, OutputFolder, method, lambda: augment(shard="1/2", seed=None), when)
    frame = augment(shard="0/2", seed=None)
    assert not frame.attrs["failures"]
    augment("clean", seed=frame.attrs["seed"])
    assert contents(Path("out")) == contents(Path("clean"))


def test_a_shard_with_other_settings_is_refused_before_any_track_is_done(local_locks, monkeypatch):
    def other_node():
        with pytest.raises(muda2.ParameterError, match="another shard is running"):
            augment(shard="1/2", seed=4)

    interrupt(monkeypatch, OutputFolder, "commit", other_node)
    assert len(augment(shard="0/2")) == 2


@pytest.mark.parametrize("shard", ["1/2", None])
def test_a_lock_that_a_killed_shard_left_is_named(monkeypatch, shard):
    monkeypatch.setattr(settings, "FileLock", filelock.SoftFileLock)
    monkeypatch.setattr(settings, "_LOCK_WAIT_S", 0)
    Path("out/.muda2/staging-1-of-2/half-done").mkdir(parents=True)
    Path("out/.muda2/lock-staging-1-of-2").write_text("12345\nanother-node\n")
    augment(shard="0/2")
    with pytest.raises(muda2.InputError, match="if it was killed, delete ") as refusal:
        augment(shard=shard)
    Path(str(refusal.value).partition("delete ")[2]).unlink()
    augment(shard=shard)
    assert len(manifest(Path("out"))) == 3
    assert not list(Path("out/.muda2").glob("staging-*"))
