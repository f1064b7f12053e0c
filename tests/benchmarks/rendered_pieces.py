"""Pieces for eight kinds of ensemble, rendered by FluidSynth, with the labels they were made from.

The development pieces are for choosing the audit's thresholds. The held-out ones are other
pieces, which also draw on some more programs; choose nothing by them.
"""

import runpy
from pathlib import Path

import jams
import mido
import numpy as np
from audit_pieces import NAMES, annotation, hz

import muda2

STAND_IN = runpy.run_path(Path(__file__).parents[2] / "docs/examples/studies/render_stand_in.py")
FONTS = [Path("/usr/share/sounds/sf2", name) for name in ("FluidR3_GM.sf2", "TimGM6mb.sf2")]
SEEDS = {"development": range(96), "held-out": range(1000, 1096)}
SR, PIECE_S, SLOT_S = STAND_IN["SR"], 20, 30
LEAD, BASS, CHORDS, DRUMS = 0, 1, 2, 9

# General MIDI programs from 0. Organs are left out: their stops sound below the written pitch.
PIANO, GUITAR, BASSES = [0, 4, 1, 11], [24, 26, 25, 27], [32, 33, 35, 38, 34]
BOWED, STRINGS, LOW_STRINGS = [40, 42, 41], [48, 49, 50, 44], [42, 43, 48]
PADS, VOICES = [89, 88, 92, 94, 91], [52, 53, 54]
WINDS, BRASS, LOW_WINDS = [73, 71, 68, 75, 65, 69], [56, 60, 61, 57], [70, 58, 57]
# The lead, chords and bass; whether there are drums; and whether chords are held or struck.
ENSEMBLES = {
    "piano": (PIANO, PIANO, PIANO, False, False),
    "band": (GUITAR + BRASS, GUITAR, BASSES, True, False),
    "song": (VOICES, PIANO, BASSES, True, False),
    "strings": (BOWED, STRINGS, LOW_STRINGS, False, True),
    "pads": (PADS, PADS, BASSES, False, True),
    "choir": (VOICES, VOICES, VOICES, False, True),
    "winds": (WINDS, BRASS, LOW_WINDS, False, True),
    "solo": (BOWED[:-1] + VOICES[:-1] + WINDS, None, None, False, False),
}
SCALES = [(0, 2, 4, 5, 7, 9, 11), (0, 2, 3, 5, 7, 8, 10)]
QUALITIES = {(4, 7): "maj", (3, 7): "min", (3, 6): "dim"}


def pieces(part):
    """(ensemble, JAMS with audio) for each piece of the development or the held-out part."""
    for first, font in enumerate(FONTS):
        if not font.is_file():  # FluidSynth would go on with its default font
            raise SystemExit(f"{font}: no such sound font")
        events, labels = [], []
        for slot, seed in enumerate(SEEDS[part][first :: len(FONTS)]):
            name = list(ENSEMBLES)[slot % len(ENSEMBLES)]
            rng = np.random.default_rng(seed)
            notes, chords, beats_s = _compose(rng, name)
            played = _played(rng, name, notes, part == "held-out")
            events += [(slot * SLOT_S + time_s, message) for time_s, message in played]
            labels.append((name, _labels(rng, notes, chords, beats_s)))
        y = STAND_IN["render"](events, font)
        for slot, (name, annotations) in enumerate(labels):
            own = y[slot * SLOT_S * SR :][: (PIECE_S + 1) * SR]
            yield name, muda2.jam_pack(jams.JAMS(annotations), _audio={"y": own, "sr": SR})


def _compose(rng, name):
    """(start, length, pitch) rows by channel, (start, length, label) chords, and beat times."""
    _, has_chords, _, has_drums, is_held = ENSEMBLES[name]
    tonic, scale = rng.integers(12), SCALES[rng.integers(2)]
    key = [pitch for pitch in range(36, 96) if (pitch - tonic) % 12 in scale]
    beat_s, meter = 60 / rng.uniform(60, 160), rng.choice([3, 4, 4])
    n_beats = int((PIECE_S - 1) / beat_s) // meter * meter
    drift = rng.choice([0, 0.02]) * np.sin(np.arange(n_beats + 1) / rng.uniform(2, 5))
    grid_s = rng.uniform(0.2, 0.5) + np.cumsum([0, *(beat_s * (1 + drift[1:]))])
    notes = {channel: [] for channel in (LEAD, BASS, CHORDS, DRUMS)}

    def span(beat, beats):
        start_s, end_s = np.interp([beat, beat + beats], np.arange(n_beats + 1), grid_s).tolist()
        return start_s, end_s - start_s

    lengths = rng.choice([0.5, 1, 1, 2, 3] if is_held else [0.25, 0.5, 0.5, 1, 1.5, 2], 3)
    held, lowest = rng.choice([0.7, 0.9, 1]), rng.integers(12, 19)
    beat, degree = 0, lowest + 4
    while beat < n_beats:
        length = rng.choice(lengths)
        degree = np.clip(degree + rng.choice([-3, -2, -1, -1, 0, 1, 1, 2, 3]), lowest, lowest + 9)
        if rng.random() < 0.9:
            notes[LEAD].append((*span(beat, held * length), key[degree]))
        beat += length

    chords = []
    strike = meter if is_held else rng.choice([0.5, 1, meter])
    off_beat = 0.5 * (strike == 1 and rng.random() < 0.4)
    pluck = rng.choice([1, meter])
    for bar in range(0, n_beats if has_chords else 0, meter):
        root, third, fifth = key[rng.integers(7) :: 2][:3]
        quality = QUALITIES[third - root, fifth - root]
        chords.append((*span(bar, meter), f"{NAMES[root % 12]}:{quality}"))
        for beat in np.arange(bar, bar + meter, strike):
            when = span(beat + off_beat, (0.98 if is_held else 0.8) * (strike - off_beat))
            notes[CHORDS] += [(*when, 52 + (pitch - 52) % 12) for pitch in (root, third, fifth)]
        for beat in range(bar, bar + meter, pluck):
            notes[BASS].append((*span(beat, 0.9 * pluck), fifth if (beat - bar) % 2 else root))
    hats = rng.choice([0.5, 0.6, 0.67])
    for beat in range(n_beats if has_drums else 0):
        notes[DRUMS].append((*span(beat, 0.2), STAND_IN["SNARE" if beat % meter % 2 else "KICK"]))
        notes[DRUMS] += [(*span(beat + late, 0.2), STAND_IN["HI_HAT"]) for late in (0, hats)]
    return notes, chords, grid_s[:-1].tolist()


def _played(rng, name, notes, uses_every_program):
    """(time, MIDI message) pairs."""
    families = dict(zip((LEAD, CHORDS, BASS), ENSEMBLES[name], strict=False))
    for channel, rows in notes.items():
        family = families.get(channel) or [0, 0]
        program = int(rng.choice(family if uses_every_program else family[:-1]))
        volume = 115 if channel == LEAD else int(rng.integers(70, 105))
        yield 0, mido.Message("program_change", channel=channel, program=program)
        for control, value in (7, volume), (91, 0), (93, 0):  # no reverb or chorus of its own
            yield 0, mido.Message("control_change", channel=channel, control=control, value=value)
        for start_s, length_s, pitch in rows:
            velocity = int(rng.integers(60, 115))
            yield start_s, mido.Message("note_on", channel=channel, note=pitch, velocity=velocity)
            yield start_s + length_s - 0.002, mido.Message("note_off", channel=channel, note=pitch)


def _labels(rng, notes, chords, beats_s):
    """Notes of every part, together or apart, or of the lead alone; its f0; and the rest."""
    parts = [notes[channel] for channel in (LEAD, CHORDS, BASS) if notes[channel]]
    together = sorted(row for rows in parts for row in rows)
    f0 = [
        (start_s + step_s, 0.0, hz(pitch))
        for start_s, length_s, pitch in notes[LEAD]
        for step_s in np.arange(0, length_s - 0.005, 0.01).tolist()
    ]
    onsets_s = sorted({row[0] for row in notes[DRUMS] or together})
    labels = [("note_midi", rows) for rows in (parts, [together], parts[:1])[rng.integers(3)]]
    labels += [("pitch_hz", f0), ("chord", chords)]
    for name, times_s in ("beat", beats_s), ("onset", onsets_s):
        labels.append((name, [(time_s, 0.0, None) for time_s in times_s]))
    return [annotation(name, rows) for name, rows in labels if rows]
