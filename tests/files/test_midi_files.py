import io
import struct

import jams
import mido
import pytest
from hypothesis import given
from hypothesis import strategies as st
from jams_objects import read_annotations, write_annotations
from mido import Message, MetaMessage

from muda2.errors import InputError, LabelError
from muda2.files.label_files import export_labels

BEAT = 480


def on(note, time=0, **fields):
    return Message("note_on", note=note, time=time, **fields)


def off(note, time=BEAT, **fields):
    return Message("note_off", note=note, time=time, **fields)


def pedal(value, time=0):
    return cc(64, value, time)


def cc(control, value=0, time=0, **fields):
    return Message("control_change", control=control, value=value, time=time, **fields)


def rpn(number, *values):
    return [cc(101), cc(100, number), *map(cc, (6, 38), values, strict=False)]


def sysex(text, time=0):
    return Message("sysex", data=bytes.fromhex(text), time=time)


def program(number, **fields):
    return Message("program_change", program=number, **fields)


def port(number):
    return MetaMessage("midi_port", port=number)


GM_ON, GS_RESET = sysex("7e 7f 09 01"), sysex("41 10 42 12 40 00 7f 00 41")
XG_ON = sysex("43 10 4c 00 00 7e 00")
GS_DRUMS_ON_11 = sysex("41 10 42 12 40 1a 15 02 0f")
BEND_UP = Message("pitchwheel", pitch=4096)
LATER = MetaMessage("marker", time=20 * BEAT)


@pytest.fixture
def read(tmp_path):
    def read(*tracks, layout="midi"):
        mido.MidiFile(tracks=list(map(mido.MidiTrack, tracks))).save(tmp_path / "a.mid")
        return read_annotations(tmp_path / "a.mid", layout)

    return read


def notes(annotation):
    return [(round(r.time, 3), round(r.time + r.duration, 3), r.value) for r in annotation]


def test_tempo_changes_in_another_track_count(read):
    conductor = [MetaMessage("set_tempo", tempo=1_000_000, time=BEAT)]
    (piano,) = read(conductor, [on(60), off(60, 2 * BEAT), on(62), on(62, BEAT, velocity=0)])
    assert notes(piano) == [(0, 1.5, 60), (1.5, 2.5, 62)]


def test_the_pedal_holds_a_note_until_it_lifts_or_the_note_is_struck_again(read):
    track = [pedal(127), on(60), on(64), off(60), off(64, 0), on(60, BEAT), off(60), pedal(0, BEAT)]
    assert notes(read(track)[0]) == [(0, 1, 60), (0, 2, 64), (1, 2, 60)]
    unheld = read(track, layout="midi:pedal=off")
    assert notes(unheld[0]) == [(0, 0.5, 60), (0, 0.5, 64), (1, 1.5, 60)]


def test_a_note_that_never_ends_lasts_as_long_as_the_file(read):
    assert notes(read([on(60), off(61)])[0]) == [(0, 0.5, 60)]


def test_drums_are_named_onsets_and_instruments_survive_writing(read):
    violin = [Message("program_change", program=40), on(69, velocity=33), off(69)]
    annotations = read(violin, [on(38, channel=9), off(38, channel=9)])
    assert [(item.namespace, *notes(item)) for item in annotations] == [
        ("note_midi", (0, 0.5, 69)),
        ("onset", (0, 0.5, "acoustic snare")),
    ]
    played = list(mido.MidiFile(file=io.BytesIO(write_annotations(annotations, "midi"))))
    hits = [(m.channel, m.note, m.velocity) for m in played if m.type == "note_on"]
    assert hits == [(0, 69, 33), (9, 38, 64)]
    assert next(m.program for m in played if m.type == "program_change") == 40


def test_groove_hits_are_where_mido_plays_them(data):
    path, now, expected = data / "labels" / "groove-drums.mid", 0, []
    for message in mido.MidiFile(path):
        now += message.time
        if message.type == "note_on" and message.velocity:
            expected.append(now)
    assert [row.time for row in read_annotations(path, "midi")[0]] == pytest.approx(expected)


def test_a_fractional_shift_is_written_as_a_bend(tmp_path):
    sung = jams.Annotation("note_hz")
    for time, semitones in enumerate([0.25, 2.25]):
        sung.append(time=time, duration=1, value=440 * 2 ** (semitones / 12))
    (tmp_path / "a.mid").write_bytes(export_labels(jams.JAMS([sung]), "midi")[".mid"])
    assert notes(read_annotations(tmp_path / "a.mid", "midi")[0]) == [(0, 1, 69.25), (1, 2, 71.25)]


def test_what_midi_cannot_hold_is_refused_or_left_out():
    high = jams.Annotation("note_midi")
    high.append(time=0, duration=1, value=130)
    with pytest.raises(LabelError, match="130"):
        write_annotations([high], "midi")
    assert export_labels(jams.JAMS([jams.Annotation("chord")]), "midi") == {}


def test_a_truncated_file_is_refused(read, tmp_path):
    read([on(60), off(60)])
    content = (tmp_path / "a.mid").read_bytes()
    for length in range(len(content)):
        (tmp_path / "b.mid").write_bytes(content[:length])
        with pytest.raises(InputError, match=r"b\.mid"):
            read_annotations(tmp_path / "b.mid", "midi")


def by_hand(path, *chunks):
    """A file of one track, which mido could not write."""
    chunks = [(b"MThd", struct.pack(">3H", 1, 1, BEAT)), *chunks]
    path.write_bytes(b"".join(kind + struct.pack(">I", len(body)) + body for kind, body in chunks))
    return read_annotations(path, "midi")


@pytest.mark.parametrize(
    "event",
    ["ff 08 02 41 42", "ff 59 02 08 ff", "ff 58 00", "f0 02 7e f7"],
    ids=["program name", "impossible key", "empty time signature", "system exclusive"],
)
def test_an_event_that_says_nothing_of_notes_still_takes_its_time(tmp_path, event):
    # Each 83 60 waits a beat, and the second note runs on the first one's status.
    track = f"00 90 3c 40  83 60 3c 00  83 60 {event}  83 60 3e 40  83 60 80 3e 00  00 ff 2f 00"
    (annotation,) = by_hand(tmp_path / "a.mid", (b"XFIH", b"abc"), (b"MTrk", bytes.fromhex(track)))
    assert notes(annotation) == [(0, 0.5, 60), (1.5, 2, 62)]


@pytest.mark.parametrize("track", ["00 3c 40", "00 f4", "ff ff ff ff 7f 90 3c 40", "00 90 3c"])
def test_a_garbled_track_is_refused(tmp_path, track):
    with pytest.raises(InputError, match=r"a\.mid: is not a whole MIDI file"):
        by_hand(tmp_path / "a.mid", (b"MTrk", bytes.fromhex(track)))


@pytest.mark.parametrize(
    ("controls", "pitch"),
    [
        ([(101, 0), (100, 0), (6, 12)], 66),
        ([(100, 0), (101, 0), (6, 1), (38, 50)], 60.75),
        ([(101, 0), (100, 0), (99, 1), (98, 8), (6, 12)], 61),
        ([(101, 0), (100, 5), (6, 12)], 61),
    ],
)
def test_a_bend_has_the_range_that_the_file_sets(read, controls, pitch):
    setup = [Message("control_change", control=number, value=value) for number, value in controls]
    (annotation,) = read([*setup, Message("pitchwheel", pitch=4096), on(60), off(60)])
    assert notes(annotation) == [(0, 0.5, pitch)]


def key_events(text):
    """Note-ons (+) and note-offs (-) of one key, each at the beat that follows its sign."""
    track, now = [], 0
    for word in text.split():
        track.append((on if word[0] == "+" else off)(60, (int(word[1:]) - now) * BEAT))
        now = int(word[1:])
    return [*track, LATER]


def beats(annotation):
    return [(2 * start, 2 * end) for start, end, _ in notes(annotation)]


@pytest.mark.parametrize(
    ("events", "expected"),
    [
        pytest.param("+0 +8 -9 +16 -17", [(0, 8), (8, 9), (16, 17)], id="lost note-off"),
        pytest.param("+0 +1 +2 -3", [(0, 1), (1, 2), (2, 3)], id="two lost"),
        pytest.param("+0 +2 -3 -5", [(0, 3), (2, 5)], id="overlap"),
        pytest.param("+0 +4 +6 -7 -9", [(0, 4), (4, 7), (6, 9)], id="lost, then overlap"),
        pytest.param("+0 -1 +1 -2", [(0, 1), (1, 2)], id="off, then on"),
        pytest.param("+0 +1 -1 -2", [(0, 1), (1, 2)], id="on, then off"),
        pytest.param("+0 +1 -1 +2 +3 -3 -4", [(0, 1), (1, 2), (2, 3), (3, 4)], id="and one lost"),
        pytest.param("+0 +0 -1 +5 -6", [(0, 1), (0, 1), (5, 6)], id="doubled note-on"),
        pytest.param("+0 -1 -1 +1 -2", [(0, 1), (1, 2)], id="doubled note-off"),
        pytest.param("+1 -1 +5 -6", [(1, 1), (5, 6)], id="no length"),
        pytest.param("-1 +1 +5 -6", [(1, 1), (5, 6)], id="no length, off first"),
    ],
)
def test_each_note_of_a_key_gets_its_own_end(read, events, expected):
    assert beats(read(key_events(events))[0]) == expected


@pytest.mark.parametrize("order", [1, -1])
def test_a_note_off_in_another_track_ends_the_note(read, order):
    (annotation,) = read(*[key_events("+0 +2 +6"), key_events("-2 -4 -7")][::order])
    assert beats(annotation) == [(0, 2), (2, 4), (6, 7)]


def test_two_tracks_on_one_key_keep_their_own_note_offs(read):
    assert list(map(beats, read(key_events("+0 -4"), key_events("+1 -2")))) == [[(0, 4)], [(1, 2)]]


@pytest.mark.parametrize(
    ("setup", "pitch"),
    [
        (rpn(2, 66), 62),
        (rpn(1, 96), 60.5),
        (rpn(1, 63, 64), 60 - 64 / 8192),
        ([*rpn(2, 52, 99), *rpn(1, 32), BEND_UP], 48.5),
        ([*rpn(2, 66), cc(101, 127), cc(100, 127), cc(6, 0)], 62),
        ([cc(99), cc(98, 2), cc(6, 66)], 60),
        ([cc(6, 66)], 60),
        ([BEND_UP, cc(121)], 60),
        ([*rpn(0, 12), *rpn(2, 66), cc(121), cc(6, 0), BEND_UP], 68),
        ([sysex("7f 7f 04 04 00 42"), sysex("7f 7f 04 03 00 60"), *rpn(2, 65)], 63.5),
        ([sysex("41 10 42 12 40 00 05 3e 7d"), sysex("41 10 42 12 40 11 16 4c 4d")], 70),
        ([sysex("41 10 42 12 40 12 16 4c 4c")], 60),
        ([sysex("41 10 42 12 40 00 00 00 04 04 0f 29")], 60.079),
        ([sysex("43 10 4c 00 00 06 41"), sysex("43 10 4c 08 00 08 34")], 49),
        ([sysex("43 10 4c 00 00 00 00 03 09 0c")], 59.9),
        *(
            ([*rpn(2, 66), BEND_UP, sysex("7f 7f 04 04 00 42"), reset], 60)
            for reset in (GM_ON, GS_RESET, XG_ON)
        ),
    ],
)
def test_a_note_has_the_tuning_in_force(read, setup, pitch):
    (annotation,) = read([*setup, on(60), off(60)])
    assert notes(annotation) == [(0, 0.5, pytest.approx(pitch))]


def test_a_reset_of_the_bend_leaves_earlier_notes_bent(read):
    (annotation,) = read([BEND_UP, on(60), off(60), cc(121), on(60), off(60)])
    assert notes(annotation) == [(0, 0.5, 61), (0.5, 1, 60)]


@pytest.mark.parametrize(
    ("message", "released_end", "pressed_end"),
    [(cc(121), 2, 4), (cc(120), 2, 2), (cc(123), 6, 6), (GS_RESET, 2, 2), (cc(7), 6, 6)],
)
def test_what_ends_notes_under_the_pedal(read, message, released_end, pressed_end):
    track = [pedal(127), on(60), on(64), off(60), message.copy(time=BEAT), off(64, 2 * BEAT)]
    (annotation,) = read([*track, pedal(0, 2 * BEAT), LATER])
    assert beats(annotation) == [(0, released_end), (0, pressed_end)]


@pytest.mark.parametrize("control", [120, 123, 127])
def test_all_notes_off_ends_notes_that_are_down(read, control):
    track = [on(60), cc(control, time=BEAT), on(60, BEAT), off(60), off(60), LATER]
    assert beats(read(track)[0]) == [(0, 1), (2, 3)]


def bank(number, channel):
    return [cc(0, number, channel=channel), program(0, channel=channel)]


@pytest.mark.parametrize(
    ("setup", "channel", "is_drum"),
    [
        ([GS_RESET, GS_DRUMS_ON_11, *bank(0, 10)], 10, True),
        ([GS_DRUMS_ON_11, *bank(0, 10)], 10, True),
        ([GS_DRUMS_ON_11, GS_RESET], 10, False),
        ([sysex("41 10 42 12 40 11 15 01 19")], 0, True),
        ([sysex("41 10 42 12 40 10 15 00 1b")], 9, False),
        ([GS_RESET, *bank(127, 10)], 10, False),
        ([XG_ON, *bank(127, 10)], 10, True),
        ([XG_ON, *bank(127, 10), *bank(0, 10)], 10, False),
        ([XG_ON, sysex("43 10 4c 08 0a 07 02"), program(8, channel=10)], 10, True),
        ([XG_ON, program(8, channel=9)], 9, True),
        ([XG_ON, *bank(0, 9)], 9, False),
        (bank(127, 10), 10, True),
        (bank(120, 10), 10, True),
        (bank(121, 9), 9, False),
        (bank(0, 9), 9, True),
    ],
)
def test_a_channel_plays_drums_where_the_file_says_so(read, setup, channel, is_drum):
    (annotation,) = read([*setup, on(38, channel=channel), off(38, channel=channel)])
    expected = ("onset", "acoustic snare") if is_drum else ("note_midi", 38)
    assert (annotation.namespace, annotation.data[0].value) == expected


def test_a_reset_in_the_last_track_does_not_undo_the_same_tick_of_others(read):
    (annotation,) = read([*rpn(2, 66), on(60), off(60)], [GM_ON])
    assert notes(annotation) == [(0, 0.5, 62)]


def programs(annotations):
    return [item.sandbox.label_file.get("program", 0) for item in annotations]


@pytest.mark.parametrize("port", [port, lambda n: MetaMessage("device_name", name=f"Synth {n}")])
def test_ports_share_nothing(read, port):
    piano = [port(0), pedal(127), on(60, BEAT), off(60), pedal(0, 4 * BEAT)]
    violin = [program(40), port(1), on(60, BEAT), off(60), GM_ON]
    annotations = read(piano, violin)
    assert list(map(beats, annotations)) == [[(1, 6)], [(1, 2)]]
    assert programs(annotations) == [0, 40]


def written_and_read(annotations, folder):
    (folder / "b.mid").write_bytes(write_annotations(annotations, "midi"))
    return read_annotations(folder / "b.mid", "midi")


def test_more_instruments_than_channels_and_their_tunings_survive_writing(read, tmp_path):
    tracks = [
        [port(n), program(n % 18), *rpn(1, 64 + 16 * (n // 18)), on(60), off(60)] for n in range(20)
    ]
    kits = [[port(n), program(8 * n, channel=9), on(38, channel=9)] for n in range(2)]
    again = written_and_read(read(*tracks, *kits), tmp_path)
    assert programs(again) == [*range(18), 0, 1, 0, 8]
    assert [item.data[0].value for item in again[:20]] == [60] * 18 + [60.25] * 2


def test_a_tuning_that_changes_survives_writing(read, tmp_path):
    track = [on(60), off(60), *rpn(1, 96), on(60), off(60), *rpn(1, 48), on(60, BEAT), off(60)]
    (again,) = written_and_read(read(track), tmp_path)
    assert notes(again) == [(0, 0.5, 60), (0.5, 1, 60.5), (1.5, 2, 59.75)]


def test_drums_of_another_channel_are_written_as_drums_even_if_none_is_left(read, tmp_path):
    (drums,) = read([GS_DRUMS_ON_11, on(38, channel=10), off(38, channel=10)])
    assert notes(written_and_read([drums], tmp_path)[0]) == [(0, 0.5, "acoustic snare")]
    drums.data.clear()
    assert notes(written_and_read([drums], tmp_path)[0]) == []


@given(st.lists(st.tuples(st.integers(1, 3), st.integers(1, 3), st.booleans()), min_size=1))
def test_lost_note_offs_change_no_other_note(tmp_path_factory, played):
    words, expected, now = [], [], 0
    for length, rest, is_lost in [*played, (1, 1, False)]:
        words += [f"+{now}"] if is_lost else [f"+{now}", f"-{now + length}"]
        expected.append((now, now + length + rest * is_lost))
        now += length + rest
    path = tmp_path_factory.getbasetemp() / "lost.mid"
    mido.MidiFile(tracks=[mido.MidiTrack(key_events(" ".join(words)))]).save(path)
    assert beats(read_annotations(path, "midi")[0]) == expected
