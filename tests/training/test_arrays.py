import numpy as np
import pandas as pd
import pytest
from signals import NOTES, SR, heard_hz, samples, tones, write

import muda2
from muda2 import deformers as d

Y = samples(tones())
UP_AND_FASTER = [d.PitchShift(2), d.TimeStretch(2)]


def moved(recipe=UP_AND_FASTER, **labels):
    return muda2.augment(Y, SR, recipe, **labels).labels


def test_notes_match_the_audio_that_comes_back():
    notes = np.array([(start, start + length, hz) for start, length, hz in NOTES])
    recipe = [d.PitchShift(muda2.Uniform(1, 3)), d.Speed(1.2), d.Resample(16000)]
    y, sr, labels = muda2.augment(Y, SR, recipe, notes_hz=notes)
    assert sr == 16000 and labels["notes_hz"].shape == (3, 3)
    for start, end, hz in labels["notes_hz"]:
        assert heard_hz(y, sr, start + 0.04, end - 0.04) == pytest.approx(hz, rel=0.003)


def test_a_seed_repeats_and_no_seed_does_not():
    recipe, before = d.PitchShift(muda2.Uniform(-2, 2)), Y.copy()
    outputs = [muda2.augment(Y, SR, recipe, seed=seed).y for seed in (0, 0, None, None)]
    assert np.array_equal(*outputs[:2]) and not np.array_equal(*outputs[2:])
    assert np.array_equal(Y, before)


@pytest.mark.parametrize(
    ("name", "given", "expected"),
    [
        ("beats", [1, 2], np.array([0.5, 1])),
        ("beats", (1, 2), np.array([0.5, 1])),
        ("beats", np.array([[1, 4], [2, 1]]), np.array([[0.5, 4], [1, 1]])),
        ("beats", [], np.zeros(0)),
        ("onsets", [(1, "kick")], [(0.5, "kick")]),
        ("notes", [(2, 3, 62), (0, 1, 60)], np.array([[0, 0.5, 62], [1, 1.5, 64]])),
        ("notes", np.zeros((0, 3)), np.zeros((0, 3))),
        ("notes", [], np.zeros((0, 3))),
        ("chords", [(0, 1, "C"), (1, 3, "G:7")], [(0, 0.5, "D"), (0.5, 1.5, "A:7")]),
        ("chords", ((0, 1, "C"), (1, 3, "G")), [(0, 0.5, "D"), (0.5, 1.5, "A")]),
        ("chords", (np.array([[0, 1]]), ["C"]), (np.array([[0, 0.5]]), ["D"])),
        ("f0", (np.array([0, 1]), np.array([0, 0])), (np.array([0, 0.5]), np.array([0, 0]))),
        ("f0", np.array([[0, np.nan], [1, np.nan]]), np.array([[0, np.nan], [0.5, np.nan]])),
        ("segments", [(0, 3, "verse")], [(0, 1.5, "verse")]),
        ("key", "C:minor", "D:minor"),
        ("tempo", 60, 120.0),
        ("chords", None, None),
    ],
)
def test_labels_come_back_in_their_own_form(name, given, expected):
    labels = moved(**{name: given})
    assert type(labels[name]) is type(expected)
    assert getattr(labels[name], "shape", None) == getattr(expected, "shape", None)
    np.testing.assert_equal(labels[name], expected)


def test_a_dataframes_other_columns_follow_their_rows():
    notes = pd.DataFrame(
        {
            "Onset": [2, 0, 0.5],
            "duration": [1, 0.2, 1],
            "pitch": [64, 60, 62],
            "velocity": [3, 1, 2],
        },
        index=[7, 7, 9],
    )
    labels = moved([d.Crop(1), d.PitchShift(1)], notes=notes)
    assert labels["notes"].to_dict("list") == {
        "Onset": [0, 1],
        "duration": [0.5, 1],
        "pitch": [63, 65],
        "velocity": [2, 3],
    }
    assert labels["notes"]["pitch"].dtype == notes["pitch"].dtype
    assert labels["notes_no_attack"].tolist() == [True, False]
    assert notes["pitch"].tolist() == [64, 60, 62]


def test_padding_adds_rows_to_a_dataframe():
    chords = pd.DataFrame({"start": [0.0], "end": [3.0], "chord": ["C"], "by": ["x"]})
    padded = moved(d.Pad(1), chords=chords)["chords"]
    assert padded.fillna("").to_numpy().tolist() == [[0, 1, "N", ""], [1, 4, "C", "x"]]


def test_notes_that_a_mix_adds_are_not_lost_in_silence(tmp_path):
    other = tones()
    del other.annotations[1:]
    with pytest.raises(muda2.LabelError, match="mixes in notes"):
        moved(d.Mix(write(tmp_path, "other", other)[1]), notes=[(0, 1, 60)])


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ({"beat": [1]}, "no label 'beat'; it takes beats"),
        ({"beats": [22050, 44100]}, "give seconds"),
        ({"beats": [np.nan]}, "times must be"),
        ({"beats": 3}, r"rows of \(time\[, position\]\)"),
        ({"notes": [(2, 0.5, 60)]}, "no end before its start"),
        ({"notes": [(0, 1, 440)]}, "notes_hz"),
        ({"notes": [(0, 1, "C4")]}, "rows of"),
        ({"notes": np.zeros((3, 4))}, r"shape \(3, 4\)"),
        ({"notes": (np.zeros((2, 2)), [60])}, "rows of"),
        ({"notes": pd.DataFrame({"a": [1]})}, "its columns are a"),
        ({"notes": pd.DataFrame([[0, 1, 69, 440]], columns=["start", "end", "pitch", "Hz"])}, "Hz"),
        ({"beats": pd.DataFrame([[0, 1]], columns=["time", "time"])}, "its columns are time, time"),
        ({"chords": [(0, 1, "Am")]}, "Am"),
        ({"key": "H major"}, "'H major' is not a key"),
    ],
)
def test_mistakes_are_named(labels, message):
    with pytest.raises(muda2.MudaError, match=message):
        moved(**labels)


@pytest.mark.parametrize(
    "column", ["note_name", "freq", "BPM", "Onset (ms)", "note_off", "bass", "voiced_flag"]
)
def test_a_column_that_would_go_stale_is_refused(column):
    notes = pd.DataFrame({"start": [0.1], "end": [0.5], "pitch": [60], column: [1]})
    with pytest.raises(muda2.InputError, match="no longer be true"):
        muda2.augment(np.zeros(8000), 8000, d.PitchShift(2), notes=notes)


def test_a_key_may_be_typed_as_people_do():
    assert muda2.augment(np.zeros(8000), 8000, d.PitchShift(2), key="D minor").labels == {
        "key": "E:minor"
    }
