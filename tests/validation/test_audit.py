import math
import tracemalloc

import numpy as np
import pytest
import scipy.signal
from audit_pieces import SR, annotation, audit, moved, piece, render

from muda2.dsp.acoustics import diffuse_room
from muda2.dsp.convolution import reverberate
from muda2.validation.spectra import Spectra

Y, LABELS = piece()
SPECTRA = Spectra(Y, SR)


def verdicts(annotations, spectra):
    found = audit(list(annotations), spectra)
    return {measure.verdict for each in found for measure in vars(each).values() if measure}


def test_right_labels_agree():
    assert verdicts(LABELS.values(), SPECTRA) == {"agrees"}
    (notes,) = audit([LABELS["note_midi"]], SPECTRA)
    assert notes.offset_s.value == pytest.approx(0, abs=0.015)
    assert notes.semitones.value == pytest.approx(0, abs=0.1)


@pytest.mark.parametrize("namespace", ["note_midi", "pitch_hz", "chord"])
@pytest.mark.parametrize("semitones", [1, -1, 2, -2, 5, -5, 12, -12])
def test_a_transposition_is_measured(namespace, semitones):
    (found,) = audit([moved(LABELS[namespace], semitones=semitones)], SPECTRA)
    if namespace == "chord" and abs(semitones) == 12:
        assert found.semitones.verdict == "agrees"
        return
    assert found.semitones.verdict == "displaced"
    assert found.semitones.value == pytest.approx(semitones, abs=0.15)
    assert namespace == "chord" or found.offset_s.verdict == "agrees"


@pytest.mark.parametrize("namespace", ["note_midi", "pitch_hz", "beat", "onset"])
@pytest.mark.parametrize("seconds", [0.06, -0.06, 0.25, -0.25, 1.0, -1.0])
def test_an_offset_is_measured(namespace, seconds):
    (found,) = audit([moved(LABELS[namespace], seconds)], SPECTRA)
    assert found.offset_s.verdict == "displaced"
    if found.semitones:
        assert found.offset_s.value == pytest.approx(seconds, abs=0.015)
        assert found.semitones.verdict == "agrees"
    else:
        assert math.remainder(found.offset_s.value - seconds, 0.56) == pytest.approx(0, abs=0.015)


@pytest.mark.parametrize("detune", [-0.5, 0.3, 0.5])
def test_labels_may_be_half_a_semitone_from_the_audio(detune):
    y, labels = piece(detune=detune)
    for found in audit([labels["chord"], labels["note_midi"]], Spectra(y, SR)):
        assert found.semitones.verdict == "agrees"
        assert found.semitones.value == pytest.approx(-detune, abs=0.12)


def test_rate_level_and_channels_do_not_matter():
    y = scipy.signal.resample_poly(Y, 2, 1) * 1e-4
    assert verdicts(LABELS.values(), Spectra(np.stack([y, 0 * y]), 2 * SR)) == {"agrees"}


@pytest.mark.parametrize("n_samples", [1, 100, len(Y)])
@pytest.mark.parametrize("level", [0, 0.1])
def test_silence_and_noise_tell_nothing(n_samples, level):
    y = level * np.random.default_rng(0).standard_normal(n_samples)
    assert verdicts(LABELS.values(), Spectra(y, SR)) == {"cannot tell"}


@pytest.mark.parametrize("namespace", LABELS)
def test_empty_sparse_and_malformed_labels_tell_nothing(namespace):
    junk = [None, "H:odd", [1], {"frequency": "high"}, math.nan, math.inf, -3, 1e300, 10**400]
    tables = [[], [(1.0, 0.5, LABELS[namespace].data[0].value)]]
    tables.append([(time, 1e12, value) for time in (math.nan, 1e300, 500.0) for value in junk])
    tables += [[(1.0, 1.0, value)] for value in junk]
    assert verdicts([annotation(namespace, rows) for rows in tables], SPECTRA) == {"cannot tell"}


@pytest.mark.parametrize("length_s", [0.5, 1.5, 3, 6])
def test_short_crops_raise_no_alarm(length_s):
    for start_s in np.arange(0, 12, 1.7):
        y = Y[round(start_s * SR) : round((start_s + length_s) * SR)]
        cropped = [moved(each, -start_s, end_s=length_s) for each in LABELS.values()]
        assert "displaced" not in verdicts(cropped, Spectra(y, SR))


def test_a_line_that_is_doubled_an_octave_lower_is_not_too_high():
    high = [tuple(row[:3]) for row in LABELS["note_midi"].data]
    low = [(time, length, pitch - 12) for time, length, pitch in high]
    parts = [annotation("note_midi", high), annotation("note_midi", low)]
    assert "displaced" not in verdicts(parts, Spectra(render(high + low, 19), SR))


def test_a_bass_that_is_filtered_away_is_not_too_low():
    bass = moved(LABELS["note_midi"], semitones=-36)
    y = render([row[:3] for row in bass.data], 19, n_harmonics=12) + Y
    y = scipy.signal.sosfilt(scipy.signal.butter(6, 800, "high", fs=SR, output="sos"), y)
    assert "displaced" not in verdicts([bass], Spectra(y, SR))


def test_loud_off_beats_do_not_make_the_beats_wrong():
    y = 0.3 * Y + np.roll(Y, round(0.28 * SR))
    assert "displaced" not in verdicts([LABELS["beat"]], Spectra(y, SR))


@pytest.mark.parametrize("semitones", [-12, 12])
def test_the_octave_of_pure_tones_is_measured(semitones):
    y = render([row[:3] for row in LABELS["note_midi"].data], 19, n_harmonics=1)
    (found,) = audit([moved(LABELS["note_midi"], semitones=semitones)], Spectra(y, SR))
    assert found.semitones.value == pytest.approx(semitones, abs=0.15)


def test_a_wrong_annotation_does_not_taint_a_right_one():
    wrong, right = audit([moved(LABELS["note_midi"], semitones=-2), LABELS["pitch_hz"]], SPECTRA)
    assert (wrong.semitones.verdict, right.semitones.verdict) == ("displaced", "agrees")


def test_other_namespaces_are_not_measured():
    assert verdicts([annotation("tag_open", [(0.0, 1.0, "loud")])], SPECTRA) == set()


@pytest.mark.parametrize("attack_s", [0.08, 0.15, 0.3, 0.4, 0.55])
def test_slow_attacks_do_not_make_notes_early(attack_s):
    notes = [row[:3] for row in LABELS["note_midi"].data]
    time_in_beat_s = (np.arange(len(Y)) / SR - 0.3) % 0.56
    swelling = render(notes, 19) * np.sin(np.pi / 2 * np.minimum(time_in_beat_s / attack_s, 1)) ** 2
    y = swelling + 0.02 * np.random.default_rng(0).standard_normal(len(Y))
    assert "displaced" not in verdicts([LABELS["note_midi"]], Spectra(y, SR))


@pytest.mark.parametrize("rt60_s", [1, 2, 4])
def test_slow_attacks_in_a_room_do_not_make_notes_early(rt60_s):
    time_in_beat_s = (np.arange(len(Y)) / SR - 0.3) % 0.56
    swelling = (Y * np.minimum(time_in_beat_s / 0.15, 1) ** 2).astype(np.float32)
    for seed in range(3):
        y = reverberate(swelling, diffuse_room(SR, 1, rt60_s, -15, seed))
        assert "displaced" not in verdicts([LABELS["note_midi"]], Spectra(y, SR))


@pytest.mark.parametrize("namespace", ["note_midi", "onset"])
def test_very_many_labels_are_measured_in_little_memory(namespace):
    late = [row[:3] for row in moved(LABELS[namespace], 0.08).data]
    many = annotation(namespace, late * 1000)
    tracemalloc.start()
    (found,) = audit([many], SPECTRA)
    _, peak_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert found.offset_s.verdict == "displaced"
    assert math.remainder(found.offset_s.value - 0.08, 0.56) == pytest.approx(0, abs=0.015)
    assert peak_bytes < 200e6
