"""Outputs of 0.1.0 still replay, though some of their sources are now read differently.

1/readings/ holds synthesized sources and assets, and outputs that 0.1.0 made of them: an MP3 with
no header, a fragmented M4A, 5.1 in Vorbis and Opus, and a `Mix` pool. Each "twice" output was made
from the "saved" one. Add samples; never change one.
"""

import gzip
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import soundfile
from typer.testing import CliRunner

import muda2
from muda2.cli import app
from muda2.deformers import BackgroundNoise, Gain
from muda2.errors import ReplayError

SAMPLES = Path(__file__).parent / "1" / "readings"
SOURCES, ASSETS, OUTPUTS = (SAMPLES / name for name in ("sources", "assets", "outputs"))
AUDIO = {path.stem: path for path in sorted(OUTPUTS.iterdir()) if path.suffix != ".jams"}


def assert_is_the_old_audio(jam, name, folder):
    """A fingerprint would miss a small shift or swapped channels, so compare the files."""
    assert jam.sandbox.muda.verified in ("hash", "fingerprint")
    path = folder / AUDIO[name].name
    muda2.save(path, folder / "again.jams", jam)
    assert_same_audio(path, AUDIO[name])


def assert_same_audio(path, expected):
    is_lossy = "saved" in path.stem or "twice" in path.stem  # Builds of an encoder differ.
    y, old = soundfile.read(path)[0], soundfile.read(expected)[0]
    np.testing.assert_allclose(y, old, atol=0.03 if is_lossy else 2e-4)


@pytest.mark.parametrize("name", AUDIO)
def test_an_old_output_replays_and_so_does_the_result(tmp_path, name):
    jam = muda2.replay(OUTPUTS / f"{name}.jams", SOURCES, assets=ASSETS)
    assert_is_the_old_audio(jam, name, tmp_path)
    again = muda2.replay(tmp_path / "again.jams", SOURCES, assets=ASSETS)
    assert_is_the_old_audio(again, name, tmp_path)


@pytest.mark.parametrize("name", AUDIO)
def test_an_old_output_validates(name):
    assert muda2.validate(OUTPUTS / f"{name}.jams").ok


@pytest.mark.parametrize("name", AUDIO)
@pytest.mark.parametrize("with_options", [False, True])
def test_an_old_output_replays_from_a_loaded_source(tmp_path, name, with_options):
    record = json.loads((OUTPUTS / f"{name}.jams").read_bytes())["sandbox"]["muda"]["sources"][0]
    options = record["load"] if with_options else {}
    source = muda2.load_jam_audio(None, SOURCES / record["name"], **options)
    jam = muda2.replay(OUTPUTS / f"{name}.jams", source, assets=ASSETS)
    assert_is_the_old_audio(jam, name, tmp_path)


@pytest.mark.parametrize("format", ["mp3", "ogg"])
def test_an_old_chain_replays_from_its_intermediate_file(tmp_path, format):
    jam = muda2.replay(OUTPUTS / f"twice-{format}.jams", AUDIO[f"saved-{format}"])
    assert_is_the_old_audio(jam, f"twice-{format}", tmp_path)


def test_the_command_rebuilds_the_old_files(tmp_path):
    arguments = ["replay", OUTPUTS, "--source", SOURCES, "--assets", ASSETS, "--out", tmp_path]
    result = CliRunner().invoke(app, [*map(str, arguments), "--workers", "1"])
    assert result.exit_code == 0, result.output
    for path in AUDIO.values():
        assert_same_audio(tmp_path / path.name, path)


@pytest.mark.parametrize("name", ["mp3-window", "mp3-noise", "saved-mp3", "saved-ogg"])
def test_an_old_output_that_is_deformed_further_replays_from_its_first_source(tmp_path, name):
    recipe = muda2.Pipeline([Gain(-2), BackgroundNoise(files=ASSETS / "noise.mp3")])
    out = recipe.sample(muda2.load_jam_audio(OUTPUTS / f"{name}.jams", AUDIO[name]), 0)
    muda2.save(tmp_path / "out.wav", tmp_path / "out.jams", out)
    again = muda2.replay(tmp_path / "out.jams", SOURCES, assets=ASSETS)
    assert again.sandbox.muda.verified in ("hash", "fingerprint")
    np.testing.assert_allclose(muda2.get_audio(again)[0], muda2.get_audio(out)[0], atol=0.03)


def test_replaying_an_old_output_does_not_change_how_its_files_are_read():
    muda2.replay(OUTPUTS / "mp3-window.jams", SOURCES)
    y, _ = muda2.get_audio(muda2.load_jam_audio(None, SOURCES / "bare.mp3"))
    np.testing.assert_allclose(y, soundfile.read(SOURCES / "bare.mp3")[0], atol=1e-4)


@pytest.mark.parametrize("change", ["line ends", "gzip", "a label"])
def test_an_old_mix_knows_its_pool_jams(tmp_path, change):
    pool = shutil.copytree(ASSETS / "pool", tmp_path / "pool")
    text = (pool / "other.jams").read_bytes().replace(b"\r\n", b"\n")
    assert b"\n" in text
    (pool / "other.jams").unlink()
    if change == "gzip":
        (pool / "other.jamz").write_bytes(gzip.compress(text))
    elif change == "line ends":
        (pool / "other.jams").write_bytes(text.replace(b"\n", b"\r\n"))
    else:
        (pool / "other.jams").write_bytes(text.replace(b'"time": 0.3', b'"time": 0.4'))
        with pytest.raises(ReplayError, match="it has changed"):
            muda2.replay(OUTPUTS / "mix.jams", SOURCES, assets=pool)
        return
    jam = muda2.replay(OUTPUTS / "mix.jams", SOURCES, assets=pool)
    assert_is_the_old_audio(jam, "mix", tmp_path)
