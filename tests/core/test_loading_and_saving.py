import json
from pathlib import Path

import jams
import numpy as np
import pytest
import signals
import soundfile
import soxr
from signals import annotation, only, pack, rows, samples, sine, tones

import muda2
from muda2 import deformers as d
from muda2.corpus.demo import demo_piece


def saved(jam, folder, suffix=".wav", **options):
    muda2.save(folder / f"out{suffix}", folder / "out.jams", jam, **options)
    return soundfile.read(folder / f"out{suffix}", dtype="float32")[0].T, jams.load(
        str(folder / "out.jams"), validate=False
    )


def test_loading_keeps_rate_and_channels_unless_asked(tmp_path):
    paths = signals.write(tmp_path, "a", tones(channels=2, sr=16000))
    assert [(y.shape, sr) for y, sr in [muda2.get_audio(muda2.load_jam_audio(*paths))]] == [
        ((2, 48000), 16000)
    ]
    cut = muda2.load_jam_audio(*paths, sr=8000, mono=True, offset=1.0, duration=1.5)
    assert samples(cut).shape == (12000,) and cut.file_metadata.duration == 1.5
    assert rows(cut, "chord") == [(0, 1, "E:7"), (1, 0.5, "A:maj")]
    signals.assert_tones_are_labelled(cut)


def test_a_given_jams_is_copied_and_none_means_no_labels(tmp_path):
    jams_path, audio = signals.write(tmp_path, "a", tones())
    given = jams.load(str(jams_path))
    assert len(muda2.load_jam_audio(given, audio).annotations) == 5 and "muda" not in given.sandbox
    assert muda2.load_jam_audio(None, audio).file_metadata.duration == 3


def test_labels_deform_without_audio_where_they_can(tmp_path):
    jams_path, audio = signals.write(tmp_path, "a", tones())
    alone = muda2.load_jam_audio(jams_path, None)
    out = only(
        muda2.Pipeline([d.PitchShift(3), d.TimeStretch(2), d.Crop(0.5), d.ColoredNoise()]), alone
    )
    assert rows(out, "chord") == [(0, 0.5, "G:7"), (0.5, 0.5, "C:maj")]
    muda2.save(None, tmp_path / "out.jams", out)
    signals.assert_tones_are_labelled(muda2.replay(tmp_path / "out.jams", audio))
    with pytest.raises(muda2.InputError, match="needs the audio"):
        d.TrimSilence().sample(alone)


def test_labels_of_another_length_are_refused_until_it_is_corrected(tmp_path):
    labels, audio = signals.write(tmp_path, "a", tones())
    jam, (y, sr) = jams.load(str(labels)), muda2.get_audio(tones())
    jam.file_metadata.duration = 200
    with pytest.raises(muda2.InputError, match=r"a\.wav.*200\.0 s.*wrong pairing"):
        muda2.load_jam_audio(jam, audio)
    with pytest.raises(muda2.InputError, match="wrong pairing"):
        muda2.jam_pack(jam, _audio={"y": y, "sr": sr})
    jam.file_metadata.duration = len(y) / sr
    signals.assert_tones_are_labelled(muda2.load_jam_audio(jam, audio))


def test_a_jams_without_labels_takes_audio_of_any_length():
    jam = jams.JAMS(file_metadata={"duration": 200})
    muda2.jam_pack(jam, _audio={"y": np.ones(8000), "sr": 8000})
    assert only(d.Gain(), jam).file_metadata.duration == 1


def test_an_outputs_labels_are_not_loaded_onto_its_source(tmp_path):
    paths = signals.write(tmp_path, "a", tones())
    saved(only(d.PitchShift(2), muda2.load_jam_audio(*paths)), tmp_path)
    with pytest.raises(muda2.InputError, match="replay"):
        muda2.load_jam_audio(tmp_path / "out.jams", paths[1])


@pytest.mark.parametrize(
    ("y", "sr", "message"),
    [
        (np.zeros(0), 8000, "empty"),
        (np.array([0, np.nan]), 8000, "NaN"),
        (np.zeros((500, 2)), 8000, "axes swapped"),
        (np.zeros((1, 2, 9)), 8000, "shape"),
        (np.zeros(9, np.int16), 8000, "floating-point"),
        (np.zeros(9), 0, "sample rate"),
    ],
)
def test_bad_audio_is_refused(y, sr, message):
    with pytest.raises(muda2.InputError, match=message):
        muda2.jam_pack(jams.JAMS(), _audio={"y": y, "sr": sr})


def test_audio_changed_after_packing_is_a_new_source():
    jam = tones()
    samples(jam)[:] *= 0.5
    out = only(d.Gain(1), jam)
    assert muda2.replay(out, jam).sandbox.muda.verified == "hash"
    with pytest.raises(muda2.ReplayError, match="not its source"):
        muda2.replay(out, tones())


def test_loud_audio_is_scaled_and_never_clipped(tmp_path):
    loud = pack(sine(440, 0.1, level=2))
    y, jam = saved(loud, tmp_path)
    gain = jam.sandbox.muda["output"]["gain"]
    assert gain == pytest.approx(0.5, abs=1e-3) and np.allclose(y, gain * samples(loud), atol=1e-4)
    assert np.array_equal(saved(loud, tmp_path, subtype="FLOAT")[0], samples(loud))


@pytest.mark.parametrize(
    ("source", "written"), [("PCM_U8", "PCM_16"), ("PCM_24", "PCM_24"), ("FLOAT", "FLOAT")]
)
def test_a_deep_source_keeps_its_depth(tmp_path, source, written):
    saved(
        only(
            d.Gain(-1), muda2.load_jam_audio(*signals.write(tmp_path, "a", tones(), subtype=source))
        ),
        tmp_path,
    )
    assert soundfile.info(tmp_path / "out.wav").subtype == written


def test_inherited_faults_pass_and_new_ones_write_nothing(tmp_path):
    out = only(
        d.TimeStretch(2), pack(sine(440, 1), annotation("segment_salami_upper", [(0, 1, "verse")]))
    )
    assert rows(saved(out, tmp_path)[1]) == [(0, 0.5, "verse")]
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    out.annotations[0].append(time=0.2, duration=0.1, value="chorus")
    with pytest.raises(muda2.LabelError, match=r"out\.jams.*chorus"):
        saved(out, tmp_path)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before
    with pytest.warns(UserWarning, match="chorus"):
        assert len(rows(saved(out, tmp_path, strict=False)[1])) == 2


def test_odd_values_become_strict_json_and_impossible_ones_write_nothing(tmp_path):
    jam = pack(sine(440, 1), annotation("beat", [(0, 0, float("nan"))]))
    jam.sandbox.extra = {"a": np.float32(0.5), "b": np.bool_(True), "c": Path("x")}
    saved(jam, tmp_path)
    written = json.loads((tmp_path / "out.jams").read_text(), parse_constant=pytest.fail)
    assert written["sandbox"]["extra"] == {"a": 0.5, "b": True, "c": "x"}
    jam.sandbox.extra = object()
    with pytest.raises(muda2.InputError):
        saved(jam, tmp_path / "new")
    assert not (tmp_path / "new").exists()


def test_no_source_or_asset_is_written_over(tmp_path):
    jams_path, audio = signals.write(tmp_path, "a", tones())
    noise = signals.write_noise(tmp_path / "noise.wav")
    out = only(d.BackgroundNoise(files=noise), muda2.load_jam_audio(jams_path, audio))
    (tmp_path / "link.wav").symlink_to(audio)
    other_jams, other_audio = tmp_path / "b.jams", tmp_path / "b.wav"
    for target in (
        (audio, other_jams),
        (other_audio, jams_path),
        (noise, other_jams),
        (tmp_path / "link.wav", other_jams),
    ):
        with pytest.raises(muda2.InputError, match="sources"):
            muda2.save(*target, out)
    assert not other_jams.exists() and not other_audio.exists()


def test_a_failed_write_leaves_neither_file(tmp_path, monkeypatch):
    write = Path.write_bytes

    def full(path, content):
        write(path, content[:9])
        if content.startswith(b"RIFF"):
            raise OSError(28, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", full)
    with pytest.raises(muda2.InputError, match=r"out\.wav.*No space"):
        saved(tones(), tmp_path)
    assert list(tmp_path.iterdir()) == []


def test_every_published_jams_keeps_its_rows_and_its_overlaps_do_not_grow(data, tmp_path):
    paths = [
        p for p in sorted((data / "jams").iterdir()) if not p.name.startswith(("Rock", "MIREX"))
    ]
    for path in paths:
        jam = muda2.load_jam_audio(path, None)
        out = only(muda2.Pipeline([d.PitchShift(1.3), d.TimeStretch(1.07)]), jam)
        muda2.save(None, tmp_path / "out.jams", out)
        assert muda2.validate(tmp_path / "out.jams").ok
        again = jams.load(
            str(tmp_path / "out.jams"), validate=not path.name.startswith(("SPAM", "Medley"))
        )
        for old, new in zip(jam.annotations, again.annotations, strict=True):
            assert len(old.data) == len(new.data)
            before, after = (a.to_interval_values()[0] for a in (old, new))
            assert (
                after[:-1, 1] - after[1:, 0] <= np.maximum(before[:-1, 1] - before[1:, 0], 0)
            ).all()
    assert len(paths) == 13


def test_an_outputs_labels_go_only_with_its_own_audio_or_a_converted_copy(tmp_path):
    jams_path, audio = signals.write(tmp_path, "a", demo_piece())
    source = muda2.load_jam_audio(jams_path, audio)
    saved(only(d.PitchShift(-1), source), tmp_path / "sibling")
    y, _ = saved(only(d.PitchShift(1), source), tmp_path)
    soundfile.write(tmp_path / "copy.mp3", 0.5 * soxr.resample(y, 22050, 16000), 16000)
    muda2.load_jam_audio(tmp_path / "out.jams", tmp_path / "copy.mp3")
    excerpt = muda2.load_jam_audio(jams_path, audio, offset=0.05)
    for pair in (
        lambda: muda2.load_jam_audio(tmp_path / "out.jams", tmp_path / "sibling" / "out.wav"),
        lambda: muda2.load_jam_audio(tmp_path / "out.jams", audio, duration=2),
        lambda: muda2.load_jam_audio(excerpt, audio),
        lambda: muda2.jam_pack(
            jams.load(str(tmp_path / "out.jams")), _audio=source.sandbox.muda._audio
        ),
    ):
        with pytest.raises(muda2.InputError, match="describe an output"):
            pair()


@pytest.mark.filterwarnings("ignore:Annotation.duration")
def test_labels_that_were_cut_without_their_audio_are_refused():
    with pytest.raises(muda2.InputError, match="cut both with Crop"):
        d.Gain().sample(tones().slice(1, 2))


def test_tracks_without_audio_get_their_own_draws():
    labels = [pack(sine(440, 1), annotation("chord", [(0, 1, chord)])) for chord in "CD"]
    first, second = (d.Gain().sample(muda2.load_jam_audio(jam, None), 0) for jam in labels)
    assert first.sandbox.muda.history != second.sandbox.muda.history


def test_a_jams_is_never_written_under_the_name_of_audio(tmp_path):
    with pytest.raises(muda2.ParameterError, match="names audio"):
        muda2.save(tmp_path / "a.jams", tmp_path / "a.wav", tones(), format="wav")


def test_a_duration_taken_from_labels_may_be_short_but_not_long(tmp_path):
    audio = signals.write(tmp_path, "a", pack(sine(440, 9)))[1]
    beats = annotation("beat", [(1, 0, None)])
    jam = jams.JAMS([beats], {"duration": 1}, {"duration_from_labels": True})
    assert muda2.load_jam_audio(jam, audio).file_metadata.duration == 9
    jam.file_metadata.duration = 600
    with pytest.raises(muda2.InputError, match="wrong pairing"):
        muda2.load_jam_audio(jam, audio)


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_a_window_given_in_float32_replays(tmp_path):
    soundfile.write(tmp_path / "a.wav", sine(440, 1), signals.SR)
    # Near half a sample, float32 and float64 round the product to different sides.
    for offset in ((np.arange(9000, 9010) + 0.5) / signals.SR).astype(np.float32):
        jam = muda2.load_jam_audio(None, tmp_path / "a.wav", offset=offset, duration=offset)
        out = d.Gain(np.float32(-3)).sample(jam)
        assert muda2.replay(out, tmp_path / "a.wav").sandbox.muda.verified == "hash"


def test_save_takes_paths_and_says_so(tmp_path):
    jam = tones()
    for arguments in (
        (jam, tmp_path / "a.wav", tmp_path / "a.jams"),
        (tmp_path / "a.wav", None, jam),
    ):
        with pytest.raises(muda2.ParameterError, match="audio's path, the JAMS's path"):
            muda2.save(*arguments)


@pytest.mark.filterwarnings("ignore:Annotation.duration")
def test_an_output_cut_on_one_side_is_neither_saved_nor_framed(tmp_path):
    cut_audio, whole = d.Gain(0).sample(tones()), d.Gain(0).sample(tones())
    y, sr = muda2.get_audio(whole)
    cut_audio.sandbox.muda._audio["y"] = y[sr // 2 : sr]
    for out in cut_audio, whole.slice(0.5, 1):
        with pytest.raises(muda2.InputError, match="one was cut after loading"):
            saved(out, tmp_path)
        with pytest.raises(muda2.InputError, match="one was cut after loading"):
            muda2.to_frames(out, "note_hz", frame_rate=10)
    assert not list(tmp_path.iterdir())
    both = cut_audio.slice(0.5, 1)
    saved(both, tmp_path)


def test_the_rows_of_an_output_are_a_sound_sorted_list():
    beats = annotation("beat", [(time / 2500, 0, None) for time in range(2500)])
    data = only(muda2.deformers.TimeStretch(2), pack(np.zeros(22050), beats)).annotations[0].data
    data._check()
    data.add(jams.Observation(0.25001, 0, 1, None))
    assert data[1251].value == 1 and len(data) == 2501
