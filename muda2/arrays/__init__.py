"""Augment a plain array with plain labels. This never imports jams."""

from collections.abc import Mapping
from typing import Any, NamedTuple, Unpack

from numpy.typing import ArrayLike

from muda2.arrays.label_forms import FORMS, GivenLabels, LabelKeywords
from muda2.core.seeding import DrawOptions
from muda2.errors import LabelError, ParameterError
from muda2.files.songs import MIXTURE
from muda2.labels import kind_of
from muda2.model import Recording
from muda2.model.stems import check_parts, refuse_nan_in
from muda2.recipes import load_recipe


class Augmented(NamedTuple):
    y: Any  # float32 samples, or a dict of them
    sr: int
    labels: dict[str, Any]


def augment(
    y: ArrayLike | Mapping[str, ArrayLike],
    sr: int,
    recipe: Any,
    *,
    seed: int | None = None,
    **labels: Unpack[LabelKeywords],
) -> Augmented:
    """Draw one output of a recipe for an array, and move its labels to match.

    Parameters
    ----------
    y, sr
        Floating-point samples, ``(n,)`` or ``(channels, n)``, and their rate. For stems, a dict of
        such arrays by name, which comes back with its "mixture".
    recipe
        A deformer or a combination, a list of them, or a recipe's name or file.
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
    >>> import numpy as np
    >>> from muda2.deformers import TimeStretch
    >>> y, sr, labels = augment(np.zeros(16000), 8000, TimeStretch(2), beats=[0.5, 1.0])
    >>> len(y), labels["beats"].tolist()
    (8000, [0.25, 0.5])
    """
    if unknown := [name for name in labels if name not in FORMS]:
        raise ParameterError(f"augment has no label {unknown[0]!r}; it takes {', '.join(FORMS)}")
    parts, sr = check_parts(y, sr, "the audio")
    refuse_nan_in(parts, "the audio")
    given = [GivenLabels(name, rows) for name, rows in labels.items() if rows is not None]
    tables = [each.to_table(max(p.shape[-1] for p in parts.values()) / sr) for each in given]
    recording = Recording.from_samples(parts, sr, tables)
    output = load_recipe(recipe).first_output(recording, DrawOptions(seed, one=True))
    moved: dict[str, Any] = dict.fromkeys(labels)  # None stays where a deformer was told to drop.
    for each, table in zip(given, tables, strict=True):
        kind = kind_of(table.namespace)
        alike = [found for found in output.labels if kind_of(found.namespace) == kind]
        if len(alike) > sum(kind_of(other.namespace) == kind for other in tables):
            raise LabelError(
                f"the recipe mixes in {each.name} of another recording, which one table cannot "
                "tell apart; use jam_pack and recipe.sample"
            )
        for found in (found for found in alike if found.namespace == table.namespace):
            moved[each.name] = each.from_table(found)
            if kind.has_attack:
                moved[f"{each.name}_no_attack"] = found.no_attack
    mixture = output.take_samples()
    samples = output.take_stems() | {MIXTURE: mixture} if output.stems else mixture
    return Augmented(samples, output.shape.sr, moved)
