from .convert import annotation_from_table as annotation_from_table
from .convert import from_jams as from_jams
from .convert import table_from_annotation as table_from_annotation
from .convert import to_jams as to_jams
from .convert import to_sandbox as to_sandbox
from .documents import build_object as build_object
from .documents import fields_of as fields_of
from .loading import load_labels as load_labels
