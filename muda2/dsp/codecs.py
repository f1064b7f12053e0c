"""Encode audio with a lossy codec and decode it again, in memory.

The result has the length, rate, channels and timing of the input. Audio at a rate that the codec
lacks is resampled there and back. Channels are coded in pairs, and a bitrate is that of one pair,
or of a lone channel. Audio past full scale, or very quiet, is coded at a usual level and scaled
back.
"""

import io
import math
from collections.abc import Callable, Sequence
from functools import partial

import lameenc
import numpy as np
import soundfile
lazy import av

from muda2.dsp import Samples
from muda2.dsp.gain import gain_between, peak
from muda2.dsp.resample import resample

type Encoder = Callable[[Samples, int], bytes]

_MPEG1_KBPS = (32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320)
_MPEG2_KBPS = (8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160)
MP3_KBPS_BY_RATE = {
    **dict.fromkeys((8000, 11025, 12000), _MPEG2_KBPS[:8]),
    **dict.fromkeys((16000, 22050, 24000), _MPEG2_KBPS),
    **dict.fromkeys((32000, 44100, 48000), _MPEG1_KBPS),
}
MP3_KBPS = tuple(sorted({*_MPEG1_KBPS, *_MPEG2_KBPS}))
LAME_EFFORT = 7  # of 0 (slowest) to 9; LAME's own "fast" setting
# LAME's 576 samples and the decoder's 529. Some FFmpeg releases misstate it in their header.
MP3_DELAY = 1105
OPUS_RATE = 48000
OPUS_EFFORT = 5  # of 0 to 10 (slowest)
OPUS_MAX_KBPS_PER_CHANNEL = 256
VORBIS_RATES = (8000, 11025, 16000, 22050, 24000, 32000, 44100, 48000)
BLOCK = 65536  # samples in one write; libsndfile crashes on much longer ones
QUIETEST_PEAK = 0.03  # a codec would drop much quieter audio as inaudible
MARGIN_S = 0.1  # of silence at the end, for the decoders that drop a short last frame
_INT16_PEAK = 2**15 - 1


def mp3(y: Samples, sr: float, bitrate_kbps: int) -> Samples:
    """Pass `y` through LAME at a constant bitrate, one of `MP3_KBPS`.

    Each sample rate allows only some bitrates, so the rate gives way where it must.
    """
    rates = [rate for rate, allowed in MP3_KBPS_BY_RATE.items() if bitrate_kbps in allowed]
    return _round_trip(y, sr, rates, partial(encode_mp3, bitrate_kbps=bitrate_kbps), MP3_DELAY)


def opus(y: Samples, sr: float, bitrate_kbps: float) -> Samples:
    """Pass `y` through Opus, at a mean bitrate."""
    return _round_trip(y, sr, [OPUS_RATE], partial(encode_opus, bitrate_kbps=bitrate_kbps))


def vorbis(y: Samples, sr: float, quality: float) -> Samples:
    """Pass `y` through Vorbis, at a quality from 0 to 10 as ``oggenc -q`` counts it."""
    return _round_trip(y, sr, VORBIS_RATES, partial(encode_vorbis, quality=quality))


def encode_mp3(pair: Samples, rate: int, bitrate_kbps: int) -> bytes:
    """Encode one or two channels as bare MP3 frames, which decode `MP3_DELAY` samples late.

    Not through PyAV: from release 19.2 it ships a fork of LAME, which sounds different, takes four
    times as long on stereo, and fails to flush at high bitrates.
    """
    encoder = lameenc.Encoder()
    encoder.set_channels(len(pair))
    encoder.set_in_sample_rate(rate)
    encoder.set_out_sample_rate(rate)
    encoder.set_bit_rate(bitrate_kbps)
    encoder.set_quality(LAME_EFFORT)
    encoder.silence()
    coded = bytearray()
    for start in range(0, pair.shape[1], BLOCK):
        block = np.rint(pair[:, start : start + BLOCK] * _INT16_PEAK).astype(np.int16)
        coded += encoder.encode(block.T.tobytes())
    return bytes(coded + encoder.flush())


def encode_opus(pair: Samples, rate: int, bitrate_kbps: float) -> bytes:
    """Encode one or two channels as an Ogg Opus file."""
    bitrate = round(1000 * min(bitrate_kbps, OPUS_MAX_KBPS_PER_CHANNEL * len(pair)))
    options = {"b": str(bitrate), "vbr": "constrained", "compression_level": str(OPUS_EFFORT)}
    file, layout = io.BytesIO(), "mono" if len(pair) == 1 else "stereo"
    with av.open(file, "w", format="ogg") as output:
        stream = output.add_stream("libopus", rate, options, layout=layout, format="flt")
        assert isinstance(stream, av.AudioStream)
        for start in range(0, pair.shape[1], BLOCK):
            frame = av.AudioFrame.from_ndarray(pair[:, start : start + BLOCK], "fltp", layout)
            frame.sample_rate, frame.pts = rate, start
            output.mux(stream.encode(frame))
        output.mux(stream.encode(None))
    return file.getvalue()


def encode_vorbis(pair: Samples, rate: int, quality: float) -> bytes:
    """Encode one or two channels as an Ogg Vorbis file."""
    file = io.BytesIO()
    with soundfile.SoundFile(
        file, "w", rate, len(pair), "VORBIS", format="OGG", compression_level=1 - quality / 10
    ) as sound:
        for start in range(0, pair.shape[1], BLOCK):
            sound.write(pair[:, start : start + BLOCK].T)
    return file.getvalue()


def _round_trip(
    y: Samples, sr: float, rates: Sequence[int], encode: Encoder, delay: int = 0
) -> Samples:
    rate = next((rate for rate in rates if rate >= sr), rates[-1])
    n_coded = math.ceil((y.shape[-1] / sr + MARGIN_S) * rate)
    channels = np.atleast_2d(y)
    out = np.empty(channels.shape, np.float32)
    for first in range(0, len(channels), 2):
        pair = resample(channels[first : first + 2], sr, rate, n_coded)
        level = peak(pair)
        gain = gain_between(level, min(max(level, QUIETEST_PEAK), 1))
        pair *= gain
        decoded, _ = soundfile.read(io.BytesIO(encode(pair, rate)), dtype="float32", always_2d=True)
        for channel, target in zip(decoded[delay:].T, out[first:], strict=False):
            np.divide(resample(channel, rate, sr, y.shape[-1]), gain, out=target)
    return out.reshape(y.shape)
