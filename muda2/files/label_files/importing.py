"""Read label files into annotations and JAMS."""

import math
import warnings
from collections.abc import Iterable
from pathlib import Path

import jams

from muda2.errors import ParameterError
from muda2.files.label_files.layout import Layout, parse_layout
from muda2.files.label_files.origin import origin_of
from muda2.files.label_files.table_reader import read_table
from muda2.labels.bulk import collector_paused


@collector_paused()
def read_labels(
    path: str | Path,
    layout: str | Layout,
    *,
    suffix: str | None = None,
    duration: float | None = None,
    warn: bool = True,
) -> list[jams.Annotation]:
    """Read one label file. Every annotation is valid in its namespace.

    Parameters
    ----------
    layout
        A name, such as "beats", or columns, such as "chord:start,end,value".
    suffix
        What `export_labels` ends this file's name with, such as "_f0.csv". By default, its own.
    duration
        The audio's length in seconds, where the last of a list of boundaries ends.
    warn
        Whether to warn of each blemish that was mended. ``sandbox.label_file`` lists them too.
    """
    path, layout = Path(path), parse_layout(layout)
    if duration is not None and not 0 <= duration < math.inf:
        raise ParameterError(f"duration must be a number of seconds, not {duration}")
    suffix = path.suffix if suffix is None else suffix
    if layout.is_midi:
        from muda2.files.label_files.midi_reader import read_midi

        return read_midi(path, layout, suffix)
    annotations = read_table(path, layout, suffix, duration)
    for blemish in origin_of(annotations[-1]).blemishes if warn else ():
        warnings.warn(f"{path}: {blemish}", stacklevel=3)
    return annotations


def import_labels(
    paths: str | Path | Iterable[str | Path], layout: str | Layout, *, duration: float | None = None
) -> jams.JAMS:
    """Read the label files of one recording, all in one layout, as a valid JAMS.

    Parameters
    ----------
    duration
        The audio's length in seconds. Without it, the JAMS lasts until its last label ends.
    """
    jam = jams.JAMS()
    for path in [paths] if isinstance(paths, str | Path) else paths:
        jam.annotations.extend(read_labels(path, layout, duration=duration))
    if duration is None:
        ends = (row.time + row.duration for annotation in jam.annotations for row in annotation)
        duration = max(ends, default=0.0)
        jam.sandbox.duration_from_labels = True  # So it is no evidence of the audio's length.
    jam.file_metadata.duration = float(duration)
    return jam
