"""The models' input features: (frames, values) of mono audio, frame i centred on sample i * hop.

The filter banks are librosa's, built once; the transforms are plain matrix products, because a
study computes them for every variant of every clip. All are independent of the clip's level.
"""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import librosa
import numpy as np
import scipy.fft
from numpy.lib.stride_tricks import sliding_window_view

from muda2.dsp import Samples
from muda2.dsp.resample import resample
from muda2.labels.values import midi_to_hz

SR, MEL_SR = 22050, 12000
RANGE_DB = 80
OCTAVES, BINS_AN_OCTAVE, CQT_HOP = 6, 36, 512
C2_HZ = midi_to_hz(36)
DESCRIPTOR_FFT, DESCRIPTOR_HOP = 1024, 529  # 46 and 24 ms
CONTRAST_EDGES_HZ = (200, 400, 800, 1600, 3200, 6400)
N_MFCC = 20
_TINY = 1e-10

_mel_bank, _chroma_bank = cache(librosa.filters.mel), cache(librosa.filters.chroma)


class FeatureKind(NamedTuple):
    compute: Callable[[Samples], Samples]
    sr: int
    hop: int
    n_values: int
    patch_frames: int  # how many frames make one example

    @property
    def hop_s(self) -> float:
        return self.hop / self.sr

    def extract(self, y: Samples, sr: int) -> Samples:
        y = resample(y, sr, self.sr)
        return self.compute(y / max(float(np.abs(y).max()), _TINY))


def log_mel(y: Samples) -> Samples:
    """Compute 96 mel bands of audio at 12 kHz."""
    power = _spectra(y, "hann", 512, 256) ** 2
    return _scaled_db(power @ _mel_bank(sr=MEL_SR, n_fft=512, n_mels=96).T)


def log_cqt(y: Samples) -> Samples:
    """Compute 216 constant-Q bins from C2, with one octave's filters at ever halved rates."""
    wavelets, n_frames, octaves = _top_octave(), 1 + len(y) // CQT_HOP, []
    for octave in range(1, OCTAVES + 1):
        y = resample(y, 2, 1, len(y) // 2 + 1)
        frames = np.ascontiguousarray(_frames(y, len(wavelets), CQT_HOP >> octave)[:n_frames])
        octaves.append(np.abs((frames @ wavelets).view(np.complex64)) ** 2)
    return _scaled_db(np.hstack(octaves[::-1]))


def descriptors(y: Samples) -> Samples:
    """Compute MFCCs and their slopes, the spectrum's shape and contrast, and the sorted chroma."""
    spectra = _spectra(y, "blackmanharris", DESCRIPTOR_FFT, DESCRIPTOR_HOP) + _TINY**0.5
    power = spectra**2
    mel = power @ _mel_bank(sr=SR, n_fft=DESCRIPTOR_FFT, n_mels=64).T
    mfcc = scipy.fft.dct(_scaled_db(mel), norm="ortho")[:, :N_MFCC]
    # Sorted, since the key says nothing of the timbre.
    chroma = np.sort(power @ _chroma_bank(sr=SR, n_fft=DESCRIPTOR_FFT).T)
    signs = np.signbit(y)
    crossings = _frames(signs != np.roll(signs, 1), DESCRIPTOR_FFT, DESCRIPTOR_HOP).mean(1)
    slopes = np.diff(mfcc, axis=0, prepend=mfcc[:1])
    columns = [mfcc, slopes, *_shape(spectra), *_contrast(power), crossings]
    return np.column_stack([*columns, chroma[:, :-1] / chroma[:, -1:]]).astype(np.float32)


def _shape(spectra: Samples) -> list[np.ndarray]:
    """Compute centroid, bandwidth and roll-off in kHz, then log flatness, log crest and flux."""
    khz = np.linspace(0, SR / 2000, spectra.shape[1], dtype=np.float32)
    shares = spectra / spectra.sum(1, keepdims=True)
    centroid = shares @ khz
    bandwidth = np.sqrt(np.maximum(shares @ khz**2 - centroid**2, 0))
    roll_off = khz[(shares.cumsum(1) >= 0.85).argmax(1)]
    flatness = np.log(shares * len(khz)).mean(1)
    flux = np.abs(np.diff(shares, axis=0, prepend=shares[:1])).sum(1)
    return [centroid, bandwidth, roll_off, flatness, np.log(shares.max(1)), flux]


def _contrast(power: Samples) -> list[np.ndarray]:
    """Compute how far each octave's peak stands above its mean, in log power."""
    edges = [round(hz * DESCRIPTOR_FFT / SR) for hz in CONTRAST_EDGES_HZ]
    return [band.max(1) - band.mean(1) for band in np.split(np.log(power), edges, axis=1)]


def _frames(y: np.ndarray, length: int, hop: int) -> np.ndarray:
    return sliding_window_view(np.pad(y, length // 2), length)[::hop]


def _spectra(y: Samples, window: str, n_fft: int, hop: int) -> Samples:
    taper = librosa.filters.get_window(window, n_fft).astype(np.float32)
    return np.abs(scipy.fft.rfft(_frames(y, n_fft, hop) * taper))


def _scaled_db(power: np.ndarray) -> np.ndarray:
    """Scale the top 80 dB of a clip to run from -2 to 2."""
    floor = 10 ** (-RANGE_DB / 10)
    return 2 + 40 / RANGE_DB * np.log10(np.maximum(power / max(power.max(), _TINY), floor))


@cache
def _top_octave() -> Samples:
    """Build the highest octave's wavelets at half the rate, real and imaginary parts in turn."""
    hz = C2_HZ * 2 ** (OCTAVES - 1 + np.arange(BINS_AN_OCTAVE) / BINS_AN_OCTAVE)
    wavelets, _ = librosa.filters.wavelet(freqs=hz, sr=SR / 2)
    return np.ascontiguousarray(wavelets.T, np.complex64).view(np.float32)


LOG_MEL = FeatureKind(log_mel, MEL_SR, 256, 96, 128)
LOG_CQT = FeatureKind(log_cqt, SR, CQT_HOP, OCTAVES * BINS_AN_OCTAVE, 44)
DESCRIPTORS = FeatureKind(descriptors, SR, DESCRIPTOR_HOP, 65, 125)
