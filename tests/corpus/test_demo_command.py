import os
import re
import shlex
import subprocess
import sys

import jams
from typer.testing import CliRunner

from muda2.cli import app


def files_in(folder):
    return {path: path.read_bytes() for path in folder.rglob("*.*") if path.is_file()}


def test_the_demo_needs_no_extra_and_no_program_and_can_be_run_again(tmp_path):
    code = "import sys; sys.modules.update(matplotlib=None, jinja2=None)\n"
    code += "from muda2.cli import main; main()"
    first = subprocess.run(
        [sys.executable, "-c", code, "demo", tmp_path],
        env=os.environ | {"PATH": ""},
        capture_output=True,
        text=True,
    )
    assert first.returncode == 0, first.stderr
    rows = [re.split(r"\s{2,}", line) for line in first.stdout.splitlines()]
    assert ["source", "C:major", "C:maj A:min F:maj", "100", "79", "0.600 s"] in rows
    assert [
        "000",
        "down 2 semitones",
        "Bb:major",
        "Bb:maj G:min Eb:maj",
        "100",
        "77",
        "0.600 s",
    ] in rows
    assert ["003", "25% faster", "C:major", "C:maj A:min F:maj", "125", "79", "0.480 s"] in rows
    assert ["009", "1 s of silence", "C:major", "N C:maj A:min", "100", "79", "1.600 s"] in rows
    variants = list((tmp_path / "variants").rglob("*.wav"))
    assert len(variants) == 12
    assert all(jams.load(str(path.with_suffix(".jams"))).validate() for path in variants)

    written = files_in(tmp_path)
    assert CliRunner().invoke(app, ["demo", str(tmp_path)]).stdout == first.stdout
    assert files_in(tmp_path) == written


def test_what_it_suggests_works_as_printed(tmp_path):
    printed = CliRunner().invoke(app, ["demo", str(tmp_path / "it's a demo")]).stdout
    commands = re.findall(r"^  muda2 (.*)", printed, re.MULTILINE)
    assert len(commands) == 3
    for command in commands:
        result = CliRunner().invoke(app, shlex.split(command))
        assert result.exit_code == 0, result.output
        assert "not found" not in result.output


def test_a_file_is_not_written_over(tmp_path):
    (tmp_path / "mine").write_text("mine")
    assert CliRunner().invoke(app, ["demo", str(tmp_path / "mine")]).exit_code == 2
    assert (tmp_path / "mine").read_text() == "mine"
