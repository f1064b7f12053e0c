"""Files as each format was first written still open whole. Add samples; never change one.

1/ holds a run of every deformer on `write_source`: its recipe, its manifest, and the history of
each output, one a line.
"""

import csv
import json
from pathlib import Path

import catalogue
import jams
import jsonschema
import pytest
import signals

import muda2
from muda2.corpus.manifest import read_manifest

SAMPLES = Path(__file__).parent / "1"
RECORDS = [json.loads(line) for line in (SAMPLES / "histories.jsonl").read_text().splitlines()]


def schema(name):
    return json.loads((Path(__file__).parents[2] / "schemas" / f"{name}.v1.json").read_text())


def write_source(folder):
    catalogue.make_assets(folder)
    return signals.write(folder, "song", signals.tones(channels=2))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return write_source(tmp_path_factory.mktemp("run"))[0].parent


@pytest.mark.parametrize(
    "record", RECORDS, ids=lambda r: r["history"][0]["transformer"]["__class__"]
)
def test_a_history_fits_its_schema_and_replays_to_its_hash_or_fingerprint(record, folder):
    jsonschema.Draft7Validator(schema("history")).validate(record)
    source = muda2.load_jam_audio(folder / "song.jams", folder / "song.wav")
    out = muda2.replay(jams.JAMS(sandbox={"muda": record}), source, assets=folder)
    assert out.sandbox.muda.verified in ("hash", "fingerprint")
    signals.assert_tones_are_labelled(out)


def test_the_recipe_opens_and_draws_the_same(folder, monkeypatch):
    monkeypatch.chdir(folder)
    text = (SAMPLES / "recipe.json").read_text()
    jsonschema.validate(json.loads(text), schema("recipe"))
    outputs = muda2.deserialize(text).transform(
        muda2.load_jam_audio("song.jams", "song.wav"), 0, audio=False
    )
    for out, record in zip(outputs, RECORDS, strict=True):
        for new, old in zip(out.sandbox.muda.history, record["history"], strict=True):
            assert old["transformer"]["params"].items() <= new["transformer"]["params"].items()
            numbers = {
                key: value for key, value in old["state"].items() if isinstance(value, float)
            }
            assert {key: new["state"][key] for key in numbers} == pytest.approx(numbers, abs=1e-4)


def test_the_manifest_opens_whole():
    with (SAMPLES / "manifest.csv").open(newline="") as file:
        stored = list(csv.DictReader(file))
    rows = read_manifest(SAMPLES / "manifest.csv")
    assert len(rows) == len(RECORDS)
    for row, cells in zip(rows, stored, strict=True):
        jsonschema.validate(row, schema("manifest"))
        assert {key: cell for key, cell in cells.items() if cell}.items() <= row.items()
