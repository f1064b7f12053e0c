import json
import math

import jams
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from muda2.jams_io import faults
from muda2.jams_io.documents import annotation_document, to_document

CONTOUR = {"index": 0, "frequency": 220.0, "voiced": True}
SOUND_VALUES = {
    "beat": 1,
    "beat_position": {"position": 1, "measure": 0, "num_beats": 4, "beat_units": 4},
    "blob": None,
    "chord": "Bb:min7/b3",
    "chord_harte": "N",
    "chord_roman": {"tonic": "C", "chord": "V7"},
    "key_mode": "Eb:major",
    "lyrics_bow": [["la", 2], [["la", "di"], 1]],
    "mood_thayer": [0.5, -0.5],
    "multi_segment": {"label": "A", "level": 0},
    "note_hz": 440.0,
    "note_midi": 60,
    "pitch_class": {"tonic": "C", "pitch": 3},
    "pitch_contour": CONTOUR,
    "scaper": {"label": "dog", "event_duration": 1.0, "time_stretch": None, "role": "foreground"},
    "segment_salami_upper": "A'",
    "tag_gtzan": "rock",
    "tag_msd_tagtraum_cd1": "jazz",
    "tag_open": "loud",
    "tempo": 120.0,
    "vector": [1.0],
}
ATOMS = st.sampled_from([None, True, False, 0, 1, -1, 4.0, 0.5, -1e-17, 2**70, "", "C", "H", "N\n"])
JSON = st.recursive(
    ATOMS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.just("label"), inner),
    max_leaves=4,
)


def annotation(namespace, *rows):
    made = jams.Annotation(namespace)
    made.data.update(jams.Observation(*row) for row in rows)
    return made


def annotation_faults(made):
    return faults.annotation_faults(annotation_document(made))


def file_faults(jam):
    return faults.file_faults(to_document(jam))


def kinds(namespace, *rows):
    return [fault.kind for fault in annotation_faults(annotation(namespace, *rows))]


@st.composite
def nearly_sound(draw):
    namespace = draw(st.sampled_from(sorted(SOUND_VALUES)))
    rows = [[float(i), 1.0, SOUND_VALUES[namespace], 1.0] for i in range(draw(st.integers(1, 4)))]
    row, field = draw(st.sampled_from(rows)), draw(st.sampled_from([0, 1, 2, 2, 2, 2, 3]))
    if field == 0:
        row[0] = draw(st.sampled_from([-1.0, -1e-17, 0, True]))
    elif isinstance(row[field], dict) and draw(st.booleans()):
        row[field] = dict(row[field])
        key = draw(st.sampled_from(sorted(row[field])))
        del row[field][key]
        if draw(st.integers(0, 4)):
            row[field][key] = draw(ATOMS)
    else:
        row[field] = draw(JSON)
    return annotation(namespace, *rows)


@settings(max_examples=1000)
@given(nearly_sound())
def test_we_reject_what_jams_rejects_and_no_other_finite_data(made):
    try:
        accepted = made.validate()
    except jams.SchemaError:
        accepted = False
    assert (not annotation_faults(made)) == accepted


@given(st.sampled_from(["title", "duration", "jams_version", "identifiers"]), JSON)
def test_file_metadata_is_judged_as_jams_judges_it(field, value):
    jam = jams.JAMS(file_metadata={"duration": 1.0})
    setattr(jam.file_metadata, field, value)
    try:
        accepted = jam.validate()
    except jams.SchemaError:
        accepted = False
    assert (not file_faults(jam)) == accepted


@pytest.mark.parametrize("namespace", SOUND_VALUES)
def test_a_sound_annotation_has_no_fault(namespace):
    assert kinds(namespace, *[(0.0, 1.0, SOUND_VALUES[namespace], 0.5)] * 3) == []
    assert kinds(namespace) == []


def test_true_is_not_the_number_one():
    assert kinds("beat_position", (0, 0, SOUND_VALUES["beat_position"] | {"beat_units": True}, 1))
    assert kinds("note_hz", (0, 0, 0, 1), (1, 0, True, 1), (2, 0, 2, 1)) == ["value: type"]


def test_every_fault_is_given_with_its_row():
    made = annotation("tempo", (-1.0, 1.0, 90, 1), (0.0, 1.0, 90, 1), (1.0, -2.0, -90, None))
    assert sorted((fault.observation, fault.kind) for fault in annotation_faults(made)) == [
        (0, "time: minimum"),
        (2, "confidence: type"),
        (2, "duration: minimum"),
        (2, "value: minimum"),
    ]


def test_rows_that_share_a_fault_each_quote_their_own_value():
    faults = annotation_faults(annotation("note_hz", *[(i, 1, -1.5 - i, 1) for i in range(3000)]))
    assert {fault.kind for fault in faults} == {"value: minimum"}
    assert [fault.observation for fault in faults] == list(range(3000))
    assert "-8.5" in faults[7].message


@pytest.mark.parametrize(
    ("namespace", "row", "expected"),
    [
        ("beat", (0.0, 0.0, math.nan, math.nan), []),
        ("beat", (0.0, 0.0, math.inf, None), ["value: finite"]),
        ("beat", (math.nan, math.inf, 1, None), ["time: type", "duration: finite"]),
        ("pitch_hz", (0.0, 0.0, np.float32("nan"), None), ["value: type"]),
        ("vector", (0.0, 0.0, np.array([1.0, np.nan]), None), ["value: type"]),
        (
            "pitch_contour",
            (0, 0, CONTOUR | {"frequency": math.nan}, 1),
            ["value.frequency: finite"],
        ),
        (
            "pitch_contour",
            (0, 0, CONTOUR | {"frequency": math.inf}, 1),
            ["value.frequency: finite"],
        ),
        ("pitch_class", (np.float32(1), 0, {"tonic": np.str_("C"), "pitch": np.int8(1)}, 1), []),
        ("note_hz", (0.0, 0.0, np.float32(-1), None), ["value: minimum"]),
    ],
)
def test_numbers_count_as_they_will_be_written(namespace, row, expected):
    assert kinds(namespace, row) == expected
    assert sorted(kinds(namespace, row, row, row)) == sorted(expected * 3)


def test_a_kind_survives_moving_scaling_and_transposing_but_tells_labels_apart():
    assert kinds("note_hz", (-1.0, 1.0, -440.0, None)) == kinds("note_hz", (-2.0, 0.5, -220, None))
    assert kinds("chord", (0, 1, "C:odd", None)) == kinds("chord", (5, 2, "Eb:odd", None)) != []
    assert kinds("chord", (0, 1, "C:odd", None)) != kinds("chord", (0, 1, "C♯:maj", None))
    assert kinds("tag_gtzan", (0, 1, "polka", None)) != kinds("tag_gtzan", (0, 1, "ska", None))


def test_the_annotation_itself_is_checked():
    made = annotation("beat")
    made.time, made.duration, made.annotation_metadata.corpus = -1.0, math.nan, None
    assert {fault.kind for fault in annotation_faults(made)} == {
        "annotation.time: oneOf",
        "annotation.annotation_metadata.corpus: type",
    }


def test_a_namespace_counts_as_it_is_registered_at_the_moment(tmp_path, monkeypatch):
    monkeypatch.setattr(jams.schema, "__NAMESPACE__", dict(jams.schema.__NAMESPACE__))
    row = (0.0, -1.0, "ff", None)
    assert kinds("dynamics", row) == ["namespace: unknown 'dynamics'", "duration: minimum"]
    for value, expected in [
        ({"enum": ["pp", "ff"]}, []),
        ({"enum": ["pp"]}, ["value: enum 'ff'"]),
        ({"$ref": "#/definitions/Curator"}, ["value: type 'ff'"]),
    ]:
        (tmp_path / "n.json").write_text(json.dumps({"dynamics": {"value": value, "dense": False}}))
        jams.schema.add_namespace(tmp_path / "n.json")
        assert kinds("dynamics", row) == ["duration: minimum", *expected]


def test_the_sandbox_is_neither_searched_nor_changed():
    jam = jams.JAMS(file_metadata={"duration": np.float32(1)})
    jam.sandbox.muda = {"_audio": {"y": np.full(4, np.inf)}}
    assert file_faults(jam) == []
    assert list(jam.sandbox.muda) == ["_audio"]
    jam.file_metadata.duration = math.nan
    assert [fault.kind for fault in file_faults(jam)] == ["file_metadata.duration: type"]


def test_guitarset_is_sound(data):
    jam = jams.load(str(next((data / "annotated/guitarset").glob("*.jams"))), validate=False)
    assert sum(len(each.data) for each in jam.annotations) == 9901
    assert file_faults(jam) + [f for each in jam.annotations for f in annotation_faults(each)] == []
