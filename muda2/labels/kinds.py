"""The kinds of label, by what a cut, silence, reversal and mixing do to each."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Kind:
    # Rows shorter than this are kept or cut by their start alone; longer ones are clipped.
    instant_below_s: float = 0.0
    # In silence rows are split around it, stay, go if they start in it, or become unvoiced.
    in_silence: Literal["split", "stay", "go", "unvoice"] = "split"
    # The value that is true of silence, where there is one to fill it with.
    silent_value: str | None = None
    # A row at time 0 with duration 0 means the whole track.
    whole_track: bool = False
    # A series of instants marks changes: each holds until the next.
    holds: bool = False
    has_attack: bool = False
    no_rule: frozenset[str] = frozenset({"mixing"})


_UNITED: frozenset[str] = frozenset()
_ONE_WAY = frozenset({"mixing", "reversal"})
_ALWAYS = float("inf")

KINDS = {
    "notes": Kind(has_attack=True, no_rule=_UNITED),
    # A point may give its hop as its duration; a longer row is a held pitch.
    "f0": Kind(instant_below_s=0.05, in_silence="unvoice", no_rule=_UNITED),
    "chords": Kind(silent_value="N", holds=True),
    "spans": Kind(holds=True),
    "beats": Kind(instant_below_s=_ALWAYS, in_silence="stay", no_rule=_ONE_WAY),
    "onsets": Kind(instant_below_s=_ALWAYS, in_silence="go", no_rule=frozenset({"reversal"})),
    "context": Kind(in_silence="stay", whole_track=True, holds=True),
    "segments": Kind(in_silence="stay", holds=True),
    "tags": Kind(whole_track=True, no_rule=_UNITED),
    "lyrics": Kind(instant_below_s=_ALWAYS, in_silence="go", no_rule=_ONE_WAY),
    "summary": Kind(in_silence="stay", no_rule=_ONE_WAY | {"a cut", "a mask", "padding"}),
    "opaque": Kind(in_silence="stay", whole_track=True, no_rule=_ONE_WAY | {"a mask"}),
}
