"""Random piano performances, written by pretty_midi, beside sines that play them."""

import numpy as np
import pretty_midi
import soundfile

SR = 8000


def write(folder, name, seconds, seed=0):
    """Write `name`.mid and `name`.wav, and give the notes and the pedal as pretty_midi has them."""
    rng, piano = np.random.default_rng(seed), pretty_midi.Instrument(0)
    y = np.zeros(round(seconds * SR), np.float32)
    for index, start in enumerate(np.arange(0.05, seconds - 0.6, 0.1)):
        start, key = start + rng.uniform(0, 0.05), 48 + index * 7 % 31
        end = start + rng.uniform(0.05, 0.5)
        piano.notes.append(pretty_midi.Note(int(rng.integers(20, 128)), key, start, end))
        span = y[round(start * SR) : round(end * SR)]
        span += 0.1 * np.sin(np.arange(len(span)) * 2 * np.pi * 440 * 2 ** ((key - 69) / 12) / SR)
    for index, time in enumerate(np.arange(0.203, seconds, 0.37)):
        piano.control_changes.append(pretty_midi.ControlChange(64, (90, 127, 20)[index % 3], time))
    folder.mkdir(parents=True, exist_ok=True)
    midi = pretty_midi.PrettyMIDI(resolution=997)
    midi.instruments.append(piano)
    midi.write(str(folder / f"{name}.mid"))
    soundfile.write(folder / f"{name}.wav", y, SR)
    return pretty_midi.PrettyMIDI(str(folder / f"{name}.mid")).instruments[0]
