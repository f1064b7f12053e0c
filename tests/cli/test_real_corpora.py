"""Real data sets, as they come, one command each."""

import json
import shutil

import numpy as np
import pytest
import soundfile
from corpora import contents, manifest, muda2_here


def run(*arguments, status=0):
    result = muda2_here(*arguments, "--workers", 0)
    assert result.exit_code == status, result.output
    return result.output


def test_ptbc_on_guitarset_validates_and_replays_from_moved_folders(data, tmp_path):
    take = data / "annotated/guitarset/00_BN1-129-Eb_comp_mic.flac"
    out, moved = tmp_path / "out", tmp_path / "moved"
    run("augment", take, "--recipe", "mcfee2015-ptbc", "--noise", data / "noise", "--out", out)
    assert len(manifest(out)) == 108
    for row in manifest(out):
        tables = [a["data"] for a in json.loads((out / row["jams"]).read_text())["annotations"]]
        assert sum(len(t["time"] if isinstance(t, dict) else t) for t in tables) == 9901
    assert "Checked 108 files: 0 errors" in run("validate", out)

    shutil.copytree(take.parent, moved / "takes")
    shutil.copytree(data / "noise", moved / "sounds")
    tree, again = out.rename(moved / "tree"), tmp_path / "again"
    said = run(
        "replay", tree, "--source", moved / "takes", "--assets", moved / "sounds", "-o", again
    )
    assert "108 by hash" in said
    for path in [tree / "manifest.csv", *tree.glob("00*/*")]:
        assert (again / path.relative_to(tree)).read_bytes() == path.read_bytes(), path.name


@pytest.fixture
def recipe(tmp_path):
    path = tmp_path / "recipe.yaml"
    path.write_text("- PitchShift: {n_semitones: 12}\n- TimeStretch: {rate: 2}\n")
    return path


def test_vocadito_keeps_its_kinds_of_label_file(data, tmp_path, recipe):
    layouts = {"_f0.csv": "f0", "_notesA1.csv": "vocadito-notes", "_lyrics.txt": "lyrics-text"}
    flags = [f"--labels={suffix}={layout}" for suffix, layout in layouts.items()]
    folder, out = data / "annotated/vocadito", tmp_path / "out"
    said = run("augment", folder, "--recipe", recipe, *flags, "--export", "same", "--out", out)
    assert "--labels _notesA2.csv=vocadito-notes" in said
    for suffix, factors in {"_f0.csv": [0.5, 2], "_notesA1.csv": [0.5, 2, 0.5]}.items():
        before = np.loadtxt(folder / f"vocadito_1{suffix}", delimiter=",")
        after = np.loadtxt(out / f"vocadito_1/000{suffix}", delimiter=",")
        np.testing.assert_allclose(after, before * factors, atol=1e-4)
    lyrics = (folder / "vocadito_1_lyrics.txt").read_text().split()
    assert (out / "vocadito_1/000_lyrics.txt").read_text().split() == lyrics


def test_medleydb_songs_keep_their_kinds_of_label_file(data, tmp_path, recipe):
    mixes, out = sorted(data.glob("annotated/mdb/*/*mix.*")), tmp_path / "out"
    flags = ["--labels", "beats.txt=beats", "--labels", "drum_onsets.txt=onsets"]
    run("augment", *mixes, "--recipe", recipe, *flags, "--export", "same", "--out", out)
    assert len(manifest(out)) == len(mixes) == 11
    for mix in mixes:
        for name in ("beats.txt", "drum_onsets.txt"):
            before = np.loadtxt(mix.with_name(name), str)
            after = np.loadtxt(out / mix.parent.name / mix.stem / f"000.{name}", str)
            times = before[:, 0].astype(float) / 2
            np.testing.assert_allclose(after[:, 0].astype(float), np.sort(times), atol=1e-4)
            assert sorted(after[:, 1]) == sorted(before[:, 1])


def test_medleydb_songs_are_remixed_in_four_stems_and_replay_when_moved(data, tmp_path):
    for name in ("80sRock", "Shadows"):
        shutil.copytree(data / "annotated/mdb" / name, tmp_path / "mdb" / name)
    recipe, out = tmp_path / "remix.yaml", tmp_path / "out"
    recipe.write_text(
        "- Crop: {duration: 10}\n- Remix: {stems: [drums], match: true}\n"
        "- PitchShift: {n_semitones: 2}\n- TimeStretch: {rate: 1.1}\n"
    )
    stems = ["drums=*drum*", "bass=*bass*", "vocals=*singer*", "other=*"]
    labels = ["beats.txt=beats", "drum_onsets.txt=onsets:stem=drums"]
    flags = [*(f"--stem={stem}" for stem in stems), *(f"--labels={each}" for each in labels)]
    run("augment", tmp_path / "mdb", "--recipe", recipe, *flags, "--seed", 0, "--out", out)
    assert [bool(row["stem.vocals"]) for row in manifest(out)] == [True, False]
    assert "2 files: 0 errors, 0 warnings" in run("validate", out, "--against-audio")

    source, tree = (tmp_path / "mdb").rename(tmp_path / "songs"), out.rename(tmp_path / "tree")
    assert "2 by hash" in run("replay", tree, "--source", source, "-o", tmp_path / "again")
    assert contents(tmp_path / "again/Shadows") == contents(tree / "Shadows")


@pytest.mark.parametrize("name", ["drc", "ir"])  # The second goes past full scale.
def test_a_history_by_muda_replays(data, tmp_path, name):
    folder = data / "muda-outputs"
    inputs = "--source", folder / "source.flac", "--assets", data / "ir"
    run("replay", folder / f"{name}.jams", *inputs, "--out", tmp_path)
    ours, theirs = (soundfile.read(place / f"{name}.wav")[0] for place in (tmp_path, folder))
    assert np.sum((ours - theirs) ** 2) < 1e-4 * np.sum(theirs**2)
    assert set(contents(tmp_path)) == {
        f"{name}.jams",
        f"{name}.wav",
        "manifest.csv",
        "muda2-run.json",
    }
