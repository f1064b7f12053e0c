"""Corpora of songs: finding them, writing their outputs, resuming and replaying."""

import json
import shutil
from pathlib import Path

import jams
import numpy as np
import pytest
import song_trees
import songs
import soundfile
from corpora import contents, manifest, muda2_here

import muda2
from muda2.deformers import Gain, Mix, Remix
from muda2.replaying import search

STEMS = ["bass", "drums", "other"]


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("gain.yaml").write_text("- Gain: {gain_db: {Uniform: [-9, -3]}}\n")
    Path("remix.yaml").write_text(
        "- Gain: {gain_db: [0, -1, -2, -3, -4, -5]}\n- Remix: {stems: [bass], on_unknown: drop}\n"
    )


def write(*names, root="corpus", **options):
    for name in names:
        seed = sum(name.encode()) % 97
        own = {"seconds": 1.0, "seed": seed, "first": 0.1 + seed / 1000, "subtype": "PCM_16"}
        songs.write(Path(root, name), **own, **options)


def run(line, *more, status=0):
    result = muda2_here(*line.split(), *more)
    assert result.exit_code == status, result.output
    return " ".join(result.output.split())


def augment(options="", *more, recipe="gain", out="out", given="corpus", status=0):
    line = f"augment {given} -r {recipe}.yaml -o {out} --seed 1 --workers 0 {options}"
    return run(line, *more, status=status)


def donors(out="out"):
    """The songs that each source was remixed with."""
    found = {}
    for row in manifest(Path(out)):
        steps = json.loads(Path(out, row["jams"]).read_text())["sandbox"]["muda"]["history"]
        replaced = steps[-1]["state"]["replaced"]
        found.setdefault(row["source"], set()).update(each["song"] for each in replaced)
    return found


def stamps(folder):
    return {path: path.stat().st_mtime_ns for path in Path(folder).rglob("*.wav")}


@pytest.mark.parametrize("given", ["corpus", "corpus/a", "corpus/a/mixture.wav corpus/a/bass.wav"])
def test_a_song_is_refused_without_a_flag(given):
    write("a", with_mixture=True)
    said = augment(given=given, status=2)
    assert "--stems" in said and "--separate" in said and not Path("out").exists()
    assert "of 0 tracks" not in augment("--separate", given=given)
    assert all(row["audio"].endswith("000.wav") for row in manifest(Path("out")))


@pytest.mark.parametrize("layout", ["slakh", "medleydb", "moisesdb", "stem_mp4"])
def test_known_layouts_need_a_flag_then_run_and_replay(layout):
    name = "A.B. - Song.stem.mp4" if layout == "stem_mp4" else "A.B. - Song"
    getattr(song_trees, layout)(Path("corpus/train", name))
    assert "--separate" in augment(status=2)
    augment("--stems --export same")
    (row,) = manifest(Path("out"))
    assert (row["audio"], row["split"]) == ("train/A.B. - Song/000/mixture.wav", "train")
    assert "Already done: 1" in augment("--stems --export same")
    assert "1 by hash" in run("replay out --source corpus -o again --workers 0")


def test_clips_of_equal_length_and_named_mixtures_are_not_refused():
    write("a", "b")
    assert len(muda2.find_sources("corpus")) == 6
    write("c", "d", with_mixture=True)
    assert len(muda2.find_sources(["corpus/c/mixture.wav", "corpus/d/mixture.wav"])) == 2


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ("--stems --separate", "give one"),
        ("--stem drums", "NAME=GLOB"),
        ("--stem =x", "name must be text"),
        ("--stem a=x --stem A=y", "too alike"),
        ("--audio-column x", "no CSV"),
    ],
)
def test_wrong_options(options, said):
    write("a")
    assert said in augment(options, status=2)


def test_each_output_is_a_folder_and_each_stem_a_column():
    write("a", with_mixture=True)
    write("b.c", without=["other"])
    frame = muda2.augment_corpus("corpus", Gain(-6), "out", stems=True, workers=0)
    assert list(frame)[:6] == ["source", "audio", "jams", *(f"stem.{name}" for name in STEMS)]
    assert list(frame["stem.other"]) == ["a/000/other.wav", ""]
    assert list(frame.group) == ["a", "b.c"]
    assert set(contents(Path("out/b.c"))) == {
        f"000/{name}" for name in ("mixture.wav", "mixture.jams", "bass.wav", "drums.wav")
    }
    for row in manifest(Path("out")):
        stems = [soundfile.read(f"out/{cell}")[0] for s in STEMS if (cell := row[f"stem.{s}"])]
        np.testing.assert_allclose(sum(stems), soundfile.read(f"out/{row['audio']}")[0], atol=1e-4)
        before = soundfile.read(f"corpus/{row['source']}/bass.wav")[0]
        np.testing.assert_allclose(stems[0], before * 10 ** (-6 / 20), atol=1e-4)


def test_songs_and_their_separate_files_do_not_share_a_folder():
    write("a", with_mixture=True)
    augment("--separate")
    assert "stems False, not True" in augment("--stems", status=2)


def test_the_first_glob_that_matches_wins():
    write("a")
    (source,) = muda2.find_sources("corpus", stems=["rest=b*", "beat=[bd]*", "rest=*"])
    files = {name: [path.stem for path in paths] for name, paths in source.song.stems.items()}
    assert files == {"rest": ["bass", "other"], "beat": ["drums"]}
    assert muda2.find_sources("corpus", stems={"rest": ["b*", "o*"], "beat": "*"}) == [source]
    marks = [table.marks.get("stem") for table in source.labels().labels]
    assert marks == [None, None, "beat", "rest"]


def test_a_song_that_cannot_be_read_fails_alone():
    write("a", "b", "c")
    shutil.copy("corpus/a/song.jams", "corpus/a/second.jams")
    soundfile.write("corpus/b/bass.wav", np.zeros(8000), 8000)
    said = augment("--stems", status=1)
    assert "second.jams" in said and "bass.wav" in said and "drums.wav" in said
    assert [row["source"] for row in manifest(Path("out"))] == ["c"]


@pytest.mark.parametrize("options", ["", "--stems", "--separate"])
def test_saved_stems_are_no_recordings_of_their_own(options):
    Path("corpus").mkdir()
    muda2.save("corpus/take.wav", "corpus/take.jams", Gain(-1).sample(songs.pack(seconds=1.0)))
    augment(options)
    (row,) = manifest(Path("out"))
    assert row["stem.bass"] == "take/000/bass.wav"
    assert "1 by hash" in run("replay out --source corpus -o again --workers 0")
    soundfile.write("corpus/take.stems/bass.wav", np.zeros(songs.SR), songs.SR)
    assert (
        "Already done"
        not in muda2_here(
            *f"augment corpus -r gain.yaml -o out --workers 0 {options}".split()
        ).output
    )


@pytest.mark.parametrize("given", ["out", "out/manifest.csv", "out/train out/test --stems"])
def test_outputs_are_a_corpus_again(given):
    write("train/a", "train/b", "test/c")
    write("test/d", without=["other"])
    Path("twice.yaml").write_text("- Gain: {gain_db: [-1, -2]}\n")
    augment("--stems", recipe="twice")
    augment(given=given, out="second", recipe="remix")
    rows = manifest(Path("second"))
    assert len(rows) == 48 and not [
        name for name in rows[0] if name.startswith(("user", "source."))
    ]
    for row in rows:
        assert (row["group"], row["split"]) == (row["source"], row["source"].split("/")[0])
        assert bool(row["stem.other"]) == (row["source"] != "test/d")
        # Another output of the same song would have the same bass, so only the other song's fits.
        (other,) = {p.name for p in Path("corpus", row["split"]).iterdir()} - {row["source"][-1]}
        peaks = [
            abs(soundfile.read(path)[0]).max()
            for path in (f"second/{row['stem.bass']}", f"corpus/{row['split']}/{other}/bass.wav")
        ]
        assert min(abs(20 * np.log10(peaks[0] / peaks[1]) + db) for db in (1, 2)) < 0.01
    assert "48 by hash" in run("replay second --source out -o again --workers 0")


def test_resuming_follows_the_stems():
    write("a", "b", with_mixture=True)
    augment("--stems")

    def only_a_is_made(options="--stems"):
        kept = stamps("out/b")
        assert "1 output of 1 track" in augment(options)
        assert stamps("out/b") == kept
        shutil.rmtree("clean", ignore_errors=True)
        augment(options, out="clean")
        assert contents(Path("out")) == contents(Path("clean"))

    Path("out/a/000/drums.wav").unlink()
    only_a_is_made()
    shutil.copy("corpus/b/other.wav", "corpus/a/other.wav")
    only_a_is_made()
    shutil.copy("corpus/b/bass.wav", "corpus/a/added.wav")
    only_a_is_made()
    only_a_is_made("--stem other=add*")
    Path("corpus/a/mixture.wav").unlink()
    only_a_is_made("--stem other=add*")


def test_a_changed_stem_is_noticed_while_the_pool_is_in_doubt():
    write("a", "b", with_mixture=True)
    Path("remix.yaml").write_text("- Maybe: {deformer: {Remix: {}}, p: 0}\n")
    augment("--stems", recipe="remix")
    shutil.copy("corpus/b/other.wav", "corpus/a/other.wav")
    assert "1 output of 1 track" in augment("--stems", recipe="remix")


@pytest.mark.parametrize("files", ["", "files: corpus, "])
def test_a_changed_pool_gives_what_a_new_run_would(files):
    Path("remix.yaml").write_text(
        f"- Gain: {{gain_db: [0, -1, -2]}}\n- Remix: {{{files}stems: bass, on_unknown: drop}}"
    )
    write("train/a", "train/b", "test/c", "test/d")
    augment("--stems", recipe="remix")
    changes = [
        lambda: write("train/e"),
        lambda: soundfile.write("corpus/train/b/bass.wav", np.full(songs.SR, 0.1), songs.SR),
    ]
    for index, change in enumerate(changes):
        kept = stamps("out/test") if index or not files else None
        change()
        augment("--stems", recipe="remix")
        augment("--stems", recipe="remix", out=f"clean{index}")
        assert contents(Path("out")) == contents(Path(f"clean{index}"))
        assert kept in (None, stamps("out/test"))
    assert "5 tracks" in augment("--stems", recipe="remix").partition("Already done")[2]
    assert "15 by hash" in run("replay out --source corpus -o again --workers 0")


PAIRS = {"a": {"b"}, "b": {"a"}, "c": {"d"}, "d": {"c"}}


@pytest.mark.parametrize("files", ["", "files: corpus, "])
@pytest.mark.parametrize("given", ["corpus/list.csv", "corpus --tags corpus/list.csv"])
@pytest.mark.parametrize(
    ("header", "first", "second"),
    [
        ("split", "train", "test"),
        ("split", "", "test"),
        ("fold", "1", "2"),
        ("split,fold", "train,1", "train,2"),
        ("split1,split2", "train,train", "train,test"),
    ],
)
def test_remix_keeps_to_the_sides_that_a_table_gives(files, given, header, first, second):
    write(*"abcd")
    rows = [f"{name},x,{first if name in 'ab' else second}" for name in "abcd"]
    Path("corpus/list.csv").write_text("\n".join([f"file,tags,{header}", *rows]))
    Path("remix.yaml").write_text(
        f"- Gain: {{gain_db: [0, -1, -2, -3]}}\n- Remix: {{{files}stems: bass, on_unknown: drop}}"
    )
    augment("--stems", given=given, recipe="remix")
    found = donors()
    if files and not first:  # Songs of no split, in a folder that was named, are for anyone.
        found |= {name: found[name] - {"a", "b"} or PAIRS[name] for name in "cd"}
    assert found == PAIRS


@pytest.mark.parametrize("files", ["corpus", "copy", "earlier"])
def test_remix_knows_the_split_of_songs_that_were_not_chosen(files):
    write(*"abcd")
    Path("corpus/list.csv").write_text("file,split\na,train\nb,train\nc,test\nd,test\n")
    shutil.copytree("corpus", "copy")
    augment("--stems", given="corpus/list.csv", out="earlier")
    chosen = muda2.find_sources("corpus/list.csv", stems=True, only="split=train")
    dataset = muda2.training.AugmentedDataset(chosen, Remix(files, "bass", on_unknown="drop"))
    for _ in range(8):
        paths = dataset[0].sandbox.muda["_paths"]
        assert {Path(path).absolute().relative_to(Path.cwd()).parts[1] for path in paths} == {
            "a",
            "b",
        }


def test_mix_cannot_take_a_stem_of_another_split():
    write(*"ab")
    Path("corpus/list.csv").write_text("file,split\na,train\nb,test\n")
    with pytest.raises(muda2.ParameterError, match="in the split 'test'"):
        options = {"stems": True, "only": "split=train"}
        muda2.augment_corpus("corpus/list.csv", Mix("corpus/b/bass.wav"), "out", **options)


def test_outputs_leave_the_manifest_when_a_song_in_them_moves_to_another_split():
    write(*"abcdef")
    Path("corpus/list.csv").write_text("file,split\na,train\nb,train\nc,test\nd,test\ne,val\nf,val")
    augment("--stems", given="corpus/list.csv", recipe="remix")
    Path("corpus/list.csv").write_text("file,split\na,train\nb,test\nc,test\nd,test\ne,val\nf,val")
    augment("--stems --only split=test", given="corpus/list.csv", recipe="remix")
    assert set(donors()) == set("bcdef")


def test_outputs_cannot_lie_among_the_songs_that_remix_draws():
    write("a", "b")
    with pytest.raises(muda2.ParameterError, match="write elsewhere"):
        muda2.augment_corpus("corpus", Remix("corpus"), "corpus/out", stems=True)
    augment("--stems", out="corpus/out", recipe="remix")
    assert "Already done: 2" in augment("--stems", out="corpus/out", recipe="remix")


def test_shards_and_workers_make_the_same_outputs():
    write(*"abcd")
    augment("--stems", recipe="remix")
    for shard in ("1/2", "2/2"):
        run(f"augment corpus --stems -r remix.yaml -o parts --seed 1 --workers 1 --shard {shard}")
    assert contents(Path("parts")) == contents(Path("out"))


@pytest.mark.parametrize("options", ["", "--no-audio"])
def test_a_moved_run_replays_without_trying_every_song(options, monkeypatch):
    write(*(f"set/{name}" for name in "abcdef"), with_mixture=True)
    augment("--stems", recipe="remix", out="whole")
    augment(f"--stems {options}", recipe="remix")
    assert bool(stamps("out")) == (not options)
    shutil.move("corpus/set", "moved")
    shutil.move("out", "tree")
    held, holds = [], search.Asset.is_held_by
    monkeypatch.setattr(search.Asset, "is_held_by", lambda *a: held.append(holds(*a)) or held[-1])
    said = run("replay tree --source moved -o again --workers 0")
    assert options or "36 by hash" in said
    assert held and all(held)
    assert contents(Path("again/set")) == contents(Path("whole/set"))
    assert manifest(Path("again")) == manifest(Path("whole"))
    assert "36 had been rebuilt" in run("replay tree --source moved -o again --workers 0")


@pytest.mark.parametrize(
    "wanted", ["beats.txt", "_beats.txt", "{name}/*beats.txt", "{folder}/my_beats.txt"]
)
def test_a_songs_label_file_is_found_and_exported(wanted):
    write("a.1", "b")
    for name, time in {"a.1": 0.25, "b": 0.5}.items():
        Path("corpus", name, "my_beats.txt").write_text(f"{time}\t1\n")
    augment("--stems --export same --labels", f"{wanted}=beats")
    for name, time in {"a.1": 0.25, "b": 0.5}.items():
        (exported,) = Path("out", name, "000").glob("mixture.*txt")
        assert float(exported.read_text().split()[0]) == time


def test_labels_of_a_stem_that_a_song_lacks_fail_it():
    write("a")
    write("b", without=["other"])
    for name in "ab":
        Path("corpus", name, "hits.txt").write_text("0.5\n")
    said = augment("--stems --labels hits.txt=onsets:stem=other", status=1)
    assert "it labels the stem 'other'" in said
    (row,) = manifest(Path("out"))
    assert jams.load(f"out/{row['jams']}").annotations[-1].sandbox.muda["stem"] == "other"


def test_two_files_that_could_be_a_songs_labels_fail_it():
    write("a")
    for name in ("my_beats.txt", "your_beats.txt"):
        Path("corpus/a", name).write_text("0.5\n")
    assert "both my_beats.txt and your_beats.txt" in augment(
        "--stems --labels beats.txt=beats", status=1
    )


def test_a_table_of_tags_may_name_a_song_by_its_mixture():
    write("a.1", "a", with_mixture=True)
    Path("tags.csv").write_text("file,tags\na.1/mixture.wav,rock\na,pop\n")
    found = muda2.find_sources("corpus", stems=True, tags="tags.csv")
    assert [(source.name, source.tags) for source in found] == [("a", ("pop",)), ("a.1", ("rock",))]
