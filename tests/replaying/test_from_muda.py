import json

import jams
import numpy as np
import pytest
import signals
import soundfile

import muda2


@pytest.fixture
def replayed(data):
    folder = data / "muda-outputs"

    def replay(name, **options):
        source = muda2.load_jam_audio(folder / "source.jams", folder / "source.flac")
        path = folder / f"{name}.jams" if isinstance(name, str) else name
        return muda2.replay(path, source, assets=[data / "noise", data / "ir"], **options)

    return replay


def compared(replayed, data, name):
    """Our samples and muda's, once the times of the labels are seen to agree."""
    out, theirs = replayed(name), jams.load(str(data / "muda-outputs" / f"{name}.jams"))
    for ours, its in zip(out.annotations, theirs.annotations, strict=True):
        assert np.allclose(ours.to_interval_values()[0], its.to_interval_values()[0])
    return signals.samples(out), soundfile.read(data / "muda-outputs" / f"{name}.wav")[0]


@pytest.mark.parametrize("name", ["pitch", "stretch"])
def test_pitch_and_time_go_through_rubber_band_r2(replayed, data, program, name):
    program("rubberband")
    assert np.corrcoef(*compared(replayed, data, name))[0, 1] > 0.95


@pytest.mark.parametrize("name", ["drc", "background", "ir"])
def test_the_rest_come_within_40_db(replayed, data, name):
    ours, theirs = compared(replayed, data, name)
    assert np.linalg.norm(ours - theirs) < 0.01 * np.linalg.norm(theirs)


@pytest.mark.parametrize(("name", "lacks"), [("colored", "seed"), ("background-0.1.1", "offset")])
def test_what_muda_did_not_record_is_refused_or_drawn_afresh_and_recorded(
    replayed, tmp_path, name, lacks
):
    with pytest.raises(muda2.ReplayError, match=rf"{lacks}.*--approximate"):
        replayed(name)
    out = replayed(name, approximate=True)
    assert out.sandbox.muda.history[0]["approximate"] and "/Users" not in out.dumps()
    muda2.save(tmp_path / "a.wav", tmp_path / "a.jams", out)
    assert replayed(tmp_path / "a.jams").sandbox.muda.verified == "hash"


def test_a_source_of_another_length_is_refused(data):
    with pytest.raises(muda2.ReplayError, match="would give"):
        muda2.replay(data / "muda-outputs" / "drc.jams", signals.pack(signals.sine(440, 20)))


def test_an_output_of_muda_is_a_source_like_any_other(data):
    paths = [data / "muda-outputs" / f"background.{suffix}" for suffix in ("jams", "wav")]
    out = muda2.deformers.Gain().sample(muda2.load_jam_audio(*paths))
    assert [entry.get("by") for entry in out.sandbox.muda.history] == ["muda", None]
    assert muda2.replay(out, paths[1]).sandbox.muda.verified == "hash"


def test_mudas_serialized_pipeline_runs(data):
    pipeline = muda2.deserialize((data / "muda-outputs" / "pipeline.json").read_text())
    assert [name for name, _ in pipeline.steps] == ["pitch", "time"]
    assert len(list(pipeline.transform(signals.tones()))) == 9


@pytest.mark.parametrize(
    "document",
    [
        {"__class__": {"py/type": "os.system"}, "params": {}},
        {
            "__class__": {"py/type": "muda.deformers.pitch.PitchShift"},
            "params": {"n_semitones": {"py/reduce": []}},
        },
    ],
)
def test_pickled_things_are_never_loaded(document):
    with pytest.raises(muda2.ParameterError):
        muda2.deserialize(json.dumps(document))
