"""Songs in a data set, and in a study."""

import pickle
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
import songs
import soundfile

import muda2
from muda2.deformers import DropStem, Gain, Remix, TimeStretch
from muda2.files.audio import reader
from muda2.study import read_corpus, run_study
from muda2.training import AugmentedDataset, collate


@pytest.fixture
def folders(tmp_path):
    names = ("train/a", "train/b", "test/c", "test/d")
    return [
        songs.write(tmp_path / name, seconds=2.0, seed=seed, first=0.1 + seed / 100)
        for seed, name in enumerate(names)
    ]


def replaced(item):
    (step,) = (s for s in item.sandbox.muda["history"] if s["transformer"]["__class__"] == "Remix")
    return [each["song"] for each in step["state"]["replaced"]]


@pytest.mark.parametrize("duration", [None, 1.0])
@pytest.mark.parametrize("kind", ["root", "folders", "sources", "pairs", "loaded"])
def test_remix_draws_from_the_data_sets_own_split_and_items_replay(
    folders, tmp_path, kind, duration
):
    corpus = {
        "root": lambda: tmp_path,
        "folders": lambda: folders,
        "sources": lambda: muda2.find_sources(tmp_path, stems=True),
        "pairs": lambda: [(folder / "song.jams", folder) for folder in folders],
        "loaded": lambda: list(map(songs.load, folders)),
    }[kind]()
    options = {"stems": kind not in ("sources", "loaded"), "duration": duration, "seed": 0}
    dataset = AugmentedDataset(
        corpus, [Remix(stems="drums"), Gain(-1)], on_unknown="drop", **options
    )
    dataset = pickle.loads(pickle.dumps(dataset))
    for epoch in range(3):
        dataset.set_epoch(epoch)
        items = list(dataset)
        pairs = {(item.sandbox.muda["sources"][0]["name"], *replaced(item)) for item in items}
        assert pairs == {("a", "b"), ("b", "a"), ("c", "d"), ("d", "c")}
    assert items[0].annotations["onset", 0].sandbox.muda["source"] in "abcd"
    stems, again = muda2.get_stems(items[0]), muda2.get_stems(muda2.replay(items[0], tmp_path))
    assert sorted(stems) == ["bass", "drums", "other"]
    assert all(np.array_equal(stems[name], again[name]) for name in stems)


def test_a_song_needs_a_flag(tmp_path):
    songs.write(tmp_path / "a", seconds=1.0, with_mixture=True)
    with pytest.raises(muda2.ParameterError, match="stems=True"):
        AugmentedDataset(tmp_path, None)
    assert len(AugmentedDataset(tmp_path, None, separate=True)) == 4
    (item,) = AugmentedDataset(tmp_path, None, stems={"low": "bass", "rest": "*"})
    assert sorted(muda2.get_stems(item)) == ["low", "rest"]


def test_an_excerpt_decodes_only_its_windows(tmp_path, monkeypatch):
    for seed, name in enumerate("ab"):
        songs.write(tmp_path / name, seconds=60.0 + seed, seed=seed, with_mixture=True)
    decoded, decode = Counter(), reader.decode_audio

    def counting(file, path, *window):
        y, info = decode(file, path, *window)
        decoded[f"{Path(path).parent.name}/{Path(path).stem}"] += y.shape[-1] / info.sr
        return y, info

    monkeypatch.setattr(reader, "decode_audio", counting)
    per_stem = muda2.PerStem({"other": DropStem()}, Gain(-1))
    recipe = [Remix(stems="drums", match=True), per_stem, TimeStretch(1.5)]
    item = AugmentedDataset(tmp_path, recipe, stems=True, duration=2, seed=0)[0]
    assert muda2.get_stems(item)["drums"].shape == (2 * songs.SR,)
    for name in ("mixture", "bass", "drums", "other"):
        assert decoded.pop(f"a/{name}") == pytest.approx(3, abs=0.01)
    assert 3 <= decoded.pop("b/drums") <= 10  # Other songs are read in blocks of 5 s.
    assert not +decoded


def test_a_batch_has_zeros_for_a_stem_that_an_item_lacks(tmp_path):
    songs.write(tmp_path / "a", seconds=1.0, channels=2)
    songs.write(tmp_path / "b", seconds=0.5, channels=2, without=["other"])
    batch = collate(list(AugmentedDataset(tmp_path, None, stems=True)))
    assert {y.shape for y in batch["stems"].values()} == {(2, 2, songs.SR)}
    assert np.array_equal(batch["stems"]["other"][0], soundfile.read(tmp_path / "a/other.wav")[0].T)
    assert not batch["stems"]["other"][1].any()
    np.testing.assert_allclose(sum(batch["stems"].values()), batch["audio"], atol=1e-6)
    assert "stems" not in collate([muda2.load_jam_audio(None, tmp_path / "a/bass.wav")])


def test_a_study_hears_mixtures(tmp_path):
    pytest.importorskip("sklearn")
    for seed in range(12):
        key = ["A:minor", "E:minor"][seed % 2]
        folder = tmp_path / "corpus" / ["low", "high"][seed % 2] / f"No. {seed}"
        songs.write(folder, seconds=1.0, seed=seed, key=key)
    corpus = read_corpus(tmp_path / "corpus", "folders", stems=True)
    assert len({clip.group for clip in corpus.clips}) == 12
    options = {"splits": 1, "workers": 0}
    assert len(run_study(corpus, "svm", {"gain": Gain(-6)}, tmp_path / "out", **options).scores)
    with pytest.raises(muda2.ParameterError, match="mixtures alone"):
        run_study(corpus, "svm", {"remix": Remix()}, tmp_path / "other", **options)
