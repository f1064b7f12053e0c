"""A resumed run gives what a clean run would, whatever changed in between."""

import os
from pathlib import Path

import numpy as np
import pytest
import signals
import soundfile
from corpora import contents, manifest, muda2_here, track

import muda2
from muda2.corpus.inputs.source import Source
from muda2.corpus.outputs import recipe_files
from muda2.deformers import BackgroundNoise, Downmix, Gain, Mix

pytestmark = pytest.mark.usefixtures("here")


def augment(inputs="corpus", recipe=None, out="out", **options):
    options = {"seed": 3, "workers": 0} | options
    return muda2.augment_corpus(inputs, recipe or Gain(-3), out, **options)


def table(name="all.csv", **splits):
    rows = "".join(f"corpus/{stem}.wav,{split}\n" for stem, split in splits.items())
    Path(name).write_text(f"file,split\n{rows}")
    return name


def listed(out="out"):
    return {Path(row["source"]).stem: row.get("split") for row in manifest(Path(out))}


def outputs(out="out"):
    return {name: content for name, content in contents(Path(out)).items() if "/" in name}


@pytest.mark.parametrize("shard", [None, "0/2", "1/2"])
def test_a_row_that_moves_to_test_leaves_the_manifest_and_can_come_back(caplog, shard):
    augment(table(a="train", b="train"), only="split=train")
    before = outputs()
    augment(table(a="test", b="train"), only="split=train", shard=shard)
    assert listed() == {"b": "train"}
    assert "leave the manifest: 1, such as corpus/a.wav" in caplog.text
    augment("all.csv", only="split=train")
    assert listed() == {"b": "train"}
    muda2_here("replay", "out", "--source", "corpus", "--workers", 0, "--out", "again")
    assert listed("again") == {"b": "train"}
    assert augment(table(a="train", b="train"), only="split=train").attrs["n_tracks"] == 0
    assert listed() == {"a": "train", "b": "train"}
    assert outputs() == before


@pytest.mark.parametrize("order", [("train", "valid"), ("valid", "train")])
def test_splits_that_share_a_folder_keep_their_outputs_and_their_names(order):
    for c in ("train", "valid"):
        table(a="train", b="valid", **{"sub/c": c})
        for split in order:
            augment("all.csv", only=f"split={split}")
        assert listed() == {"a": "train", "b": "valid", "c": c}


def test_a_run_never_removes_the_files_of_a_track_that_it_leaves_out():
    augment(table(a="train", b="valid"), only="split=train")
    before = outputs()
    signals.write(Path("corpus"), "a", track(7))
    augment("all.csv", only="split=valid")
    assert listed() == {"b": "valid"}
    assert before.items() <= outputs().items()


def test_a_deleted_row_leaves_the_manifest_and_rows_of_another_table_stay():
    augment(table("valid.csv", **{"sub/c": "valid"}))
    augment(table(a="train", b="train"))
    before = outputs()
    augment(table(a="train"))
    assert listed() == {"a": "train", "c": "valid"}
    assert outputs() == before


def test_a_recording_that_moves_is_listed_once_and_a_missing_one_stays():
    augment()
    for suffix in (".wav", ".jams"):
        Path(f"corpus/a{suffix}").rename(f"corpus/sub/a{suffix}")
        Path(f"corpus/b{suffix}").unlink()
    assert list(augment().source) == ["b.wav", "sub/a.wav", "sub/c.wav"]


def test_the_split_of_a_missing_source_follows_its_row():
    augment(table(a="train", b="train"))
    Path("corpus/a.wav").unlink()
    augment(table(a="test", b="train"))
    assert listed() == {"a": "test", "b": "train"}


@pytest.mark.parametrize("change", ["labels", "tags", "export", "audio", "jams", "empty"])
def test_each_change_to_a_track_or_its_outputs_makes_it_again(change):
    Path("all.csv").write_text("file,tags\ncorpus/a.wav,piano\n")
    augment("all.csv")
    if change == "labels":
        Path("corpus/a.jams").write_text(Path("corpus/a.jams").read_text().replace("maj", "min"))
    elif change == "tags":
        Path("all.csv").write_text("file,tags\ncorpus/a.wav,cello\n")
    elif change == "empty":
        Path("out/corpus/a/000.jams").write_bytes(b"")
    elif change != "export":
        Path("out/corpus/a/000").with_suffix(".wav" if change == "audio" else ".jams").unlink()
    for out in ("out", "clean"):
        frame = augment("all.csv", out=out, export=["lab"] * (change == "export"))
        assert frame.attrs["n_tracks"] == 1
    assert contents(Path("out")) == contents(Path("clean"))


def test_a_corrected_jams_in_a_mix_pool_is_refused():
    notes = signals.annotation("note_midi", [(0, 0.5, 69)])
    signals.write(Path("pool"), "x", signals.pack(signals.sine(440, 0.5), notes))
    augment(recipe=Mix("pool"))
    path = Path("pool/x.jams")
    path.write_bytes(path.read_bytes() + b"\r\n")
    assert augment(recipe=Mix("pool")).attrs["n_done_before"] == 3
    notes = signals.annotation("note_midi", [(0, 0.5, 70)])
    signals.write(Path("pool"), "x", signals.pack(signals.sine(440, 0.5), notes))
    with pytest.raises(muda2.ParameterError, match="different noise or other assets"):
        augment(recipe=Mix("pool"))


def test_noise_is_read_only_when_touched_and_an_edit_anywhere_is_refused(monkeypatch):
    for name in ("m", "n"):
        signals.write_noise(Path(f"noise/{name}.wav"))
    augment(recipe=BackgroundNoise(files="noise"))
    hash_file, read = recipe_files.hash_file, []
    monkeypatch.setattr(recipe_files, "hash_file", lambda p: read.append(p.name) or hash_file(p))
    augment(recipe=BackgroundNoise(files="noise"))
    assert not read
    os.utime("noise/m.wav", (1, 1))
    assert augment(recipe=BackgroundNoise(files="noise")).attrs["n_done_before"] == 3
    assert read == ["m.wav"]
    with Path("noise/n.wav").open("r+b") as file:
        file.seek(1000)
        file.write(bytes(8))
    with pytest.raises(muda2.ParameterError, match="different noise"):
        augment(recipe=BackgroundNoise(files="noise"))


@pytest.mark.parametrize("is_restored_at_once", [False, True])
@pytest.mark.parametrize("victim", ["corpus/a.wav", "noise/n.wav"])
def test_a_file_rewritten_during_a_track_and_restored_leaves_no_trace(
    monkeypatch, victim, is_restored_at_once
):
    signals.write_noise(Path("noise/n.wav"))
    original, load, calls = Path(victim).read_bytes(), Source.load, []

    def load_other_audio(source, *arguments):
        calls.append(source)
        if len(calls) > 1:
            return load(source, *arguments)
        y, sr = soundfile.read(victim)
        soundfile.write(victim, y[::-1], sr)
        recording = load(source, *arguments)
        if is_restored_at_once:
            Path(victim).write_bytes(original)
        return recording

    with monkeypatch.context() as patch:
        patch.setattr(Source, "load", load_other_audio)
        augment("corpus/a.wav", BackgroundNoise(files="noise"))
    Path(victim).write_bytes(original)
    for out in ("out", "clean"):
        augment("corpus/a.wav", BackgroundNoise(files="noise"), out)
    assert contents(Path("out")) == contents(Path("clean"))


def as_if_by_another_version():
    for receipt in Path("out/.muda2/receipts").iterdir():
        receipt.write_text(receipt.read_text().replace(muda2.__version__, "0.0.1"))


def test_other_samples_under_the_same_labels_are_made_again_after_an_upgrade():
    augment()
    as_if_by_another_version()
    y, sr = soundfile.read("corpus/a.wav")
    soundfile.write("corpus/a.wav", np.roll(y, 100), sr)
    assert augment().attrs["n_tracks"] == 1
    augment(out="clean")
    assert contents(Path("out")) == contents(Path("clean"))


def test_a_replay_that_takes_its_labels_from_the_source_follows_their_correction():
    Path("corpus/a.jams").rename("a.jams")
    augment("corpus/a.wav", audio=False)
    Path("a.jams").rename("corpus/a.jams")
    call = "replay", "out", "--source", "corpus/a.wav", "--out", "again"
    muda2_here(*call)
    assert "1 had been rebuilt before" in muda2_here(*call).output
    Path("corpus/a.jams").write_text(Path("corpus/a.jams").read_text().replace("A:maj", "A:min"))
    muda2_here(*call)
    assert "A:min" in Path("again/a/000.jams").read_text()


def test_a_silent_output_of_another_version_is_rendered_to_see_if_it_is_refused(monkeypatch):
    def refuse(*_):
        raise muda2.InputError("its channels cancel")

    soundfile.write("corpus/a.wav", np.stack([signals.sine(220, 0.5)] * 2, 1), signals.SR)
    with monkeypatch.context() as patch:
        patch.setattr(Downmix, "render", lambda self, y, sr, state: y[0] * 0)
        augment("corpus/a.wav", Downmix())
    as_if_by_another_version()
    monkeypatch.setattr(Downmix, "render", refuse)
    assert augment("corpus/a.wav", Downmix()).empty


def test_folders_have_names_that_every_system_keeps():
    stems = ("etc.", "take ", "etc_", "con.1", "Nul .x", "console")
    Path("odd").mkdir()
    names = {stem: f"odd/{stem}.wav" for stem in stems}
    if os.name == "nt":  # It cannot hold such sources.
        del names["con.1"], names["Nul .x"]
    for name in names.values():
        Path(name).write_bytes(Path("corpus/a.wav").read_bytes())
    frame = augment("odd")
    folders = {
        Path(s).stem: a.split("/")[0] for s, a in zip(frame.source, frame.audio, strict=True)
    }
    expected = {"take ": "take_", "con.1": "con_.1", "Nul .x": "Nul_ .x", "console": "console"}
    assert all(folders[stem] == expected[stem] for stem in expected.keys() & names.keys())
    assert folders["etc."].startswith("etc_")
    assert {path.name for path in Path("out").glob("*/000.wav")} == {"000.wav"}
    assert {path.parent.name for path in Path("out").glob("*/000.wav")} == set(folders.values())
    assert len(set(folders.values())) == len(names)
