"""The usual names of columns in label tables, tag tables and manifests."""

import re

_OTHER_UNITS = ("ms", "msec", "milliseconds", "samples", "frames")
_UNIT = f"(time)?(in)?(s|secs?|seconds|{'|'.join(_OTHER_UNITS)})?"
# Each kind of column, with a pattern for the `plain_name` of its headers.
_NAMES = {
    "time": f"(time|timestamp|start|onset|begin|from){_UNIT}",
    "end": f"(end|offset|stop|to){_UNIT}",
    "duration": f"(duration|dur|length|len){_UNIT}",
    "confidence": "confidence|velocity",
    "bar": "bar|measure",
    "value": "value|text|position",
    "tags": r"(tag|label)s?\d*",
    "class": "class(es|name)?|category|categories|(instrument|genre|mood)s?",
    "key": "key|tonality",
    "chord": "chord",
    "pitch": "(freq|frequency|f0|pitch)(hz)?|note|hz|midi(note|pitch|number)?",
    "harmony": "tonic|root|scale|camelot|tuning|octave|cents",
    "tempo": "tempo|tempi|bpm|tempobpm",
    "count": "(down)?beat|sec|second|ms|millisecond|minute|sample|frame|channel",
    "signal": "sr|samplingrate|bitrate|loudness|lufs|rms",
    "file": "(audio|wav|mp3|slice)?(file|filename|fname|path|filepath)|audio",
}
_PATTERNS = {kind: re.compile(names) for kind, names in _NAMES.items()}


def plain_name(header: str) -> str:
    """Strip a column's name of its letter case, spaces and punctuation."""
    return re.sub(r"[\W_]+", "", header.casefold())


def column_kind(header: str) -> str | None:
    """Tell what a column holds from its name: ``Onset (s)`` is a "time", and ``BPM`` a "tempo"."""
    name = plain_name(header)
    return next((kind for kind, names in _PATTERNS.items() if names.fullmatch(name)), None)


def has_other_time_unit(header: str) -> bool:
    """Tell whether a column's name gives times in another unit than seconds, as ``end_ms`` does."""
    is_time = column_kind(header) in ("time", "end", "duration")
    return is_time and plain_name(header).endswith(_OTHER_UNITS)
