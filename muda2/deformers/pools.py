"""For the deformers that add recorded sound: pick a file and an excerpt of it, and tag it."""

import logging
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from pathlib import Path, PurePath

import numpy as np

from muda2.core.parameters import Data
from muda2.dsp import Samples
from muda2.errors import InputError
from muda2.files.assets import Asset, duration_of, read_asset
from muda2.labels import LabelTable
from muda2.model import AudioShape

# A stretch under this level is silence.
AUDIBLE_RMS = 10 ** (-66 / 20)
_TRIES = 8
_CELLS = 8

# A text, or True for the name of the sound's file, without its suffix.
TAG = Data(None, {"type": ["string", "boolean"]})


def pick[Used](pool: Sequence[Path], rng: np.random.Generator, use: Callable[[Path], Used]) -> Used:
    """Use a random file of a pool. One that cannot be used is passed over, with one note."""
    first, errors = int(rng.integers(len(pool))), []
    for turn in range(len(pool)):
        try:
            used = use(pool[(first + turn) % len(pool)])
        except InputError as error:
            errors.append(error)
            continue
        for passed in errors:
            note_once(str(passed))
        return used
    raise errors[0]


@lru_cache(maxsize=4096)
def note_once(cause: str) -> None:
    logging.getLogger("muda2").warning("passing over %s", cause)


def pick_excerpt(
    pool: Sequence[Path], shape: AudioShape, rng: np.random.Generator
) -> tuple[Asset, float]:
    """Pick a file, and the second at which an excerpt as long as `shape` starts in it."""
    return pick(pool, rng, lambda path: audible_excerpt(path, shape, rng))


def audible_excerpt(path: Path, shape: AudioShape, rng: np.random.Generator) -> tuple[Asset, float]:
    """Find an excerpt of which at least half is audible, or else the best that the file has."""
    best, best_score = 0, (0, 0.0)
    once = shape.with_length(min(shape.n_samples, duration_of(path) * shape.sr))
    for start in _starts(path, shape, rng):
        score = _audibility(read_excerpt(path, once, start / shape.sr))
        if score > best_score:
            best, best_score = start, score
        if 2 * score[0] >= _CELLS:
            break
    if not best_score[1]:
        raise InputError(f"{path}: it holds only silence")
    start_s = best / shape.sr
    loops = duration_of(path) < shape.duration
    return Asset.of(path, 0 if loops else start_s, start_s + shape.duration), start_s


def read_excerpt(path: Path, shape: AudioShape, start_s: float) -> Samples:
    """Read as many samples as `shape` has, with its channels or in mono; a short file loops."""
    start = round(start_s * shape.sr)
    return read_asset(path, shape.sr, start, shape.n_samples, channels=shape.channels)


def tag_sounds(
    tag: str | bool | None, sounds: list[tuple[float, float, Asset]]
) -> list[LabelTable]:
    """Label each (time, duration, file) in one ``tag_open`` table; without a tag, give none."""
    if not tag:
        return []
    times, durations = [sound[0] for sound in sounds], [sound[1] for sound in sounds]
    values = [PurePath(file.name).stem if tag is True else tag for _, _, file in sounds]
    metadata = {"annotation_metadata": {"data_source": "added by muda2"}}
    columns = times, durations, values, np.ones(len(sounds))
    return [LabelTable.from_columns("tag_open", *columns, metadata=metadata)]


def _starts(path: Path, shape: AudioShape, rng: np.random.Generator) -> Iterator[int]:
    """Yield random starts, then all of the file from a random place on."""
    length = max(1, int(duration_of(path) * shape.sr))
    if length < shape.n_samples:  # It loops, so every excerpt holds the same sound.
        yield int(rng.integers(length))
        return
    room = length - shape.n_samples + 1
    yield from rng.integers(room, size=_TRIES).tolist()
    starts = [*range(0, room, max(shape.n_samples // 2, shape.sr // 20)), room - 1]
    yield from np.roll(starts, rng.integers(len(starts))).tolist()


def _audibility(excerpt: Samples) -> tuple[int, float]:
    """Count the excerpt's audible cells, and measure its power."""
    channels = np.atleast_2d(excerpt)
    if channels.shape[1] < _CELLS:
        channels = np.repeat(channels, _CELLS, axis=1)
    length = channels.shape[1] // _CELLS
    cells = channels[:, : length * _CELLS].reshape(len(channels), _CELLS, length)
    powers = np.einsum("csn,csn->s", cells, cells) / (length * len(channels))
    return int((powers > AUDIBLE_RMS**2).sum()), float(powers.sum())
