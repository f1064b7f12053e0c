"""`map_back` puts an output's annotations on its source's time and pitch."""

import jams
import numpy as np
import pytest
import signals
import songs
from hypothesis import given, settings
from hypothesis import strategies as st

import muda2
from muda2 import deformers as d
from muda2.training import AugmentedDataset

NOTES = [(0.2, 0.7, 57.0), (1.1, 0.7, 64.0), (1.3, 1.5, 69.0)]
BEATS = [(0.25 + 0.5 * index, 0, index % 4 + 1) for index in range(6)]
F0 = [(0.1 * index, 0, 200.0 + index) for index in range(1, 30)]
CHORDS = [(0, 1.5, "A:maj"), (1.5, 1.5, "E:7")]

STEPS = st.one_of(
    st.floats(-7, 7).map(d.PitchShift),
    st.floats(0.5, 2).map(d.TimeStretch),
    st.floats(0.5, 2).map(d.Speed),
    st.floats(0, 8).map(d.Wow),
    st.tuples(st.floats(0, 1), st.floats(0, 1)).map(lambda seconds: d.Pad(*seconds)),
    st.sampled_from([d.TimeWarp(), d.Resample(), d.SyntheticReverb(tail=True), d.Gain()]),
)


def source(**more):
    labels = {"note_midi": NOTES, "beat": BEATS, "pitch_hz": F0, "chord": CHORDS} | more
    annotations = [signals.annotation(*item) for item in labels.items() if item[1]]
    return signals.pack(signals.sine(440, 3), *annotations)


def assert_rows(jam, namespace, expected, within=1e-3):
    found = signals.rows(jam, namespace)
    np.testing.assert_allclose([r[:2] for r in found], [r[:2] for r in expected], atol=1e-3)
    assert [row[2] for row in found] == pytest.approx([row[2] for row in expected], abs=within)


def labels_after(steps, jam, seed=0):
    return next(muda2.Pipeline(steps).transform(jam, seed, audio=False))


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.lists(STEPS, min_size=1, max_size=5), st.integers(0, 99))
def test_it_undoes_any_chain_to_a_millisecond_and_a_tenth_of_a_cent(steps, seed):
    back = muda2.map_back(labels_after(steps, source(), seed))
    assert_rows(back, "note_midi", NOTES)
    assert_rows(back, "beat", BEATS)
    voiced = np.array([row for row in signals.rows(back, "pitch_hz") if row[2]])
    np.testing.assert_allclose(voiced[:, 0], np.array(F0)[:, 0], atol=1e-3)
    assert np.abs(1200 * np.log2(voiced[:, 2] / np.array(F0)[:, 2])).max() < 0.1
    chords = [row for row in signals.rows(back, "chord") if row[1] > 1e-3]
    assert [row[2] for row in chords] == ["A:maj", "E:7"]
    assert back.file_metadata.duration == 3
    back.validate()


def test_a_prediction_lands_where_it_is_heard_in_the_source():
    jam = signals.tones()
    out = muda2.Pipeline([d.Crop(0.9), d.Speed(1.3), d.Pad(0.5), d.PitchShift(-2)]).sample(jam)
    y, sr = muda2.get_audio(out)
    start = np.flatnonzero(np.abs(y) > 0.05)[0] / sr
    predicted = [(0.1, 0.2, 500.0), (start, 0.3, signals.heard_hz(y, sr, start, start + 0.5))]
    out.annotations.append(signals.annotation("note_hz", predicted))
    (row,) = muda2.map_back(out).annotations[-1].data  # The first lay in padding.
    assert row.time == pytest.approx(1.1, abs=0.01)
    assert row.value == pytest.approx(329.63, abs=0.5)


def test_nothing_is_said_of_what_was_cut_away():
    back = muda2.map_back(labels_after([d.Crop(1, 1)], source()))
    assert_rows(back, "chord", [(1, 0.5, "A:maj"), (1.5, 0.5, "E:7")])
    assert all(hz > 0 and 0.99 < time < 2 for time, _, hz in signals.rows(back, "pitch_hz"))


def test_each_copy_of_a_repeat_maps_back_to_it():
    back = muda2.map_back(labels_after([d.Repeat(3)], source(tag_open=[(0, 0, "sine")])))
    assert_rows(back, "note_midi", sorted(NOTES * 3))
    assert_rows(back, "beat", sorted(BEATS * 3))
    assert signals.rows(back, "tag_open") == [(0, 0, "sine")]


@pytest.mark.parametrize("step", [d.Shift(1.5, rollover=True), d.Shift(-0.4, True), d.Reverse()])
def test_a_note_that_was_split_or_reversed_is_whole_again(step):
    back = muda2.map_back(labels_after([step, d.TimeStretch(1.1)], source(beat=None)))
    assert_rows(back, "note_midi", NOTES)


def test_a_stems_labels_undo_that_stems_steps_alone():
    song = songs.pack(seconds=2)
    per_stem = muda2.PerStem({"bass": d.PitchShift(3), "drums": d.Shift(0.1)}, default=d.Gain())
    out = muda2.Pipeline([per_stem, d.TimeStretch(2)]).sample(song, on_unknown="keep")
    for namespace in "note_hz", "onset", "beat":
        assert_rows(muda2.map_back(out), namespace, signals.rows(song, namespace))


def test_labels_with_no_rule_are_refused_or_dropped():
    out = d.PitchShift(1).sample(source())
    out.annotations.insert(0, signals.annotation("vector", [(0, 1, [1.0])]))
    with pytest.raises(muda2.LabelError, match="vector"):
        muda2.map_back(out)
    kept = muda2.map_back(out, on_unknown="drop").annotations
    assert [each.namespace for each in kept] == ["note_midi", "beat", "pitch_hz", "chord"]
    with pytest.raises(muda2.MudaError, match="history"):
        muda2.map_back(jams.JAMS())


@pytest.mark.parametrize("options", [{}, {"sr": 16000}, {"offset": 0.05}])
def test_a_saved_output_maps_back_however_it_is_loaded(tmp_path, options):
    files = tmp_path / "out.jams", tmp_path / "out.wav"
    muda2.save(*files[::-1], d.Speed(2).sample(source()))
    loaded = muda2.load_jam_audio(*files, **options)
    for out in loaded, d.Speed(0.8).sample(loaded):
        back = muda2.map_back(out)
        assert_rows(back, "note_midi", NOTES)
        assert back.file_metadata.duration == 3


def test_a_data_sets_item_maps_back_to_its_place_in_the_file(tmp_path):
    jam = signals.pack(signals.sine(440, 3), signals.annotation("beat", BEATS))
    muda2.save(tmp_path / "a.wav", tmp_path / "a.jams", jam)
    for item in AugmentedDataset([tmp_path] * 4, d.Speed(1.2), duration=1, seed=0):
        rows = [
            (round(time, 3), *rest) for time, *rest in signals.rows(muda2.map_back(item), "beat")
        ]
        assert len(rows) >= 2
        assert set(rows) <= set(BEATS)


def test_a_stems_chords_undo_the_steps_that_they_took():
    song = songs.pack(songs.of_stem(signals.annotation("chord", CHORDS), "bass"), seconds=3)
    out = labels_after([muda2.PerStem({"bass": d.PitchShift(0.4)}), d.PitchShift(0.4)], song)
    assert signals.rows(out, "chord")[1][2] == "F:7"
    assert [row[2] for row in signals.rows(muda2.map_back(out), "chord")] == ["A:maj", "E:7"]
