"""Augment one track into the output folder: all of its outputs are written, or none."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from muda2.core.muda_hooks import MAX_STATES
from muda2.core.recipe import Recipe
from muda2.core.seeding import DrawOptions
from muda2.corpus.inputs.song_pools import SongPools
from muda2.corpus.inputs.source import Source
from muda2.corpus.manifest import Row, drawn_columns, stem_columns
from muda2.corpus.outputs.folder import OutputFolder
from muda2.corpus.outputs.receipts import Receipt, Stamp, digest, read_and_stamp
from muda2.corpus.outputs.recipe_files import asset_files, pool_folders
from muda2.corpus.outputs.settings import Settings
from muda2.errors import InputError, ParameterError
from muda2.files.audio.reader import is_audio_file
from muda2.files.audio.writer import deepest_subtype
from muda2.files.label_files import export_tables
from muda2.files.pairing import is_jams_file
from muda2.files.songs import MIXTURE
from muda2.jams_io.convert import recording_document
from muda2.jams_io.saving import save_recording
from muda2.jams_io.writer import encode_document
from muda2.labels import LabelTable
from muda2.model import LoadOptions, Recording
from muda2.replaying import AssetFinder

log = logging.getLogger("muda2")

# A deformer that counts this many may never end.
MAX_OUTPUTS = MAX_STATES - 1
_FEWEST_DIGITS = 3
# For estimates of disk space. The lossy rates and FLAC's share are typical of music.
_BYTES_PER_SAMPLE = {"PCM_16": 2, "PCM_24": 3, "DOUBLE": 8, "VORBIS": 0.2, "MPEG_LAYER_III": 0.22}
_FLAC_SHARE = 0.6


@dataclass(frozen=True)
class TrackWriter:
    """What is done to every track of a run. A task is a source and its outputs' subfolder."""

    recipe: Recipe
    folder: OutputFolder
    settings: Settings  # the seed, the format and all else that a folder's outputs share
    load: LoadOptions
    export: tuple[str, ...]
    on_unknown: str | None
    assets_status: str  # see `AssetStamp`
    pools: SongPools
    songs_status: dict[str, str]  # by a track's name: a digest of the songs that it may draw
    inputs: str  # a digest of where the run's inputs are

    def write(self, task: tuple[Source, str]) -> tuple[int, float]:
        """Write a track's outputs, and return their number and their bytes."""
        source, subfolder = task
        if source.problem:
            raise InputError(source.problem)
        if source.name.encode(errors="replace").decode() != source.name:
            raise InputError("its name is not UTF-8, so a JAMS cannot record it; rename it")
        stamp, recording = self.load_and_stamp(source)
        digits = max(_FEWEST_DIGITS, len(str(self.count_outputs(recording) - 1)))
        rows: list[Row] = []
        others: set[str] = set()
        with self.folder.stage(subfolder) as staged:
            for output in self.iter_outputs(source, recording):
                base = f"{len(rows):0{digits}}" + (f"/{MIXTURE}" if output.stems else "")
                paths = {key: staged / name for key, name in self.file_names(output, base).items()}
                audio = paths["audio"] if self.settings["audio"] else None
                save_recording(audio, paths["jams"], output, format=self.settings["format"])
                label_files = self.label_files(output, base)
                for name, content in label_files.items():
                    (staged / name).write_bytes(content)
                if self.export and not label_files and not rows:
                    log.warning("%s: none of its labels can be exported so", source.audio)
                rows.append(self.manifest_row(source, output, f"{subfolder}/{base}"))
                others |= self.pools.names_of(output.history.paths) - {source.name}
            if not rows:
                raise ParameterError("the recipe gives no output for it")
            facts = {"folder": subfolder} | self.facts_of(source)
            facts |= {"remixed_with": sorted(others)} if others else {}
            receipt = Receipt(source.name, stamp, rows, facts=facts)
            receipt.context = self.context_for(receipt)
            self.folder.commit(receipt, staged, subfolder)
        _report_inherited_faults(source, recording)
        return len(rows), sum(receipt.files.values())

    def estimate(self, task: tuple[Source, str]) -> tuple[int, float]:
        """Count a track's outputs and estimate their bytes, rendering only what the draws need."""
        recording = self._load(task[0])
        self.count_outputs(recording)
        format, has_audio = self.settings["format"], self.settings["audio"]
        subtype = deepest_subtype(format, recording.history.sources[-1].subtype)
        rate = _BYTES_PER_SAMPLE.get(subtype, 4) * (_FLAC_SHARE if format == "flac" else 1)
        count, size, label_bytes = 0, 0.0, 0
        for output in self.iter_outputs(task[0], recording):
            if count & (count - 1) == 0:  # Labels are measured at 0, 1, 2, 4, ...
                jams = encode_jams(output, replace(output.history, paths=()).to_json())
                label_bytes = sum(map(len, [jams, *self.label_files(output, "").values()]))
            count += 1
            n_samples = (1 + len(output.stems)) * output.shape.channels * output.shape.n_samples
            size += label_bytes + has_audio * rate * n_samples
        return count, size

    def load_and_stamp(self, source: Source) -> tuple[Stamp, Recording]:
        options = self.options_for(source)
        return read_and_stamp(source.place, source.paths, options, lambda: self._load(source))

    def _load(self, source: Source) -> Recording:
        return replace(source.load(self.load), corpus=self.pools.pool_of(source))

    def count_outputs(self, recording: Recording) -> int:
        """Count a track's outputs, and refuse too many."""
        refuse_too_many(count := self.recipe.n_outputs(recording))
        return count

    def iter_outputs(self, source: Source, recording: Recording) -> Iterator[Recording]:
        options = DrawOptions(self.settings["seed"], self.on_unknown)
        for count, output in enumerate(self.recipe.iter_outputs(recording, options), 1):
            refuse_too_many(count)
            source.refuse_untrue_tag(recording, output)
            yield output

    def file_names(self, output: Recording, base: str) -> dict[str, str]:
        """Name an output's files, by the manifest's column for each."""
        audio = f"{base}.{self.settings['format']}"
        return {"audio": audio, "jams": f"{base}.jams"} | stem_columns(audio, output.stems)

    def label_files(self, output: Recording, base: str) -> dict[str, bytes]:
        """Encode the label files that `export` asks for, by their names."""
        files = encode_label_files(output.labels, output.shape.duration, self.export)
        return {base + suffix: content for suffix, content in files.items()}

    def manifest_row(self, source: Source, output: Recording, base: str) -> Row:
        row: Row = {"source": source.group} | self.file_names(output, base)
        if source.tags or "tags" in source.columns:  # A mix or a cut may have changed them.
            tags = (tag for t in output.labels if t.namespace == "tag_open" for tag in t.values)
            row["tags"] = ";".join(dict.fromkeys(map(str, tags)))
        return row | drawn_columns(output.history)

    def options_for(self, source: Source) -> Any:
        """List what a track's outputs depend on, besides its files and the run's settings."""
        layouts = [(file.layout, file.suffix) for file in source.label_files]
        options = [layouts, source.tags, source.group, self.export, self.on_unknown]
        return [*options, source.stem_of_each_file()] if source.song else options

    def context_for(self, receipt: Receipt) -> str:
        return digest([self.settings, self.assets_status + self.songs_status.get(receipt.name, "")])

    def facts_of(self, source: Source) -> dict[str, Any]:
        """Give what a track's receipt keeps, though its outputs do not depend on it."""
        return {"columns": source.columns, "inputs": self.inputs}

    @cached_property
    def assets(self) -> AssetFinder:
        return AssetFinder([*pool_folders(self.recipe), *asset_files(self.recipe)])


def encode_jams(recording: Recording, history: dict[str, Any], compress: bool = False) -> bytes:
    """Encode a recording's labels as a JAMS file that has `history` at ``sandbox.muda``."""
    document = recording_document(recording)
    document["sandbox"] = document["sandbox"] | {"muda": history}
    return encode_document(document, compress)


def encode_label_files(
    tables: Sequence[LabelTable], duration: float | None, kinds: Sequence[str]
) -> dict[str, bytes]:
    """Encode labels as files of these kinds, by the suffix of each file's name."""
    files: dict[str, bytes] = {}
    for kind in kinds:
        files = export_tables(tables, duration, kind) | files
    for suffix in files:  # A JAMS from elsewhere may give any text as a suffix.
        name = Path(f"_{suffix}")
        if name.name != f"_{suffix}" or is_jams_file(name) or is_audio_file(name):
            raise InputError(f"{suffix!r:.60} cannot end a label file's name; export as csv")
    return files


def refuse_too_many(n_outputs: int) -> None:
    if n_outputs > MAX_OUTPUTS:
        raise ParameterError(
            f"the recipe gives more than {MAX_OUTPUTS:,} outputs for one track; lower n_samples, "
            "or use a Union or OneOf in place of a Pipeline"
        )


def _report_inherited_faults(source: Source, recording: Recording) -> None:
    places = ["its metadata"] if recording.history.inherited else []
    places += [table.namespace for table in recording.labels if table.marks.get("inherited")]
    if places:
        log.warning(
            "%s: faults in %s were carried through as inherited; `muda2 validate` lists them",
            *(source.jams, ", ".join(dict.fromkeys(places))),
        )
