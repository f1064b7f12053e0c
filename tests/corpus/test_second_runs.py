"""A second run into a folder leaves what a first run would, or refuses and changes nothing."""

import os
from pathlib import Path

import pytest
from corpora import contents

import muda2
from muda2.deformers import Reverse


def augment(inputs="corpus", recipe="recipe.yaml", out="out", **options):
    return muda2.augment_corpus(inputs, recipe, out, seed=3, workers=0, **options)


def assert_resumes_to_a_clean_run(*arguments, **options):
    before = contents(Path("out"))
    assert not augment(*arguments, **options).attrs["failures"]
    augment(*arguments, out="clean", **options)
    assert contents(Path("out")) == contents(Path("clean"))
    assert contents(Path("out")) != before


def write(name, text):
    Path(name).write_text(text, encoding="utf-8")


def test_an_emptied_jams_is_made_again(here):
    augment()
    write("out/a/001.jams", "")
    assert_resumes_to_a_clean_run()


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX's time of the last change")
def test_audio_that_is_replaced_with_its_size_and_date_kept_is_noticed(here):
    augment()
    source = Path("corpus/a.wav")
    dates = source.stat()
    source.write_bytes(Path("corpus/b.wav").read_bytes())
    os.utime(source, ns=(dates.st_atime_ns, dates.st_mtime_ns))
    assert_resumes_to_a_clean_run()


def test_changed_tags_reach_the_outputs(here):
    write("list.csv", "file,tags\ncorpus/a.wav,piano\n")
    augment("list.csv")
    write("list.csv", "file,tags\ncorpus/a.wav,organ\n")
    assert_resumes_to_a_clean_run("list.csv")


def test_a_changed_column_reaches_the_manifest(here):
    write("list.csv", "file,artist\ncorpus/a.wav,Al\n")
    augment("list.csv")
    write("list.csv", "file,artist\ncorpus/a.wav,Bo\n")
    assert_resumes_to_a_clean_run("list.csv")


def test_another_layout_for_the_same_label_file_is_followed(here):
    write("corpus/a.txt", "0.1\n0.3\n")
    augment("corpus/a.wav", labels=".txt=beats")
    assert_resumes_to_a_clean_run("corpus/a.wav", labels=".txt=onsets")


def test_labels_that_were_kept_are_dropped_when_that_is_asked(here):
    write("corpus/a.txt", "0.1\n0.3\n")
    augment("corpus/a.wav", Reverse(), labels=".txt=beats", on_unknown="keep")
    assert_resumes_to_a_clean_run("corpus/a.wav", Reverse(), labels=".txt=beats", on_unknown="drop")


@pytest.mark.parametrize("change", [{"mono": True}, {"audio": False}], ids=["mono", "no audio"])
def test_other_channels_or_no_audio_are_refused(here, change):
    augment()
    before = contents(here / "out")
    with pytest.raises(muda2.ParameterError, match=next(iter(change))):
        augment(**change)
    assert contents(here / "out") == before


def test_outputs_stay_while_their_source_cannot_be_reached(here):
    write("list.csv", "file,artist\ncorpus/a.wav,Al\ncorpus/b.wav,Bo\n")
    augment("list.csv")
    before = contents(here / "out")
    Path("corpus/a.wav").unlink()
    assert list(augment("list.csv").attrs["failures"]) == ["corpus/a.wav"]
    assert contents(here / "out") == before
