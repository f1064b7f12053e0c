"""Validate many JAMS files."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from muda2.corpus.inputs.listing import list_jams
from muda2.corpus.workers.runner import Runner
from muda2.errors import ParameterError
from muda2.validation import Finding, Findings, validate

# So few files are checked sooner than a worker starts.
_FEW_FILES = 32
_FEW_RECORDINGS = 4


def validate_files(
    paths: Sequence[Path], runner: Runner, *, against_audio: bool = False, audio: Path | None = None
) -> dict[Path, Findings]:
    """Validate every JAMS of these files and folders, in the order of their names."""
    files = list(list_jams([runner.locate(path) for path in paths]).values())
    if audio is not None and len(files) > 1:
        raise ParameterError(f"--audio is for one JAMS, and there are {len(files)}")
    check = partial(validate, against_audio=against_audio, audio=audio and runner.locate(audio))
    is_small = len(files) <= (_FEW_RECORDINGS if against_audio else _FEW_FILES)
    found = {path: Findings() for path in files}
    for index, findings, error in runner.run(check, files, files, is_small=is_small):
        path = files[index]
        if error:
            findings = [Finding(str(path), None, None, "error", error.removeprefix(f"{path}: "))]
        found[path].extend(findings)
    return found
