"""Write into an output folder so that a run can resume, and touches nothing but its own files.

Files are made in a hidden staging folder. When all of a track's are there, its receipt is written
and they are moved into place. A track is done if all the files on its receipt are present, and
only files on a receipt are ever removed.
"""

import json
import os
import shutil
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from muda2.corpus.manifest import MANIFEST, STEM_PREFIX, Row, manifest_bytes, output_column
from muda2.corpus.outputs.receipts import Receipt, content_digest, digest
from muda2.errors import InputError, MudaError, ParameterError
from muda2.files.audio.reader import is_audio_file

HIDDEN = ".muda2"


@dataclass(frozen=True)
class OutputFolder:
    """The folder at `path`, as one shard of a run writes to it."""

    path: Path
    shard: str = "all"

    @property
    def staging(self) -> Path:
        return self.path / HIDDEN / f"staging-{self.shard}"

    def receipts(self) -> dict[str, Receipt]:
        found = map(Receipt.read, (self.path / HIDDEN / "receipts").glob("*.json"))
        return {receipt.name: receipt for receipt in found if receipt}

    def receipt(self, name: str) -> Receipt | None:
        return Receipt.read(self._receipt_path(name))

    def has_files_of(self, receipt: Receipt) -> bool:
        """Tell whether a receipt's files are all there. Labels that were edited still count."""
        for name, size in receipt.files.items():
            try:
                found = os.stat(f"{self.path}/{name}").st_size  # noqa: PTH116
            except OSError:
                return False
            if found != size and (not found or is_audio_file(name)):
                return False
        return True

    def refuse_inputs_inside(self, inputs: Iterable[Path]) -> None:
        """Refuse a folder that holds an input, as later searches would pass over it."""
        out, whole = self.path, self.path.resolve()
        if out.exists() and not out.is_dir():
            raise ParameterError(f"{out}: this is a file; give a folder for the outputs")
        for parent, path in {path.parent: path for path in inputs}.items():
            if parent.resolve().is_relative_to(whole):
                raise ParameterError(
                    f"{out}: it holds the input {path}; give the outputs a new folder"
                )

    def refuse_loss(self, receipt: Receipt, path: Path, first_file: Path) -> None:
        """Refuse to replace outputs that the input at `path` could not make again."""
        if receipt.stamp.is_of_namesake(path, first_file):
            raise InputError(
                f"{path}: {self.path} holds the outputs of another {receipt.name}; give another "
                "--out, or name both inputs in one run into a new folder"
            )
        for name, made in receipt.label_hashes.items():
            file = self.path / name
            if file.is_file() and file.stat().st_size and content_digest([file]) != made:
                raise InputError(
                    f"{file}: it was edited, and would now be made again; move it away or delete it"
                )

    def remove(self, receipt: Receipt) -> None:
        """Remove an input's outputs, and the folders that this leaves empty."""
        for file in receipt.files:
            (self.path / file).unlink(missing_ok=True)
        for folder in {Path(file).parent for file in receipt.files}:
            with suppress(OSError):
                for empty in [folder, *folder.parents][:-1]:
                    (self.path / empty).rmdir()
        self._receipt_path(receipt.name).unlink(missing_ok=True)

    @contextmanager
    def stage(self, subfolder: str) -> Iterator[Path]:
        """Make an empty folder for files that `commit` will move to `subfolder`."""
        if not self.staging.is_dir():
            raise InputError(f"{self.path}: a worker cannot see it; use a folder that all share")
        folder = self.staging / uuid.uuid4().hex
        folder.mkdir()
        _marker(folder).touch()
        try:
            yield folder
        except MudaError as error:
            message = str(error).replace(str(folder), str(self.path / subfolder))
            raise type(error)(message) from error
        finally:
            _marker(folder).unlink(missing_ok=True)
            shutil.rmtree(folder, ignore_errors=True)

    def commit(self, receipt: Receipt, staged: Path, subfolder: str) -> None:
        """Put the staged files in the place of the input's earlier outputs."""
        paths = (path for path in staged.rglob("*") if path.is_file())
        files = {Path(subfolder, path.relative_to(staged)).as_posix(): path for path in paths}
        receipt.files = {name: files[name].stat().st_size for name in sorted(files)}
        receipt.label_hashes = {
            name: content_digest([files[name]]) for name in receipt.files if not is_audio_file(name)
        }
        if not _marker(staged).exists():
            raise InputError(f"{self.path}: its run ended before this was done; run it again")
        if earlier := self.receipt(receipt.name):
            # A JAMS holds its audio's hash, so the labels tell whether the outputs are the same.
            is_same = (earlier.stamp, earlier.label_hashes) == (receipt.stamp, receipt.label_hashes)
            if is_same and self.has_files_of(earlier):
                # A cluster ran the task again, and the run may be counting on its files.
                self.write_receipt(receipt)
                return
            self.remove(earlier)
        if taken := [name for name in files if os.path.lexists(self.path / name)]:
            raise InputError(
                f"{self.path / taken[0]} exists, and this run did not make it; move it away"
            )
        (self.path / subfolder).mkdir(parents=True, exist_ok=True)
        self.write_receipt(receipt)
        _move_contents(staged, self.path / subfolder)

    def write_receipt(self, receipt: Receipt) -> None:
        self.put(self._receipt_path(receipt.name), json.dumps(receipt, default=vars).encode())

    def write_manifest(self) -> list[Row]:
        """Write the manifest of every finished output in the folder, whichever shard made it.

        Each writer leaves a new token, and starts over if another's came while it worked. So the
        last manifest to be written lacks nothing.
        """
        token_file = self.path / HIDDEN / "manifest-token"
        self.put(token_file, token := uuid.uuid4().bytes)
        while True:
            rows = _manifest_rows(filter(self.has_files_of, self.receipts().values()))
            self.put(self.path / MANIFEST, manifest_bytes(rows))
            if token == (token := token_file.read_bytes()):
                return rows

    def put(self, path: Path, content: bytes) -> None:
        """Write through the staging folder, so that a kill leaves no stray file elsewhere."""
        partial = self.staging / uuid.uuid4().hex
        partial.write_bytes(content)
        path.parent.mkdir(exist_ok=True)
        partial.replace(path)

    def _receipt_path(self, name: str) -> Path:
        return self.path / HIDDEN / "receipts" / f"{digest(name)}.json"


def _move_contents(staged: Path, target: Path) -> None:
    """Move what a folder holds, and a folder that is new in one step. A JAMS follows its audio."""
    for path in sorted(
        staged.iterdir(), key=lambda path: not (path.is_dir() or is_audio_file(path))
    ):
        if path.is_dir() and (target / path.name).is_dir():
            _move_contents(path, target / path.name)
        else:
            path.rename(target / path.name)


def _manifest_rows(receipts: Iterable[Receipt]) -> list[Row]:
    """Sort the rows of these receipts, with the user's columns before the drawn parameters."""
    receipts = sorted((r for r in receipts if r.is_listed), key=lambda receipt: receipt.name)
    columns = [
        {output_column(name): cell for name, cell in receipt.facts.get("columns", {}).items()}
        for receipt in receipts
    ]
    made = {name for receipt in receipts for row in receipt.rows for name in row}
    blanks = dict.fromkeys(sorted(name for name in made if name.startswith(STEM_PREFIX)), "")
    blanks |= {name: "" for own in columns for name in own}
    rows = [
        blanks | own | row
        for receipt, own in zip(receipts, columns, strict=True)
        for row in receipt.rows
    ]
    return sorted(rows, key=lambda row: (row["source"], row["jams"]))


def _marker(staged: Path) -> Path:
    """Name the file that shows a staged folder was never removed; saving would make it anew."""
    return staged.with_suffix(".open")
