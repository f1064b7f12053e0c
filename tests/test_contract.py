"""What every deformer promises. A new one is found by itself; catalogue.py holds any arguments."""

import copy
import json
import pickle

import catalogue
import jams
import numpy as np
import pytest
import signals
import soundfile

import muda2
from muda2.core.schemas import history_faults


@pytest.fixture(scope="module")
def assets(tmp_path_factory):
    return catalogue.make_assets(tmp_path_factory.mktemp("assets"))


@pytest.fixture(params=catalogue.NAMES)
def deformer(request, assets):
    return catalogue.example(request.param, assets)


def mutable_ids(thing):
    """The identity of everything mutable that can be reached from `thing`."""
    if isinstance(thing, np.ndarray | str | bytes):
        return set()
    children = vars(thing) if isinstance(thing, jams.JObject) else thing
    children = children.values() if isinstance(children, dict) else children
    if not np.iterable(children):
        return set()
    return set().union(() if isinstance(thing, tuple) else [id(thing)], *map(mutable_ids, children))


def test_the_input_is_unchanged_and_outputs_share_nothing(deformer):
    jam = signals.tones(channels=2)
    jam.annotations.append(
        signals.annotation("multi_segment", [(0, 3, {"label": "A", "level": 0})])
    )
    before = copy.deepcopy(jam)
    everything = [jam, *muda2.Bypass(deformer).transform(jam, seed=0), deformer.sample(jam, seed=0)]
    assert jam.dumps() == before.dumps()
    assert np.array_equal(signals.samples(jam), signals.samples(before))
    ids = [mutable_ids(each) for each in everything]
    assert len(set().union(*ids)) == sum(map(len, ids))
    for index, each in enumerate(everything):
        y = signals.samples(each)
        assert y.dtype == np.float32 and y.flags.writeable and y.flags.c_contiguous
        assert not any(np.shares_memory(y, signals.samples(other)) for other in everything[:index])


def test_the_history_is_json_without_paths_and_fits_its_schema(deformer, assets):
    for output in deformer.transform(signals.tones(), seed=0):
        record = json.loads(output.dumps())["sandbox"]["muda"]
        assert record["history"] == output.sandbox.muda.history
        assert [entry["transformer"]["__class__"] for entry in record["history"]] == [
            type(deformer).__name__
        ]
        assert str(assets.parent) not in json.dumps(record, allow_nan=False)
        assert history_faults(record) == []


def test_saved_outputs_validate_and_replay_exactly(deformer, assets, tmp_path):
    paths = signals.write(tmp_path, "source", signals.tones(channels=2))
    output = deformer.sample(muda2.load_jam_audio(*paths), seed=1)
    muda2.save(tmp_path / "out.wav", tmp_path / "out.jams", output)
    saved = jams.load(str(tmp_path / "out.jams"))
    assert saved.file_metadata.duration == soundfile.info(tmp_path / "out.wav").duration
    again = muda2.replay(tmp_path / "out.jams", muda2.load_jam_audio(*paths), assets=assets)
    assert again.sandbox.muda.verified == "hash"
    assert np.array_equal(signals.samples(again), signals.samples(output))
    assert again.annotations == output.annotations
    assert again.sandbox.muda.history == output.sandbox.muda.history


def test_a_seed_decides_the_outputs_of_a_serialized_or_pickled_copy(deformer):
    jam = signals.tones()
    first = [signals.samples(output) for output in deformer.transform(jam, seed=5)]
    for twin in muda2.deserialize(muda2.serialize(deformer)), pickle.loads(pickle.dumps(deformer)):
        second = [signals.samples(output) for output in twin.transform(jam, seed=5)]
        assert all(np.array_equal(a, b) for a, b in zip(first, second, strict=True))


def test_clicks_land_where_the_labels_say(deformer):
    for output in deformer.transform(signals.clicks(), seed=2, on_unknown="drop"):
        signals.assert_clicks_are_labelled(output)


def test_tones_land_where_the_labels_say(deformer):
    for output in deformer.transform(signals.tones(), seed=3):
        signals.assert_tones_are_labelled(output)


@pytest.mark.parametrize("shape", [(1,), (2, 1), (1, 333), (12347,), (6, 20001)])
@pytest.mark.parametrize("level", [0, 0.3])
def test_any_length_any_channels_and_silence_work(deformer, shape, level):
    y = level * np.random.default_rng(0).uniform(-1, 1, shape)
    if isinstance(deformer, muda2.deformers.Crop):
        deformer.start = 0
    output = deformer.sample(signals.pack(y), seed=0)
    out, sr = muda2.get_audio(output)
    assert np.isfinite(out).all() and out.shape[-1] / sr == output.file_metadata.duration
    assert out.shape[:-1] == shape[:-1] or type(deformer).__name__ == "Downmix"
