"""Mix in other sounds that bring labels of their own."""

from dataclasses import replace
from functools import cached_property, lru_cache
from pathlib import Path

import numpy as np

from muda2.core import json_schema as js
from muda2.core.deformer import Deformer
from muda2.core.distributions import Choice, Uniform
from muda2.core.loading import read_labels
from muda2.core.matching import refuse_other_audio, refuse_other_length
from muda2.core.parameters import Files, Number
from muda2.core.recording import Recording
from muda2.core.signal import Extent
from muda2.core.step import State
from muda2.deformers.excerpts import audible_excerpt, pick, pick_excerpt, read_excerpt
from muda2.deformers.tagging import TAG, added_tags
from muda2.dsp import Samples
from muda2.dsp.channels import fitted_to
from muda2.dsp.gain import from_db, gain_between, rms
from muda2.errors import InputError
from muda2.files.assets import Asset, duration_of
from muda2.files.pairing import Pairing
from muda2.labels import Effect, Share, TimeMap
from muda2.labels.apply import apply_effect, with_share
from muda2.labels.rules import rule_for
from muda2.labels.track import Track


class Mix(Deformer):
    """Add another annotated recording, and unite the labels.

    Its notes, onsets, contours and tags join as annotations of their own. Each annotation, the
    input's too, is marked with its ``source`` and its ``weight``, the share of the level, in
    ``annotation.sandbox.muda``. A second chord, key, tempo, beat or segment track is refused.

    Parameters
    ----------
    files
        Recordings with their JAMS beside them: one, a list, or a folder to draw from. A longer one
        gives a random excerpt, and a shorter one is heard once, from the start.
    snr_db
        The ratio of the input's RMS to the other's.
    """

    files = Files()
    snr_db = Number(0, -40, 40)

    drawn = {
        "labels": js.fields({"asset": js.TEXT, "hash": js.HASH}),
        "start": js.SECONDS,
        "input_name": js.TEXT,
    }
    needs_extent = True

    @cached_property
    def _pairings(self) -> dict[Path, Pairing]:
        return {}

    def _pairing(self, folder: Path) -> Pairing:
        """List a folder of the pool once, so that a draw costs the same for any number of files."""
        if folder not in self._pairings:
            self._pairings[folder] = Pairing.beside(folder / "any")
        return self._pairings[folder]

    def draw(self, recording: Recording, state: State, rng: np.random.Generator) -> State:
        def labelled(path: Path) -> tuple[Asset, float, Asset]:
            file, start = audible_excerpt(path, recording.extent, rng)
            if (jams_path := self._pairing(path.parent).find(path)) is None:
                raise InputError(
                    f"{path}: Mix needs a JAMS beside it; BackgroundNoise takes unlabelled sound"
                )
            labels = Asset.of(jams_path)
            theirs = _labels(jams_path, labels["hash"])
            source = {"name": path.name} | {key: file[key] for key in ("sr", "n_samples")}
            refuse_other_audio(theirs, source, None, path)
            refuse_other_length(theirs, source, path)
            return file, start, labels

        file, start, labels = pick(state["file"], rng, labelled)
        if duration_of(file.path) < recording.extent.duration:
            start = 0.0
        name = (recording.record["sources"] or [{}])[-1].get("name", "input")
        return state | {"file": file, "labels": labels, "start": start, "input_name": name}

    def render(self, y: Samples, sr: int, state: State) -> Samples:
        return _with_sounds(y, sr, [(state["file"].path, state["start"], 0.0)], state["snr_db"])

    def effect(self, state: State) -> Effect:
        duration, start = state["input_samples"] / state["input_sr"], state["start"]
        length = duration_of(state["file"].path)
        heard = min(duration, length - start)
        excerpt = Effect(TimeMap([(start, start + heard, 0, heard)], duration))
        tracks = _labels(state["labels"].path, state["labels"]["hash"]).tracks
        tracks = [_timed(track, length) for track in tracks]
        # Whatever has no rule for the cut has none for mixing either, and is refused there.
        tracks = apply_effect(tracks, excerpt, length, duration, on_unknown="keep")
        weight = 1 / (1 + from_db(state["snr_db"]))
        theirs = Share(state["file"]["asset"], weight)
        added = [with_share(track, theirs) for track in tracks]
        return Effect(added=added, share=Share(state["input_name"], 1 - weight))


class AddEvents(Deformer):
    """Drop in short sounds at random times.

    Parameters
    ----------
    files
        A file, a list of files for one output each, or a folder from which each event is drawn.
    n_events
        How many.
    snr_db
        The ratio of the input's RMS to each event's.
    tag
        Text to add as a ``tag_open`` label over each event, or True for the stem of its file.
    """

    files = Files(is_kept=False)
    n_events = Number(Choice([1, 2, 3]), 1, 1000, integer=True)
    snr_db = Number(Uniform(-3, 12), -60, 120)
    tag = TAG

    drawn = {
        "events": js.array(
            js.fields({"file": js.ASSET, "start": js.SECONDS, "time": js.SECONDS}), 1, 1000
        )
    }
    needs_extent = True

    def draw(self, recording: Recording, state: State, rng: np.random.Generator) -> State:
        pool, extent, events = state.pop("file"), recording.extent, []
        for _ in range(state["n_events"]):
            file, start = pick_excerpt(pool, extent, rng)
            room = extent.duration - duration_of(file.path)
            time = round(rng.uniform(0, room) * extent.sr) / extent.sr if room > 0 else 0.0
            events.append({"file": file, "start": 0.0 if room > 0 else start, "time": time})
        return state | {"events": events}

    def render(self, y: Samples, sr: int, state: State) -> Samples:
        sounds = [(event["file"].path, event["start"], event["time"]) for event in state["events"]]
        return _with_sounds(y, sr, sounds, state["snr_db"])

    def effect(self, state: State) -> Effect:
        duration = state["input_samples"] / state["input_sr"]
        sounds = [
            (
                e["time"],
                min(duration_of(e["file"].path) - e["start"], duration - e["time"]),
                e["file"]["asset"],
            )
            for e in state["events"]
        ]
        return Effect(added=added_tags(state["tag"], [sound for sound in sounds if sound[1] > 0]))


@lru_cache(maxsize=16)
def _labels(path: Path, content_hash: str) -> Recording:
    return read_labels(path)


def _timed(track: Track, duration: float) -> Track:
    """Labels of a whole recording as spans, since it need not fill the whole mix."""
    if not rule_for(track.namespace).kind.whole_track:
        return track
    return replace(track, durations=np.where(track.ends == 0, duration, track.durations))


def _with_sounds(
    y: Samples, sr: int, sounds: list[tuple[Path, float, float]], snr_db: float
) -> Samples:
    """Add each (file, second in the file, second in `y`) once, at `snr_db` under `y`."""
    out, level = y.copy(), rms(y) * from_db(-snr_db)
    for path, start, time in sounds:
        span = out[..., round(time * sr) :][..., : max(0, round((duration_of(path) - start) * sr))]
        if span.size:
            sound = fitted_to(read_excerpt(path, Extent(sr, span.shape), start), y)
            # Over silence a sound keeps its own level: it is labelled, so it must be heard.
            span += sound * (gain_between(rms(sound), level) if level else 1)
    return out
