import base64
import io
import re
import subprocess
import sys

import jams
import numpy as np
import pytest
import signals
import songs
import soundfile
from jams_objects import read_jams
from signals import annotation, only, pack

import muda2
from muda2.corpus.demo import demo_piece
from muda2.deformers import PitchShift, TimeStretch
from muda2.jams_io.convert import from_jams
from muda2.report import sonification
from muda2.report.excerpt import Excerpt


def excerpt(jam, **window):
    return Excerpt.cut(from_jams(jam), **window)


def drawn(figure, name):
    found = [c for axes in figure.axes for c in axes.collections if c.get_gid() == name]
    return [path.vertices for collection in found for path in collection.get_paths()]


def texts(figure):
    return [text.get_text() for axes in figure.axes for text in axes.texts]


def test_each_note_is_drawn_on_its_sound():
    jam = only(muda2.Pipeline([PitchShift(3), TimeStretch(0.8)]), signals.tones(channels=2))
    figure = muda2.plot(jam)
    (image,) = figure.axes[0].images
    levels, (left, right, low, high) = image.get_array(), image.get_extent()
    boxes = drawn(figure, "notes")
    assert len(boxes) == len(signals.NOTES)
    for box, (time, duration, hz) in zip(boxes, signals.NOTES, strict=True):
        middle_s, pitch = box[:4].mean(axis=0)
        assert middle_s == pytest.approx((time + duration / 2) / 0.8)
        assert pitch == pytest.approx(72 + 12 * np.log2(hz / 440))
        column = levels[:, int((middle_s - left) / (right - left) * levels.shape[1])]
        assert low + (column.argmax() + 0.5) / len(column) * (high - low) == pytest.approx(
            pitch, abs=0.4
        )
    assert len(drawn(figure, "f0")) == len(signals.NOTES)
    assert texts(figure) == ["C:maj", "G:7", "C:maj", "C:major", "sine"]


def test_a_window_keeps_the_recordings_times():
    figure = muda2.plot(demo_piece(), start=4.7, duration=2)
    assert figure.axes[0].get_xlim() == pytest.approx((4.7, 6.7))
    assert sorted(line[0, 0] for line in drawn(figure, "beats")) == [4.8, 5.4, 6.0, 6.6]
    assert {"F:maj", "G:7", "answer"} <= set(texts(figure))
    assert "C:maj" not in texts(figure)


def test_a_key_of_no_duration_holds_until_the_next():
    jam = pack(np.zeros(3 * signals.SR), annotation("key_mode", [(0, 0, "C"), (1, 0, "G")]))
    assert excerpt(jam).lane("key") == [(0, 1, "C"), (1, 3, "G")]


@pytest.mark.filterwarnings("error::UserWarning", "error::RuntimeWarning")
@pytest.mark.parametrize("y", [np.zeros(1), np.zeros(30000), np.full((6, 30001), 3.0)])
def test_odd_audio_and_labels_are_shown(y):
    jam = pack(
        y,
        annotation("chord", [(0, 1, r"$\nonsense{$"), (0.5, 1, None), (1, 0, "C:maj")]),
        annotation("tag_open", [(0, 0, "音楽\0")]),
        annotation(
            "note_hz", [(0, 1, "high"), (0, 1, -3), (0, 0, 440), (0, 9, 1e9), (1, 9, 15000)]
        ),
        annotation(
            "pitch_contour", [(0, 0, {}), (0, 0, 7), (0.01, 0, {"index": [], "frequency": 9})]
        ),
        annotation("beat", []),
    )
    assert "<audio" in muda2.show(jam)._repr_html_()


def test_published_labels_are_shown_without_audio(data):
    for name in ("MedleyDB", "SALAMI", "Isophonics", "SPAM", "CAL500"):
        path = next(p for p in sorted((data / "jams").rglob("*.jam?")) if name in str(p))
        assert "<img" in muda2.show(read_jams(path), duration=10)._repr_html_()


@pytest.mark.parametrize("window", [{"start": 3}, {"start": -1}, {"duration": 0}])
def test_a_window_outside_the_recording_is_refused(window):
    with pytest.raises(muda2.ParameterError, match=next(iter(window))):
        muda2.plot(signals.tones(), **window)


def test_show_refuses_a_window_too_long_to_sound():
    with pytest.raises(muda2.ParameterError, match="at most 120 s"):
        muda2.show(pack(np.zeros(200 * 8000), sr=8000), duration=600)


def level_at(y, hz, start, end):
    span = y[round(start * sonification.SR) : round(end * sonification.SR)]
    return abs(np.mean(span * np.exp(2j * np.pi * hz * np.arange(len(span)) / sonification.SR)))


def test_notes_sound_together_and_only_while_they_last():
    notes = annotation("note_hz", [(1.2, 0.8, 220), (1.2, 0.4, 330), (2.4, 0.4, 440)])
    y = sonification.sonify(excerpt(pack(np.zeros(3 * signals.SR), notes), start=1))
    spans = [(0, 0.15), (0.25, 0.55), (0.65, 0.95), (1.05, 1.35), (1.45, 1.75)]
    heard = [{hz for hz in (220, 330, 440) if level_at(y, hz, *span) > 0.03} for span in spans]
    assert heard == [set(), {220, 330}, {220}, set(), {440}]


def test_held_pitches_and_interleaved_contours_are_lines_of_their_own():
    point = {"frequency": 440.0, "voiced": True}
    voices = [(t, 0, point | {"index": i}) for t in (0, 0.01, 0.02) for i in (0, 1)]
    held = annotation("pitch_midi", [(0, 1, 60), (1, 0.5, 0), (2, 5, 62)])
    jam = pack(np.zeros(3 * signals.SR), annotation("pitch_contour", voices), held)
    assert [line.tolist() for line in excerpt(jam).f0_lines] == [
        *2 * [[[0, 69], [0.01, 69], [0.02, 69]]],
        [[0, 60], [1, 60]],
        [[2, 62], [3, 62]],
    ]


def test_chords_are_silent_in_a_gap():
    chords = annotation("chord", [(0, 1, "A:min"), (2, 1, "F#:maj")])
    y = sonification.sonify(excerpt(pack(np.zeros(3 * signals.SR), chords)))
    assert level_at(y, 440, 0.1, 0.9) > 0.02 > 10 * level_at(y, 440, 2.1, 2.9)
    assert np.abs(y[round(1.1 * sonification.SR) : round(1.9 * sonification.SR)]).max() < 1e-4


def test_one_chord_may_fill_the_window():
    jam = pack(np.zeros(3 * signals.SR), annotation("chord", [(0, 3, "A:min")]))
    y = sonification.sonify(excerpt(jam, start=1))
    hz = {"C": 261.63, "C#": 277.18, "E": 329.63, "A": 440}
    assert {name for name in hz if level_at(y, hz[name], 0.1, 1.9) > 0.02} == {"A", "C", "E"}


def test_the_second_player_adds_clicks_at_the_labelled_times():
    jam = pack(signals.sine(200, 3), annotation("beat", [(1.25, 0, 1), (2.5, 0, 2)]))
    clips = re.findall(r"data:audio/mpeg;base64,([^\"]+)", muda2.show(jam, start=1).html)
    (plain, sr), (mixed, _) = (soundfile.read(io.BytesIO(base64.b64decode(c))) for c in clips)
    assert len(plain) == 2 * sr
    assert signals.heard_hz(plain, sr, 0, 2) == pytest.approx(200, abs=1)
    loud = np.flatnonzero(np.abs(mixed - plain) > 0.1) / sr
    assert loud[np.diff(loud, prepend=-1) > 0.1] == pytest.approx([0.25, 1.5], abs=0.003)


def test_show_tells_the_history_and_needs_no_labels():
    jam = only(
        PitchShift(-2), muda2.jam_pack(jams.JAMS(), _audio={"y": signals.sine(440, 1), "sr": 22050})
    )
    html = muda2.show(jam)._repr_html_()
    assert "Pitch down 2 semitones" in html
    assert html.count("<audio") == 1


def test_without_the_extra_the_package_imports_and_plot_names_it():
    code = "import sys; sys.modules.update(matplotlib=None); from muda2 import plot; plot(0)"
    run = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert run.stderr.strip().endswith("pip install 'muda2[report]'")


def test_a_stems_labels_are_drawn_under_its_name_and_it_has_players():
    name = r"$\x$<b>"
    stems, labels = songs.make(seconds=3)
    own = [("note_hz", 440.0), ("key_mode", "C:major"), ("tag_open", "flute")]
    extra = [songs.of_stem(signals.annotation(kind, [(0, 3, value)]), name) for kind, value in own]
    audio = {"stems": stems | {name: signals.sine(440, 3)}, "sr": songs.SR}
    song = muda2.jam_pack(jams.JAMS([*extra, *labels]), _audio=audio)
    figure = muda2.plot(song)
    legend = [text.get_text() for text in figure.axes[0].get_legend().get_texts()]
    assert legend == ["beats", f"notes: {name}", "notes: bass", "onsets: drums"]
    assert [label.value for label in excerpt(song).lane("key")] == ["A:minor"]
    assert [label.value for label in excerpt(song).lane("tags")] == [f"flute ({name})"]
    html = muda2.show(song).html
    assert html.count("<audio") == 2 + 4 + 3 and "<b>" not in html and "&lt;b&gt;" in html
