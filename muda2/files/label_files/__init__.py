"""Label files as data sets ship them: text, MIDI and corpus-level tags.

Neither suffix nor shape says what a column means, so the caller names the layout. A tag, key or
tempo of the whole track has time 0 and duration 0. Unvoiced f0 is 0, or negative, in Hz and 0 in
MIDI numbers.
"""

from muda2.files.label_files.corpus_tags import (
    TaggedFile,
    folder_tags,
    irmas_tags,
    pitched_tags,
    read_tag_table,
    tag_annotation,
    tag_table_of,
)
from muda2.files.label_files.exporting import (
    EXPORT_KINDS,
    export_labels,
    export_tables,
    write_labels,
)
from muda2.files.label_files.guessing import LABEL_SUFFIXES, guess_layouts
from muda2.files.label_files.importing import import_labels, read_labels
from muda2.files.label_files.layout import NAMED_LAYOUTS, Layout, parse_layout

__all__ = [
    "EXPORT_KINDS",
    "LABEL_SUFFIXES",
    "NAMED_LAYOUTS",
    "Layout",
    "TaggedFile",
    "export_labels",
    "export_tables",
    "folder_tags",
    "guess_layouts",
    "import_labels",
    "irmas_tags",
    "parse_layout",
    "pitched_tags",
    "read_labels",
    "read_tag_table",
    "tag_annotation",
    "tag_table_of",
    "write_labels",
]
