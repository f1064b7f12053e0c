"""The layout of a label file: ``NAME[:OPTIONS]`` or ``NAMESPACE:COLUMNS[:OPTIONS]``.

A layout needs no quotes in a shell, unless a column's or a stem's name has a space.
"""

import difflib
import math
import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any
from urllib.parse import quote, unquote

from muda2 import jams_io
from muda2.errors import ParameterError

NAMED_LAYOUTS = {
    "lab": "chord:start,end,value",
    "chords": "chord:start,end,value",
    "keys": "key_mode:start,end,value",
    "segments": "segment_open:start,end,value",
    "boundaries": "segment_open:time,value",
    "audacity": "segment_open:start,end,value",
    "sonic-visualiser": "onset:time,value",
    "sonic-visualiser-regions": "segment_open:start,_,duration,value",
    "sonic-visualiser-notes": "note_hz:start,value,duration",
    "beats": "beat:time,value",
    "bar-beats": "beat_position:time,value",
    "onsets": "onset:time,value",
    "f0": "pitch_hz:time,value",
    "multi-f0": "pitch_hz:time,value...",
    "notes": "note_midi:start,end,value",
    "key": "key_mode:value",
    "tempo": "tempo:value",
    "tags": "tag_open:value",
    "lyrics-text": "lyrics_bow:value",
    "midi": "note_midi:midi",
    "ikala-lyrics": "lyrics:start,end,value,_:unit=ms",
    "ikala-pitch": "pitch_midi:value:hop=0.032,first=0.016",
    "jtd-beats": "beat:time=beats,value=metre_auto",
    "rwc-chorus": "segment_open:start,end,value:unit=cs",
    "vocadito-notes": "note_hz:start,value,duration",
}
F0_NAMESPACES = ("pitch_hz", "pitch_midi", "pitch_contour")
INSTANT_NAMESPACES = ("beat", "beat_position", "onset", *F0_NAMESPACES)
TIME_ROLES = ("time", "end", "duration")
MAX_COLUMNS = 1000

_ROLES = (*TIME_ROLES, "value", "confidence", "bar", "_")
_SYNONYMS = {"start": "time", "onset": "time", "offset": "end", "label": "value", "-": "_"}
_UNITS_PER_SECOND = {"s": 1.0, "cs": 100.0, "ms": 1000.0}
_MIN_HOP_S = 1e-4
_STEM_OPTION = re.compile(r"(?i)([:,])\s*stem\s*=([^:,]*)([:,]?)")
# Their values are lists or objects that one cell cannot give.
_NOT_IN_TABLES = (
    *("blob", "chord_roman", "mood_thayer", "multi_segment"),
    *("pattern_jku", "pitch_class", "scaper", "vector"),
)


@dataclass(frozen=True)
class Layout:
    """What the columns of a label file hold. `text` is what `parse_layout` made it from."""

    text: str
    namespace: str
    roles: tuple[str, ...] = ()  # Empty for MIDI.
    names: tuple[str, ...] = ()  # The header of each column, if columns go by name.
    more_values: bool = False  # Each further column is one more annotation.
    units_per_second: float = 1.0
    hop_s: float | None = None
    first_s: float = 0.0
    decimal_comma: bool = False
    pedal: bool = True
    stem: str = field(default="", compare=False)  # The one that the labels belong to.

    def needs(self, role: str) -> bool:
        """Tell whether a file must have the column of this role."""
        return role != "_" and not (role == "value" and self.namespace in ("beat", "onset"))

    def is_numeric(self, role: str) -> bool:
        """Tell whether the column of this role holds numbers."""
        if role == "value":
            return self.namespace.startswith(("beat", "note_", "tempo", *F0_NAMESPACES))
        return role not in ("_", "further")

    @property
    def is_audacity(self) -> bool:
        return "audacity" in self.text.lower().split(":")

    @property
    def is_midi(self) -> bool:
        return not self.roles

    @property
    def is_whole_track(self) -> bool:
        return self.roles == ("value",) and self.hop_s is None

    @property
    def has_spans(self) -> bool:
        return "end" in self.roles or "duration" in self.roles

    @property
    def has_boundaries(self) -> bool:
        """Whether each row lasts until the next."""
        return not self.has_spans and self.namespace.startswith(("segment_", "chord"))


def parse_layout(text: str | Layout) -> Layout:
    """Parse a layout, such as ``beats``, ``chord:audacity`` or ``beat:time:unit=ms``."""
    if isinstance(text, Layout):
        return text
    try:
        stems = [unquote(name.strip()) for _, name, _ in _STEM_OPTION.findall(text)]
        rest = with_stem_option(text, None)
        if not all(stems) or len(stems) > 1 or _STEM_OPTION.search(rest):
            raise ValueError("stem= takes the name of one stem, as in onsets:stem=drums")
        return replace(_parse(rest.strip()), text=text.strip(), stem="".join(stems))
    except ValueError as error:
        raise ParameterError(f"layout {text!r}: {error}") from error


def with_stem_option(layout: str, stem: str | None) -> str:
    """Set a layout's option ``stem=NAME``, or take it out."""
    # Of the marks on either side of it, a colon must stay.
    rest = _STEM_OPTION.sub(lambda found: found[3] and max(found[1], found[3]), layout)
    name = re.sub(r"[%:,]|^\s|\s$", lambda found: quote(found[0]), stem or "")
    return f"{rest}:stem={name}" if name else rest


def _parse(text: str) -> Layout:
    head, *parts = (part.strip() for part in text.split(":"))
    head = _normalize_name(head)
    namespaces = jams_io.known_namespaces() if parts else ()
    if head in NAMED_LAYOUTS and head not in namespaces:  # "tempo" is both.
        head, *own = NAMED_LAYOUTS[head].split(":")
        parts = own + parts
    elif not parts:
        names = _one_of(head, NAMED_LAYOUTS)
        raise ValueError(f"give NAMESPACE:COLUMNS, as in chord:start,end,value, or {names}")
    elif head not in namespaces:
        raise ValueError(f"{head!r} is no namespace; use {_one_of(head, namespaces)}")
    elif _normalize_name(parts[0]) in NAMED_LAYOUTS:
        parts = NAMED_LAYOUTS[_normalize_name(parts[0])].split(":")[1:] + parts[1:]
    columns, *groups = parts
    options = dict(_parse_option(item) for group in groups for item in group.split(","))
    if columns == "midi":
        if head != "note_midi" or options.keys() - {"pedal"}:
            raise ValueError("MIDI is read as 'midi' or 'midi:pedal=off'")
        return Layout(text, head, **options)
    if "pedal" in options or ("first_s" in options and "hop_s" not in options):
        raise ValueError("pedal= is for MIDI, and first= goes with hop=")
    layout = Layout(text, head, *_parse_columns(columns), **options)
    _check_roles(layout)
    return layout


def _normalize_name(text: str) -> str:
    return text.lower().replace("visualizer", "visualiser").replace(" ", "-")


def _one_of(word: str, known: Iterable[str]) -> str:
    return "one of " + ", ".join(difflib.get_close_matches(word, list(known)) or known)


def _parse_columns(columns: str) -> tuple[tuple[str, ...], tuple[str, ...], bool]:
    roles, names = [], []
    for column in columns.removesuffix("...").split(","):
        role, _, name = (part.strip() for part in column.partition("="))
        role = _SYNONYMS.get(role.lower(), role.lower())
        if role not in _ROLES:
            raise ValueError(f"{role!r} is no kind of column; use start, {', '.join(_ROLES)}")
        roles.append(role)
        names.append(name)
    if any(names):
        names = [name or role for name, role in zip(names, roles, strict=True)]
    more_values = columns.endswith("...")
    if more_values and (roles[-1] != "value" or any(names)):
        raise ValueError("only a last 'value' can be followed by '...', and not with named columns")
    return tuple(roles), tuple(filter(None, names)), more_values


def _parse_option(item: str) -> tuple[str, Any]:
    key, _, value = (part.strip() for part in item.lower().partition("="))
    if key == "unit" and value in _UNITS_PER_SECOND:
        return "units_per_second", _UNITS_PER_SECOND[value]
    if key == "unit" and "/" in value:
        return "units_per_second", 1 / _parse_seconds(value, lowest=1e-9)
    if key == "hop":
        return "hop_s", _parse_seconds(value, lowest=_MIN_HOP_S)
    if key == "first":
        return "first_s", _parse_seconds(value, lowest=0)
    if (key, value) == ("decimal", "comma"):
        return "decimal_comma", True
    if (key, value) == ("pedal", "off"):
        return "pedal", False
    raise ValueError(
        f"{item!r} is no option; use unit=s|cs|ms|1/RATE, hop=SECONDS, first=SECONDS, "
        "decimal=comma, pedal=off or stem=NAME"
    )


def _parse_seconds(text: str, lowest: float) -> float:
    top, _, bottom = text.partition("/")
    try:
        seconds = float(top) / float(bottom or 1)
    except ValueError, ZeroDivisionError:
        seconds = math.nan
    if not lowest <= seconds <= 3600:
        raise ValueError(f"{text!r} must be {lowest:g} to 3600 seconds, such as 0.01 or 256/44100")
    return seconds


def _check_roles(layout: Layout) -> None:
    namespace, roles = layout.namespace, layout.roles
    if namespace in _NOT_IN_TABLES:
        raise ValueError(f"{namespace} cannot be read from a table; use a JAMS file")
    repeatable = {"_", "value"} if namespace in F0_NAMESPACES else {"_"}
    if any(roles.count(role) > 1 for role in set(roles) - repeatable):
        raise ValueError("a column is listed twice")
    if (layout.more_values or layout.hop_s) and namespace not in F0_NAMESPACES:
        raise ValueError(f"'value...' and hop= are for {', '.join(F0_NAMESPACES)}")
    if {"end", "duration"} <= set(roles):
        raise ValueError("give end or duration, and list the other as _")
    if "bar" in roles and namespace != "beat_position":
        raise ValueError("a bar column is for beat_position")
    if "value" not in roles and layout.needs("value"):
        raise ValueError(f"{namespace} needs a value column")
    if namespace.startswith("note_") and not layout.has_spans:
        raise ValueError("notes need a start column, and an end or duration column")
    if layout.hop_s and set(roles) & set(TIME_ROLES):
        raise ValueError("give a time column or hop=, not both")
    if namespace == "lyrics_bow" and not layout.is_whole_track:
        raise ValueError("lyrics with times go in the namespace 'lyrics'")
    untimed = layout.is_whole_track and namespace.startswith(("tag_", "key_", "tempo", "lyrics_"))
    if "time" not in roles and not layout.hop_s and not untimed:
        other = {"lyrics": ", or the layout 'lyrics-text'"}.get(namespace, "")
        other = " or hop=" if namespace in F0_NAMESPACES else other
        raise ValueError(f"{namespace} needs a time column{other}")
