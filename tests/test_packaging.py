"""What pyproject.toml declares is what the code needs, and a built wheel holds all of it."""

import ast
import os
import re
import shutil
import subprocess
import sys
import tomllib
import zipfile
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
EXTRAS = PROJECT["optional-dependencies"]
# Where each folder of the repository goes in a wheel.
SHIPPED = {"muda2": "muda2", "data/ir": "muda2/ir", "schemas": "muda2/schemas"}


def files_under(folder):
    paths = (ROOT / folder).rglob("*")
    return [path for path in paths if path.is_file() and "__pycache__" not in path.parts]


def imported_modules(path):
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            yield node.module.partition(".")[0]


def normalized(requirement):
    return re.match(r"[\w-]+", requirement)[0].lower().replace("_", "-")


def test_every_import_is_declared():
    modules = {name for path in (ROOT / "muda2").rglob("*.py") for name in imported_modules(path)}
    providers = packages_distributions()
    imported = {
        normalized(providers.get(name, [name])[0])
        for name in modules - sys.stdlib_module_names - {"muda2"}
    }
    required = set(map(normalized, PROJECT["dependencies"]))
    optional = {normalized(item) for name in EXTRAS.keys() - {"test"} for item in EXTRAS[name]}
    assert not imported - required - optional


def test_the_repository_needs_no_symbolic_links():
    folders = ("muda2", "data", "schemas", "docs", "tests")
    assert not [path for name in folders for path in (ROOT / name).rglob("*") if path.is_symlink()]


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """The folder into which a wheel, built from the sdist, has been unpacked."""
    folder = tmp_path_factory.mktemp("build")
    source = folder / "source"
    for name in SHIPPED:
        shutil.copytree(ROOT / name, source / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    command = [sys.executable, "-m", "build", "--no-isolation", "--outdir", folder, source]
    built = subprocess.run(command, capture_output=True, cwd=source)
    assert built.returncode == 0, built.stdout + built.stderr
    with zipfile.ZipFile(next(folder.glob("*.whl"))) as wheel:
        wheel.extractall(folder / "installed")
    return folder / "installed"


def test_the_wheel_holds_every_module_response_and_schema(installed):
    expected = {
        Path(target, path.relative_to(ROOT / folder))
        for folder, target in SHIPPED.items()
        for path in files_under(folder)
    }
    found = {path.relative_to(installed) for path in files_under(installed / "muda2")}
    assert found == expected, "list each package under [tool.setuptools] in pyproject.toml"


def test_an_installed_wheel_finds_its_responses(installed):
    script = (
        "from muda2.files.assets import bundled_responses\n"
        "assert bundled_responses()['hall'].samefile('muda2/ir/hall.flac')"
    )
    environment = os.environ | {"PYTHONPATH": str(installed)}
    subprocess.run([sys.executable, "-c", script], cwd=installed, env=environment, check=True)
