import jams
import mir_eval
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from signals import annotation, only, pack, rows, sine

import muda2
from muda2.deformers import PitchShift, Speed
from muda2.labels import RULES

NAMESPACES = sorted(jams.schema.__NAMESPACE__)
ROOTS = [letter + sign for letter in "ABCDEFG" for sign in ("", "b", "#")]


def shifted(semitones, *annotations, y=None, **options):
    jam = pack(np.zeros(22050) if y is None else y, *annotations)
    steps = [PitchShift(each) for each in np.atleast_1d(semitones).tolist()]
    return only(muda2.Pipeline(steps), jam, **options)


def series(namespace, *values):
    return annotation(namespace, [(index / 10, 0.1, value) for index, value in enumerate(values)])


def values(jam, namespace=None):
    return [value for _, _, value in rows(jam, namespace)]


def test_every_namespace_of_jams_has_a_rule():
    assert len(NAMESPACES) >= 40
    assert [namespace for namespace in NAMESPACES if namespace not in RULES] == []


@pytest.mark.parametrize(
    ("key", "chords", "semitones", "new_key", "new_chords"),
    [
        ("C:major", "C F G:7", -2, "Bb:major", "Bb Eb F:7"),
        ("C:major", "C A:min D:7/3 N X", 1, "Db:major", "Db Bb:min Eb:7/3 N X"),
        ("A:minor", "A:min E:7 G#:dim", 4, "C#:minor", "C#:min G#:7 B#:dim"),
        ("A:minor", "A:min G#:dim", -1, "G#:minor", "G#:min G:dim"),
        ("D:dorian", "D:min G", 1, "Eb:dorian", "Eb:min Ab"),
        ("Eb:major", "D#:maj G#:maj A#:7", 2, "F:major", "F:maj Bb:maj C:7"),
        ("C#:major", "C# E#:min", 12, "C#:major", "C# E#:min"),
        ("N", "C F G", -2, "N", "Bb Eb F"),
        ("N", "C F G", 4, "N", "E A B"),
    ],
)
def test_spelling_follows_the_key(key, chords, semitones, new_key, new_chords):
    out = shifted(
        semitones, annotation("key_mode", [(0, 1, key)]), series("chord", *chords.split())
    )
    assert values(out, "key_mode") == [new_key]
    assert values(out, "chord") == new_chords.split()


def test_each_chord_follows_the_key_at_its_own_time():
    keys = annotation("key_mode", [(0, 0.1, "C:major"), (0.1, 0.1, "Bb:major")])
    assert values(shifted(1, keys, series("chord", "F", "F")), "chord") == ["Gb", "F#"]


@given(
    st.lists(
        st.tuples(st.sampled_from(ROOTS), st.sampled_from(["", ":min7/b3", ":(1,b5)"])),
        min_size=1,
        max_size=5,
    ),
    st.sampled_from([*ROOTS, "N"]),
    st.integers(-24, 24),
)
def test_mir_eval_hears_every_chord_moved_by_the_shift(chords, key, semitones):
    labels = [root + quality for root, quality in chords]
    out = shifted(semitones, series("chord", *labels), series("key_mode", key), audio=False)
    assert out.validate()
    for old, new in zip(labels, values(out), strict=True):
        (old_root, *old_rest), (new_root, *new_rest) = map(mir_eval.chord.encode, (old, new))
        assert new_root == (old_root + semitones) % 12
        assert all(map(np.array_equal, old_rest, new_rest, strict=True))
        assert new.isascii() and "##" not in new and "bb" not in new


def test_continuous_labels_move_by_the_real_interval_and_unvoiced_stays():
    point = {"index": 0, "frequency": 100.0, "voiced": True, "extra": "kept"}
    out = shifted(
        1.5,
        series("pitch_hz", 100.0, 0.0, -100.0),
        series("note_hz", 100),
        series("pitch_contour", point),
        series("note_midi", 60),
        series("pitch_midi", 60.0, 0.0),
    )
    hz = 100 * 2 ** (1.5 / 12)
    assert values(out, "pitch_hz") == pytest.approx([hz, 0, -hz])
    assert values(out, "note_hz") == pytest.approx([hz])
    assert values(out, "pitch_contour") == [point | {"frequency": pytest.approx(hz)}]
    assert values(out, "note_midi") == [61.5]
    assert values(out, "pitch_midi") == [61.5, 0]


def test_tonics_and_patterns_move():
    note = {"midi_pitch": 60, "morph_pitch": 60, "staff": 0, "pattern_id": 1, "occurrence_id": 1}
    labels = [
        series("chord_roman", {"tonic": "C", "chord": "V7"}),
        series("pitch_class", {"tonic": "C", "pitch": 4}),
        series("pattern_jku", note),
    ]
    out = shifted(-2, *labels)
    assert values(out, "chord_roman") == [{"tonic": "Bb", "chord": "V7"}]
    assert values(out, "pitch_class") == [{"tonic": "Bb", "pitch": 4}]
    for semitones, staff_steps in (-2, -1), (7, 4), (12, 7), (-15, -9):
        moved = {"midi_pitch": 60 + semitones, "morph_pitch": 60 + staff_steps}
        assert values(shifted(semitones, *labels), "pattern_jku") == [note | moved]


@pytest.mark.parametrize(
    ("tuning", "shifts", "chord"),
    [
        (0, [0.4], "C"),
        (0, [0.4, 0.4, 0.4], "Db"),
        (0, [0.6, 0.6], "Db"),
        (0.3, [0.4], "Db"),
        (-0.3, [0.7], "C"),
        (0.35, [1], "Db"),
        (0.35, [0.5, 0.5], "Db"),
        (0.35, [0.5, -0.5], "C"),
    ],
)
def test_symbols_follow_the_tuning_plus_the_total_shift(tuning, shifts, chord):
    y = sum(sine(hz * 2 ** (tuning / 12), 1, level=0.1) for hz in (261.63, 329.63, 392.0, 523.25))
    assert values(shifted(shifts, series("chord", "C"), y=y)) == [chord]


def test_ties_go_toward_zero_and_move_every_symbol_alike():
    assert values(shifted(1.5, series("chord", "E", "F"))) == ["F", "Gb"]
    assert values(shifted(-0.5, series("chord", "E", "F"))) == ["E", "F"]


def test_the_carry_survives_saving(tmp_path):
    muda2.save(tmp_path / "a.wav", tmp_path / "a.jams", shifted(0.4, series("chord", "C")))
    loaded = muda2.load_jam_audio(tmp_path / "a.jams", tmp_path / "a.wav")
    assert values(only(PitchShift(0.4), loaded)) == ["Db"]


def test_tuning_is_estimated_only_when_needed_and_once(monkeypatch):
    calls = []
    monkeypatch.setattr(
        "muda2.model.recording.estimate_tuning", lambda y, sr: calls.append(1) or 0.1
    )
    shifted(2, series("chord", "C"))
    shifted(0.5, series("note_midi", 60))
    assert not calls
    jam = pack(sine(440, 1), series("chord", "C"))
    states = [only(Speed(rate), jam).sandbox.muda.history[0]["state"] for rate in (1.01, 1.02)]
    assert len(calls) == 1 and [state["tuning"] for state in states] == pytest.approx([0.1, 0.1])


@pytest.mark.parametrize(("namespace", "value"), [("blob", 1), ("vector", [1.0]), ("homemade", 1)])
def test_a_namespace_without_a_rule_is_refused_before_rendering(namespace, value, monkeypatch):
    with (
        monkeypatch.context() as patch,
        pytest.raises(muda2.LabelError, match=r"drop.*keep.*register_rule"),
    ):
        patch.setitem(muda2.model.warp.ENGINES, "vocoder", None)
        shifted(1, series(namespace, value))
    dropped = shifted(1, series(namespace, value), on_unknown="drop")
    kept = only(PitchShift(1, on_unknown="keep"), pack(np.zeros(99), series(namespace, value)))
    assert not dropped.annotations and values(kept) == [value]
    assert [jam.sandbox.muda.history[0]["on_unknown"] for jam in (dropped, kept)] == [
        "drop",
        "keep",
    ]


def test_labels_that_break_the_schema_are_moved_carried_or_refused_but_never_left_wrong():
    out = shifted(2, series("chord", "Cmaj7", "F#m", "C/E", "N.C.", None))
    assert values(out) == ["Dmaj7", "G#m", "D/F#", "N.C.", None]
    for label in "a minor", "H:min", "Key of D", "Calt":
        with pytest.raises(muda2.LabelError, match=label):
            shifted(2, series("key_mode", label))


def test_a_registered_rule_is_used_and_not_registered_twice(monkeypatch):
    monkeypatch.setitem(RULES, "vector", RULES["vector"])

    @muda2.register_rule("vector", kind="spans")
    def chroma(values, change):
        return [np.roll(value, change.steps).tolist() for value in values]

    assert values(shifted(2, series("vector", [1, 0, 0]))) == [[0, 0, 1]]
    with pytest.raises(muda2.ParameterError, match="already has a rule"):
        muda2.register_rule("chord")(chroma)
