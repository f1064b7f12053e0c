import json
import shutil
import subprocess
import sys
from pathlib import Path

import jams
import pytest
import signals
from corpora import RECIPE, contents, manifest, muda2_here, track, write_corpus
from typer.testing import CliRunner

from muda2.cli import app

AUGMENT = ("augment", "corpus", "--recipe", "recipe.yaml", "--seed", 1, "--workers", 0)
REPLAY = ("--source", "corpus", "--workers", 0, "--out", "again")


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_corpus(tmp_path / "corpus")
    (tmp_path / "recipe.yaml").write_text(RECIPE)


def run(*arguments, status=0):
    result = muda2_here(*arguments)
    assert result.exit_code == status, result.output
    return result.output


def outputs(folder):
    skipped = ("recipe.json", "muda2-run.json")
    return {name: part for name, part in contents(Path(folder)).items() if name not in skipped}


def test_help_and_version_import_nothing_heavy():
    for flag, words in {"--help": "augment", "--version": "muda2 0."}.items():
        command = [sys.executable, "-X", "importtime", "-m", "muda2", flag]
        done = subprocess.run(command, capture_output=True, text=True, check=True)
        assert words in done.stdout
        assert "numpy" not in done.stderr


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        (("--recipe", "nothing"), 2, "no such file, nor one of the recipes"),
        (("--format", "wma"), 2, "cannot write the format 'wma'"),
        (("--shard", "3/2"), 2, "--shard takes I/N"),
        (("--workers", -1), 2, "workers must be"),
        (("--sr", 0), 2, "sr must be"),
        (("--export", "xml"), 2, "cannot export as 'xml'"),
        (("--on-unknown", "guess"), 2, "on_unknown must be"),
        (("--plugin", "no_such_module"), 2, "cannot be imported"),
        (("--noise", "corpus"), 2, "would go unused"),
        (("--out", "recipe.yaml"), 2, "this is a file"),
        (("[red]gone[bold].wav",), 1, "[red]gone[bold].wav: no such file"),
        (("corpus/a.jams",), 1, "not an audio file"),
    ],
)
def test_a_mistake_gets_one_line_and_writes_nothing(arguments, status, words):
    call = [*AUGMENT, "--out", "out"]
    if arguments[0] in call:
        del call[call.index(arguments[0]) : call.index(arguments[0]) + 2]
    (line,) = run(*call, *arguments, status=status).splitlines()
    assert words in line
    assert not Path("out").exists()


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("augment corpus -r recipe.yaml --annotations a --annotations=b", "one folder that holds"),
        ("augment corpus -r recipe.yaml --recipe all-keys", "--recipe takes one value"),
        ("replay corpus --source a --source b", "--source takes one value"),
        ("study corpus --recipes a b --model svm --seed 1 --seed 2", "--seed takes one value"),
        ("export corpus --as lab --as csv -o other", "--out takes one value"),
    ],
)
def test_a_second_value_never_replaces_the_first(line, words):
    (said,) = run(*line.split(), "--out", "out", status=2).splitlines()
    assert words in said


def test_a_name_that_the_terminal_cannot_show_is_escaped():
    call = ["export", "corpus/a.jams", "--as", "lab", "--out", "\u685c caf\u00e9"]
    result = CliRunner(charset="cp1252").invoke(app, call, catch_exceptions=False)
    assert b"to \\u685c caf\xe9." in result.stdout_bytes


def test_a_bad_file_is_listed_and_stops_no_other():
    Path("corpus/b.wav").write_bytes(b"")
    said = run(*AUGMENT, "--out", "out", status=1)
    assert f"error: {Path('corpus/b.wav')}: " in said
    assert "Wrote 8 outputs of 2 tracks" in said


def test_near_matches_and_unread_label_files_are_pointed_out():
    signals.write(Path("corpus"), "song_take2", track())
    Path("corpus/song_take2.jams").rename("corpus/song.jams")
    Path("corpus/a_chords.lab").write_text("0.0 0.2 C:maj\n0.2 0.5 G:7\n")
    said = run(*AUGMENT, "--out", "out")
    assert f"if {Path('corpus/song.jams')} is its own" in said
    assert "--labels _chords.lab=chords" in said
    assert "1 track had no JAMS" in said
    assert not jams.load("out/song_take2/000.jams").annotations
    said = run(*AUGMENT, "--out", "out", "--labels", "_chords.lab=chords", "--export", "same")
    assert "was not read" not in said
    assert Path("out/a/003_chords.lab").read_text().split()[2::3] == ["D:maj", "A:7"]


@pytest.mark.parametrize("format", ["wav", "flac"])
def test_labels_alone_replay_to_the_direct_run(format):
    Path("tags.csv").write_text("file,tags,split\na.wav,piano,train\n")
    Path("corpus/b.lab").write_text("0 0.5 E:min\n")  # A second opinion, beside that of its JAMS.
    options = ("--format", format, "--sr", 16000, "--tags", "tags.csv", "--labels", ".lab=chords")
    run(*AUGMENT, *options, "--out", "direct")
    run(*AUGMENT, *options, "--out", "labels", "--no-audio")
    assert not list(Path("labels").rglob(f"*.{format}"))
    assert "12 had nothing to check against" in run("replay", "labels", *REPLAY)
    assert outputs("again") == outputs("direct")


def test_replay_finds_renamed_sources_and_names_a_wrong_one():
    run(*AUGMENT, "--out", "out")
    for suffix in (".wav", ".jams"):
        Path(f"corpus/a{suffix}").rename(f"corpus/sub/renamed{suffix}")
    signals.write(Path("corpus"), "b", track(9))
    said = run("replay", "out", *REPLAY, status=1)
    assert "8 by hash and 0 by fingerprint" in said
    assert said.count("b.wav is not its source") == 4
    assert {row["source"] for row in manifest(Path("again"))} == {"a.wav", "sub/c.wav"}
    run("replay", "out/b/003.jams", "--source", "corpus/b.wav", "--out", "other", "--no-verify")
    assert Path("other/003.wav").is_file()


def test_replay_resumes_and_never_writes_over_its_input():
    run(*AUGMENT, "--out", "out")
    run("replay", "out/manifest.csv", *REPLAY)
    shutil.rmtree("again/a")
    assert "8 had been rebuilt before" in run("replay", "out", *REPLAY)
    assert outputs("again") == outputs("out")
    assert "holds the input" in run("replay", "out", *REPLAY[:-1], "out", status=2)


def test_validate_lists_every_fault_and_sets_the_status():
    run(*AUGMENT, "--out", "out")
    assert "Checked 12 files: 0 errors" in run("validate", "out")
    shutil.copy("out/a/000.wav", "out/a/001.wav")
    Path("out/b/000.jams").write_text("{")
    findings = json.loads(run("validate", "out", "missing.jams", "--json", status=1))
    errors = {Path(f["file"]).as_posix() for f in findings if f["severity"] == "error"}
    assert errors == {"out/a/001.jams", "out/b/000.jams", "missing.jams"}


def test_labels_go_to_jams_and_back():
    text = "0.0\t1.5\tN\n1.5\t4.0\tE:min\n"
    Path("take.lab").write_text(text)
    Path("bad.lab").write_text("0.0\tsoon\tN\n1\t2\tN\n")
    said = run("import", "take.lab", "bad.lab", "--as", "chords", "--out", "jams", status=1)
    assert "bad.lab, line 1" in said
    assert signals.rows(jams.load("jams/take.jams")) == [(0, 1.5, "N"), (1.5, 2.5, "E:min")]
    run("export", "jams", "--as", "same", "--out", "back")
    assert Path("back/take.lab").read_text() == text


def test_import_and_export_write_over_nothing():
    Path("take.lab").write_text("0 1 N\n")
    before = contents(Path("corpus"))
    assert "exists" in run("import", "take.lab", "--as", "lab", "--out", "corpus/a.jams", status=1)
    assert contents(Path("corpus")) == before
    Path("a.chord.lab").write_text("mine")
    run("export", "corpus/a.jams", "--as", "lab", "--out", ".", status=1)
    assert Path("a.chord.lab").read_text() == "mine"


def test_import_refuses_labels_that_outlast_their_audio():
    Path("take.lab").write_text("0 200 C\n200 500 G\n")
    arguments = "import", "take.lab", "--audio", "corpus/a.wav", "--out", "take.jams", "--as"
    assert "run to 500.0 s" in run(*arguments, "chords", status=1)
    assert "not both" in run(*arguments, "chords", "--duration", 500, status=2)
    run(*arguments, "chords:unit=ms")


def test_list_shows_all_and_one():
    lines = {line.split()[0]: line for line in run("list").splitlines() if line}
    assert "108 outputs" in lines["mcfee2015-ptbc"]
    assert {"PitchShift", "chords", "classroom"} <= set(lines)
    assert "PitchShift(n_semitones=1" in run("list", "pitchshift")
    assert "did you mean PitchShift" in run("list", "PitchShif", status=2)
