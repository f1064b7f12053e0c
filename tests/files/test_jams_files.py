import contextlib
import gzip
import io
import json
from pathlib import Path

import jams
import numpy as np
import pytest
import signals
from hypothesis import given, settings
from hypothesis import strategies as st
from jams_objects import jams_bytes, read_jams

import muda2
from muda2.errors import InputError
from muda2.files.json_reader import (
    MAX_JSON_BYTES,
    MAX_JSON_DEPTH,
    MAX_JSON_ITEMS,
    parse_json,
    read_json,
)

ROW = {"time": 1, "duration": 2, "value": "C", "confidence": None}
OLD = {"start": {"value": 1}, "end": {"value": 3}, "label": {"value": "C"}}


def with_data(data, namespace="chord"):
    return {"annotations": [{"namespace": namespace, "data": data}]}


def read_back(document, folder):
    (folder / "a.jams").write_text(json.dumps(document), "utf-8")
    return read_jams(folder / "a.jams")


def without_nan(text):
    return json.loads(text, parse_constant=lambda _: None)


def test_published_files_read_and_write_as_in_jams(data):
    others = ("Billboard", "tmc323", "RockCorpus", "MIREX05")
    paths = [path for path in (data / "jams").iterdir() if not path.name.startswith(others)]
    assert len(paths) > 10
    for path in [*paths, *(data / "annotated" / "guitarset").glob("*.jams")]:
        expected = without_nan(jams.load(str(path), validate=False).dumps())
        jam = read_jams(path)
        assert json.loads(jam.dumps()) == expected
        assert json.loads(jams_bytes(jam), parse_constant=pytest.fail) == expected


@pytest.mark.parametrize(("name", "count"), [("Billboard-*", 95), ("tmc323*", 134)])
def test_the_old_layout_is_read(data, name, count):
    (path,) = (data / "jams").glob(name)
    (chords,) = jams.load(io.BytesIO(jams_bytes(read_jams(path)))).annotations
    rows = json.loads(path.read_text())["chord"][0]["data"]
    intervals, values = chords.to_interval_values()
    assert len(values) == count
    assert values == [row["label"]["value"] for row in rows]
    np.testing.assert_allclose(intervals, [(r["start"]["value"], r["end"]["value"]) for r in rows])


@pytest.mark.parametrize(
    ("name", "cause"), [("RockCorpus*", "bars"), ("MIREX05*", r"train13REF\.jams, line 10744")]
)
def test_unusable_published_files_are_refused(data, name, cause):
    with pytest.raises(InputError, match=cause):
        read_jams(next((data / "jams").glob(name)))


@pytest.mark.parametrize(
    ("document", "cause"),
    [
        (with_data({"time": [1], "duration": [0], "value": [1], "confidence": []}), "one length"),
        (with_data([ROW | {"time": None}]), "time of observation 0 is null"),
        (with_data([ROW | {"time": float("inf")}]), "time of observation 0"),
        (with_data([ROW | {"duration": "2"}]), "duration of observation 0"),
        (with_data([{"time": 1, "duration": 2, "label": "C"}]), "label"),
        ({"annotations": [{"namespace": "beat"}] * 50_001}, "50,000 annotations"),
        ({"steps": []}, "not a JAMS"),
        ({"file_metadata": {"duration": "3:20"}}, "3:20"),
        ({"file_metadata": {}, "note": [{"data": [OLD]}]}, "note annotation"),
    ],
)
def test_malformed_documents_are_refused_by_name(tmp_path, document, cause):
    with pytest.raises(InputError, match=f"a.jams.*{cause}"):
        read_back(document, tmp_path)


@settings(max_examples=400)
@given(st.data())
def test_any_damage_gives_a_jams_or_an_input_error(tmp_path_factory, source):
    new = with_data([ROW]) | {"file_metadata": {"duration": 3, "identifiers": {}}, "sandbox": {}}
    new["annotations"][0]["annotation_metadata"] = {"curator": {"name": ""}, "annotator": {}}
    dense = with_data({key: [value] for key, value in ROW.items()})
    old = {"file_metadata": {}, "chord": [{"data": [OLD]}]}
    root = node = [json.loads(json.dumps(source.draw(st.sampled_from([new, dense, old]))))]
    key = 0
    for _ in range(source.draw(st.integers(0, 6))):
        if isinstance(node[key], dict | list) and node[key]:
            node = node[key]
            key = source.draw(st.sampled_from(list(node) if isinstance(node, dict) else [0]))
    node[key] = source.draw(st.sampled_from([None, True, -1, "x", [], [[1]], {}, {"self": 1}]))
    with contextlib.suppress(InputError):
        jam = read_back(root[0], tmp_path_factory.getbasetemp())
        assert json.loads(jams_bytes(jam)).keys() >= {"annotations"}


def test_unknown_namespaces_null_durations_and_extra_keys_are_kept(tmp_path):
    document = with_data([ROW | {"duration": None}], "mine") | {"file_metadata": {"genre": "pop"}}
    document["annotations"][0]["take"] = 2
    jam = jams.load(io.BytesIO(jams_bytes(read_back(document, tmp_path))), validate=False)
    assert list(jam.annotations[0]) == [(1, 0, "C", None)]
    assert (jam.sandbox.genre, jam.annotations[0].sandbox.take) == ("pop", 2)


def test_nan_is_none_but_not_inside_text():
    assert parse_json('[NaN, -Infinity, "NaN"]', "a") == [None, None, "NaN"]


def test_nesting_is_limited_and_text_does_not_count():
    text = "[" * MAX_JSON_DEPTH + json.dumps('\\"[[[') + "]" * MAX_JSON_DEPTH
    assert parse_json(text, "a") == json.loads(text)
    with pytest.raises(InputError, match="nested"):
        parse_json(f'["]]\\\\", {text}]', "a")


def test_size_is_limited(tmp_path):
    (tmp_path / "a.jamz").write_bytes(gzip.compress(b" " * 2**20) * (MAX_JSON_BYTES >> 17))
    with pytest.raises(InputError, match="MiB"):
        read_json(tmp_path / "a.jamz")
    with pytest.raises(InputError, match="items"):
        parse_json(b"[" + b"{}," * (MAX_JSON_ITEMS // 2) + b"0]", "a")


@pytest.mark.parametrize("content", [b"", b"\x1f\x8b{}", gzip.compress(b"[1, 2, 3]")[:-9]])
def test_a_broken_jamz_is_refused(tmp_path, content):
    (tmp_path / "a.jamz").write_bytes(content)
    with pytest.raises(InputError, match=r"a\.jamz"):
        read_json(tmp_path / "a.jamz")


def test_numpy_paths_and_private_keys():
    jam = jams.JAMS()
    nested = [np.float32(0.1), np.bool_(True), np.eye(2)[:, 0], Path("é"), np.nan, {1: np.int8(2)}]
    jam.sandbox.muda = jams.Sandbox(_audio=object(), nested={"a": nested})
    plain = [float(np.float32(0.1)), True, [1, 0], "é", None, {"1": 2}]
    assert json.loads(jams_bytes(jam).decode("ascii"))["sandbox"] == {
        "muda": {"nested": {"a": plain}}
    }
    packed = jams_bytes(jam, compress=True)
    assert gzip.decompress(packed) == jams_bytes(jam)
    assert packed[4:8] == bytes(4)  # No time stamp.


@pytest.mark.parametrize("value", [object(), {1}, 1j, np.complex64(1)])
def test_what_is_not_json_is_refused(value):
    with pytest.raises(InputError, match="JSON"):
        jams_bytes(jams.JAMS(sandbox={"a": value}))


@pytest.mark.parametrize("name", ["a.jams", "a.jamz"])
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_compression_and_encoding_are_known_by_content(tmp_path, name, pack, encoding):
    text = '{"file_metadata": {"title": "Café", "duration": 1}}'
    (tmp_path / name).write_bytes(pack(text.encode(encoding)))
    assert read_jams(tmp_path / name).file_metadata.title == "Café"


def test_a_jams_saved_as_jamz_opens_again(tmp_path):
    jam = signals.tones()
    muda2.save(tmp_path / "a.wav", tmp_path / "a.jams", jam, fmt="jamz")
    again = muda2.load_jam_audio(tmp_path / "a.jams", tmp_path / "a.wav")
    assert signals.rows(again, "chord") == signals.rows(jam, "chord") != []
