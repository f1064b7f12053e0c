import catalogue
import numpy as np
import pytest
import signals
from signals import annotation, only, pack

import muda2
from muda2 import deformers
from muda2.jams_io.convert import from_jams
from muda2.report import counts
from muda2.report.history_text import describe_step
from muda2.report.source_lookup import source_time


def history(recipe, jam=None):
    return from_jams(only(recipe, jam or signals.tones(), seed=0, audio=False)).history.entries


@pytest.mark.parametrize(
    ("deformer", "sentence"),
    [
        (deformers.PitchShift(1), "Pitch up 1 semitone"),
        (deformers.PitchShift(-1.7), "Pitch down 1.7 semitones (chords and keys move by -2)"),
        (deformers.TimeStretch(0.8), "Slower, at 80% of the tempo"),
        (deformers.Speed(2), "Faster, at 200% of the tempo, and so pitch up 12 semitones"),
        (deformers.Crop(start=0.5, duration=2), "Crop: start 0.5 s, duration 2 s"),
        (deformers.ColoredNoise(color="pink", snr_db=12), "Colored noise: color pink, SNR 12 dB"),
        (deformers.Mp3Compression(64), "MP3 compression: bitrate 64 kbit/s"),
        (
            deformers.LowPassFilter(3000, 24),
            "Low pass filter: cutoff 3,000 Hz, rolloff 24 dB per octave",
        ),
    ],
)
def test_a_step_in_words(deformer, sentence):
    assert list(map(describe_step, history(deformer))) == [sentence]


def test_every_deformer_is_told_without_its_bookkeeping(tmp_path):
    assets, jam = catalogue.make_assets(tmp_path), pack(signals.sine(440, 3))
    for name in catalogue.NAMES:
        song = catalogue.input_for(name, jam)
        output = next(catalogue.example(name, assets).transform(song, seed=0, audio=False))
        entries = from_jams(output).history.entries
        (sentence,) = map(describe_step, entries)
        assert sentence[0].isupper() and not set(sentence) & set("{}[]_"), sentence
        assert 0 <= source_time(entries) <= 3


def test_an_outputs_start_is_traced_back_to_its_source():
    steps = [
        deformers.Pad(before=1, after=0),
        deformers.TimeStretch(2),
        deformers.Crop(start=1.25, duration=0.5),
    ]
    assert source_time(history(muda2.Pipeline(steps))) == pytest.approx(1.5, abs=1e-3)
    assert source_time(history(muda2.Pipeline(steps[:2]))) == 0


def test_few_values_are_counted_in_numeric_order():
    bars = counts.value_counts(["10", "-1", "", "2", "10"])
    assert bars == [("-1", 1), ("2", 1), ("10", 2), ("not applied", 1)]


def test_many_values_are_counted_in_ranges():
    values = np.random.default_rng(0).normal(0, 0.1, 1000)
    bars = counts.value_counts(list(map(str, values)))
    for name, count in bars:
        low, high = map(float, name.split(" to "))
        assert count == ((low <= values) & (values < high)).sum()
    assert sum(count for _, count in bars) == 1000
    assert counts.value_counts([f"{i}.wav" for i in range(100)])[-1] == ("others", 87)


def test_balance_weighs_by_time_and_joins_spellings():
    before, after = counts.LabelTotals(), counts.LabelTotals()
    y = np.zeros(4 * signals.SR)
    before.add(from_jams(pack(y, annotation("chord", [(0, 3, "D#:maj"), (3, 1, "N")]))))
    after.add(
        from_jams(pack(y, annotation("chord", [(0, 1, "Eb:7"), (1, 1, "Cb"), (2, 2, "B:min/5")])))
    )
    after.add(from_jams(pack(y, annotation("tag_open", [(0, 0, "voice"), (1, 1, "drums")]))))
    assert counts.balance(before, after) == {
        "Chord roots": [("Eb", 0.75, 0.25), ("B", 0, 0.75), ("N", 0.25, 0)],
        "Tags": [("drums", 0, 0.2), ("voice", 0, 0.8)],
    }
