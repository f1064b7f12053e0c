import os
import pickle
import random
import shutil
import unicodedata
from pathlib import Path, PureWindowsPath

import pytest
import signals
import soundfile
from corpora import track, write_corpus

import muda2
from muda2 import InputError, ParameterError
from muda2.corpus.discovery import find_sources
from muda2.corpus.inputs import listing
from muda2.corpus.inputs.listing import folder_names
from muda2.deformers import Mix
from muda2.files import pairing
from muda2.jams_io import to_jams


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
    assert signals.rows(to_jams(b.load()), "beat") == [(0.1, 0, 1), (0.3, 0, 2)]


def test_two_candidates_fail_that_track_alone(here):
    for folder in ("x", "y"):
        (here / "notes" / folder).mkdir(parents=True)
        (here / "notes" / folder / "a.lab").write_text("0 0.5 C:maj\n")
    a, b, _ = find_sources("corpus", annotations="notes", labels=".lab=chords")
    with pytest.raises(InputError, match=r"both .*x.a\.lab and .*y.a\.lab"):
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
    (here / "tags.csv").write_text(table, encoding="utf-8", newline="")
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
    assert b.load().labels[-1].values.tolist() == ["cat"]


def test_a_bare_name_that_fits_two_files_tags_neither(here):
    shutil.copy(here / "corpus/b.wav", here / "corpus/sub/a.wav")
    (here / "tags.csv").write_text("file,tags\na.wav,piano\n")
    with pytest.raises(InputError, match="ambiguous"):
        find_sources("corpus", tags="tags.csv")[0].load()


def test_a_list_of_files_needs_no_tags_and_may_have_our_column_names(here):
    (here / "list.csv").write_text("path,source\ncorpus/[cla][jaz_blu]1.wav,radio\n")
    signals.write(here / "corpus", "[cla][jaz_blu]1", track())
    (source,) = find_sources("list.csv", tags="irmas")
    assert (source.tags, source.columns["user.source"]) == (("cla",), "radio")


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


def touch(*paths):
    for path in map(Path, paths):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()


def labels_of(source):
    return [path.name for path in source.paths[1:]]


@pytest.mark.parametrize(
    ("take", "notes"), [("songs", "songs"), ("songs", "notes"), ("songs/mixes", "notes")]
)
def test_an_exact_match_takes_the_labels_from_a_take(here, caplog, take, notes):
    touch("songs/song.wav", f"{take}/song_mix.wav", f"{notes}/song.jams", f"{notes}/song.lab")
    touch("songs/solo_mic.wav", f"{take}/solo_mix.wav", f"{notes}/solo.jams", f"{notes}/solo.lab")
    annotations = None if notes == "songs" else notes
    sources = find_sources("songs", annotations=annotations, labels=".lab=chords")
    assert {source.audio.stem: labels_of(source) for source in sources} == {
        "song": ["song.jams", "song.lab"],
        "song_mix": [],
        "solo_mic": ["solo.jams", "solo.lab"],
        "solo_mix": ["solo.jams", "solo.lab"],
    }
    assert "song_mix.wav has no JAMS" in caplog.text and "have no .lab" in caplog.text
    if take == "songs":
        assert not find_sources("songs/song_mix.wav", annotations=annotations)[0].jams


def test_a_take_keeps_the_labels_of_its_own_album(here):
    touch("songs/one/01_mix.wav", "songs/two/01.wav", "notes/one/01.jams")
    assert list(map(labels_of, find_sources("songs", annotations="notes"))) == [["01.jams"], []]


def test_mix_and_replay_do_not_lend_labels_to_a_take(here):
    shutil.copy("corpus/b.wav", "corpus/a_mix.wav")
    with pytest.raises(InputError, match="needs a JAMS"):
        Mix("corpus/a_mix.wav").sample(track())
    output = muda2.deformers.Gain(-3).sample(to_jams(find_sources("corpus/a_mix.wav")[0].load()))
    assert not muda2.replay(output, "corpus/a_mix.wav").annotations


@pytest.mark.skipif(os.name != "posix", reason="POSIX: symbolic links")
def test_links_under_annotations_are_followed(here):
    touch("store/a.jams", "store/a.lab", "notes/.hidden/a.lab")
    for name in "latest", "v2":
        Path("notes", name).symlink_to(here / "store")
    Path("notes/loop").symlink_to(here / "notes")
    source = find_sources("corpus", annotations="notes", labels=".lab=chords")[0]
    assert [path.resolve() for path in source.paths[1:]] == [
        here / "store/a.jams",
        here / "store/a.lab",
    ]


@pytest.mark.parametrize(("on_disk", "in_table"), [("NFC", "NFD"), ("NFD", "NFC"), ("NFD", "NFD")])
def test_a_table_may_spell_accents_otherwise_than_the_disk(here, on_disk, in_table):
    root, name = (unicodedata.normalize(on_disk, text) for text in ("Česko", "Antonín/Dvořák"))
    write_corpus(here / root, [name, f"more/{name}"])
    table = here / root / "list.csv"
    text = unicodedata.normalize(in_table, "file,tags\nAntonín/Dvořák.wav,cello\n")
    table.write_text(text, encoding="utf-8")
    (listed,) = find_sources(table)
    assert listed.audio.is_file() and listed.jams and listed.load()
    assert [source.tags for source in find_sources(root, tags=table)] == [("cello",), ()]


@pytest.mark.parametrize("unlabelled_every", [1000, 3])
def test_a_mirrored_tree_of_one_name_is_paired_in_linear_work(here, monkeypatch, unlabelled_every):
    folders = [f"{'ab'[index % 2]}/song{index:03}" for index in range(1, 121)]
    labelled = [folder for index, folder in enumerate(folders, 1) if index % unlabelled_every]
    touch(*(f"songs/{folder}/mixture.wav" for folder in folders))
    touch(*(f"notes/{folder}/mixture.{end}" for folder in labelled for end in ("jams", "lab")))
    compared, compare = [], pairing.shared_folders
    monkeypatch.setattr(pairing, "shared_folders", lambda *p: compared.append(p) or compare(*p))
    sources = find_sources("songs", annotations="notes", labels=".lab=chords")
    assert 0 < len(compared) < 10 * len(folders)
    for source in sources:
        found = [path.parent.name for path in source.paths[1:]]
        is_labelled = source.name.removesuffix("/mixture.wav") in labelled
        assert found == [source.audio.parent.name] * 2 * is_labelled


def test_the_index_of_namesakes_agrees_with_comparing_them_all():
    rng = random.Random(0)

    def folder():
        return Path(*rng.choices("abcdef", k=rng.randint(1, 4)))

    for _ in range(300):
        files, audio = list({folder() / "x.jams" for _ in range(6)}), folder() / "x.wav"
        scores = {file: pairing.shared_folders(audio, file) for file in files}
        best = {file for file in files if scores[file] == max(scores.values())}
        found = pairing._Namesakes(files).nearest(audio)
        assert set(found) <= best and min(len(found), 2) == min(len(best), 2)


def test_inputs_may_lie_on_two_drives(monkeypatch):
    if os.name != "nt":
        monkeypatch.setattr(listing, "absolute", PureWindowsPath)
    assert folder_names([Path("C:/a/songs"), Path("D:/more")]) == [Path("songs"), Path("more")]
    assert folder_names([Path("C:/songs"), Path("D:/songs")]) == [Path("C/songs"), Path("D/songs")]
