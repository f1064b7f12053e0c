import json

import numpy as np
import pytest
import soundfile
from signals import (
    annotation,
    assert_clicks_are_labelled,
    clicks,
    only,
    pack,
    rows,
    samples,
    tones,
    write_noise,
)

import muda2


class Delay(muda2.BaseTransformer):
    def __init__(self, most=0.3):
        self.most = most

    def states(self, jam):
        sr, state = muda2.get_audio(jam)[1], {}
        for _ in range(2):
            state["seconds"] = np.float64(round(self.generator().uniform(0.1, self.most) * sr) / sr)
            yield state

    def audio(self, mudabox, state):
        mudabox._audio["y"] = np.pad(
            mudabox._audio["y"], (round(state["seconds"] * mudabox._audio["sr"]), 0)
        )

    def effect(self, state):
        return muda2.Effect(
            muda2.TimeMap([(0, 1, state["seconds"], state["seconds"] + 1)], extend=True)
        )


class Decimate(muda2.BaseTransformer):
    """As written for muda: in place, with static hooks, and moving the labels itself."""

    def __init__(self):
        muda2.BaseTransformer.__init__(self)
        self._register(".*", self.deform_times)

    def states(self, jam):
        yield {"factor": 2}

    @staticmethod
    def audio(mudabox, state):
        mudabox._audio["y"] *= 0.5
        mudabox._audio["y"] = mudabox._audio["y"][:: state["factor"]]

    @staticmethod
    def metadata(metadata, state):
        metadata.duration /= state["factor"]
        metadata.title = "fast"

    @staticmethod
    def deform_times(annotation, state):
        for row in annotation.pop_data():
            annotation.append(time=row.time / 2, duration=row.duration / 2, value=row.value)


class Gain(muda2.BaseTransformer):
    """Named as a built-in is, and holding a path."""

    def __init__(self, path):
        self.path = path

    def states(self, jam):
        yield {"file": self.path}

    def audio(self, mudabox, state):
        mudabox._audio["y"] = mudabox._audio["y"] * soundfile.read(state["file"])[0].std()


def test_an_effect_moves_the_labels_and_draws_follow_the_seed():
    first, second = list(Delay().transform(clicks(), seed=1))
    assert_clicks_are_labelled(first)
    assert_clicks_are_labelled(second)
    assert first.sandbox.muda.history != second.sandbox.muda.history
    assert (
        next(Delay().transform(clicks(), seed=1)).sandbox.muda.history == first.sandbox.muda.history
    )
    assert muda2.replay(second, clicks()).sandbox.muda.verified == "hash"
    assert muda2.deserialize(muda2.serialize(Delay(0.2))).most == 0.2


def test_mudas_hooks_work_on_copies():
    jam = clicks()
    out = only(Decimate(), jam)
    assert_clicks_are_labelled(out)
    assert (out.file_metadata.duration, out.file_metadata.title) == (1.5, "fast")
    assert np.array_equal(samples(jam), samples(clicks())) and rows(jam) == rows(clicks())
    assert only(Decimate(), muda2.load_jam_audio(jam, None)).file_metadata.duration == 1.5


def test_a_length_that_the_effect_does_not_explain_is_refused():
    class Forgetful(Delay):
        effect = muda2.BaseTransformer.effect

    with pytest.raises(muda2.LabelError, match="time_map"):
        Forgetful().sample(tones())


@pytest.mark.parametrize("value", [object(), float("nan"), {1: 2}])
def test_a_state_must_be_json(value):
    class Odd(muda2.BaseTransformer):
        def states(self, jam):
            yield {"value": value}

    with pytest.raises(muda2.ParameterError, match=r"Odd: .* cannot be recorded"):
        Odd().sample(tones())


def test_paths_stay_out_of_the_history_and_are_found_by_name(tmp_path):
    out = only(Gain(write_noise(tmp_path / "old" / "level.wav")), tones())
    assert str(tmp_path) not in json.dumps(out.sandbox.muda.history)
    (tmp_path / "old").rename(tmp_path / "new")
    assert muda2.replay(out, tones(), assets=tmp_path).sandbox.muda.verified == "hash"
    assert type(muda2.deserialize("Gain: {gain_db: 3}")) is muda2.deformers.Gain


def test_a_built_in_can_be_subclassed_with_mudas_hooks():
    class Octaves(muda2.deformers.PitchShift):
        def states(self, jam):
            yield {"n_semitones": 12}

        def audio(self, mudabox, state):
            super().audio(mudabox, state)
            mudabox._audio["y"] *= -1

    jam = pack(samples(tones()), annotation("note_midi", [(0, 1, 57)]))
    out = only(Octaves(), jam)
    assert rows(out) == [(0, 1, 69)]
    assert np.array_equal(samples(out), -samples(only(muda2.deformers.PitchShift(12), jam)))
    assert muda2.replay(out, jam).sandbox.muda.verified == "hash"


def test_hooks_must_cover_every_annotation_when_the_length_changes():
    class Partial(Decimate):
        def __init__(self):
            self._register("chord", self.deform_times)

    with pytest.raises(muda2.LabelError, match="time_map"):
        Partial().sample(tones())


def test_paths_as_keys_stay_out_of_the_history_too(tmp_path):
    class Weighted(Gain):
        def states(self, jam):
            yield {"file": next(iter(self.path)), "bass": "/5"}

    out = only(Weighted({str(write_noise(tmp_path / "level.wav")): 1}), tones())
    assert str(tmp_path) not in out.dumps() and out.sandbox.muda.history[0]["state"]["bass"] == "/5"
    assert muda2.replay(out, tones(), assets=tmp_path).sandbox.muda.verified == "hash"


def test_two_modules_with_a_class_of_one_name_are_refused_but_a_redefinition_is_not():
    def define(module, gain):
        def audio(self, mudabox, state):
            mudabox._audio["y"] *= gain

        methods = {"__module__": module, "states": lambda self, jam: [{}], "audio": audio}
        return type("Namesake", (muda2.BaseTransformer,), methods)

    define("notebook", 2)
    out = only(define("notebook", 3)(), tones())
    assert muda2.replay(out, tones()).sandbox.muda.verified == "hash"
    define("plugin", 4)
    with pytest.raises(muda2.MudaError, match="notebook and plugin"):
        muda2.replay(out, tones(), verify=False)
    with pytest.raises(muda2.MudaError, match="notebook and plugin"):
        muda2.deserialize("Namesake")
