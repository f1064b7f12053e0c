"""The examples in the manual and in docstrings run, and links lead somewhere."""

import doctest
import importlib
import re
from pathlib import Path

import piano_takes
import pytest
import signals

import muda2
from muda2.corpus.demo import demo_piece
from muda2.labels import RULES

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
WITH_EXAMPLES = [
    p for p in sorted((ROOT / "muda2").rglob("*.py")) if ">>> " in p.read_text("utf-8")
]


@pytest.fixture
def examples_folder(tmp_path, monkeypatch):
    signals.write(tmp_path, "song", demo_piece())
    signals.write_noise(tmp_path / "noise" / "hiss.wav")
    for take in "ab":
        piano_takes.write(tmp_path / "piano", take, seconds=3)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(RULES, "vector", RULES["vector"])


@pytest.mark.parametrize(
    "page", [p for p in PAGES if "```python" in p.read_text("utf-8")], ids=lambda p: p.name
)
def test_the_examples_of_a_page_run(page, examples_folder):
    code = "\n".join(re.findall(r"^```python\n(.*?)^```", page.read_text("utf-8"), re.M | re.S))
    if "torch" in code:
        pytest.importorskip("torch")
    exec(compile(code, page.name, "exec"), {"__name__": "example"})


@pytest.mark.parametrize("path", WITH_EXAMPLES, ids=lambda path: path.name)
def test_the_examples_in_docstrings_hold(path, examples_folder):
    if "study" in path.parts:
        pytest.importorskip("torch")
    module = importlib.import_module(".".join(path.relative_to(ROOT).with_suffix("").parts))
    assert doctest.testmod(module).failed == 0


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(
        r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")
    ):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


def test_the_comparison_names_only_what_exists():
    table = (ROOT / "docs" / "from-muda.md").read_text("utf-8").partition("| audiomentations |")[2]
    ours = re.findall(r"^\| `\w+` \| `(\w+)`", table, re.M)
    assert len(ours) == 42 and set(ours) <= {*muda2.__all__, *muda2.deformers.__all__}
