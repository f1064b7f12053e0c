"""Tag the sounds that a deformer mixes in."""

from collections.abc import Iterable
from pathlib import PurePath

import jams

from muda2.core.parameters import Data

# A text, or True for the stem of the sound's file.
TAG = Data(None, {"type": ["string", "boolean"]}, keyword_only=True)


def added_tags(
    tag: str | bool | None, sounds: Iterable[tuple[float, float, str]]
) -> list[jams.Annotation]:
    """One ``tag_open`` annotation of the (time, duration, file name) sounds; none without a tag."""
    if not tag:
        return []
    annotation = jams.Annotation("tag_open", annotation_metadata={"data_source": "added by muda2"})
    for time, duration, name in sounds:
        value = PurePath(name).stem if tag is True else tag
        annotation.append(time=time, duration=duration, value=value, confidence=1.0)
    return [annotation]
