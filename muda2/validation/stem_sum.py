"""Check that stems sum to their mixture as closely as the history and the files' format promise.

A mixture that is the sum stays the sum. One that was given has a residual of its own, which a
filter or a cut may raise against the music by any amount.
"""

import math
from collections.abc import Iterator

import numpy as np

from muda2.dsp import Samples
from muda2.dsp.gain import from_db, rms
from muda2.files.audio.formats import PCM
from muda2.model import History, OutputInfo
from muda2.model.stems import QUIET_POWER, add_up, in_sum_order

from .audio_lookup import FoundAudio
from .findings import Finding, Severity
from .provenance import LOSSY_FORMATS

_SUM_DB = -80
# These change a residual as much as they change the music, give or take the margin.
_KEEP_RESIDUAL = {"ChannelSwap", "Gain", "Pad", "PolarityInversion", "Reverse", "Speed", "TimeWarp"}
_KEEP_RESIDUAL |= {"LinearPitchShift", "PitchShift", "RandomPitchShift", "Wow"}
_KEEP_RESIDUAL |= {"LogspaceTimeStretch", "RandomTimeStretch", "TimeStretch"}
_MARGIN_DB = 10
# After other steps, a residual is worth a look once it has risen this far, and to this level.
_SUSPECT_RISE_DB, _SUSPECT_DB = 40, -20

# A codec's error is -20 dB of music but -5 dB of noise. So there we ask whether the residual
# resembles a stem, of those loud enough that the mixture's encoder kept them.
_CODEC_ERROR_DB = -3
_KEPT_SHARE = 0.05
_MOST_IN_RESIDUAL = 0.45
_CODEC_SILENCE_RMS = 1e-5


def check_sum(
    history: History, audio: FoundAudio, saved_as: OutputInfo | None
) -> Iterator[Finding]:
    """Check the sum. `saved_as` tells how the audio was stored, if it comes from files."""
    if not audio.stems or audio.faults or (promise := _promise(history)) is None:
        return
    allowed_db, severity = promise
    y, stems = audio.mixture, list(audio.stems.values())
    rest = y - add_up(*in_sum_order(audio.stems))
    lost, level = rms(rest), rms(y)
    floor = 0.0 if history.mixture_is_sum else math.sqrt(QUIET_POWER)
    # Each file's rounding is at most half a step, and their errors may all point one way.
    rounding = (len(stems) + 1) * _half_step(saved_as)
    if lost <= from_db(allowed_db) * max(level, floor) + rounding:
        return
    if saved_as and saved_as.format in LOSSY_FORMATS and _is_codec_error(rest, y, stems):
        return
    measured = round(20 * math.log10(lost / max(level, lost * 1e-10)), 1)
    if history.mixture_is_sum:
        expected = "the history says that it is their sum"
    else:
        expected = f"its source did by {history.residual_db:g} dB"
    message = f"the mixture differs from the sum of the stems by {measured:g} dB, and {expected}"
    yield Finding(None, None, None, severity, message, 1, "sum", measured)


def _promise(history: History) -> tuple[float, Severity] | None:
    """Give the highest residual in dB that the history explains, and how grave a higher one is."""
    source, level = history.source, history.residual_db
    if source is None or level is None or not source.stems:
        return None
    if history.mixture_is_sum:
        return _SUM_DB, "error"
    steps = history.entries[source.step :]
    if any(entry.is_custom for entry in steps):
        return None
    if source.load.sr or source.load.mono or not {e.name for e in steps} <= _KEEP_RESIDUAL:
        return max(level + _SUSPECT_RISE_DB, _SUSPECT_DB), "warning"
    # A very quiet source's residual was measured against a floor, which a gain lifts it over.
    lift = sum(max(entry.state["gain_db"], 0) for entry in steps if entry.name == "Gain")
    return min(max(level + lift + _MARGIN_DB, _SUM_DB), 200), "error"


def _half_step(saved_as: OutputInfo | None) -> float:
    if saved_as is None or saved_as.subtype not in PCM:
        return 0.0
    return 2.0 ** -int(saved_as.subtype.removeprefix("PCM_"))


def _is_codec_error(rest: Samples, mixture: Samples, stems: list[Samples]) -> bool:
    if (lost := rms(rest)) <= _CODEC_SILENCE_RMS:
        return True
    powers = [rms(stem) ** 2 for stem in stems]
    return lost <= from_db(_CODEC_ERROR_DB) * math.sqrt(rms(mixture) ** 2 + sum(powers)) and all(
        abs(np.mean(rest * stem)) <= _MOST_IN_RESIDUAL * power
        for stem, power in zip(stems, powers, strict=True)
        if power >= _KEPT_SHARE * sum(powers)
    )
