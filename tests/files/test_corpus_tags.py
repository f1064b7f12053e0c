import pytest

from muda2.errors import InputError
from muda2.files.label_files import (
    TaggedFile,
    folder_tags,
    irmas_tags,
    pitched_tags,
    read_tag_table,
    tag_annotation,
)


@pytest.fixture
def read(tmp_path):
    def read(text, **options):
        (tmp_path / "tags.csv").write_bytes(text.encode())
        return read_tag_table(tmp_path / "tags.csv", **options)

    return read


@pytest.mark.parametrize(
    "text",
    [
        "file,tags,split\na/x.wav,piano;voice,007\n",
        '\ufeffMy corpus\r\n\r\nsplit;File Name;Label;\r\n007;a\\x.wav;"piano, voice";\r\n;;\r\n',
        "path\ttag\tsplit\n./a/x.wav\tpiano\t007\na/x.wav\t voice \t007\n",
        "PATH\tsplit\tTAGS\na/x.wav\t007\tpiano\tvoice\n",
        ",filename,tag1,tag2,tag3,split\n0,a/x.wav,piano,voice,n/a,007\n",
        "audio,labels,split\na/x.wav,\"['piano', 'voice']\",007\n",
    ],
)
def test_a_tag_table_as_people_save_it(read, text):
    assert read(text) == [TaggedFile("a/x.wav", ["piano", "voice"], {"split": "007"})]


def test_other_ways_to_give_the_columns(read):
    assert read("x.wav,piano\n") == [TaggedFile("x.wav", ["piano"], {})]
    assert read("file,genre\nx.wav,pop\n") == [TaggedFile("x.wav", ["pop"], {"genre": "pop"})]
    (row,) = read("clip,raga\nx,Todi\n", file_column="clip", tag_columns=["Raga"])
    assert (row.file, row.tags) == ("x", ["Todi"])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("file,tags,split\nx.wav,piano,voice,train\n", "line 2.*more cells"),
        ("file,tags,split\nx.wav,a,train\nx.wav,b,test\n", "line 3.*another 'split'"),
        ("file,tags\n,piano\n", "line 2.*no file"),
        ('file,tags\nx.wav,"a\ny.wav,b"\n', "line 2.*quote"),
        ("file,split\nx.wav,train\n", "no column 'tags'"),
        ("file,path,tags\nx,y,z\n", "both"),
        ("x.wav,piano,train\ny.wav,voice\n", "no header"),
    ],
)
def test_an_ambiguous_table_is_refused(read, text, cause):
    with pytest.raises(InputError, match=rf"tags\.csv.*{cause}"):
        read(text)


def test_irmas(tmp_path):
    assert irmas_tags(tmp_path / "[cla][jaz_blu]0001__1.wav") == ["cla"]
    assert irmas_tags(tmp_path / "008__[pia][nod][cla]0058__1.wav") == ["pia"]
    (tmp_path / "01. Song [live]-3.txt").write_text("gel\t\nvoi\t\n")
    assert irmas_tags(tmp_path / "01. Song [live]-3.wav") == ["gel", "voi"]
    with pytest.raises(InputError, match="no IRMAS instrument"):
        irmas_tags(tmp_path / "Other [live].wav")


def test_a_class_folder_tags_the_whole_track(tmp_path, monkeypatch):
    (tmp_path / "cello").mkdir()
    monkeypatch.chdir(tmp_path / "cello")
    annotation = tag_annotation(folder_tags("x.wav"))
    assert annotation.validate()
    assert list(annotation) == [(0, 0, "cello", None)]


@pytest.mark.parametrize(
    ("cell", "tags"),
    [
        ('"Violin, fiddle"', ["Violin, fiddle"]),
        ('"Violin, fiddle,Piano, Bee, wasp, etc."', ["Violin, fiddle", "Piano", "Bee, wasp, etc."]),
        ('"violin, fiddle;piano|harp"', ["violin, fiddle", "piano", "harp"]),
        ('"""violin, fiddle"", piano"', ["violin, fiddle", "piano"]),
        ("\"['violin, fiddle', 'piano']\"", ["violin, fiddle", "piano"]),
        ('"Guitar,music"', ["Guitar", "music"]),
        ('"Piano, voice"', ["Piano", "voice"]),  # The next row shows that Voice is a tag.
        ('12" single', ['12" single']),
    ],
)
def test_a_comma_within_a_tag_is_kept(read, cell, tags):
    assert [row.tags for row in read(f"file,tags\nx.wav,{cell}\ny.wav,Voice")] == [tags, ["Voice"]]


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
def test_a_table_from_excel_is_read(tmp_path, encoding):
    (tmp_path / "a.csv").write_bytes("file\ttags\r\né.wav\tcajón\r\n".encode(encoding))
    assert read_tag_table(tmp_path / "a.csv") == [TaggedFile("é.wav", ["cajón"], {})]


def test_a_list_of_files_needs_no_other_column(read):
    assert read("file\nx.wav\n", need_tags=False) == [TaggedFile("x.wav", [], {})]


@pytest.mark.parametrize(
    "tags",
    [{"A", "Am", "Bdim"}, {"C4", "D4", "E4"}, {"A_m", "Cb", "F sharp"}, {"a minor", "Cmaj7"}],
)
def test_classes_that_name_pitches_are_found(tags):
    assert pitched_tags(tags) == tags
