"""A data set that is built once and handed to trainers, each of which starts its own workers."""

import multiprocessing
from pathlib import Path

import pytest
from signals import pack, sine, write

import muda2
from muda2.deformers import Gain
from muda2.training import AugmentedDataset

METHODS = [name for name in ("spawn", "fork") if name in multiprocessing.get_all_start_methods()]


def level(dataset):
    return float(muda2.get_audio(dataset[0])[0].max())


def worker(dataset, pipe):
    while pipe.recv():
        pipe.send(level(dataset))


def trainer(dataset, method, results):
    """Start a persistent worker, and only then set the first epoch, as Lightning does."""
    context = multiprocessing.get_context(method)
    ours, theirs = context.Pipe()
    process = context.Process(target=worker, args=(dataset, theirs), daemon=True)
    process.start()
    theirs.close()
    levels = []
    for epoch in None, 1, 2:
        if epoch:
            dataset.set_epoch(epoch)
        ours.send(True)
        levels.append(ours.recv())
    ours.send(False)
    process.join()
    results.send(levels)


@pytest.mark.parametrize("method", METHODS)
def test_workers_that_start_before_a_trainer_s_first_epoch_follow_it(tmp_path, method, monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2])  # A spawned process imports this module.
    files = [write(tmp_path, "tone", pack(sine(440, 0.2)))[1]]
    dataset, expected = AugmentedDataset(files, Gain(muda2.Uniform(-20, 0)), seed=0), []
    for epoch in 7, 1, 2:
        dataset.set_epoch(epoch)
        expected.append(level(dataset))
    dataset.set_epoch(7)
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    process = context.Process(target=trainer, args=(dataset, method, theirs))
    process.start()
    theirs.close()
    levels = ours.recv()
    process.join()
    assert levels == expected and len(set(levels)) == 3
    assert dataset.epoch == 7
