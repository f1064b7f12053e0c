"""Ordinary corpora and calls that could give untrue labels, lose files or leak between splits."""

import shutil
import subprocess
import sys
from pathlib import Path

import jams
import pytest
from corpora import contents, manifest, muda2_here, write_corpus

import muda2
from muda2.corpus.discovery import find_sources
from muda2.deformers import PitchShift
from muda2.files.label_files import guess_layouts, pitched_tags
from muda2.training import AugmentedDataset


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_corpus(tmp_path / "albums", ("one/01", "two/01"))
    Path("up.yaml").write_text("PitchShift: {n_semitones: [1, 2]}")


def run(line, status=0):
    result = muda2_here(*line.split())
    assert result.exit_code == status, result.output
    return result.output


def augment(line, status=0):
    return run(f"augment --recipe up.yaml --seed 1 --workers 0 --out out {line}", status)


def test_a_label_file_does_not_serve_a_namesake_in_another_folder():
    Path("albums/one/01.lab").write_text("0 0.5 A:maj\n")
    for annotations in (None, "albums"):
        one, two = find_sources("albums", labels=".lab=chords", annotations=annotations)
        assert [file.path.parent.name for file in one.label_files] == ["one"]
        assert not two.label_files


def test_a_jams_elsewhere_goes_to_one_of_two_namesakes_or_to_neither():
    Path("labels/one").mkdir(parents=True)
    Path("albums/one/01.jams").rename("labels/one/01.jams")
    one, two = find_sources("albums", annotations="labels")
    assert (one.jams, two.jams, two.problem) == (Path("labels/one/01.jams"), None, None)
    Path("labels/one/01.jams").rename("labels/01.jams")
    assert augment("albums --annotations labels", 1).count("in one or in two") == 2


def test_a_label_file_far_longer_than_its_audio_fails_the_track():
    Path("albums/one/01.lab").write_text("0 300 A:maj\n300 600 N\n")
    assert "run to 600.0 s" in augment("albums/one --labels .lab=chords", 1)
    assert not manifest(Path("out"))
    assert guess_layouts("albums/one/01.lab")[0].startswith("chords")


def test_chords_are_not_read_as_segments_or_suggested_as_such():
    Path("a.lab").write_text("0 1000 A:min\n1000 2000 C:maj\n")
    assert "chord:segments" in run("import a.lab --as segments --out a.jams", 1)
    assert guess_layouts("a.lab") == ["chords:unit=ms"]


def test_columns_that_a_recipe_makes_untrue_are_named_as_the_sources():
    Path("albums/all.csv").write_text("file,artist,key,trackBPM\none/01.wav,Al,A major,120\n")
    augment("albums/all.csv")
    run("augment out --recipe up.yaml --workers 0 --out second")
    for row in manifest(Path("out")) + manifest(Path("second")):
        assert (row["artist"], row["source.key"]) == ("Al", "A major")
        assert row["source.trackBPM"] == "120"
        assert "key" not in row
        assert row["PitchShift.n_semitones"]


def test_classes_that_name_chords_are_not_carried_through_a_pitch_shift():
    write_corpus(Path("chords"), ("Am/x", "C/y"))
    assert augment("chords --tags folders", 1).count("do not follow a pitch shift") == 2
    augment("chords --tags folders --on-unknown keep")
    sources = find_sources("chords", tags="folders")
    with pytest.raises(muda2.LabelError, match="'Am'"):
        AugmentedDataset(sources, PitchShift(1))[0]
    assert AugmentedDataset(sources, muda2.deformers.Gain(3))[0].search(namespace="tag_open")


@pytest.mark.parametrize("tags", [{"A", "B"}, {"Cb", "Vn", "Fl"}, {"Bass", "Drums", "EDM"}])
def test_other_classes_are_not_taken_for_chords(tags):
    assert not pitched_tags(tags)


def test_a_namesake_does_not_replace_the_outputs_of_another_recording():
    augment("albums/one")
    before = contents(Path("out"))
    assert "another 01.wav" in augment("albums/two", 1)
    assert contents(Path("out")) == before
    shutil.move("albums", "moved")
    assert "Wrote 2 outputs" in augment("moved/one --export lab")


def test_a_replay_does_not_replace_the_output_of_a_namesake():
    augment("albums")
    run("replay out/one/01/000.jams --source albums --out again")
    before = contents(Path("again"))
    assert "another 000.jams" in run("replay out/two/01/000.jams --source albums --out again", 1)
    assert contents(Path("again")) == before


def test_labels_that_were_corrected_among_the_outputs_are_not_discarded():
    augment("albums --export lab")
    edited = Path("out/two/01/000.chord.lab")
    edited.write_text(edited.read_text().replace("maj", "min"))
    before = contents(Path("out"))
    assert "Already done: 2" in augment("albums --export lab")
    assert "it was edited" in augment("albums --export csv", 1)
    assert contents(Path("out")) == before
    edited.unlink()
    augment("albums --export csv")


def test_some_outputs_of_a_run_keep_their_source_and_split():
    Path("albums/all.csv").write_text("file,split\none/01.wav,test\n")
    augment("albums/all.csv")
    for inputs in ("out/one", "out/one/01/001.wav"):
        found = {(source.group, source.columns["split"]) for source in find_sources(inputs)}
        assert found == {("one/01.wav", "test")}
    assert "not its class" in run("augment out -r up.yaml --tags folders -o second", 2)


def test_a_recipe_may_not_mix_one_split_into_another():
    Path("albums/all.csv").write_text("file,split\none/01.wav,train\ntwo/01.wav,test\n")
    Path("up.yaml").write_text("BackgroundNoise: {files: albums}")
    assert "would mix it into 'train'" in augment("albums/all.csv --only split=train", 2)
    Path("up.yaml").write_text("BackgroundNoise: {files: albums/one}")
    augment("albums/all.csv --only split=train")
    assert len(jams.load("out/one/01/000.jams").sandbox.muda["history"]) == 1


def test_a_wrong_duration_is_a_wrong_call():
    Path("a.lab").write_text("0 1 A:min\n")
    assert "duration must be" in run("import a.lab --as chords --out a.jams --duration -1", 2)


def test_without_the_extras_everything_imports_and_a_study_names_its_own():
    code = (
        "import sys; sys.modules.update(sklearn=None, matplotlib=None, jinja2=None); "
        "from muda2 import *; from muda2.cli import main; main()"
    )
    call = ["study", "albums", "--model", "svm", "--recipes", "up.yaml", "--out", "study"]
    done = subprocess.run([sys.executable, "-c", code, *call], capture_output=True, text=True)
    assert done.returncode == 1
    assert done.stderr.count("\n") == 1
    assert done.stderr.strip().endswith("pip install 'muda2[study]'")


def test_a_bpm_file_is_suggested_as_a_tempo_and_not_as_one_beat():
    Path("a.bpm").write_text("120\n")
    assert guess_layouts("a.bpm") == ["tempo"]
