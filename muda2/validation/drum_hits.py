"""Match the onsets of a drum stem with its hits, one by one.

The onsets of another performance on the same grid have no offset, as most fall on some hit. What
gives them away is loud hits that lack a label, together with labels where nothing is struck. Either
alone happens to true labels: those of one drum leave out the others, and soft hi-hats go unheard.
"""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
from scipy.ndimage import maximum_filter1d

from muda2.labels import LabelTable
from muda2.model import Entry

from .findings import Finding, Severity
from .spectra import ATTACK_HOP_S, Spectra
from .stem_labels import ADDING

_REACH_FRAMES = round(0.04 / ATTACK_HOP_S)
# As shares of the onset strength that a quarter of the labels exceed.
_LOUD, _UNHEARD = 0.25, 0.05
_FEWEST, _LEAST_SHARE = 3, 0.01
# After these, a stem may rightly have attacks without a label: pops, echoes, seams, and faint
# sounds that distortion has lifted.
_MAKE_ATTACKS = ADDING | {"Crackle", "IRConvolution", "Repeat", "RepeatPart", "TimeMask"}
_MAKE_ATTACKS |= {"BitCrush", "Clipping", "LinearClipping", "RandomClipping", "TanhDistortion"}


def check_hits(
    tables: Mapping[int, LabelTable], spectra: Spectra, stem: str, steps: Sequence[Entry]
) -> Iterator[Finding]:
    """Check all the onsets of an unpitched stem together, as each drum may have an annotation."""
    onsets = {i: table.times for i, table in tables.items() if table.namespace == "onset"}
    if not onsets or any(entry.is_custom or entry.name in _MAKE_ATTACKS for entry in steps):
        return
    strength, frames = spectra.onset_strength, np.concatenate([*onsets.values()]) / ATTACK_HOP_S
    # Nothing is known of what sounded just outside the audio.
    inside = np.arange(2 * _REACH_FRAMES, len(strength) - _REACH_FRAMES)
    is_labelled = np.isin(np.arange(len(strength)), np.rint(frames))
    nearby = maximum_filter1d(strength, 2 * _REACH_FRAMES + 1)
    if len(at_labels := nearby[inside[is_labelled[inside]]]) < _FEWEST:
        return
    typical = np.quantile(at_labels, 0.75)
    hits = inside[((strength == nearby) & (strength > _LOUD * typical))[inside]]
    lacks_label = ~maximum_filter1d(is_labelled, 2 * _REACH_FRAMES + 1)[hits]
    lacks_hit = at_labels <= _UNHEARD * typical
    severity: Severity = "error" if _are_many(lacks_hit) else "warning"
    if not len(hits):
        fault = f"nothing is struck in the stem {stem!r}"
    elif _are_many(lacks_label):
        fault = (
            f"{lacks_label.sum()} of the {len(hits)} loud hits of the stem {stem!r} have no label, "
            f"and {lacks_hit.sum()} of {len(at_labels)} labels have no hit"
        )
    else:
        return
    message = f"onset: {fault}; check that these are its labels"
    yield Finding(None, min(onsets), None, severity, message, check="hits")


def _are_many(are_faulty: np.ndarray) -> bool:
    return bool(are_faulty.sum() >= max(_FEWEST, _LEAST_SHARE * len(are_faulty)))
