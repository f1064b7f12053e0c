"""The bundled impulse responses are what their page says they are."""

import re
from pathlib import Path

import numpy as np
import pytest
import soundfile
from measuring import response_db, rt60_s

from muda2.files.assets import bundled_responses

ROOT = Path(__file__).parents[1]
PAGE = (ROOT / "docs/impulse-responses.md").read_text(encoding="utf-8")
ROOMS = re.findall(r"^\| `(\w+)` \|.* x .*\| ([\d.]+) \|$", PAGE, re.MULTILINE)
DEVICES = re.findall(r"^\| `(\w+)` \|[^|]*\| (\d+) \| (\d+) \|$", PAGE, re.MULTILINE)
FOLDER = ROOT / "data" / "ir"


def test_every_response_is_listed_and_together_they_are_small():
    bundled = list(FOLDER.iterdir())
    assert {file.name for file in bundled} == {f"{row[0]}.flac" for row in ROOMS + DEVICES}
    assert set(bundled_responses()) == {file.stem for file in bundled}
    assert sum(len(file.read_bytes()) for file in bundled) < 1e6


@pytest.mark.parametrize(("name", "seconds"), ROOMS)
def test_rooms_have_the_stated_rt60(name, seconds):
    taps, sr = soundfile.read(FOLDER / f"{name}.flac")
    assert rt60_s(taps, sr) == pytest.approx(float(seconds), abs=0.006)


@pytest.mark.parametrize(("name", "low_hz", "high_hz"), DEVICES)
def test_devices_have_the_stated_passband(name, low_hz, high_hz):
    taps, sr = soundfile.read(FOLDER / f"{name}.flac")
    frequencies = np.geomspace(10, sr / 2, 2000)
    gains_db = response_db(taps, frequencies, sr)
    passed = frequencies[gains_db > gains_db.max() - 10]
    assert passed[[0, -1]] == pytest.approx([int(low_hz), int(high_hz)], rel=0.03)
