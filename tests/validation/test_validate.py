import json
import math

import jams
import numpy as np
import pytest
import soundfile
from audit_pieces import SR, annotation, moved, piece
from typer.testing import CliRunner

import muda2
from muda2.cli import app
from muda2.deformers import Gain, PitchShift, TimeStretch

Y, LABELS = piece()
POINT = {"index": 0, "frequency": 220.0, "voiced": True}


def jam_of(*annotations, duration=19.0):
    jam = jams.JAMS(file_metadata={"duration": duration})
    jam.annotations.extend(annotations)
    return jam


def summary(findings):
    return [(f.annotation, f.observation, f.severity, f.count) for f in findings]


def packed(*annotations):
    return muda2.jam_pack(jam_of(*annotations), _audio={"y": Y, "sr": SR})


def edit(path, change):
    document = json.loads(path.read_text())
    change(document)
    path.write_text(json.dumps(document))


@pytest.fixture
def output(tmp_path):
    out = muda2.Pipeline([PitchShift(2), TimeStretch(1.2)]).sample(packed(*LABELS.values()))
    muda2.save(tmp_path / "out.wav", tmp_path / "out.jams", out)
    return tmp_path / "out.jams"


def test_a_sound_jams_has_no_findings():
    found = muda2.validate(jam_of(*LABELS.values()))
    assert found == [] and found.ok
    assert list(found.to_dataframe())[:6] == [
        "file",
        "annotation",
        "observation",
        "severity",
        "message",
        "count",
    ]


def test_every_fault_is_reported_and_repeats_are_grouped():
    notes = annotation("note_hz", [(-1, 1, 440), (1, 1, -3), (2, 1, -4), (3, 99, "A4"), (4, 1, -5)])
    found = muda2.validate(
        jam_of(annotation("chord", [(0, 1, "H")]), notes, annotation("odd", [(0, 1, 1)]))
    )
    assert summary(found) == [
        (0, 0, "error", 1),
        (1, 0, "error", 1),
        (1, 1, "error", 3),
        (1, 3, "error", 1),
        (1, 3, "error", 1),
        (2, None, "error", 1),
    ]
    assert not found.ok and found.errors == found
    assert str(found[2]).startswith("annotation 1, observation 1: error: value: -3 ")
    assert str(found[2]).endswith("(and 2 more)")
    frame = found.to_dataframe()
    assert frame["count"].sum() == 8 and frame.observation.isna().sum() == 1


@pytest.mark.parametrize(
    ("namespace", "rows", "severity"),
    [
        ("key_mode", [(0, 1, "Nonsense")], "error"),
        ("key_mode", [(0, 1, "sad C")], "error"),
        ("pitch_contour", [(0, 0, {})], "error"),
        ("pitch_contour", [(0, 0, POINT | {"frequency": "220"})], "error"),
        ("pitch_contour", [(0, 0, POINT | {"voiced": "yes"})], "error"),
        ("pitch_contour", [(0, 0, POINT | {"frequency": 0})], "note"),
        ("beat", [(math.nan, 0, 1)], "error"),
        ("note_midi", [(0, 1, 440.0)], "warning"),
        ("note_hz", [(0, 1, 44000.0)], "warning"),
        ("chord", [(0, 1.0015, "C"), (1, 1, "D")], "note"),
        ("chord", [(0, 1.5, "C"), (1, 1, "D")], "warning"),
        ("beat", [(19.05, 0, 1)], "note"),
        ("beat", [(22, 0, 1)], "warning"),
        ("beat", [(60, 0, 1)], "error"),
        ("beat", [], "note"),
    ],
)
def test_what_the_schemas_let_through(namespace, rows, severity):
    jam = jam_of(annotation(namespace, rows))
    assert jam.validate()
    assert [finding.severity for finding in muda2.validate(jam)] == [severity]


def test_notes_may_overlap_and_contours_may_be_unvoiced():
    notes = annotation("note_midi", [(0, 2, 60), (1, 2, 64)])
    contour = annotation("pitch_contour", [(0, 0, POINT | {"frequency": -220, "voiced": False})])
    assert muda2.validate(jam_of(notes, contour, annotation("key_mode", [(0, 1, "N")]))) == []


@pytest.mark.parametrize(
    "text",
    [
        '{"annotations": [',
        '{"annotations": [{"namespace": "pitch_hz", "data": {"time": [0], "value": []}}]}',
        '{"annotations": [{"namespace": "beat", "data": [{"time": NaN}]}]}',
        None,
    ],
)
def test_an_unreadable_file_is_an_error_finding(tmp_path, text):
    path = tmp_path / "bad.jams"
    if text:
        path.write_text(text)
    (finding,) = muda2.validate(path)
    assert (finding.file, finding.severity) == (str(path), "error")
    assert str(finding).count("bad.jams") == 1


def test_inherited_faults_are_warnings_and_new_ones_errors(tmp_path):
    out = TimeStretch(2).sample(packed(annotation("tag_gtzan", [(0.0, 4.0, "polka")])))
    muda2.save(tmp_path / "out.wav", tmp_path / "out.jams", out)
    (finding,) = muda2.validate(tmp_path / "out.jams")
    assert finding.severity == "warning" and "inherited" in finding.message
    out.annotations[0].append(time=3, duration=1, value="ska")
    assert summary(muda2.validate(out)) == [(0, 0, "warning", 1), (0, 1, "error", 1)]


def test_a_source_that_states_another_length_warns_on_every_output(tmp_path):
    (corpus := tmp_path / "corpus").mkdir()
    soundfile.write(corpus / "song.wav", np.resize(Y, 220 * 8000), 8000)
    jam_of(LABELS["chord"], duration=200.0).save(str(corpus / "song.jams"))
    out = Gain(-3).sample(muda2.load_jam_audio(corpus / "song.jams", corpus / "song.wav"))
    muda2.save(tmp_path / "out.wav", tmp_path / "out.jams", out)
    (recipe := tmp_path / "gain.yaml").write_text("Gain: {gain_db: -3}")
    run = tmp_path / "run"
    words = ["augment", corpus, "--recipe", recipe, "--out", run, "--workers", "0"]
    assert CliRunner().invoke(app, list(map(str, words))).exit_code == 0
    (augmented,) = run.rglob("*.jams")
    for output in out, tmp_path / "out.jams", augmented:
        (finding,) = muda2.validate(output)
        assert finding.severity == "warning" and "inherited from the source" in finding.message
        assert "200.0 s" in finding.message and "220.0 s" in finding.message
    result = CliRunner().invoke(app, ["validate", str(run)])
    assert result.exit_code == 0 and "inherited from the source" in result.output


def test_the_audit_skips_malformed_rows():
    jam = packed(moved(LABELS["pitch_hz"]), annotation("pitch_contour", [(0, 0, {"index": []})]))
    rows = [(1, "long", 440), (1e30, 0, 440), (2, -1, 440), (3, 0, [440]), (4, 0, 10**30)]
    jam.annotations[0].data.update(annotation("pitch_hz", rows).data)
    found = muda2.validate(jam, against_audio=True)
    assert [f.annotation for f in found if f.measured is not None] == [0, 0]
    assert {f.check for f in found.errors} == {"schema", "sense"}


def test_our_output_agrees_with_its_audio(output):
    found = muda2.validate(output, against_audio=True)
    assert [(f.severity, f.check) for f in found if f.annotation == 0] == [
        ("note", "offset"),
        ("note", "transposition"),
    ]
    assert len(found) == 7 and all(abs(f.measured) < 0.1 and f.confidence > 0.99 for f in found)


def test_untransposed_notes_validate_but_fail_against_the_audio():
    out = PitchShift(2).sample(packed(*LABELS.values()))
    out.annotations[0] = LABELS["note_midi"]
    assert muda2.validate(out).ok
    (error,) = muda2.validate(out, against_audio=True).errors
    assert (error.annotation, error.check) == (0, "transposition")
    assert "2.0 semitones too low" in error.message


def test_any_pair_can_be_audited(tmp_path):
    jam = jam_of(moved(LABELS["note_midi"], 0.08))
    soundfile.write(tmp_path / "other.flac", Y, SR)
    for audio in ((Y, SR), tmp_path / "other.flac"):
        (error,) = muda2.validate(jam, against_audio=True, audio=audio).errors
        assert error.measured == pytest.approx(0.08, abs=0.015) and "too late" in error.message


def test_reversed_notes_are_not_timed():
    found = muda2.validate(
        muda2.deformers.Reverse().sample(packed(LABELS["note_midi"])), against_audio=True
    )
    assert found.ok and "cannot tell the offset" in found[0].message


def test_an_audit_without_audio_does_not_pass(output):
    output.with_suffix(".wav").unlink()
    assert muda2.validate(output) == []
    (error,) = muda2.validate(output, against_audio=True)
    assert error.severity == "error" and "no audio" in error.message


def test_unreadable_audio_is_an_error_finding(output):
    output.with_suffix(".wav").write_bytes(b"RIFF")
    (error,) = muda2.validate(output, against_audio=True)
    assert error.severity == "error" and "out.wav" in error.message


def test_one_changed_sample_breaks_the_hash(output):
    audio = output.with_suffix(".wav")
    assert muda2.validate(muda2.load_jam_audio(output, audio)) == []
    y, sr = soundfile.read(audio, dtype="int16")
    y[1000] += 1
    soundfile.write(audio, y, sr)
    for jam in (output, muda2.load_jam_audio(output, audio)):
        (error,) = muda2.validate(jam)
        assert error.severity == "error" and "hash" in error.message


@pytest.mark.parametrize("suffix", [".flac", ".ogg", ".mp3"])
def test_other_formats_match_their_hash(tmp_path, suffix):
    muda2.save(tmp_path / f"out{suffix}", tmp_path / "out.jams", PitchShift(1).sample(packed()))
    assert muda2.validate(tmp_path / "out.jams") == []


@pytest.mark.parametrize(("duration", "severity"), [(19.03, "note"), (21.0, "error")])
def test_a_duration_that_is_not_the_audios(duration, severity):
    (finding,) = muda2.validate(jam_of(duration=duration), audio=(Y, SR))
    assert finding.severity == severity and "19.000" in finding.message


@pytest.mark.parametrize(
    "change",
    [
        lambda record: record["history"][0]["state"].clear(),
        lambda record: record.update(history=3),
        lambda record: record.update(output=[], sources=None),
        lambda record: record.update(format=99),
    ],
)
def test_a_broken_history_is_an_error(output, change):
    edit(output, lambda document: change(document["sandbox"]["muda"]))
    errors = muda2.validate(output, against_audio=True).errors
    assert errors and all(error.message.startswith("sandbox.muda") for error in errors)


def test_wrong_arguments_are_refused():
    with pytest.raises(muda2.ParameterError, match="JAMS or its path"):
        muda2.validate(3)
    with pytest.raises(muda2.ParameterError, match="audio must be"):
        muda2.validate(jam_of(), audio=np.zeros(2))


def test_published_files(data):
    paths = sorted((data / "jams").glob("*.jam?"))
    failing = {path.name.split("__")[0] for path in paths if not muda2.validate(path).ok}
    assert failing == {"MIREX05", "RockCorpus", "SPAM"}


def test_a_history_by_muda_is_a_note(data):
    (note,) = muda2.validate(data / "muda-outputs/pitch.jams")
    assert note.severity == "note" and "written by muda" in note.message


def test_guitarset_agrees_with_its_recording(data):
    found = muda2.validate(next((data / "annotated/guitarset").glob("*.jams")), against_audio=True)
    assert {finding.severity for finding in found} == {"note"}
    assert sum(finding.measured is not None for finding in found) >= 20


def test_labels_that_fit_the_other_half_of_a_mix_only_warn(tmp_path):
    soundfile.write(tmp_path / "other.wav", piece(detune=3)[0], SR)
    jams.JAMS(file_metadata={"duration": 19.0}).save(str(tmp_path / "other.jams"))
    out = muda2.deformers.Mix(tmp_path / "other.wav", snr_db=-30).sample(
        packed(LABELS["note_midi"])
    )
    found = muda2.validate(out, against_audio=True)
    assert found.ok and [f.check for f in found if f.severity == "warning"] == ["transposition"]
