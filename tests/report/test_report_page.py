"""The report, opened in headless Chromium."""

import base64
import io
import json
import shutil
from contextlib import contextmanager

import numpy as np
import pytest
import signals
import songs
import soundfile
from playwright.sync_api import expect, sync_playwright
from signals import annotation, pack
from typer.testing import CliRunner

import muda2
from muda2.cli import app
from muda2.corpus.demo import demo_piece
from muda2.corpus.manifest import manifest_bytes, read_manifest
from muda2.deformers import ColoredNoise, Crop, Gain, PitchShift, RandomCrop, Reverse
from muda2.report.writing import write_report

MARKUP = "<img src=x onerror=\"document.title='run'\">{{7*7}}"
PLAYING = """() => [...document.querySelectorAll("audio")].filter((clip) => !clip.paused)
    .map((clip) => [clip.className, clip.currentTime, clip.hidden])"""


@pytest.fixture(scope="module")
def opened(program):
    """`with opened(path) as page:` fails on any console message or request to the network."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program("chromium"))

        @contextmanager
        def open_page(path):
            page, faults = browser.new_page(), []
            page.on("console", lambda message: faults.append(message.text))
            page.on("pageerror", faults.append)
            page.on("request", lambda r: r.url.startswith(("data:", "file:")) or faults.append(r))
            page.goto(path.as_uri())
            yield page
            page.close()
            assert not faults

        yield open_page


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    (tmp_path / "empty").mkdir()
    monkeypatch.chdir(tmp_path / "empty")


def make_run(folder, recipe, jam=None, name="song", **options):
    signals.write(folder / "corpus", name, jam or signals.tones())
    muda2.augment_corpus(folder / "corpus", recipe, folder / "run", seed=0, workers=1, **options)
    return folder / "run"


def report(run, *options):
    out = run.parent / "report.html"
    return out, CliRunner().invoke(app, ["report", str(run), "--out", str(out), *map(str, options)])


def table(page, title):
    card = page.locator(".card", has=page.locator("h3", has_text=title))
    return [" ".join(row.split()) for row in card.locator("tr").all_inner_texts()]


def wait_until_heard(page, clip, past_s):
    for _ in range(200):
        playing = page.evaluate(PLAYING)
        if len(playing) == 1 and playing[0][0] == clip and playing[0][1] > past_s:
            assert not playing[0][2]
            return playing[0][1]
        page.wait_for_timeout(50)
    pytest.fail(f"playing: {playing}")


def test_the_page_plays_and_the_switch_keeps_the_place(tmp_path, opened):
    out, result = report(make_run(tmp_path, PitchShift([-2, 2]), demo_piece()))
    assert result.exit_code == 0, result.output
    assert str(tmp_path) not in out.read_text()
    with opened(out) as page:
        source, variant = page.locator(".source"), page.locator(".variant").first
        assert source.bounding_box()["y"] == variant.bounding_box()["y"]
        assert page.evaluate("[...document.images].map((i) => i.naturalWidth > 0)") == [True] * 3
        variant.locator(".timeline").click()
        place = wait_until_heard(page, "plain", 4.9)
        page.get_by_role("switch").check()
        assert page.evaluate(PLAYING)[0][1] >= place
        wait_until_heard(page, "labelled", place + 0.1)
        source.locator(".timeline").click(position={"x": 1, "y": 50})
        assert wait_until_heard(page, "labelled", 0.1) < place
        page.get_by_role("switch").uncheck()
        wait_until_heard(page, "plain", 0.2)

        steps = page.locator(".steps").all_inner_texts()
        assert sorted(steps) == ["Pitch down 2 semitones", "Pitch up 2 semitones"]
        expect(variant).to_contain_text("Labels agree with the audio")
        assert table(page, "Pitch shift: semitones") == ["-2 1", "2 1"]
        assert table(page, "Keys") == ["C major 100% → 0%", "D major 0% → 50%", "Bb major 0% → 50%"]


def test_the_ptbc_run_of_a_real_take(tmp_path, opened, data):
    take, run = data / "annotated" / "guitarset", tmp_path / "run"
    muda2.augment_corpus(take, "mcfee2015-ptbc", run, noise=data / "noise", seed=0, workers=1)
    out, result = report(run, "--source", take)
    assert "12 of 108 outputs" in result.stdout
    assert (result.exit_code, result.stderr) == (0, "")
    assert out.stat().st_size < 25e6
    with opened(out) as page:
        page.locator(".variant .timeline").last.click(position={"x": 1, "y": 50})
        place = wait_until_heard(page, "plain", 0.3)
        page.get_by_role("switch").check()
        wait_until_heard(page, "labelled", place + 0.1)
        assert table(page, "Pitch shift: semitones") == ["-1 36", "1 36", "not applied 36"]
    shutil.rmtree(run)


def test_names_and_labels_stay_text(tmp_path, opened):
    label = f"</script></style>{MARKUP}"
    jam = pack(signals.sine(440, 1), annotation("tag_open", [(0, 1, label)]))
    run = make_run(tmp_path, Gain(-3), jam, name=MARKUP).rename(tmp_path / MARKUP)
    rows = read_manifest(run / "manifest.csv")
    (run / "manifest.csv").write_bytes(
        manifest_bytes([row | {"Gain.<img>": MARKUP} for row in rows])
    )
    with opened(report(run)[0]) as page:
        assert page.title() == f"Report on {MARKUP}"
        assert page.locator("img").count() == 2
        assert page.locator("script").count() == 1
        expect(page.locator(".source h3")).to_contain_text(f"{MARKUP}.wav")
        assert table(page, "Tags") == [f"{label} 100% → 100%"]
        assert table(page, "Gain: <img>") == [f"{MARKUP} 1"]


def test_wrong_labels_and_broken_files_are_reported(tmp_path, opened):
    run = make_run(tmp_path, Gain([-1, -2, -3]), demo_piece())
    late, broken, cut = read_manifest(run / "manifest.csv")
    document = json.loads((run / late["jams"]).read_text())
    for row in document["annotations"][4]["data"]:
        row["time"] += 0.13
    (run / late["jams"]).write_text(json.dumps(document))
    (run / broken["jams"]).write_text("{")
    (run / cut["audio"]).write_bytes(b"RIFF")
    out, result = report(run)
    assert result.exit_code == 1
    assert str(tmp_path) not in out.read_text()
    with opened(out) as page:
        expect(page.locator("header")).to_contain_text("3 with errors")
        expect(page.locator(".findings")).to_contain_text("ms too late")
        expect(page.locator(".findings")).to_contain_text(broken["jams"])
        assert page.locator(".verdict.error").count() == 2


def test_a_moved_source_is_found_by_its_samples_and_a_namesake_is_not(tmp_path):
    run = make_run(tmp_path, PitchShift(1))
    signals.write(tmp_path / "far" / "away", "renamed", signals.tones())
    signals.write(tmp_path / "corpus", "song", signals.clicks())
    out, result = report(run)
    assert "Give its folder with --source" in result.stderr
    assert "Give its folder with --source" in out.read_text()
    assert out.read_text().count("<img") == 1
    out, result = report(run, "--source", tmp_path / "far")
    assert not result.stderr
    assert out.read_text().count("<img") == 2


def test_labels_kept_apart_are_asked_for(tmp_path):
    run = make_run(tmp_path, PitchShift(1))
    (tmp_path / "labels").mkdir()
    shutil.move(tmp_path / "corpus" / "song.jams", tmp_path / "labels")
    assert "--annotations" in report(run)[1].stderr
    out, result = report(run, "--annotations", tmp_path / "labels")
    assert not result.stderr
    assert "before (1 source)" in out.read_text()


def test_without_sources_or_audio_the_labels_still_play(tmp_path, opened):
    run = make_run(tmp_path, muda2.Bypass(PitchShift(1)), audio=False)
    shutil.rmtree(tmp_path / "corpus")
    with opened(report(run)[0]) as page:
        expect(page.locator("header")).to_contain_text("The run has no audio")
        expect(page.locator(".source")).to_contain_text("unchanged output stands in")
        assert table(page, "Keys") == ["A major 100% → 50%", "Bb major 0% → 50%"]
        page.locator(".variant .timeline").click()
        wait_until_heard(page, "labelled", 1.6)


def test_a_crop_of_a_long_recording_stands_beside_its_own_moment(tmp_path):
    jam = pack(signals.sine(440, 100, sr=8000), sr=8000)
    crop = Crop(start=60, duration=2)
    recipe = muda2.Union([crop, muda2.Pipeline([crop, Reverse()])])
    page = report(make_run(tmp_path, recipe, jam))[0].read_text()
    assert "38.0 to 62.0 s of 100.0 s" in page
    assert "60.0 to 84.0 s of 100.0 s" in page


def test_a_large_run_of_long_stereo_noise_stays_under_25_mb(tmp_path):
    y = np.random.default_rng(0).normal(0, 0.1, (2, 60 * 8000))
    jam = pack(y, annotation("onset", [(time, 0, None) for time in range(60)]), sr=8000)
    run = make_run(tmp_path, RandomCrop(25, 26, n_samples=12), jam)
    (run / "manifest.csv").write_bytes(manifest_bytes(read_manifest(run / "manifest.csv") * 1000))
    summary = write_report(run, tmp_path / "report.html")
    assert (summary.n_outputs, summary.n_inspected) == (12000, 200)
    assert 6 <= summary.n_shown < 12
    assert (tmp_path / "report.html").stat().st_size < 25e6


def test_a_wrong_call_gets_one_line_and_overwrites_nothing(tmp_path):
    result = report(tmp_path / "empty")[1]
    assert result.exit_code == 1
    assert result.stderr.strip().endswith("give a folder that muda2 augment wrote")
    run = make_run(tmp_path, ColoredNoise())
    result = report(run, "--out", run / "manifest.csv")[1]
    assert (result.exit_code, result.stderr.count("\n")) == (2, 1)
    assert len(read_manifest(run / "manifest.csv")) == 1


def clip_of(audio):
    return soundfile.read(io.BytesIO(base64.b64decode(audio.get_attribute("src").split(",")[1])))


def test_a_run_on_songs_plays_each_stem_beside_its_source(tmp_path, opened):
    for index, name in enumerate(["one", "two"]):
        folder = songs.write(
            tmp_path / "corpus" / "train" / name, seconds=4, bpm=120 + index, seed=index
        )
        (folder / "other.wav").rename(folder / "hiss.wav")
    d, odd = muda2.deformers, MARKUP + r"$\x$"
    steps = [
        d.Remix(stems=["drums"], match=True),
        muda2.PerStem({"<*": d.DropStem(), "bass": d.Gain(-6)}),
        ColoredNoise(snr_db=30),
    ]
    run = tmp_path / "run"
    options = {"stems": {odd: "hiss*"}, "seed": 0, "workers": 1}
    muda2.augment_corpus(tmp_path / "corpus", muda2.Pipeline(steps), run, **options)
    out, result = report(run)
    assert result.exit_code == 0 and "note:" not in result.output, result.output
    with opened(out) as page:
        group = page.locator(".group", has=page.locator(".source h3", has_text="train/one"))
        source, output = group.locator(".source"), group.locator(".variant")
        for card in source, output:
            names = card.locator(".stem .name").all_inner_texts()
            assert names == [odd, "bass note_hz", "drums onset"]
        assert "Silent" in output.inner_text() and "Silent" not in source.inner_text()
        told = output.locator(".steps li").all_inner_texts()
        assert told[0].startswith("Remix: “drums” from the song “two”, from ")
        assert told[1:3] == [
            f"On the stem “{odd}”: Dropped",
            "On the stem “bass”: Gain: gain -6 dB",
        ]
        assert told[3].startswith("On the mixture alone") and page.title() != "run"
        bass = output.locator(".stem", has_text="bass")
        y, sr = clip_of(bass.locator(".plain"))
        assert signals.heard_hz(y, sr, 1, 3) == pytest.approx(110, abs=1)
        assert np.sqrt(2) * y.std() == pytest.approx(0.1, rel=0.15)

        output.locator("audio").first.evaluate("(clip) => { clip.currentTime = 1; clip.play() }")
        wait_until_heard(page, "plain", 1)
        bass.locator(".plain").evaluate("(clip) => clip.play()")
        assert bass.locator(".plain").evaluate("(clip) => clip.currentTime") >= 1
        page.locator("#label-sound").check()
        wait_until_heard(page, "labelled", 1)
        assert not bass.locator(".labelled").evaluate("(clip) => clip.paused")


def test_stems_leave_room_for_fewer_examples(tmp_path, monkeypatch):
    songs.write(tmp_path / "corpus" / "song", seconds=4)
    run, recipe = tmp_path / "run", Gain([-1, -2, -3, -4])
    muda2.augment_corpus(tmp_path / "corpus", recipe, run, stems=True, workers=1)
    monkeypatch.setattr("muda2.report.examples.BUDGET_BYTES", 1_200_000)
    assert 0 < write_report(run, tmp_path / "page.html").n_shown < 4
    assert (tmp_path / "page.html").stat().st_size < 1_230_000
