"""However splits and files are named, test audio is not mixed into training."""

from pathlib import Path

import pytest

import muda2
from muda2.deformers import BackgroundNoise


def augment(files, column="split", cells=("train", "train", "test"), **options):
    """Add `files` as noise to a, b and sub/c, which have these cells in the column."""
    rows = [f"corpus/{n}.wav,{cell}\n" for n, cell in zip(["a", "b", "sub/c"], cells, strict=True)]
    Path("list.csv").write_text("".join([f"file,{column}\n", *rows]), encoding="utf-8")
    recipe = BackgroundNoise(files=files)
    return muda2.augment_corpus("list.csv", recipe, "out", seed=0, workers=0, **options)


def assert_refused(*arguments, **options):
    with pytest.raises(muda2.MudaError, match=r"c\.wav.*would mix"):
        augment(*arguments, **options)
    assert not list(Path().glob("out/**/*.wav"))


@pytest.mark.parametrize("column", ["split", "Split", "subset", "set", "partition", "fold", "FOLD"])
def test_a_split_is_known_by_its_columns_name(here, column):
    assert_refused("corpus/sub/c.wav", column, (1, 1, 2), only=f"{column}=1")


def test_the_letter_case_of_a_cell_makes_no_other_split(here):
    assert len(augment("corpus/b.wav", cells=("train", "Train", "test"), only="split=train")) == 2


def test_a_file_is_known_by_any_path_to_it(here):
    assert_refused("corpus/../corpus/sub/c.wav", only="split=train")


def test_every_file_of_a_list_is_checked(here):
    assert_refused(["corpus/b.wav", "corpus/sub/c.wav"], only="split=train")


def test_augmenting_every_split_at_once_is_no_way_around(here):
    assert_refused("corpus/sub/c.wav")
