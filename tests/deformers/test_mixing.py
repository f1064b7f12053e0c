import numpy as np
import pytest
import signals
from signals import SR, annotation, only, pack, rows, samples, sine

import muda2
from muda2.deformers import AddEvents, Mix


@pytest.mark.parametrize("seconds", [1.5, 5])
def test_the_other_recordings_labels_are_true_of_the_mix(tmp_path, seconds):
    signals.write(tmp_path, "clicks", signals.clicks(sr=44100))
    y = sine(100, seconds)
    out = only(Mix(tmp_path, snr_db=20), pack(y, annotation("tag_open", [(0, 0, "hum")])), seed=0)
    added = samples(out) - y
    signals.assert_clicks_are_labelled(pack(added, *out.annotations))
    assert len(rows(out, "onset")) >= 2
    assert added[: 3 * SR].std() == pytest.approx(y.std() / 10, rel=0.01)
    assert [a.sandbox.muda for a in out.annotations] == [
        {"source": "input", "weight": pytest.approx(10 / 11)},
        {"source": "clicks.wav", "weight": pytest.approx(1 / 11)},
    ]


def test_a_second_chord_track_is_refused_or_dropped(tmp_path):
    signals.write(tmp_path, "tones", signals.tones())
    with pytest.raises(muda2.LabelError, match=r"chord.*mixing"):
        Mix(tmp_path).sample(signals.clicks())
    out = Mix(tmp_path, on_unknown="drop").sample(signals.clicks())
    assert [a.namespace for a in out.annotations] == ["onset", "note_hz", "pitch_hz", "tag_open"]


def test_a_recording_without_labels_is_refused(tmp_path):
    with pytest.raises(muda2.InputError, match="needs a JAMS"):
        Mix(signals.write_noise(tmp_path / "n.wav")).sample(signals.clicks())


@pytest.mark.parametrize("level", [0, 0.1])
def test_events_sound_exactly_where_they_are_tagged(tmp_path, level):
    signals.write_noise(tmp_path / "knock.wav", 0.1, sr=16000)
    y = sine(100, 3, level=level)
    out = only(AddEvents(tmp_path, n_events=3, snr_db=0, tag=True), pack(y), seed=0)
    added, tagged = samples(out) - y, np.zeros(len(y), bool)
    for time, duration, value in rows(out, "tag_open"):
        span = slice(round(time * SR), round((time + duration) * SR))
        tagged[span] = True
        assert value == "knock" and added[span].std() > 0.06
    assert len(rows(out)) == 3 and not added[~tagged].any()


def test_a_short_recordings_whole_track_tag_covers_only_its_own_time(tmp_path):
    signals.write(tmp_path, "flute", pack(sine(880, 1), annotation("tag_open", [(0, 0, "flute")])))
    assert rows(only(Mix(tmp_path), pack(sine(100, 4)))) == [(0, 1, "flute")]
