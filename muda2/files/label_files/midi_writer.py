"""Write notes and drum hits as a MIDI file at 120 beats a minute, one track for each annotation.

A pitch is rounded to the nearest note. Where all the notes of a channel are off by the same
amount, as after a fractional shift, a pitch bend makes that up.
"""

import io
from collections.abc import Sequence

import jams
import mido

from muda2.errors import LabelError
from muda2.files.label_files.drums import DRUM_CHANNEL, DRUM_NOTES
from muda2.files.label_files.midi_reader import BEND_PER_SEMITONE
from muda2.files.label_files.notes import hz_to_midi
from muda2.files.label_files.origin import Origin, origin_of

_TICKS_PER_BEAT = 960
_TICKS_PER_SECOND = 2 * _TICKS_PER_BEAT
_USUAL_VELOCITY = 80
_MELODIC_CHANNELS = [number for number in range(16) if number != DRUM_CHANNEL]


def fits_midi(annotation: jams.Annotation) -> bool:
    """Whether an annotation holds notes, or drum hits with General MIDI names."""
    if annotation.namespace == "onset":
        names = [isinstance(row.value, str) and row.value in DRUM_NOTES for row in annotation]
        return all(names) and (bool(names) or origin_of(annotation).channel == DRUM_CHANNEL)
    return annotation.namespace in ("note_midi", "note_hz")


def write_midi(annotations: Sequence[jams.Annotation]) -> bytes:
    channels = _channels(annotations)
    pitches = list(map(_pitches, annotations))
    bends: dict[int, set[int]] = {channel: set() for channel in channels}
    for channel, own in zip(channels, pitches, strict=True):
        bends[channel].update(round((pitch - _nearest(pitch)) * BEND_PER_SEMITONE) for pitch in own)
    midi = mido.MidiFile(ticks_per_beat=_TICKS_PER_BEAT)
    midi.tracks.append(mido.MidiTrack([mido.MetaMessage("set_tempo", tempo=mido.bpm2tempo(120))]))
    for annotation, channel, own in zip(annotations, channels, pitches, strict=True):
        origin = origin_of(annotation)
        name = origin.instrument.encode("latin-1", "replace").decode("latin-1")
        track = midi.add_track(name or None)
        track.append(mido.Message("program_change", channel=channel, program=origin.program))
        if len(bends[channel]) == 1 and (bend := min(bends[channel])):
            track.append(mido.Message("pitchwheel", channel=channel, pitch=bend))
        track.extend(_messages(annotation, own, channel, origin))
    file = io.BytesIO()
    midi.save(file=file)
    return file.getvalue()


def _channels(annotations: Sequence[jams.Annotation]) -> list[int]:
    """A channel for each annotation. Those of one program share one only when channels run out."""
    programs = [origin_of(item).program for item in annotations if item.namespace != "onset"]
    keys = list(range(len(programs))) if len(programs) <= len(_MELODIC_CHANNELS) else programs
    distinct = list(dict.fromkeys(keys))
    melodic = (_MELODIC_CHANNELS[distinct.index(key) % len(_MELODIC_CHANNELS)] for key in keys)
    return [DRUM_CHANNEL if item.namespace == "onset" else next(melodic) for item in annotations]


def _nearest(pitch: float) -> int:
    return int(pitch + 0.5)  # Not round(), which would send 60.5 down and 61.5 up.


def _pitches(annotation: jams.Annotation) -> list[float]:
    if not fits_midi(annotation):
        raise LabelError(f"MIDI holds notes and drum hits, not this {annotation.namespace}")
    if annotation.namespace == "onset":
        return [DRUM_NOTES[row.value] for row in annotation]
    pitches = []
    for row in annotation:
        pitch = row.value if isinstance(row.value, int | float) else -1
        if annotation.namespace == "note_hz":
            pitch = hz_to_midi(pitch) if pitch > 0 else -1
        if not -0.5 <= pitch < 127.5:
            raise LabelError(
                f"the note {row.value!r:.40} at {row.time:.3f} s is not in MIDI's range; use csv"
            )
        pitches.append(pitch)
    return pitches


def _messages(
    annotation: jams.Annotation, pitches: list[float], channel: int, origin: Origin
) -> list[mido.Message]:
    events = []
    for row, pitch in zip(annotation, pitches, strict=True):
        start = max(0, round(row.time * _TICKS_PER_SECOND))
        end = max(start + 1, round((row.time + row.duration) * _TICKS_PER_SECOND))
        has_velocity = "midi" in origin.layout.lower() and row.confidence in range(1, 128)
        velocity = int(row.confidence) if has_velocity else _USUAL_VELOCITY
        events += [(start, velocity, _nearest(pitch)), (end, 0, _nearest(pitch))]
    events.sort(key=lambda event: (event[0], event[1] > 0))  # At one tick, ends come first.
    messages, now = [], 0
    for tick, velocity, note in events:
        kind = "note_on" if velocity else "note_off"
        messages.append(
            mido.Message(kind, channel=channel, note=note, velocity=velocity, time=tick - now)
        )
        now = tick
    return messages
