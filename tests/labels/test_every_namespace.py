"""The tables of docs/labels.md hold for each namespace of jams, with all of them in one file."""

import jams
import numpy as np
import pytest
from signals import annotation, only, pack, rows, sine, write

import muda2
from muda2 import deformers as d

SR = 1000
HZ_UP = pytest.approx(220 * 2 ** (2 / 12))
NOTE = {"midi_pitch": 60, "morph_pitch": 60, "staff": 0, "pattern_id": 1, "occurrence_id": 1}
POINT = {"index": 0, "frequency": 220.0, "voiced": True}
POSITION = {"position": 1, "measure": 1, "num_beats": 4, "beat_units": 4}
# Each namespace's kind and a value, then that value two semitones higher if it is another.
NAMESPACES = {
    "note_hz": ("notes", 220.0, HZ_UP),
    "note_midi": ("notes", 60, 62),
    "pattern_jku": ("notes", NOTE, NOTE | {"midi_pitch": 62, "morph_pitch": 61}),
    "pitch_hz": ("f0", 220.0, HZ_UP),
    "pitch_midi": ("f0", 57.0, 59.0),
    "pitch_contour": ("f0", POINT, POINT | {"frequency": HZ_UP}),
    "chord": ("chords", "C:maj", "D:maj"),
    "chord_harte": ("chords", "C:maj", "D:maj"),
    "chord_roman": ("spans", {"tonic": "C", "chord": "V"}, {"tonic": "D", "chord": "V"}),
    "pitch_class": ("spans", {"tonic": "C", "pitch": 4}, {"tonic": "D", "pitch": 4}),
    "beat": ("beats", 1),
    "beat_position": ("beats", POSITION),
    "onset": ("onsets", None),
    "key_mode": ("context", "C:major", "D:major"),
    "tempo": ("context", 120.0),
    "mood_thayer": ("context", [0.5, -0.5]),
    "multi_segment": ("segments", {"label": "verse", "level": 0}),
    "scaper": (
        "tags",
        {"label": "horn", "pitch_shift": 1.0},
        {"label": "horn", "pitch_shift": 3.0},
    ),
    "lyrics": ("lyrics", "la"),
}
NAMESPACES |= {n: ("segments", "verse") for n in jams.schema.__NAMESPACE__ if n[:8] == "segment_"}
NAMESPACES |= {n: ("tags", "rock") for n in jams.schema.__NAMESPACE__ if n[:4] == "tag_"}
INSTANTS = ("f0", "beats", "onsets")
ONE_WAY = ("beats", "onsets", "lyrics")
UNITED = ("notes", "f0", "onsets", "tags")


def labelled(names=NAMESPACES):
    """Ten seconds with an instant at each whole second, or spans from 0 to 6 and from 7 to 9.

    A row's confidence is a tenth of its time, which tells where an output's row came from.
    """
    annotations = []
    for name in names:
        kind, value, *_ = NAMESPACES[name]
        spans = [(time, 0) for time in range(1, 10)] if kind in INSTANTS else [(0, 6), (7, 2)]
        annotations.append(jams.Annotation(name))
        for time, duration in spans:
            annotations[-1].append(time, duration, value, confidence=time / 10)
    return pack(np.zeros(10 * SR), *annotations, sr=SR)


def assert_placed(out, expected, names=NAMESPACES):
    """`expected(kind)` lists each row's time, its duration and the time that it came from."""
    assert [a.namespace for a in out.annotations] == list(names)
    for each in out.annotations:
        found = [
            (round(r.time, 9), round(r.duration, 9), r.confidence and round(10 * r.confidence))
            for r in each.data
        ]
        assert found == expected(NAMESPACES[each.namespace][0]), each.namespace


def instants(times, later_s=0):
    return [(time + later_s, 0, time) for time in times]


def test_a_shift_moves_pitched_values_and_nothing_else():
    source = labelled()
    out = only(d.PitchShift(2), source, audio=False)
    for name, (_, *values) in NAMESPACES.items():
        assert rows(out, name) == [(*row[:2], values[-1]) for row in rows(source, name)], name


def test_a_stretch_scales_every_time():
    def expected(kind):
        return (
            [(t / 2, 0, t) for t in range(1, 10)] if kind in INSTANTS else [(0, 3, 0), (3.5, 1, 7)]
        )

    assert_placed(only(d.TimeStretch(2), labelled(), audio=False), expected)


@pytest.mark.parametrize("way", ["Crop", "load_jam_audio"])
def test_a_cut_keeps_what_is_inside(way, tmp_path):
    def expected(kind):
        if kind in INSTANTS:
            return instants(range(3, 8), -3)
        return [(4, 1, 7)] if kind == "lyrics" else [(0, 3, 0), (4, 1, 7)]

    if way == "Crop":
        out = only(d.Crop(3, 5), labelled())
    else:
        write(tmp_path, "a", pack(np.zeros(10 * SR), sr=SR))
        labels = jams.JAMS(labelled().annotations, {"duration": 10})
        out = muda2.load_jam_audio(labels, tmp_path / "a.wav", offset=3, duration=5, validate=False)
    assert_placed(out, expected)


def test_a_span_that_ends_on_a_cut_leaves_no_row():
    def expected(kind):
        return instants(range(6, 10), -6) if kind in INSTANTS else [(1, 2, 7)]

    assert_placed(only(d.Crop(6), labelled()), expected)


def test_a_mask_does_to_each_kind_what_silence_does():
    split, whole = [(0, 2, 0), (4, 2, 0), (7, 2, 7)], [(0, 6, 0), (7, 2, 7)]
    expected = {
        **dict.fromkeys(["notes", "spans", "tags"], split),
        **dict.fromkeys(["context", "segments"], whole),
        **dict.fromkeys(["f0", "beats"], instants(range(1, 10))),
        "chords": [split[0], (2, 2, None), *split[1:]],
        "onsets": instants([1, *range(4, 10)]),
        "lyrics": [(0, 2, 0), (7, 2, 7)],
    }
    out = only(d.TimeMask(2, 2), labelled())
    assert_placed(out, expected.get)
    assert rows(out, "chord")[1][2] == rows(out, "chord_harte")[1][2] == "N"
    silent_point = POINT | {"frequency": 0, "voiced": False}
    for name, silent in ("pitch_hz", 0), ("pitch_midi", 0), ("pitch_contour", silent_point):
        voiced = NAMESPACES[name][1]
        assert [row[2] for row in rows(out, name)] == [voiced, silent, silent, *[voiced] * 6]


def test_a_rollover_takes_each_row_along_with_its_confidence():
    def expected(kind):
        if kind in INSTANTS:
            return instants(range(7, 10), -6.5) + instants(range(1, 7), 3.5)
        return [(0.5, 2, 7), (3.5, 6, 0)]

    assert_placed(only(d.Shift(3.5, rollover=True), labelled()), expected)


def test_reversal_mirrors_what_it_can_and_drops_only_the_rest():
    def expected(kind):
        return [(t, 0, 10 - t) for t in range(1, 10)] if kind == "f0" else [(1, 2, 7), (4, 6, 0)]

    mirrored = [name for name, (kind, *_) in NAMESPACES.items() if kind not in ONE_WAY]
    assert_placed(only(d.Reverse(), labelled(), on_unknown="drop"), expected, mirrored)


@pytest.mark.parametrize(
    "name", [n for n in NAMESPACES if n[:4] not in ("tag_", "segm", "scap") or "open" in n]
)
def test_mixing_unites_a_namespace_or_refuses_it(name, tmp_path):
    kind, value, *_ = NAMESPACES[name]
    write(tmp_path, "other", pack(sine(440, 1), annotation(name, [(0.5, 0, value)])))
    if kind in UNITED:
        assert rows(only(d.Mix(tmp_path), pack(sine(100, 1)))) == [(0.5, 0, value)]
    else:
        with pytest.raises(muda2.LabelError, match=name):
            only(d.Mix(tmp_path), pack(sine(100, 1)))


@pytest.mark.parametrize("deformer", [d.PitchShift(1), d.Reverse(), d.TimeMask(), d.Crop(1)])
def test_an_empty_annotation_is_kept_and_never_refused(deformer):
    names = ["beat", "lyrics_bow", "blob"]
    jam = pack(np.zeros(3 * SR), *map(jams.Annotation, names), sr=SR)
    out = only(deformer, jam, audio=False)
    assert [(a.namespace, len(a.data)) for a in out.annotations] == [(name, 0) for name in names]
