"""Claim an output folder for a run: one run at a time, and never under other settings."""

import json
import os
import secrets
import shutil
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from muda2.corpus.ledger import HIDDEN, Ledger, manifest_rows
from muda2.corpus.manifest import MANIFEST, RUN_FILE, Row, manifest_bytes
from muda2.errors import InputError, ParameterError

RECIPE_FILE = "recipe.json"
OUR_FILES = (MANIFEST, RECIPE_FILE, RUN_FILE)

Settings = dict[str, Any]


def refuse_inputs_inside(out: Path, inputs: Iterable[Path]) -> None:
    """An output folder is passed over as ours from then on, so it may hold no input."""
    if out.exists() and not out.is_dir():
        raise ParameterError(f"{out}: this is a file; give a folder for the outputs")
    whole = out.resolve()
    for folder, path in {path.parent: path for path in inputs}.items():
        if folder.resolve().is_relative_to(whole):
            raise ParameterError(f"{out}: it holds the input {path}; give the outputs a new folder")


def agreed_settings(out: Path, wanted: Settings) -> Settings:
    """`wanted`, with a seed of None filled in; refused if the folder's outputs have others."""
    stored = _stored(out)
    if "seed" in wanted and wanted["seed"] is None:
        wanted = wanted | {"seed": (stored or {}).get("seed", secrets.randbelow(10**9))}
    if stored is None:
        if foreign := [name for name in OUR_FILES if os.path.lexists(out / name)]:
            raise ParameterError(
                f"{out / foreign[0]}: muda2 did not make this; move it, or give another --out"
            )
    elif stored != wanted and any((out / HIDDEN / "receipts").glob("*.json")):
        key = next(key for key in wanted | stored if stored.get(key) != wanted.get(key))
        is_plain = key in ("command", "seed", "format", "sr", "mono", "audio")
        values = f"{key} {stored.get(key)}, not {wanted.get(key)}"
        raise ParameterError(
            f"{out}: its outputs were made with {values if is_plain else f'different {key}'}; "
            "give another --out, or remove this one"
        )
    return wanted


@contextmanager
def claimed(ledger: Ledger, wanted: Settings, recipe: bytes | None = None) -> Iterator[Settings]:
    """Hold the folder, or one shard of it, and yield the settings that all its outputs share."""
    out = ledger.out
    if not (out / HIDDEN).is_dir():
        agreed_settings(out, wanted)  # A refusal leaves the folder as it was.
    try:
        (out / HIDDEN).mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"{out}: cannot be written: {error.strerror}") from None
    with _folder_lock(out):
        others = [path for path in (out / HIDDEN).glob("staging-*") if _is_in_use(path)]
        if any(
            "staging-all" in (p.name, ledger.staging.name) or p == ledger.staging for p in others
        ):
            raise InputError(f"{out}: another muda2 is writing there; wait for it to end")
        settings = agreed_settings(out, wanted)
        if others and settings != _stored(out):
            raise ParameterError(f"{out}: another shard is running with other settings")
        for abandoned in set((out / HIDDEN).glob("staging-*")) - set(others):
            shutil.rmtree(abandoned, ignore_errors=True)
        ledger.staging.mkdir(exist_ok=True)
        lock = _staging_lock(ledger.staging)
        lock.acquire()
        try:
            ledger.put(out / RUN_FILE, json.dumps(settings, indent=2).encode() + b"\n")
            if recipe is not None:
                ledger.put(out / RECIPE_FILE, recipe)
        except BaseException:
            lock.release()
            raise
    try:
        yield settings
    finally:
        shutil.rmtree(ledger.staging, ignore_errors=True)
        lock.release()


def write_manifest(ledger: Ledger) -> list[Row]:
    """Write the manifest of every finished output in the folder, whichever shard made it."""
    with _folder_lock(ledger.out):
        rows = manifest_rows(filter(ledger.is_whole, ledger.receipts().values()))
        ledger.put(ledger.out / MANIFEST, manifest_bytes(rows))
    return rows


@contextmanager
def manifest_on_failure(ledger: Ledger) -> Iterator[None]:
    """An interrupted run still lists what it finished, if the disk allows."""
    try:
        yield
    except BaseException:
        with suppress(OSError, InputError):
            write_manifest(ledger)
        raise


def _stored(out: Path) -> Settings | None:
    if not (out / RUN_FILE).is_file():
        return None
    with suppress(ValueError):
        if isinstance(stored := json.loads((out / RUN_FILE).read_bytes()), dict):
            return stored
    raise InputError(f"{out / RUN_FILE}: it is damaged; give another --out, or remove this one")


def _folder_lock(out: Path) -> AbstractContextManager:
    try:
        return FileLock(out / HIDDEN / "lock").acquire()
    except (OSError, NotImplementedError) as error:  # Older filelocks raise the second on Lustre.
        raise InputError(f"{out}: cannot be locked ({error}); write to another disk") from error


def _staging_lock(staging: Path) -> FileLock:
    return FileLock(staging.with_name(f"lock-{staging.name}"))


def _is_in_use(staging: Path) -> bool:
    try:
        with _staging_lock(staging).acquire(timeout=0):
            return False
    except Timeout:
        return True
