import jams
import numpy as np
import pytest
from study_corpora import medleydb, write_audio

from muda2.errors import InputError
from muda2.study import read_corpus


def touch(root, *names):
    for name in names:
        write_audio(root / name, np.zeros(12000))


def summary(clips):
    return [(clip.group, sorted(clip.classes)) for clip in clips]


def test_irmas_has_songs_by_number_and_its_own_test_set(tmp_path):
    training = ["pia/[pia][cla]1283__1.wav", "pia/001__[pia][nod][cla]1283__2.wav"]
    touch(tmp_path / "IRMAS-TrainingData", *training, "voi/[voi][pop_roc]2548__3.wav")
    testing = tmp_path / "IRMAS-TestingData-Part1/Part1"
    touch(testing, "(02) a song-11.wav")
    (testing / "(02) a song-11.txt").write_text("gel\t\nvoi\t\n")
    corpus = read_corpus(tmp_path, "irmas")
    assert summary(corpus.clips) == [("1283", ["pia"]), ("1283", ["pia"]), ("2548", ["voi"])]
    assert summary(corpus.published_test) == [("(02) a song", ["gel", "voi"])]
    assert not corpus.is_multi_label


def test_medleydb_has_timed_tags_and_artists(tmp_path, caplog):
    medleydb(tmp_path, n_artists=2)
    labs = sorted(tmp_path.rglob("*.lab"))
    labs[0].rename(labs[0].with_name("Band0_Song-0(Live)_ACTIVATION_CONF.lab"))
    labs[3].unlink()
    corpus = read_corpus(tmp_path, "medleydb")
    assert [clip.group for clip in corpus.clips] == ["band 0", "band 0", "band 1"]
    assert [tag[:2] for tag in corpus.clips[0].tags] == [(0, 2), (2, 2), (4, 2)]
    assert corpus.is_timed
    assert "Band1_Song1_MIX.wav" in caplog.text
    labs[1].write_text("time,S09\n0,1\n1,1\n")
    with pytest.raises(InputError, match=labs[1].name):
        read_corpus(tmp_path, "medleydb")


def test_jams_give_artists_and_one_kind_of_tag(tmp_path):
    touch(tmp_path, "a.wav", "b.wav")
    for name, artist in ("a", "The Band"), ("b", "the band "):
        jam = jams.JAMS(file_metadata={"artist": artist, "duration": 1.0})
        for namespace, value in ("tag_open", "Violin"), ("tag_gtzan", "rock"):
            jam.annotations.append(annotation := jams.Annotation(namespace))
            annotation.append(time=0, duration=1.0, value=value)
        jam.save(str(tmp_path / f"{name}.jams"))
    with pytest.raises(InputError, match="--namespace"):
        read_corpus(tmp_path)
    corpus = read_corpus(tmp_path, namespace="tag_open")
    assert summary(corpus.clips) == [("the band", ["violin"])] * 2
    assert not corpus.is_timed


def test_a_table_groups_by_its_artists_or_any_column(tmp_path):
    touch(tmp_path, "a.wav", "b.wav")
    table = tmp_path / "clips.csv"
    table.write_text("file,tags,Artist,room\na.wav,sax,X,hall\nb.wav,cello,X,club\n")
    assert summary(read_corpus(table).clips) == [("x", ["sax"]), ("x", ["cello"])]
    assert [clip.group for clip in read_corpus(table, group_by="room").clips] == ["hall", "club"]
    with pytest.raises(InputError, match="no 'album' to group by"):
        read_corpus(table, group_by="album")


@pytest.mark.parametrize("column", ["source", "track_id", "Group"])
def test_a_table_s_recordings_stay_whole(tmp_path, column):
    touch(tmp_path, "a.wav", "b.wav", "c.wav", "d_mic.wav", "d_mix.wav")
    rows = "a.wav,sax,1\nb.wav,sax,2\nc.wav,sax,1\nd_mic.wav,sax,\nd_mix.wav,sax,\n"
    (tmp_path / "all.csv").write_text(f"file,tags,{column}\n{rows}")
    groups = [clip.group for clip in read_corpus(tmp_path / "all.csv").clips]
    assert groups == ["a", "b", "a", "d_mic", "d_mic"]


def test_folders_give_a_test_set_that_shares_no_recording_with_training(tmp_path, caplog):
    touch(
        tmp_path, "train/sax/01.wav", "train/sax/x__1.wav", "test/sax/01.wav", "test/sax/x__2.wav"
    )
    corpus = read_corpus(tmp_path, "folders")
    assert [clip.source.name for clip in corpus.clips] == ["train/sax/01.wav"]
    assert len(corpus.published_test) == 2 and "1 clips are left out" in caplog.text
    assert len(read_corpus(tmp_path / "test", "folders").clips) == 2
