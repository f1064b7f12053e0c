"""An exported MIDI file sounds as the augmented audio does, when FluidSynth plays both."""

import struct
import subprocess
from functools import cache

import librosa
import numpy as np
import pytest
import soundfile
from performances import exported, timed

import muda2
from muda2 import deformers as d

SR, HOP = 22050, 32
LENGTH_S = 24
PIECES = {
    "asap_schumann_kreisleriana3_performance": "control_change",
    "freedoom_dm24": "pitchwheel",
}
STEPS = {
    "shift of 2": d.PitchShift(2),
    "shift of 0.3": d.PitchShift(0.3),
    "warp": d.TimeWarp(0.15, 4),
    "crop": d.Crop(7.3, 12),
}


def sound_font():
    """Build a font that plays one plucked tone for every key and program, and no drums.

    A real font's samples are each tuned differently by some cents, so that its keys are not
    evenly spaced; and its drums would be shifted in the audio, and rightly not in the file.
    """

    def chunk(name, *bodies):
        return name + struct.pack("<I", sum(map(len, bodies))) + b"".join(bodies)

    def rows(name, form, *values):
        return chunk(name, *(struct.pack(f"<{form}", *row) for row in values))

    wave = sum(np.sin(k * 2 * np.pi * np.arange(1046) / 100) / k for k in (1, 2, 3))
    presets = [(b"tone", n, 0, n, 0, 0, 0) for n in range(129)]
    # It loops, and decays over 8 s to nothing; a release takes 0.1 s.
    settings = [(36, 3600), (37, 1000), (38, -3986), (54, 1), (53, 0), (0, 0)]
    layout = (
        rows(b"phdr", "20s3H3I", *presets),
        rows(b"pbag", "2H", *((n, 0) for n in range(129))),
        chunk(b"pmod", bytes(10)),
        rows(b"pgen", "2H", *[(41, 0)] * 128, (0, 0)),
        rows(b"inst", "20sH", (b"tone", 0), (b"end", 1)),
        rows(b"ibag", "2H", (0, 0), (len(settings) - 1, 0)),
        chunk(b"imod", bytes(10)),
        rows(b"igen", "Hh", *settings),
        rows(
            b"shdr",
            "20s5I2B2H",
            (b"tone", 0, 1000, 100, 900, 44000, 69, 0, 0, 1),
            (b"end", *[0] * 9),
        ),
    )
    return chunk(
        b"RIFF",
        b"sfbk",
        chunk(b"LIST", b"INFO", rows(b"ifil", "2H", (2, 1))),
        chunk(b"LIST", b"sdta", chunk(b"smpl", (wave * 15000).astype("<i2").tobytes())),
        chunk(b"LIST", b"pdta", *layout),
    )


def render(synth, content, folder):
    (folder / "a.mid").write_bytes(content)
    (folder / "a.sf2").write_bytes(sound_font())
    options = f"-ni -q -R 0 -C 0 -r {SR} -O float -o synth.default-soundfont= -F a.wav a.sf2 a.mid"
    subprocess.run([synth, *options.split()], cwd=folder, check=True, capture_output=True)
    return soundfile.read(folder / "a.wav", dtype="float32")[0].mean(1)


def best_lag(first, second, most):
    """Find by how many places `first` is later than `second`, to a fraction of one."""
    lags = np.arange(-most, most + 1)
    scores = np.array([(first * np.roll(second, lag, 0)).sum() for lag in lags])
    at = scores[1:-1].argmax() + 1
    before, peak, after = scores[at - 1 : at + 2]
    return lags[at] + (before - after) / (2 * (before - 2 * peak + after))


def lags_ms(first, second):
    """Compare the onsets of each 2 s."""
    spectra = (np.abs(librosa.stft(y, n_fft=512, hop_length=HOP)) ** 0.5 for y in (first, second))
    rises = [np.maximum(each[:, 4:] - each[:, :-4], 0).T for each in spectra]
    n = 2 * SR // HOP
    blocks = [[each[at : at + n] for each in rises] for at in range(0, len(rises[0]) - n, n)]
    return np.array([best_lag(*pair, 40) for pair in blocks if pair[1].any()]) * HOP / SR * 1000


def lags_cents(first, second):
    """Compare the partials of each 2 s, frame by frame. Upper ones are the sharpest in cents."""
    hz, bins = 400 * 2 ** (np.arange(4000) / 1200), np.fft.rfftfreq(16384, 1 / SR)
    spectra = (
        librosa.stft(y, n_fft=16384, win_length=2048, hop_length=1024) for y in (first, second)
    )
    scaled = [np.array([np.interp(hz, bins, frame) for frame in np.abs(s.T)]) for s in spectra]
    n = 2 * SR // 1024
    blocks = [[each[at : at + n].T for each in scaled] for at in range(0, len(scaled[0]) - n, n)]
    return np.array([best_lag(*pair, 60) for pair in blocks if pair[1].any()])


@pytest.fixture(scope="module")
def source(data, program, tmp_path_factory):
    synth, folder = program("fluidsynth"), tmp_path_factory.mktemp("rendered")

    @cache
    def source(name):
        path = data / "midi" / f"{name}.mid"
        y = render(synth, path.read_bytes(), folder)
        jam = muda2.import_labels(path, "midi", duration=len(y) / SR)
        return d.Crop(0, LENGTH_S).sample(muda2.jam_pack(jam, _audio={"y": y, "sr": SR}))

    return source


@pytest.mark.parametrize("step", STEPS)
@pytest.mark.parametrize("name", PIECES)
def test_the_export_sounds_as_the_output(source, program, tmp_path, name, step):
    out = STEPS[step].sample(source(name), seed=0)
    y, content = muda2.get_audio(out)[0], exported(out)
    assert timed(content, PIECES[name])
    played = render(program("fluidsynth"), content, tmp_path)[: len(y)]
    assert np.abs(lags_ms(played, y)).max() < 10
    assert np.abs(lags_cents(played, y)).max() < 5
