import pytest
from corpora import RECIPE, write_corpus


@pytest.fixture
def here(tmp_path, monkeypatch):
    """A working folder with `corpus/` (a, b and sub/c, each with a JAMS) and `recipe.yaml`."""
    monkeypatch.chdir(tmp_path)
    write_corpus(tmp_path / "corpus")
    (tmp_path / "recipe.yaml").write_text(RECIPE)
    return tmp_path
