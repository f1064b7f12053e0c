import copy
import pickle
import subprocess
import sys
import warnings

import numpy as np
import pytest
from signals import (
    SR,
    annotation,
    assert_clicks_are_labelled,
    assert_tones_are_labelled,
    clicks,
    pack,
    rows,
    samples,
    sine,
    tones,
    write,
)

import muda2
from muda2 import deformers as d
from muda2.corpus.discovery import find_sources
from muda2.model import audio_loading as loading
from muda2.training import AugmentedDataset, collate, recordings

ANY_RATE = d.TimeStretch(muda2.LogUniform(0.5, 2))
ANY_PITCH = d.PitchShift(muda2.Uniform(-2, 2))


@pytest.fixture(scope="module")
def drone(tmp_path_factory):
    """A stereo file that never falls silent, with one chord throughout."""
    y = np.stack([sine(440, 20), sine(440, 20)])
    chords, tags = annotation("chord", [(0, 20, "A")]), annotation("tag_open", [(0, 0, "drone")])
    return write(tmp_path_factory.mktemp("drone"), "drone", pack(y, chords, tags), ".flac")[1]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    made = tmp_path_factory.mktemp("corpus")
    for name in "abcd":
        write(made, name, tones())
    return made


@pytest.fixture
def reads(monkeypatch):
    """The seconds of each read of a source."""
    seconds, read_audio = [], loading.read_audio

    def counted(*arguments):
        y, info = read_audio(*arguments)
        seconds.append(y.shape[-1] / info.sr)
        return y, info

    monkeypatch.setattr(loading, "read_audio", counted)
    return seconds


def in_epochs(dataset, n_epochs):
    for epoch in range(n_epochs):
        dataset.set_epoch(epoch)
        yield from dataset


def same(first, second):
    return all(np.array_equal(samples(a), samples(b)) for a, b in zip(first, second, strict=True))


@pytest.mark.parametrize("in_memory", [False, True])
@pytest.mark.parametrize(
    ("recipe", "options", "sr"),
    [
        (None, {}, SR),
        ([ANY_PITCH, ANY_RATE], {"sr": 16000, "mono": True}, 16000),
        ([d.Speed(muda2.Uniform(0.7, 1.5)), d.Resample(8000), ANY_RATE], {"sr": 44100}, 8000),
        ([d.Resample(48000)], {"sr": 8000}, 48000),
        ([d.Crop(0.5), ANY_RATE], {}, SR),
        ([d.TimeStretch(2), d.RandomCrop(0.5)], {}, SR),
        ([d.TimeWarp(), d.SyntheticReverb(direct_to_reverb_db=20, tail=True)], {}, SR),
        ([d.TrimSilence(), ANY_RATE], {}, SR),
        ([muda2.ByLabel({"drone": d.TimeStretch(3)}), muda2.Maybe(d.Repeat())], {}, SR),
    ],
)
def test_an_excerpt_is_exact_real_throughout_and_replays(drone, recipe, options, sr, in_memory):
    source = muda2.load_jam_audio(drone.with_suffix(".jams"), drone) if in_memory else drone
    dataset = AugmentedDataset([source], recipe, seed=0, duration=1.2345, **options)
    for item in in_epochs(dataset, 4):
        y, item_sr = muda2.get_audio(item)
        assert (y.shape, item_sr) == (
            (*(() if "mono" in options else (2,)), round(1.2345 * sr)),
            sr,
        )
        assert np.abs(y[..., -sr // 200 :]).max() > 0.02
        assert "N" not in [chord for *_, chord in rows(item, "chord")]
        assert sum(row[1] for row in rows(item, "chord")) == pytest.approx(1.2345, abs=1e-4)
        again = muda2.replay(item, source)
        assert same([again], [item]) and again.sandbox.muda.verified == "hash"
        assert rows(again, "chord") == rows(item, "chord")


@pytest.mark.parametrize("rate", [0.5, 0.9, 1, 1.1, 4])
def test_only_what_the_rate_needs_is_decoded(drone, reads, rate):
    AugmentedDataset(drone, [ANY_PITCH, d.TimeStretch(rate), d.ColoredNoise()], duration=2)[0]
    assert reads == [pytest.approx(2 * rate, rel=0.002)]


def test_a_recipe_that_fixes_a_shorter_length_reads_no_more(drone, reads):
    item = AugmentedDataset(drone, d.Crop(0, 0.5), duration=2)[0]
    assert reads == [2] and rows(item, "chord") == [(0, 0.5, "A"), (0.5, 1.5, "N")]


def test_fast_rates_are_as_likely_as_slow_ones_also_where_the_recipe_must_listen(drone):
    recipe = [d.TrimSilence(), d.TimeStretch([0.5, 2])]
    dataset = AugmentedDataset([drone] * 100, recipe, seed=0, duration=0.1)
    rates = [item.sandbox.muda.history[1]["state"]["rate"] for item in dataset]
    assert 38 <= rates.count(2) <= 62


def test_excerpts_come_from_all_over_the_recording(drone):
    dataset = AugmentedDataset([drone] * 60, None, seed=0, duration=1)
    starts = [item.sandbox.muda.sources[0]["load"]["offset"] for item in dataset]
    assert np.histogram(starts, 4, (0, 19))[0].min() >= 8


def test_the_labels_of_an_excerpt_match_its_audio(tmp_path):
    files = [write(tmp_path, "clicks", clicks()), write(tmp_path, "tones", tones())]
    recipe = [ANY_PITCH, d.TimeStretch(muda2.Uniform(0.8, 1.25))]
    items = list(in_epochs(AugmentedDataset(files, recipe, seed=0, duration=1.5), 6))
    for clicked, played in zip(items[::2], items[1::2], strict=True):
        assert rows(clicked, "onset") and rows(played, "note_hz")
        assert_clicks_are_labelled(clicked)
        assert_tones_are_labelled(played)


def test_a_short_recording_is_padded_with_labels_that_say_so(folder, tmp_path):
    item = AugmentedDataset(folder, d.TimeStretch(1.5), duration=4)[0]
    assert len(samples(item)) == 4 * SR and not samples(item)[2 * SR :].any()
    assert rows(item, "chord")[-1] == (2, 2, "N")
    f0 = muda2.to_frames(item, "pitch_hz", frame_rate=10)
    assert f0[18, 1] and not f0[20:].any()
    muda2.save(tmp_path / "item.wav", tmp_path / "item.jams", item)
    assert same([muda2.replay(tmp_path / "item.jams", folder)], [item])


def test_without_a_seed_every_access_is_new(folder):
    dataset = AugmentedDataset(folder, d.PitchShift(muda2.Uniform(-2, 2), rng=1))
    items = [dataset[0], dataset[0], pickle.loads(pickle.dumps(dataset))[0]]
    assert len({samples(item).tobytes() for item in items}) == 3


def test_with_a_seed_an_item_hangs_on_seed_epoch_and_index_alone(folder):
    def made(seed):
        recipe = d.PitchShift(muda2.Uniform(-2, 2), rng=np.random.default_rng())
        return AugmentedDataset(folder, recipe, seed=seed)

    items = list(in_epochs(made(0), 2))
    assert len({samples(item).tobytes() for item in [*items, *made(1)]}) == 12
    other = made(0)
    other.set_epoch(np.int64(1))
    assert same([other[-1], other[np.int64(0)]], [items[7], items[4]])


@pytest.mark.parametrize("copier", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_a_copy_keeps_the_epoch_and_then_goes_its_own_way(folder, copier):
    dataset = AugmentedDataset([folder, tones()], ANY_RATE, seed=0, duration=1)
    dataset.set_epoch(3)
    twin = copier(dataset)
    assert same(twin, dataset)
    dataset.set_epoch(4)
    assert twin.epoch == 3


def test_a_second_pass_warns_once_and_nothing_less_does(folder):
    dataset = AugmentedDataset(folder, None, seed=0)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        unseeded = AugmentedDataset(folder, None)
        assert len([*unseeded, *unseeded, *in_epochs(dataset, 2), dataset[0], dataset[0]]) == 18
    with pytest.warns(UserWarning, match="set_epoch") as caught:
        assert same(dataset, dataset)
    assert len(caught) == 1


def test_a_second_pass_over_a_shard_warns_but_not_one_pass_with_replacement():
    dataset = AugmentedDataset([pack(np.ones(10))] * 200, None, seed=0, transform=bool)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert all(dataset[index] for index in np.random.default_rng(0).integers(200, size=200))
    dataset.set_epoch(1)
    with pytest.warns(UserWarning, match="second pass over epoch 1"):
        assert all(dataset[index] for index in [*range(0, 200, 8)] * 2)


def test_a_list_keeps_its_order_and_may_mix_its_forms(folder):
    corpus = [
        folder / "d.wav",
        str(folder / "b.wav"),
        (folder / "a.jams", folder / "c.wav"),
        (folder / "a.wav", folder / "a.jams"),
        folder / "d.wav",
        *find_sources(folder)[1:2],
    ]
    items = list(AugmentedDataset(corpus, "all-keys"))
    assert [item.sandbox.muda.sources[0]["name"][0] for item in items] == list("dbcadb")
    assert all(len(rows(item, "chord")) == 3 for item in items)


def test_a_manifest_is_a_corpus_and_its_items_replay_from_the_first_source(folder, tmp_path):
    muda2.augment_corpus(folder / "a.wav", d.PitchShift([1, 2]), tmp_path / "out")
    items = list(AugmentedDataset(tmp_path / "out/manifest.csv", ANY_RATE, duration=1))
    assert [rows(item, "key_mode")[0][2] for item in items] == ["Bb:major", "B:major"]
    assert same([muda2.replay(item, folder / "a.wav") for item in items], items)


def test_a_table_gives_tags_and_a_change_of_folder_does_no_harm(folder, tmp_path, monkeypatch):
    for name in "xy":
        write(tmp_path, name, clicks())
    (tmp_path / "files.csv").write_text("file,tags\nx.wav,fast\ny.wav,slow\n")
    monkeypatch.chdir(tmp_path)
    sources = find_sources(tmp_path / "files.csv", tags=tmp_path / "files.csv")
    dataset = AugmentedDataset([*sources, "x.wav"], muda2.ByLabel({"fast": d.TimeStretch(2)}))
    monkeypatch.chdir(folder)
    assert [item.file_metadata.duration for item in dataset] == [1.5, 3, 3]


def test_labels_are_read_once_within_a_bound_and_again_when_they_change(tmp_path):
    jams_path, audio = write(tmp_path, "song", tones())
    dataset = AugmentedDataset(audio, None)
    source = dataset.recordings[0]
    assert recordings.labels_and_shape(source, None) is recordings.labels_and_shape(source, None)
    dataset[0].annotations[0].data.clear()
    assert len(rows(dataset[0])) == 3
    jams_path.write_text(jams_path.read_text().replace("E:7", "E:min7"))
    assert rows(dataset[0], "chord")[1][2] == "E:min7"
    cache, weight = (
        recordings._read.cache,
        recordings._size(recordings.labels_and_shape(source, None)),
    )
    assert weight > 300 * 40
    for number in range(recordings.CACHE_BYTES // weight + 1):
        cache[number] = recordings.labels_and_shape(source, None)
    assert 0 not in cache and len(cache) <= recordings.CACHE_BYTES // (300 * 40)
    cache.clear()


def test_a_failure_names_its_recording(tmp_path):
    write(tmp_path, "odd", pack(sine(440, 1), annotation("vector", [(0, 1, [1])])))
    with pytest.raises(muda2.LabelError, match=r"odd\.wav: PitchShift: 'vector'"):
        AugmentedDataset(tmp_path, ANY_PITCH, duration=0.5)[0]
    assert not AugmentedDataset(tmp_path, ANY_PITCH, duration=0.5, on_unknown="drop")[0].annotations


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"corpus": []}, "empty"),
        ({"corpus": "no such place"}, "no such file"),
        ({"corpus": ["missing.wav"]}, "no such file"),
        ({"corpus": 3}, "a folder, a manifest or a list"),
        ({"corpus": [("a.wav", "b.wav")]}, "pairs"),
        ({"recipe": "all-kays"}, "all-keys"),
        ({"seed": 1.5}, "seed must be"),
        ({"duration": 0}, "duration must"),
        ({"duration": 1e9}, "duration must"),
        ({"sr": 0.5}, "sr must"),
        ({"transform": "mel"}, "transform must"),
    ],
)
def test_mistakes_are_named_at_once(folder, arguments, message):
    with pytest.raises(muda2.MudaError, match=message):
        AugmentedDataset(**{"corpus": folder, "recipe": None} | arguments)


@pytest.mark.parametrize("epoch", [-1, 1.5, None])
def test_a_wrong_epoch_is_refused(folder, epoch):
    with pytest.raises(muda2.ParameterError, match="whole number"):
        AugmentedDataset(folder, None).set_epoch(epoch)


def test_torch_is_not_imported():
    code = "import sys, muda2; muda2.training.AugmentedDataset; sys.exit('torch' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_collate_pads_recordings():
    batch = collate([pack(np.ones((2, 3))), pack(np.ones((2, 1)))])
    assert batch["audio"].tolist() == [[[1, 1, 1]] * 2, [[1, 0, 0]] * 2]
    assert (batch["lengths"].tolist(), batch["sr"], len(batch["jams"])) == ([3, 1], SR, 2)


def test_collate_goes_field_by_field():
    items = [
        ({"chords": np.array([4, 4]), "roll": np.ones((2, 3), np.float32)}, "a", 1),
        ({"chords": np.array([7]), "roll": np.ones((1, 3), np.float32)}, "b", 2),
    ]
    labels, names, numbers = collate(items)
    assert labels["chords"].tolist() == [[4, 4], [7, -1]]
    assert labels["roll"].sum(axis=2).tolist() == [[3, 3], [3, 0]]
    assert (labels["roll"].dtype, names, numbers.tolist()) == (np.float32, ["a", "b"], [1, 2])


@pytest.mark.parametrize(
    ("items", "message"),
    [
        ([], "at least one"),
        ([pack(np.ones(3)), pack(np.ones(3), sr=8000)], "sr="),
        ([pack(np.ones(3)), pack(np.ones((2, 3)))], "mono=True"),
        ([np.ones(3), np.ones((2, 3))], "mono=True"),
        ([{"a": 1}, {"b": 1}], "differ in their fields"),
    ],
)
def test_collate_refuses_what_does_not_stack(items, message):
    with pytest.raises(muda2.MudaError, match=message):
        collate(items)
