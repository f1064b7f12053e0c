"""``--labels`` with a template, and ``--audio-column``."""

from pathlib import Path

import numpy as np
import pytest
import soundfile
from corpora import muda2_here

import muda2


@pytest.fixture(autouse=True)
def in_corpus(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(*names):
    for path in (Path("corpus", name) for name in names):
        path.parent.mkdir(parents=True, exist_ok=True)
        if path.suffix == ".wav":
            soundfile.write(path, np.full(8000, 0.1), 8000)
        else:
            path.write_text("0.5\t1\n")


def found(template, given="corpus", **options):
    """Each recording's label file within the corpus, or "fails"."""
    root = Path("corpus").absolute()
    return {
        source.name: "fails"
        if source.problem
        else " ".join(file.path.relative_to(root).as_posix() for file in source.label_files)
        for source in muda2.find_sources(given, labels=f"{template}=beats", **options)
    }


@pytest.mark.parametrize(
    ("template", "first", "second"),
    [
        ("notes/{name}.beats", "notes/a [1].beats", "notes/b.c.beats"),
        ("notes/{folder}/{name}.txt", "notes/a [1].txt", "notes/sub/b.c.txt"),
        ("notes/*/v*_{name}.txt", "notes/x/v1_a [1].txt", "notes/y/v2_b.c.txt"),
        ("**/{name}.txt", "a [1].txt", "notes/x/y/b.c.txt"),
        ("{folder}/beats.txt", "beats.txt", "sub/beats.txt"),
    ],
)
def test_fields_and_globs(template, first, second):
    write("a [1].wav", "sub/b.c.wav", first, second, "notes/a 1.beats")
    assert found(template) == {"a [1].wav": first, "sub/b.c.wav": second}


def test_columns_of_a_table():
    write("x/a.wav", "x/b.wav", "x/c.wav", "y/one.txt", "x/a.wav.txt")
    Path("corpus/list.csv").write_text(
        "Beats_File,audio_filename,midi_filename\ny/one.txt,x/a.wav,\ny/one.txt,x/b.wav,\n,x/c.wav,"
    )
    options = {"given": "corpus/list.csv", "audio_column": "audio_filename"}
    assert list(found("{beats_file}", **options).values()) == ["y/one.txt", "y/one.txt", ""]
    assert list(found("{audio_filename}.txt", **options).values()) == ["x/a.wav.txt", "", ""]
    with pytest.raises(muda2.ParameterError, match=r"no recording has a column 'beat'.*\{folder\}"):
        found("{beat}", **options)


def test_a_template_may_start_at_the_annotations():
    write("audio/a.wav", "notes/v1/a.txt")
    assert found("v1/{name}.txt", "corpus/audio", annotations="corpus/notes") == {
        "a.wav": "notes/v1/a.txt"
    }


def test_labels_that_could_be_another_recordings_fail():
    write("x/01.wav", "y/01.wav", "x/s1.wav", "x/s10.wav", "x/t.wav", "x/u.wav")
    write("notes/01.txt", "notes/s10.txt", "notes/t.1.txt", "notes/t.2.txt", "notes/u.txt")
    by_name = found("notes/{name}*.txt")
    assert by_name.pop("x/u.wav") == "notes/u.txt"
    assert set(by_name.values()) == {"fails"}


def test_a_template_that_matches_nothing_says_what_it_looked_for():
    write("sub/a.wav")
    with pytest.raises(muda2.InputError, match=r"notes.sub.a\*\.txt would be"):
        found("notes/{folder}/{name}*.txt")


def test_the_files_are_exported():
    write("a.wav", "notes/a_v1.beats", "a/onsets.txt")
    Path("r.yaml").write_text("- TimeStretch: {rate: 2}")
    flags = "--labels notes/{name}_v1.beats=beats --labels {name}/onsets.txt=onsets --export same"
    result = muda2_here(*f"augment corpus -r r.yaml -o out {flags}".split())
    assert result.exit_code == 0, result.output
    for name in ("000_v1.beats", "000.onsets.txt"):
        assert float(Path("out/a", name).read_text().split()[0]) == 0.25


def test_the_report_finds_the_sources_labels():
    pytest.importorskip("matplotlib")
    write("audio/a.wav", "notes/a.beats")
    Path("r.yaml").write_text("- TimeStretch: {rate: 2}")
    flags = "--labels notes/{name}.beats=beats"
    assert muda2_here(*f"augment corpus -r r.yaml -o out {flags}".split()).exit_code == 0
    for given, is_missed in {flags: False, "": True}.items():
        result = muda2_here(*f"report out --source corpus {given}".split())
        assert result.exit_code == 0, result.output
        assert ("labels were not found" in Path("report.html").read_text("utf-8")) == is_missed
