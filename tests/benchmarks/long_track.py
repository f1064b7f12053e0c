"""Peak memory of a process that shifts and stretches ten minutes of stereo at 44.1 kHz."""

import tempfile
from pathlib import Path

import numpy as np
import soundfile
from processes import augmented

SR = 44100

with tempfile.TemporaryDirectory() as name:
    audio = Path(name, "long.flac")
    soundfile.write(audio, np.random.default_rng(0).normal(0, 0.1, (600 * SR, 2)), SR)
    recipe = "[PitchShift: {n_semitones: 2}, TimeStretch: {rate: 0.8}]"
    seconds, megabytes = augmented(Path(name), audio, recipe)
    print(f"{seconds:.1f} s, {megabytes:.0f} MB")
