"""Damaged histories and recipes give our own errors, and import and write nothing."""

import copy
import json
import os
import random
import sys
from contextlib import suppress

import catalogue
import pytest
import signals

import muda2
from muda2.recipes import built_in_recipes

ROUNDS = int(os.environ.get("MUDA2_FUZZ_ROUNDS", "1500"))
ODD = [
    None,
    True,
    0,
    -1,
    1,
    2.0,
    0.5,
    1e-300,
    1e308,
    10**30,
    9e5,
    float("nan"),
    "",
    "x",
    "\0",
    "this",
    "../..",
    "$noise",
]
ODD += [
    [],
    [[]],
    [0, 0],
    [1, "a"],
    {},
    {"asset": "x"},
    {"asset": "noise"},
    {"asset": 1},
    {"Uniform": [1]},
    {"Gain": {}},
]
ODD += [{"py/object": "this.s"}, {"py/type": "this.s"}, {"py/tuple": 1}]
MUDA_STEPS = {
    "TimeStretch": {"rate": 1},
    "Clipping": {"clip_limit": 0.5},
    "DynamicRangeCompression": {"preset": "radio"},
    "ColoredNoise": {"color": "pink", "weight": 0.1},
    "BackgroundNoise": {"filename": "C:\\n\\long.wav", "weight": 0.1, "start": 5, "stop": 99},
    "IRConvolution": {"filename": "tick.wav", "ir_groupdelay": 0.01},
}


def places(node):
    for key in list(node) if isinstance(node, dict) else range(len(node)):
        yield node, key
        if isinstance(node[key], dict | list):
            yield from places(node[key])


def damaged(document, rng):
    document = copy.deepcopy(document)
    for _ in range(rng.choice([1, 1, 2])):
        everywhere = list(places(document)) or [([0], 0)]
        (parent, key), (other, other_key), way = (
            rng.choice(everywhere),
            rng.choice(everywhere),
            rng.random(),
        )
        if way < 0.2:
            del parent[key]
        else:
            parent[key] = copy.deepcopy(other[other_key] if way < 0.4 else rng.choice(ODD))
    return document


@pytest.fixture
def assets(tmp_path, monkeypatch):
    monkeypatch.chdir(catalogue.make_assets(tmp_path))
    monkeypatch.setattr("muda2.model.signal.MAX_SAMPLES", 2**20)
    (tmp_path / "case.jams").touch()
    before = sorted(tmp_path.rglob("*"))
    yield tmp_path
    assert sorted(tmp_path.rglob("*")) == before and "this" not in sys.modules


def test_histories(assets):
    rng, source = random.Random(0), muda2.deformers.Crop(0, 0.6).sample(signals.tones(sr=8000))
    source = signals.pack(signals.samples(source), *source.annotations, sr=8000)
    records = [
        {"history": [{"transformer": {"__class__": name, "params": {}}, "state": state}]}
        for name, state in MUDA_STEPS.items()
    ]
    for name in catalogue.NAMES:
        song = catalogue.input_for(name, source)
        muda2.save(None, "case.jams", catalogue.example(name, assets).sample(song, 0))
        records.append(json.loads((assets / "case.jams").read_text())["sandbox"]["muda"])
    refused = 0
    for _ in range(ROUNDS):
        record = rng.choice(records)
        part = rng.choice([record, record["history"][0], record["history"][0]["state"]])
        text = json.dumps(record).replace(json.dumps(part), json.dumps(damaged(part, rng)), 1)
        (assets / "case.jams").write_text(f'{{"annotations": [], "sandbox": {{"muda": {text}}}}}')
        with suppress(muda2.MudaError):
            muda2.load_jam_audio("case.jams", "events/tick.wav")
        song = catalogue.input_for(record["history"][0]["transformer"]["__class__"], source)
        try:
            muda2.replay(
                "case.jams", song, assets=assets, verify=rng.random() < 0.5, approximate=True
            )
        except muda2.MudaError as error:
            refused += 1
            assert "case.jams" in str(error) and "\n" not in str(error)
    assert ROUNDS / 2 < refused < ROUNDS


def test_recipes(assets):
    rng, jam = random.Random(0), signals.pack(signals.sine(440, 0.6, 8000), sr=8000)
    gain = {
        "__class__": {"py/type": "muda.deformers.pitch.PitchShift"},
        "params": {"n_semitones": [1]},
    }
    recipes = [
        *map(muda2.load_recipe, built_in_recipes()),
        *(catalogue.example(n, assets) for n in catalogue.NAMES),
    ]
    some = [muda2.deformers.Gain(), muda2.Maybe(muda2.deformers.Gain())]
    recipes += [
        muda2.OneOf(some, [1, 2]),
        muda2.SomeOf(some),
        muda2.ByLabel({"a": some[0]}, some[1]),
    ] * 5
    documents = [json.loads(muda2.serialize(recipe)) for recipe in recipes]
    documents += [
        {"__class__": {"py/type": "muda.base.Union"}, "params": {"steps": [["a", gain]]}}
    ] * 9
    texts = [path.read_text() for path in built_in_recipes().values()]
    refused = 0
    for _ in range(ROUNDS):
        text = json.dumps(damaged(rng.choice(documents), rng))
        if rng.random() < 0.3:
            text = rng.choice(texts)
            at = rng.randrange(len(text))
            text = (
                text[:at]
                + rng.choice(
                    [
                        "",
                        "\t",
                        "&a ",
                        "*a",
                        "!!int ",
                        "? ",
                        "<<: ",
                        "[",
                        ":",
                        "\ud800",
                        "2001-13-45",
                    ]
                )
                + text[at + rng.randrange(4) :]
            )
        try:
            muda2.deserialize(text).sample(jam, 0)
        except muda2.MudaError as error:
            refused += 1
            assert "\n" not in str(error)
    assert ROUNDS / 3 < refused < ROUNDS
