"""Feed a torch DataLoader with augmented excerpts and their piano rolls.

    python data_loader.py FOLDER [--workers 2] [--seed 0]

FOLDER holds recordings, each beside a JAMS with ``note_midi`` labels.
"""

import argparse

from torch.utils.data import DataLoader

import muda2
from muda2.deformers import ColoredNoise, PitchShift, TimeStretch
from muda2.training import AugmentedDataset

SR, HOP = 16000, 160
RECIPE = [
    PitchShift(n_semitones=[-2, -1, 0, 1, 2]),
    TimeStretch(rate=muda2.LogUniform(0.8, 1.25)),
    muda2.Maybe(ColoredNoise(snr_db=muda2.Uniform(20, 40))),
]


def to_example(jam):
    """At the top of the module, so that a spawned worker can import it."""
    return {
        "audio": muda2.get_audio(jam)[0],
        "notes": muda2.to_frames(jam, "note_midi", frame_rate=SR / HOP),
        "onsets": muda2.to_frames(jam, "note_midi", frame_rate=SR / HOP, form="onsets"),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder")
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--seed", type=int)
    options = parser.parse_args()
    dataset = AugmentedDataset(
        options.folder,
        RECIPE,
        seed=options.seed,
        duration=2,
        sr=SR,
        mono=True,
        transform=to_example,
    )
    loader = DataLoader(dataset, batch_size=4, num_workers=options.workers)
    for epoch in range(2):
        dataset.set_epoch(epoch)
        for batch in loader:
            shapes = ", ".join(f"{name} {tuple(tensor.shape)}" for name, tensor in batch.items())
            print(f"epoch {epoch}: {shapes}; level {batch['audio'].std():.6f}")


if __name__ == "__main__":
    main()
