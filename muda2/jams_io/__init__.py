"""The edge to jams: JAMS objects and files become a `Recording` here, and the other way round.

Both pass through a *document*: a JAMS as plain dicts, with each annotation's ``data`` as four
lists. Schemas are checked on documents.

These names are imported on first use, so that plain arrays never wait for jams.
"""

lazy from jams import JAMS as JAMS
lazy from jams import Annotation as Annotation
lazy from jams import FileMetadata as FileMetadata
lazy from jams import Sandbox as Sandbox

lazy from .convert import annotation_from_table as annotation_from_table
lazy from .convert import build_jams as build_jams
lazy from .convert import from_jams as from_jams
lazy from .convert import table_from_annotation as table_from_annotation
lazy from .convert import to_jams as to_jams
lazy from .convert import to_sandbox as to_sandbox
lazy from .documents import build_object as build_object
lazy from .documents import fields_of as fields_of
lazy from .faults import known_namespaces as known_namespaces
lazy from .faults import row_faults as row_faults
lazy from .loading import load_labels as load_labels
