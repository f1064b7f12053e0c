"""What one Python and its libraries wrote, another rebuilds."""

import os
import subprocess
import sys

import catalogue
import pytest
import signals

import muda2

WRITE = """
import sys, pathlib, muda2
source = muda2.load_jam_audio("song.jams", "song.ogg", sr=16000)
for path in pathlib.Path().glob("*.json"):
    out = muda2.load_recipe(path).sample(source, 0)
    muda2.save(f"{sys.argv[1]}/{path.stem}.wav", f"{sys.argv[1]}/{path.stem}.jams", out)
"""
REPLAY = """
import sys, pathlib, muda2
for path in pathlib.Path(sys.argv[1]).glob("*.jams"):
    print(muda2.replay(path, "song.ogg", assets=".").sandbox.muda.verified)
"""


def test_every_deformer_replays_in_both_directions(tmp_path):
    other = os.environ.get("MUDA2_OTHER_PYTHON")
    if not other:
        pytest.skip("set MUDA2_OTHER_PYTHON to another Python that has muda2")
    assets = catalogue.make_assets(tmp_path / "assets")
    signals.write(tmp_path, "song", signals.tones(channels=2), ".ogg")
    for name in catalogue.FOR_ANY_AUDIO:
        recipe = muda2.Pipeline([catalogue.example(name, assets), muda2.deformers.PitchShift(0.7)])
        (tmp_path / f"{name}.json").write_text(muda2.serialize(recipe))

    def run(python, script, folder):
        done = subprocess.run(
            [python, "-c", script, folder], cwd=tmp_path, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        return done.stdout.split()

    for writer, reader, folder in (
        (sys.executable, other, "ours"),
        (other, sys.executable, "theirs"),
    ):
        run(writer, WRITE, folder)
        held = run(reader, REPLAY, folder)
        print(folder, held.count("hash"), "by hash,", held.count("fingerprint"), "by fingerprint")
        assert len(held) == len(catalogue.FOR_ANY_AUDIO) and set(held) <= {"hash", "fingerprint"}
