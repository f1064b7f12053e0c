"""Output folders of songs still resume and replay. Add samples; never change one.

In 1/songs/, muda2 0.1.0 wrote `separate` with `SEPARATE` less its last flag, and 0.2.0 wrote
`stems` with `STEMS`. Neither has audio, and `write_corpus` makes what they were made from.
"""

import shutil
from pathlib import Path

import numpy as np
import pytest
import soundfile
from corpora import contents, manifest, muda2_here

import muda2

OPTIONS = "--seed 5 --workers 0 --no-audio"
SEPARATE = f"augment corpus/a -r gain.yaml -o separate {OPTIONS} --separate"
STEMS = f"augment corpus -r remix.yaml -o stems {OPTIONS} --stems"


def write_corpus():
    for index, (song, names) in enumerate({"a": ["bass", "drums"], "b": ["bass"]}.items()):
        ramps = (np.arange(800, dtype=np.int16) % (50 + 20 * index + at) * 64 for at in range(2))
        stems = dict(zip(names, ramps, strict=False))
        Path("corpus", song).mkdir(parents=True)
        for name, y in (stems | {"mixture": sum(stems.values())}).items():
            soundfile.write(Path("corpus", song, f"{name}.wav"), y, 8000)


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    shutil.copytree(Path(__file__).parent / "1" / "songs", tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    write_corpus()


def run(line, status=0):
    result = muda2_here(*line.split())
    assert result.exit_code == status, result.output
    return result.output


def test_a_run_that_took_stems_for_recordings_resumes_with_separate():
    before = contents(Path("separate/bass"))
    assert "--separate" in run(SEPARATE.removesuffix("--separate"), 2)
    shutil.rmtree("separate/drums")
    assert "Already done: 2" in run(SEPARATE)
    assert contents(Path("separate/bass")) == before
    assert [row["source"] for row in manifest(Path("separate"))] == [
        "bass.wav",
        "drums.wav",
        "mixture.wav",
    ]


def test_a_run_of_songs_resumes_replays_and_is_a_corpus():
    assert "Already done: 2" in run(STEMS)
    run("replay stems --source corpus -o again --workers 0")
    theirs, ours = (soundfile.read(f"{name}/bass.wav")[0] for name in ("corpus/b", "again/a/000"))
    assert np.array_equal(ours, theirs)
    stems = [sorted(source.song.stems) for source in muda2.find_sources("stems")]
    assert stems == [["bass", "drums", "mixture"], ["bass", "mixture"]]
