"""The readers and writers, wrapped to take and give jams objects, which jams itself can judge."""

from muda2.files import label_files
from muda2.jams_io import annotation_from_table, table_from_annotation
from muda2.jams_io.convert import build_jams, table_from_document
from muda2.jams_io.documents import to_document
from muda2.jams_io.reader import read_document
from muda2.jams_io.writer import encode_document


def read_annotations(path, layout, **options):
    return list(map(annotation_from_table, label_files.read_labels(path, layout, **options)))


def write_annotations(annotations, layout, **options):
    tables = list(map(table_from_annotation, annotations))
    return label_files.write_labels(tables, layout, **options)


def jams_bytes(jam, compress=False):
    return encode_document(to_document(jam), compress)


def read_jams(path):
    """Read a file as muda2 does, with none of the marks that loading adds."""
    document = read_document(path)
    tables = map(table_from_document, document["annotations"])
    return build_jams(document | {"annotations": []}, tables)
