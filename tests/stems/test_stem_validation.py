"""`validate` on songs with stems. Faults are made with numpy and soundfile alone."""

import json
import shutil

import jams
import numpy as np
import pytest
import signals
import songs
import soundfile
from typer.testing import CliRunner

import muda2
from muda2 import deformers as d
from muda2.cli import app

FAULTS = {
    "scaled": lambda y: 0.5 * y,
    "shifted": lambda y: np.roll(y, 50, axis=-1),
    "swapped": lambda y: songs.make(seconds=8, key="E:minor")[0]["bass"],
}
FORMATS = [("wav", "FLOAT"), ("wav", "PCM_16"), ("flac", "PCM_24"), ("ogg", None), ("mp3", None)]


def alarms(*arguments, **options):
    return [f for f in muda2.validate(*arguments, **options) if f.severity != "note"]


def saved(folder, jam, audio="mixture.wav", labels="song.jams", **options):
    folder.mkdir(exist_ok=True)
    muda2.save(folder / audio, folder / labels, jam, **options)
    return folder / labels


def with_rest(level):
    """A song whose given mixture has a tone at 7 kHz beyond its stems."""
    return songs.pack(mixture=sum(songs.make()[0].values()) + signals.sine(7000, 8, level=level))


def spoil(jam, fault):
    stems = jam.sandbox.muda._audio["stems"]
    stems["bass"] = FAULTS[fault](stems["bass"]).astype(np.float32)
    return jam


def set_onsets(jam, times):
    onsets = jam.annotations["onset", 0]
    onsets.data.clear()
    for time in times:
        onsets.append(time=time, duration=0, value=None)


def onset_times(jam):
    return np.array([row.time for row in jam.annotations["onset", 0].data])


@pytest.mark.parametrize("suffix, subtype", FORMATS)
@pytest.mark.parametrize("gain_db", [20, 0, -60, -85])
def test_true_outputs_raise_no_alarm_in_any_format(tmp_path, suffix, subtype, gain_db):
    noise = np.random.default_rng(0).normal(0, 0.05, (3, 2, 16000))
    noises = muda2.jam_pack(
        jams.JAMS(), _audio={"stems": dict(zip("abc", noise, strict=True)), "sr": 8000}
    )
    for song in songs.pack(seconds=2), with_rest(0.001), noises:
        out = d.Gain(gain_db).sample(song)
        assert alarms(out) == []
        assert alarms(saved(tmp_path, out, f"a.{suffix}", "a.jams", subtype=subtype)) == []


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("suffix, subtype", FORMATS)
def test_a_stem_that_was_changed_before_saving_breaks_the_sum(tmp_path, fault, suffix, subtype):
    for song in songs.pack(), with_rest(0.001):
        out = spoil(d.Gain(-3).sample(song), fault)
        for each in out, saved(tmp_path, out, f"a.{suffix}", "a.jams", subtype=subtype):
            assert [(f.severity, f.check) for f in alarms(each)] == [("error", "sum")]


def test_the_residual_is_measured():
    out = d.Gain(0).sample(songs.pack())
    muda2.get_stems(out)["other"] *= 1.01
    (finding,) = alarms(out)
    assert finding.measured == pytest.approx(songs.residual_db(out), abs=0.1)


class Squared(muda2.BaseTransformer):
    linear = True

    def states(self, jam):
        yield {}

    def audio(self, mudabox, state):
        mudabox._audio["y"] = mudabox._audio["y"] ** 2


@pytest.mark.parametrize(
    "recipe",
    [d.HighPassFilter(5000), d.ColoredNoise(snr_db=0), muda2.OnMixture(d.Gain(6)), Squared()],
)
def test_steps_that_may_raise_a_residual_raise_no_alarm(recipe):
    out = recipe.sample(with_rest(0.003), 0)
    assert songs.residual_db(out) > -20
    assert alarms(out) == []


def test_a_residual_that_no_cut_is_likely_to_explain_is_a_warning():
    out = spoil(d.Crop(1, 4).sample(with_rest(1e-5)), "scaled")
    assert [(f.severity, f.check) for f in alarms(out)] == [("warning", "sum")]


@pytest.mark.parametrize(
    "audio, labels, stems",
    [
        ("mixture.wav", "song.jams", "."),
        ("mixture.flac", "mixture.jams", "."),
        ("mixture.wav", "bass.jams", "."),
        ("take.wav", "take.jams", "take.stems"),
    ],
)
def test_each_saved_stem_must_be_there_and_have_its_hash(tmp_path, audio, labels, stems):
    path = saved(tmp_path, d.ColoredNoise(snr_db=30).sample(songs.pack(), 0), audio, labels)
    found = muda2.validate(path, against_audio=True)
    assert found.ok and "in time with the stem 'drums'" in str(found)
    bass, other = (next((tmp_path / stems).glob(f"{n}.[wf]*")) for n in ("bass", "other"))
    shutil.copy(other, bass)
    assert [f.message[:34] for f in alarms(path)] == ["the stem 'bass' does not match the"]
    loaded = muda2.load_jam_audio(path, tmp_path / audio)
    assert [f.message[:34] for f in alarms(loaded)] == ["the stem 'bass' does not match the"]
    soundfile.write(bass, np.zeros(100), songs.SR)
    assert "the stem 'bass' has the shape (100,)" in str(muda2.validate(path, True).errors)
    bass.unlink()
    result = CliRunner().invoke(app, ["validate", str(tmp_path), "--against-audio"])
    assert result.exit_code == 1 and "the stem 'bass' cannot be read" in result.output
    assert "1 error, 0 warnings" in result.output


@pytest.mark.parametrize("with_mixture", [False, True])
def test_a_plain_song_is_heard_in_its_folder(tmp_path, with_mixture):
    folder = songs.write(tmp_path / "song", with_mixture=with_mixture)
    labels, files = folder / "song.jams", {path.stem: path for path in folder.glob("*.wav")}
    for audio in None, folder, files, (songs.make()[0], songs.SR):
        found = muda2.validate(labels, True, audio=audio)
        assert found.ok and "in time with the stem 'drums'" in str(found)
    soundfile.write(folder / "drums.wav", np.roll(songs.make()[0]["drums"], 2000), songs.SR)
    assert "ms too early for the stem 'drums'" in str(muda2.validate(labels, True).errors)


def test_a_plain_take_is_heard_with_its_folder_of_stems(tmp_path):
    folder = songs.write(tmp_path / "take.stems", with_mixture=True)
    (folder / "mixture.wav").rename(tmp_path / "take.wav")
    labels = (folder / "song.jams").rename(tmp_path / "take.jams")
    assert "in time with the stem 'drums'" in str(muda2.validate(labels, True))


def test_labels_are_not_paired_with_a_song_that_they_only_lie_beside(tmp_path):
    folder = songs.write(tmp_path / "song", with_mixture=True)
    out = d.TimeStretch(1.5).sample(songs.load(folder))
    (folder / "song.jams").unlink()
    muda2.save(None, folder / "faster.jams", out)
    assert muda2.validate(folder / "faster.jams") == []


def test_a_label_of_a_stem_that_is_not_there_is_a_warning(tmp_path):
    song = songs.pack(songs.of_stem(signals.annotation("tag_open", [(0, 8, "loud")]), "Vocals"))
    for each in song, saved(tmp_path, song):
        (finding,) = alarms(each)
        assert (finding.annotation, finding.severity) == (4, "warning")
        assert "'Vocals', but the recording has only 'bass', 'drums', 'other'" in finding.message


@pytest.mark.parametrize("seconds", [0.05, -0.05])
def test_onsets_are_heard_against_their_own_stem(seconds):
    stems, annotations = songs.make()
    # Louder clicks, on which the wrong labels land.
    stems["other"] = 2 * np.roll(stems["drums"], round(seconds * songs.SR))
    jam = muda2.jam_pack(jams.JAMS(annotations[2:3]), _audio={"stems": stems, "sr": songs.SR})
    assert alarms(jam, True) == []
    set_onsets(jam, onset_times(jam) + seconds)
    (finding,) = alarms(jam, True)
    assert finding.severity == "error" and finding.measured == pytest.approx(seconds, abs=0.006)


def test_onsets_of_another_pattern_on_the_same_grid_are_caught():
    song = songs.pack()
    times = onset_times(song)
    set_onsets(song, times[::2])
    assert [(f.severity, f.check) for f in alarms(song, True)] == [("warning", "hits")]
    set_onsets(song, [*times[:-4], *(times[-5:-1] + 0.25)])
    assert [(f.severity, f.check) for f in alarms(song, True)] == [("error", "hits")]


def test_labels_that_outlive_their_stem_are_caught(tmp_path):
    songs.write(tmp_path / "pool" / "other", bpm=100, seed=1)
    song = songs.pack()
    remixed = d.Remix(tmp_path / "pool", "drums", match=True).sample(song, 0)
    dropped = muda2.PerStem({"drums": d.DropStem()}).sample(song)
    assert alarms(remixed, True) == alarms(dropped, True) == []
    for out in remixed, dropped:
        out.annotations.append(song.annotations["onset", 0])
    assert "Remix has replaced that by the stem of 'other'" in alarms(remixed)[0].message
    assert "nothing is struck in the stem 'drums'" in str(muda2.validate(dropped, True).errors)


def test_each_stem_is_judged_by_its_own_steps():
    rows = [(time, 0.5, 220 * 2 ** (time % 5 / 12)) for time in range(8)]
    stems, annotations = songs.make()
    stems["bass"][:] = 0
    t = np.arange(songs.SR // 2) / songs.SR
    for time, _, hz in rows:
        tone = sum(np.sin(2 * np.pi * hz * k * t) / k for k in (1, 2, 3)) * np.exp(-6 * t)
        stems["bass"][time * songs.SR :][: len(t)] = 0.2 * tone
    labels = jams.JAMS([annotations[2], songs.of_stem(signals.annotation("note_hz", rows), "bass")])
    song = muda2.jam_pack(labels, _audio={"stems": stems, "sr": songs.SR})
    each = muda2.PerStem({"bass": d.PitchShift(3), "other": d.Reverse()})
    found = muda2.validate(muda2.Pipeline([each, d.PitchShift(2)]).sample(song), True)
    assert "in time with the stem 'drums'" in str(found) and found.ok
    assert "in tune with the stem 'bass'" in str(found)


def test_real_songs_pass_after_a_remix_and_wrong_drum_onsets_do_not(data, tmp_path):
    for name in "Reggae", "Zeppelin":
        source, folder = data / "annotated" / "mdb" / name, tmp_path / name
        folder.mkdir()
        for stem, pattern in {"drums": "*drum*", "bass": "*bass*", "other": "03*"}.items():
            shutil.copy(next((source / "stems").glob(pattern)), folder / f"{stem}.ogg")
        beats = [(time, 0, int(place)) for time, place in np.loadtxt(source / "beats.txt").tolist()]
        hits = [(t, 0, None) for t in np.loadtxt(source / "drum_onsets.txt", usecols=0).tolist()]
        onsets = songs.of_stem(signals.annotation("onset", hits), "drums")
        duration = soundfile.info(folder / "drums.ogg").duration
        jam = jams.JAMS([signals.annotation("beat", beats), onsets], {"duration": duration})
        jam.save(str(folder / "song.jams"))
    song = songs.load(tmp_path / "Reggae")
    steps = [d.Remix(tmp_path, "drums", match=True), d.PitchShift(2), d.TimeStretch(1.1)]
    out = muda2.Pipeline(steps).sample(song, 0)
    path = saved(tmp_path / "out", out)
    assert alarms(path, True) == [] and "Zeppelin" in json.dumps(out.sandbox.muda.history)
    true = onset_times(out)
    for times in true + 0.05, true[1:-1] - 0.05, onset_times(song) / 1.1:
        set_onsets(out, times[times > 0])
        assert not muda2.validate(out, True).ok
