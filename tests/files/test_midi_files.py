import io
import struct

import jams
import mido
import pytest
from mido import Message, MetaMessage

from muda2.errors import InputError, LabelError
from muda2.files.label_files import export_labels, read_labels, write_labels

BEAT = 480


def on(note, time=0, **fields):
    return Message("note_on", note=note, time=time, **fields)


def off(note, time=BEAT, **fields):
    return Message("note_off", note=note, time=time, **fields)


def pedal(value, time=0):
    return Message("control_change", control=64, value=value, time=time)


@pytest.fixture
def read(tmp_path):
    def read(*tracks, layout="midi"):
        mido.MidiFile(tracks=list(map(mido.MidiTrack, tracks))).save(tmp_path / "a.mid")
        return read_labels(tmp_path / "a.mid", layout)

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
    played = list(mido.MidiFile(file=io.BytesIO(write_labels(annotations, "midi"))))
    hits = [(m.channel, m.note, m.velocity) for m in played if m.type == "note_on"]
    assert hits == [(0, 69, 33), (9, 38, 64)]
    assert next(m.program for m in played if m.type == "program_change") == 40


def test_groove_hits_are_where_mido_plays_them(data):
    path, now, expected = data / "labels" / "groove-drums.mid", 0, []
    for message in mido.MidiFile(path):
        now += message.time
        if message.type == "note_on" and message.velocity:
            expected.append(now)
    assert [row.time for row in read_labels(path, "midi")[0]] == pytest.approx(expected)


def test_a_fractional_shift_is_written_as_a_bend(tmp_path):
    sung = jams.Annotation("note_hz")
    for time, semitones in enumerate([0.25, 2.25]):
        sung.append(time=time, duration=1, value=440 * 2 ** (semitones / 12))
    (tmp_path / "a.mid").write_bytes(export_labels(jams.JAMS([sung]), "midi")[".mid"])
    assert notes(read_labels(tmp_path / "a.mid", "midi")[0]) == [(0, 1, 69.25), (1, 2, 71.25)]


def test_what_midi_cannot_hold_is_refused_or_left_out():
    high = jams.Annotation("note_midi")
    high.append(time=0, duration=1, value=130)
    with pytest.raises(LabelError, match="130"):
        write_labels([high], "midi")
    assert export_labels(jams.JAMS([jams.Annotation("chord")]), "midi") == {}


def test_a_truncated_file_is_refused(read, tmp_path):
    read([on(60), off(60)])
    content = (tmp_path / "a.mid").read_bytes()
    for length in range(len(content)):
        (tmp_path / "b.mid").write_bytes(content[:length])
        with pytest.raises(InputError, match=r"b\.mid"):
            read_labels(tmp_path / "b.mid", "midi")


def by_hand(path, *chunks):
    """A file of one track, which mido could not write."""
    chunks = [(b"MThd", struct.pack(">3H", 1, 1, BEAT)), *chunks]
    path.write_bytes(b"".join(kind + struct.pack(">I", len(body)) + body for kind, body in chunks))
    return read_labels(path, "midi")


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
