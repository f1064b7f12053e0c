"""Simulate the impulse responses in data/ir/.

    pip install pyroomacoustics
    python data/make_impulse_responses.py

Rooms are shoeboxes: image sources for the first reflections and ray tracing for the tail. Devices
are minimum-phase filters. All are mono, 44.1 kHz, and made from the figures below alone.
"""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyroomacoustics
import scipy.signal
import soundfile
from numpy.typing import NDArray

from muda2.dsp.filters import peaking

SR = 44100
PEAK = 0.9
DEVICE_TAPS = 8192
FLOOR_DB = -70  # a response ends where this little of its energy is left
OCTAVES_HZ = [125, 250, 500, 1000, 2000, 4000, 8000]
ABSORPTION_BY_OCTAVE = np.array([0.8, 0.9, 1, 1, 1.05, 1.15, 1.25])  # relative to the middle
SCATTERING = 0.4


class Room(NamedTuple):
    size_m: tuple[float, float, float]
    source_m: tuple[float, float, float]
    microphone_m: tuple[float, float, float]
    absorption: float


class Device(NamedTuple):
    high_pass: tuple[int, float]  # order, Hz
    low_pass: tuple[int, float]
    resonances: list[tuple[float, float, float]]  # Hz, Q, dB


ROOMS = {
    "bedroom": Room((4.2, 3.4, 2.5), (1.1, 1.3, 1.1), (2.7, 2.2, 1.45), 0.26),
    "classroom": Room((9.1, 7.3, 3.1), (1.6, 3.1, 1.5), (4.9, 4.4, 1.15), 0.19),
    "club": Room((17, 11, 4.4), (2.3, 4.6, 1.9), (7.9, 6.7, 1.6), 0.2),
    "hall": Room((38, 22, 14), (5, 9.7, 2.3), (16, 13.1, 1.4), 0.26),
    "church": Room((46, 17, 19), (6, 7.4, 2.1), (17, 10.3, 1.3), 0.13),
}
DEVICES = {
    "smartphone_mic": Device((2, 120), (6, 15000), [(3200, 1.2, 1.5), (9500, 1.5, 2.5)]),
    "smartphone_speaker": Device(
        (4, 650), (4, 11000), [(1000, 2, 4), (3600, 2.5, 5), (6200, 3, -4)]
    ),
    "laptop_speaker": Device((3, 240), (2, 14000), [(480, 2, 3), (1700, 2, -4), (5200, 1.5, 3)]),
    "telephone": Device((4, 300), (8, 3400), [(2100, 1, 2)]),
    "vinyl": Device((2, 28), (2, 12500), [(70, 0.8, 1.5), (4500, 0.7, -1.5), (10500, 2, 2)]),
}


def simulate_room(room: Room) -> NDArray[np.float64]:
    pyroomacoustics.random.seed(0)
    absorption = {
        "coeffs": list(room.absorption * ABSORPTION_BY_OCTAVE),
        "center_freqs": OCTAVES_HZ,
    }
    shoebox = pyroomacoustics.ShoeBox(
        room.size_m,
        fs=SR,
        materials=pyroomacoustics.Material(absorption, SCATTERING),
        max_order=3,
        air_absorption=True,
        ray_tracing=True,
    )
    shoebox.set_ray_tracing(n_rays=20_000, receiver_radius=min(room.size_m) / 12, energy_thres=1e-9)
    shoebox.add_source(room.source_m)
    shoebox.add_microphone(room.microphone_m)
    shoebox.compute_rir()
    return shoebox.rir[0][0]


def simulate_device(device: Device) -> NDArray[np.float64]:
    sections = [
        scipy.signal.butter(*device.high_pass, "highpass", fs=SR, output="sos"),
        scipy.signal.butter(*device.low_pass, "lowpass", fs=SR, output="sos"),
        np.insert([peaking(SR, *resonance) for resonance in device.resonances], 3, 1, axis=1),
    ]
    return scipy.signal.sosfilt(np.vstack(sections), scipy.signal.unit_impulse(DEVICE_TAPS))


def write(name: str, taps: NDArray[np.float64]) -> None:
    remaining = np.cumsum(taps[::-1] ** 2)[::-1]
    taps = taps[remaining > remaining[0] * 10 ** (FLOOR_DB / 10)]
    path = Path(__file__).parent / "ir" / f"{name}.flac"
    soundfile.write(path, taps * PEAK / np.abs(taps).max(), SR, "PCM_24")


if __name__ == "__main__":
    for name, room in ROOMS.items():
        write(name, simulate_room(room))
    for name, device in DEVICES.items():
        write(name, simulate_device(device))
