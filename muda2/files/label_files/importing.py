"""Read label files as label tables, or as a JAMS."""

import math
import warnings
from pathlib import Path

from muda2 import jams_io
from muda2.arguments import AnyPath, Paths, as_list
from muda2.errors import ParameterError
from muda2.files.label_files.cells import TextFile
from muda2.files.label_files.columns import read_lines
from muda2.files.label_files.file_info import LabelFileInfo
from muda2.files.label_files.layout import Layout, parse_layout
from muda2.files.label_files.text_reader import read_text_labels
from muda2.labels.performance import contours_last
from muda2.labels.table import LabelTable, last_end
lazy from muda2.files.label_files.midi_reader import read_midi_labels


def import_labels(
    paths: Paths, layout: str | Layout, *, duration: float | None = None
) -> jams_io.JAMS:
    """Read the label files of one recording, all in one layout, as a valid JAMS.

    Parameters
    ----------
    paths
        A text or MIDI file, or several.
    layout
        A name, such as "beats" or "midi", or columns, such as "chord:start,end,value".
    duration
        The audio's length in seconds. Without it, the JAMS lasts until its last label ends.

    Returns
    -------
    jams.JAMS
        With an annotation for each column of values, or each instrument of a MIDI file.

    Examples
    --------
    >>> from pathlib import Path
    >>> _ = Path("take.lab").write_text("0.0 1.5 N\\n1.5 4.0 E:min\\n")
    >>> jam = import_labels("take.lab", "chords")
    >>> [row.value for row in jam.annotations[0]], jam.file_metadata.duration
    (['N', 'E:min'], 4.0)
    """
    tables = contours_last(
        [table for path in as_list(paths) for table in read_labels(path, layout, duration=duration)]
    )
    sandbox = {}
    if duration is None:
        duration = last_end(tables)
        sandbox["duration_from_labels"] = True  # So it is no evidence of the audio's length.
    metadata = {"file_metadata": {"duration": float(duration)}, "sandbox": sandbox}
    return jams_io.build_jams(metadata, tables)


def read_labels(
    path: AnyPath,
    layout: str | Layout,
    *,
    suffix: str | None = None,
    duration: float | None = None,
    warn: bool = True,
) -> list[LabelTable]:
    """Read one label file. Every table is valid in its namespace.

    Parameters
    ----------
    suffix
        What an export ends this file's name with, such as "_f0.csv". By default, its own.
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
        tables = read_midi_labels(path, layout, suffix)
    else:
        file = TextFile(path, read_lines(path), layout, LabelFileInfo(layout.text, suffix))
        tables = read_text_labels(file, duration)
        for blemish in file.info.blemishes if warn else ():
            warnings.warn(f"{path}: {blemish}", stacklevel=2)
    return [table.with_marks(stem=layout.stem or None) for table in tables]
