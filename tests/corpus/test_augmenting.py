import errno
import getpass
import json
import os
import shutil
from pathlib import Path

import jams
import jsonschema
import numpy as np
import pytest
import signals
import soundfile
from corpora import IS_POSIX, RECIPE, contents, manifest, track, write_corpus

import muda2
from muda2.corpus.discovery import find_sources
from muda2.corpus.manifest import manifest_schema, read_manifest
from muda2.corpus.outputs.track_writer import TrackWriter
from muda2.deformers import BackgroundNoise, Gain, PitchShift


def augment(inputs="corpus", recipe="recipe.yaml", out="out", **options):
    return muda2.augment_corpus(inputs, recipe, out, **{"seed": 3, "workers": 0} | options)


def test_outputs_equal_those_of_transform(here):
    frame = augment()
    assert list(frame.columns[:3]) == ["source", "audio", "jams"]
    assert list(frame.source) == ["a.wav"] * 4 + ["b.wav"] * 4 + ["sub/c.wav"] * 4
    source = muda2.load_jam_audio("corpus/sub/c.jams", "corpus/sub/c.wav")
    for index, jam in enumerate(muda2.load_recipe("recipe.yaml").transform(source, seed=3)):
        muda2.save("mine.wav", "mine.jams", jam)
        row = frame.iloc[8 + index]
        assert row.audio == f"sub/c/00{index}.wav"
        assert (here / "out" / row.audio).read_bytes() == Path("mine.wav").read_bytes()
        assert (here / "out" / row.jams).read_bytes() == Path("mine.jams").read_bytes()
        assert row["ColoredNoise.snr_db"] == jam.sandbox.muda.history[-1]["state"]["snr_db"]


def test_the_manifest_follows_its_published_schema(here):
    augment()
    published = json.loads((Path(__file__).parents[2] / "schemas/manifest.v1.json").read_text())
    assert published == manifest_schema()
    for row in manifest(here / "out"):
        jsonschema.validate(row, published)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(row | {"audio": "../a.wav"}, published)


def test_a_manifest_of_version_1_still_opens():
    rows = read_manifest(Path(__file__).with_name("manifest.v1.csv"))
    assert [(row["source"], row["split"]) for row in rows] == [("=1+1.wav", "train")] * 2


def test_a_second_call_keeps_the_seed_and_rewrites_no_output(here):
    first = augment(seed=None)
    before, changed_at = contents(here / "out"), (here / "out/a/000.wav").stat().st_mtime_ns
    os.utime("corpus/a.wav")
    second = augment(seed=None)
    assert (second.attrs["seed"], second.attrs["n_done_before"]) == (first.attrs["seed"], 3)
    assert contents(here / "out") == before
    assert (here / "out/a/000.wav").stat().st_mtime_ns == changed_at


def test_changed_sources_and_damaged_outputs_are_redone(here):
    augment()
    times = Path("corpus/a.wav").stat()
    signals.write(here / "corpus", "a", track(7))
    os.utime("corpus/a.wav", ns=(times.st_atime_ns, times.st_mtime_ns))
    os.truncate("out/b/001.wav", 100)
    assert augment().attrs["n_tracks"] == 2
    augment(out="clean")
    assert contents(here / "out") == contents(here / "clean")


def test_outputs_of_a_source_that_broke_do_not_survive(here):
    augment()
    Path("corpus/a.wav").write_bytes(b"not audio")
    frame = augment()
    assert list(frame.attrs["failures"]) == ["a.wav"]
    assert not (here / "out/a").exists()
    assert {row["source"] for row in manifest(here / "out")} == {"b.wav", "sub/c.wav"}


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"seed": 4}, "seed 3, not 4"),
        ({"recipe": "mcfee2015-p"}, "different recipe"),
        ({"format": "flac"}, "format wav, not flac"),
        ({"sr": 8000}, "sr None, not 8000"),
    ],
)
def test_other_settings_never_mix_with_old_outputs(here, change, words):
    augment()
    before = contents(here / "out")
    with pytest.raises(muda2.ParameterError, match=words):
        augment(**change)
    assert contents(here / "out") == before


def test_changed_noise_is_refused_and_moved_noise_is_not(here):
    signals.write_noise(here / "noise/n.wav")
    Path("noisy.yaml").write_text("BackgroundNoise: {files: $noise}")
    augment(recipe="noisy.yaml", noise="noise")
    Path("noise").rename("moved")
    assert augment(recipe="out/recipe.json", noise="moved").attrs["n_done_before"] == 3
    signals.write_noise(here / "moved/n.wav", seed=1)
    with pytest.raises(muda2.ParameterError, match="different noise"):
        augment(recipe="noisy.yaml", noise="moved")


def test_files_that_we_did_not_make_are_left_alone(here):
    (here / "out/a").mkdir(parents=True)
    Path("out/a/002.jams").write_text("mine")
    assert "did not make it" in augment().attrs["failures"]["a.wav"]
    assert contents(here / "out/a") == {"002.jams": b"mine"}
    Path("other").mkdir()
    Path("other/manifest.csv").write_text("mine")
    with pytest.raises(muda2.ParameterError, match="did not make this"):
        augment(out="other")
    assert list(Path("other").iterdir()) == [Path("other/manifest.csv")]


@pytest.mark.parametrize("out", ["corpus", "corpus/sub", "."])
def test_an_output_folder_may_hold_no_source(here, out):
    with pytest.raises(muda2.ParameterError, match="holds the input"):
        augment(out=out)


def test_outputs_inside_the_corpus_are_never_read_as_input(here):
    for out in ("corpus/out", "corpus/out", "corpus/other"):
        assert len(augment(out=out)) == 12


def test_names_that_differ_only_in_suffix_or_case_do_not_collide(here):
    write_corpus(here / "alike", ["a_flac", "manifest.csv"])
    for suffix in (".wav", ".flac"):
        signals.write(here / "alike", "a", track(), suffix)
    frame = augment("alike", Gain(3))
    assert not frame.attrs["failures"]
    assert len({Path(audio).parent for audio in frame.audio}) == 4


@pytest.mark.skipif(not IS_POSIX, reason="only POSIX allows these names")
def test_odd_names_work_and_one_that_is_not_text_fails_alone(here, caplog):
    caplog.set_level("CRITICAL", "muda2")  # pytest-xdist cannot pass on a log that is not text.
    odd = ["caf\u00e9 [x] y.WAV", "two\nlines.wav", "back\\..\\slash.wav"]
    Path("odd").mkdir()
    for name in [*odd, os.fsdecode(b"caf\xe9.wav")]:
        shutil.copy("corpus/a.wav", Path("odd", name))
    (failure,) = augment("odd", Gain(3)).attrs["failures"].values()
    assert "not UTF-8" in failure
    assert [row["source"] for row in read_manifest(Path("out/manifest.csv"))] == sorted(odd)


def test_nothing_written_holds_a_path_or_a_user_name(here):
    signals.write_noise(here / "noise/n.wav")
    Path("corpus/a.lab").write_text("0 0.5 C:maj\n")
    recipe = BackgroundNoise(files=here / "noise")
    augment(here / "corpus", recipe, here / "out", labels=".lab=chords", export="same")
    for path in (here / "out").rglob("*"):
        if path.is_file() and path.suffix != ".wav":
            assert here.name.encode() not in path.read_bytes(), path
            assert f"{getpass.getuser()}/".encode() not in path.read_bytes(), path


def test_user_columns_reach_the_manifest_and_stay_text(here):
    write_corpus(here, ["=1+1"])
    Path("list.csv").write_text("file,tags,split\n=1+1.wav,piano,train\ncorpus/b.wav,cello,test\n")
    frame = augment("list.csv", only="split=train")
    assert set(zip(frame.source, frame.split, frame.tags, strict=True)) == {
        ("=1+1.wav", "train", "piano")
    }
    assert manifest(here / "out")[0]["audio"] == "'=1+1/000.wav"


def test_a_track_that_changes_split_takes_its_outputs_along(here):
    Path("list.csv").write_text("file,split\ncorpus/a.wav,train\ncorpus/b.wav,test\n")
    augment("list.csv", only="split=train")
    Path("list.csv").write_text("file,split\ncorpus/a.wav,test\ncorpus/b.wav,train\n")
    frame = augment("list.csv", only="split=train")
    assert set(frame.source[frame.split == "train"]) == {"corpus/b.wav"}


def test_augmenting_outputs_keeps_their_first_source(here):
    Path("list.csv").write_text("file,split\ncorpus/a.wav,train\n")
    augment("list.csv")
    frame = augment("out", PitchShift(1), "again")
    assert set(zip(frame.source, frame.split, strict=True)) == {("corpus/a.wav", "train")}
    assert signals.rows(jams.load(f"again/{frame.jams.iloc[-1]}"), "chord")[0][2] == "C:maj"


def test_a_manifest_that_a_spreadsheet_saved_reads_the_same(here):
    augment()
    text = Path("out/manifest.csv").read_text().replace(",", ";").replace("source", "Source")
    Path("out/saved.csv").write_text(f"\ufeffMy set;;\n;;\n{text};;;\n", encoding="utf-8")
    assert find_sources("out/saved.csv") == find_sources("out")


@pytest.mark.parametrize("shards", [(0, 1), (2, 1)])
def test_shards_merge_into_a_clean_run(here, shards):
    augment(out="clean")
    counts = [augment(shard=f"{index}/2").attrs["n_tracks"] for index in shards]
    assert counts == [2, 1]
    assert contents(here / "out") == contents(here / "clean")


def test_shards_in_separate_folders_merge_by_copying(here):
    augment(out="clean")
    for index in range(2):
        augment(shard=f"{index}/2", out=f"part{index}")
        shutil.copytree(f"part{index}", "out", dirs_exist_ok=True)
    assert augment().attrs["n_done_before"] == 3
    assert contents(here / "out") == contents(here / "clean")


def test_refused_labels_write_nothing_until_told_what_to_do(here):
    jam = track()
    jam.annotations.append(signals.annotation("vector", [(0, 0.5, [1.0])]))
    signals.write(here / "corpus", "a", jam)
    assert "vector" in augment().attrs["failures"]["a.wav"]
    assert not (here / "out/a").exists()
    assert len(augment(on_unknown="drop")) == 12


def test_a_jams_of_another_length_is_a_wrong_pairing(here):
    soundfile.write("corpus/a.wav", signals.sine(220, 6), signals.SR)
    assert "wrong pairing" in augment().attrs["failures"]["a.wav"]


def test_inherited_faults_are_reported_once(here, caplog):
    path = Path("corpus/a.jams")
    path.write_text(path.read_text().replace("A:maj", "A:what"))
    assert len(augment(recipe=Gain([1, 2, 3]))) == 9
    assert caplog.text.count("inherited") == 1


@pytest.mark.parametrize("method", ["write_bytes", "rename"])
@pytest.mark.parametrize("n_allowed", [0, 5, 11, 16])
def test_a_full_disk_stops_the_run_and_the_same_call_finishes(here, monkeypatch, method, n_allowed):
    augment(out="clean")
    real, calls = getattr(Path, method), []

    def filling(path, argument):
        calls.append(path)
        if len(calls) <= n_allowed:
            return real(path, argument)
        if method == "write_bytes":
            real(path, argument[:10])
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patch:
        patch.setattr(Path, method, filling)
        with pytest.raises((muda2.InputError, OSError), match="No space"):
            augment()
    clean = contents(here / "clean")
    assert all(clean[name] == part for name, part in contents(here / "out").items() if "/" in name)
    augment()
    assert contents(here / "out") == clean


def test_a_track_that_outlives_its_run_is_not_taken_for_done(here):
    """Dask cannot stop a task, so it goes on after Ctrl-C has cleared the staging folder."""

    class Outliving(muda2.BaseTransformer):
        def states(self, jam):
            yield from ({"index": index} for index in range(3))

        def audio(self, box, state):
            if state["index"] == 1 and Path("interrupt").exists():
                shutil.rmtree("out/.muda2/staging-all")

    Path("interrupt").touch()
    assert augment("corpus/a.wav", Outliving()).empty
    Path("interrupt").unlink()
    names = augment("corpus/a.wav", Outliving()).audio
    assert [Path("out", name).exists() for name in names] == [True] * 3


def test_a_task_that_runs_twice_never_takes_its_finished_files_away(here, monkeypatch):
    """Dask runs a finished task again when its worker is lost, and the run may end meanwhile."""
    write = TrackWriter.write

    def twice(job, task):
        write(job, task)
        with monkeypatch.context() as patch:
            patch.setattr(Path, "rename", lambda *_: pytest.fail("a finished file was replaced"))
            return write(job, task)

    monkeypatch.setattr(TrackWriter, "write", twice)
    assert len(augment()) == 12


def test_a_plugin_that_exits_fails_one_track(here):
    class Exiting(muda2.BaseTransformer):
        def states(self, jam):
            raise SystemExit(0)

    assert len(augment(recipe=Exiting()).attrs["failures"]) == 3


def test_a_disk_without_locks_is_refused_by_name(here, monkeypatch):
    def acquire(*_, **__):
        raise OSError(errno.ENOLCK, os.strerror(errno.ENOLCK))

    monkeypatch.setattr("filelock.FileLock.acquire", acquire)
    with pytest.raises(muda2.InputError, match="out: cannot be locked"):
        augment()


def test_a_dry_run_counts_and_writes_nothing(here):
    planned = augment(dry_run=True).attrs
    assert not (here / "out").exists()
    augment()
    size = sum(len(content) for name, content in contents(here / "out").items() if "/" in name)
    assert (planned["n_outputs"], planned["estimated_bytes"]) == (12, pytest.approx(size, 0.05))
    assert augment(dry_run=True).attrs["n_outputs"] == 0


def test_conversions_apply_and_depth_is_kept(here):
    signals.write(here / "deep", "a", signals.tones(channels=2), subtype="PCM_24")
    augment("deep", format="FLAC", sr=16000, mono=True)
    info = soundfile.info("out/a/000.flac")
    assert (info.samplerate, info.channels, info.subtype) == (16000, 1, "PCM_24")


def test_too_many_outputs_are_refused_at_once(here):
    Path("huge.yaml").write_text(RECIPE * 8)
    with pytest.raises(muda2.ParameterError, match="more than 9,999 outputs"):
        augment(recipe="huge.yaml")
    assert not (here / "out").exists()


def test_a_shared_generator_is_refused(here):
    with pytest.raises(muda2.ParameterError, match="order of the tracks"):
        augment(recipe=Gain(muda2.Uniform(0, 1), rng=np.random.default_rng(0)))


def test_running_out_of_memory_fails_one_track(here, monkeypatch):
    def exhausted(self, y, sr, state):
        raise MemoryError

    monkeypatch.setattr(Gain, "render", exhausted)
    assert "a.wav: out of memory" in augment(recipe=Gain(3)).attrs["failures"]["a.wav"]
