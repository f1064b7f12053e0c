"""Give a part's messages their present pitch: whole semitones in keys, and the rest in bends."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from muda2.errors import LabelError
from muda2.files.label_files.midi_channel import MidiChannel, play_sysex
from muda2.files.label_files.midi_plain import nearest_key
from muda2.labels import general_midi as gm
from muda2.labels.midi_events import CHANNEL_SETTING_ORDER, MidiEvents, bend, control
from muda2.labels.midi_part import MidiPart

_NO_FRACTION = 1e-6
_SETS_BEND_RANGE = gm.PARAMETER_NUMBER + gm.PARAMETER_VALUE


class _Moment(NamedTuple):
    """A channel's state just after one of its events."""

    semitones: float  # The bend that it needs now.
    bend_range: float
    parameter: tuple[int, ...]
    is_bend_set: bool  # By this event: a bend, or a reset.
    is_range_set: bool


def transpose_keys(events: MidiEvents, steps: int) -> MidiEvents:
    """Transpose the key signatures, and the messages that name a key. Those out of range go."""
    if not steps:
        return events
    messages, keys = events.messages.copy(), events.heads[1].astype(int) + steps
    names_key = events.kinds <= gm.KEY_PRESSURE
    is_kept = ~names_key | ((keys >= 0) & (keys < 128))
    for row in (names_key & is_kept).nonzero()[0]:
        messages[row] = bytes([messages[row][0], keys[row], messages[row][2]])
    for row in events.is_meta(gm.KEY).nonzero()[0] if steps % 12 else ():
        head, sharps, mode = messages[row][:2], messages[row][2:3], messages[row][3:]
        if mode and abs(fifths := int.from_bytes(sharps, signed=True)) <= 7:
            most_flats = 6 if mode[0] else 5  # F sharp major, but E flat minor.
            fifths = (fifths + 7 * steps + most_flats) % 12 - most_flats
            messages[row] = head + fifths.to_bytes(signed=True) + mode
    return replace(events, messages=messages).take(is_kept)


def pitched_events(part: MidiPart) -> MidiEvents:
    """Give the events of a melodic part's own channel, at the pitch that it has now."""
    events, steps = part.events, nearest_key(part.semitones)
    fraction, (port, channel) = part.semitones - steps, divmod(part.channel, 16)
    is_own = events.channels == part.channel
    if abs(fraction) < _NO_FRACTION and not part.drift[1].any():
        return transpose_keys(events.take(is_own), steps)
    # An empty message stands where the drift changes.
    times = np.union1d(0, part.drift[0])
    changes = MidiEvents.of(times, [b""] * len(times), part.track, port, CHANNEL_SETTING_ORDER)
    heard = events.take(is_own | ((events.kinds == gm.SYSEX) & (events.ports == port)))
    heard = MidiEvents.join([heard, changes])
    heard = heard.take(np.lexsort((heard.orders, heard.times)))
    moments = list(_follow(heard, channel, fraction + part.drift_at(heard.times)))
    sent = list(_with_bends(heard.messages.tolist(), moments, channel))
    rows, messages = [row for row, _ in sent], [message for _, message in sent]
    like = heard.take(rows)
    tracks = np.where(like.kinds == gm.SYSEX, part.track, like.tracks)
    return transpose_keys(MidiEvents.of(like.times, messages, tracks, port, like.orders), steps)


def _follow(events: MidiEvents, number: int, shifts: np.ndarray) -> Iterator[_Moment]:
    channels = [MidiChannel(each) for each in range(16)]
    channel = channels[number]
    for message, shift in zip(events.messages.tolist(), shifts.tolist(), strict=True):
        n_bends, parameters = len(channel.bends), channel.parameters
        if message and message[0] == gm.SYSEX:
            play_sysex(message, channels, 0)
        elif message:
            channel.play(message, 0, 0, 0)
        is_value = message[1:2] in (b"\x06", b"\x26") and message[0] & 0xF0 == gm.CONTROL
        parameter = tuple(channel.parameter)
        yield _Moment(
            channel.bend_in_semitones + shift,
            channel.bend_range,
            parameter,
            is_bend_set=len(channel.bends) > n_bends and not is_value,
            is_range_set=channel.parameters is not parameters
            or (is_value and parameter == gm.BEND_RANGE),
        )


def _with_bends(
    messages: list[bytes], moments: list[_Moment], channel: int
) -> Iterator[tuple[int, bytes]]:
    """Yield the messages to send at each row. The bend's range is widened if it is too narrow."""
    wide = 0
    if any(abs(each.semitones) > each.bend_range or not each.bend_range for each in moments):
        wide = math.floor(max(abs(each.semitones) for each in moments)) + 1
    if wide > 127:
        raise LabelError("the pitch varies by more than a MIDI bend can hold; use csv")
    now = bend(channel, 0)
    for row, (message, moment) in enumerate(zip(messages, moments, strict=True)):
        is_bend = message[:1] == now[:1]
        sent = [message] if message and message[0] < gm.SYSEX and not is_bend else []
        if wide and (moment.is_range_set or row == 0):
            values = *gm.BEND_RANGE, wide, 0, *moment.parameter
            sent += control(channel, _SETS_BEND_RANGE + gm.PARAMETER_NUMBER, values)
        needed = bend(
            channel, round(gm.BEND_CENTRE * moment.semitones / (wide or moment.bend_range))
        )
        if needed != now or moment.is_bend_set:
            sent.append(now := needed)
        yield from ((row, each) for each in sent)
