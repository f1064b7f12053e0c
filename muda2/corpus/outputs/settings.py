"""Keep an output folder to one run at a time, and to the settings that it was begun with.

A lock only keeps the same work from being done twice. On some clusters locks do not reach from one
node to another, so shards share the seed and the manifest without them.
"""

import json
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from muda2 import __version__
from muda2.corpus.manifest import MANIFEST, RUN_FILE
from muda2.corpus.outputs.folder import HIDDEN, OutputFolder
from muda2.errors import InputError, ParameterError

RECIPE_FILE = "recipe.json"
OUR_FILES = (MANIFEST, RECIPE_FILE, RUN_FILE)
ASSETS_SETTING = "noise or other assets"
# Another run holds a lock for a moment to see whether it is free.
_LOCK_WAIT_S = 1

type Settings = dict[str, Any]


def check_settings(out: Path, wanted: Settings) -> Settings:
    """Fill in a seed of None, and refuse settings that differ from those of earlier outputs."""
    # Looked for first, as another shard may be starting, and writes the settings before the rest.
    present = [name for name in OUR_FILES if os.path.lexists(out / name)]
    stored = _read_settings(out)
    if "seed" in wanted and wanted["seed"] is None:
        wanted = wanted | {"seed": (stored or {}).get("seed", secrets.randbelow(10**9))}
    if stored is None and present:
        raise ParameterError(
            f"{out / present[0]}: muda2 did not make this; move it, or give another --out"
        )
    if stored is None or stored == wanted:
        return wanted
    versions = {receipt.version for receipt in OutputFolder(out).receipts().values()}
    for key in wanted | stored if versions else ():
        # Versions differ in which files a pool holds, so their tracks are checked one by one.
        if stored.get(key) != wanted.get(key) and (
            key != ASSETS_SETTING or __version__ in versions
        ):
            is_plain = key in ("command", "seed", "format", "sr", "mono", "audio", "stems")
            values = f"{key} {stored.get(key, False)}, not {wanted.get(key, False)}"
            raise settings_error(out, values if is_plain else f"different {key}")
    return wanted


def settings_error(out: Path, difference: str) -> ParameterError:
    return ParameterError(
        f"{out}: its outputs were made with {difference}; give another --out, or remove this one"
    )


@contextmanager
def claim_folder(
    folder: OutputFolder, wanted: Settings, recipe: bytes | None = None
) -> Iterator[Settings]:
    """Lock the folder, or one shard of it, and yield the settings that all its outputs share.

    If the block is interrupted, the manifest of what was finished is written.
    """
    out, staging = folder.path, folder.staging
    if not (out / HIDDEN).is_dir():
        check_settings(out, wanted)  # A refusal leaves the folder as it was.
    try:
        (out / HIDDEN).mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"{out}: cannot be written: {error.strerror}") from None
    with _lock(staging), ExitStack() as stack:
        shutil.rmtree(staging, ignore_errors=True)
        staging.mkdir(exist_ok=True)
        stack.callback(shutil.rmtree, staging, ignore_errors=True)
        shards = sorted(set((out / HIDDEN).glob("staging-*")) - {staging})
        unsharded = OutputFolder(out).staging
        if staging == unsharded:
            while shards:  # Whatever they left is cleared, unless they still run.
                with _lock(shard := shards.pop(0)):
                    shutil.rmtree(shard, ignore_errors=True)
        elif unsharded in shards:
            with _lock(unsharded):
                shards.remove(unsharded)
        settings = _store_settings(folder, wanted, recipe, shards)
        try:
            yield settings
        except BaseException:
            with suppress(OSError, InputError):
                folder.write_manifest()
            raise


def _read_settings(out: Path) -> Settings | None:
    if not (out / RUN_FILE).is_file():
        return None
    with suppress(ValueError):
        if isinstance(stored := json.loads((out / RUN_FILE).read_bytes()), dict):
            return stored
    raise InputError(f"{out / RUN_FILE}: it is damaged; give another --out, or remove this one")


def _store_settings(
    folder: OutputFolder, wanted: Settings, recipe: bytes | None, shards: list[Path]
) -> Settings:
    """Agree the settings with the folder and with the other shards, and store them."""
    out, stored = folder.path, _read_settings(folder.path)
    if stored is None and wanted.get("seed", 0) is None:
        wanted = wanted | {"seed": _first_seed(folder)}
    settings = check_settings(out, wanted)
    # Assets may differ by version alone; each receipt says which its track was made with.
    if shards and stored and stored | {ASSETS_SETTING: ""} != settings | {ASSETS_SETTING: ""}:
        raise ParameterError(
            f"{out}: another shard is running with other settings; if it was killed, delete "
            f"{shards[0]}"
        )
    folder.put(out / RUN_FILE, json.dumps(settings, indent=2).encode() + b"\n")
    if recipe is not None:
        folder.put(out / RECIPE_FILE, recipe)
    return settings


def _first_seed(folder: OutputFolder) -> int:
    """Propose a seed, and return the first that any shard proposed."""
    proposal, first = folder.staging / "seed", folder.path / HIDDEN / "seed"
    proposal.mkdir()
    (proposal / "value").write_bytes(b"%d" % secrets.randbelow(10**9))
    with suppress(OSError):  # No system renames a folder over one that holds a file.
        proposal.rename(first)
    return int((first / "value").read_bytes())


def _lock(staging: Path) -> AbstractContextManager:
    """Lock a staging folder. Where the disk has no locks, the lock is a file that a kill leaves."""
    out, path = staging.parent.parent, staging.with_name(f"lock-{staging.name}")
    try:
        return FileLock(path).acquire(timeout=_LOCK_WAIT_S)
    except Timeout:
        raise InputError(
            f"{out}: another muda2 is writing there; wait for it to end or, if it was killed, "
            f"delete {path}"
        ) from None
    except OSError as error:
        raise InputError(f"{out}: cannot be locked ({error}); write to another disk") from error
