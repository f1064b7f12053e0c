"""What a 5 s excerpt of 10 minutes with 100,000 observations costs, against a 5 s file.

The short file is the long one's first five seconds, labels and all. Run: python excerpts.py
"""

import tempfile
import time
from pathlib import Path

import jams
import numpy as np
import soundfile

import muda2
from muda2.deformers import ColoredNoise, PitchShift, TimeStretch
from muda2.training import AugmentedDataset

SR, EXCERPT_S, LONG_S = 44100, 5, 600
ROWS_PER_S = {"pitch_hz": 160, "note_midi": 4, "beat": 2, "chord": 2 / 3}
VALUES = {"pitch_hz": 220.0, "note_midi": 57, "beat": 1, "chord": "A:min"}
RECIPES = {
    "none": None,
    "pitch": PitchShift(muda2.Uniform(-2, 2)),
    "pitch, stretch, noise": [
        PitchShift(muda2.Uniform(-2, 2)),
        TimeStretch(muda2.LogUniform(0.8, 1.25)),
        ColoredNoise(),
    ],
}


def write(path, seconds):
    t = np.arange(seconds * SR) / SR
    y = 0.2 * np.sin(2 * np.pi * 220 * t) + np.random.default_rng(0).normal(0, 0.02, len(t))
    soundfile.write(path, y, SR)
    jam = jams.JAMS(file_metadata={"duration": seconds})
    for namespace, rate in ROWS_PER_S.items():
        annotation = jams.Annotation(namespace)
        length = 1 / rate if namespace in ("note_midi", "chord") else 0
        for row in range(round(seconds * rate)):
            annotation.append(time=row / rate, duration=length, value=VALUES[namespace])
        jam.annotations.append(annotation)
    path.with_suffix(".jams").write_text(jam.dumps())


def median_ms(dataset):
    """For each item, taken in turns so that both meet the same machine."""
    times = np.zeros((200, len(dataset)))
    for turn, index in np.ndindex(times.shape):
        start = time.process_time()
        dataset[index]
        times[turn, index] = time.process_time() - start
    return 1000 * np.median(times, axis=0)


def main():
    print("| Format | Recipe | 5 s file, ms | 10-minute file, ms | Ratio |\n|---|---|---|---|---|")
    for format in ("flac", "mp3"):
        with tempfile.TemporaryDirectory() as folder:
            files = [Path(folder, f"{name}.{format}") for name in ("short", "long")]
            for path, seconds in zip(files, (EXCERPT_S, LONG_S), strict=True):
                write(path, seconds)
            for name, recipe in RECIPES.items():
                short, long = median_ms(AugmentedDataset(files, recipe, duration=EXCERPT_S))
                print(f"| {format} | {name} | {short:.1f} | {long:.1f} | {long / short:.2f} |")


if __name__ == "__main__":
    main()
