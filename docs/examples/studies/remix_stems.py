"""Mix subsets of MedleyDB stems, labelled by the stems' energy, in MedleyDB's own layout.

    python remix_stems.py STEMS OUT [--mixes N]

STEMS holds <song>/stems/<number>_<instrument>.ogg. In whole mixes the drums and the bass never
stop, so that a guess without listening is hard to beat; in subsets, any instrument may be absent.
The activations are computed here and are not MedleyDB's. Each song stands as its own artist.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
import soundfile
import yaml
from scipy.ndimage import uniform_filter1d

HOP = 1024
SMOOTHING_FRAMES = 7
ACTIVE_WITHIN_DB = 20  # of the stem's 95th percentile
MOST_STEMS = 3
EXCERPT_FRAMES = 108  # 5 s at 22,050 Hz


def activation(y: np.ndarray) -> np.ndarray:
    power = np.mean(y[: len(y) // HOP * HOP].reshape(-1, HOP) ** 2, axis=1)
    power = uniform_filter1d(power, SMOOTHING_FRAMES)
    return power > np.percentile(power, 95) * 10 ** (-ACTIVE_WITHIN_DB / 10)


def write_mix(song: str, name: str, stems: list[Path], place: float, out: Path) -> None:
    """An excerpt of the stems at equal loudness, from `place` (0 to 1) in the song."""
    signals, rates = zip(*map(soundfile.read, stems), strict=True)
    signals = [y[: min(map(len, signals))] for y in signals]
    mix = sum(y / np.percentile(np.abs(y), 99) for y in signals)
    keys = [f"S{number:02}" for number in range(1, len(stems) + 1)]
    instruments = [{"instrument": " ".join(stem.stem.split("_")[1:])} for stem in stems]
    metadata = {"artist": song, "stems": dict(zip(keys, instruments, strict=True))}
    table = pd.DataFrame({key: activation(y) for key, y in zip(keys, signals, strict=True)})
    first = int(place * (len(table) - EXCERPT_FRAMES))
    mix, table = mix[first * HOP :][: EXCERPT_FRAMES * HOP], table[first:][:EXCERPT_FRAMES]
    table.index = (np.arange(EXCERPT_FRAMES) + 0.5) * HOP / rates[0]
    if not table.any(axis=None):
        return
    folder = out / name
    folder.mkdir(parents=True, exist_ok=True)
    soundfile.write(folder / f"{name}_MIX.wav", 0.5 * mix / np.abs(mix).max(), rates[0])
    (folder / f"{name}_METADATA.yaml").write_text(yaml.safe_dump(metadata))
    table.astype(float).to_csv(folder / f"{name}_ACTIVATION_CONF.lab", index_label="time")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("stems", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--mixes", type=int, default=30, help="for each song")
    args = parser.parse_args()
    rng = np.random.default_rng(0)
    for folder in sorted(args.stems.glob("*/stems")):
        song, stems = folder.parent.name, sorted(folder.glob("*.ogg"))
        for index in range(args.mixes):
            chosen = rng.choice(len(stems), rng.integers(1, MOST_STEMS + 1), replace=False)
            write_mix(
                song,
                f"{song}_Mix{index}",
                [stems[i] for i in sorted(chosen)],
                rng.random(),
                args.out,
            )


if __name__ == "__main__":
    main()
