"""Read a MIDI file as one table for each track, channel and program.

Notes are ``note_midi`` and drum hits are ``onset``; the confidence is the velocity.
"""

from collections import defaultdict
from pathlib import Path

from muda2.files.label_files.drums import DRUM_NAMES
from muda2.files.label_files.layout import Layout
from muda2.files.label_files.midi_channel import Channel
from muda2.files.label_files.midi_events import MidiEvents, read_events
from muda2.files.label_files.midi_sysex import DrumMode, Reset, Tuning, decode_sysex
from muda2.files.label_files.origin import Origin, build_table
from muda2.labels import LabelTable


def read_midi(path: Path, layout: Layout, suffix: str) -> list[LabelTable]:
    midi = read_events(path)
    parts = defaultdict(list)
    for channel in _play(midi, layout.pedal):
        for note, end in channel.notes():
            value = DRUM_NAMES[note.key] if note.is_drum else note.pitch
            parts[note.track, channel.number, note.program, note.is_drum].append(
                (note.start, min(end, midi.end_s) - note.start, value, note.velocity)
            )
    tables = []
    for part, ((track, number, program, is_drum), rows) in enumerate(sorted(parts.items())):
        name = midi.track_names[track]
        origin = Origin(layout.text, suffix, part, channel=number, program=program, instrument=name)
        namespace = "onset" if is_drum else "note_midi"
        tables.append(build_table(namespace, origin, *zip(*rows, strict=True)))
    return tables or [build_table("note_midi", Origin(layout.text, suffix), [], [], [])]


def _play(midi: MidiEvents, obeys_pedal: bool) -> list[Channel]:
    """Send every message to the sixteen channels of its port, and return all channels."""
    ports: dict[int, list[Channel]] = defaultdict(
        lambda: [Channel(number, obeys_pedal) for number in range(16)]
    )
    for now, track, port, message in midi.messages:
        channels = ports[port]
        if message.type != "sysex":
            channels[message.channel].play(message, track, now)
            continue
        match decode_sysex(message.data):
            case Reset(standard):
                for channel in channels:
                    channel.reset(standard, now)
            case DrumMode(number, is_drums):
                channels[number].set_drum_mode(is_drums)
            case Tuning(name, semitones, number):
                for channel in channels if number is None else [channels[number]]:
                    channel.tunings[name] = semitones
    return [channel for channels in ports.values() for channel in channels]
