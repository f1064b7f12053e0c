"""A history as sentences.

Any step can be told from its class name and its state, whose keys carry their units. The
commonest have a phrase of their own.
"""

import re
from collections.abc import Iterator
from typing import Any

from muda2.core.distributions import is_number

Entry = dict[str, Any]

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


def history_in_words(history: list[Entry]) -> list[str]:
    """One sentence for each step, such as "Pitch down 2 semitones"."""
    return [_sentence(entry) for entry in history]


def step_name(name: str) -> str:
    """A deformer's class as words: "Low pass filter"."""
    first, *rest = re.split(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", name)
    return " ".join(
        [_NAMES.get(first.lower(), first), *(w if w.isupper() else w.lower() for w in rest)]
    )


def setting_name(key: str) -> tuple[str, str]:
    """A key of a state as words, and its unit."""
    suffix = next((suffix for suffix in _UNITS if key.endswith(f"_{suffix}")), "")
    name = key.removesuffix(f"_{suffix}")
    return _NAMES.get(name, name.replace("_", " ")), _UNITS.get(suffix) or _UNSTATED_UNITS.get(
        key, ""
    )


def value_in_words(value: Any) -> str:
    if not is_number(value):
        return str(value)[:_LONGEST_VALUE]
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def _sentence(entry: Entry) -> str:
    name, state = entry["transformer"]["__class__"], entry["state"]
    shift = entry.get("pitch", {"semitones": state.get("n_semitones")})
    if name.endswith("PitchShift") and is_number(shift["semitones"]):
        sentence = f"Pitch {_interval(shift)}"
    elif name.endswith(("TimeStretch", "Speed")) and is_number(state.get("rate")):
        sentence = _pace(state["rate"]) + (
            f", and so pitch {_interval(shift)}" if "pitch" in entry else ""
        )
    else:
        details = list(_details(state))
        sentence = step_name(name) + (f": {', '.join(details)}" if details else "")
    fates = {"drop": "dropped", "keep": "kept as they were"}
    if fate := fates.get(entry.get("on_unknown", "")):
        sentence += f" (any labels without a rule were {fate})"
    return sentence


def _details(state: dict[str, Any]) -> Iterator[str]:
    for key, value in state.items():
        value = value.get("asset") if isinstance(value, dict) else value
        if (
            isinstance(value, str | int | float)
            and value is not False
            and not BOOKKEEPING.fullmatch(key)
        ):
            name, unit = setting_name(key)
            yield name if value is True else f"{name} {value_in_words(value)} {unit}".strip()


def _interval(shift: dict[str, Any]) -> str:
    semitones, steps = shift["semitones"], shift.get("steps", shift["semitones"])
    if not semitones:
        return "unchanged"
    size = value_in_words(abs(semitones))
    words = f"{'up' if semitones > 0 else 'down'} {size} semitone{'' if size == '1' else 's'}"
    if abs(steps - semitones) < 1e-6:
        return words
    return f"{words} (chords and keys {f'move by {steps:+}' if steps else 'stay'})"


def _pace(rate: float) -> str:
    if rate == 1:
        return "Tempo unchanged"
    return f"{'Faster' if rate > 1 else 'Slower'}, at {100 * rate:.4g}% of the tempo"
