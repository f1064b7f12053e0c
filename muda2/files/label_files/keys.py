"""Keys as people type them, and as JAMS has them: ``D minor`` is ``D:minor``."""

import re

_CHURCH_MODES = ("ionian", "dorian", "phrygian", "lydian", "mixolydian", "aeolian", "locrian")
_MODES = ("major", "minor", *_CHURCH_MODES)
_MODE_NAMES = {name: mode for mode in _MODES for name in (mode, mode[:3])} | {"m": "minor"}
UNKNOWN_KEYS = ("x", "?", "-", "unknown", "n/a")
_NO_KEY = ("n", "silence", "none", "no key", "atonal", *UNKNOWN_KEYS)
_GAP = r"[\s:,;|_-]*"
_KEY = re.compile(
    rf"(?P<before>(?:key{_GAP})?)(?P<letter>[a-g])(?P<sign>[#♯b♭]|[ -]?sharp|[ -]?flat)?"
    rf"(?P<after>{_GAP}(?P<mode>[a-z]*))",
    re.IGNORECASE,
)


def parse_key(text: str, spelling: dict[str, str]) -> str:
    """A key in JAMS form. How it was typed is noted in `spelling`, for `key_text`."""
    if text.lower() in _NO_KEY:
        spelling["N"] = text
        return "N"
    match = _KEY.fullmatch(text)
    if not match or (match["mode"] and match["mode"].lower() not in _MODE_NAMES):
        raise ValueError("is not a key; write it as in 'D minor', 'F#:major' or 'Bbm'")
    mode = "major" if match["mode"] == "M" else _MODE_NAMES.get(match["mode"].lower(), "")
    if not mode and match["letter"].islower():
        raise ValueError("may be a major or a minor key; add the mode")
    sign = (match["sign"] or "").lower().strip(" -")
    tonic = match["letter"].upper() + ("#" if sign in ("#", "♯", "sharp") else "b" if sign else "")
    spelling.update({"before": match["before"], f":{mode}": match["after"]})
    return f"{tonic}:{mode}" if mode else tonic


def key_text(key: str, spelling: dict[str, str]) -> str:
    """A JAMS key, typed as the keys of its file were."""
    if key == "N":
        return spelling.get("N", "N")
    tonic, colon, mode = key.partition(":")
    return spelling.get("before", "") + tonic + spelling.get(f":{mode}", colon + mode)
