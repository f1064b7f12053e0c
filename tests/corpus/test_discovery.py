import pickle
import shutil
from pathlib import Path

import pytest
import signals
import soundfile
from corpora import track, write_corpus

import muda2
from muda2 import InputError, ParameterError
from muda2.corpus.discovery import find_sources
from muda2.corpus.listing import folder_names


def names(sources):
    return [source.name for source in sources]


def test_a_folder_gives_relative_names_and_pairs_by_stem(here):
    (here / "corpus/._a.wav").write_bytes(b"resource fork")
    (here / "corpus/b.wav").rename(here / "corpus/b_mic.WAV")
    sources = find_sources("corpus")
    assert names(sources) == ["a.wav", "b_mic.WAV", "sub/c.wav"]
    assert [source.jams.name for source in sources] == ["a.jams", "b.jams", "c.jams"]
    assert pickle.loads(pickle.dumps(sources)) == sources


def test_files_of_one_name_keep_their_folders_and_none_is_listed_twice(here):
    write_corpus(here / "songs", ["one/mix", "two/mix"])
    inputs = ["songs/one/mix.wav", "songs/two/mix.wav", "songs/one"]
    assert names(find_sources(inputs)) == ["one/mix.wav", "two/mix.wav"]


def test_far_apart_folders_do_not_spell_out_their_paths():
    found = folder_names([Path("/home/someone/songs"), Path("/data/more")])
    assert found == [Path("songs"), Path("more")]


def test_labels_come_from_an_annotations_folder(here):
    (here / "notes/deep").mkdir(parents=True)
    (here / "corpus/a.jams").rename(here / "notes/deep/a.jams")
    (here / "notes/b.beats.TXT").write_text("0.1\t1\n0.3\t2\n")
    a, b, c = find_sources("corpus", annotations="notes", labels=".beats.txt=beats")
    assert (a.jams, b.jams, c.has_labels) == (Path("notes/deep/a.jams"), None, False)
    assert signals.rows(b.load().to_jams(), "beat") == [(0.1, 0, 1), (0.3, 0, 2)]


def test_two_candidates_fail_that_track_alone(here):
    for folder in ("x", "y"):
        (here / "notes" / folder).mkdir(parents=True)
        (here / "notes" / folder / "a.lab").write_text("0 0.5 C:maj\n")
    a, b, _ = find_sources("corpus", annotations="notes", labels=".lab=chords")
    with pytest.raises(InputError, match=r"both .*x/a\.lab and .*y/a\.lab"):
        a.load()
    b.load()


@pytest.mark.parametrize(
    "table",
    [
        "file,tags,split\na.wav,piano;voice,train\nsub/c.wav,organ,test\n",
        "\ufeffMy tags\n\nFilename;Label;split\r\na;piano|voice;train\r\nc.wav;organ;test\r\n",
    ],
)
def test_a_tag_table_names_files_as_people_do(here, table):
    (here / "tags.csv").write_text(table)
    a, b, c = find_sources("corpus", tags="tags.csv")
    assert (a.tags, b.tags, c.tags) == (("piano", "voice"), (), ("organ",))
    assert names(find_sources("corpus", tags="tags.csv", only="Split=Train")) == ["a.wav"]


@pytest.mark.parametrize("edges", ["start,end", "Onset,Offset", "start_seconds,end_seconds"])
@pytest.mark.parametrize("is_input", [True, False])
def test_a_tag_over_part_of_a_file_does_not_become_one_of_the_whole(here, edges, is_input):
    length_s = soundfile.info(here / "corpus/a.wav").duration
    (here / "corpus/tags.csv").write_text(
        f"file,{edges},tags\na.wav,0.1,0.3,dog\nb.wav,30,{30 + length_s},cat\n"
    )
    table = "corpus/tags.csv"
    a, b, *_ = find_sources(table) if is_input else find_sources("corpus", tags=table)
    with pytest.raises(muda2.LabelError, match=r"a\.wav.*spans 0\.20 s"):
        a.load()
    assert b.load().tracks[-1].values == ["cat"]


def test_a_bare_name_that_fits_two_files_tags_neither(here):
    shutil.copy(here / "corpus/b.wav", here / "corpus/sub/a.wav")
    (here / "tags.csv").write_text("file,tags\na.wav,piano\n")
    with pytest.raises(InputError, match="ambiguous"):
        find_sources("corpus", tags="tags.csv")[0].load()


def test_a_list_of_files_needs_no_tags_and_may_have_our_column_names(here):
    (here / "list.csv").write_text("path,source\ncorpus/[cla][jaz_blu]1.wav,radio\n")
    signals.write(here / "corpus", "[cla][jaz_blu]1", track())
    (source,) = find_sources("list.csv", tags="irmas")
    assert (source.tags, source.columns) == (("cla",), {"user.source": "radio"})


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({"only": "split=train"}, ParameterError, "no recording has a column 'split'"),
        ({"only": "train"}, ParameterError, "COLUMN=VALUE"),
        ({"labels": "chords"}, ParameterError, "SUFFIX=LAYOUT"),
        ({"labels": ".lab=chords"}, InputError, "no recording has such a file"),
        ({"tags": "folder"}, ParameterError, "folders, irmas or a CSV"),
        ({"annotations": "nowhere"}, InputError, "no such file"),
    ],
)
def test_mistakes_are_named(here, options, error, words):
    with pytest.raises(error, match=words):
        find_sources("corpus", **options)
