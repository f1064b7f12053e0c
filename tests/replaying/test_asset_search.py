"""Replay finds sources and assets by their content, wherever and however they are now kept."""

import gzip
import json
import os
import re
from pathlib import Path

import numpy as np
import pytest
import signals

import muda2
from muda2.deformers import BackgroundNoise, Gain, Mix
from muda2.errors import InputError, ParameterError, ReplayError

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs symbolic links")


def save_output(folder, deformer):
    labels, audio = signals.write(folder / "corpus", "song", signals.clicks())
    out = deformer.sample(muda2.load_jam_audio(labels, audio), 0)
    muda2.save(folder / "out.wav", folder / "out.jams", out)
    return folder / "out.jams", audio


@posix_only
def test_linked_folders_are_searched(tmp_path):
    noise = signals.write_noise(tmp_path / "noise" / "a.wav")
    history, audio = save_output(tmp_path, BackgroundNoise(files=noise))
    for name, target in {"assets": noise.parent, "sources": audio.parent}.items():
        (tmp_path / name).mkdir()
        (tmp_path / name / "link").symlink_to(target)
    again = muda2.replay(history, tmp_path / "sources", assets=tmp_path / "assets")
    assert again.sandbox.muda.verified == "hash"


def test_a_source_or_an_asset_with_an_unknown_suffix_is_not_disowned(tmp_path):
    path = signals.write_noise(tmp_path / "a.wav").rename(tmp_path / "take.001")
    out = BackgroundNoise(files=path).sample(muda2.load_jam_audio(None, path), 0)
    assert muda2.replay(out, tmp_path, assets=tmp_path).sandbox.muda.verified == "hash"
    path = path.rename(tmp_path / "take.002")
    assert muda2.replay(out, path, assets=path).sandbox.muda.verified == "hash"


REWRITES = {
    "line ends": ("b.jams", lambda text: text.replace("\n", "\r\n").encode()),
    "spacing": ("b.jams", lambda text: json.dumps(json.loads(text), sort_keys=True).encode()),
    "numbers": ("b.jams", lambda text: re.sub(r"\.0\b(?=,)", "", text).encode()),
    "byte order mark": ("b.jams", lambda text: text.encode("utf-8-sig")),
    "gzip": ("b.jamz", lambda text: gzip.compress(text.encode())),
}


@pytest.mark.parametrize("rewrite", REWRITES)
def test_a_pool_jams_is_known_by_its_content(tmp_path, rewrite):
    labels, _ = signals.write(tmp_path / "pool", "b", signals.clicks())
    history, audio = save_output(tmp_path, Mix(files=labels.parent))
    text, (name, encode) = labels.read_text("utf-8"), REWRITES[rewrite]
    assert encode(text) != text.encode()
    labels.unlink()
    labels.with_name(name).write_bytes(encode(text))
    assert muda2.replay(history, audio, assets=labels.parent).sandbox.muda.verified == "hash"

    labels.with_name(name).write_bytes(encode(text.replace('"onset"', '"beat"')))
    with pytest.raises(ReplayError, match=r"b\.jams"):
        muda2.replay(history, audio, assets=labels.parent)


@pytest.mark.parametrize(
    "arguments",
    [
        {"assets": 3},
        {"assets": [None]},
        {"assets": b"noise"},
        {"assets": {"noise": "noise"}},
        {"source": 3},
        {"source": None},
        {"source": ["a", "b"]},
        {"verify": "no"},
        {"approximate": "no"},
    ],
    ids=str,
)
def test_an_argument_of_the_wrong_type_is_named(arguments):
    source = signals.clicks()
    with pytest.raises(ParameterError, match=f"^{next(iter(arguments))} must be"):
        muda2.replay(Gain(-3).sample(source), **{"source": source} | arguments)


@pytest.mark.parametrize(
    "arguments",
    [
        {"against_audio": "song.wav"},
        {"audio": 3},
        {"audio": ("song.wav", 8000)},
        {"audio": (8000, np.zeros(9))},
        {"audio": ([[0.0], [0.0, 0.0]], 8000)},
    ],
    ids=str,
)
def test_validate_names_an_argument_of_the_wrong_type(arguments):
    with pytest.raises(ParameterError, match=f"^{next(iter(arguments))} must be"):
        muda2.validate(signals.clicks(), **arguments)


def test_saving_looks_at_no_more_files_as_more_assets_are_used(tmp_path, monkeypatch):
    source, looks, stat = signals.clicks(), [], Path.stat
    target = signals.write_noise(tmp_path / "mixture.wav", 0.1)
    monkeypatch.setattr(Path, "stat", lambda path, **kw: looks.append(path) or stat(path, **kw))

    def count_looks_after(numbers):
        for number in numbers:
            noise = signals.write_noise(tmp_path / str(number) / "mixture.wav", 0.1)
            out = BackgroundNoise(files=noise).sample(source, 0)
        looks.clear()
        muda2.save(target, tmp_path / "out.jams", out)
        return len(looks)

    count_looks_after([0])
    assert count_looks_after([1]) == count_looks_after(range(2, 12)) > 0


@posix_only
def test_an_asset_is_not_overwritten_by_another_path(tmp_path):
    noise = signals.write_noise(tmp_path / "noise" / "a.wav")
    out = BackgroundNoise(files=noise).sample(signals.clicks(), 0)
    (tmp_path / "link").symlink_to(noise.parent)
    signals.write_noise(tmp_path / "edited.wav").replace(noise)
    with pytest.raises(InputError, match="one of the output's sources"):
        muda2.save(tmp_path / "link" / "a.wav", tmp_path / "out.jams", out)
