"""The kinds of label, by what a cut, silence, reversal and mixing do to each."""

import math
from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class LabelKind:
    name: str
    # Rows shorter than this are kept or cut by their start alone; longer ones are clipped.
    instant_below_s: float = 0.0
    # In silence rows are split around it, stay, go if they start in it, or become unvoiced.
    in_silence: Literal["split", "stay", "go", "unvoice"] = "split"
    # The value that is true of silence, where there is one to fill it with.
    silent_value: str | None = None
    # A row at time 0 with duration 0 means the whole track.
    whole_track: bool = False
    # A series of instants are change points: each holds until the next.
    holds: bool = False
    has_attack: bool = False
    # The changes under which no rule can keep it true.
    no_rule: tuple[str, ...] = ("mixing",)


_ONE_WAY = ("mixing", "reversal")

KINDS = {
    kind.name: kind
    for kind in (
        LabelKind("notes", has_attack=True, no_rule=()),
        # A point may give its hop as its duration; a longer row is a held pitch.
        LabelKind("f0", 0.05, "unvoice", no_rule=()),
        LabelKind("chords", silent_value="N", holds=True),
        LabelKind("spans", holds=True),
        LabelKind("beats", math.inf, "stay", no_rule=_ONE_WAY),
        LabelKind("onsets", math.inf, "go", no_rule=("reversal",)),
        LabelKind("context", in_silence="stay", whole_track=True, holds=True),
        LabelKind("segments", in_silence="stay", holds=True),
        LabelKind("tags", whole_track=True, no_rule=()),
        LabelKind("lyrics", math.inf, "go", no_rule=_ONE_WAY),
        LabelKind("summary", in_silence="stay", no_rule=(*_ONE_WAY, "a cut", "a mask", "padding")),
        LabelKind("opaque", in_silence="stay", whole_track=True, no_rule=(*_ONE_WAY, "a mask")),
    )
}
