"""One example of every built-in deformer, for the tests that must cover them all."""

import copy

import jams
import numpy as np
import signals
import songs

import muda2
from muda2 import deformers
from muda2.core.schemas import built_in_deformers

NAMES = sorted(built_in_deformers())
# These work on an input from `with_stems`, and the rest on any.
NEED_STEMS = {"DropStem", "Remix", "SumStems"}
FOR_ANY_AUDIO = [name for name in NAMES if name not in NEED_STEMS]
# Listed by what they do to sound, and not read from the classes.
ADD_OR_DISTORT = {
    *("AddEvents", "BackgroundNoise", "ColoredNoise", "Crackle", "Mix"),
    *("Aliasing", "BitCrush", "Clipping", "LinearClipping", "RandomClipping", "TanhDistortion"),
    *("Mp3Compression", "OpusCompression", "VorbisCompression"),
}


def make_assets(folder):
    signals.write_noise(folder / "noise" / "long.wav")
    signals.write_noise(folder / "noise" / "short.flac", seconds=0.7, seed=1, sr=16000)
    signals.write_noise(folder / "events" / "tick.wav", seconds=0.05, seed=2)
    other = signals.pack(
        signals.sine(5000, 4, level=0.1), signals.annotation("tag_open", [(0, 4, "hum")])
    )
    signals.write(folder / "others", "hum", other)
    donor = signals.pack(signals.sine(90, 2, level=0.0005))
    signals.write(folder / "songs" / "donor", "other", donor, subtype="FLOAT")
    signals.write(folder / "songs" / "donor", "bass", donor, subtype="FLOAT")[0].unlink()
    return folder


def input_for(name, jam):
    """`jam` or, if the deformer needs stems, a song of it, with its labels, and a faint hum."""
    if name not in NEED_STEMS:
        return jam
    y, sr = muda2.get_audio(jam)
    hum = np.broadcast_to(signals.sine(60, y.shape[-1] / sr, sr, level=0.0005), y.shape)
    labels = jams.JAMS([songs.of_stem(each, "lead") for each in copy.deepcopy(jam.annotations)])
    return muda2.jam_pack(labels, _audio={"stems": {"lead": y, "other": hum}, "sr": sr})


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
        "Remix": {"files": assets / "songs", "stems": "other"},
        "Speed": {"rate": [0.8, 1.1]},
    }
    deformer = getattr(deformers, name)(**arguments.get(name, {}))
    return muda2.PerStem({"other": deformer}) if name == "DropStem" else deformer
