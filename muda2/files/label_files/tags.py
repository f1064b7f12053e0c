"""Tags of whole tracks that a corpus keeps in the names of its files and folders."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

import jams

from muda2.errors import InputError
from muda2.files.label_files.importing import read_labels
from muda2.labels.bulk import observations

IRMAS_INSTRUMENTS = ("cel", "cla", "flu", "gac", "gel", "org", "pia", "sax", "tru", "vio", "voi")
_PITCHED = re.compile(
    r"[A-G]([#b♯♭]|[ _-]?(sharp|flat))?"
    r"(:\S+|[ _-]?(?i:m|maj|min|major|minor|dim|aug|sus)?\d?)"
)
_CONVINCING = 3


def tag_annotation(tags: Iterable[str]) -> jams.Annotation:
    """A ``tag_open`` annotation whose tags describe the whole track."""
    annotation = jams.Annotation("tag_open")
    annotation.data = observations((0.0, 0.0, tag, None) for tag in dict.fromkeys(tags))
    return annotation


def pitched_tags(tags: set[str]) -> set[str]:
    """Those of a corpus's tags that name chords, keys or notes.

    One alone does not tell: classes may be called A and B, and Cb is also a double bass.
    """
    pitched = set(filter(_PITCHED.fullmatch, tags))
    n_telling = sum(len(tag) > 1 for tag in pitched)
    return pitched if n_telling >= (1 if pitched == tags else _CONVINCING) else set()


def folder_tags(audio: str | Path) -> list[str]:
    """The class of a file in a corpus of class folders: the name of the folder that holds it."""
    return [Path(os.path.abspath(audio)).parent.name]  # noqa: PTH100 (resolve would follow links)


def irmas_tags(audio: str | Path) -> list[str]:
    """The instruments of an IRMAS clip, from the .txt of a test clip or a training clip's name.

    Only a name's first bracket is the instrument: in ``[pia][cla]`` the second is "classical".
    """
    audio = Path(audio)
    listing = audio.with_suffix(".txt")
    if listing.is_file():
        tags = [row.value.lower() for row in read_labels(listing, "tags")[0]]
    else:
        tags = re.findall(r"\[(.*?)\]", audio.name.lower())[:1]
    if not tags or set(tags) - set(IRMAS_INSTRUMENTS):
        raise InputError(
            f"{audio}: names no IRMAS instrument; its first bracket, or each line of "
            f"{listing.name}, must be one of {', '.join(IRMAS_INSTRUMENTS)}"
        )
    return tags
