import gc
import io
import subprocess
import sys
import warnings

import jams
import mir_eval
import numpy as np
import pytest
from jams_objects import jams_bytes, read_annotations, read_jams, write_annotations

from muda2.errors import InputError, LabelError, ParameterError
from muda2.files.label_files import (
    NAMED_LAYOUTS,
    export_labels,
    guess_layouts,
    import_labels,
    parse_layout,
)
from muda2.files.label_files.columns import MAX_LINES
from muda2.files.label_files.layout import MAX_COLUMNS

BAR_1_BEAT_2 = {"measure": 1, "position": 2, "num_beats": 4, "beat_units": 4}
# File, layout, number of rows, and one row as (index, start, end, value).
PUBLISHED = [
    ("labels/beatles-chords.lab", "chords", 3, (1, 4.586, 6.990, "E:min")),
    ("labels/queen-keys.lab", "keys", 3, (1, 0.456, 83.139, "Bb")),
    ("labels/queen-keys.lab", "keys", 3, (0, 0, 0.456, "N")),
    ("labels/queen-segments.lab", "segments", 4, (1, 0.4, 49.072, "intro")),
    ("labels/ikala-lyrics.lab", "ikala-lyrics", 2, (0, 0.021, 0.189, "ASDF")),
    ("labels/rwc-chorus.txt", "rwc-chorus", 4, (0, 0.04, 10.26, "intro")),
    ("labels/salami-boundaries.txt", "boundaries", 5, (2, 0.464, 14.380, "A")),
    ("labels/ballroom.beats", "beats", 3, (2, 3.333, 3.333, 3)),
    ("labels/candombe-beats.csv", "bar-beats", 12, (1, 0.994, 0.994, BAR_1_BEAT_2)),
    ("labels/jtd-beats.csv", "jtd-beats", 24, (0, 0.08, 0.08, 3)),
    ("labels/cante100-f0.csv", "f0", 6, (4, 0.035, 0.035, -110)),
    ("labels/medleydb-melody3.csv", "multi-f0", 3, (1, 0.052, 0.052, 965.992)),
    ("labels/ikala-pitch.pv", "ikala-pitch", 2, (1, 0.048, 0.048, 59.955)),
    ("labels/phenicx-notes.txt", "notes", 3, (1, 4.348, 5.008, 61)),
    ("labels/classicaldb-key.txt", "key", 1, (0, 0, 0, "D:major")),
    ("labels/irmas-tags.txt", "tags", 2, (1, 0, 0, "voi")),
    ("labels/groove-drums.mid", "midi", 410, (2, 0.009, 0.109, "bass drum 1")),
    ("annotated/vocadito/vocadito_1_f0.csv", "f0", 5722, (1, 0.006, 0.006, 0)),
    ("annotated/vocadito/vocadito_1_notesA1.csv", "vocadito-notes", 59, (0, 0.662, 0.952, 143.742)),
    ("annotated/mdb/Reggae/beats.txt", "beats", 32, (1, 0.58, 0.58, 2)),
    ("annotated/mdb/Reggae/drum_onsets.txt", "onsets", 84, (1, 0.055, 0.055, "KD")),
]


def beats_at(*positions):
    return "".join(f"{row / 2}\t{position}\n" for row, position in enumerate(positions))


def spans(annotation, digits=6):
    return [
        (round(row.time, digits), round(row.time + row.duration, digits), row.value)
        for row in annotation
    ]


@pytest.fixture
def read(tmp_path):
    def read(text, layout, **options):
        (tmp_path / "a.txt").write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_annotations(tmp_path / "a.txt", layout, **options)

    return read


def changed(annotation, rows):
    annotation.pop_data()
    for start, end, value in rows:
        annotation.append(time=start, duration=end - start, value=value)
    return annotation


@pytest.mark.parametrize(("name", "layout", "count", "row"), PUBLISHED)
def test_published_files_read_and_write_back(data, read, name, layout, count, row):
    jam = jams.load(io.BytesIO(jams_bytes(import_labels(data / name, layout))))
    assert len(jam.annotations[0].data) == count
    assert spans(jam.annotations[0], 3)[row[0]] == row[1:]
    assert guess_layouts(data / name)[0] == layout
    ((suffix, content),) = export_labels(jam, "same").items()
    assert suffix == (data / name).suffix
    for before, after in zip(jam.annotations, read(content, layout), strict=True):
        assert [row.value for row in after] == [row.value for row in before]
        np.testing.assert_allclose(
            after.to_interval_values()[0], before.to_interval_values()[0], atol=6e-4
        )


def test_every_medleydb_table_equals_numpys_reading(data):
    paths = sorted((data / "annotated" / "mdb").glob("*/*.txt"))
    assert len(paths) == 33
    for path in paths:
        (events,) = read_annotations(path, "beats" if path.stem == "beats" else "onsets")
        assert [row.time for row in events] == sorted(np.loadtxt(path, usecols=0))


def test_untimed_lyrics_come_back_line_for_line(data):
    path = data / "annotated" / "vocadito" / "vocadito_1_lyrics.txt"
    content = export_labels(import_labels(path, "lyrics-text"), "same")[".txt"]
    assert content.decode().splitlines() == path.read_text().splitlines()


@pytest.mark.parametrize(
    "text",
    [
        "0.5 1.5 intro\n1.5   62.25\tcafé one",
        "\ufeff0.5\t1.5\tintro\r\n\r\n1.5\t62.25\tcafe\u0301 one\r\n\t\t\r\n",
        "0.5\t1.5\t\tintro\r1.5\t62.25\tcafé one\r",
        "0.5\t1.5\tintro\n\\\t100.0\t900.0\n1.5\t62.25\tcafé one\n",
        "My labels\n\nStart (s);End (s);Label\n0,5;1,5;intro\n1,5;62,25;café one\n;;\n",
        '# by ear\n"0.5","1.5","intro",\n"1.5","62.25","café one",\n',
        ",LABEL,end_time,start_time,remark\n0,intro,1.5,0.5,\n1,café one,62.25,1.5,x\n",
        "1.5, 1:02.25, café one\n5e-1, 0:01.5, intro\n",
        ",0.5,1.5,intro\n,1.5,62.25,café one\n",
    ],
)
def test_a_table_as_people_save_it_reads_as_the_clean_one(read, text):
    (segments,) = read(text, "segments")
    assert spans(segments) == [(0.5, 1.5, "intro"), (1.5, 62.25, "café one")]
    assert spans(read(write_annotations([segments], "segments"), "segments")[0]) == spans(segments)


@pytest.mark.parametrize(
    ("text", "layout", "expected"),
    [
        ("0 1 C:maj(9,11)\n1 2 B♭", "chord:audacity", [(0, 1, "C:maj(9,11)"), (1, 2, "Bb")]),
        ("1 0.5 60", "note_midi:start,duration,value", [(1, 1.5, 60)]),
        ("1 2 A4", "note_hz:start,end,value", [(1, 2, 440)]),
        ("1 2 Cb4\n2 3 B#3+25", "notes", [(1, 2, 59), (2, 3, 60.25)]),
        ("22050\n44100", "beat:time:unit=1/44100", [(0.5, 0.5, None), (1, 1, None)]),
        ("onset,offset,velocity,midi\n0.5,1,100,60", "notes", [(0.5, 1, 60)]),
        ("0\t1\tD#4", "note_midi:audacity", [(0, 1, 63)]),
        ("0,5\n1,25", "beats:decimal=comma", [(0.5, 0.5, None), (1.25, 1.25, None)]),
        ("1,1\n2,2", "beat:time,_", [(1, 1, None), (2, 2, None)]),
        ("0.5\t\t220\n0.6\t\tNaN", "f0", [(0.5, 0.5, 220), (0.6, 0.6, 0)]),
        ("nan\n220", "pitch_hz:value:hop=441/44100", [(0, 0, 0), (0.01, 0.01, 220)]),
        ("0 -1", "pitch_midi:time,value", [(0, 0, 0)]),
        ("a,Piano\n1,\n2,2.5", "onset:time=piano", [(2.5, 2.5, None)]),
        ("1.5,0,2,Verse", "sonic-visualiser-regions", [(1.5, 3.5, "Verse")]),
        ('0\t1\t"Hey\n1\t2\tyou"', "lyrics:lab", [(0, 1, '"Hey'), (1, 2, 'you"')]),
        ("0 1 A:verse\n1 2 B2", "segments", [(0, 1, "A:verse"), (1, 2, "B2")]),
        ("0 1 In A minor", "segment_open:segments", [(0, 1, "In A minor")]),
        ("0 1 NA\n1 2 007", "segments", [(0, 1, "NA"), (1, 2, "007")]),
        ("hip hop, rock\n", "tags", [(0, 0, "hip hop"), (0, 0, "rock")]),
        ("BPM\n120,5\n", "tempo", [(0, 0, 120.5)]),
        ("", "notes", []),
        (
            '0\t1\t"Hello" she said\n1\t2\t"Hi"',
            "audacity",
            [(0, 1, '"Hello" she said'), (1, 2, '"Hi"')],
        ),
        ('"0"\t"1"\t"a, b"', "audacity", [(0, 1, "a, b")]),
        ('0 1 "Hi"  she said\n1 2 "a b"', "segments", [(0, 1, '"Hi" she said'), (1, 2, "a b")]),
        ('0,1,"Hi" she said\n1,2,"a, b" ', "segments", [(0, 1, '"Hi" she said'), (1, 2, "a, b")]),
        ('0\t1\t"""Hi"""', "segments", [(0, 1, '"Hi"')]),
        ('start,end,label,remark\n0,1,a,"two\nlines"', "segments", [(0, 1, "a")]),
        (
            '"Violin, fiddle",Piano\n"a, b"',
            "tags",
            [(0, 0, "Violin, fiddle"), (0, 0, "Piano"), (0, 0, "a, b")],
        ),
        ('Violin, fiddle\n"a; b"', "tags", [(0, 0, "Violin, fiddle"), (0, 0, "a; b")]),
        ("sep=,\nMy song\n\nTags\npiano", "tags", [(0, 0, "piano")]),
        ("tag;remark\npiano;sure", "tags", [(0, 0, "piano")]),
        ("tag1\n\ntag2", "tags", [(0, 0, "tag1"), (0, 0, "tag2")]),
        ("file,key\na.wav,D minor", "key", [(0, 0, "D:minor")]),
        ("Key,D minor", "key", [(0, 0, "D:minor")]),
        ("60\t120.5\t0.25\n", "tempo", [(0, 0, 60), (0, 0, 120.5)]),
        ("My song\nfile;BPM\na.wav;120,5\n", "tempo", [(0, 0, 120.5)]),
    ],
)
def test_layouts(read, text, layout, expected):
    (annotation,) = read(text, layout)
    assert annotation.validate()
    assert spans(annotation) == expected
    assert spans(read(write_annotations([annotation], layout), layout)[0]) == expected


@pytest.mark.parametrize(
    ("text", "key"),
    [
        ("D minor", "D:minor"),
        ("F# Major", "F#:major"),
        ("B♭m", "Bb:minor"),
        ("bb min", "Bb:minor"),
        ("b minor", "B:minor"),
        ("E-flat major", "Eb:major"),
        ("Key: C sharp MINOR", "C#:minor"),
        ("A,minor", "A:minor"),
        ("G:mixolydian", "G:mixolydian"),
        ("AM", "A:major"),
    ],
)
def test_keys_as_people_type_them(read, text, key):
    assert spans(read(text, "key")[0]) == [(0, 0, key)]
    assert spans(read(f"0,9.5,{text}", "keys")[0]) == [(0, 9.5, key)]


@pytest.mark.parametrize(
    ("text", "layout", "cause"),
    [
        ("0 1 C\n\n1 2 Am", "chords", "line 3: 'Am' is not valid as chord"),
        ("5 1 C", "chords", "line 1.*duration"),
        ("O.0 1 C\n1 2 G", "chords", "line 1.*not a time"),
        ("#REF!\tA\n1\tB\n2\tEnd", "boundaries", "line 1.*not a time"),
        ("0 9876543 C", "chords", "unit"),
        ("-1 2 C", "chords", "negative"),
        ("start,duration,label\n0,1,C", "chords", "headed 'duration'"),
        ("start_ms,end_ms,label\n0,900,C", "chords", "not in seconds"),
        ("0.1\n0.2", "f0", "no column 2"),
        ("0,5\n1,5", "beat:time", "one number or two columns"),
        ("0,1\n0,6\n1,1", "beats", "decimal=comma"),
        ("4\t1,026\tA", "rwc-chorus", "thousands"),
        ("0.5,1.1\n1.0,1.2", "beats", "bar-beats"),
        ("0 1 440", "notes", "no MIDI note"),
        ("0,512\n1,923\n3,045", "onsets", "decimal=comma"),
        ("0\t1\tA:min", "audacity", "chord:audacity"),
        ("0\t1\tC4\n1\t2\tD#4", "audacity", "line 2.*note_midi:audacity"),
        ("0\t1\tIntro\n1\t2\tTheme in A minor", "segments", "line 2.*segment_open:segments"),
        ("0 1 C4\n1 2 62", "notes", "line 2.*as the first row's"),
        ("time,midi\n0.5,60", "f0", "not in the unit of pitch_hz"),
        ("onset,offset,frequency\n0.5,1,110", "notes", "not in the unit of note_midi"),
        ("0.5,1.0,440\n9.0,9.5,220", "vocadito-notes", "line 1.*too low"),
        ("0.5,220,0.9\n0.6,221,0.8", "multi-f0", "too low"),
        ("".join(f"{n * 0.35:.2f} {n * 0.35:.2f} 1\n" for n in range(30)), "beats", "whole beat"),
        ("\t".join(str(n / 2) for n in range(40)), "beat:time", "line of its own"),
        ("0.0\t1.5\tA\n1.5\t2.5\tEnd", "boundaries", "number where the layout has a label"),
        ("0 A\n5 B", "boundaries", "has no end"),
        ("0,1,A\n1,2,B,C", "segments", "runs on"),
        ("60\n\n61", "ikala-pitch", "line 3.*empty line"),
        ("a,b\n1,2", "jtd-beats", "no header with the columns beats"),
        ("d", "key", "major or a minor"),
        ("H dur", "key", "not a key"),
        ("C major\nA minor", "key", "one value"),
        ("Dear all,\nsee you", "chords", "no line has"),
        ("\n", "chords", "empty"),
        ("0 1 é".encode("utf-16-le"), "segments", "UTF-8"),
        (b"0 1 \x81\xff", "segments", "UTF-8"),
        ("0.3 0.2 C\n0.5 0.25 G", "chords", "line 1.*duration"),
        ("0 A\n5 B\n3 End", "boundaries", "line 3.*sort"),
        ("file,tags\na.wav,piano\nb.wav,harp", "tags", "several files"),
        ("120\n90", "tempo", "one value"),
        ("My tags\n\npiano\nvoice", "tags", "line 1.*title"),
        ('Song report\n""\npiano', "tags", "line 1.*title"),
        ("Instruments:\npiano", "tags", "line 1.*title"),
        (beats_at(1, 1.25, 1.5, 1.75, 2), "beats", "line 2.*fraction"),
        (beats_at(0, 0.25, 0.5, 0.75, 0, 0.25), "beats", "line 5.*count from 0"),
        (beats_at(0, 1, 2, 3, 0, 1), "beats", "line 5.*count from 0"),
        (beats_at(1, 1, 1, 2, 2, 2), "beats", "line 2.*bar number"),
        (beats_at(*range(1, 30)), "beats", "line 17.*bar number"),
        (beats_at(-1, 384, 48, 96, 144, 384, 48), "beats", "line 3.*RWC"),
        (beats_at(1.0, 1.25, 1.5, 1.75, 2.0, 2.25), "bar-beats", "(bar|valid)"),
        ("4\t54\t384\n54\t104\t48\n104\t154\t96", "beats:unit=cs", "line 1.*RWC"),
        pytest.param("1\n" * (MAX_LINES + 1), "beats", "lines", id="long"),
        pytest.param("1.5," * MAX_COLUMNS, "multi-f0", "columns", id="wide"),
    ],
)
def test_wrong_or_ambiguous_files_are_refused(read, text, layout, cause):
    with pytest.raises(InputError, match=rf"a\.txt.*{cause}"):
        read(text, layout)


@pytest.mark.parametrize(
    ("layout", "cause"),
    [
        ("beets", "beats"),
        ("cord:start,end,value", "chord"),
        ("chord:start,finish,value", "'finish'"),
        ("chord:start,end", "value column"),
        ("note_hz:time,value", "end or duration"),
        ("pitch_hz:value", "hop="),
        ("pitch_hz:value:hop=0", "seconds"),
        ("beats:unit=bars", "no option"),
        ("lyrics:value", "lyrics-text"),
        ("vector:time,value", "JAMS file"),
        ("chord:midi", "MIDI"),
    ],
)
def test_a_wrong_layout_names_the_fix(layout, cause):
    with pytest.raises(ParameterError, match=cause):
        parse_layout(layout)


@pytest.mark.parametrize(("name", "text"), NAMED_LAYOUTS.items())
def test_a_name_means_its_text(name, text):
    assert vars(parse_layout(name.upper())) == vars(parse_layout(text)) | {"text": name.upper()}


@pytest.mark.parametrize(
    ("text", "layout", "rows", "expected"),
    [
        ("D\tminor\n", "key", [(0, 0, "Eb:minor")], "Eb\tminor\n"),
        ("0\t1\tKey\tD\n", "keys", [(0, 2, "Eb")], "0.0\t2.0\tKey\tEb\n"),
        ("0,1,A3\n", "notes", [(0, 2, 58)], "0.0,2.0,A#3\n"),
        ('4\t9\t"a b"\n', "rwc-chorus", [(0.051, 2, "a b")], '5\t200\t"a b"\n'),
        ("From;To;Text\n0;1,5;a\n", "segments", [(0, 2.5, "=a")], "From;To;Text\n0,0;2,5;'=a\n"),
        (",t,x\n0,1.5,7\n", "beat:time=t", [(2.5, 2.5, None)], ",t,x\n0,2.5,\n"),
        (
            "0 A\n1 End\n",
            "boundaries",
            [(0, 1, "A"), (2, 3, "B")],
            "0.0 A\n1.0 Silence\n2.0 B\n3.0 End\n",
        ),
    ],
)
def test_changed_labels_are_written_in_their_files_manner(read, text, layout, rows, expected):
    assert write_annotations([changed(read(text, layout)[0], rows)], layout).decode() == expected


def test_a_stretched_track_returns_to_the_hop(read):
    (f0,) = read("0\n60\n62\n0\n", "ikala-pitch")
    slower = changed(f0, [(2 * row.time, 2 * row.time, row.value) for row in f0])
    written = np.loadtxt(io.BytesIO(write_annotations([slower], "ikala-pitch")))
    assert written.tolist() == [0, 0, 60, 60, 62, 62, 0, 0]


def test_the_last_boundary_lasts_until_the_audio_ends(read):
    (segments,) = read("0 A\n5 B", "boundaries", duration=9)
    assert spans(segments) == [(0, 5, "A"), (5, 9, "B")]
    assert write_annotations([segments], "boundaries", duration=9) == b"0.0 A\n5.0 B\n"
    assert write_annotations([segments], "boundaries", duration=12).endswith(b"9.0 Silence\n")


def test_mir_eval_reads_exported_lab_files(data):
    jam = read_jams(next((data / "annotated" / "guitarset").glob("*.jams")))
    files = export_labels(jam, "lab")
    assert len(files) == len(export_labels(jam, "csv")) == len(jam.annotations)
    intervals, labels = mir_eval.io.load_labeled_intervals(
        io.StringIO(files[".chord.lab"].decode())
    )
    expected = jam.annotations["chord"][0].to_interval_values()
    np.testing.assert_allclose(intervals, expected[0], atol=1e-9)
    assert labels == expected[1]
    _, hz = mir_eval.io.load_time_series(io.StringIO(files[".pitch_contour.2.lab"].decode()))
    np.testing.assert_allclose(hz, [r.value["frequency"] for r in jam.annotations["pitch_c"][1]])


def test_csv_keeps_text_as_text_and_numbers_as_numbers(read):
    labels = ["=1+1", "@x", "-la", "'=kept", "-110.5", "C#:min(9,11)"]
    tags = changed(jams.Annotation("tag_open"), [(0, 0, label) for label in labels])
    content = export_labels(jams.JAMS([tags], {"duration": 3}), "csv")[".tag_open.csv"]
    cells = ["'=1+1", "'@x", "'-la", "''=kept", "-110.5", '"C#:min(9,11)"']
    assert content.decode().splitlines()[1:] == [f"0.0,3.0,{cell}," for cell in cells]
    assert spans(read(content, "tag_open:start,end,value")[0]) == [(0, 3, text) for text in labels]


def test_files_of_one_suffix_do_not_collide_and_no_path_is_kept(tmp_path):
    for name in ("secret_a.csv", "secret_b.csv"):
        (tmp_path / name).write_text("0.5,220,330\n")
    jam = import_labels(sorted(tmp_path.iterdir()), "multi-f0")
    assert export_labels(jam, "same") == dict.fromkeys([".csv", ".2.csv"], b"0.5,220.0,330.0\n")
    assert b"secret" not in jams_bytes(jam)


@pytest.mark.parametrize("damage", [{"suffix": "/../a.csv"}, {"positions": [0, 10**9]}, {"x": 1}])
def test_a_damaged_origin_is_refused(read, damage):
    (beats,) = read("0.5 1", "beats")
    beats.sandbox.label_file.update(damage)
    with pytest.raises(InputError, match="label_file"):
        export_labels(jams.JAMS([beats]), "same")


def test_labels_are_not_written_in_another_namespace(read):
    with pytest.raises(LabelError, match="note_midi"):
        write_annotations(read("0 1 60", "notes"), "vocadito-notes")


def test_prose_gets_no_suggestion(tmp_path):
    (tmp_path / "a.txt").write_text("This recording was made in a small room.\n")
    assert guess_layouts(tmp_path / "a.txt") == []


def test_a_table_of_files_is_not_suggested_as_one_tracks_tags(tmp_path):
    (tmp_path / "tags.csv").write_text("file,tags\na.wav,piano\n")
    assert guess_layouts(tmp_path / "tags.csv") == []


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16-le", "utf-16-be", "cp1252"])
@pytest.mark.parametrize("label", ["é", "€", "Ñandú", "“so…” ½", "é " * 40 + "ü"])
def test_the_encodings_of_windows_are_read(read, encoding, label):
    text = ("\ufeff" if "16" in encoding else "") + f"0\t1\t{label}\r\n"
    assert spans(read(text.encode(encoding), "segments")[0]) == [(0, 1, label)]


@pytest.mark.parametrize("tag", ["€", "Ã©", "日本", "♭", "coding: cp1252 é", "x" * 3000 + "é"])
def test_valid_utf8_is_never_read_as_another_encoding(read, tag):
    assert spans(read(tag, "tags")[0]) == [(0, 0, tag)]


@pytest.mark.parametrize(
    ("text", "layout", "expected", "note"),
    [
        ("-0.02 1\n0.5 2", "beats", [(0, 0, 1), (0.5, 0.5, 2)], "line 1.*negative"),
        ("-0.3 4\n0.2 1", "beats", [(0.2, 0.2, 1)], "line 1.*left out"),
        ("-0.01 99\n0 220", "f0", [(0, 0, 220)], "line 1.*left out"),
        ("-0.2 1 C", "chords", [(0, 1, "C")], "line 1.*negative"),
        ("0 9 a\n9 8.97 b", "segments", [(0, 9, "a"), (9, 9, "b")], "line 2.*before its start"),
        ("0 a\n9 b\n8.9 End", "boundaries", [(0, 9, "a"), (9, 9, "b")], "line 3.*before"),
        ("", "beats", [], "empty"),
        ("\r\n", "bar-beats", [], "empty"),
        ("", "boundaries", [], "empty"),
        ("X\n", "key", [(0, 0, "N")], "line 1.*no key"),
        ("0 1 D\n1 2 ?", "keys", [(0, 1, "D"), (1, 2, "N")], "line 2.*no key"),
        ("120.5\t0.9\n", "tempo", [(0, 0, 120.5)], "further columns"),
        ("120 BPM", "tempo", [(0, 0, 120)], "further columns"),
        ("tempo,meter\n96,4/4", "tempo", [(0, 0, 96)], "further columns"),
    ],
)
def test_a_blemish_is_mended_and_noted(read, text, layout, expected, note):
    with pytest.warns(UserWarning, match=rf"a\.txt.*{note}"):
        (annotation,) = read(text, layout)
    assert annotation.validate()
    assert spans(annotation) == expected
    assert len(annotation.sandbox.label_file["blemishes"]) == 1
    assert spans(read(write_annotations([annotation], layout), layout, warn=False)[0]) == expected


@pytest.mark.parametrize(
    "positions",
    [(3, 4, 1, 2, 3, 1), (1, 1.5, 2, 2.5, 1, 1.5), (1, 1, 1), (0, 1, 0, 0, 1), (0, 1, 2, 1, 2)],
)
def test_positions_that_give_downbeats_are_kept(read, positions):
    assert tuple(row.value for row in read(beats_at(*positions), "beats")[0]) == positions


def test_dagstuhls_fractions_are_not_taken_for_beats(data):
    (path,) = (data / "mirdata" / "dagstuhl_choirset" / "annotations_csv_beat").iterdir()
    with pytest.raises(InputError, match=r"fraction of it.*beat:time"):
        read_annotations(path, "beats")
    assert guess_layouts(path) == ["beat:time"]
    assert [row.time for row in read_annotations(path, "beat:time")[0]] == list(
        np.loadtxt(path, delimiter=",", usecols=0)
    )


def test_two_tempi_keep_their_weights(read):
    (tempi,) = read("60\t120\t0.25\n", "tempo")
    assert [row.confidence for row in tempi] == [0.25, 0.75]
    assert write_annotations([tempi], "tempo") == b"60.0\t120.0\t0.25\n"


def test_audacitys_labels_are_written_without_quoting(read):
    text = '0.0\t1.0\t"Hello" she said\n1.0\t2.0\t"Hi"\n'
    assert write_annotations(read(text, "audacity"), "audacity").decode() == text


def test_importing_closes_its_files(tmp_path):
    (tmp_path / "a.txt").write_bytes(b"0.5 1")
    gc.collect()
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", ResourceWarning)
        import_labels(tmp_path / "a.txt", "beats")
        gc.collect()
    assert [str(warning.message) for warning in caught] == []


@pytest.mark.parametrize("namespace", ["chord", "segment_open", "key_mode"])
def test_exported_change_points_hold_until_the_next(namespace):
    labels = changed(jams.Annotation(namespace), [(0, 0, "C"), (1.5, 1.5, "G")])
    jam = jams.JAMS([labels], {"duration": 4})
    assert export_labels(jam, "lab") == {f".{namespace}.lab": b"0.0\t1.5\tC\n1.5\t4.0\tG\n"}
    assert export_labels(jam, "csv")[f".{namespace}.csv"].endswith(b"0.0,1.5,C,\n1.5,4.0,G,\n")


@pytest.mark.parametrize("namespace", ["lyrics", "onset", "note_midi"])
def test_other_exported_labels_keep_their_own_lengths(namespace):
    labels = changed(jams.Annotation(namespace), [(0, 0, 60), (1, 3, 62)])
    content = export_labels(jams.JAMS([labels], {"duration": 4}), "csv")[f".{namespace}.csv"]
    assert content.endswith(b"0.0,0.0,60,\n1.0,3.0,62,\n")


def test_importing_label_files_does_not_import_jams():
    script = "import sys, muda2.files.label_files; sys.exit('jams' in sys.modules)"
    subprocess.run([sys.executable, "-c", script], check=True)
