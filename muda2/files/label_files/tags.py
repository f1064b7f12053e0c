"""Tags of whole tracks that a corpus keeps in the names of its files and folders."""

import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from muda2 import jams_io
from muda2.errors import InputError
from muda2.files.label_files.importing import read_labels
from muda2.labels import LabelTable
from muda2.labels.spelling import may_name_pitch
from muda2.labels.values import names_pitch

if TYPE_CHECKING:
    import jams

IRMAS_INSTRUMENTS = ("cel", "cla", "flu", "gac", "gel", "org", "pia", "sax", "tru", "vio", "voi")
_CONVINCING = 3


def tag_table_of(tags: Iterable[str]) -> LabelTable:
    """Build a ``tag_open`` table whose tags describe the whole track."""
    tags = list(dict.fromkeys(tags))
    return LabelTable.from_columns("tag_open", [0] * len(tags), [0] * len(tags), tags)


def tag_annotation(tags: Iterable[str]) -> "jams.Annotation":
    """Build an annotation whose tags describe the whole track.

    Parameters
    ----------
    tags
        Any text. A repeated tag counts once.

    Returns
    -------
    jams.Annotation
        In the namespace ``tag_open``, with time 0 and duration 0 in each row.

    Examples
    --------
    >>> [row.value for row in tag_annotation(["piano", "voice"])]
    ['piano', 'voice']
    """
    return jams_io.annotation_from_table(tag_table_of(tags))


def pitched_tags(tags: set[str]) -> set[str]:
    """Those of a corpus's tags that name chords, keys or notes.

    One alone does not tell: classes may be called A and B, and Cb is also a double bass.
    """
    pitched = {tag for tag in tags if names_pitch(tag) or may_name_pitch(tag)}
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
        tags = [tag.lower() for tag in read_labels(listing, "tags")[0].values]
    else:
        tags = re.findall(r"\[(.*?)\]", audio.name.lower())[:1]
    if not tags or set(tags) - set(IRMAS_INSTRUMENTS):
        raise InputError(
            f"{audio}: names no IRMAS instrument; its first bracket, or each line of "
            f"{listing.name}, must be one of {', '.join(IRMAS_INSTRUMENTS)}"
        )
    return tags
