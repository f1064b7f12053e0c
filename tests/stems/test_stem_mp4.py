"""A ``.stem.mp4`` is a song whose streams are read, drawn on and replayed as files are."""

import shutil

import numpy as np
import pytest
import song_trees as trees

import muda2
from muda2.deformers import Gain, Remix
from muda2.errors import InputError
from muda2.files.audio.ffmpeg_decoder import FFmpegDecoder
from muda2.files.audio.reader import audio_info, read_audio
from muda2.files.song_layouts import find_songs, read_song, regroup
from muda2.jams_io import to_jams
from muda2.jams_io.loading import load_labels
from muda2.model import LoadOptions
from muda2.model.audio_loading import load_audio


@pytest.fixture
def song(tmp_path):
    return trees.stem_mp4(tmp_path / "in" / "train" / "Bass #1.stem.mp4")


def test_the_streams_are_in_musdbs_order(song):
    jam = muda2.load_jam_audio(None, song)
    spectra = {
        name: np.abs(np.fft.rfft(y[0], trees.SR)) for name, y in muda2.get_stems(jam).items()
    }
    pitches = {name: spectrum.argmax() for name, spectrum in spectra.items()}
    assert pitches == {"drums": 440, "bass": 660, "other": 880, "vocals": 1100}
    plain = shutil.copy(song, song.with_name("plain.mp4"))
    assert np.array_equal(muda2.get_audio(jam)[0], read_audio(plain)[0])


@pytest.mark.parametrize("pns", [False, True])
def test_a_window_equals_the_whole_read(tmp_path, pns):
    song = trees.stem_mp4(tmp_path / "a.stem.mp4", 4, pns=pns)
    whole = muda2.get_stems(muda2.load_jam_audio(None, song))
    for offset in (0, 0.02, 2.5, 3.7):
        window = muda2.get_stems(muda2.load_jam_audio(None, song, offset=offset, duration=0.5))
        start = round(offset * trees.SR)
        for name, y in window.items():
            assert np.array_equal(y, whole[name][:, start : start + trees.SR // 2])


def test_a_window_is_not_decoded_from_the_start(tmp_path, monkeypatch):
    bass = f"{trees.stem_mp4(tmp_path / 'a.stem.mp4', 4)}#bass"
    whole, _ = read_audio(bass), audio_info(bass)
    monkeypatch.delattr(FFmpegDecoder, "_blocks")
    assert np.array_equal(read_audio(bass, 60000, 9000)[0], whole[0][:, 60000:69000])


def test_a_remix_replays_after_its_songs_are_moved_and_renamed(tmp_path, song):
    donor = trees.stem_mp4(song.with_name("b.stem.mp4"), hz=300)
    trees.stem_mp4(tmp_path / "in" / "test" / "c.stem.mp4", hz=400)
    assert [each.split for each in find_songs(tmp_path / "in")] == ["test", "train", "train"]
    out = Remix(tmp_path / "in", stems=["bass"]).sample(muda2.load_jam_audio(None, song))
    assert np.abs(np.fft.rfft(muda2.get_stems(out)["bass"][0], trees.SR)).argmax() == 900
    for source in (song, donor):
        with pytest.raises(InputError, match="one of the output's sources"):
            muda2.save(source, tmp_path / "out.jams", out, format="wav")
    muda2.save(tmp_path / "out.wav", tmp_path / "out.jams", out)
    assert muda2.replay(tmp_path / "out.jams", song).sandbox.muda.verified == "hash"
    song.rename(song.with_name("x.stem.mp4")), donor.rename(donor.with_name("y.stem.mp4"))
    moved = (tmp_path / "in").rename(tmp_path / "moved")
    assert muda2.replay(tmp_path / "out.jams", moved, assets=moved).sandbox.muda.verified == "hash"


@pytest.mark.parametrize("options", [{}, {"offset": 0.5, "duration": 1.0}])
def test_a_history_of_the_first_stream_alone_replays(tmp_path, song, options):
    plain = to_jams(load_audio(load_labels(None), song, LoadOptions(**options)))
    muda2.save(tmp_path / "out.wav", tmp_path / "out.jams", Gain(-3).sample(plain))
    for source in (song, tmp_path / "in", muda2.load_jam_audio(None, song)):
        again = muda2.replay(tmp_path / "out.jams", source)
        assert (again.sandbox.muda.verified, muda2.get_stems(again)) == ("hash", {})


def test_a_glob_does_not_match_the_title(song):
    regrouped = regroup(read_song(song), {"low": ["*bass*"], "rest": ["*"]})
    assert {name: len(files) for name, files in regrouped.stems.items()} == {
        "mixture": 1,
        "low": 1,
        "rest": 3,
    }


def test_a_file_without_the_streams_is_refused(tmp_path):
    short = trees.stem_mp4(tmp_path / "a.stem.mp4", names=trees.STREAMS[:3])
    with pytest.raises(InputError, match=r"a\.stem\.mp4: it lacks some of the five"):
        muda2.load_jam_audio(None, short)
    trees.tone(tmp_path / "b.wav")
    with pytest.raises(InputError, match="is no MP4 file"):
        muda2.load_jam_audio(None, (tmp_path / "b.wav").rename(tmp_path / "b.stem.mp4"))
