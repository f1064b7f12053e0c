"""Remix: whose stems it takes, where their beats land, and which labels stay."""

import shutil

import jams
import numpy as np
import pytest
import signals
import songs
from songs import SR

import muda2
from muda2.deformers import Crop, Pad, PitchShift, Remix, TimeWarp


def hits(y):
    """Find each click, and whether it is a downbeat's, by listening."""
    loud = np.flatnonzero(np.abs(y) > 0.1)
    starts = loud[np.diff(loud, prepend=-SR) > 0.04 * SR] / SR
    return starts, np.array([signals.heard_hz(y, SR, t, t + 0.015) > 2000 for t in starts])


def times_and_values(jam, namespace):
    times, _, values = zip(*signals.rows(jam, namespace), strict=True)
    return np.array(times), np.array(values)


def donor_names(out):
    return {each["song"] for each in out.sandbox.muda.history[-1]["state"]["replaced"]}


def distances(times, grid):
    return np.abs(times[:, None] - grid).min(axis=1)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("bpm", "metre", "seconds", "per_beat"),
    [
        (100, 4, 20, 1),
        (133, 4, 5, 1),
        (230, 4, 9, 2),
        (62, 4, 14, 0.5),
        (110, 3, 9, 1),
        (125, 5, 9, 1),
    ],
)
def test_the_other_songs_beats_land_on_ours(tmp_path, bpm, metre, seconds, per_beat, seed):
    songs.write(tmp_path / "b", bpm=bpm, metre=metre, seconds=seconds, first=0.41, seed=1)
    source = muda2.Pipeline([TimeWarp(), Crop(0.6)]).sample(songs.pack(), seed=seed)
    out = Remix(tmp_path, "drums", match=True).sample(source, seed=seed)
    beats, places = times_and_values(out, "beat")
    assert signals.rows(out, "beat") == signals.rows(source, "beat")
    onsets, their_places = times_and_values(out, "onset")
    is_inside = (onsets > beats[0] - 0.01) & (onsets < beats[-1] + 0.01)
    grid, bars = beats, beats[places == 1]
    if per_beat == 2:
        grid, bars = np.append(beats, (beats[1:] + beats[:-1]) / 2), beats[places % 2 == 1]
    assert distances(onsets[is_inside], grid).max() < 1e-3
    assert is_inside.sum() == pytest.approx(per_beat * len(beats), abs=1)
    downbeats = onsets[is_inside & (their_places == 1)]
    assert distances(downbeats, bars).max() < 1e-3
    if per_beat >= 1:
        assert distances(beats[places == 1], downbeats).max() < 1e-3
    heard, is_downbeat = hits(muda2.get_stems(out)["drums"])
    np.testing.assert_allclose(heard, onsets, atol=0.004)
    assert is_downbeat.tolist() == (their_places == 1).tolist()
    assert songs.residual_db(out) < -120


def test_the_other_stem_is_silent_where_this_song_has_no_beats(tmp_path):
    songs.write(tmp_path / "b", bpm=100, seed=1)
    out = Remix(tmp_path, "drums", match=True).sample(Pad(3, 3).sample(songs.pack(seconds=3)))
    heard, _ = hits(muda2.get_stems(out)["drums"])
    assert distances(heard, times_and_values(out, "beat")[0]).max() < 0.004


@pytest.mark.parametrize(
    ("key", "shift", "hz"),
    [("E:minor", 0, 220), ("D:major", 0, 130.81), ("C:major", 0, 130.81), ("E:minor", -0.3, 216.2)],
)
def test_a_pitched_stem_goes_to_our_key_or_its_relative(tmp_path, key, shift, hz):
    songs.write(tmp_path / "b", bpm=100, key=key, seed=1)
    chords = signals.annotation("chord", [(0, 4, "A:min")])
    source = PitchShift(shift).sample(songs.pack(chords, seconds=4))
    with pytest.raises(muda2.LabelError, match="'chord'"):
        Remix(tmp_path, "bass", match=True).sample(source)
    out = Remix(tmp_path, ["bass", "drums"], match=True).sample(source, 0, on_unknown="drop")
    bass = muda2.get_stems(out)["bass"]
    assert signals.heard_hz(bass, SR, 0.5, 1.5) == pytest.approx(hz, abs=0.6)
    assert signals.rows(out, "note_hz")[0][2] == pytest.approx(hz, abs=0.1)
    assert signals.rows(out, "key_mode") == signals.rows(source, "key_mode")
    assert not out.search(namespace="chord")
    drums_only = Remix(tmp_path, "drums", match=True).sample(source)
    assert signals.rows(drums_only, "chord") == signals.rows(source, "chord")


@pytest.mark.parametrize("seconds", [1.3, 9])
def test_without_match_it_is_copied_from_anywhere_and_our_beats_have_no_rule(tmp_path, seconds):
    songs.write(tmp_path / "b", bpm=100, key="E:minor", seconds=seconds, seed=1)
    remix, source, firsts = Remix(tmp_path, ["drums", "bass"]), songs.pack(seconds=4), set()
    with pytest.raises(muda2.LabelError, match="'beat'"):
        remix.sample(source)
    for seed in range(4):
        out = remix.sample(source, seed=seed, on_unknown="drop")
        assert {each.namespace for each in out.annotations} == {"onset", "note_hz"}
        onsets, stems = times_and_values(out, "onset")[0], muda2.get_stems(out)
        assert len(onsets) >= 5
        np.testing.assert_allclose(hits(stems["drums"])[0], onsets, atol=1e-3)
        assert signals.heard_hz(stems["bass"], SR, 0, 4) == pytest.approx(164.81, abs=1)
        firsts.add(onsets[0])
    assert len(firsts) == 4


def test_it_draws_only_other_songs_of_its_split_that_have_the_stem(tmp_path):
    for seed, name in enumerate(["train/own", "train/b", "train/c", "test/d", "test/e"]):
        songs.write(tmp_path / name, seconds=1, seed=seed, bpm=120 + seed)
    songs.write(tmp_path / "train/no bass", seconds=1, seed=9, bpm=90, without=["bass"])
    shutil.copytree(tmp_path / "train/own", tmp_path / "train/copy")
    remix = Remix(tmp_path, "bass", n_samples=24, on_unknown="drop")

    def donors(source):
        return set().union(*map(donor_names, remix.transform(source, seed=0, audio=False)))

    assert donors(songs.load(tmp_path / "train/own")) == {"b", "c"}
    assert donors(songs.load(tmp_path / "train/own", offset=0.5)) == {"b", "c"}
    assert donors(songs.pack(seconds=1)) == {"b", "c"}  # The same song, as arrays.
    assert donors(songs.load(tmp_path / "test/d")) == {"e"}
    with pytest.raises(muda2.InputError, match="split"):
        Remix(tmp_path / "test", "bass").sample(songs.load(tmp_path / "train/own"))


def test_a_song_of_no_split_counts_as_training(tmp_path):
    for seed, name in enumerate(["train/a", "test/b", "test/c", "more/d"]):
        songs.write(tmp_path / name, seconds=1, seed=seed, bpm=120 + seed)
    remix = Remix(tmp_path, "bass", n_samples=12, on_unknown="drop")
    for name, expected in {"train/a": "d", "test/b": "c", "more/d": "a"}.items():
        outputs = remix.transform(songs.load(tmp_path / name), seed=0, audio=False)
        assert set().union(*map(donor_names, outputs)) == {expected}


def test_by_default_all_stems_but_one_are_replaced(tmp_path):
    songs.write(tmp_path / "b", bpm=100, seconds=2, seed=1)
    source, kept = songs.pack(seconds=2), set()
    for out in Remix(tmp_path, n_samples=12).transform(source, seed=0, on_unknown="drop"):
        pairs = muda2.get_stems(out).items()
        kept.add(tuple(n for n, y in pairs if np.array_equal(y, muda2.get_stems(source)[n])))
    assert kept == {("bass",), ("drums",), ("other",)}


def test_match_needs_beats_on_both_sides(tmp_path):
    (songs.write(tmp_path / "b", seconds=2, seed=1) / "song.jams").unlink()
    with pytest.raises(muda2.InputError, match="beats"):
        Remix(tmp_path, match=True).sample(songs.pack(seconds=3))
    with pytest.raises(muda2.LabelError, match="needs beats"):
        muda2.augment(songs.make(seconds=3)[0], SR, Remix(tmp_path, match=True))


def test_it_replays_after_a_move_and_refuses_a_changed_song(tmp_path):
    songs.write(tmp_path / "pool/b", bpm=100, key="D:major", seed=1, channels=2)
    source = songs.pack(seconds=3)
    out = Remix(tmp_path / "pool", ["drums", "bass"], match=True).sample(source)
    muda2.save(None, tmp_path / "out.jams", out)
    assert tmp_path.name not in (tmp_path / "out.jams").read_text()
    moved = shutil.move(tmp_path / "pool", tmp_path / "moved")
    again = muda2.replay(tmp_path / "out.jams", source, assets=moved)
    assert again.sandbox.muda.verified == "hash"
    assert signals.rows(again, "onset") == signals.rows(out, "onset")
    shutil.copy(moved / "b/other.wav", moved / "b/drums.wav")
    with pytest.raises(muda2.ReplayError, match=r"drums\.wav"):
        muda2.replay(tmp_path / "out.jams", source, assets=moved)


def test_a_namesake_and_its_labels_are_found_in_any_letter_case(tmp_path):
    folder = songs.write(tmp_path / "b", bpm=100, seconds=4, seed=1)
    (folder / "drums.wav").rename(folder / "Drums.wav")
    out = Remix(tmp_path, "drums", match=True).sample(songs.pack(seconds=2), seed=0)
    onsets = times_and_values(out, "onset")[0]
    np.testing.assert_allclose(hits(muda2.get_stems(out)["drums"])[0], onsets, atol=0.004)


def test_it_draws_no_output_of_the_song_and_passes_over_a_broken_one(tmp_path):
    own, pool = songs.write(tmp_path / "own", seconds=1), tmp_path / "pool"
    songs.write(pool / "b", seconds=1, seed=1, bpm=100)
    (songs.write(pool / "broken", seconds=1, seed=2, bpm=90) / "bass.wav").write_text("no audio")
    output = PitchShift(1).sample(songs.load(own))
    muda2.save(pool / "output/mixture.wav", pool / "output/mixture.jams", output)
    remix = Remix(pool, "bass", n_samples=12, on_unknown="drop")
    for source in songs.load(own), songs.load(own, offset=0.5):
        assert set().union(*map(donor_names, remix.transform(source, 0, audio=False))) == {"b"}


def test_a_stem_is_matched_by_its_own_key_and_not_by_another_stems(tmp_path):
    own_key = songs.of_stem(signals.annotation("key_mode", [(0, 4, "E:minor")]), "bass")
    folder = songs.write(tmp_path / "b", own_key, seconds=4, seed=1, bpm=100, key="E:minor")
    labels = jams.load(str(folder / "song.jams"))
    labels.annotations[1] = songs.of_stem(
        signals.annotation("key_mode", [(0, 4, "G:minor")]), "other"
    )
    labels.save(str(folder / "song.jams"))
    out = Remix(tmp_path, "bass", match=True).sample(songs.pack(seconds=2), seed=0)
    assert signals.heard_hz(muda2.get_stems(out)["bass"], SR, 0.5, 1.5) == pytest.approx(220, abs=1)


def test_a_song_whose_labels_are_another_recordings_is_passed_over(tmp_path):
    songs.write(tmp_path / "pool/b", seconds=3, seed=1, bpm=100)
    songs.write(tmp_path / "pool/mispaired", seconds=3, seed=2, bpm=90)
    longer = songs.write(tmp_path / "longer", seconds=9, bpm=140)
    shutil.copy(longer / "song.jams", tmp_path / "pool/mispaired")
    remix = Remix(tmp_path / "pool", "drums", n_samples=12, on_unknown="drop")
    outputs = remix.transform(songs.pack(seconds=2), 0, audio=False)
    assert set().union(*map(donor_names, outputs)) == {"b"}


def test_beats_past_the_end_of_the_other_song_are_not_played(tmp_path):
    folder = songs.write(tmp_path / "b", seconds=4, seed=1, bpm=100)
    labels = jams.load(str(folder / "song.jams"))
    labels.annotations[0] = songs.make(seconds=12, bpm=100)[1][0]
    labels.save(str(folder / "song.jams"))
    for out in Remix(tmp_path, "drums", True, n_samples=4).transform(songs.pack(seconds=3), 0):
        heard = hits(muda2.get_stems(out)["drums"])[0]
        np.testing.assert_allclose(heard, times_and_values(out, "beat")[0], atol=0.004)
