"""Turn the JAMS 0.0.1 layout, which has one list per task and no namespaces, into today's."""

from typing import Any

import jams

from muda2.errors import InputError

_NAMESPACES = {
    "beat": "beat",
    "chord": "chord",
    "genre": "tag_open",
    "key": "key_mode",
    "mood": "tag_open",
    "onset": "onset",
    "segment": "segment_open",
    "tag": "tag_open",
}
# The layout does not say which unit or vocabulary these use.
_AMBIGUOUS_TASKS = ("melody", "note", "pattern", "pitch", "source")
_TASKS = (*_NAMESPACES, *_AMBIGUOUS_TASKS)


def upgrade(document: dict, name: str) -> dict:
    """Convert parsed JSON to today's layout, if it has the old one."""
    if "annotations" in document or document.keys().isdisjoint(_TASKS):
        return document
    try:
        found = [(task, item) for task in document if task in _TASKS for item in document[task]]
        for task, annotation in found:
            if "units are measures" in str(annotation.get("sandbox")).lower():
                raise InputError(
                    f"{name}: its {task} times count bars (measures), not seconds; "
                    "convert them to seconds first"
                )
        return {key: value for key, value in document.items() if key not in _TASKS} | {
            "annotations": [_annotation(task, annotation, name) for task, annotation in found],
            "file_metadata": document["file_metadata"] | {"jams_version": jams.__version__},
        }
    except (AttributeError, KeyError, OverflowError, TypeError) as error:
        raise InputError(f"{name}: is not a well-formed JAMS 0.0.1 file ({error!r})") from error


def _annotation(task: str, annotation: dict, name: str) -> dict:
    rows = annotation.get("data", [])
    if task in _AMBIGUOUS_TASKS or any("secondary_value" in row.get("label", ()) for row in rows):
        raise InputError(
            f"{name}: JAMS 0.0.1 does not say what the values of its {task} annotation mean; "
            "write them as a table and import that with a layout"
        )
    return annotation | {"namespace": _NAMESPACES[task], "data": list(map(_observation, rows))}


def _observation(row: dict) -> dict[str, Any]:
    label = row.get("label", {})
    if "start" in row or "end" in row:
        time, duration = row["start"]["value"], row["end"]["value"] - row["start"]["value"]
    elif "time" in row:
        time, duration = row["time"]["value"], 0.0
    else:  # A label of the whole track.
        time, duration, label = 0.0, 0.0, label or row
    return {
        "time": time,
        "duration": duration,
        "value": label.get("value"),
        "confidence": label.get("confidence"),
    }
