"""Read MedleyDB as it is published: each track's mix, its metadata and its stems' activations.

A track's files are found by its name, in whichever folders they lie below the root.
"""

import logging
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from muda2.corpus.inputs.source import Source
from muda2.errors import InputError, ParameterError
from muda2.files.folders import files_under
from muda2.files.yaml_reader import parse_yaml
from muda2.study.clips import TimedTag

log = logging.getLogger("muda2")

ACTIVE_CONFIDENCE = 0.5


def read_medleydb(
    root: Path, sources: Sequence[Source]
) -> Iterator[tuple[Source, list[TimedTag], str, str]]:
    """Yield the mix, timed tags, artist and name of each track that has activations."""
    metadata = _by_track(root, "_METADATA.yaml")
    activations = _by_track(root, "_ACTIVATION_CONF.lab")
    activations |= _by_track(root, "_ACTIVATION_CONF_v2.lab")
    mixes = {_key(s.audio.stem[:-4]): s for s in sources if s.audio.stem.upper().endswith("_MIX")}
    complete = [key for key in mixes if key in metadata and key in activations]
    if not complete:
        raise InputError(
            f"{root}: no track has all of NAME_MIX.wav, NAME_METADATA.yaml and "
            "NAME_ACTIVATION_CONF.lab; give the folder that holds both Audio and Annotations"
        )
    if lacking := [mix.name for key, mix in mixes.items() if key not in complete]:
        log.warning("%d tracks lack labels and are left out, such as %s", len(lacking), lacking[0])
    for key in complete:
        artist, instruments = _read_metadata(metadata[key])
        yield mixes[key], _read_activations(activations[key], instruments), artist, key


def _by_track(root: Path, ending: str) -> dict[str, Path]:
    paths = [path for path in files_under(root) if path.name.endswith(ending)]
    return {_key(path.name.removesuffix(ending)): path for path in paths}


def _key(track: str) -> str:
    """Normalize a track's name; the first release has stray hyphens and brackets in some."""
    return re.sub(r"\(.*\)|[\W_]", "", track).casefold()


def _read_metadata(path: Path) -> tuple[str, dict[str, list[str]]]:
    """Read the artist and each stem's instruments; later releases list several for some."""
    try:
        track = parse_yaml(path.read_bytes())
        stems = {key: np.ravel(stem["instrument"]).tolist() for key, stem in track["stems"].items()}
        return str(track["artist"]), stems
    except (ParameterError, KeyError, TypeError, AttributeError) as error:
        raise InputError(
            f"{path}: must name the artist and each stem's instrument: {error}"
        ) from None


def _read_activations(path: Path, instruments: dict[str, list[str]]) -> list[TimedTag]:
    tags = []
    try:
        table = pd.read_csv(path, index_col="time", dtype=float)
        edges_s = np.append(table.index, table.index[-1])
        for stem, confidence in table.items():
            changes = np.diff(confidence >= ACTIVE_CONFIDENCE, prepend=False, append=False)
            for start, end in edges_s[changes].reshape(-1, 2).tolist():
                tags += [(start, end - start, name) for name in instruments[stem] if end > start]
    except (ValueError, KeyError, IndexError) as error:
        raise InputError(
            f"{path}: must have the columns time, S01, S02... of its metadata's stems: {error}"
        ) from None
    return tags
