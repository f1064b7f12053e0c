"""Encode audio as a whole file in memory, and say which samples that file holds.

Nothing is clipped or dithered: audio that does not fit is scaled down, and the gain is returned.
"""

import io
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import soundfile

from muda2.dsp import Samples
from muda2.dsp.gain import peak
from muda2.errors import InputError, ParameterError
from muda2.files.audio.formats import ENCODINGS, PCM, Encoding, to_vorbis_order
from muda2.files.audio.reader import decode_audio
from muda2.files.interrupts import ctrl_c_deferred

FORMATS = tuple(ENCODINGS)
_MP3_RATES_HZ = (8000, 11025, 12000, 16000, 22050, 24000, 32000, 44100, 48000)
_MAX_CHUNK_BYTES = 2**32 - 2**16
# libsndfile's Vorbis encoder overflows the stack when it is given a long recording at once.
_BLOCK_FRAMES = 65_536
_LOSSY_HEADROOM = 0.98


@dataclass(frozen=True)
class Encoded:
    """A file's bytes, the samples that reading it gives, and the gain that made them fit."""

    content: bytes
    samples: Samples
    subtype: str
    gain: float


def format_of(path: str | Path) -> str:
    """Choose the format to write from a path's suffix."""
    suffix = Path(path).suffix.lower().removeprefix(".")
    format = {"aif": "aiff", "oga": "ogg"}.get(suffix, suffix)
    if format not in FORMATS:
        raise ParameterError(f"{path}: cannot write this format; use .{', .'.join(FORMATS)}")
    return format


def deepest_subtype(format: str, source_subtype: str | None) -> str:
    """Choose 16-bit or, for a deeper lossless source, its depth as far as the format allows."""
    subtypes = _encoding(format).subtypes
    if source_subtype in subtypes:
        return source_subtype
    return subtypes[-1] if source_subtype in ENCODINGS["wav"].subtypes else subtypes[0]


def depth_of(subtype: str) -> int:
    """Rank a lossless subtype by its depth."""
    subtypes = ENCODINGS["wav"].subtypes
    return subtypes.index(subtype) if subtype in subtypes else -1


def encode_together(
    parts: Mapping[str, Samples], sr: int, format: str, subtype: str | None
) -> dict[str, Encoded]:
    """Encode a mixture and its stems under one gain, so that their files still add up."""
    encoded, gain = dict[str, Encoded](), 1.0
    names = sorted(parts, key=lambda name: (-peak(parts[name]), name)) if len(parts) > 1 else parts
    while stale := [name for name in names if name not in encoded or encoded[name].gain > gain]:
        encoded[stale[0]] = encode_audio(parts[stale[0]], sr, format, subtype, gain)
        gain = encoded[stale[0]].gain
    return {name: encoded[name] for name in parts}


@ctrl_c_deferred()
def encode_audio(
    y: Samples, sr: int, format: str, subtype: str | None = None, most_gain: float = 1.0
) -> Encoded:
    """Encode audio, shaped ``(n,)`` or ``(channels, n)``.

    Parameters
    ----------
    format
        "wav", "flac", "ogg", "mp3" or "aiff".
    subtype
        As soundfile names it. Lossless formats default to "PCM_16".
    most_gain
        Scale down at least this far, unless the subtype is floating point.
    """
    subtypes = _encoding(format).subtypes
    subtype = subtype.upper() if subtype else subtypes[0]
    if subtype not in subtypes:
        raise ParameterError(f"{format} cannot hold {subtype}; use {', '.join(subtypes)}")
    if y.ndim not in (1, 2) or not y.size:
        raise InputError(f"cannot write audio of shape {y.shape}; give (n,) or (channels, n)")
    y = np.ascontiguousarray(y[0] if y.ndim == 2 and len(y) == 1 else y, np.float32)
    _check_fits(format, sr, len(np.atleast_2d(y)))
    lowest, highest = float(y.min()), float(y.max())
    if not np.isfinite([lowest, highest]).all():
        raise InputError("cannot write audio that holds NaN or infinite samples")
    if subtype in PCM:
        return _encode_pcm(y, sr, format, subtype, lowest, highest, most_gain)
    if subtype in ("FLOAT", "DOUBLE"):
        return Encoded(_file_bytes(y, np.float32, sr, format, subtype), y, subtype, 1.0)
    gain = min(most_gain, 1 / max(1.0, highest, -lowest))
    stored = to_vorbis_order(y) if format == "ogg" else y
    while True:  # A lossy codec overshoots, by an amount that only decoding tells.
        content = _file_bytes(stored * np.float32(gain), np.float32, sr, format, subtype)
        samples, _ = decode_audio(io.BytesIO(content), f"the encoded {format}")
        if (level := peak(samples)) <= 1:
            return Encoded(content, samples, subtype, gain)
        gain *= _LOSSY_HEADROOM / level


def _encoding(format: str) -> Encoding:
    if format not in ENCODINGS:
        raise ParameterError(f"cannot write the format {format!r}; use {', '.join(FORMATS)}")
    return ENCODINGS[format]


def _check_fits(format: str, sr: int, channels: int) -> None:
    encoding = ENCODINGS[format]
    if channels > encoding.max_channels:
        raise ParameterError(
            f"{format} holds at most {encoding.max_channels} channels, not {channels}; "
            "mix them down or use another format"
        )
    if format == "mp3" and sr not in _MP3_RATES_HZ:
        rates = ", ".join(map(str, _MP3_RATES_HZ))
        raise ParameterError(f"mp3 cannot hold {sr} Hz; resample to one of {rates}, or use flac")
    if not 0 < sr <= encoding.max_sr or sr != int(sr):
        raise ParameterError(f"{format} cannot hold {sr} Hz; resample, or use another format")


def _encode_pcm(
    y: Samples, sr: int, format: str, subtype: str, lowest: float, highest: float, gain: float
) -> Encoded:
    bits = int(subtype.removeprefix("PCM_"))
    full_scale = 2.0 ** (bits - 1)
    top = full_scale - max(1, full_scale / 2**24)  # The highest level that float32 holds.
    if round(highest * full_scale) > top or round(lowest * full_scale) < -full_scale:
        gain = min(gain, top / full_scale / max(highest, -lowest))
    levels = y * np.float32(gain * full_scale)
    np.rint(levels, out=levels)
    if gain < 1:
        np.clip(levels, -full_scale, top, out=levels)  # The product may round one level up.
    if bits == 16:
        content = _file_bytes(levels, np.int16, sr, format, subtype)
    else:  # libsndfile takes the high bits of a 32-bit integer.
        content = _file_bytes(levels * np.float32(2 ** (32 - bits)), np.int32, sr, format, subtype)
    levels *= np.float32(1 / full_scale)
    levels += np.float32(0)  # Turns -0.0 into the 0.0 that a reader gives.
    return Encoded(content, levels, subtype, gain)


def _file_bytes(y: np.ndarray, dtype: type, sr: int, format: str, subtype: str) -> bytes:
    y = np.atleast_2d(y)
    file = io.BytesIO()
    frames: np.ndarray = np.empty((min(y.shape[1], _BLOCK_FRAMES), len(y)), dtype)
    try:
        with soundfile.SoundFile(file, "w", int(sr), len(y), subtype, format=format) as sound:
            for start in range(0, y.shape[1], _BLOCK_FRAMES):
                block = frames[: y.shape[1] - start]
                for index, channel in enumerate(y):  # Several times faster than a transpose.
                    block[:, index] = channel[start : start + _BLOCK_FRAMES]
                sound.write(block)
                if format in ("wav", "aiff") and file.tell() > _MAX_CHUNK_BYTES:
                    raise ParameterError(f"{format} holds at most 4 GB; use flac")
    except soundfile.LibsndfileError as error:
        raise ParameterError(
            f"{format} cannot hold {len(y)} channels at {sr} Hz ({error.error_string}); use wav"
        ) from error
    return file.getvalue()
