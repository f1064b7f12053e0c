"""One example of every built-in deformer, for the tests that must cover them all."""

import signals

from muda2 import deformers
from muda2.core.schemas import built_in_deformers

STEMS_ONLY = ["DropStem", "Remix", "SumStems"]
NAMES = sorted(built_in_deformers().keys() - STEMS_ONLY)


def make_assets(folder):
    signals.write_noise(folder / "noise" / "long.wav")
    signals.write_noise(folder / "noise" / "short.flac", seconds=0.7, seed=1, sr=16000)
    signals.write_noise(folder / "events" / "tick.wav", seconds=0.05, seed=2)
    other = signals.pack(
        signals.sine(5000, 4, level=0.1), signals.annotation("tag_open", [(0, 4, "hum")])
    )
    signals.write(folder / "others", "hum", other)
    return folder


def example(name, assets):
    """The deformer with its defaults, unless it needs arguments or they would drown the signal."""
    arguments = {
        "AddEvents": {"files": assets / "events", "snr_db": 30},
        "BackgroundNoise": {"files": assets / "noise", "snr_db": 30, "tag": True},
        "BandPassFilter": {"frequency_hz": 1000, "bandwidth_hz": 4000},
        "ColoredNoise": {"color": ["white", "pink"], "snr_db": 30},
        "Crop": {"start": 0.5, "duration": 1.8},
        "FixLength": {"duration": [2.3, 3.5]},
        "Mix": {"files": assets / "others", "snr_db": 20},
        "Pad": {"before": 0.3, "after": 0.2},
        "Speed": {"rate": [0.8, 1.1]},
    }
    return getattr(deformers, name)(**arguments.get(name, {}))
