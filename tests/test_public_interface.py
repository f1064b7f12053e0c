"""What editors, type checkers and newcomers see of the library."""

import inspect
import re
import subprocess
import sys
from pathlib import Path

import pytest

import muda2
import muda2.training

ROOT = Path(__file__).parent.parent
PUBLIC = {name: getattr(muda2, name) for name in muda2.__all__} | {
    name: getattr(muda2.training, name) for name in muda2.training.__all__
}
DOCUMENTED = {
    name: thing
    for name, thing in PUBLIC.items()
    if inspect.isfunction(thing) or (inspect.isclass(thing) and not issubclass(thing, Exception))
}
MISTAKES = [
    "PitchShift(n_semitone=1)",
    "PitchShift(n_semitones='up')",
    "PitchShift(1, 'vocoder')",
    "RandomPitchShift(n_semitones=1)",
    "Mix()",
    "muda2.augment_corpus('in', 'all-keys', 'out', worker=2)",
    "muda2.augment([0.0], 8000, PitchShift(), chord=[])",
]


@pytest.mark.parametrize("name", DOCUMENTED)
def test_a_public_name_has_an_example_and_describes_its_parameters(name):
    text = inspect.getdoc(DOCUMENTED[name])
    assert "Examples\n--------\n>>> " in text
    if inspect.isfunction(DOCUMENTED[name]):
        described = text.partition("Parameters\n----------\n")[2]
        names = re.findall(r"\w+", " ".join(re.findall(r"^\S.*(?=\n    )", described, re.M)))
        assert set(inspect.signature(DOCUMENTED[name]).parameters) <= set(names)


def test_plain_arrays_never_import_jams():
    program = """
import sys, numpy, muda2
from muda2.deformers import PitchShift
out = muda2.augment(numpy.zeros(8000), 8000, PitchShift(2), chords=[(0, 1, "C")], key="A minor")
assert out.labels == {"chords": [(0, 1, "D")], "key": "B:minor"}, out.labels
assert "jams" not in sys.modules and "pandas" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", program], check=True)


def test_mypy_accepts_the_examples_and_rejects_wrong_parameters(tmp_path):
    api = pytest.importorskip("mypy.api")
    for page in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]:
        if code := re.findall(r"^```python\n(.*?)^```", page.read_text("utf-8"), re.M | re.S):
            (tmp_path / f"{page.stem.replace('-', '_')}_page.py").write_text("".join(code), "utf-8")
    defaults = [
        f"{name}({', '.join(_by_keyword(cls))})"
        for name in muda2.deformers.__all__
        if inspect.isclass(cls := getattr(muda2.deformers, name))
        and issubclass(cls, muda2.Deformer)
    ]
    start = "import muda2; from muda2 import *; from muda2.deformers import *\n"
    (tmp_path / "defaults.py").write_text(start + "\n".join(defaults), "utf-8")
    (tmp_path / "mistakes.py").write_text(start + "\n".join(MISTAKES), "utf-8")
    (tmp_path / "mypy.ini").write_text(f"[mypy]\nmypy_path = {ROOT}\nignore_missing_imports = True")
    options = [
        "--follow-imports=silent",
        "--check-untyped-defs",
        f"--cache-dir={ROOT / '.mypy_cache/examples'}",
    ]
    files = [*tmp_path.glob("*.py"), *(ROOT / "docs" / "examples").rglob("*.py")]
    report = api.run([f"--config-file={tmp_path / 'mypy.ini'}", *options, *map(str, files)])[0]
    errors = re.findall(r"(\w+\.py):(\d+): error: (.*)", report)
    ours = [f'"{name}"' for name in [*PUBLIC, *muda2.deformers.__all__]]
    # The scripts are not typed throughout, so only their calls of our own names count.
    counted = [
        (file, line)
        for file, line, text in errors
        if (tmp_path / file).exists()
        or any(f"{to} {name}" in text for to in ("to", "for") for name in ours)
    ]
    assert set(counted) == {("mistakes.py", str(n + 2)) for n in range(len(MISTAKES))}, report
    assert "name-defined" not in report


def _by_keyword(cls):
    """Every parameter of the signature that Python sees, with its default."""
    required = {"files": "noise/", "duration": 1}
    for name, parameter in inspect.signature(cls).parameters.items():
        is_required = parameter.default is parameter.empty
        yield f"{name}={required[name] if is_required else parameter.default!r}"
