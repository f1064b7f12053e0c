import shutil
from functools import partial

import jams
import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from study_corpora import VOICES, class_folders, medleydb, tone, write_audio
from typer.testing import CliRunner

import muda2
from muda2.cli import app
from muda2.deformers import BackgroundNoise, ColoredNoise, Gain, PitchShift, TimeStretch
from muda2.errors import InputError, ParameterError
from muda2.files.label_files import tag_annotation
from muda2.study import read_corpus, run_study
from muda2.study.features import LOG_CQT
from muda2.study.metrics import Predictions
from muda2.study.results import summarize
from muda2.study.splits import SplitIndices, make_splits
from muda2.study.study_data import FeatureExtractor

NEAREST = KNeighborsClassifier(1)


@pytest.fixture(scope="module")
def tones(tmp_path_factory):
    return class_folders(tmp_path_factory.mktemp("tones"))


def f1(study, test="held-out"):
    return study.scores.query("test == @test and metric == 'micro_f1'").set_index("recipe").score


@pytest.mark.parametrize("n_folds", [5, 10, None])
def test_no_group_crosses_a_split(n_folds):
    rng = np.random.default_rng(0)
    groups = rng.integers(40, size=200)
    splits = make_splits(groups % 3, groups, n_folds, 12, seed=1)
    for split in splits:
        assert sorted(np.concatenate(split)) == list(range(200))
        assert sum(len(set(groups[part])) for part in split) == len(set(groups))
    assert len({tuple(split.training) for split in splits}) > 10
    if n_folds:
        assert sorted(np.concatenate([s.test for s in splits[:n_folds]])) == list(range(200))


def test_no_variant_crosses_a_split_or_a_fold_of_the_search(tones, tmp_path):
    """A gain leaves the features as they are, so a leaked variant would be at distance 0."""
    sizes, distances = [], []

    class Watched(KNeighborsClassifier):
        def fit(self, examples, classes):
            sizes.append(len(examples))
            return super().fit(examples, classes)

        def predict_proba(self, examples):
            distances.append(self.kneighbors(examples)[0].min())
            return super().predict_proba(examples)

    search = GridSearchCV(Watched(), {"n_neighbors": [1]})
    search.scoring = lambda model, x, y: np.mean(model.predict_proba(x).argmax(1) == y)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("joblib.hash", repr)  # A local class cannot be hashed.
        run_study(
            read_corpus(tones, "folders"), search, Gain([-3, -6]), tmp_path, splits=1, workers=0
        )
    n_training = (pd.read_csv(tmp_path / "splits.csv").part == "training").sum()
    assert (sizes[3], sizes[7]) == (n_training, 3 * n_training)
    assert len(distances) == 2 * (3 + 2)
    assert min(distances) > 0.1


def test_the_same_audio_under_two_names_is_one_group(tones, tmp_path):
    root = shutil.copytree(tones, tmp_path / "corpus")
    shutil.copy(root / "hum/hum0__0.wav", root / "hum/copy.wav")
    run_study(read_corpus(root, "folders"), NEAREST, [], tmp_path, workers=0)
    parts = pd.read_csv(tmp_path / "splits.csv").pivot(
        index="split", columns="source", values="part"
    )
    assert parts["hum/copy.wav"].tolist() == parts["hum/hum0__1.wav"].tolist()


def test_other_ways_to_leak_are_refused(tones, tmp_path):
    corpus = read_corpus(tones, "folders")
    with pytest.raises(ParameterError, match="would mix these recordings in"):
        run_study(corpus, NEAREST, BackgroundNoise(files=tones / "hum"), tmp_path, workers=0)
    with pytest.raises(InputError, match="in the training corpus too"):
        run_study(corpus, NEAREST, [], tmp_path, tests=[corpus], workers=0)
    with pytest.raises(InputError, match="3 groups"):
        run_study(
            read_corpus(tones, "folders", group_by="folder"), NEAREST, [], tmp_path, workers=0
        )


def test_a_users_table_is_not_written_over(tones, tmp_path):
    (tmp_path / "splits.csv").write_text("mine")
    with pytest.raises(InputError, match="would write over it"):
        run_study(read_corpus(tones, "folders"), NEAREST, [], tmp_path)


def test_a_second_run_computes_only_what_has_changed(tones, tmp_path):
    root, out = shutil.copytree(tones, tmp_path / "corpus"), tmp_path / "out"

    def files_after(recipes):
        run_study(read_corpus(root, "folders"), NEAREST, recipes, out, splits=2, workers=0)
        paths = [*out.glob("runs/*"), *out.glob("features/*/*")]
        return {(path, path.stat().st_mtime_ns) for path in paths}

    first = files_after([])
    assert len(first) == 2 + 30
    assert files_after([]) == first
    second = files_after(Gain(-3))
    assert len(second - first) == 2 + 30
    write_audio(root / "hum/hum0__0.wav", tone("hum", np.random.default_rng(9)))
    assert len(files_after([]) - second) == 2 + 1


def test_timed_labels_follow_a_stretch_and_need_a_quarter_second(tmp_path):
    clip = read_corpus(medleydb(tmp_path / "corpus", 1), "medleydb").clips[0]
    classes = [name for _, _, name in clip.tags]
    extractor = FeatureExtractor(tmp_path, LOG_CQT, classes, {"slow": TimeStretch(0.5)}, {})
    _, slow = extractor.extract(clip, is_timed=True).variants["slow"]
    # The second tone now starts at 4 s, in frame 173; 11 frames are 0.255 s.
    assert slow.patch(173 + 10 - 44, 44)[1].tolist() == [True, False, False]
    assert slow.patch(173 + 11 - 44, 44)[1].tolist() == [True, True, False]


def test_the_svm_learns_timed_tags(tmp_path):
    corpus = read_corpus(medleydb(tmp_path / "corpus"), "medleydb")
    study = run_study(corpus, "svm", [], tmp_path, splits=1, workers=0)
    assert f1(study)["none"] > 0.9


def test_a_published_test_set_is_scored_with_all_its_tags(tmp_path):
    rng = np.random.default_rng(0)
    for number, (name, code) in enumerate([("hum", "org"), ("buzz", "sax")] * 5):
        write_audio(tmp_path / f"irmas/train/[{code}][cla]{number}__1.wav", tone(name, rng))
    write_audio(tmp_path / "irmas/test/song-1.wav", tone("hum", rng))
    (tmp_path / "irmas/test/song-1.txt").write_text("org\nsax\n")
    corpus = read_corpus(tmp_path / "irmas", "irmas")
    study = run_study(corpus, NEAREST, [], tmp_path, like="timbre-single", splits=2, workers=0)
    assert set(study.scores.test) == {"validation", "published test"}
    assert f1(study, "published test")["none"] == pytest.approx(2 / 3)


def test_the_suggested_recipe_heeds_validation_data_only():
    truth = np.eye(3, dtype=bool)
    right, a_wrong, b_wrong = (
        Predictions(truth, np.eye(3)[said]) for said in ([0, 1, 2], [2, 1, 2], [0, 2, 2])
    )
    predictions = {
        "none": [{"validation": a_wrong, "held-out": b_wrong}] * 2,
        "noise": [{"validation": right, "held-out": right}] * 2,
    }
    splits = [SplitIndices(*np.arange(3)[:, None])] * 2
    study = summarize(predictions, list("abc"), ["top"], splits, {"noise": ColoredNoise()})
    assert study.helped == {"a": ["noise"], "b": [], "c": ["noise"]}
    assert study.recipe.recipes["b"] is None
    recall = study.classes.query("test == 'held-out' and metric == 'recall' and recipe == 'noise'")
    assert recall.change.tolist() == [0, 1, 0]
    changed = study.confusion.query("test == 'held-out' and change != 0")
    assert changed[["true", "said", "change"]].values.tolist() == [["b", "b", 1], ["b", "c", -1]]


def test_the_command_trains_the_svm_and_keeps_names_as_text(tones, tmp_path):
    hostile = "=<b>$^$"
    root, out = shutil.copytree(tones, tmp_path / "corpus"), tmp_path / "out"
    other = class_folders(tmp_path / "other", n_songs=1, seed=1)
    for folder in root, other:
        (folder / "hum").rename(folder / hostile)
    words = "--layout folders --model svm --splits 2 --workers 1 --degrade phone-recording"
    words += " --recipes bhardwaj2017-noise bhardwaj2017-compression"
    call = ["study", str(root), *words.split(), "--test", str(other), "--out", str(out)]
    result = CliRunner().invoke(app, call)
    assert result.exit_code == 0, result.output
    scores = pd.read_csv(out / "scores.csv").query("metric == 'micro_f1'")
    scores = scores.pivot(index="test", columns="recipe", values="score")
    assert set(scores.index) == {"validation", "held-out", "held-out, phone-recording", "other"}
    assert scores.shape[1] == 4
    assert scores.none[["held-out", "other"]].tolist() == [1, 1]
    assert f"'{hostile}" in set(pd.read_csv(out / "classes.csv")["class"])
    page = (out / "study.html").read_text()
    assert "=&lt;b&gt;$^$" in page
    assert hostile not in page
    assert len(muda2.load_recipe(out / "by-label.json").recipes) == len(VOICES)


def test_the_suggested_recipe_names_the_noise_without_its_path(tones, tmp_path, monkeypatch):
    noise = class_folders(tmp_path / "private", n_songs=1, seed=1)
    monkeypatch.setattr(
        "muda2.study.results._helpful_recipes",
        lambda _, classes, recipes: dict.fromkeys(classes, recipes),
    )
    (recipe := tmp_path / "noisy.yaml").write_text("BackgroundNoise: {files: $noise}")
    corpus, out = read_corpus(tones, "folders"), tmp_path / "out"
    run_study(corpus, "svm", recipe, out, noise=noise, splits=1, workers=0)
    text = (out / "by-label.json").read_text()
    assert "$noise" in text
    assert "private" not in text
    assert muda2.load_recipe(out / "by-label.json", noise=noise).recipes["hum"]


@pytest.mark.parametrize("layout", ["folders", "tags"])
def test_classes_that_name_chords_are_not_learnt_from_shifted_audio(layout, tmp_path):
    corpus = class_folders(tmp_path / "chords")
    for voice, chord in zip(VOICES, ["Am", "C", "G7"], strict=True):
        for audio in list((corpus / voice).rename(corpus / chord).iterdir()):
            jam = jams.JAMS(file_metadata={"duration": 1}, annotations=[tag_annotation([chord])])
            jam.save(str(audio.with_suffix(".jams")))
    study = partial(run_study, read_corpus(corpus, layout), NEAREST, splits=1, workers=0)
    with pytest.raises(InputError, match="do not follow a pitch shift"):
        study(PitchShift(2), tmp_path / "out")
    assert f1(study(PitchShift(2, on_unknown="keep"), tmp_path / "out"))["PitchShift"] == 1


def test_labels_that_change_with_the_audio_are_no_classes(tones):
    with pytest.raises(ParameterError, match="not a namespace of tags"):
        read_corpus(tones, namespace="key_mode")


@pytest.mark.parametrize("column", ["split", "usage"])
def test_a_table_s_splits_are_honoured(tones, tmp_path, column):
    root = shutil.copytree(tones, tmp_path / "corpus")
    parts = {"0": "test", "1": "valid"}
    rows = [
        (path.relative_to(root).as_posix(), path.parent.name, parts.get(path.stem[-4], "train"))
        for path in root.glob("*/*.wav")
    ]
    frame = pd.DataFrame(rows, columns=["file", "tags", column])
    frame.to_csv(root / "all.csv", index=False)
    study = run_study(root / "all.csv", NEAREST, [], tmp_path, splits=2, workers=0)
    dealt = pd.read_csv(tmp_path / "splits.csv").merge(frame, left_on="source", right_on="file")
    theirs = dealt["split_y" if column == "split" else column]
    assert set(theirs[dealt.part == "training"]) == {"train"}
    assert set(theirs[dealt.part == "validation"]) == {"valid"}
    assert "published test" in set(study.scores.test) and "test" not in set(theirs)


def test_a_study_does_not_train_on_held_out_noise_or_on_links_to_its_clips(tones, tmp_path):
    corpus = read_corpus(shutil.copytree(tones, tmp_path / "corpus"), "folders")
    shutil.copytree(tones / "hum", tmp_path / "noise/test")
    (tmp_path / "links").mkdir()
    (tmp_path / "links/hiss.wav").hardlink_to(corpus.clips[0].source.audio)
    for pool in "noise", "links":
        with pytest.raises(ParameterError, match="would mix these recordings in"):
            recipe = BackgroundNoise(files=tmp_path / pool)
            run_study(corpus, NEAREST, recipe, tmp_path / "out", workers=0)
