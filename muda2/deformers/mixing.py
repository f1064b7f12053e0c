"""Mix in other sounds that bring labels of their own."""

from dataclasses import KW_ONLY, replace
from functools import cached_property, lru_cache
from pathlib import Path

import numpy as np

from muda2 import jams_io
from muda2 import json_schema as js
from muda2.arguments import Paths
from muda2.core.deformer import Deformer
from muda2.core.distributions import Choice, Uniform
from muda2.core.parameters import Files, Number, Numbers
from muda2.core.step import State
from muda2.deformers.pools import TAG, audible_excerpt, pick, pick_excerpt, read_excerpt, tag_sounds
from muda2.dsp import Samples
from muda2.dsp.channels import fitted_to
from muda2.dsp.gain import from_db, gain_between, rms
from muda2.errors import InputError
from muda2.files.assets import Asset, duration_of
from muda2.files.pairing import Pairing
from muda2.labels import Effect, LabelTable, MixShare, TimeMap, kind_of
from muda2.labels.apply import apply_effect, with_share
from muda2.model import AudioShape, LoadOptions, Recording, SourceInfo
from muda2.model.matching import refuse_other_audio, refuse_other_length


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

    files: Paths = Files()
    snr_db: Numbers = Number(0, -40, 40)

    drawn = {
        "labels": js.fields({"asset": js.TEXT, "hash": js.HASH}),
        "start": js.SECONDS,
        "input_name": js.TEXT,
    }
    needs_input_length = True

    @cached_property
    def _pairings(self) -> dict[Path, Pairing]:
        """Each folder's JAMS, listed once, so that a draw costs the same in a pool of any size."""
        return {}

    def draw(self, recording: Recording, state: State, rng: np.random.Generator) -> State:
        def labelled(path: Path) -> tuple[Asset, float, Asset]:
            file, start = audible_excerpt(path, recording.shape, rng)
            if path.parent not in self._pairings:
                self._pairings[path.parent] = Pairing.beside(path)
            if (jams_path := self._pairings[path.parent].find(path)) is None:
                raise InputError(
                    f"{path}: Mix needs a JAMS beside it; BackgroundNoise takes unlabelled sound"
                )
            labels = Asset.of(jams_path)
            theirs = _labels(jams_path, labels.hash)
            source = SourceInfo(0, file.sr, file.n_samples, "", LoadOptions(), path.name)
            refuse_other_audio(theirs, source, None, path)
            refuse_other_length(theirs, source.duration, path)
            return file, start, labels

        file, start, labels = pick(state["file"], rng, labelled)
        if duration_of(file.path) < recording.shape.duration:
            start = 0.0
        name = recording.name or "input"
        return state | {"file": file, "labels": labels, "start": start, "input_name": name}

    def render(self, y: Samples, sr: int, state: State) -> Samples:
        return _with_sounds(y, sr, [(state["file"].path, state["start"], 0.0)], state["snr_db"])

    def effect(self, state: State) -> Effect:
        duration, start = state["input_samples"] / state["input_sr"], state["start"]
        length = duration_of(state["file"].path)
        heard = min(duration, length - start)
        excerpt = Effect(TimeMap([(start, start + heard, 0, heard)], duration))
        tables = _labels(state["labels"].path, state["labels"].hash).labels
        tables = [_whole_track_as_spans(table, length) for table in tables]
        # Whatever has no rule for the cut has none for mixing either, and is refused there.
        tables = apply_effect(tables, excerpt, length, duration, on_unknown="keep")
        weight = 1 / (1 + from_db(state["snr_db"]))
        theirs = MixShare(state["file"].name, weight)
        added = [with_share(table, theirs) for table in tables]
        return Effect(added=added, share=MixShare(state["input_name"], 1 - weight))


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
        Text to add as a ``tag_open`` label over each event, or True for the name of its file.
    """

    files: Paths = Files(is_kept=False)
    n_events: Numbers = Number(Choice([1, 2, 3]), 1, 1000, integer=True)
    snr_db: Numbers = Number(Uniform(-3, 12), -60, 120)
    _: KW_ONLY
    tag: str | bool | None = TAG

    drawn = {
        "events": js.array(
            js.fields({"file": js.ASSET, "start": js.SECONDS, "time": js.SECONDS}), 1, 1000
        )
    }
    needs_input_length = True

    def draw(self, recording: Recording, state: State, rng: np.random.Generator) -> State:
        pool, shape, events = state.pop("file"), recording.shape, []
        for _ in range(state["n_events"]):
            file, start = pick_excerpt(pool, shape, rng)
            room = shape.duration - duration_of(file.path)
            time = round(rng.uniform(0, room) * shape.sr) / shape.sr if room > 0 else 0.0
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
                e["file"],
            )
            for e in state["events"]
        ]
        return Effect(added=tag_sounds(state["tag"], [sound for sound in sounds if sound[1] > 0]))


@lru_cache(maxsize=16)
def _labels(path: Path, content_hash: str) -> Recording:
    return jams_io.load_labels(path)


def _whole_track_as_spans(table: LabelTable, duration: float) -> LabelTable:
    """Give labels of a whole recording its duration, since it need not fill the whole mix."""
    if not kind_of(table.namespace).whole_track:
        return table
    return replace(table, durations=np.where(table.ends == 0, duration, table.durations))


def _with_sounds(
    y: Samples, sr: int, sounds: list[tuple[Path, float, float]], snr_db: float
) -> Samples:
    """Add each (file, second in the file, second in `y`) once, at `snr_db` under `y`."""
    out, level = y.copy(), rms(y) * from_db(-snr_db)
    for path, start, time in sounds:
        span = out[..., round(time * sr) :][..., : max(0, round((duration_of(path) - start) * sr))]
        if span.size:
            sound = fitted_to(read_excerpt(path, AudioShape(sr, span.shape), start), y)
            # Over silence a sound keeps its own level: it is labelled, so it must be heard.
            span += sound * (gain_between(rms(sound), level) if level else 1)
    return out
