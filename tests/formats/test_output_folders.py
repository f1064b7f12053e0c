"""Output folders that muda2 0.1.0 wrote still resume. Add samples; never change one.

1/folders/ holds a corpus, `out`, which two shards of `AUGMENT` wrote, and `again`, its `REPLAY`.
That version read `headerless.mp3` early, and lost the first chord of `points.jams` in the crop.
1/reread/ is a folder of its own, from `REREAD`. That version passed over the tuning in `tuned.mid`,
kept no MIDI events but the notes, and took "Violin, fiddle" for two tags.
"""

import json
import shutil
from pathlib import Path

import jams
import pytest
import signals
import soundfile
from corpora import contents, manifest, muda2_here

import muda2
from muda2.corpus.outputs import resuming
from muda2.deformers import Mix

AUGMENT = "augment list.csv -r recipe.yaml --seed 5 --workers 0 --export lab -o"
REPLAY = "replay out --source corpus --assets pool --workers 0 -o again"
REREAD = "augment list.csv -r recipe.yaml --labels .mid=midi --seed 5 --workers 0 -o out"
UNAFFECTED = ("corpus/other", "corpus/spans")


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    shutil.copytree(Path(__file__).parent / "1" / "folders", tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)


def run(line, status=0):
    result = muda2_here(*line.split())
    assert result.exit_code == status, result.output
    return result.output


def written(out, folders=UNAFFECTED):
    paths = (path for folder in folders for path in Path(out, folder).iterdir())
    return {path: (path.stat().st_mtime_ns, path.read_bytes()) for path in paths}


def chords(name):
    rows = signals.rows(jams.load(f"out/corpus/{name}/000.jams"), "chord")
    return [(pytest.approx(time), value) for time, _, value in rows]


def edit(path, old, new):
    content = Path(path).read_bytes()
    assert old in content
    Path(path).write_bytes(content.replace(old, new))


@pytest.mark.parametrize("shards", [[""], ["--shard 1/2", "--shard 2/2"]])
def test_tracks_that_a_fix_affects_are_made_again_and_the_rest_are_untouched(shards):
    before = written("out")
    said = "".join(run(f"{AUGMENT} out {shard}") for shard in shards)
    assert written("out") == before
    assert "reads or labels differently are made again" in said
    assert chords("points") == [(0, "D:maj"), (0.3, "A:maj")]
    record = jams.load("out/corpus/headerless/000.jams").sandbox.muda
    assert record["version"]["muda2"] == muda2.__version__
    run(f"{AUGMENT} clean")
    assert manifest(Path("out")) == manifest(Path("clean"))


def test_tracks_whose_label_files_now_read_differently_are_made_again(tmp_path, monkeypatch):
    def values(name, namespace):
        return [row[2] for row in signals.rows(jams.load(f"out/corpus/{name}/000.jams"), namespace)]

    monkeypatch.chdir(shutil.copytree(Path(__file__).parent / "1" / "reread", tmp_path / "reread"))
    assert (values("tuned", "note_midi"), values("fiddle", "tag_open")) == (
        [60],
        ["Violin", "fiddle"],
    )
    assert "reads or labels differently are made again: 3" in run(REREAD)
    assert values("tuned", "note_midi") == [62]  # Its coarse tuning is two semitones up.
    assert values("fiddle", "tag_open") == ["Violin, fiddle"]
    assert "muda_midi" in jams.load("out/corpus/plain/000.jams").annotations[0].sandbox
    assert "Already done: 3" in run(REREAD)


def test_a_track_is_checked_once_and_without_rendering(monkeypatch):
    Path("list.csv").write_text("file,split\ncorpus/other.wav,train\ncorpus/spans.wav,train\n")
    monkeypatch.setattr(Mix, "render", lambda *_: pytest.fail("it was rendered"))
    before = contents(Path("out"))
    assert "Already done: 2" in run(f"{AUGMENT} out --dry-run")
    assert contents(Path("out")) == before
    assert "Already done: 2" in run(f"{AUGMENT} out")
    monkeypatch.setattr(resuming, "recheck_track", lambda *_: pytest.fail("it was checked again"))
    assert "Already done: 2" in run(f"{AUGMENT} out")


def test_labels_that_differ_in_their_last_digits_are_the_same():
    before = written("out")
    edit("corpus/spans.jams", b"0.6,", b"0.6000000000001,")
    run(f"{AUGMENT} out")
    assert written("out") == before


@pytest.mark.parametrize(("old", "new"), [(b"0.6,", b"0.601,"), (b"E:maj", b"E:min")])
def test_labels_that_differ_are_made_again(old, new):
    edit("corpus/spans.jams", old, new)
    run(f"{AUGMENT} out")
    run(f"{AUGMENT} clean")
    assert contents(Path("out/corpus/spans")) == contents(Path("clean/corpus/spans"))


@pytest.mark.parametrize("export", ["", "--export csv", "--export lab --export csv"])
def test_other_exports_are_made_again(export):
    for out in ("out", "clean"):
        run(f"{AUGMENT.replace('--export lab', export)} {out}")
    assert contents(Path("out/corpus")) == contents(Path("clean/corpus"))


def test_a_track_that_is_now_refused_fails_and_leaves_the_manifest():
    edit("corpus/other.jams", b'"chord"', b'"blob"')
    assert "1 track failed" in run(f"{AUGMENT} out", 1)
    assert "corpus/other.wav" not in {row["source"] for row in manifest(Path("out"))}


def test_edited_labels_are_never_lost():
    for name in ("000.jams", "000.chord.lab"):
        edit(f"out/corpus/other/{name}", b":min", b":min7")
    before = written("out")
    edit("corpus/other.jams", b"E:min", b"E:maj")
    assert "it was edited" in run(f"{AUGMENT} out", 1)
    edit("corpus/other.jams", b"E:maj", b"E:min")
    run(f"{AUGMENT} out")
    assert written("out") == before


def test_a_pool_that_the_outputs_no_longer_replay_from_is_refused():
    before = contents(Path("out"))
    edit("pool/flute.jams", b"880.0", b"870.0")
    assert "different noise or other assets" in run(f"{AUGMENT} out", 2)
    edit("pool/flute.jams", b"870.0", b"880.0")
    soundfile.write("pool/flute.wav", signals.sine(870, 0.5, 8000), 8000)
    assert "different noise or other assets" in run(f"{AUGMENT} out", 2)
    assert contents(Path("out")) == before


def test_other_settings_are_still_refused():
    assert "format wav, not flac" in run(f"{AUGMENT} out --format flac", 2)


def test_a_replay_resumes():
    shutil.rmtree("again/corpus/points")
    before = written("again")
    assert "3 had been rebuilt before" in run(REPLAY)
    assert written("again") == before
    assert contents(Path("again/corpus")).keys() == {
        name for name in contents(Path("out/corpus")) if not name.endswith(".lab")
    }
    assert "4 had been rebuilt before" in run(REPLAY)


def test_a_replay_follows_the_outputs_that_were_made_again():
    run(REPLAY)  # The sample was made in another place, where a changed JAMS would be a namesake.
    for receipt in Path("again/.muda2/receipts").iterdir():
        edit(receipt, muda2.__version__.encode(), b"0.1.0")
    edit("corpus/other.jams", b"E:min", b"E:maj")
    run(f"{AUGMENT} out")
    before = written("again", ["corpus/spans"])
    assert "are made again" in run(REPLAY)
    assert written("again", ["corpus/spans"]) == before
    for row in manifest(Path("out")):
        made, replayed = (json.loads(Path(f, row["jams"]).read_bytes()) for f in ("out", "again"))
        assert made["annotations"] == replayed["annotations"]
    assert manifest(Path("again")) == manifest(Path("out"))
