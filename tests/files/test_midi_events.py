"""A MIDI file comes back as the same performance, moved. mido and pretty_midi read the exports."""

import json
import subprocess
import sys
from itertools import pairwise
from pathlib import Path

import jams
import mido
import numpy as np
import pytest
import soundfile
from corpora import muda2_here
from hypothesis import given
from hypothesis import strategies as st
from performances import (
    GM_ON,
    SR,
    bend,
    by_mido,
    by_pretty_midi,
    cc,
    exported,
    meta,
    note,
    program,
    save,
    series,
    timed,
    track,
    trio,
    with_silence,
)

import muda2
from muda2 import Pipeline
from muda2 import deformers as d
from muda2.errors import InputError, LabelError
from muda2.jams_io import table_from_annotation
from muda2.labels.performance import pedal_spans, velocities

REAL = [
    *("asap_brahms_op118_2_score", "asap_schumann_kreisleriana3_performance"),
    *("asap_scriabin_sonata5_score", "dmidiplayer_mozart_aveverum"),
    *("dmidiplayer_schubert_standchen", "freedoom_dm24", "freedoom_e2m2", "freedoom_e4m4"),
    "freedoom_map32",
]
MS = 0.001


@pytest.fixture(params=["trio", *REAL])
def path(request, tmp_path):
    if request.param == "trio":
        return trio(tmp_path / "trio.mid")
    return request.getfixturevalue("data") / "midi" / f"{request.param}.mid"


@pytest.fixture(scope="module")
def song(tmp_path_factory):
    return with_silence(trio(tmp_path_factory.mktemp("midi") / "trio.mid"))


def after(jam, *steps, **options):
    return exported(Pipeline(list(steps)).sample(jam, seed=0, **options))


def read_back(content, folder):
    (folder / "back.mid").write_bytes(content)
    return muda2.import_labels(folder / "back.mid", "midi")


def heard(jam):
    """List the notes and hits, without the fraction that a bend which varies may hide."""
    rows = []
    for table in map(table_from_annotation, jam.annotations):
        if table.namespace != "pitch_contour":
            names = [v if isinstance(v, str) else str(round(v)) for v in table.values.tolist()]
            columns = names, table.times, table.ends, table.confidences, table.no_attack
            rows += zip(*columns, strict=True)
    return sorted(rows, key=lambda row: (row[0], round(row[1] + 1.234e-4, 1), row[3], row[2]))


def assert_same_notes(actual, expected):
    for found, wanted in zip(heard(actual), heard(expected), strict=True):
        assert found == pytest.approx(wanted, abs=MS)


def test_every_event_comes_back_at_its_tick(path, tmp_path):
    assert muda2_here("import", path, "--as", "midi", "--out", tmp_path / "a.jams").exit_code == 0
    (content,) = muda2.export_labels(
        jams.load(str(tmp_path / "a.jams"), validate=False), "same"
    ).values()
    source, again = mido.MidiFile(path), by_mido(content)
    assert (again.type, again.ticks_per_beat) == (source.type, source.ticks_per_beat)
    assert again.tracks == source.tracks


def everything(midi):
    """List what pretty_midi finds as arrays of (time, value) rows."""
    end = midi.get_end_time() - MS  # Rounding decides whether a bar begins at the very end.
    found = {
        "downbeats": [(time, 0) for time in midi.get_downbeats() if time < end],
        "lyrics": [(lyric.time, len(lyric.text)) for lyric in midi.lyrics],
    }
    for at, own in enumerate(midi.instruments):
        kind = "drum" if own.is_drum else "note"
        found[kind, "on", at] = [(n.start, n.pitch) for n in own.notes]
        found[kind, "off", at] = [(n.end, n.pitch) for n in own.notes]
        found["velocity", at] = [(n.start, n.velocity) for n in own.notes]
        found["control", at] = [(c.time, 128 * c.number + c.value) for c in own.control_changes]
        found["bend", at] = [(b.time, b.pitch) for b in own.pitch_bends]
    return {name: np.reshape(rows, (-1, 2)) for name, rows in found.items()}


def test_all_is_at_its_time_after_a_shift_and_a_stretch(path):
    source = by_pretty_midi(path.read_bytes())
    moved = by_pretty_midi(after(with_silence(path), d.PitchShift(2), d.TimeStretch(1.25)))
    expected, found = everything(source), everything(moved)
    assert found.keys() == expected.keys()
    for name, rows in expected.items():
        rows = rows / [1.25, 1] + [0, 2 * (name[0] == "note")]
        np.testing.assert_allclose(found[name], rows, rtol=0, atol=MS, err_msg=str(name))
    keys = [[key.key_number for key in midi.key_signature_changes] for midi in (source, moved)]
    assert keys[1] == [key // 12 * 12 + (key + 2) % 12 for key in keys[0]]


def bar_lines(content):
    """Count bars in ticks from each time signature.

    pretty_midi's `get_downbeats` loses a change of tempo that comes just after a short bar.
    """
    midi = by_pretty_midi(content)
    metres = [
        (midi.time_to_tick(m.time), m.numerator / m.denominator)
        for m in midi.time_signature_changes
    ]
    metres = [(0, 1), *metres, (midi.time_to_tick(midi.get_end_time()), 1)]
    bars = [np.arange(a, b, 4 * n * midi.resolution) for (a, n), (b, _) in pairwise(metres)]
    return np.array([midi.tick_to_time(int(tick)) for tick in np.concatenate(bars)])


def onsets(content):
    messages = list(by_mido(content))
    times = np.cumsum([message.time for message in messages])
    return times[[m.type == "note_on" and m.velocity > 0 for m in messages]]


def test_bar_lines_and_notes_follow_a_warp_and_a_crop(path):
    source = path.read_bytes()
    end = onsets(source)[-1]
    knots = np.array([[0, 0], [0.3, 0.2], [0.55, 0.6], [1, 1.05]]) * end
    start, length = round(0.27 * end, 2), round(0.7 * end, 2)
    moved = after(with_silence(path), d.TimeWarp(anchors=knots), d.Crop(start, length))
    for find, n_added in (onsets, 0), (bar_lines, 1):  # A file can only begin with a bar.
        times = np.interp(find(source), *knots.T) - start
        expected = times[(times > 0) & (times < length)]
        np.testing.assert_allclose(find(moved)[n_added:], expected, rtol=0, atol=MS)


def test_plain_jams_accepts_it_and_sees_the_notes_where_they_were(song, tmp_path):
    muda2.save(tmp_path / "a.wav", tmp_path / "a.jams", d.Crop(2.5).sample(song))
    code = "import jams, sys; print(*(a.namespace for a in jams.load(sys.argv[1]).annotations))"
    result = subprocess.run([sys.executable, "-c", code, tmp_path / "a.jams"], capture_output=True)
    assert result.stdout.split() == [b"note_midi", b"note_midi", b"onset", b"pitch_contour"]
    assert exported(jams.load(str(tmp_path / "a.jams"))) == after(song, d.Crop(2.5))
    both = muda2.import_labels([trio(tmp_path / "b.mid")] * 2, "midi")
    assert [a.namespace for a in both.annotations][2:4] == ["onset", "note_midi"]


def test_notes_end_at_their_keys_and_are_labelled_as_heard(song):
    assert (song.annotations[0].data[1].time, song.annotations[0].data[1].duration) == (1, 3.5)
    assert series(after(song, d.Pad(1)), "note_off", "velocity", note=64)[0] == (3, 32)


def test_a_crop_states_what_is_in_force_and_plays_no_false_onset(song, tmp_path):
    out = d.Crop(4.25, 4).sample(song)
    content = exported(out)
    assert series(content, "note_on", "note", channel=1) == [(2.75, 71)]
    assert series(content, "control_change", "value", control=64) == [(0, 127), (0.25, 0)]
    assert series(content, "control_change", "value", control=7) == [(0, 90)]
    assert series(content, "program_change", "program") == [(0, 40)]
    violin = [(m.control, m.value) for _, m in timed(content, "control_change", channel=1)]
    assert violin == [(101, 0), (100, 0), (6, 12), (101, 127), (100, 127)]
    assert series(content, "set_tempo", "tempo") == [(0, 1_000_000), (1.75, 500_000)]
    assert series(content, "time_signature", "numerator") == [(0, 3), (1.75, 4)]
    assert series(content, "key_signature", "key") == [(0, "G"), (3.75, "Em")]
    assert [own.name for own in by_mido(content).tracks] == ["", "piano", "violin", "kit"]
    assert timed(content, "sysex")[0][0] == 0
    assert [row[0] for row in heard(out) if row[-1]] == ["64", "67", "69"]
    assert_same_notes(read_back(content, tmp_path), out)


def test_a_mask_lifts_the_pedal_and_keeps_the_bars(song):
    content = after(song, d.TimeMask(1.5, 2.25))
    pedal = series(content, "control_change", "value", control=64)
    assert pedal == [(1.5, 127), (2.25, 0), (3.75, 127), (4.5, 0)]
    assert series(content, "lyrics", "text") == [(1, "la")]
    assert [time for time, _ in timed(content, "note_on", channel=0)][:3] == [0, 1, 5]
    assert by_pretty_midi(content).get_downbeats() == pytest.approx([0, 3, 6, 8, 10])


def test_a_repeat_starts_from_the_settings_of_the_start(song):
    content, length = after(song, d.Crop(0, 11), d.Repeat(2)), 11
    assert series(content, "pitchwheel", "pitch")[2:5] == [(7.5, -4096), (11, 0), (15.5, 1024)]
    assert series(content, "control_change", "value", control=11) == [(7, 50), (11, 127), (18, 50)]
    bars = np.array([0, 3, 6, 8, 10])
    assert by_pretty_midi(content).get_downbeats() == pytest.approx([*bars, *bars + length])
    assert len(timed(content, "track_name")) == 3


def test_a_pedal_in_another_track_does_not_hold_the_notes_that_a_cut_ends(tmp_path):
    tracks = track(cc(0, 64, 127), *note(0, 1, 72), cc(2, 64, 0)), track(*note(3, 9, 48))
    out = Pipeline([d.Crop(0.25, 2), d.Repeat(2)]).sample(
        with_silence(save(tmp_path / "a.mid", *tracks))
    )
    assert_same_notes(read_back(exported(out), tmp_path), out)


STEPS = st.one_of(
    st.builds(d.Crop, st.sampled_from([0, 0.25, 0.777, 1]), st.sampled_from([None, 3.25])),
    st.builds(d.TimeMask, st.sampled_from([0.5, 1.3]), st.sampled_from([0, 1, 1.75])),
    st.builds(d.Pad, st.sampled_from([0, 0.4]), st.just(1)),
    st.builds(d.Shift, st.sampled_from([-0.6, 0.5])),
    st.builds(d.PitchShift, st.sampled_from([-1, 2.1])),
    st.builds(d.TimeStretch, st.sampled_from([0.7, 1.1])),
    st.sampled_from([d.Repeat(2), d.RepeatPart(), d.TimeWarp(0.3), d.Wow(), d.Speed(1.0001)]),
)


@given(st.lists(STEPS, min_size=1, max_size=4))
def test_any_chain_writes_the_notes_that_it_labels(song, tmp_path_factory, steps):
    out = Pipeline(steps).sample(song, seed=0)
    assert_same_notes(read_back(exported(out), tmp_path_factory.getbasetemp()), out)


def violin_pitches(content, times):
    """Work out the violin's pitch from the last key, bend and bend range at each time."""

    def last(kind, field, time, usual, **fields):
        rows = series(content, kind, field, channel=1, **fields)
        return next((value for at, value in rows[::-1] if at <= time), usual)

    return [
        last("note_on", "note", time, None)
        + last("pitchwheel", "pitch", time, 0)
        / 8192
        * last("control_change", "value", time, 2, control=6)
        for time in times
    ]


@pytest.mark.parametrize("semitones", [0.3, -2.5, 7])
def test_a_fraction_goes_into_the_bends_and_drums_stay(song, semitones):
    out = d.PitchShift(semitones).sample(song)
    content, times = exported(out), [1, 4.7, 5.5, 8]
    expected = np.array([69, 70.5, 72, 65]) + semitones
    assert violin_pitches(content, times) == pytest.approx(expected, abs=0.002)
    contour = {round(row.time, 2): row.value["frequency"] for row in out.annotations[3]}
    assert [contour[time] for time in times] == pytest.approx(440 * 2 ** ((expected - 69) / 12))
    assert {key for _, key in series(content, "note_on", "note", channel=9)} == {38}
    assert not timed(content, "pitchwheel", channel=9)
    assert timed(content, "polytouch")[0][1].note == timed(content, "note_on", channel=0)[2][1].note


def test_a_bend_with_no_room_gets_a_wider_range_also_after_a_reset(tmp_path):
    played = track(*note(0, 4, 60, 1), bend(2, 8191), (5, GM_ON), *note(6, 8, 60, 1))
    content = after(with_silence(save(tmp_path / "a.mid", played)), d.PitchShift(0.4))
    assert violin_pitches(content, [0.5, 1.5, 3.5]) == pytest.approx([60.4, 62.4, 60.4], abs=0.002)
    assert series(content, "control_change", "value", control=6) == [(0, 3), (2.5, 3)]


def test_wow_bends_within_a_note(song):
    out = d.Wow(3, flutter_percent=0).sample(song, seed=0)
    rows = [row for row in out.annotations[3] if 0.1 < row.time < 1.9][::9]
    expected = [69 + 12 * np.log2(row.value["frequency"] / 440) for row in rows]
    assert np.ptp(expected) > 0.5
    found = violin_pitches(exported(out), [row.time for row in rows])
    assert found == pytest.approx(expected, abs=0.02)


def test_a_note_that_leaves_the_range_is_refused(tmp_path):
    jam = with_silence(save(tmp_path / "a.mid", track(*note(0, 1, 127))))
    with pytest.raises(LabelError, match=r"128 at 0\.000 s is not in MIDI's range"):
        after(jam, d.PitchShift(1))


def test_controllers_cannot_be_reversed_and_plain_notes_can(song, tmp_path):
    with pytest.raises(LabelError, match="no rule for reversal of their MIDI"):
        d.Reverse().sample(
            with_silence(save(tmp_path / "a.mid", track(*note(0, 2, 60), cc(1, 7, 9))))
        )
    dropped = d.Reverse().sample(song, on_unknown="drop")
    assert len(dropped.annotations[0].data) == 15 and not timed(exported(dropped), "control_change")

    played = [program(0, 5), *note(0, 1, 60), program(1, 40), *note(1, 4, 62)]
    jam = with_silence(save(tmp_path / "b.mid", track(meta(0, "set_tempo", tempo=10**6), *played)))
    midi = by_pretty_midi(after(jam, d.Crop(0, 4), d.Reverse()))
    notes = [(own.program, n.pitch, n.start, n.end) for own in midi.instruments for n in own.notes]
    assert sorted(notes) == [(5, 60, 3, 4), (40, 62, 0, 3)]
    assert midi.get_tempo_changes()[1] == pytest.approx([60])


def test_a_mix_gives_each_recording_channels_of_its_own(song, tmp_path):
    other = track(program(0, 19), cc(0, 64, 127), bend(0, 2048, 0), *note(1, 2, 40), cc(30, 64, 0))
    jam = muda2.import_labels(save(tmp_path / "b.mid", other), "midi")
    jam.save(str(tmp_path / "b.jams"))
    soundfile.write(tmp_path / "b.wav", np.sin(np.arange(15 * SR)), SR)
    out = Pipeline([d.Pad(0, 4), d.Mix(tmp_path / "b.wav")]).sample(song, seed=0)
    assert [a.namespace for a in out.annotations][3:] == ["note_midi", "pitch_contour"]
    again = read_back(exported(out), tmp_path)
    assert_same_notes(again, out)
    assert again.annotations[3].data[0].value == 40.5
    assert by_pretty_midi(exported(out)).get_downbeats()[:5] == pytest.approx([0, 3, 6, 8, 10])


def test_the_tuning_of_one_file_does_not_reach_another(tmp_path):
    two_up = mido.Message("sysex", data=bytes.fromhex("7f 7f 04 04 00 42"))
    tuned = save(tmp_path / "a.mid", track((0, two_up), *note(0, 1, 60)))
    plain = save(tmp_path / "b.mid", track(*note(1, 2, 48)))
    for paths in [tuned, plain], [plain, tuned]:
        content = exported(muda2.import_labels(paths, "midi"))
        assert [row[0] for row in heard(read_back(content, tmp_path))] == ["48", "62"]
        assert len({m.channel for _, m in timed(content, "note_on")}) == 2  # Ports may be ignored.


def test_parts_of_one_channel_follow_their_own_stems(tmp_path):
    tracks = track(cc(0, 7, 33), *note(0, 1, 60)), track(*note(1, 2, 48))
    jam = muda2.import_labels(save(tmp_path / "a.mid", *tracks), "midi", duration=2)
    for annotation, stem in zip(jam.annotations, ["lead", "bass"], strict=True):
        annotation.sandbox.muda = {"stem": stem}
    stems = dict.fromkeys(["lead", "bass"], np.sin(np.arange(2 * SR, dtype=np.float32)))
    jam = muda2.jam_pack(jam, _audio={"stems": stems, "sr": SR})
    content = after(jam, muda2.PerStem({"bass": Pipeline([d.PitchShift(0.25), d.Shift(0.5)])}))
    notes = [(a.data[0].time, a.data[0].value) for a in read_back(content, tmp_path).annotations]
    assert notes == [(0, 60), (1, 48.25)]
    alone = after(jam, muda2.PerStem({"lead": d.DropStem()}))
    assert series(alone, "control_change", "value") == [(0, 33)]
    assert series(alone, "note_on", "note") == [(0.5, 48)]


def test_deleted_notes_and_new_velocities_are_written(tmp_path):
    jam = muda2.import_labels(trio(tmp_path / "a.mid"), "midi")
    rows = jam.annotations[0].data
    del rows[0]
    rows.add(rows.pop(0)._replace(confidence=5))
    assert series(exported(jam), "note_on", "velocity", channel=0)[:2] == [(1, 5), (3, 80)]
    assert len(timed(exported(jam), "control_change", control=64)) == 2


@pytest.mark.parametrize("edit", [{"value": 65}, {"time": 1.25}, {"duration": 0.75}])
def test_edited_notes_are_written_without_their_events_and_with_a_warning(tmp_path, edit):
    jam = muda2.import_labels(trio(tmp_path / "a.mid"), "midi")
    rows = jam.annotations[0].data
    rows.add(rows.pop(1)._replace(**edit))
    with pytest.warns(UserWarning, match="was edited"):
        again = read_back(exported(jam), tmp_path)
    del jam.annotations[0].sandbox.muda_midi
    assert_same_notes(again, jam)


def test_a_note_does_not_ring_on_through_a_deleted_one(tmp_path):
    played = track(cc(0, 64, 127), *note(0, 1, 60), *note(2, 3, 60), cc(8, 64, 0))
    jam = muda2.import_labels(save(tmp_path / "a.mid", played), "midi")
    del jam.annotations[0].data[1]
    with pytest.warns(UserWarning, match="was edited"):
        assert read_back(exported(jam), tmp_path).annotations[0].data[0].duration == 1


@pytest.mark.parametrize(
    "damage",
    [
        lambda midi: midi.update(format=2),
        lambda midi: midi.update(ticks_per_beat=0),
        lambda midi: midi.update(drift=[]),
        lambda midi: midi.pop("events"),
        lambda midi: midi["tempos"].append(1),
        lambda midi: midi["events"]["message"].__setitem__(-1, "b0ff00"),
        lambda midi: midi["events"]["time"].__setitem__(0, 99),
        lambda midi: midi["events"]["track"].__setitem__(0, 99),
        lambda midi: midi["notes"]["key"].pop(),
    ],
)
def test_damaged_events_are_refused(tmp_path, damage):
    jam = muda2.import_labels(trio(tmp_path / "a.mid"), "midi")
    damage(jam.annotations[0].sandbox.muda_midi)
    with pytest.raises(InputError, match="midi of a note_midi annotation is damaged"):
        exported(jam)


def test_velocities_and_the_pedal(song):
    tables = list(map(table_from_annotation, d.TimeMask(1, 2).sample(song).annotations))
    assert velocities(tables[0])[:2] == pytest.approx([80 / 127, 1])
    assert np.transpose(pedal_spans(tables[0], 12)).tolist() == [[1.5, 2], [3, 4.5]]
    assert np.size(pedal_spans(tables[1], 12)) == 0
    sung = jams.Annotation("note_midi")
    sung.append(time=0, duration=1, value=60, confidence=1)
    sung = table_from_annotation(sung)
    assert velocities(sung) is None and pedal_spans(sung, 12) is None


def test_runs_and_replays_write_the_file_without_audio(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("in").mkdir()
    jam = with_silence(trio(Path("in/a.mid")))
    soundfile.write("in/a.wav", np.sin(np.arange(12_001)) / 2, SR)
    steps = [{"PitchShift": {"n_semitones": 1}}, {"Crop": {"start": 2.5}}]
    Path("r.json").write_text(json.dumps(steps))
    for line in (
        "augment in --labels .mid=midi -r r.json --no-audio --export same --workers 0 -o out",
        "replay out --source in --workers 0 -o again",
        "export again/a/000.jams --as midi --out files",
    ):
        result = muda2_here(*line.split())
        assert result.exit_code == 0, result.output
    written = [path.read_bytes() for out in ("out", "files") for path in Path(out).rglob("*.mid")]
    assert written == [after(jam, d.PitchShift(1), d.Crop(2.5))] * 2


def test_a_jams_of_the_first_release_still_exports_and_has_velocities():
    jam = jams.load(str(Path(__file__).parents[1] / "formats/1/reread/out/corpus/plain/000.jams"))
    (content,), (row,) = muda2.export_labels(jam, "same").values(), jam.annotations[0].data
    assert series(content, "note_on", "note", velocity=row.confidence) == [(row.time, row.value)]
    assert velocities(table_from_annotation(jam.annotations[0])) == [row.confidence / 127]
