"""Render a stand-in for IRMAS with FluidSynth: eleven instruments, each leading a small band.

    python render_stand_in.py SOUND_FONT OUT [--songs N] [--seed N]

Files are laid out and named like IRMAS's training set. The two clips of a song share its key,
tempo, register and band, so a study must keep them together. It needs the package mido.
"""

import argparse
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

import mido
import numpy as np
import soundfile

SR = 22050
CLIP_S = 3
CLIPS_A_SONG = 2
SONG_S = 7  # the first second is left out, so that no clip starts from silence
SLOT_S = 10  # a song, and time for its last notes to die away
TICKS_A_SECOND = 960  # at MIDI's default tempo and mido's default resolution
LEAD, BASS, PAD, DRUMS = 0, 1, 2, 9

# General MIDI programs from 0, the lowest and highest note, and whether it can play chords.
INSTRUMENTS = {
    "cel": ([42], 36, 72, False),
    "cla": ([71], 50, 86, False),
    "flu": ([73], 60, 93, False),
    "gac": ([24, 25], 43, 76, True),
    "gel": ([26, 27, 29, 30], 43, 81, True),
    "org": ([16, 17, 18, 19], 43, 84, True),
    "pia": ([0, 1], 40, 88, True),
    "sax": ([64, 65, 66], 49, 80, False),
    "tru": ([56, 59], 55, 82, False),
    "vio": ([40], 55, 91, False),
    "voi": ([52, 53], 48, 79, False),
}
BASSES = [32, 33, 34, 35, 38]
PADS = [4, 6, 11, 46, 48, 49, 89]  # none of them is one of the classes
SCALES = [(0, 2, 4, 5, 7, 9, 11), (0, 2, 3, 5, 7, 8, 10), (0, 3, 5, 7, 10)]
KICK, SNARE, HI_HAT = 36, 38, 42

Note = tuple[int, float, float, int]  # channel, start and length in seconds, pitch
Event = tuple[float, mido.Message]


def melody(rng: np.random.Generator, key: list[int], name: str, beat_s: float) -> Iterator[Note]:
    """A random walk over an octave and a half of the instrument's range."""
    _, lowest, highest, plays_chords = INSTRUMENTS[name]
    bottom = rng.integers(lowest, highest - 17)
    pitches = [pitch for pitch in key if bottom <= pitch <= bottom + 18]
    beats = rng.choice([0.25, 0.5, 0.5, 1, 1, 1.5, 2], 3)
    held, voices = rng.uniform(0.7, 1), rng.integers(1, 4) if plays_chords else 1
    time_s, degree = 0.0, rng.integers(len(pitches))
    while time_s < SONG_S:
        length_s = min(rng.choice(beats) * beat_s, SONG_S - time_s + 0.01)
        degree = np.clip(degree + rng.choice([-3, -2, -1, -1, 1, 1, 2, 3]), 0, len(pitches) - 1)
        for pitch in pitches[degree::2][:voices]:
            yield LEAD, time_s, length_s * held, pitch
        time_s += length_s


def band(rng: np.random.Generator, key: list[int], beat_s: float) -> Iterator[Note]:
    """Some of a bass, chords and drums."""
    has_bass, has_pad, has_drums = rng.random(3) < (0.7, 0.7, 0.5)
    low = [pitch for pitch in key if 31 <= pitch < 55]
    for beat in range(int(SONG_S / beat_s)):
        time_s = beat * beat_s
        if beat % 2 == 0:
            triad = low[rng.integers(5) :: 2][:3]
        if has_bass:
            yield BASS, time_s, 0.9 * beat_s, triad[beat % 2]
        if has_pad and beat % 2 == 0:
            yield from ((PAD, time_s, 1.9 * beat_s, pitch + 24) for pitch in triad)
        if has_drums:
            yield DRUMS, time_s, 0.1, SNARE if beat % 2 else KICK
            yield from ((DRUMS, time_s + half * beat_s, 0.1, HI_HAT) for half in (0, 0.5))


def song(rng: np.random.Generator, name: str) -> Iterator[Event]:
    tonic, scale = rng.integers(12), SCALES[rng.integers(len(SCALES))]
    key = [pitch for pitch in range(128) if (pitch - tonic) % 12 in scale]
    beat_s = 60 / rng.uniform(70, 150)
    reverb = int(rng.integers(0, 90))
    programs = {LEAD: INSTRUMENTS[name][0], BASS: BASSES, PAD: PADS, DRUMS: [0]}
    for channel, choices in programs.items():
        volume = 120 if channel == LEAD else int(rng.integers(60, 95))
        yield 0, mido.Message("program_change", channel=channel, program=int(rng.choice(choices)))
        yield 0, mido.Message("control_change", channel=channel, control=7, value=volume)
        yield 0, mido.Message("control_change", channel=channel, control=91, value=reverb)
    notes = [*melody(rng, key, name, beat_s), *band(rng, key, beat_s)]
    for channel, start_s, length_s, pitch in notes:
        for time_s, velocity in (start_s, int(rng.integers(70, 115))), (start_s + length_s, 0):
            yield time_s, mido.Message("note_on", channel=channel, note=pitch, velocity=velocity)


def render(events: list[Event], sound_font: Path) -> np.ndarray:
    track, last_tick = mido.MidiTrack(), 0
    for time_s, message in sorted(events, key=lambda event: event[0]):
        tick = round(time_s * TICKS_A_SECOND)
        track.append(message.copy(time=tick - last_tick))
        last_tick = tick
    with tempfile.TemporaryDirectory() as folder:
        midi, wav = Path(folder, "songs.mid"), Path(folder, "songs.wav")
        mido.MidiFile(tracks=[track]).save(midi)
        command = ["fluidsynth", "-niq", "-r", str(SR), "-O", "float", "-F", wav, sound_font, midi]
        subprocess.run(command, check=True)
        return soundfile.read(wav, dtype="float32")[0].mean(axis=1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("sound_font", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--songs", type=int, default=30, help="for each instrument")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    if not args.sound_font.is_file():  # FluidSynth would go on with its default font
        parser.error(f"{args.sound_font}: no such sound font")
    rng = np.random.default_rng(args.seed)
    for index, name in enumerate(INSTRUMENTS):
        events = [
            (slot * SLOT_S + time_s, message)
            for slot in range(args.songs)
            for time_s, message in song(rng, name)
        ]
        y = render(events, args.sound_font)
        (args.out / name).mkdir(parents=True, exist_ok=True)
        for slot, part in np.ndindex(args.songs, CLIPS_A_SONG):
            start = (slot * SLOT_S + 1 + part * CLIP_S) * SR
            clip = y[start : start + CLIP_S * SR]
            path = args.out / name / f"[{name}][syn]{index * args.songs + slot:04}__{part + 1}.wav"
            soundfile.write(path, 0.5 * clip / np.abs(clip).max(), SR)


if __name__ == "__main__":
    main()
