import json
from itertools import pairwise

import jsonschema
import pytest
import signals
import yaml

import muda2
from muda2 import deformers as d
from muda2.recipes import built_in_recipes
from muda2.recipes.schema import recipe_schema

SCHEMA = jsonschema.Draft7Validator(recipe_schema())
COUNTS = {"mcfee2015-p": 3, "mcfee2015-pt": 9, "mcfee2015-ptb": 36, "mcfee2015-ptbc": 108}
COUNTS |= {"bhardwaj2017": 12, "bhardwaj2017-svm": 6, "salamon2017": 20, "all-keys": 12}
COUNTS |= {
    f"bhardwaj2017-{kind}": n
    for kind, n in {
        "noise": 1,
        "convolution": 2,
        "pitch": 8,
        "stretch": 3,
        "compression": 3,
    }.items()
}


def states(recipe, key):
    outputs = recipe.transform(signals.tones(), 0, audio=False)
    return [
        e["state"][key] for out in outputs for e in out.sandbox.muda.history if key in e["state"]
    ]


@pytest.mark.parametrize("name", built_in_recipes())
def test_a_built_in_recipe_fits_the_schema_and_gives_its_outputs(name):
    recipe = muda2.load_recipe(name)
    SCHEMA.validate(yaml.safe_load(built_in_recipes()[name].read_text()))
    SCHEMA.validate(json.loads(muda2.serialize(recipe)))
    outputs = list(recipe.transform(signals.tones(), 0))
    assert len(outputs) == COUNTS.get(name, 1)
    signals.assert_tones_are_labelled(outputs[-1])


def test_the_thesis_gives_ratios_of_frequency_and_duration():
    recipe = muda2.load_recipe("bhardwaj2017")
    assert [2 ** (n / 12) for n in states(recipe, "n_semitones")] == pytest.approx([0.7, 1.3, 1.5])
    assert [1 / rate for rate in states(recipe, "rate")] == pytest.approx([0.7, 1.3, 1.5])


def test_noise_comes_from_the_folder_or_else_is_our_three_colours(tmp_path):
    signals.write_noise(tmp_path / "street.wav")
    assert states(muda2.load_recipe("mcfee2015-ptb"), "color")[:3] == ["white", "pink", "brownian"]
    assert {
        file["asset"] for file in states(muda2.load_recipe("mcfee2015-ptb", noise=tmp_path), "file")
    } == {"street.wav"}
    with pytest.raises(muda2.ParameterError, match="unused"):
        muda2.load_recipe("all-keys", noise=tmp_path)


def test_every_combinator_survives_serializing():
    inner = muda2.Union([("é🎵", d.Gain(muda2.Choice([1, 2]))), d.Bypass(d.Pad(1e-05))])
    recipe = muda2.Pipeline(
        [muda2.OneOf([inner, d.Gain()], [1, 2]), muda2.SomeOf([muda2.Maybe(inner, 0.9)], 1)]
    )
    SCHEMA.validate(json.loads(muda2.serialize(recipe)))
    assert repr(muda2.deserialize(muda2.serialize(recipe, indent="\t"))) == repr(recipe)


def test_a_files_paths_start_at_its_own_folder(tmp_path):
    signals.write_noise(tmp_path / "sounds" / "a.wav")
    text = "- BackgroundNoise: {files: sounds, snr_db: 1e1}\r\n"
    text += "- IRConvolution: {ir_files: hall}\r\n- Reverse\r\n"
    (tmp_path / "r.yaml").write_bytes(text.encode("utf-8-sig"))
    assert [file["asset"] for file in states(muda2.load_recipe(tmp_path / "r.yaml"), "file")] == [
        "a.wav",
        "hall.flac",
    ]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("ensure_ascii", [True, False])
def test_json_is_read_as_json_whatever_its_names_and_tabs(tmp_path, encoding, ensure_ascii):
    name = "rain \N{UMBRELLA WITH RAIN DROPS}\N{MUSICAL NOTE}\x85 \u2028.wav"
    signals.write_noise(tmp_path / name)
    document = {"BackgroundNoise": {"files": name}}
    text = "\t" + json.dumps(document, indent="\t", ensure_ascii=ensure_ascii)
    (tmp_path / "r.json").write_text(text, encoding)
    recipe = muda2.load_recipe(tmp_path / "r.json")
    again = muda2.deserialize("\ufeff" + muda2.serialize(recipe, ensure_ascii=ensure_ascii))
    assert [file["asset"] for r in (recipe, again) for file in states(r, "file")] == [name] * 2


BOMB = "a: &a [1, 1, 1, 1, 1, 1, 1, 1]\n" + "".join(
    f"{new}: &{new} [{f'*{old}, ' * 8}]\n" for old, new in pairwise("abcdefghijkl")
)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "expected one deformer"),
        ("pitch_shift: {}", "did you mean PitchShift"),
        ("os.system: {}", "no deformer is named"),
        ("PitchShift: {steps: 2}", "it takes n_semitones"),
        ("PitchShift: 2", "by name"),
        ("PitchShift: {}\nGain: {}", "or a list of them"),
        ("Gain: {}\nGain: {}", "line 2.*twice"),
        ('{"Pad": {}, "Gain": {}, "Gain": {}}', "'Gain' stands twice"),
        ('{"Gain": {"gain_db": NaN}}', "gain_db"),
        ("Gain: {gain_db: {Uniform: 3}}", "as a list"),
        ("Gain: {gain_db: [1,\n", "line 2"),
        ("format: 2\nGain: {}", "upgrade"),
        ("!!python/object/apply:os.getcwd []", "not valid"),
        ("&a [*a]", "alias"),
        pytest.param("[" * 5000, "nest", id="deep"),
        pytest.param("[" * 200 + "]" * 200, "nest", id="deep JSON"),
        pytest.param(BOMB, "expands", id="aliases"),
    ],
)
def test_a_bad_recipe_is_refused_by_name(tmp_path, text, message):
    (tmp_path / "r.yaml").write_text(text)
    with pytest.raises(muda2.ParameterError, match=rf"r\.yaml: .*{message}"):
        muda2.load_recipe(tmp_path / "r.yaml")


@pytest.mark.parametrize(
    "document",
    [{"Gain": {"gain_db": "loud"}}, {"Gain": {"db": 1}}, {"Gian": {}}, {"Maybe": {"p": 1}}],
)
def test_the_schema_refuses_what_the_reader_refuses(document):
    assert not SCHEMA.is_valid(document)
    with pytest.raises(muda2.ParameterError):
        muda2.deserialize(json.dumps(document))


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
@pytest.mark.parametrize(
    "text",
    [
        "- name: é\r\n  PitchShift: {n_semitones: 2}\r\n",
        '{"format": 1.0, "Pipeline": [{"name": "é", "PitchShift": {"n_semitones": 2}}]}',
        "```yaml\n- name: é\n  PitchShift: {n_semitones: 2}\n```\n",
    ],
)
def test_a_recipe_from_windows_is_read(tmp_path, text, encoding):
    (tmp_path / "r.yaml").write_bytes(text.encode(encoding))
    expected = muda2.serialize(muda2.Pipeline([("é", d.PitchShift(n_semitones=2))]))
    assert muda2.serialize(muda2.load_recipe(tmp_path / "r.yaml")) == expected
    assert muda2.serialize(muda2.deserialize(text.encode(encoding))) == expected
