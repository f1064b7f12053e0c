"""Files as recorders, pipes and taggers leave them, against what soundfile and FFmpeg read."""

import io
import re
import struct

import av
import numpy as np
import pytest
import scipy.signal
import soundfile

import muda2
from muda2.deformers import BackgroundNoise
from muda2.errors import InputError
from muda2.files.audio.reader import AUDIO_SUFFIXES, audio_files, audio_info, read_audio
from muda2.files.audio.writer import encode_audio

SR = 48_000
N = 60_000
LEVELS = np.random.default_rng(0).normal(0, 2000, (2, N)).round()
SIGNAL = (LEVELS / 2**15).astype(np.float32)
PICTURE = np.random.default_rng(1).bytes(200_000)


def by_soundfile(format, subtype=None, y=SIGNAL):
    file = io.BytesIO()
    soundfile.write(file, y.T, SR, subtype, format=format)
    return file.getvalue()


class Pipe:
    def __init__(self):
        self.parts = []

    def write(self, content):
        self.parts.append(bytes(content))

    def getvalue(self):
        return b"".join(self.parts)


def by_ffmpeg(format, codec, file=io.BytesIO, y=SIGNAL, layout="stereo", **options):
    file = file()
    with av.open(file, "w", format=format, options=options) as container:
        settings = {"aac": {"aac_coder": "fast"}, "wmav2": {"b": "256k"}}.get(codec, {})
        stream = container.add_stream(codec, SR, layout=layout, options=settings)
        if codec == "wavpack":
            stream.codec_context.format = "s16p"
        frame = av.AudioFrame.from_ndarray(y.T.reshape(1, -1).copy(), format="flt", layout=layout)
        frame.rate, frame.pts = SR, 0
        container.mux([*stream.encode(frame), *stream.encode(None)])
    return file.getvalue()


def as_ffmpeg_reads(content):
    blocks, to_float = [], av.AudioResampler(format="flt")
    with av.open(io.BytesIO(content)) as container:
        for frame in container.decode(audio=0):
            for each in to_float.resample(frame):
                blocks.append(each.to_ndarray().reshape(each.samples, -1))
    return np.concatenate(blocks).T


def id3v2(body):
    return b"ID3\3\0\0" + bytes(len(body) >> shift & 0x7F for shift in (21, 14, 7, 0)) + body


def ape(body):
    header, footer = (
        b"APETAGEX" + struct.pack("<4I8x", 2000, len(body) + 32, 1, flags)
        for flags in (0xA0000000, 0x80000000)
    )
    return header + body + footer


ID3V1 = b"TAG" + b"title".ljust(125, b"\0")


def wav_with_sizes(riff, data):
    wav = by_soundfile("WAV")
    return wav[:4] + struct.pack("<I", riff) + wav[8:40] + struct.pack("<I", data) + wav[44:]


def piped_flac():
    flac = bytearray(by_soundfile("FLAC"))
    flac[22:26] = bytes(4)  # The count of samples, which an encoder fills in last.
    return bytes(flac)


def bare_mp3():
    return by_ffmpeg("mp3", "libmp3lame", write_xing="0", id3v2_version="0")


def read(folder, name, content):
    """Read a file whole, and check its info and its windows against that."""
    (folder / name).write_bytes(content)
    y, info = read_audio(folder / name)
    assert info == audio_info(folder / name)
    assert (info.sr, info.channels, info.n_samples) == (SR, *y.shape)
    for start in np.linspace(0, info.n_samples - 300, 6, dtype=int):
        window, _ = read_audio(folder / name, start, 9000)
        np.testing.assert_array_equal(window, y[:, start : start + 9000])
    return y


def lag(y):
    return np.argmax(scipy.signal.correlate(y[0], SIGNAL[0])) - N + 1


LOSSLESS = {
    "a.w64": lambda: by_soundfile("W64"),
    "a.caf": lambda: by_soundfile("CAF"),
    "a.au": lambda: by_soundfile("AU"),
    "a.rf64": lambda: by_soundfile("RF64"),
    "a.bwf": lambda: by_soundfile("WAV"),
    "a.wv": lambda: by_ffmpeg("wv", "wavpack"),
    "flac.ogg": lambda: by_ffmpeg("ogg", "flac"),
    "flac.mp4": lambda: by_ffmpeg("mp4", "flac", movflags="frag_keyframe+empty_moov"),
    "flac.mka": lambda: by_ffmpeg("matroska", "flac"),
    "piped.flac": piped_flac,
    "wav.mp3": lambda: by_soundfile("WAV"),
    "flac.m4a": lambda: by_soundfile("FLAC"),
    "tagged.flac": lambda: id3v2(bytes(999)) + by_soundfile("FLAC"),
}
OPEN_ENDED = {
    "unclosed.wav": lambda: wav_with_sizes(36, 0),
    "zeros.wav": lambda: wav_with_sizes(0, 0),
    "ones.wav": lambda: wav_with_sizes(0xFFFFFFFF, 0xFFFFFFFF),
    "piped.rf64": lambda: by_ffmpeg("wav", "pcm_s16le", Pipe, rf64="always"),
    "piped.w64": lambda: by_ffmpeg("w64", "pcm_s16le", Pipe),
    "piped.caf": lambda: by_ffmpeg("caf", "pcm_s16le", Pipe),
    "piped.au": lambda: by_ffmpeg("au", "pcm_s16be", Pipe),
}
FRAGMENTS = {"frag_duration": "300000"}
LOSSY = {
    "a.mp4": lambda: by_ffmpeg("mp4", "aac"),
    "a.aac": lambda: by_ffmpeg("adts", "aac"),
    "a.webm": lambda: by_ffmpeg("webm", "libopus"),
    "a.wma": lambda: by_ffmpeg("asf", "wmav2"),
    "aac.mp3": lambda: id3v2(bytes(99)) + by_ffmpeg("adts", "aac"),
    "m4a.aac": lambda: by_ffmpeg("mp4", "aac"),
    "mp3.flac": lambda: by_soundfile("MP3"),
    "mp3.wav": lambda: by_ffmpeg("wav", "libmp3lame"),
    "fragments.m4a": lambda: by_ffmpeg("mp4", "aac", movflags="empty_moov", **FRAGMENTS),
    "dash.m4a": lambda: by_ffmpeg("mp4", "aac", movflags="dash+delay_moov", **FRAGMENTS),
}
FILES = LOSSLESS | OPEN_ENDED | LOSSY


@pytest.mark.parametrize("name", LOSSLESS | OPEN_ENDED)
def test_a_lossless_file_is_read_whole(tmp_path, name):
    np.testing.assert_array_equal(read(tmp_path, name, FILES[name]()), SIGNAL)
    assert audio_info(tmp_path / name).lossless


@pytest.mark.parametrize("name", LOSSY)
def test_a_lossy_file_is_read_as_ffmpeg_reads_it(tmp_path, name):
    content = LOSSY[name]()
    y, expected = read(tmp_path, name, content), as_ffmpeg_reads(content)
    assert y.shape[1] > expected.shape[1] - 1024  # Less the padding, where that is stated.
    np.testing.assert_allclose(y, expected[:, : y.shape[1]], atol=1e-6)


@pytest.mark.parametrize("name", LOSSLESS | LOSSY)
@pytest.mark.parametrize("reader", [read_audio, audio_info])
def test_a_truncated_file_is_refused(tmp_path, name, reader):
    content = FILES[name]()
    (tmp_path / name).write_bytes(content[: int(len(content) * 0.6)])
    with pytest.raises(InputError, match=re.escape(name)):
        reader(tmp_path / name)


@pytest.mark.parametrize("codec", ["aac", "libmp3lame", "ac3"])
def test_the_edit_list_of_a_fragmented_file_is_honoured(tmp_path, codec):
    content = by_ffmpeg("mp4", codec, movflags="dash+delay_moov", **FRAGMENTS)
    y = read(tmp_path, "a.m4a", content)
    assert lag(y) == 0 and y.shape[1] >= N


def test_an_empty_wav_with_tags_is_not_read_as_sound(tmp_path):
    tags = b"LIST" + struct.pack("<I", 400) + b"INFO" * 100
    (tmp_path / "a.wav").write_bytes(wav_with_sizes(444, 0)[:44] + tags)
    with pytest.raises(InputError, match="no samples"):
        read_audio(tmp_path / "a.wav")


def test_an_mp3_with_no_header_is_timed_as_other_readers_time_it(tmp_path):
    y = read(tmp_path, "a.mp3", bare_mp3())
    np.testing.assert_allclose(y, as_ffmpeg_reads(bare_mp3()), atol=1e-6)
    np.testing.assert_allclose(y, soundfile.read(tmp_path / "a.mp3")[0].T, atol=1e-4)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (bytes(3000), b""),
        (b"", bytes(200_000)),
        (b"", ape(PICTURE) + ID3V1),
        (id3v2(PICTURE), id3v2(PICTURE)),
        (b"", ape(by_soundfile("MP3"))),
    ],
    ids=["padding before", "padding after", "APE", "ID3", "a tag that looks like audio"],
)
def test_bytes_around_an_mp3_change_nothing(tmp_path, before, after):
    mp3 = by_soundfile("MP3")
    y = read(tmp_path, "a.mp3", before + mp3 + after)
    np.testing.assert_allclose(y, soundfile.read(io.BytesIO(mp3))[0].T, atol=1e-4)


TAGS = {
    "none": (b"", b""),
    "ID3v2": (id3v2(bytes(99)), b""),
    "ID3v1": (b"", ID3V1),
    "pictures": (id3v2(PICTURE), ape(PICTURE) + ID3V1),
}


@pytest.mark.parametrize("tags", TAGS)
def test_joined_mp3s_lose_no_frame(tmp_path, tags):
    before, after = TAGS[tags]
    y = read(tmp_path, "a.mp3", (before + bare_mp3() + after) * 3)
    np.testing.assert_allclose(y, as_ffmpeg_reads(bare_mp3() * 3), atol=1e-6)


@pytest.mark.parametrize("tags", TAGS)
def test_joined_mp3s_with_headers_are_whole(tmp_path, tags):
    before, after = TAGS[tags]
    y = read(tmp_path, "a.mp3", (before + by_soundfile("MP3") + after) * 2)
    assert lag(y[:, :N]) == 0
    assert 0 <= lag(y[:, N:]) <= min(y.shape[1] - 2 * N, 4 * 1152)


def test_damage_inside_an_mp3_is_no_joint(tmp_path):
    mp3 = bare_mp3()
    (tmp_path / "a.mp3").write_bytes(mp3[:5000] + PICTURE[:3000] + mp3[8000:])
    with pytest.raises(InputError, match="damaged"):
        read_audio(tmp_path / "a.mp3")


@pytest.mark.parametrize("suffix", [".mp3", ".m4a", ".mp4", ".aac", ".wav", ".webm"])
@pytest.mark.parametrize(
    "playlist",
    [
        "ffconcat version 1.0\nfile real.aac\n",
        "#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXTINF:1.2,\nreal.aac\n#EXT-X-ENDLIST\n",
    ],
    ids=["concat", "HLS"],
)
def test_a_playlist_is_not_followed(tmp_path, monkeypatch, suffix, playlist):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "real.aac").write_bytes(LOSSY["a.aac"]())
    (tmp_path / f"list{suffix}").write_bytes(playlist.encode())
    with pytest.raises(InputError, match="list"):
        read_audio(tmp_path / f"list{suffix}")


@pytest.mark.parametrize("name", [name for name in FILES if name.startswith("a.")])
def test_each_format_is_found_in_folders_and_replayed(tmp_path, name):
    path = tmp_path / "audio" / name
    path.parent.mkdir()
    path.write_bytes(FILES[name]())
    assert path.suffix in AUDIO_SUFFIXES and audio_files(path.parent) == [path]
    out = BackgroundNoise(files=path.parent).sample(muda2.load_jam_audio(None, path), 0)
    muda2.save(tmp_path / "out.wav", tmp_path / "out.jams", out)
    path.rename(path.with_stem("renamed"))
    again = muda2.replay(tmp_path / "out.jams", path.parent, assets=path.parent)
    assert again.sandbox.muda.verified == "hash"


def speakers(n):
    """Each channel holds a low tone of its own, which the LFE channel can carry too."""
    tones = np.sin(2 * np.pi * np.outer(40 + 10 * np.arange(n), np.arange(SR // 2) / SR))
    return (0.2 * tones).astype(np.float32)


def speakers_in(y):
    return np.argmax(y[:, : SR // 5] @ speakers(len(y))[:, : SR // 5].T, axis=1).tolist()


@pytest.mark.parametrize("n", range(2, 9))
def test_ogg_is_written_and_read_with_the_channels_where_ffmpeg_has_them(tmp_path, n):
    encoded = encode_audio(speakers(n), SR, "ogg")
    assert speakers_in(as_ffmpeg_reads(encoded.content)) == list(range(n))
    assert speakers_in(encoded.samples) == list(range(n))
    assert speakers_in(read(tmp_path, "a.ogg", encoded.content)) == list(range(n))


@pytest.mark.parametrize(("n", "layout"), [(3, "3.0"), (4, "quad"), (6, "5.1"), (8, "7.1")])
@pytest.mark.parametrize(
    ("format", "codec"), [("ogg", "libopus"), ("ogg", "flac"), ("mp4", "aac"), ("webm", "libopus")]
)
def test_surround_comes_in_wav_order(tmp_path, format, codec, n, layout):
    content = by_ffmpeg(format, codec, y=speakers(n), layout=layout)
    assert speakers_in(read(tmp_path, f"a.{format}", content)) == list(range(n))


def test_ogg_channels_with_no_defined_order_stay_as_stored(tmp_path):
    content = by_soundfile("OGG", y=speakers(9))
    assert speakers_in(read(tmp_path, "a.ogg", content)) == list(range(9))
