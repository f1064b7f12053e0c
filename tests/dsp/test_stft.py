import numpy as np
import pytest
import scipy.signal
from engine_signals import noise

from muda2.dsp.jit import read_only
from muda2.dsp.stft import Stft


@pytest.mark.parametrize("size", [32, 64, 96, 160, 480, 1024, 1280, 2880, 3200])
def test_spectra_are_numpys_with_zeros_outside_the_signal(size):
    y = noise(2, 3 * size)
    starts = np.linspace(-size, 3 * size, 16).astype(np.int64)
    stft = Stft(2, size)
    stft.analyse(read_only(y), starts)

    frames = np.pad(y, [(0, 0), (size, size)])[:, size + starts[:, None] + np.arange(size)]
    expected = np.fft.rfft(frames * scipy.signal.get_window("hann", size))
    spectra = (stft.spectra[:, :, 0] + 1j * stft.spectra[:, :, 1]).transpose(0, 2, 1)
    np.testing.assert_allclose(spectra[..., : size // 2 + 1], expected, atol=1e-5)
    assert not spectra[..., size // 2 + 1 :].any()
