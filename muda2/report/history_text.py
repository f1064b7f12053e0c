"""Describe a history in sentences.

Any step can be described from its class name and its state, whose keys carry their units. The
commonest have a phrase of their own.
"""

import re
from collections.abc import Iterator
from typing import Any

from muda2.arguments import is_number
from muda2.files.songs import MIXTURE
from muda2.model import Entry

_UNITS = {
    "db_per_octave": "dB per octave",
    "db": "dB",
    "hz": "Hz",
    "s": "s",
    "m": "m",
    "kbps": "kbit/s",
    "percent": "%",
    "c": "°C",
}
_UNSTATED_UNITS = {"sr": "Hz"} | dict.fromkeys(
    ("start", "duration", "before", "after", "fade"), "s"
)
BOOKKEEPING = re.compile(r"input_.*|_.*|seed|tuning|engine|labels|share_before|phases|tempos")
_NAMES = {
    "snr": "SNR",
    "rms": "RMS",
    "rt60": "RT60",
    "lufs": "LUFS",
    "sr": "sample rate",
    "mp3": "MP3",
    "n_semitones": "semitones",
}
_LONGEST_VALUE = 80


def describe_step(entry: Entry) -> str:
    """Describe a step in one sentence, such as "Pitch down 2 semitones"."""
    name, state, shift = entry.name, entry.state, ""
    if entry.semitones is not None:
        shift = _describe_shift(entry.semitones, entry.steps)
    elif is_number(state.get("n_semitones")):  # muda records only the state.
        shift = _describe_shift(state["n_semitones"], state["n_semitones"])
    if name.endswith("PitchShift") and shift:
        sentence = f"Pitch {shift}"
    elif name.endswith(("TimeStretch", "Speed")) and is_number(state.get("rate")):
        sentence = _describe_rate(state["rate"]) + (f", and so pitch {shift}" if shift else "")
    elif not (sentence := _describe_stem_step(entry)):
        details = list(_describe_state(state))
        sentence = step_name(name) + (f": {', '.join(details)}" if details else "")
    if entry.stem == MIXTURE:
        gain = entry.stem_gain
        taken = "" if gain is None else f" (the stems take a gain of {format_value(gain)})"
        sentence = f"On the mixture alone{taken}: {sentence}"
    elif entry.stem:
        sentence = f"On the stem {_quote(entry.stem)}: {sentence}"
    if fate := {"drop": "dropped", "keep": "kept as they were"}.get(entry.on_unknown or ""):
        sentence += f" (any labels without a rule were {fate})"
    return sentence


def step_name(name: str) -> str:
    """Spell a deformer's class name as words: "Low pass filter"."""
    first, *rest = re.split(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", name)
    return " ".join(
        [_NAMES.get(first.lower(), first), *(w if w.isupper() else w.lower() for w in rest)]
    )


def setting_name(key: str) -> tuple[str, str]:
    """Spell a key of a state as words, and give its unit."""
    suffix = next((suffix for suffix in _UNITS if key.endswith(f"_{suffix}")), "")
    name = key.removesuffix(f"_{suffix}")
    unit = _UNITS.get(suffix) or _UNSTATED_UNITS.get(key, "")
    return _NAMES.get(name, name.replace("_", " ")), unit


def format_value(value: Any) -> str:
    """Write a number with three digits or as a whole, and cut any other value short."""
    if not is_number(value):
        return str(value)[:_LONGEST_VALUE]
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def _describe_stem_step(entry: Entry) -> str:
    """Describe a deformer that exists for stems. Of any other, or a malformed state, say ""."""
    match "" if entry.is_custom else entry.name, entry.state:
        case "DropStem", {"dropped": dropped}:
            return "Dropped" if dropped else "Not dropped, as no other stem sounds"
        case "SumStems", {"residual_db": level}:
            rest = f"it differed by {format_value(level)} dB"
            return f"The mixture becomes the sum of the stems, from which {rest}"
        case "Remix", {"replaced": list(replaced), "match": on_beats}:
            stems = "; ".join(filter(None, (_describe_donor(each, on_beats) for each in replaced)))
            return f"Remix: {stems or 'no stem was replaced'}"
    return ""


def _describe_donor(replacement: Any, on_beats: Any) -> str:
    match replacement:
        case {"stem": stem, "song": song, "pieces": [[start, *_], *_], "semitones": shift}:
            words = f"{_quote(stem)} from the song {_quote(song)}, from {format_value(start)} s on"
            words += ", on this song's beats" if on_beats else ""
            return words + (
                f", {_describe_shift(shift, shift)}" if is_number(shift) and shift else ""
            )
    return ""


def _quote(name: Any) -> str:
    return f"“{str(name)[:_LONGEST_VALUE]}”"


def _describe_state(state: dict[str, Any]) -> Iterator[str]:
    for key, value in state.items():
        value = value.get("asset") if isinstance(value, dict) else value
        is_told = isinstance(value, str | int | float) and value is not False
        if is_told and not BOOKKEEPING.fullmatch(key):
            name, unit = setting_name(key)
            yield name if value is True else f"{name} {format_value(value)} {unit}".strip()


def _describe_shift(semitones: float, steps: float) -> str:
    if not semitones:
        return "unchanged"
    size = format_value(abs(semitones))
    words = f"{'up' if semitones > 0 else 'down'} {size} semitone{'' if size == '1' else 's'}"
    if abs(steps - semitones) < 1e-6:
        return words
    return f"{words} (chords and keys {f'move by {steps:+}' if steps else 'stay'})"


def _describe_rate(rate: float) -> str:
    if rate == 1:
        return "Tempo unchanged"
    return f"{'Faster' if rate > 1 else 'Slower'}, at {100 * rate:.4g}% of the tempo"
