import numpy as np
import pytest
import scipy.signal
from engine_signals import noise

from muda2.dsp.jit import read_only
from muda2.dsp.lanes import LANES
from muda2.dsp.stft import UNROTATED, Stft, analyse, synthesise


@pytest.mark.parametrize("size", [32, 64, 96, 160, 480, 1024, 1280, 2880, 3200])
def test_spectra_are_numpys_with_zeros_outside_the_signal(size):
    y = noise(2, 3 * size)
    starts = np.linspace(-size, 3 * size, LANES).astype(np.int64)
    window = scipy.signal.get_window("hann", size)
    stft = Stft.allocate(2, window.astype(np.float32))
    analyse(stft, read_only(y), starts)

    frames = np.pad(y, [(0, 0), (size, size)])[:, size + starts[:, None] + np.arange(size)]
    expected = np.fft.rfft(frames * window)
    spectra = (stft.spectra[:, :, 0] + 1j * stft.spectra[:, :, 1]).transpose(0, 2, 1)
    np.testing.assert_allclose(spectra[..., : size // 2 + 1], expected, atol=1e-5)
    assert not spectra[..., size // 2 + 1 :].any()


@pytest.mark.parametrize("size", [32, 480, 1280])
@pytest.mark.parametrize("start", [-45, 0, 3])
def test_frames_laid_end_to_end_give_the_signal_back_and_stop_at_its_ends(size, start):
    y, n = noise(1, LANES * size), (LANES - 2) * size + 5
    stft = Stft.allocate(1, np.ones(size, np.float32))
    analyse(stft, read_only(y), size * np.arange(LANES))
    guarded = np.zeros((3, n), np.float32)
    synthesise(stft, UNROTATED, stft.window, guarded[1:2], start, size)
    expected = np.pad(y, [(0, 0), (100, 0)])[:, 100 - start :][:, :n]
    np.testing.assert_allclose(guarded, np.pad(expected, [(1, 1), (0, 0)]), atol=1e-6)
