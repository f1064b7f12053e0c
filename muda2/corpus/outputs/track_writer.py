"""Augment one track: all of its outputs are written, or none."""

import logging
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import jams

from muda2 import __version__
from muda2.core.muda_hooks import MAX_STATES
from muda2.core.recipe import Recipe
from muda2.core.seeding import Run
from muda2.corpus.inputs.source import Source
from muda2.corpus.manifest import Row, drawn_columns
from muda2.corpus.outputs.folder import OutputFolder
from muda2.corpus.outputs.receipts import Receipt, Stamp, stamped_read
from muda2.corpus.outputs.recipe_files import asset_files, pool_folders
from muda2.corpus.outputs.resuming import StoredOutput, assets_in
from muda2.errors import InputError, ParameterError, ReplayError
from muda2.files.audio.reader import is_audio_file
from muda2.files.audio.writer import deepest_subtype
from muda2.files.jams_writer import jams_bytes
from muda2.files.label_files import export_labels
from muda2.files.pairing import is_jams_file
from muda2.jams_io.saving import save
from muda2.labels.track import marks
from muda2.model import LoadOptions, Recording
from muda2.replaying import AssetFinder

log = logging.getLogger("muda2")

# A deformer that counts this many may never end.
MAX_OUTPUTS = MAX_STATES - 1
ASSET_CHANGED = "asset changed"
_FEWEST_DIGITS = 3
# For estimates of disk space. The lossy rates and FLAC's share are typical of music.
_BYTES_PER_SAMPLE = {"PCM_16": 2, "PCM_24": 3, "DOUBLE": 8, "VORBIS": 0.2, "MPEG_LAYER_III": 0.22}
_FLAC_SHARE = 0.6


def checked_count(recipe: Recipe, recording: Recording) -> int:
    if (count := recipe.n_outputs(recording)) > MAX_OUTPUTS:
        raise _too_many()
    return count


def _too_many() -> ParameterError:
    return ParameterError(
        f"the recipe gives more than {MAX_OUTPUTS:,} outputs for one track; lower n_samples, or "
        "use a Union or OneOf in place of a Pipeline"
    )


@dataclass(frozen=True)
class TrackWriter:
    """What is done to every track of a run. A task is a source and its folder among the outputs."""

    recipe: Recipe
    seed: int
    ledger: OutputFolder
    load: LoadOptions
    format: str
    audio: bool
    export: tuple[str, ...]
    on_unknown: str | None
    context: str  # see `Receipt`
    inputs: str  # a digest of where the run's inputs are

    def facts_of(self, source: Source) -> dict[str, Any]:
        """Return what a receipt recalls of a track and its outputs do not depend on."""
        return {"columns": source.columns, "inputs": self.inputs}

    def options_for(self, source: Source) -> Any:
        """All but its files and the run's settings that a track's outputs depend on."""
        layouts = [(file.layout, file.suffix) for file in source.label_files]
        return [layouts, source.tags, source.group, self.export, self.on_unknown]

    def write(self, task: tuple[Source, str]) -> int:
        """Write a track's outputs, and return their number."""
        source, folder = task
        if source.problem:
            raise InputError(source.problem)
        if source.name.encode(errors="replace").decode() != source.name:
            raise InputError("its name is not UTF-8, so a JAMS cannot record it; rename it")
        stamp, recording = self._load(source)
        digits = max(_FEWEST_DIGITS, len(str(checked_count(self.recipe, recording) - 1)))
        rows: list[Row] = []
        with self.ledger.stage(folder) as staged:
            for output in self._outputs(source, recording):
                stem, jam = f"{len(rows):0{digits}}", output.to_jams(self.audio)
                audio = staged / f"{stem}.{self.format}" if self.audio else None
                save(audio, staged / f"{stem}.jams", jam, format=self.format)
                files = exported(jam, self.export)
                for suffix, content in files.items():
                    (staged / f"{stem}{suffix}").write_bytes(content)
                if self.export and not files and not rows:
                    log.warning("%s: none of its labels can be exported so", source.audio)
                rows.append(self._row(source, output, f"{folder}/{stem}"))
            if not rows:
                raise ParameterError("the recipe gives no output for it")
            facts = {"folder": folder} | self.facts_of(source)
            receipt = Receipt(source.name, stamp, rows, facts=facts, context=self.context)
            self.ledger.commit(receipt, staged, folder)
        _report_inherited_faults(source, recording)
        return len(rows)

    def recheck(self, task: tuple[Source, Receipt]) -> Receipt | str | None:
        """Work a finished track out again, rendering only what the draws need.

        Return its renewed receipt if its outputs would be the same, `ASSET_CHANGED` if a file that
        they used is no longer among the recipe's, and otherwise None.
        """
        source, receipt = task
        stamp, recording = self._load(source)
        stored = [StoredOutput.read(self.ledger, receipt, row["jams"]) for row in receipt.rows]
        try:
            for asset in assets_in([s.record["history"][len(recording.history) :] for s in stored]):
                self._assets.find(asset)
        except ReplayError:
            return ASSET_CHANGED
        if checked_count(self.recipe, recording) != len(stored):
            return None
        rows, names = [], set()
        for earlier, output in zip(stored, self._outputs(source, recording), strict=True):
            # Silence may come of a fault that is refused only as it is rendered.
            stem, jam = earlier.name.removesuffix(".jams"), output.to_jams(earlier.is_silent)
            files = {stem + end: content for end, content in exported(jam, self.export).items()}
            if not earlier.matches(jam) or not all(map(earlier.holds, files, files.values())):
                return None
            rows.append(self._row(source, output, stem))
            names |= {earlier.name, *files, *[rows[-1]["audio"]] * self.audio}
        if names != receipt.files.keys():
            return None
        return replace(receipt, stamp=stamp, rows=rows, version=__version__, context=self.context)

    def estimate(self, task: tuple[Source, str]) -> tuple[int, float]:
        """A track's number of outputs and about their bytes, rendering only what the draws need."""
        recording = task[0].load(self.load)
        checked_count(self.recipe, recording)
        subtype = deepest_subtype(self.format, recording.record["sources"][-1].get("subtype"))
        rate = _BYTES_PER_SAMPLE.get(subtype, 4) * (_FLAC_SHARE if self.format == "flac" else 1)
        count, size, label_bytes = 0, 0.0, 0
        for output in self._outputs(task[0], recording):
            if count & (count - 1) == 0:  # Labels are measured at 0, 1, 2, 4, ...
                jam = output.to_jams(audio=False)
                label_bytes = sum(map(len, [jams_bytes(jam), *exported(jam, self.export).values()]))
            count += 1
            size += label_bytes + self.audio * rate * math.prod(output.extent.shape)
        return count, size

    @cached_property
    def _assets(self) -> AssetFinder:
        return AssetFinder([*pool_folders(self.recipe), *asset_files(self.recipe)])

    def _load(self, source: Source) -> tuple[Stamp, Recording]:
        return stamped_read(source.paths, self.options_for(source), lambda: source.load(self.load))

    def _row(self, source: Source, output: Recording, stem: str) -> Row:
        paths = {"audio": f"{stem}.{self.format}", "jams": f"{stem}.jams"}
        tags = _tags(output) if source.tags or "tags" in source.columns else {}
        return {"source": source.group} | paths | tags | drawn_columns(output.history)

    def _outputs(self, source: Source, recording: Recording) -> Iterator[Recording]:
        for index, output in enumerate(
            self.recipe.walk(recording, Run(self.seed, self.on_unknown))
        ):
            if index == MAX_OUTPUTS:
                raise _too_many()
            source.refuse_untrue_tag(recording, output)
            yield output


def _tags(output: Recording) -> Row:
    """The output's own tags, which a mix or a cut may have changed."""
    tracks = [track for track in output.tracks if track.namespace == "tag_open"]
    values = (str(row.value) for track in tracks for row in track.to_annotation())
    return {"tags": ";".join(dict.fromkeys(values))}


def _report_inherited_faults(source: Source, recording: Recording) -> None:
    places = ["its metadata"] if recording.record.get("inherited") else []
    places += [t.namespace for t in recording.tracks if marks(t.header).get("inherited")]
    if places:
        log.warning(
            "%s: faults in %s were carried through as inherited; `muda2 validate` lists them",
            *(source.jams, ", ".join(dict.fromkeys(places))),
        )


def exported(jam: jams.JAMS, kinds: Sequence[str]) -> dict[str, bytes]:
    """The content of each label file, by what follows the stem in its name."""
    files: dict[str, bytes] = {}
    for kind in kinds:
        files = export_labels(jam, kind) | files
    for suffix in files:  # A JAMS from elsewhere may give any text as a suffix.
        name = Path(f"_{suffix}")
        if name.name != f"_{suffix}" or is_jams_file(name) or is_audio_file(name):
            raise InputError(f"{suffix!r:.60} cannot end a label file's name; export as csv")
    return files
