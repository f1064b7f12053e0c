"""What every deformer promises. A new one is found by itself; catalogue.py holds any arguments."""

import copy
import json
import pickle
from functools import partial

import catalogue
import jams
import numpy as np
import pytest
import scipy.signal
import signals
import songs
import soundfile

import muda2
from muda2.core.schemas import history_faults

# The vocoder turns the phases of all stems together, so only magnitudes are as without them.
VOCODED = {"LinearPitchShift", "PitchShift", "RandomPitchShift", "TimeWarp"}
VOCODED |= {"LogspaceTimeStretch", "RandomTimeStretch", "TimeStretch"}


@pytest.fixture(scope="module")
def assets(tmp_path_factory):
    return catalogue.make_assets(tmp_path_factory.mktemp("assets"))


@pytest.fixture(params=catalogue.NAMES)
def name(request):
    return request.param


@pytest.fixture
def deformer(name, assets):
    return catalogue.example(name, assets)


@pytest.fixture
def suited(name):
    """`suited(jam)` is an input that the deformer can work on."""
    return partial(catalogue.input_for, name)


def mutable_ids(thing):
    """The identity of everything mutable that can be reached from `thing`."""
    if isinstance(thing, np.ndarray | str | bytes):
        return set()
    children = vars(thing) if isinstance(thing, jams.JObject) else thing
    children = children.values() if isinstance(children, dict) else children
    if not np.iterable(children):
        return set()
    return set().union(() if isinstance(thing, tuple) else [id(thing)], *map(mutable_ids, children))


def parts(jam):
    return {"mixture": signals.samples(jam), **muda2.get_stems(jam)}


def test_the_input_is_unchanged_and_outputs_share_nothing(deformer, suited):
    jam = signals.tones(channels=2)
    jam.annotations.append(
        signals.annotation("multi_segment", [(0, 3, {"label": "A", "level": 0})])
    )
    before = copy.deepcopy(jam := suited(jam))
    everything = [jam, *muda2.Bypass(deformer).transform(jam, seed=0), deformer.sample(jam, seed=0)]
    assert jam.dumps() == before.dumps()
    assert np.array_equal(signals.samples(jam), signals.samples(before))
    ids = [mutable_ids(each) for each in everything]
    assert len(set().union(*ids)) == sum(map(len, ids))
    arrays = [y for each in everything for y in parts(each).values()]
    for index, y in enumerate(arrays):
        assert y.dtype == np.float32 and y.flags.writeable and y.flags.c_contiguous
        assert not any(np.shares_memory(y, other) for other in arrays[:index])


def test_the_history_is_json_without_paths_and_fits_its_schema(name, deformer, suited, assets):
    for output in deformer.transform(suited(signals.tones()), seed=0):
        record = json.loads(output.dumps())["sandbox"]["muda"]
        assert record["history"] == output.sandbox.muda.history
        assert [entry["transformer"]["__class__"] for entry in record["history"]] == [name]
        assert str(assets.parent) not in json.dumps(record, allow_nan=False)
        assert history_faults(record) == []


def test_saved_outputs_validate_and_replay_exactly(deformer, suited, assets, tmp_path):
    source = suited(signals.tones(channels=2))
    paths = signals.write(tmp_path, "source", source)
    if stems := muda2.get_stems(source):
        paths = paths[0], {stem: tmp_path / f"{stem}.wav" for stem in stems}
        for stem, path in paths[1].items():
            soundfile.write(path, stems[stem].T, signals.SR)
    output = deformer.sample(muda2.load_jam_audio(*paths), seed=1)
    muda2.save(tmp_path / "out.wav", tmp_path / "out.jams", output)
    saved = jams.load(str(tmp_path / "out.jams"))
    assert saved.file_metadata.duration == soundfile.info(tmp_path / "out.wav").duration
    again = muda2.replay(tmp_path / "out.jams", muda2.load_jam_audio(*paths), assets=assets)
    assert again.sandbox.muda.verified == "hash"
    assert np.array_equal(signals.samples(again), signals.samples(output))
    assert again.annotations == output.annotations
    assert again.sandbox.muda.history == output.sandbox.muda.history


def test_a_seed_decides_the_outputs_of_a_serialized_or_pickled_copy(deformer, suited):
    jam = suited(signals.tones())
    first = [signals.samples(output) for output in deformer.transform(jam, seed=5)]
    for twin in muda2.deserialize(muda2.serialize(deformer)), pickle.loads(pickle.dumps(deformer)):
        second = [signals.samples(output) for output in twin.transform(jam, seed=5)]
        assert all(np.array_equal(a, b) for a, b in zip(first, second, strict=True))


def test_clicks_land_where_the_labels_say(deformer, suited):
    for output in deformer.transform(suited(signals.clicks()), seed=2, on_unknown="drop"):
        signals.assert_clicks_are_labelled(output)


def test_tones_land_where_the_labels_say(deformer, suited):
    for output in deformer.transform(suited(signals.tones()), seed=3):
        signals.assert_tones_are_labelled(output)


@pytest.mark.parametrize("shape", [(1,), (2, 1), (1, 333), (12347,), (6, 20001)])
@pytest.mark.parametrize("level", [0, 0.3])
def test_any_length_any_channels_and_silence_work(name, deformer, suited, shape, level):
    y = level * np.random.default_rng(0).uniform(-1, 1, shape)
    if isinstance(deformer, muda2.deformers.Crop):
        deformer.start = 0
    output = deformer.sample(suited(signals.pack(y)), seed=0)
    out, sr = muda2.get_audio(output)
    assert np.isfinite(out).all() and out.shape[-1] / sr == output.file_metadata.duration
    assert out.shape[:-1] == shape[:-1] or name == "Downmix"


@pytest.fixture(params=["mono sum", "stereo sum", "mono given", "stereo given"])
def song(request):
    options = {"seconds": 3, "channels": 2 if "stereo" in request.param else None}
    given = sum(songs.make(**options)[0].values()) if "given" in request.param else None
    return songs.pack(mixture=given, **options)


def difference_db(y, expected):
    return 10 * np.log10(np.sum((y - expected) ** 2, dtype=float) / np.sum(expected**2) + 1e-30)


def assert_replays_by_hash(output, song, assets, folder):
    muda2.save(folder / "out.wav", folder / "out.jams", output)
    assert [f for f in muda2.validate(folder / "out.jams") if f.severity != "note"] == []
    again = muda2.replay(folder / "out.jams", song, assets=assets)
    assert again.sandbox.muda.verified == "hash" and again.annotations == output.annotations
    np.testing.assert_equal(parts(again), parts(output))


def test_stems_keep_their_sum_or_stay_clean_and_replay(name, deformer, song, assets, tmp_path):
    output = deformer.sample(song, seed=4, on_unknown="drop")
    entry, before, after = output.sandbox.muda.history[-1], parts(song), muda2.get_stems(output)
    assert after.keys() == muda2.get_stems(song).keys()
    assert {y.shape for y in after.values()} == {signals.samples(output).shape}
    assert (entry.get("stem") == "mixture") == (name in catalogue.ADD_OR_DISTORT)
    if name in catalogue.ADD_OR_DISTORT:
        gain = np.float32(entry.get("stem_gain", 1))
        assert all(np.array_equal(y, gain * before[stem]) for stem, y in after.items())
    else:
        assert songs.residual_db(output) < -80
    assert_replays_by_hash(output, song, assets, tmp_path)


def applied_to(y, output, assets):
    """Apply the steps of an output to these samples, as a recording without stems."""
    stored = json.loads(output.dumps())["sandbox"]["muda"]
    steps = [{k: v for k, v in e.items() if not k.startswith("stem")} for e in stored["history"]]
    steps = [step for step in steps if step["transformer"]["__class__"] != "SumStems"]
    published = jams.JAMS(sandbox={"muda": stored | {"history": steps, "sources": []}})
    return signals.samples(muda2.replay(published, signals.pack(y), assets=assets, verify=False))


@pytest.mark.parametrize("name", catalogue.FOR_ANY_AUDIO)
def test_the_mixture_becomes_what_it_would_without_stems(name, deformer, song, assets):
    output = deformer.sample(song, seed=4, on_unknown="drop")
    y, alone = signals.samples(output), applied_to(signals.samples(song), output, assets)
    assert y.shape == alone.shape
    if name in VOCODED:
        y, alone = (np.abs(scipy.signal.stft(each, nperseg=1024)[2]) for each in (y, alone))
    assert difference_db(y, alone) < (-15 if name in VOCODED else -80)


@pytest.mark.parametrize("name", sorted(set(catalogue.NAMES) - {"Remix", "Resample", "SumStems"}))
def test_within_per_stem_one_stem_changes_as_it_would_alone(name, song, assets, tmp_path):
    deformer = muda2.deformers.DropStem() if name == "DropStem" else catalogue.example(name, assets)
    output = muda2.PerStem({"bass": deformer}).sample(song, seed=4, on_unknown="drop")
    before, after = muda2.get_stems(song), muda2.get_stems(output)
    assert all(np.array_equal(after[stem], before[stem]) for stem in ("drums", "other"))
    alone = 0 * before["bass"] if name == "DropStem" else applied_to(before["bass"], output, assets)
    assert np.array_equal(after["bass"], np.broadcast_to(alone, before["bass"].shape))
    assert songs.residual_db(output) < -80
    assert_replays_by_hash(output, song, assets, tmp_path)


@pytest.mark.parametrize("name", ["Remix", "Resample", "SumStems"])
def test_what_concerns_the_whole_song_is_refused_within_per_stem(deformer):
    if isinstance(deformer, muda2.deformers.Resample):
        deformer.sr = 8000
    with pytest.raises(muda2.ParameterError, match="within PerStem"):
        muda2.PerStem({"bass": deformer}).sample(songs.pack(seconds=1), seed=0)
