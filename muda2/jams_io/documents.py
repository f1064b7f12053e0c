"""Between jams objects and plain dicts, in bulk: jams itself looks up a schema for every field."""

import gc
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from itertools import chain, repeat
from operator import itemgetter
from typing import Any

import jams
from sortedcontainers import SortedKeyList

from muda2.plain_json import ATOMS, deep_copy

Document = dict[str, Any]

# The classes of the parts of a JAMS, by the name of the field that holds one.
CLASSES = {
    "jams": jams.JAMS,
    "file_metadata": jams.FileMetadata,
    "annotation": jams.Annotation,
    "annotation_metadata": jams.AnnotationMetadata,
    "curator": jams.Curator,
    "annotator": jams.JObject,
    "identifiers": jams.Sandbox,
    "sandbox": jams.Sandbox,
}
# These hold whatever a user has put there.
FREE_FORM = frozenset({"annotator", "identifiers", "sandbox"})


def fields_of(part: jams.JObject) -> Document:
    """Copy a jams object's fields into a dict, and those of its own parts likewise."""
    fields = vars(part).copy()
    for name in CLASSES.keys() & fields.keys():
        if isinstance(inner := fields[name], jams.JObject):
            fields[name] = vars(inner).copy() if name in FREE_FORM else fields_of(inner)
    return fields


DEFAULTS = {
    name: fields_of(cls("") if cls is jams.Annotation else cls()) for name, cls in CLASSES.items()
}
del DEFAULTS["jams"]["annotations"], DEFAULTS["annotation"]["data"]


def build_object(name: str, fields: Mapping[str, Any]) -> Any:
    """Build one of the `CLASSES` from a copy of its fields; those left out take their defaults."""
    part = object.__new__(CLASSES[name])
    own = vars(part)
    own.update(DEFAULTS[name], **fields)
    for key, value in own.items():
        if type(value) not in ATOMS:
            is_part = key in CLASSES and type(value) is dict and name not in FREE_FORM
            own[key] = build_object(key, value) if is_part else deep_copy(value)
    return part


def to_document(jam: jams.JAMS) -> Document:
    """Convert a JAMS to a document, which shares its values."""
    return fields_of(jam) | {"annotations": list(map(annotation_document, jam.annotations))}


def annotation_document(annotation: jams.Annotation) -> Any:
    """Convert an annotation to a document; anything else becomes None."""
    if not isinstance(annotation, jams.Annotation):
        return None
    # zip(*rows) would hold an iterator for each row, and so set off the garbage collector.
    cells = list(chain.from_iterable(annotation.data))
    return fields_of(annotation) | {"data": [cells[field::4] for field in range(4)]}


def stored_history(source: jams.JAMS | Document) -> Document:
    """Get the fields of ``sandbox.muda``, which jams reloads as a plain dict."""
    sandbox = source["sandbox"] if isinstance(source, dict) else vars(source.sandbox)
    stored: Any = sandbox.get("muda") if isinstance(sandbox, dict) else None
    fields = stored.__dict__ if isinstance(stored, jams.JObject) else stored
    return fields if isinstance(fields, dict) else {}


def sorted_observations(times: list[float], *cells: Iterable[Any]) -> SortedKeyList:
    """Build ``Annotation.data`` from times in order, and their durations, values and confidences.

    The list is laid out here as sortedcontainers 2 does it, which spares sorting the rows again.
    """
    rows = list(map(tuple.__new__, repeat(jams.Observation), zip(times, *cells, strict=True)))
    data = SortedKeyList(key=itemgetter(0))
    blocks = [slice(start, start + data._load) for start in range(0, len(rows), data._load)]
    data._lists, data._keys = [rows[block] for block in blocks], [times[block] for block in blocks]
    data._maxes, data._len = [keys[-1] for keys in data._keys], len(rows)
    return data


@contextmanager
def collector_paused() -> Iterator[None]:
    """Pause the garbage collector, which would scan rows many times over as they are built."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()
