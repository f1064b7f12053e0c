"""Encode and decode again. Length, rate, channels and timing are kept."""

from muda2.core.deformer import Deformer
from muda2.core.distributions import LogUniform, Uniform
from muda2.core.parameters import Number, Numbers, Stepped
from muda2.core.step import State
from muda2.dsp import Samples
from muda2.dsp.codecs import MP3_KBPS, mp3, opus, vorbis
from muda2.files.interrupts import ctrl_c_deferred


class Mp3Compression(Deformer):
    """Pass through MP3 (LAME) at a constant bitrate.

    Parameters
    ----------
    bitrate_kbps
        One that MP3 has, from 8 to 320; a drawn value goes to the nearest. It is shared by each
        pair of channels. Where the sample rate does not allow it, the audio is coded at one that
        does.
    """

    bitrate_kbps: Numbers = Stepped.among(LogUniform(32, 128), MP3_KBPS)

    @ctrl_c_deferred()
    def render(self, y: Samples, sr: int, state: State) -> Samples:
        return mp3(y, sr, int(state["bitrate_kbps"]))


class OpusCompression(Deformer):
    """Pass through Opus.

    Parameters
    ----------
    bitrate_kbps
        The mean bitrate of each pair of channels. A lone channel takes 256 at most.
    """

    bitrate_kbps: Numbers = Number(LogUniform(16, 64), 6, 510)

    @ctrl_c_deferred()
    def render(self, y: Samples, sr: int, state: State) -> Samples:
        return opus(y, sr, state["bitrate_kbps"])


class VorbisCompression(Deformer):
    """Pass through Ogg Vorbis.

    Parameters
    ----------
    quality
        From 0 to 10, as in ``oggenc -q``. For stereo at 44.1 kHz, 0 is nominally 64 kbit/s.
    """

    quality: Numbers = Number(Uniform(0, 4), 0, 10)

    @ctrl_c_deferred()
    def render(self, y: Samples, sr: int, state: State) -> Samples:
        return vorbis(y, sr, state["quality"])
