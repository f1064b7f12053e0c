"""Songs are read as their data sets lay them out, and a stem's name means the same in all."""

import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import song_trees as trees
import songs
import soundfile

import muda2
from muda2.core.seeding import DrawOptions
from muda2.deformers import Gain, PitchShift, Remix
from muda2.errors import InputError
from muda2.files.audio.reader import audio_files
from muda2.files.label_files import read_labels
from muda2.files.song_layouts import find_songs, is_laid_out_as_song, read_song, regroup
from muda2.files.songs import SongPool
from muda2.jams_io import from_jams, to_jams
from muda2.jams_io.loading import load_labels
from muda2.labels.stems import is_pitched
from muda2.model import LoadOptions
from muda2.model.audio_loading import load_audio


def names(song):
    return {stem: [file.name for file in files] for stem, files in song.stems.items()}


def listed(root):
    return [song.path.relative_to(root).as_posix() for song in find_songs(root)]


def with_midi(song):
    tables = [table for f in song.label_files for table in read_labels(f.path, f.layout)]
    return to_jams(load_audio(load_labels(None).with_labels(tables), song, LoadOptions()))


def values_by_stem(jam):
    rows = [(a.sandbox.muda["stem"], *(row.value for row in a)) for a in jam.annotations]
    return sorted(rows, key=str)


def test_a_plain_song_passes_over_what_is_no_stem(tmp_path):
    trees.tones(tmp_path, "Mixture.WAV", "bass.wav", "Lead Vox.flac", ".old/bass.wav")
    for name in ("._bass.wav", "._song.jams", "notes.txt", "song.jams", "data.json"):
        (tmp_path / name).write_text("{}")
    song = read_song(tmp_path)
    assert names(song) == {
        "mixture": ["Mixture.WAV"],
        "Lead Vox": ["Lead Vox.flac"],
        "bass": ["bass.wav"],
    }
    assert song.jams == tmp_path / "song.jams"
    assert find_songs(tmp_path) == [song]


def test_sums_of_stems_are_not_summed_again(tmp_path):
    trees.tones(trees.musdb(tmp_path / "a"), "accompaniment.wav", "linear_mixture.wav")
    trees.tones(tmp_path / "b", "mix.wav", "accompaniment.wav", "vocals.wav")
    a, b = find_songs(tmp_path)
    assert set(a.stems) == set(trees.STREAMS)
    assert set(b.stems) == {"mixture", "accompaniment", "vocals"}


def test_the_folder_above_the_stems_is_the_song(tmp_path):
    root = tmp_path / "stems"
    trees.tones(root, "preview.wav", "a/mixture.wav", "a/rough.wav", "a/Stems/bass.wav")
    trees.tones(root, "b/x_STEMS/bass.wav", "b/y_STEMS/drums.wav", "b/mixture.wav")
    (root / "a" / "a.jams").touch()
    assert listed(tmp_path)[-3:] == ["stems/a", "stems/b/x_STEMS", "stems/b/y_STEMS"]
    a, x, _ = find_songs(root)
    assert names(a) == {"mixture": ["mixture.wav"], "bass": ["bass.wav"]}
    assert a.jams.name == "a.jams"
    assert names(x) == {"bass": ["bass.wav"]}
    assert find_songs(tmp_path) == find_songs(root)


@pytest.mark.parametrize(
    ("extra", "message"),
    [
        (["a.jams", "b.jamz"], "both a.jams and b.jamz"),
        (["bass.flac"], "bass.flac may be the same audio"),
        (["mixture.flac"], "mixture.flac may be the same audio"),
    ],
)
def test_one_bad_song_does_not_stop_the_others(tmp_path, extra, message):
    for index, name in enumerate("abc"):
        trees.musdb(tmp_path / name, 200 + index)
    for name in extra:
        (tmp_path / "b" / name).touch()
    with pytest.raises(InputError, match=message):
        muda2.load_jam_audio(None, tmp_path / "b")
    a, b, c = find_songs(tmp_path)
    assert (a.problem, c.problem) == (None, None)
    assert message in b.problem
    assert donors(tmp_path, tmp_path / "a", "bass") == {"c"}


def test_slakh_is_named_by_class_and_summed(tmp_path):
    track = trees.slakh(tmp_path / "Track00001")
    trees.tones(track / "stems" / "band", "keys.wav", "residuals.wav")
    (song,) = find_songs(tmp_path)
    assert names(song) == {
        "mixture": ["mix.flac"],
        "Guitar": ["S00.flac", "S02.flac"],
        "Drums": ["S01.flac"],
        "Strings (continued)": ["S03.flac"],
        "Chromatic Percussion": ["S10.flac"],
    }
    assert [stem for stem in song.stems if not is_pitched(stem)] == ["Drums"]
    guitars = sum(soundfile.read(track / "stems" / f"S0{n}.flac")[0] for n in (0, 2))
    assert np.allclose(muda2.get_stems(muda2.load_jam_audio(None, track))["Guitar"], guitars)
    assert read_song(track / "stems").stems == song.stems


def test_slakh_notes_follow_a_shift_and_drums_keep_their_names(tmp_path):
    out = PitchShift(2).sample(with_midi(read_song(trees.slakh(tmp_path))))
    assert values_by_stem(out) == [
        ("Chromatic Percussion", 83),
        ("Drums", "acoustic snare"),
        ("Guitar", 59),
        ("Guitar", 66),
        ("Strings (continued)", 71),
    ]
    y = muda2.get_stems(out)["Strings (continued)"]
    assert np.abs(np.fft.rfft(y)).argmax() == pytest.approx(493.9, abs=1)


def test_slakh_notes_come_with_a_remixed_stem(tmp_path):
    ours, _ = trees.slakh(tmp_path / "Track00001"), trees.slakh(tmp_path / "Track00002", 3)
    out = Remix(tmp_path, stems=["guitar"]).sample(with_midi(read_song(ours)))
    assert values_by_stem(out)[2:] == [("Guitar", 60), ("Guitar", 67), ("Strings (continued)", 69)]


def test_is_drum_outranks_the_class(tmp_path):
    path = trees.slakh(tmp_path) / "metadata.yaml"
    path.write_text(path.read_text().replace("inst_class: Drums", "inst_class: Piano"))
    assert names(read_song(tmp_path))["Drums"] == ["S01.flac"]


@pytest.mark.parametrize(
    "text", [None, "", "stems: [", "stems: 3", "stems: {S00: {}}", "[" * 10**5], ids=range(6)
)
def test_stems_are_never_left_with_their_numbers(tmp_path, text):
    path = trees.slakh(tmp_path / "Track00001") / "metadata.yaml"
    path.unlink() if text is None else path.write_text(text)
    (song,) = find_songs(tmp_path)
    assert "metadata.yaml" in song.problem
    assert "\n" not in song.problem
    assert is_laid_out_as_song(path.parent)


def test_medleydb_is_named_by_instrument(tmp_path):
    trees.medleydb(tmp_path / "Audio" / "A_One")
    mixed = ["high\N{NO-BREAK SPACE}hat", ["piano", "drum set"]]
    trees.medleydb(tmp_path / "Audio" / "B_Two", mixed, tmp_path / "Metadata")
    (trees.medleydb(tmp_path / "Audio" / "C_Bare") / "C_Bare_METADATA.yaml").unlink()
    one, two, bare = find_songs(tmp_path)
    assert names(one) == {
        "mixture": ["A_One_MIX.wav"],
        "drum set": ["A_One_STEM_01.wav"],
        "male singer": ["A_One_STEM_02.wav", "A_One_STEM_03.wav"],
    }
    assert {stem: is_pitched(stem) for stem in list(two.stems)[1:]} == {
        "high hat": False,
        "drum set + piano": True,
    }
    assert "needs C_Bare_METADATA.yaml" in bare.problem


def test_a_copy_of_medleydb_takes_no_other_mix_as_its_mixture(tmp_path):
    trees.tones(tmp_path, "stems/01_drum_set.ogg", "stems/02_x.ogg", "rawmix.ogg", "mix.flac")
    (tmp_path / "metadata.yaml").write_text(
        "stem_dir: x\nstems: {S02: {instrument: electric bass}, S01: {instrument: drum set}}"
    )
    assert names(read_song(tmp_path)) == {
        "drum set": ["01_drum_set.ogg"],
        "electric bass": ["02_x.ogg"],
    }


def test_moisesdb_keeps_pitched_percussion_apart(tmp_path):
    for name in "abc":
        trees.moisesdb(tmp_path / name)
    trees.tone(tmp_path / "a" / "vocals" / "unlisted.wav")
    (tmp_path / "b" / "vocals" / "a1.wav").unlink()
    (tmp_path / "c" / "data.json").write_text('{"stems": [')
    a, b, c = find_songs(tmp_path)
    assert names(a) == {
        "other_keys": ["c3.wav"],
        "percussion": ["d4.wav"],
        "pitched_percussion": ["e5.wav"],
        "vocals": ["a1.wav", "b2.wav"],
    }
    assert [stem for stem in a.stems if not is_pitched(stem)] == ["percussion"]
    assert "vocals/a1 is missing" in b.problem
    assert "ends too soon" in c.problem


def test_outputs_read_back_with_their_stems_true_names(tmp_path):
    trees.tones(tmp_path / "in", "a.wav", "b.wav")
    files = {"fx/processed": tmp_path / "in" / "a.wav", "mix": tmp_path / "in" / "b.wav"}
    out, root = Gain(-3).sample(muda2.load_jam_audio(None, files)), tmp_path / "out"
    (root / "000").mkdir(parents=True)
    muda2.save(root / "000" / "mixture.wav", root / "000" / "song.jams", out)
    for take in ("one", "two.b"):
        muda2.save(root / f"{take}.wav", root / f"{take}.jams", out)
    assert listed(root) == ["000", "one.wav", "two.b.wav"]
    found = find_songs(root)
    assert [song.jams.name for song in found] == ["song.jams", "one.jams", "two.b.jams"]
    assert all(set(song.stems) == {"mixture", *files} for song in found)
    assert not any(".stems" in file.parent.name for file in audio_files(root))
    # They are one song, so none is another's donor.
    with pytest.raises(InputError, match="no other song"):
        donors(root, root / "000", "mix")


def test_only_clear_layouts_count_as_songs(tmp_path):
    trees.tones(tmp_path, "clips/a.wav", "clips/b.wav", "lone/mixture.wav", "kinds/bass/a.wav")
    trees.tones(tmp_path, "numbered/01_a.wav", "numbered/02_b.wav", "speakers/s1.wav")
    (tmp_path / "kinds" / "data.json").write_text('{"stems": ["bass"]}')
    (tmp_path / "numbered" / "metadata.yaml").write_text("album: [")
    (tmp_path / "speakers" / "metadata.yaml").write_text("room: small")
    assert [path.name for path in tmp_path.iterdir() if is_laid_out_as_song(path)] == []
    for make in (trees.musdb, trees.slakh, trees.medleydb, trees.moisesdb):
        assert is_laid_out_as_song(make(tmp_path / make.__name__))
    assert is_laid_out_as_song(Path("a.STEM.mp4"))
    assert not is_laid_out_as_song(Path("a.mp4"))


def donors(pool, song, stem):
    jam, remix = muda2.load_jam_audio(None, song), Remix(pool, stems=[stem])
    steps = (remix.sample(jam, seed=seed).sandbox.muda.history[-1] for seed in range(12))
    return {step["state"]["replaced"][0]["song"] for step in steps}


def test_remix_stays_in_a_split_of_musdb(tmp_path):
    root = tmp_path / "musdb"
    for index, name in enumerate(["train/a", "train/b", "train/c", "test/d", "test/e"]):
        trees.musdb(root / name, 200 + index)
    assert [song.split for song in find_songs(root)] == ["test"] * 2 + ["train"] * 3
    assert donors(root, root / "train" / "a", "bass") == {"b", "c"}
    assert donors(root, root / "test" / "d", "bass") == {"e"}
    copy = shutil.copytree(root / "train" / "a", tmp_path / "copy")
    assert donors(root, copy, "bass") == {"b", "c"}
    with pytest.raises(InputError, match="no other song"):
        donors(root / "train", root / "test" / "d", "bass")


def test_a_split_is_known_through_a_link_and_for_a_lone_song(tmp_path):
    trees.musdb(tmp_path / "set" / "test" / "a_stems")
    trees.musdb(tmp_path / "set" / "train" / "b")
    assert [song.split for song in find_songs(tmp_path / "set")] == ["test", "train"]
    (tmp_path / "picked").mkdir()
    try:
        (tmp_path / "picked" / "b").symlink_to(tmp_path / "set" / "train" / "b")
    except OSError:
        pytest.skip("this user may not make links")
    assert [song.split for song in find_songs(tmp_path / "picked")] == ["train"]


def test_remix_stays_in_a_split_of_slakh(tmp_path, caplog):
    places = ["train/1", "train/2", "validation/3", "validation/4", "test/5", "omitted/6"]
    for index, place in enumerate(places):
        trees.slakh(tmp_path / place, index)
    trees.slakh(tmp_path / "train" / "7", 8, uuid="a0")  # the MIDI file of train/1 again
    assert "omitted/6" not in listed(tmp_path)
    assert "omitted is left out" in caplog.text
    assert listed(tmp_path / "omitted") == ["6"]
    assert donors(tmp_path, tmp_path / "train" / "1", "Guitar") == {"train/2"}
    assert donors(tmp_path, tmp_path / "validation" / "3", "Guitar") == {"validation/4"}
    with pytest.raises(InputError, match="no other song"):
        donors(tmp_path, tmp_path / "test" / "5", "Guitar")


def test_regroup_takes_the_first_match(tmp_path):
    song = read_song(trees.slakh(tmp_path))
    globs = {"lead": ["s02.FLAC"], "drums": ["*perc*"], "rest": ["S0[02]", "mix*"]}
    regrouped = regroup(song, globs)
    assert names(regrouped) == {
        "mixture": ["mix.flac"],
        "rest": ["S00.flac"],
        "drums": ["S01.flac", "S10.flac"],
        "lead": ["S02.flac"],
        "Strings (continued)": ["S03.flac"],
    }
    assert values_by_stem(with_midi(regroup(song, {"a, b: 5%": ["S02"], "other": ["*"]})))[0] == (
        "a, b: 5%",
        64,
    )
    assert "at least one stem" in regroup(song, {"mixture": ["*"]}).problem
    assert "too alike" in regroup(song, {"a/b": ["S00"], "a_b": ["S01"]}).problem


def test_the_marks_of_a_jams_follow_a_regrouped_donor(tmp_path):
    songs.write(tmp_path / "a"), songs.write(tmp_path / "b", bpm=100, key="D:major", seed=1)
    swap = {"bass": ["drums"], "low": ["bass"]}
    pool = [regroup(song, swap) for song in find_songs(tmp_path)]
    assert pool[0].renamed == {"drums": "bass", "bass": "low"}
    ours = from_jams(muda2.load_jam_audio(None, dict(pool[0].stems)))
    out = Remix(stems=["low"]).first_output(replace(ours, corpus=SongPool(pool)), DrawOptions())
    (notes,) = to_jams(out).annotations
    assert (notes.sandbox.muda["stem"], notes.data[0].value) == ("low", songs.KEYS["D:major"])
