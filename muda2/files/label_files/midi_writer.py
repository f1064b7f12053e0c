"""Write tables of notes and drum hits, with their parts' events, as one MIDI file.

Parts whose shared events agree are one *performance*. The first keeps its tracks, tempo, metre and
key; the others add tracks after it. A part whose channel is taken by other events gets another.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import cast

import numpy as np

from muda2.errors import LabelError
from muda2.files.label_files.file_info import file_info_of
from muda2.files.label_files.midi_messages import encode_midi_file
from muda2.files.label_files.midi_pitch import pitched_events, transpose_keys
from muda2.files.label_files.midi_plain import MELODIC_CHANNELS, nearest_key, with_plain_parts
from muda2.files.label_files.midi_reader import NO_ATTACK_TEXT
from muda2.files.label_files.midi_ticks import on_ticks
from muda2.labels import LabelTable
from muda2.labels import general_midi as gm
from muda2.labels.midi_events import CUT_NOTE_ORDER, MidiEvents
from muda2.labels.midi_part import MAX_PORTS, MidiPart
from muda2.labels.performance import BENDS_OF, is_from_midi

_USUAL_VELOCITY = 80
_SAME_MOMENT_S = 1e-7


@dataclass(eq=False)
class _Performance:
    source: object  # The file that it came from, which may have given other performances.
    shared: MidiEvents
    parts: list[tuple[LabelTable, MidiPart]] = field(default_factory=list)

    @property
    def can_share_ports(self) -> bool:
        """Whether it has no system exclusive message but a reset at the start."""
        n_resets = np.count_nonzero(self.shared.times[self.shared.resets] == 0)
        return bool(np.count_nonzero(self.shared.kinds == gm.SYSEX) == n_resets)

    @property
    def names_channels(self) -> bool:
        """Whether a system exclusive message is meant for one channel, which must then stay."""
        return any(map(gm.FOR_ONE_CHANNEL.match, self.shared.messages))


def write_midi_labels(tables: Sequence[LabelTable]) -> bytes:
    """Write the content of a MIDI file."""
    if not (performances := _performances(tables)):
        performances = _performances([LabelTable.from_columns("note_midi", [], [], [])])
    first = performances[0].parts[0][1]
    sheet = _Sheet(performances)
    events = MidiEvents.join([each for own in performances for each in sheet.events_of(own)])
    events = events.take(by_time := events.times.argsort(kind="stable"))
    moments = np.cumsum(np.diff(events.times, prepend=0) > _SAME_MOMENT_S)
    events = replace(events.take(np.lexsort((by_time, events.orders, moments))), times=events.times)
    events, ticks, ticks_per_beat = on_ticks(events, first.ticks_per_beat)
    tracks: dict[int, list[tuple[int, bytes]]] = defaultdict(list)
    for track, tick, message in zip(
        events.tracks.tolist(), ticks.tolist(), events.messages, strict=True
    ):
        tracks[track].append((tick, message))
    added = [sheet.added_tracks[key] for key in sorted(sheet.added_tracks)]
    listed = [tracks[number] for number in (*range(first.n_tracks), *added)]
    return encode_midi_file(1 if added else first.file_type, ticks_per_beat, listed)


def _performances(tables: Sequence[LabelTable]) -> list[_Performance]:
    seen: Counter[object] = Counter()
    sourced: list[tuple[object, LabelTable]] = []
    for table in (table for table in tables if table.midi):
        info = file_info_of(table)
        file = info.suffix, str(table.marks.get("source"))
        sourced.append(((file, seen[file, info.part]), table))
        seen[file, info.part] += 1
    plain = [table for table in tables if not table.midi and BENDS_OF not in table.marks]
    found: dict[object, _Performance] = {}
    for source, table in sourced + [(None, table) for table in with_plain_parts(plain)]:
        part = cast(MidiPart, table.midi)
        shared = part.events.take(_is_shared(part))
        key = source, part.n_tracks, *_content(shared)
        found.setdefault(key, _Performance(source, shared)).parts.append((table, part))
    return list(found.values())


class _Sheet:
    """The channels and tracks of the file being written."""

    def __init__(self, performances: list[_Performance]) -> None:
        self.performances, self.first = performances, performances[0]
        self.added_tracks: dict[tuple[int, int, int], int] = {}
        self.taken: set[int] = set()
        self.own_ports: dict[_Performance, list[int]] = defaultdict(list)
        parts = [part for each in performances for _, part in each.parts]
        self.n_ports = 1 + max(
            int(part.events.ports.max(initial=part.channel // 16)) for part in parts
        )
        self.voices: dict[object, int] = {}
        self.places: dict[LabelTable, tuple[int, MidiEvents]] = {}
        # Those that can keep their channel choose first.
        for may_move in (False, True):
            for performance in performances:
                for table, part in performance.parts:
                    if table not in self.places:
                        self._place(performance, table, part, may_move)

    def events_of(self, performance: _Performance) -> Iterator[MidiEvents]:
        """Yield all that a performance plays, on the tracks and channels of the file."""
        written, played, ports = set(), [], {}
        for table, part in performance.parts:
            number, own = self.places[table]
            port, channel = divmod(number, 16)
            events = _notes(table, part, channel)
            if (voice := (number, own.tracks.tobytes())) not in written:
                written.add(voice)
                events = MidiEvents.join([_on_channel(own, channel), events])
            if performance is not self.first or port != part.channel // 16:
                ports[port] = part
                events = self._on_added_tracks(performance, events, port)
            played.append(events)
        yield from self._shared_events(performance, ports)
        yield from played

    def _place(
        self, performance: _Performance, table: LabelTable, part: MidiPart, may_move: bool
    ) -> None:
        is_drums = table.namespace == "onset"
        own = (
            part.events.take(~_is_shared(part))
            if is_drums or part.channel < 0
            else pitched_events(part)
        )
        steps = 0 if is_drums else nearest_key(part.semitones)
        voice = performance, part.channel, steps, *_content(own)
        if voice not in self.voices:
            port, channel = divmod(max(part.channel, 0), 16)
            may_stay = performance is self.first or (
                performance.can_share_ports and self.first.can_share_ports
            )
            options = [16 * port + channel] if may_stay else []
            if may_move:
                is_free = not (is_drums or channel == gm.DRUM_CHANNEL or performance.names_channels)
                channels = [channel, *MELODIC_CHANNELS] if is_free else [channel]
                # Many players ignore ports, so a number that no port has used is the best.
                channels.sort(key={number % 16 for number in self.taken}.__contains__)
                ports = [port] * may_stay + self.own_ports[performance] + [self.n_ports]
                options = [16 * each + number for each in ports for number in channels]
            if (number := next((n for n in options if n not in self.taken), None)) is None:
                return
            if number // 16 == self.n_ports:
                if self.n_ports == MAX_PORTS:
                    raise LabelError(f"the notes need more than MIDI's {MAX_PORTS} ports; use csv")
                self.own_ports[performance].append(self.n_ports)
                self.n_ports += 1
            self.taken.add(number)
            self.voices[voice] = number
        self.places[table] = self.voices[voice], own

    def _shared_events(
        self, performance: _Performance, ports: dict[int, MidiPart]
    ) -> Iterator[MidiEvents]:
        """Yield the events of no part's channel. `ports` has a part for each with added tracks."""
        shared, index = performance.shared, self.performances.index(performance)
        if performance is self.first:
            melodic = (part for table, part in performance.parts if table.namespace != "onset")
            steps = nearest_key(next(melodic, performance.parts[0][1]).semitones)
            yield transpose_keys(shared.take(~np.isin(shared.channels, list(self.taken))), steps)
        is_name = shared.is_meta(gm.TRACK_NAME, gm.INSTRUMENT_NAME)
        port_of = {track: port for at, track, port in self.added_tracks if at == index}
        for (at, track, port), number in self.added_tracks.items():
            if at == index:
                named = MidiEvents.of(
                    0, [bytes([gm.META, gm.PORT, port])] * (port > 0), orders=CUT_NOTE_ORDER
                )
                yield _on_track(
                    MidiEvents.join([named, shared.take(is_name & (shared.tracks == track))]),
                    number,
                )
        for port in ports.keys() & self.own_ports[performance]:
            is_sysex = (shared.kinds == gm.SYSEX) & (shared.ports == ports[port].channel // 16)
            yield _on_track(
                shared.take(is_sysex), self.added_tracks[index, ports[port].track, port]
            )
        if all(earlier.source != performance.source for earlier in self.performances[:index]):
            is_words = shared.is_meta(gm.TEXT, gm.COPYRIGHT, gm.LYRIC, gm.MARKER, gm.CUE) & bool(
                index
            )
            for track in np.unique(shared.tracks[is_words]).tolist():
                words = shared.take(is_words & (shared.tracks == track))
                yield self._on_added_tracks(performance, words, port_of.get(track, 0))

    def _on_added_tracks(
        self, performance: _Performance, events: MidiEvents, port: int
    ) -> MidiEvents:
        index, n_tracks = self.performances.index(performance), self.first.parts[0][1].n_tracks
        tracks, inverse = np.unique(events.tracks, return_inverse=True)
        numbers = [
            self.added_tracks.setdefault((index, track, port), n_tracks + len(self.added_tracks))
            for track in tracks.tolist()
        ]
        return replace(events, tracks=np.array(numbers, np.int64)[inverse])


def _is_shared(part: MidiPart) -> np.ndarray:
    return (part.events.channels != part.channel) | (part.channel < 0)


def _content(events: MidiEvents) -> tuple[object, ...]:
    return events.times.tobytes(), events.tempos.tobytes(), tuple(events.messages)


def _on_track(events: MidiEvents, track: int) -> MidiEvents:
    return replace(events, tracks=np.full(len(events), track))


def _on_channel(events: MidiEvents, channel: int) -> MidiEvents:
    if (events.heads[0] & 0xF == channel).all():
        return events
    messages = (bytes([message[0] & 0xF0 | channel]) + message[1:] for message in events.messages)
    return replace(events, messages=np.fromiter(messages, object, len(events)))


def _notes(table: LabelTable, part: MidiPart, channel: int) -> MidiEvents:
    """Build the note-ons and note-offs. A note whose attack was cut begins with a text event."""
    strokes, has_velocity = part.strokes, is_from_midi(table)
    keys = strokes["key"] + (0 if table.namespace == "onset" else nearest_key(part.semitones))
    for row in ((keys < 0) | (keys > 127)).nonzero()[0]:
        raise LabelError(
            f"the note {keys[row]} at {table.times[row]:.3f} s is not in MIDI's range; use csv"
        )
    ons = []
    for key, level, no_attack in zip(
        keys.tolist(), table.confidences.tolist(), table.no_attack, strict=True
    ):
        velocity = int(level) if has_velocity and level in range(1, 128) else _USUAL_VELOCITY
        on = channel, key, velocity
        ons.append(NO_ATTACK_TEXT % on if no_attack else bytes([gm.NOTE_ON | channel, *on[1:]]))
    has_off = strokes["off_kind"] > 0
    offs = np.column_stack([strokes["off_kind"] | channel, keys, strokes["off_velocity"]])[has_off]
    is_instant = strokes["release"] <= table.times + _SAME_MOMENT_S  # So its note-off must follow.
    orders = np.where(
        is_instant, np.maximum(strokes["on_order"], strokes["off_order"]), strokes["off_order"]
    )
    return MidiEvents.of(
        np.append(table.times, strokes["release"][has_off]),
        ons + list(map(bytes, offs.tolist())),
        part.track,
        orders=np.append(strokes["on_order"], orders[has_off]),
    )
