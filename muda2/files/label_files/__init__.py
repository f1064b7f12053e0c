"""Label files as data sets ship them: text, MIDI and corpus-level tags.

Neither suffix nor shape says what a column means, so the caller names the layout. A tag, key or
tempo of the whole track has time 0 and duration 0. Unvoiced f0 is 0, or negative, in Hz and 0 in
MIDI numbers.
"""

from .corpus_tags import TaggedFile as TaggedFile
from .corpus_tags import folder_tags as folder_tags
from .corpus_tags import irmas_tags as irmas_tags
from .corpus_tags import pitched_tags as pitched_tags
from .corpus_tags import read_tag_table as read_tag_table
from .corpus_tags import tag_annotation as tag_annotation
from .corpus_tags import tag_table_of as tag_table_of
from .exporting import EXPORT_KINDS as EXPORT_KINDS
from .exporting import export_labels as export_labels
from .exporting import export_tables as export_tables
from .exporting import write_labels as write_labels
from .guessing import LABEL_SUFFIXES as LABEL_SUFFIXES
from .guessing import guess_layouts as guess_layouts
from .importing import import_labels as import_labels
from .importing import read_labels as read_labels
from .layout import NAMED_LAYOUTS as NAMED_LAYOUTS
from .layout import Layout as Layout
from .layout import parse_layout as parse_layout
