"""Run a history again, and check the result against what was recorded."""

from collections.abc import Iterator
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import jams
import numpy as np

from muda2.core.loading import LoadOptions, get_audio, with_decoded
from muda2.core.recipe import BUILT_IN, CUSTOM
from muda2.core.record import Record, builds, stored_record
from muda2.core.recording import Recording
from muda2.core.step import step
from muda2.core.transformer import BaseTransformer
from muda2.dsp import Samples
from muda2.dsp.identity import TOLERANCE_DB, fingerprint, fingerprints_match, probe, sample_hash
from muda2.errors import ParameterError, ReplayError, naming
from muda2.files.assets import same_samples
from muda2.files.audio_writer import encode_audio
from muda2.files.channel_order import orders_differ, to_vorbis_order, to_wav_order
from muda2.files.pairing import Pairing
from muda2.from_muda import translated_entry
from muda2.labels.bulk import copied
from muda2.replaying.finding import AssetFinder, Places, SourceFinder, checked_places
from muda2.replaying.published import Published
from muda2.replaying.starting import load_source, start_of


def replay(
    history: jams.JAMS | str | PathLike[str],
    source: jams.JAMS | str | PathLike[str],
    *,
    assets: Places | None = None,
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
    """
    if not isinstance(source, jams.JAMS | Recording | str | PathLike):
        raise ParameterError(
            "source must be a loaded JAMS, or the path of an audio file or a folder, "
            f"not {type(source).__name__}"
        )
    for name, flag in {"verify": verify, "approximate": approximate}.items():
        if not isinstance(flag, int | np.bool_):
            raise ParameterError(f"{name} must be True or False, not {flag!r:.60}")
    finder = AssetFinder(None if assets is None else checked_places(assets, "assets"))
    published = Published.read(history)
    if isinstance(source, str | PathLike):
        path, record = locate_source(SourceFinder(source), published, verify)
        given = load_source(path, Pairing.beside(path).find(path), record)
    else:
        given = Recording.of(source)
    return rebuild(
        published,
        given,
        finder,
        verify=verify,
        approximate=approximate,
        moves_given_labels=isinstance(source, jams.JAMS),
    )


def locate_source(
    finder: SourceFinder, published: Published, verify: bool
) -> tuple[Path, Record | None]:
    """The file to replay on, and the record that says how to load it."""
    try:
        return finder.find(published)
    except ReplayError:
        if verify or not published.sources:
            raise
    converted = {
        key: value for key, value in published.sources[0]["load"].items() if key in ("sr", "mono")
    }
    return finder.named_for(published), {"load": converted}


def rebuild(
    published: Published,
    given: Recording,
    assets: AssetFinder,
    *,
    verify: bool = True,
    approximate: bool = False,
    moves_given_labels: bool = False,
) -> jams.JAMS:
    """`replay`, for a caller who has read the history and loaded the source.

    On its own source a history gives the published audio, so the published labels are true of it,
    whatever JAMS lay beside the source. `moves_given_labels` prefers the source's to them.
    """
    with naming(published.name):
        recording, first, source_index = start_of(published, given, verify)
        is_own_source = source_index is not None
        later = [] if source_index is None else published.sources[source_index + 1 :]
        # Labels of the first source do not describe an intermediate one.
        fits_given = bool(given.tracks) and len(given.history) == first
        is_wanted = moves_given_labels or not published.jam.annotations
        takes_published = is_own_source and not (fits_given and is_wanted)
        if takes_published:
            recording = replace(recording, tracks=[])
        for index in range(first, len(published.history) + 1):
            for source in (source for source in later if source["step"] == index):
                recording = _saved_and_loaded(recording, source)
            for entry in published.history[index : index + 1]:
                recording = _repeated(recording, entry, assets, is_own_source, approximate)
        verified = None
        if verify and is_own_source:
            recording, verified = _verified(published, recording)
        if takes_published:
            theirs = Recording.of_labels(published.jam)
            recording = replace(recording, shell=theirs.shell, tracks=theirs.tracks)
        jam = replace(recording, record=recording.record | {"version": builds()}).to_jams()
    jam.sandbox.muda.verified = verified
    return jam


def _repeated(
    recording: Recording,
    entry: dict[str, Any],
    assets: AssetFinder,
    is_own_source: bool,
    approximate: bool,
) -> Recording:
    deformer: BaseTransformer
    if "by" in entry:
        deformer, state, entry = translated_entry(entry, recording.extent, assets.find, approximate)
    else:
        deformer = _deformer(entry["transformer"], assets)
        state = deformer._refitted(
            assets.resolved(entry["state"], deformer._takes_paths_as_text), recording.extent
        )
        if not is_own_source and "pitch" in entry:  # Other audio has a tuning of its own.
            state.pop("tuning", None)
    after = step(
        recording, deformer, state, entry.get("on_unknown"), fuse=entry.get("fused", False)
    )
    made = after.history[-1]
    kept = ("transformer", "state", "by", "approximate") if "by" in entry else ("transformer",)
    made |= {key: copied(entry[key]) for key in kept if key in entry}
    return after


def _deformer(described: dict[str, Any], assets: AssetFinder) -> BaseTransformer:
    name, params = described["__class__"], described["params"]
    cls = (CUSTOM if "custom" in described else BUILT_IN).get(name)
    if cls is None or not issubclass(cls, BaseTransformer):
        raise ReplayError(
            f"it uses the custom deformer {name!r:.60}; first import its module (--plugin)"
        )
    try:
        return cls._for_replay(assets.resolved(params, as_text=True))
    except TypeError as error:
        raise ReplayError(f"{name} does not take the recorded parameters: {error}") from None


def _saved_and_loaded(recording: Recording, source: Record) -> Recording:
    """Pass through the file in which the history was once saved, as its later steps did."""
    if "saved_as" not in source:
        raise ReplayError(
            f"its audio was replaced after step {source['step']}; replay it from that audio"
        )
    saved, sr = source["saved_as"], recording.extent.sr
    options = LoadOptions(**source["load"])
    tried = []
    for _, y in _round_trips(recording, saved, saved["version"]):
        window = options.cut(y, sr, source.get("name"))
        tried.append((y, window))
        if same_samples(source, {"hash": sample_hash(window), "probe": probe(window)}):
            break
    else:
        y, window = tried[0]
    is_the_file = (sr, y.shape[-1]) == (source["sr"], source["n_samples"])
    if not is_the_file or (
        saved["version"] == builds()
        and saved.get("hash", "") == sample_hash(y)
        and sample_hash(window) != source["hash"]
    ):
        raise ReplayError(
            f"{source.get('name')} was edited after muda2 wrote it; replay from that file"
        )
    loaded = with_decoded(recording, window, source, options)
    return replace(
        loaded, record=loaded.record | {"sources": [*recording.record["sources"], source]}
    )


def _round_trips(
    recording: Recording, saved: Record, version: Record
) -> Iterator[tuple[Recording, Samples]]:
    """Yield the recording that gives a saved file, and the samples that were read from that file.

    There is one such pair, but for surround Ogg, whose channels 0.1.0 stored as they came. Then the
    likeliest is first.
    """
    y, sr = recording.signal.y, recording.extent.sr
    is_surround = saved["format"] == "ogg" and orders_differ(y)
    if not (is_surround and version.get("muda2") == "0.1.0"):
        yield recording, encode_audio(y, sr, saved["format"], saved["subtype"]).samples
    if is_surround:
        reordered = recording.with_audio(to_wav_order(y), sr)
        samples = encode_audio(reordered.signal.y, sr, "ogg").samples
        yield reordered, to_vorbis_order(samples)
        yield reordered, samples


def _verified(published: Published, recording: Recording) -> tuple[Recording, str | None]:
    """Check a result, and return it, as it must be saved, with the check that held."""
    output = published.record.get("output", {})
    if "hash" in output:
        if output["n_samples"] != recording.extent.n_samples:
            raise ReplayError(
                f"it gives {recording.extent.n_samples} samples, not {output['n_samples']}"
            )
        results = list(_round_trips(recording, output, published.record["version"]))
    elif stored_record(published.jam).get("_audio"):
        original, results = get_audio(published.jam)[0], [(recording, recording.signal.y)]
        output = {"hash": sample_hash(original), "fingerprint": fingerprint(original)}
    else:
        return recording, None
    for recording, y in results:
        if sample_hash(y) == output["hash"]:
            return recording, "hash"
    recording, y = results[0]
    if published.has_our_builds:
        raise ReplayError(
            "the result does not match its hash on the same builds: the history was edited"
        )
    if not fingerprints_match(fingerprint(y), output["fingerprint"]):
        raise ReplayError(
            f"the result matches neither its hash nor, within {TOLERANCE_DB:g} dB, its fingerprint"
        )
    return recording, "fingerprint"
