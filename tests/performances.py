"""A MIDI file with events of every kind, and readers of MIDI that are independent of muda2."""

import io
import warnings

import mido
import numpy as np
import pretty_midi
from mido import Message, MetaMessage

import muda2

BEAT = 96  # ticks
SR = 1000  # of the silence that stands for the audio
GM_ON = Message("sysex", data=[0x7E, 0x7F, 9, 1])


def track(*events):
    """Build a track from (beat, message) pairs. Those of one beat keep their order."""
    messages, now = mido.MidiTrack(), 0
    for beat, message in sorted(events, key=lambda event: event[0]):
        messages.append(message.copy(time=round(beat * BEAT) - now))
        now = round(beat * BEAT)
    return messages


def note(start, end, key, channel=0, velocity=80):
    on = Message("note_on", note=key, channel=channel, velocity=velocity)
    return (start, on), (end, Message("note_off", note=key, channel=channel, velocity=key // 2))


def cc(beat, control, value, channel=0):
    return beat, Message("control_change", control=control, value=value, channel=channel)


def bend(beat, pitch, channel=1):
    return beat, Message("pitchwheel", pitch=pitch, channel=channel)


def program(beat, number, channel=0):
    return beat, Message("program_change", program=number, channel=channel)


def meta(beat, kind, **fields):
    return beat, MetaMessage(kind, **fields)


def save(path, *tracks):
    mido.MidiFile(tracks=list(tracks), ticks_per_beat=BEAT).save(path)
    return path


def trio(path):
    """Write 12 s: two bars of 3/4 at a beat a second, then three of 4/4 at twice that tempo.

    The piano's pedal is down from 1.5 s to 4.5 s. The violin bends at a range of 12 from 4.5 s.
    """
    conductor = track(
        (0, GM_ON),
        meta(0, "set_tempo", tempo=1_000_000),
        meta(0, "time_signature", numerator=3),
        meta(0, "key_signature", key="G"),
        meta(1, "lyrics", text="la"),
        meta(3, "lyrics", text="li"),
        meta(6, "set_tempo", tempo=500_000),
        meta(6, "time_signature", numerator=4),
        meta(6, "marker", text="fast"),
        meta(10, "key_signature", key="Em"),
        meta(18, "end_of_track"),
    )
    piano = track(
        meta(0, "track_name", name="piano"),
        cc(0, 7, 90),
        *(cc(1.5, 64, 127), cc(4.5, 64, 0), cc(8, 11, 50)),
        *(*note(0, 1, 60), *note(1, 2, 64, velocity=127), *note(3, 4, 67), *note(5, 6, 72)),
        (3.5, Message("polytouch", note=67, value=9)),
        *(event for beat in range(6, 17) for event in note(beat, beat + 0.5, 50 + beat)),
    )
    violin = track(
        meta(0, "track_name", name="violin"),
        program(0, 40, 1),
        *(cc(0, *pair, 1) for pair in [(101, 0), (100, 0), (6, 12), (101, 127), (100, 127)]),
        *(*note(0, 2, 69, 1), *note(4, 6, 69, 1), *note(8, 12, 71, 1)),
        *(bend(4.5, 1024), bend(5, 2048), bend(9, -4096)),
        (9, Message("aftertouch", channel=1, value=30)),
    )
    hits = (event for beat in range(16) for event in note(beat, beat + 0.25, 38, 9))
    return save(path, conductor, piano, violin, track(meta(0, "track_name", name="kit"), *hits))


def with_silence(path, layout="midi"):
    """Import a file, and pack audio that outlasts it."""
    n_samples = int(mido.MidiFile(path).length * SR) + 1
    jam = muda2.import_labels(path, layout, duration=n_samples / SR)
    return muda2.jam_pack(jam, _audio={"y": np.zeros(n_samples, np.float32), "sr": SR})


def exported(jam):
    return muda2.export_labels(jam, "midi")[".mid"]


def by_mido(content):
    return mido.MidiFile(file=io.BytesIO(content))


def by_pretty_midi(content):
    with warnings.catch_warnings(action="ignore"):  # It warns of a key outside the first track.
        return pretty_midi.PrettyMIDI(io.BytesIO(content))


def timed(content, kind, **fields):
    """List the seconds and messages of one kind, as mido plays the file."""
    found, now = [], 0
    for message in by_mido(content):
        now += message.time
        if message.type == kind and fields.items() <= vars(message).items():
            found.append((round(now, 3), message))
    return found


def series(content, kind, field, **fields):
    return [(time, getattr(message, field)) for time, message in timed(content, kind, **fields)]
