import pytest

from muda2 import deformers
from muda2.corpus.manifest import is_manifest, manifest_bytes, output_column, read_manifest

ROW = {"source": " é.wav", "audio": " é/0.wav", "jams": " é/0.jams", "remark": '=a,\n"b"'}


@pytest.mark.parametrize(
    "name",
    [
        *("key", "BPM", "track.duration", "avg. bpm", "initialkey", "tonality", "Track.duration"),
        *("Start.time", "avgbpm", "keySignature", "timesignature", "samplerate", "duration_ms"),
        *("tracklength", "n_beats", "Pitch ID", "f0_mean", "camelot", "chords", "audio.channels"),
    ],
)
def test_a_column_that_a_recipe_makes_untrue_is_marked_once(name):
    assert output_column(name) == output_column(f"source.{name}") == f"source.{name}"


@pytest.mark.parametrize(
    "name",
    [
        *("keyboard", "monkey", "track_id", "group", "split", "keywords", "harpsichord"),
        *("contemporary", "recorded_from", "user.source", "artist.name", "Crop.2.start"),
        "MyEcho.time",
    ],
)
def test_other_columns_keep_their_names(name):
    assert output_column(name) == name


def test_no_deformers_parameter_is_marked():
    names = [f"{name}.duration" for name in dir(deformers) if name[0].isupper()]
    assert "PitchShift.duration" in names
    assert list(map(output_column, names)) == names


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_manifest_reads_back_in_each_encoding(tmp_path, encoding):
    (tmp_path / "m.csv").write_bytes(manifest_bytes([ROW]).decode().encode(encoding))
    assert is_manifest(tmp_path / "m.csv")
    assert read_manifest(tmp_path / "m.csv") == [ROW]
