"""Augment a plain array and plain labels: pack them as a JAMS, draw once, and unpack."""

from typing import Any, NamedTuple

import jams
import numpy as np

from muda2.core.loading import get_audio, jam_pack
from muda2.dsp import Samples
from muda2.errors import LabelError, ParameterError
from muda2.labels.rules import rule_for
from muda2.labels.track import Track
from muda2.recipes import load_recipe
from muda2.training.plain_labels import FORMS, PlainLabels


class Augmented(NamedTuple):
    y: Samples
    sr: int
    labels: dict[str, Any]


def augment(
    y: np.ndarray, sr: int, recipe: Any, *, seed: int | None = None, **labels: Any
) -> Augmented:
    """One random output of a recipe for an array, with its labels moved to match.

    Parameters
    ----------
    y, sr
        Floating-point samples, ``(n,)`` or ``(channels, n)``, and their rate.
    recipe
        A deformer or a combination, or a recipe's name or file.
    seed
        The same seed and samples give the same output. Without one, each call draws afresh.
    **labels
        In seconds. ``beats`` and ``onsets``: times. ``f0``: (time, Hz) rows. ``notes`` (MIDI),
        ``notes_hz``, ``chords`` and ``segments``: (start, end, value) rows. ``key`` and ``tempo``:
        one value, or such rows. Rows are an array, a list, a DataFrame, or a pair as mir_eval has.

    Returns
    -------
    y, sr, labels
        Each label comes back in the form that it was given. With notes, ``notes_no_attack`` marks
        the rows whose beginning was cut or masked.

    Examples
    --------
    >>> from muda2.deformers import TimeStretch
    >>> y, sr, labels = augment(np.zeros(16000), 8000, TimeStretch(2), beats=[0.5, 1.0])
    >>> len(y), labels["beats"].tolist()
    (8000, [0.25, 0.5])
    """
    if unknown := [name for name in labels if name not in FORMS]:
        raise ParameterError(f"augment has no label {unknown[0]!r}; it takes {', '.join(FORMS)}")
    jam = jam_pack(jams.JAMS(), _audio={"y": y, "sr": sr})
    given = [PlainLabels(name, rows) for name, rows in labels.items() if rows is not None]
    jam.annotations.extend(plain.annotation(jam.file_metadata.duration) for plain in given)
    output = load_recipe(recipe).sample(jam, seed)
    moved = dict.fromkeys(labels)
    for plain in given:
        if (track := _own_track(plain, jam, output)) is not None:
            moved[plain.name] = plain.restored(track)
            if rule_for(track.namespace).kind.has_attack:
                moved[f"{plain.name}_no_attack"] = track.no_attack
    return Augmented(*get_audio(output), moved)


def _own_track(plain: PlainLabels, before: jams.JAMS, after: jams.JAMS) -> Track | None:
    """The output's rows for one keyword; None where a deformer was told to drop them."""
    namespace = plain.form.namespace
    kind = rule_for(namespace).kind
    had, has = (
        [
            annotation
            for annotation in jam.annotations
            if rule_for(annotation.namespace).kind is kind
        ]
        for jam in (before, after)
    )
    if len(has) > len(had):
        raise LabelError(
            f"the recipe mixes in {plain.name} of another recording, which one table cannot tell "
            "apart; use jam_pack and recipe.sample"
        )
    return next((Track.of(found) for found in has if found.namespace == namespace), None)
