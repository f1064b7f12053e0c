"""Synthesized recordings whose labels are true by construction, and ways to hear them again."""

import jams
import mir_eval
import numpy as np
import soundfile
from numpy.lib.stride_tricks import sliding_window_view

import muda2

SR = 22050
CLICK_TIMES = [0.4, 0.95, 1.4, 2.05, 2.6]
NOTES = [(0.2, 0.7, 220.0), (1.1, 0.7, 329.63), (2.0, 0.8, 440.0)]  # time, duration, Hz
ROOMS = ("IRConvolution", "SyntheticReverb")
N_FFT = 1 << 17
SILENCE = 2e-3  # no deformer's defaults make a click or a tone this faint


def annotation(namespace, rows, **fields):
    made = jams.Annotation(namespace, **fields)
    for time, duration, value in rows:
        made.append(time=time, duration=duration, value=value, confidence=1.0)
    return made


def pack(y, *annotations, sr=SR):
    jam = jams.JAMS()
    jam.annotations.extend(annotations)
    return muda2.jam_pack(jam, _audio={"y": np.asarray(y, np.float32), "sr": sr})


def sine(hz, seconds, sr=SR, level=0.3):
    return (level * np.sin(2 * np.pi * hz * np.arange(round(seconds * sr)) / sr)).astype(np.float32)


def rows(jam, namespace=None):
    """The (time, duration, value) rows of the first annotation, or the first of a namespace."""
    found = next(a for a in jam.annotations if namespace in (None, a.namespace))
    return [tuple(row[:3]) for row in found.data]


def only(recipe, jam, **options):
    (output,) = recipe.transform(jam, **options)
    return output


def samples(jam):
    return muda2.get_audio(jam)[0]


def clicks(channels=None, sr=SR):
    """Three seconds of short bursts, labelled as onsets."""
    y = np.zeros(3 * sr, np.float32)
    t = np.arange(round(0.004 * sr)) / sr
    burst = sum(np.cos(2 * np.pi * hz * t) for hz in (700, 1500, 3100)) * np.exp(-t / 0.001) / 6
    for time in CLICK_TIMES:
        y[round(time * sr) :][: len(t)] = burst
    onsets = annotation("onset", [(time, 0, None) for time in CLICK_TIMES])
    return pack(_spread(y, channels), onsets, sr=sr)


def tones(channels=None, sr=SR):
    """Three seconds of sine notes, labelled as notes, f0, chords, a key and a tag."""
    y = np.zeros(3 * sr, np.float32)
    for time, duration, hz in NOTES:
        tone = sine(hz, duration, sr)
        edge = np.minimum(np.arange(len(tone)), np.arange(len(tone))[::-1]) / (0.01 * sr)
        y[round(time * sr) :][: len(tone)] = tone * np.minimum(edge, 1)
    grid = np.arange(300) / 100
    f0 = [next((hz for t, d, hz in NOTES if t <= time < t + d), 0.0) for time in grid]
    return pack(
        _spread(y, channels),
        annotation("note_hz", NOTES),
        annotation("pitch_hz", zip(grid, [0] * 300, f0, strict=True)),
        annotation("chord", [(0, 1, "A:maj"), (1, 1, "E:7"), (2, 1, "A:maj")]),
        annotation("key_mode", [(0, 3, "A:major")]),
        annotation("tag_open", [(0, 0, "sine")]),
        sr=sr,
    )


def write(folder, name, jam, suffix=".wav", subtype=None):
    """Write a recording and its JAMS with soundfile and jams alone."""
    folder.mkdir(parents=True, exist_ok=True)
    y, sr = muda2.get_audio(jam)
    soundfile.write(folder / f"{name}{suffix}", y.T, sr, subtype)
    plain = jams.JAMS(file_metadata={"duration": y.shape[-1] / sr})
    plain.annotations.extend(jam.annotations)
    plain.save(str(folder / f"{name}.jams"))
    return folder / f"{name}.jams", folder / f"{name}{suffix}"


def write_noise(path, seconds=4.0, seed=0, sr=SR):
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, np.random.default_rng(seed).normal(0, 0.1, round(seconds * sr)), sr)
    return path


def heard_hz(y, sr, start, end):
    """The strongest frequency between two times."""
    return _spectrum(y, sr, start, end).argmax() * sr / N_FFT


def assert_clicks_are_labelled(jam, within_s=0.004, *, every_sound=True):
    """Check an output of `clicks`: each onset is heard, and each click that is heard has an onset.

    Pass ``every_sound=False`` where other sounds could be taken for clicks.
    """
    onsets = [a for a in jam.annotations if a.namespace == "onset"]
    if not onsets:
        assert any(
            name == "Reverse" and step.get("on_unknown") == "drop" for name, step in _steps(jam)
        ), "the onset annotation is gone"
        return
    y, sr = muda2.get_audio(jam)
    level = np.abs(np.atleast_2d(y)).max(axis=0)

    def peak(start, end):
        return level[max(0, round(start * sr)) : max(0, round(end * sr))].max(initial=0)

    def leaps(time):
        here = peak(time - within_s, time + within_s)
        return here > 1.5 * peak(time - 0.04, time - within_s) and here > 0.1 * peak(
            time, time + 0.04
        )

    times = [row.time for a in onsets for row in a.data]
    for time in times:
        is_alone = sum(abs(other - time) < 0.06 for other in times) == 1
        if is_alone and 0.01 < time < len(level) / sr - 0.01:
            assert leaps(time), f"no click at the onset {time}"
    if not every_sound:
        return
    loud = np.flatnonzero(level > max(0.3 * level.max(), SILENCE)) / sr
    for time in np.unique(np.round(loud, 3)):
        is_tail = time < 0.01 or peak(time - 0.04, time - within_s) > 0.1 * level.max()
        # A cut may leave the first moment of a click, and not its onset.
        is_cut_off = time > len(level) / sr - 0.01
        is_labelled = any(-0.02 < time - onset < 0.05 for onset in times)
        assert is_labelled or is_tail or is_cut_off, f"no onset for the click at {time}"


def assert_tones_are_labelled(jam, within_cents=12, *, every_sound=True):
    """Check an output of `tones`: each note is heard, and each tone that is heard has a note.

    Under each note, the f0 track, the chord, the key and the tag must be there and agree with it.
    Pass ``every_sound=False`` where other sounds could be taken for tones.
    """
    for namespace in "note_hz", "pitch_hz", "chord", "key_mode", "tag_open":
        assert any(a.namespace == namespace for a in jam.annotations), f"{namespace} is gone"
    assert (0, 0, "sine") in rows(jam, "tag_open"), "the whole-track tag is gone"
    y, sr = muda2.get_audio(jam)
    notes, f0 = rows(jam, "note_hz"), np.array(rows(jam, "pitch_hz")).reshape(-1, 3)
    is_in_a_note = np.zeros(len(f0), bool)
    for time, duration, hz in notes:
        is_in_a_note |= (f0[:, 0] > time - 1e-3) & (f0[:, 0] < time + duration + 1e-3)
        if duration > 0.06:
            _assert_harmony_suits(jam, time + duration / 2, hz)
        if duration > 0.2:
            _assert_tone_sounds(y, sr, time + 0.04, time + duration - 0.04, hz, within_cents)
            _assert_f0_follows(f0, time, time + duration, hz, within_cents)
    assert not f0[~is_in_a_note, 2].any(), "no note for a voiced f0 point"
    if not every_sound:
        return
    # A room lets a tone ring on after its note.
    rings = any(name in ROOMS for name, _ in _steps(jam))
    for time, heard in _steady_tones(y, sr):
        assert any(
            _cents(heard, hz) < 50 and (rings or start <= time <= start + duration)
            for start, duration, hz in notes
        ), f"no note for the tone of {heard:.0f} Hz at {time:.2f}"


def _assert_tone_sounds(y, sr, start, end, hz, within_cents):
    """Distortion and an equalizer may lift an odd harmonic above the fundamental."""
    spectrum = _spectrum(y, sr, start, end)
    strongest = spectrum.argmax() * sr / N_FFT
    harmonic = 2 * int(strongest / hz / 2) + 1
    fundamental = round(spectrum.argmax() / harmonic)
    floor = np.median(spectrum[fundamental // 2 : fundamental * 3 // 2 + 1])
    stands_out = spectrum[fundamental] > max(10 * floor, spectrum.max() / 100)
    assert _cents(strongest, harmonic * hz) < within_cents and (harmonic == 1 or stands_out), (
        f"no tone of {hz:.1f} Hz at {start:.2f}, where {strongest:.1f} Hz is heard"
    )


def _assert_f0_follows(f0, start, end, hz, within_cents):
    times, _, points = f0[(f0[:, 0] > start + 1e-3) & (f0[:, 0] < end - 1e-3)].T
    assert len(points) > 2 and points.all(), f"no f0 for the note at {start:.2f}"
    assert _cents(points.mean(), hz) < within_cents, f"the f0 at {start:.2f} is not its note's"
    hops = np.diff([start, *times, end])
    beside = np.maximum(np.append(hops[1:], 0), np.append(0, hops[:-1]))
    assert (hops < 1.5 * beside).all(), f"no f0 for a part of the note at {start:.2f}"


def _assert_harmony_suits(jam, time, hz):
    """Each tone is its chord's root: the key's tonic, or its fifth under the seventh chord."""

    def label(namespace):
        found = [v for start, length, v in rows(jam, namespace) if start <= time < start + length]
        assert len(found) == 1, f"no single {namespace} at {time:.2f}: {found}"
        return found[0].partition(":")

    (root, _, quality), (tonic, _, mode) = label("chord"), label("key_mode")
    assert quality in ("maj", "7") and mode == "major", f"no chord or no key at {time:.2f}"
    for name, above in (root, 0), (tonic, 7 if quality == "7" else 0):
        semitones = 12 * np.log2(hz / 440) + 9 - mir_eval.chord.pitch_class_to_semitone(name)
        # Symbols move by whole steps, and Wow takes a note a little further from them.
        assert abs((semitones - above + 6) % 12 - 6) < 0.7, f"{name} does not suit {hz:.1f} Hz"


def _steady_tones(y, sr):
    """List the times, 10 ms apart, around which one loud tone holds for 100 ms, and its Hz."""
    y, hop = np.atleast_2d(y)[0], round(0.01 * sr)
    if len(y) < 12 * hop:
        return []
    frames = sliding_window_view(y, 4 * hop)[::hop]
    levels = frames.reshape(len(frames), 4, hop).std(axis=2)
    power = np.abs(np.fft.rfft(frames * np.hanning(4 * hop), 8192)) ** 2
    frequencies = np.fft.rfftfreq(8192, 1 / sr)
    hz = np.maximum(frequencies[power.argmax(axis=1)], 1)
    near_peak = (power * (np.abs(frequencies - hz[:, None]) < 50)).sum(axis=1)
    is_loud = levels.min(axis=1) > max(levels.max() / 5, SILENCE)
    is_tone = is_loud & (near_peak > 0.6 * power.sum(axis=1)) & (hz > 60) & (hz < 2000)
    return [
        ((index + 2) * hop / sr, hz[index])
        for index in range(3, len(frames) - 3)
        if is_tone[index - 3 : index + 4].all()
        and _cents(hz[index - 3 : index + 4], hz[index]).max() < 50
    ]


def _spectrum(y, sr, start, end):
    span = np.atleast_2d(y)[0, round(start * sr) : round(end * sr)]
    return np.abs(np.fft.rfft(span * np.hanning(len(span)), N_FFT))


def _cents(hz, reference_hz):
    return np.abs(1200 * np.log2(np.maximum(hz, 1e-9) / reference_hz))


def _steps(jam):
    return [(step["transformer"]["__class__"], step) for step in jam.sandbox.muda.history]


def _spread(y, channels):
    return y if channels is None else np.outer(np.linspace(1, 0.5, channels), y)
