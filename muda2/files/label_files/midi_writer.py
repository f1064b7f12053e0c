"""Write notes and drum hits as a MIDI file at 120 beats a minute, one track for each table.

A pitch is rounded to the nearest note. Where all the notes of a table are off by the same
amount, as after a fractional shift, a pitch bend makes that up. Notes read from MIDI whose tuning
changes keep it, as changes of the channel's fine tuning.
"""

import io
from collections.abc import Sequence

import mido

from muda2.errors import LabelError
from muda2.files.label_files import general_midi as gm
from muda2.files.label_files.file_info import LabelFileInfo, file_info_of
from muda2.files.label_files.layout import parse_layout
from muda2.files.label_files.midi_messages import MAX_PORTS
from muda2.labels.table import LabelTable, as_list
from muda2.labels.values import hz_to_midi

_TICKS_PER_BEAT = 960
_TICKS_PER_SECOND = 2 * _TICKS_PER_BEAT
_USUAL_VELOCITY = 80
_MELODIC_CHANNELS = [number for number in range(16) if number != gm.DRUM_CHANNEL]


def fits_midi(table: LabelTable) -> bool:
    """Tell whether a table holds notes, or drum hits with General MIDI names."""
    if table.namespace == "onset":
        names = [isinstance(value, str) and value in gm.DRUM_NOTES for value in table.values]
        return all(names) and (bool(names) or _is_from_midi(file_info_of(table)))
    return table.namespace in ("note_midi", "note_hz")


def write_midi_labels(tables: Sequence[LabelTable]) -> bytes:
    """Write the content of a MIDI file."""
    pitches = list(map(_pitches, tables))
    bends = [{_bend(pitch) for pitch in own} for own in pitches]
    channels = _channels(tables, bends)
    uses_ports = any(port for port, _ in channels)
    midi = mido.MidiFile(ticks_per_beat=_TICKS_PER_BEAT)
    midi.tracks.append(mido.MidiTrack([mido.MetaMessage("set_tempo", tempo=mido.bpm2tempo(120))]))
    for index, (port, channel) in enumerate(channels):
        info = file_info_of(tables[index])
        name = info.instrument.encode("latin-1", "replace").decode("latin-1")
        track = midi.add_track(name or None)
        if uses_ports:
            track.append(mido.MetaMessage("midi_port", port=port))
        track.append(mido.Message("program_change", channel=channel, program=info.program))
        if len(bends[index]) == 1 and (bend := min(bends[index])):
            track.append(mido.Message("pitchwheel", channel=channel, pitch=bend))
        retunes = len(bends[index]) > 1 and _is_from_midi(info)
        track.extend(_messages(tables[index], pitches[index], channel, retunes))
    file = io.BytesIO()
    midi.save(file=file)
    return file.getvalue()


def _is_from_midi(info: LabelFileInfo) -> bool:
    return bool(info.layout) and parse_layout(info.layout).is_midi


def _channels(tables: Sequence[LabelTable], bends: list[set[int]]) -> list[tuple[int, int]]:
    """Choose a port and a channel for each table.

    Many players ignore ports, so tables of one program and tuning share a channel before a
    second port is used.
    """
    must_share = sum(item.namespace != "onset" for item in tables) > len(_MELODIC_CHANNELS)
    kits: dict[int, int] = {}
    voices: dict[object, int] = {}
    channels = []
    for index, (table, own) in enumerate(zip(tables, bends, strict=True)):
        program = file_info_of(table).program
        if table.namespace == "onset":
            channels.append((kits.setdefault(program, len(kits)), gm.DRUM_CHANNEL))
            continue
        voice = (program, *own) if must_share and len(own) <= 1 else index
        port, slot = divmod(voices.setdefault(voice, len(voices)), len(_MELODIC_CHANNELS))
        if port >= MAX_PORTS:
            raise LabelError(f"the notes need more than MIDI's {MAX_PORTS} ports; use csv")
        channels.append((port, _MELODIC_CHANNELS[slot]))
    return channels


def _bend(pitch: float) -> int:
    return round((pitch - _nearest(pitch)) * gm.BEND_PER_SEMITONE)


def _nearest(pitch: float) -> int:
    return int(pitch + 0.5)  # Not round(), which would send 60.5 down and 61.5 up.


def _pitches(table: LabelTable) -> list[float]:
    if not fits_midi(table):
        raise LabelError(f"MIDI holds notes and drum hits, not this {table.namespace}")
    if table.namespace == "onset":
        return [gm.DRUM_NOTES[name] for name in table.values]
    pitches = []
    for time, value in zip(table.times, as_list(table.values), strict=True):
        pitch = value if isinstance(value, int | float) else -1
        if table.namespace == "note_hz":
            pitch = hz_to_midi(pitch) if pitch > 0 else -1
        if not -0.5 <= pitch < 127.5:
            raise LabelError(
                f"the note {value!r:.40} at {time:.3f} s is not in MIDI's range; use csv"
            )
        pitches.append(pitch)
    return pitches


def _messages(
    table: LabelTable, pitches: list[float], channel: int, retunes: bool
) -> list[mido.Message]:
    from_midi = _is_from_midi(file_info_of(table))
    events = []
    for time, duration, _, confidence, pitch in zip(*table.lists, pitches, strict=True):
        start = max(0, round(time * _TICKS_PER_SECOND))
        end = max(start + 1, round((time + duration) * _TICKS_PER_SECOND))
        has_velocity = from_midi and confidence in range(1, 128)
        velocity = int(confidence) if has_velocity else _USUAL_VELOCITY
        events += [(start, velocity, pitch), (end, 0, pitch)]
    events.sort(key=lambda event: (event[0], event[1] > 0))  # At one tick, ends come first.
    messages, now, bend = [], 0, 0
    for tick, velocity, pitch in events:
        kind = "note_on" if velocity else "note_off"
        sent = [mido.Message(kind, channel=channel, note=_nearest(pitch), velocity=velocity)]
        if retunes and velocity and _bend(pitch) != bend:
            bend = _bend(pitch)
            sent = _fine_tuning(bend, channel) + sent
        sent[0].time, now = tick - now, tick
        messages += sent
    return messages


def _fine_tuning(bend: int, channel: int) -> list[mido.Message]:
    """Set a channel's fine tuning, whose steps are half those of a pitch bend."""
    values = (*gm.FINE_TUNING, *divmod(2 * (gm.BEND_PER_SEMITONE + bend), 128))
    return [
        mido.Message("control_change", channel=channel, control=control, value=value)
        for control, value in zip(gm.PARAMETER_NUMBER + gm.PARAMETER_VALUE, values, strict=True)
    ]
