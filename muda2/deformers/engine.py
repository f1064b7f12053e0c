"""The base of the deformers that run on the stretch and shift engine."""

from collections.abc import Sequence
from dataclasses import KW_ONLY

from muda2.core.deformer import Deformer
from muda2.core.parameters import Name
from muda2.core.step import Change, Signals
from muda2.model import Recording, Signal
from muda2.model.stems import warp_together
from muda2.model.warp import ENGINES


class EngineDeformer(Deformer, abstract=True):
    """Its audio is rendered from its `effect`, so the two cannot disagree."""

    _: KW_ONLY
    engine: str = Name("vocoder", tuple(ENGINES), varies=False)

    linear = True

    def deform_signal(self, signal: Signal, change: Change) -> Signal:
        return self._warp([signal], change)[0]

    def deform_signals(self, recording: Recording, signals: Signals, change: Change) -> Signals:
        names = sorted(signals)  # The last bit must not depend on a dict's order.
        return dict(zip(names, self._warp([signals[name] for name in names], change), strict=True))

    def _warp(self, signals: Sequence[Signal], change: Change) -> Sequence[Signal]:
        engine = change.state.get("engine", "vocoder")
        return warp_together(signals, change.shape, change.effect, engine, change.may_fuse)
