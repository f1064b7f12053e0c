"""Run a history again, and check the result against what was recorded."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import starmap
from os import PathLike
from pathlib import Path
from typing import Any

import jams
import numpy as np

from muda2.arguments import AnyPath, Paths
from muda2.core.recipe import BUILT_IN, find_custom
from muda2.core.step import BaseDeformer, apply_step
from muda2.dsp.identity import TOLERANCE_DB, fingerprint, fingerprints_match, probe, sample_hash
from muda2.errors import ParameterError, ReplayError, naming
from muda2.files.audio.formats import orders_differ, to_vorbis_order, to_wav_order
from muda2.files.audio.writer import encode_audio, encode_together
from muda2.files.identity import same_samples
from muda2.files.pairing import Pairing
from muda2.files.songs import MIXTURE, Song
from muda2.from_muda import translate_entry
from muda2.jams_io import from_jams, to_jams
from muda2.model import Entry, LoadOptions, OutputInfo, Recording, SourceInfo
from muda2.model.audio_loading import attach_window
from muda2.model.history import build_versions
from muda2.model.sources import sample_marks
from muda2.model.stems import Parts
from muda2.replaying.published import Published
from muda2.replaying.search import AssetFinder, SourceFinder
from muda2.replaying.starting_point import find_start, load_source


def replay(
    history: jams.JAMS | AnyPath,
    source: jams.JAMS | AnyPath,
    *,
    assets: Paths | None = None,
    verify: bool = True,
    approximate: bool = False,
) -> jams.JAMS:
    """Rebuild an output, audio and labels, from its history and its source.

    Parameters
    ----------
    history
        An output's JAMS or its path; muda2 or muda may have written it.
    source
        The loaded source, its audio file, or a folder in which to find it. The recorded load
        options are applied. The labels of a loaded source are deformed; otherwise the
        result has the published ones.
    assets
        The folders that now hold the noise and other files that the history used.
    verify
        False applies the history to other audio on purpose.
    approximate
        Draw afresh what a history by muda failed to record, and record that.

    Returns
    -------
    jams.JAMS
        Its ``sandbox.muda.verified`` says which check held: "hash", "fingerprint" (on other builds)
        or None, where there was nothing to check against.

    Examples
    --------
    >>> import muda2
    >>> out = muda2.deformers.TimeWarp().sample(muda2.load_jam_audio("song.jams", "song.wav"))
    >>> muda2.save(None, "labels-only.jams", out)
    >>> replay("labels-only.jams", "song.wav").sandbox.muda.verified
    'hash'
    """
    if not isinstance(source, jams.JAMS | str | PathLike):
        raise ParameterError(
            "source must be a loaded JAMS, or the path of an audio file or a folder, "
            f"not {type(source).__name__}"
        )
    for name, flag in {"verify": verify, "approximate": approximate}.items():
        if not isinstance(flag, int | np.bool_):
            raise ParameterError(f"{name} must be True or False, not {flag!r:.60}")
    published = Published.read(history)
    if isinstance(source, jams.JAMS):
        sources, given = None, from_jams(source)
    else:
        sources = SourceFinder(source)
        audio, source_info = locate_source(sources, published, verify)
        labels = audio.jams if isinstance(audio, Song) else Pairing.beside(audio).find(audio)
        given = load_source(audio, labels, source_info)
    finder, is_loaded = AssetFinder(assets, published.history.paths, sources), sources is None
    recording, verified = rebuild(
        published, given, finder, verify=verify, approximate=approximate, prefers_given=is_loaded
    )
    with naming(published.name):
        jam = to_jams(recording)
    jam.sandbox.muda.verified = verified
    return jam


def locate_source(
    finder: SourceFinder, published: Published, verify: bool
) -> tuple[Path | Song, SourceInfo | None]:
    """Find the file to replay on, and what says how to load it."""
    try:
        return finder.find(published)
    except ReplayError:
        if verify or not published.history.sources:
            raise
    first = published.history.sources[0]  # Other audio is converted as that was, but not cut.
    options = LoadOptions(first.load.sr, first.load.mono)
    return finder.find_by_name(published), replace(first, load=options)


def rebuild(
    published: Published,
    given: Recording,
    assets: AssetFinder,
    *,
    verify: bool = True,
    approximate: bool = False,
    prefers_given: bool = False,
) -> tuple[Recording, str | None]:
    """Replay a history on a loaded source, and say which check held.

    On its own source a history gives the published audio, so the published labels are true of it,
    whatever JAMS lay beside the source. `prefers_given` moves the source's labels instead.
    """
    history = published.history
    with naming(published.name):
        recording, first, source_index = find_start(published, given, verify)
        is_own_source = source_index is not None
        later = () if source_index is None else history.sources[source_index + 1 :]
        # Labels of the first source do not describe an intermediate one.
        given_fit = bool(given.labels) and len(given.history.entries) == first
        takes_published = is_own_source and not (given_fit and prefers_given)
        if takes_published:
            recording = recording.with_labels([])
        for index in range(first, len(history.entries) + 1):
            for source in (source for source in later if source.step == index):
                recording = _pass_through_file(recording, source)
            for entry in history.entries[index : index + 1]:
                recording = _repeat_step(recording, entry, assets, is_own_source, approximate)
        verified = None
        if verify and is_own_source:
            recording, verified = _verify(published, recording)
    if takes_published:
        theirs = published.recording
        recording = replace(recording, labels=theirs.labels, metadata=theirs.metadata)
    inherited = history.inherited if takes_published else recording.history.inherited
    made = replace(recording.history, version=None, inherited=inherited)
    return replace(recording, history=made), verified


def _repeat_step(
    recording: Recording, entry: Entry, assets: AssetFinder, is_own_source: bool, approximate: bool
) -> Recording:
    if entry.stem not in (None, MIXTURE, *recording.stems):
        raise ReplayError(f"it changes the stem {entry.stem!r:.60}, which this source lacks")
    # Stems that took a gain were outside `OnMixture`.
    focused = recording.with_focus(entry.stem if entry.stem_gain is None else None)
    deformer: BaseDeformer
    if entry.by:
        deformer, state, entry = translate_entry(entry, recording.shape, assets.find, approximate)
    else:
        deformer = find_deformer(entry, assets)
        state = assets.resolve(entry.state, deformer.takes_paths_as_text)
        state = deformer.with_input_length(state, focused.shape)
        if not is_own_source and entry.semitones is not None:
            state.pop("tuning", None)  # Other audio has a tuning of its own.
    after = apply_step(focused, deformer, state, entry.on_unknown, may_fuse=entry.fused)
    *earlier, made = after.history.entries
    made = replace(made, name=entry.name, params=entry.params, is_custom=entry.is_custom)
    if entry.by:
        made = replace(made, state=entry.state, by=entry.by, approximate=entry.approximate)
    return replace(after, focus=None, history=replace(after.history, entries=(*earlier, made)))


def find_deformer(entry: Entry, assets: AssetFinder) -> BaseDeformer:
    cls = find_custom(entry.name) if entry.is_custom else BUILT_IN.get(entry.name)
    if cls is None or not issubclass(cls, BaseDeformer):
        raise ReplayError(
            f"it uses the custom deformer {entry.name!r:.60}; first import its module (--plugin)"
        )
    try:
        return cls.from_history(assets.resolve(entry.params, as_text=True))
    except TypeError as error:
        raise ReplayError(f"{entry.name} does not take the recorded parameters: {error}") from None


def _pass_through_file(recording: Recording, source: SourceInfo) -> Recording:
    """Encode and load the audio as it once was saved and loaded, before the later steps."""
    if (saved := source.saved_as) is None:
        raise ReplayError(
            f"its audio was replaced after step {source.step}; replay it from that audio"
        )

    files: Sequence[Any] = source.stems or [source]

    def window_of(parts: Parts) -> Parts:
        names = [file.stem for file in source.stems] or [MIXTURE]
        return {name: source.load.cut(parts[name], sr, source.name) for name in names}

    def is_the_source(parts: Parts) -> bool:
        pairs = zip(files, window_of(parts).values(), strict=True)
        return all(
            same_samples(file, replace(file, hash=sample_hash(y), probe=probe(y)))
            for file, y in pairs
        )

    sr, trips = recording.shape.sr, [y for _, y in _round_trips(recording, saved, saved.version)]
    edited = ReplayError(f"{source.name} was edited after muda2 wrote it; replay from that file")
    if (sr, trips[0][MIXTURE].shape[-1]) != (source.sr, source.n_samples):
        raise edited
    if source.stems and sorted(file.stem for file in source.stems) != sorted(trips[0]):
        raise edited
    parts = next(filter(is_the_source, trips), trips[0])
    window = window_of(parts)
    is_as_saved = saved.version == build_versions() and saved.hash == sample_hash(parts[MIXTURE])
    if is_as_saved and list(map(sample_hash, window.values())) != [file.hash for file in files]:
        raise edited
    loaded = attach_window(recording, window, source, source.load)
    sources = (*recording.history.sources, source)
    return replace(loaded, history=replace(loaded.history, sources=sources))


def _round_trips(
    recording: Recording, saved: OutputInfo, version: Mapping[str, str] | None
) -> Iterator[tuple[Recording, Parts]]:
    """Yield the recording that gives the saved files, and the samples that were read from them.

    There is one such pair, but for surround Ogg, whose channels 0.1.0 stored as they came. Then the
    likeliest is first.
    """
    parts, sr = recording.parts(), recording.shape.sr
    is_surround = saved.format == "ogg" and orders_differ(parts[MIXTURE]) and not recording.stems
    if not (is_surround and version and version.get("muda2") == "0.1.0"):
        encoded = encode_together(parts, sr, saved.format, saved.subtype)
        yield recording, {name: each.samples for name, each in encoded.items()}
    if is_surround:
        reordered = recording.with_audio({MIXTURE: to_wav_order(parts[MIXTURE])}, sr)
        samples = encode_audio(reordered.mixture.y, sr, "ogg").samples
        yield reordered, {MIXTURE: to_vorbis_order(samples)}
        yield reordered, {MIXTURE: samples}


def _verify(published: Published, recording: Recording) -> tuple[Recording, str | None]:
    """Check a result, and return it, as it must be saved, with the check that held."""
    output, n_samples = published.history.output, recording.shape.n_samples
    if output and output.hash and output.fingerprint:
        if output.n_samples != n_samples:
            raise ReplayError(f"it gives {n_samples} samples, not {output.n_samples}")
        results = list(_round_trips(recording, output, published.history.version))
        expected = {MIXTURE: vars(output), **(output.stems or {})}
    elif published.parts is not None:
        results = [(recording, recording.parts())]
        expected = {name: sample_marks(y) for name, y in published.parts.items()}
    else:
        return recording, None
    if results[0][1].keys() != expected.keys():
        raise ReplayError(f"it gives {', '.join(results[0][1])}, not {', '.join(expected):.200}")
    for recording, parts in results:
        if all(sample_hash(y) == expected[name]["hash"] for name, y in parts.items()):
            return recording, "hash"
    if published.has_our_builds:
        raise ReplayError(
            "the result does not match its hash on the same builds: the history was edited"
        )
    recording, parts = results[0]
    levels = ((fingerprint(y), expected[name]["fingerprint"]) for name, y in parts.items())
    if not all(starmap(fingerprints_match, levels)):
        raise ReplayError(
            f"the result matches neither its hash nor, within {TOLERANCE_DB:g} dB, its fingerprint"
        )
    return recording, "fingerprint"
