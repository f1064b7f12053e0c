"""Items as dicts of arrays, against pretty_midi and against the same draws as JAMS."""

import pickle
from collections import Counter

import numpy as np
import piano_takes
import pretty_midi
import pytest
import signals
import songs

import muda2
from muda2 import Frames
from muda2 import deformers as d
from muda2.training import AugmentedDataset

FORMS = "roll", "onsets", "offsets", "velocity", "pedal"
PIANO = {form: Frames("note_midi", frame_rate=100, form=form) for form in FORMS}


def expected_frames(piano, start, n_frames, semitones=0, rate=1):
    """Work out the five forms, note by note, for an excerpt from the second `start` on."""
    times, frames = np.arange(n_frames) / 100, {form: np.zeros((n_frames, 128)) for form in FORMS}
    for note in piano.notes:
        on, off, key = (
            (note.start - start) / rate,
            (note.end - start) / rate,
            note.pitch + semitones,
        )
        frames["roll"][(times >= on - 1e-9) & (times < off - 1e-9), key] = 1
        for form, time in ("onsets", on), ("offsets", off):
            if 0 <= time < n_frames / 100 - 1e-9:
                frame = min(int(time * 100 + 0.5 + 1e-7), n_frames - 1)
                frames[form][frame, key] = 1
                if form == "onsets":
                    level = max(frames["velocity"][frame, key], note.velocity / 127)
                    frames["roll"][frame, key], frames["velocity"][frame, key] = 1, level
    frames["pedal"] = np.zeros((n_frames, 1))
    for change in (change for change in piano.control_changes if change.number == 64):
        frames["pedal"][times >= (change.time - start) / rate - 1e-9] = change.value >= 64
    return frames


@pytest.mark.parametrize("forms", [FORMS, FORMS[:3]])
@pytest.mark.parametrize(("semitones", "rate"), [(0, 1), (2, 1.25), (-3, 0.8)])
def test_excerpts_of_a_performance_agree_with_pretty_midi(tmp_path, forms, semitones, rate):
    piano = piano_takes.write(tmp_path, "take", seconds=130)
    recipe = [d.PitchShift(semitones), d.TimeStretch(rate), d.Gain()]
    options = {"labels": ".mid=midi:pedal=off", "seed": 0, "duration": 3, "items_per_recording": 5}
    targets = {form: PIANO[form] for form in forms}
    as_arrays = AugmentedDataset(tmp_path, recipe, targets=targets, **options)
    for item, jam in zip(as_arrays, AugmentedDataset(tmp_path, recipe, **options), strict=True):
        assert list(item) == ["audio", *forms]
        np.testing.assert_array_equal(item["audio"], signals.samples(jam))
        start = jam.sandbox.muda.sources[0]["load"]["offset"]
        expected = expected_frames(piano, start, 300, semitones, rate)
        for form in forms:
            assert item[form].any()
            np.testing.assert_allclose(item[form], expected[form], atol=1e-6, err_msg=form)
            from_jam = muda2.to_frames(jam, "note_midi", frame_rate=100, form=form)
            np.testing.assert_array_equal(from_jam, item[form])


def test_a_real_performance_agrees_with_pretty_midi(data):
    path = data / "midi" / "asap_schumann_kreisleriana3_performance.mid"
    midi = pretty_midi.PrettyMIDI(str(path))
    jam = muda2.import_labels(path, "midi:pedal=off", duration=midi.get_end_time())
    n_frames = int(midi.get_end_time() * 100)
    for form, expected in expected_frames(midi.instruments[0], 0, n_frames).items():
        found = muda2.to_frames(jam, "note_midi", frame_rate=100, form=form, n_frames=n_frames)
        np.testing.assert_allclose(found, expected, atol=1e-6, err_msg=form)


def test_a_note_that_a_mask_ends_has_no_offset_there():
    out = d.TimeMask(0.2, 0.5).sample(signals.tones())
    offsets = muda2.to_frames(out, "note_hz", frame_rate=10, form="offsets")
    assert np.argwhere(offsets).tolist() == [[9, 57], [18, 64], [28, 69]]


@pytest.mark.parametrize("form", ["velocity", "pedal"])
def test_velocity_and_pedal_need_midi(form):
    with pytest.raises(muda2.LabelError, match="MIDI"):
        muda2.to_frames(signals.tones(), "note_hz", frame_rate=100, form=form)


def test_stems_are_one_array_and_an_absent_or_dropped_one_has_empty_frames(tmp_path):
    songs.write(tmp_path / "a", seconds=2)
    folder = songs.write(tmp_path / "b", seconds=2, without=["bass"])
    (folder / "song.jams").unlink()
    targets = {"bass": Frames("note_hz", frame_rate=10, stem="bass")}
    dataset = AugmentedDataset(tmp_path, None, stems=True, targets=targets)
    whole, lacking = pickle.loads(pickle.dumps(dataset))
    assert dataset.stem_names == ["bass", "drums", "other"]
    stems = songs.make(seconds=2)[0]
    np.testing.assert_array_equal(whole["stems"], [stems[name] for name in dataset.stem_names])
    assert whole["bass"][:, 45].all()
    assert lacking["stems"].any(axis=1).tolist() == [False, True, True]
    assert lacking["bass"].shape == (20, 128)
    assert not lacking["bass"].any()
    drop, targets = muda2.PerStem({"bass": d.DropStem()}), {"all": Frames("note_hz", frame_rate=10)}
    assert not AugmentedDataset(tmp_path, drop, stems=True, targets=targets)[0]["all"].any()
    dropped = drop.sample(songs.pack(seconds=2))
    assert not muda2.to_frames(dropped, "note_hz", frame_rate=10, stem="bass").any()
    with pytest.raises(muda2.InputError, match="'drums'"):
        muda2.to_frames(dropped, "note_hz", frame_rate=10, stem="drums")


def test_a_stem_that_sounds_without_its_labels_is_refused(tmp_path):
    songs.write(tmp_path / "a", seconds=2)
    (songs.write(tmp_path / "b", seconds=2, seed=1, bpm=90) / "song.jams").unlink()
    targets, remix = {"roll": Frames("note_hz", frame_rate=10)}, d.Remix(stems="bass")
    dataset = AugmentedDataset(tmp_path, remix, stems=True, targets=targets, on_unknown="drop")
    with pytest.raises(muda2.LabelError, match="'bass' sounds"):
        dataset[0]


def test_labels_that_no_target_needs_are_not_refused_but_tags_still_steer():
    jam = signals.tones()
    jam.annotations.append(signals.annotation("vector", [(0, 1, [1.0])]))
    recipe, roll = muda2.ByLabel({"sine": d.PitchShift(1)}), Frames("note_hz", frame_rate=10)
    item = AugmentedDataset(jam, recipe, targets={"roll": roll})[0]
    assert np.flatnonzero(item["roll"].any(axis=0)).tolist() == [58, 65, 70]
    assert list(AugmentedDataset(jam, recipe, targets={})[0]) == ["audio"]


def test_views_are_independent_draws_from_one_recording():
    corpus = [signals.pack(signals.sine(hz, 3)) for hz in (300, 900)]
    dataset = AugmentedDataset(corpus, d.Gain(), seed=0, duration=1, views=2, targets={})
    for hz, (first, second) in zip((300, 900), dataset, strict=True):
        for view in first, second:
            assert signals.heard_hz(view["audio"], signals.SR, 0, 1) == pytest.approx(hz, abs=1)
        assert abs(first["audio"].std() / second["audio"].std() - 1) > 0.01


def test_items_per_recording_follow_the_durations(tmp_path):
    for name, seconds in {"long": 6.5, "exact": 4, "short": 1}.items():
        signals.write_noise(tmp_path / f"{name}.wav", seconds)
    dataset = AugmentedDataset(tmp_path, None, duration=2, items_per_recording="duration", seed=0)
    names = [item.sandbox.muda.sources[0]["name"] for item in dataset]
    assert Counter(names) == {"long.wav": 3, "exact.wav": 2, "short.wav": 1}
    assert names == [source.name for source in dataset.recordings]
    dataset.set_epoch(1)
    assert len({signals.samples(item).tobytes() for item in dataset}) == 6


def test_the_data_set_finds_labels_and_splits_itself(tmp_path):
    for name in "b", "a", "held":
        signals.write_noise(tmp_path / ("test" if name == "held" else "train") / f"{name}.wav", 1)
    dataset = AugmentedDataset(tmp_path, None, tags="folders", only="split=train")
    assert [source.name for source in dataset.recordings] == ["train/a.wav", "train/b.wav"]
    files = [tmp_path / "train/b.wav", tmp_path / "test/held.wav", tmp_path / "train/a.wav"]
    dataset = AugmentedDataset(files, None, only="split=train")
    assert [source.audio for source in dataset.recordings] == files[::2]


@pytest.mark.parametrize(
    "options",
    [
        {"targets": {"audio": Frames("beat", frame_rate=1)}},
        {"targets": {"a": Frames("beat", frame_rate=1, stem="kazoo")}},
        {"targets": ["beat"]},
        {"views": 0},
        {"items_per_recording": "duration"},
        {"items_per_recording": 1.5},
        {"labels": ".mid=midi"},
    ],
)
def test_bad_options_are_refused_at_once(options):
    with pytest.raises(muda2.ParameterError):
        AugmentedDataset(signals.tones(), None, **options)


@pytest.mark.parametrize("options", [{"form": "loud"}, {"frame_rate": 0}, {"select": len}])
def test_bad_frames_are_refused_at_once(options):
    with pytest.raises(muda2.ParameterError):
        Frames("note_midi", **{"frame_rate": 100} | options)


def test_a_plain_remix_does_not_refuse_beats_that_no_target_needs(tmp_path):
    for seed in range(2):
        songs.write(tmp_path / str(seed), seconds=1, seed=seed, bpm=120 + seed)
    assert "stems" in AugmentedDataset(tmp_path, d.Remix(), stems=True, targets={})[0]


def test_select_keeps_to_its_stem_when_others_go_or_come(tmp_path):
    songs.write(tmp_path / "b", seconds=2, seed=1, bpm=100)
    high = songs.of_stem(signals.annotation("note_hz", [(0, 2, 880.0)]), "other")
    targets = {place: Frames("note_hz", frame_rate=10, select=place) for place in (0, 1)}

    def keys(recipe):
        item = AugmentedDataset(songs.pack(high, seconds=2), recipe, targets=targets)[0]
        return [np.flatnonzero(item[place].any(axis=0)).tolist() for place in targets]

    assert keys(d.Remix(tmp_path, "bass", match=True)) == [[45], [81]]
    assert keys(muda2.PerStem({"bass": d.DropStem()})) == [[], [81]]


def test_a_target_that_has_lost_the_whole_songs_labels_is_refused():
    song = songs.pack(signals.annotation("note_hz", [(0, 2, 880.0)]), seconds=2)
    recipe, roll = muda2.PerStem({"drums": d.DropStem()}), Frames("note_hz", frame_rate=10)
    with pytest.raises(muda2.LabelError, match="whole song"):
        AugmentedDataset(song, recipe, targets={"roll": roll}, on_unknown="drop")[0]


def test_a_stem_is_one_row_in_any_letter_case(tmp_path):
    for seed in range(2):
        songs.write(tmp_path / str(seed), seconds=1, seed=seed)
    (tmp_path / "1/drums.wav").rename(tmp_path / "1/Drums.wav")
    targets = {"hits": Frames("onset", frame_rate=4, stem="drums")}
    dataset = AugmentedDataset(tmp_path, None, stems=True, targets=targets)
    assert dataset.stem_names == ["bass", "drums", "other"]
    assert np.array_equal(dataset[1]["stems"][1], songs.make(seconds=1)[0]["drums"])
    assert dataset[1]["hits"].ravel().tolist() == [0, 1, 0, 1]
