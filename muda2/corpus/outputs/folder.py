"""What an output folder holds of ours, so that a run can resume and touches nothing else.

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

from muda2.corpus.manifest import Row, is_inside, output_column
from muda2.corpus.outputs.receipts import Receipt, Stamp, _content, digest
from muda2.errors import InputError, MudaError
from muda2.files.audio.reader import is_audio_file

HIDDEN = ".muda2"


@dataclass(frozen=True)
class OutputFolder:
    out: Path
    shard: str = "all"

    @property
    def staging(self) -> Path:
        return self.out / HIDDEN / f"staging-{self.shard}"

    def receipts(self) -> dict[str, Receipt]:
        found = map(_read, (self.out / HIDDEN / "receipts").glob("*.json"))
        return {receipt.name: receipt for receipt in found if receipt}

    def is_whole(self, receipt: Receipt) -> bool:
        """Whether its files are all there. Labels that the user has corrected still count."""
        for name, size in receipt.files.items():
            try:
                found = os.stat(f"{self.out}/{name}").st_size  # noqa: PTH116
            except OSError:
                return False
            if found != size and (not found or is_audio_file(name)):
                return False
        return True

    def refuse_loss(self, receipt: Receipt, path: Path) -> None:
        """Before outputs make way for those of `path`: refuse if it could not make them again."""
        if receipt.stamp.is_of_namesake(path):
            raise InputError(
                f"{path}: {self.out} holds the outputs of another {receipt.name}; give another "
                "--out, or name both inputs in one run into a new folder"
            )
        for name, made in receipt.label_hashes.items():
            file = self.out / name
            if file.is_file() and file.stat().st_size and _content([file], None) != made:
                raise InputError(
                    f"{file}: it was edited, and would now be made again; move it away or delete it"
                )

    def remove(self, name: str) -> None:
        """Remove an input's outputs, and the folders that this leaves empty."""
        receipt = _read(self._path(name))
        if receipt is None:
            return
        for file in receipt.files:
            (self.out / file).unlink(missing_ok=True)
        for folder in {Path(file).parent for file in receipt.files}:
            with suppress(OSError):
                for empty in [folder, *folder.parents][:-1]:
                    (self.out / empty).rmdir()
        self._path(name).unlink(missing_ok=True)

    @contextmanager
    def stage(self, final_folder: str) -> Iterator[Path]:
        """An empty folder for files that `commit` will move to `final_folder`."""
        if not self.staging.is_dir():
            raise InputError(f"{self.out}: a worker cannot see it; use a folder that all share")
        folder = self.staging / uuid.uuid4().hex
        folder.mkdir()
        _mark(folder).touch()
        try:
            yield folder
        except MudaError as error:
            message = str(error).replace(str(folder), str(self.out / final_folder))
            raise type(error)(message) from error
        finally:
            _mark(folder).unlink(missing_ok=True)
            shutil.rmtree(folder, ignore_errors=True)

    def commit(self, receipt: Receipt, staged: Path, final_folder: str) -> None:
        """Put the staged files in the place of the input's earlier outputs."""
        # Audio first, so that a JAMS never lies there without it.
        paths = sorted(staged.iterdir(), key=lambda path: not is_audio_file(path))
        names = [Path(final_folder, path.name).as_posix() for path in paths]
        receipt.files = dict(sorted(zip(names, (p.stat().st_size for p in paths), strict=True)))
        receipt.label_hashes = {
            name: _content([path], None)
            for name, path in zip(names, paths, strict=True)
            if not is_audio_file(path)
        }
        if not _mark(staged).exists():
            raise InputError(f"{self.out}: its run ended before this was done; run it again")
        earlier = _read(self._path(receipt.name))
        if earlier and earlier.is_repeated_by(receipt) and self.is_whole(earlier):
            # A cluster ran the task again, and the run may be counting on its files.
            self.write(receipt)
            return
        self.remove(receipt.name)
        if taken := [name for name in names if os.path.lexists(self.out / name)]:
            raise InputError(
                f"{self.out / taken[0]} exists, and this run did not make it; move it away"
            )
        (self.out / final_folder).mkdir(parents=True, exist_ok=True)
        self.write(receipt)
        for path, name in zip(paths, names, strict=True):
            path.rename(self.out / name)

    def write(self, receipt: Receipt) -> None:
        fields = vars(receipt) | {"stamp": vars(receipt.stamp)}
        self.put(self._path(receipt.name), json.dumps(fields).encode())

    def put(self, path: Path, content: bytes) -> None:
        """Write through the staging folder, so that a kill leaves no stray file elsewhere."""
        partial = self.staging / uuid.uuid4().hex
        partial.write_bytes(content)
        path.parent.mkdir(exist_ok=True)
        partial.replace(path)

    def _path(self, name: str) -> Path:
        return self.out / HIDDEN / "receipts" / f"{digest(name)}.json"


def manifest_rows(receipts: Iterable[Receipt]) -> list[Row]:
    """The rows of these receipts, with the user's columns before the drawn parameters."""
    receipts = sorted((r for r in receipts if r.is_listed), key=lambda receipt: receipt.name)
    columns = [
        {output_column(name): cell for name, cell in receipt.facts.get("columns", {}).items()}
        for receipt in receipts
    ]
    blanks = {name: "" for own in columns for name in own}
    rows = [
        blanks | own | row
        for receipt, own in zip(receipts, columns, strict=True)
        for row in receipt.rows
    ]
    return sorted(rows, key=lambda row: (row["source"], row["jams"]))


def _mark(staged: Path) -> Path:
    """Shows that a staged folder has lost nothing. Saving would make a removed folder anew."""
    return staged.with_suffix(".open")


def _read(path: Path) -> Receipt | None:
    try:
        fields = json.loads(path.read_bytes())
        receipt = Receipt(**{"version": ""} | fields | {"stamp": Stamp(**fields["stamp"])})
    except FileNotFoundError:
        return None
    except (ValueError, TypeError, KeyError):
        receipt = None
    if receipt is None or not all(map(is_inside, receipt.files)):
        raise InputError(f"{path}: this record of earlier outputs is damaged; remove it")
    return receipt
