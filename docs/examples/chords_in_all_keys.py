"""Train a chord recognizer on songs in three keys, and test it in all twelve.

It is trained twice for the same number of steps: on the songs as they are, and with the recipe
``all-keys``. The test songs are synthesized in their own keys; muda2 shifts none of them.

    python chords_in_all_keys.py [--epochs 30] [--seed 0]
"""

import argparse
import tempfile
from pathlib import Path

import jams
import numpy as np
import soundfile
import torch
from torch.utils.data import DataLoader

import muda2
from muda2.training import AugmentedDataset

SR, N_FFT, HOP = 11025, 4096, 1024
SONG_S, EXCERPT_S = 16, 6
ROOTS = ["C", "Db", "D", "Eb", "E", "F", "F#", "G", "Ab", "A", "Bb", "B"]
TRAINING_KEYS = ["C", "F", "G"]
DEGREES = [(0, "maj"), (2, "min"), (4, "min"), (5, "maj"), (7, "maj"), (9, "min")]
MAJOR_SCALE = np.array([0, 2, 4, 5, 7, 9, 11])
N_CLASSES = 25  # the vocabulary "majmin": N, 12 major and 12 minor chords

# Sums the spectrum into one band for each note from C2 to B6.
NOTES = np.arange(36, 96)
BIN_NOTES = 69 + 12 * np.log2(np.fft.rfftfreq(N_FFT, 1 / SR).clip(1) / 440)
BANDS = torch.tensor((1 - abs(BIN_NOTES[:, None] - NOTES)).clip(0), dtype=torch.float32)


def pluck(note, n_samples, brightness):
    t = np.arange(n_samples, dtype=np.float32) / SR
    hz = 440 * 2 ** ((float(note) - 69) / 12)
    partials = sum(brightness**k * np.sin(2 * np.pi * hz * k * t) for k in range(1, 6))
    return partials * np.exp(-2 * t) * np.minimum(1, t / 0.01)


def write_song(path, key, rng):
    """Random chords of a major key, in random voicings, under a melody."""
    y, chords = rng.normal(0, 0.05, SONG_S * SR), jams.Annotation("chord")
    tonic, brightness = ROOTS.index(key), rng.uniform(0.4, 0.8)
    length = 2 * int(rng.uniform(0.4, 0.7) * SR)
    for start in range(0, len(y), length):
        degree, quality = DEGREES[rng.integers(len(DEGREES))]
        root, span = (tonic + degree) % 12, y[start : start + length]
        triad = root + np.array([0, 4 if quality == "maj" else 3, 7])
        lowest = rng.integers(52, 64)
        for note in [36 + root, *(lowest + (triad - lowest) % 12)]:
            span += pluck(note, len(span), brightness)
        for half in np.array_split(span, 2):
            half += pluck(72 + (tonic + rng.choice(MAJOR_SCALE)) % 12, len(half), brightness)
        chords.append(time=start / SR, duration=len(span) / SR, value=f"{ROOTS[root]}:{quality}")
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, 0.5 * y / abs(y).max(), SR)
    jam = jams.JAMS(annotations=[chords], file_metadata={"duration": SONG_S})
    jam.save(str(path.with_suffix(".jams")))


def spectra_and_chords(jam):
    """An item: (frames, bands) features, and the chord of each frame."""
    y, sr = muda2.get_audio(jam)
    chords = muda2.to_frames(jam, "chord", frame_rate=sr / HOP, vocabulary="majmin")
    window = torch.hann_window(N_FFT)
    spectrum = torch.stft(torch.from_numpy(y), N_FFT, HOP, window=window, return_complex=True)
    bands = torch.log1p(spectrum.abs().T @ BANDS)[: len(chords)]
    return bands - bands.mean(dim=1, keepdim=True), chords


def train(folder, recipe, n_epochs, seed):
    torch.manual_seed(seed)
    dataset = AugmentedDataset(
        folder, recipe, seed=seed, duration=EXCERPT_S, transform=spectra_and_chords
    )
    loader = DataLoader(dataset, batch_size=4, shuffle=True, num_workers=2, persistent_workers=True)
    model = torch.nn.Sequential(
        torch.nn.Linear(len(NOTES), 64), torch.nn.ReLU(), torch.nn.Linear(64, N_CLASSES)
    )
    optimizer = torch.optim.Adam(model.parameters(), lr=0.01)
    for epoch in range(n_epochs):
        dataset.set_epoch(epoch)
        for bands, chords in loader:
            loss = torch.nn.functional.cross_entropy(model(bands).mT, chords, ignore_index=-1)
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
    return model


def accuracy(model, folders):
    """The share of frames with the right chord."""
    songs = AugmentedDataset(folders, None, transform=spectra_and_chords)
    right = [model(bands).argmax(dim=1).numpy() == chords for bands, chords in songs]
    return np.concatenate(right).mean()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--epochs", type=int, default=30)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    rng = np.random.default_rng(arguments.seed)
    with tempfile.TemporaryDirectory() as name:
        training, test = Path(name, "training"), Path(name, "test")
        for key in TRAINING_KEYS:
            for number in range(8):
                write_song(training / key / f"{number}.wav", key, rng)
        for key in ROOTS:
            for number in range(3):
                write_song(test / key / f"{number}.wav", key, rng)
        seen = [test / key for key in TRAINING_KEYS]
        unseen = [test / key for key in ROOTS if key not in TRAINING_KEYS]
        print("| Recipe | C, F and G | The other nine keys | All twelve |\n|---|---|---|---|")
        for recipe in (None, "all-keys"):
            model = train(training, recipe, arguments.epochs, arguments.seed)
            scores = [f"{accuracy(model, keys):.1%}" for keys in (seen, unseen, test)]
            print(f"| {recipe or 'none'} | {' | '.join(scores)} |")


if __name__ == "__main__":
    main()
