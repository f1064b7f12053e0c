"""No file of one split is mixed into another, and ordinary runs are not refused."""

import os
import pickle
import shutil
from pathlib import Path

import pytest
from corpora import manifest, muda2_here, write_corpus

import muda2
from muda2 import ParameterError
from muda2.corpus.discovery import find_sources
from muda2.deformers import AddEvents, BackgroundNoise, Gain, IRConvolution, Mix
from muda2.training import AugmentedDataset

posix_only = pytest.mark.skipif(os.name != "posix", reason="POSIX: symbolic links")


def write(*names):
    write_corpus(Path(), names)


def table(name, text):
    Path(name).write_text(text.replace(" / ", "\n") + "\n", encoding="utf-8")
    return name


def augment(inputs, recipe, out="out", **options):
    return muda2.augment_corpus(inputs, recipe, out, seed=0, workers=0, **options)


@pytest.fixture(params=["command", "data set"])
def start(request, here):
    """Begin to augment, in each way that there is."""

    def begin(inputs, recipe, **options):
        if request.param == "command":
            augment(inputs, recipe, "new", dry_run=True, on_unknown="drop", **options)
        else:
            AugmentedDataset(pickle.loads(pickle.dumps(find_sources(inputs, **options))), recipe)

    return begin


def refused(file):
    return pytest.raises(ParameterError, match=rf"{file}\.wav: it is in the .* would mix it into")


@pytest.mark.parametrize(
    ("column", "ours", "theirs"),
    [
        ("split", "train", "test"),
        ("data_split", "TRAIN", "Dev"),
        ("usage", "Training", "PublicTest"),
        ("Train/Test", "train", "testing"),
        ("stage", "train", "valid"),
        ("stage", "train_set", "val"),
        ("stage", "development", "eval"),
        ("stage", "test", "train"),
        ("is_test", "False", "True"),
        ("split", "train", "omitted"),
        ("split", "a", "b"),
        ("partition", "a", "b"),
        ("cv_fold", "1", "2"),
        ("subset", "a", "b"),
        ("set", "a", "b"),
    ],
)
def test_a_column_tells_the_split_by_its_name_or_its_values(start, column, ours, theirs):
    rows = f"corpus/a.wav,{ours} / corpus/sub/c.wav,{ours} / corpus/b.wav,{theirs}"
    table("all.csv", f"file,{column} / {rows}")
    with refused("b"):
        start("all.csv", Mix("corpus"), only=f"{column}={ours}")
    start("all.csv", Mix("corpus/sub"), only=f"{column}={ours}")


@pytest.mark.parametrize(
    "recipe",
    [
        lambda: BackgroundNoise(files="corpus"),
        lambda: AddEvents("corpus/b.wav"),
        lambda: IRConvolution("corpus/b.wav"),
        lambda: Mix(["corpus/a.wav", "corpus/b.wav"]),
        lambda: [Mix("corpus/a.wav"), Gain(1), Mix("corpus/b.wav")],
        lambda: muda2.OneOf([Gain(1), muda2.Bypass(muda2.Union([Gain(2), Mix("corpus")]))]),
        lambda: muda2.ByLabel({"piano": Mix("corpus")}),
    ],
)
def test_every_pool_of_a_recipe_is_checked(start, recipe):
    table("all.csv", "file,split / corpus/a.wav,train / corpus/b.wav,test")
    with refused("b"):
        start("all.csv", recipe(), only="split=train")


@pytest.mark.parametrize("cells", [("split", "train", "test"), ("fold", 1, 2), ("use", "", "test")])
def test_a_whole_corpus_is_not_mixed_with_itself(start, cells):
    table("all.csv", "file,{} / corpus/a.wav,{} / corpus/b.wav,{}".format(*cells))
    with refused("b"):
        start("all.csv", Mix("corpus/b.wav"))


@pytest.mark.parametrize("name", ["corpus/held/d.wav", "held/d.wav", "d"])
def test_a_tag_table_knows_files_that_are_not_among_the_inputs(here, name):
    write("corpus/held/d")
    table("t.csv", f"file,tags,split / a.wav,piano,train / {name},cello,test")
    table("noise.yaml", "BackgroundNoise: {files: $noise}")
    for inputs in "corpus", "corpus/a.wav":
        options = "--tags t.csv --only split=train --noise corpus/held -r noise.yaml -o out"
        result = muda2_here("augment", inputs, *options.split())
        assert result.exit_code == 2 and "would mix it into 'train'" in result.output
        with refused("d"):
            AugmentedDataset(
                find_sources(inputs, tags="t.csv", only="split=train"), Mix("corpus/held")
            )


def test_a_test_file_s_namesake_is_noise_and_its_copy_is_not(start):
    write("noise/b")
    table("t.csv", "file,tags,split / a.wav,piano,train / b.wav,cello,test")
    start("corpus", Mix("noise"), tags="t.csv", only="split=train")
    shutil.copy("corpus/b.wav", "noise")
    with refused("b"):
        start("corpus", Mix("noise"), tags="t.csv", only="split=train")


@pytest.mark.parametrize(
    ("ours", "theirs", "pool"),
    [
        ("data/train", "data/test", "data"),
        ("data/Train", "data/VALID/piano", "data/VALID/piano"),
        ("one/train", "two/test", "two/test"),
        ("one/training_set", "two/noise/eval", "two/noise"),
        ("one/IRMAS-TrainingData", "two/IRMAS-TestingData-Part1/Part1", "two"),
        ("IRMAS-TrainingData", "IRMAS-TestingData-Part1/Part1", "IRMAS-TestingData-Part1/Part1"),
        ("FSD50K.dev_audio", "FSD50K.eval_audio", "FSD50K.eval_audio"),
        ("train piano", "test piano", "test piano"),
    ],
)
def test_a_folder_tells_the_split(start, ours, theirs, pool):
    write(f"{ours}/x", f"{theirs}/y")
    with refused("y"):
        start(ours, Mix(pool))
    start(ours, Mix(ours))


def test_folders_can_be_chosen_and_a_table_s_name_counts(start):
    write("data/train/01", "data/test/y")
    start("data", Mix("data/train"), only="split=train")
    with refused("y"):
        start("data", Mix("data"), only="split=train")
    with refused("y"):
        start(table("train.csv", "file,tags / corpus/a.wav,piano"), Mix("data/test"))


def test_earlier_outputs_keep_their_split(start):
    table("all.csv", "file,usage / corpus/a.wav,train / corpus/b.wav,test")
    write("train/x", "test/y")
    augment("all.csv", Gain(1), "by_column")
    augment("test", Gain(1), "by_folder")
    for pool in "by_column", "by_column/corpus/b/000.wav", "by_folder":
        with refused("000"):
            start("train", Mix(pool))
    start("train", Mix("by_column/corpus/a"))
    with refused("000"):
        start("by_column", Mix("by_column"), only="usage=train")


def test_outputs_made_before_the_split_follow_their_source(start):
    augment("corpus", Gain(1))
    table("all.csv", "file,split / corpus/a.wav,train / corpus/b.wav,test")
    with refused("000"):
        start("all.csv", Mix("out/b"), only="split=train")
    start("all.csv", Mix("out/a"), only="split=train")


def test_another_take_of_a_test_recording_is_test(start):
    write("mic/one_mic", "mic/two_mic", "mix/one_mix", "mix/two_mix")
    table("all.csv", "file,split / mic/one_mic.wav,train / mic/two_mic.wav,test")
    with refused("two_mix"):
        start("all.csv", Mix("mix"), only="split=train")


@pytest.mark.parametrize("link", [os.link, pytest.param(os.symlink, marks=posix_only)])
def test_a_link_to_a_file_hides_nothing(start, here, link):
    table("all.csv", "file,split / corpus/a.wav,train / corpus/b.wav,test")
    Path("noise").mkdir()
    link(here / "corpus/b.wav", "noise/hum.wav")
    with refused("hum"):
        start("all.csv", BackgroundNoise(files="noise"), only="split=train")


@posix_only
def test_a_link_to_a_folder_hides_nothing(start, here):
    write("data/train/x", "data/test/y", "noise/hum")
    Path("noise/more").symlink_to(here / "data/test")
    with refused("y"):
        start("data/train", Mix("noise"))


@pytest.mark.parametrize(
    ("root", "pool"),
    [
        ("home/test", "home/test/noise"),
        ("home/test", "home/test"),
        ("home/test", "noise/train"),
        ("data", "home/dev/noise"),
        ("data", "test_the_noise0"),
        ("data", "Test Pattern"),
    ],
)
def test_a_folder_s_name_is_not_always_a_split(start, root, pool):
    write(f"{root}/songs/x", f"{pool}/y")
    Path("home/test").mkdir(parents=True, exist_ok=True)
    start(f"{root}/songs", Mix(pool))
    start(table(f"{root}/songs/all.csv", "file,split / x.wav,train"), Mix(pool))


def test_noise_may_have_splits_and_trains_of_its_own(start):
    write("noise/train/x", "noise/test/y", "sounds/train/x", "sounds/dog/y", "sounds/rain/z")
    table("all.csv", "file,split / corpus/a.wav,train / corpus/b.wav,test")
    start("all.csv", Mix("noise/train"), only="split=train")
    start("all.csv", Mix("noise/test"), only="split=test")
    start("all.csv", Mix("sounds"), only="split=test")
    start("corpus", Mix("noise"))


@pytest.mark.parametrize(
    ("text", "only"),
    [
        ("set / {},live / {},studio / {},live", []),
        ("fold / {},left / {},right / {},left", []),
        ("category / {},train / {},dog / {},rain", []),
        ("title / {},Night Train / {},Test Pilot / {},Night Train", []),
        ("fold,split / {},1,train / {},2,train / {},3,test", ["split=train"]),
        ("fold / {},1 / {},2 / {},3", ["fold=1", "fold=2"]),
        ("split,new / {},train,train / {},test,train / {},train,test", ["new=train"]),
    ],
)
def test_other_columns_are_not_splits(start, text, only):
    files = ["corpus/a.wav", "corpus/b.wav", "corpus/sub/c.wav"]
    start(table("all.csv", "file," + text.format(*files)), Mix(files[:2]), only=only)


TAKES = {
    "audio_mono-mic/00_BN1_comp_mic": "00_BN1_comp",
    "audio_mono-pickup_mix/00_BN1_comp_mix": "00_BN1_comp",
    "audio_hex/00_BN1_comp_hex_cln": "00_BN1_comp",
    "audio_mono-mic/00_BN1_solo_mic": "00_BN1_solo",
    "pia/[pia][cla]1283__1": "1283",
    "pia/001__[pia][nod][cla]1283__3": "1283",
    "IRMAS-TestingData-Part1/a song-11": "a song",
    "one/01": "one/01",
    "two/01": "two/01",
    "ann/mic/take_mic": "ann/take",
    "ann/mix/take_mix": "ann/take",
    "bob/mic/take_mic": "bob/take",
}


def test_the_manifest_groups_the_files_of_a_performance_in_every_round(here):
    write_corpus(here / "songs", TAKES)
    augment("songs", Gain(1))
    augment("out", Gain(1), "again")
    for out in "out", "again":
        groups = {row["source"].removesuffix(".wav"): row["group"] for row in manifest(here / out)}
        assert groups == TAKES


def test_the_user_s_own_group_is_kept(here):
    shutil.copy("corpus/a.wav", "corpus/a_mix.wav")
    table("all.csv", "file,Group / corpus/a_mix.wav,live / corpus/b.wav,live / corpus/a.wav,")
    augment("all.csv", Gain(1))
    assert list(augment("out", Gain(1), "again").group) == ["a", "live", "live"]
