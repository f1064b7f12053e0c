"""The base of the deformers that run on the stretch and shift engine."""

from dataclasses import KW_ONLY

from muda2.core.deformer import Deformer
from muda2.core.parameters import Name
from muda2.core.step import Change
from muda2.model import Signal
from muda2.model.warp import ENGINES, warp_signal


class EngineDeformer(Deformer, abstract=True):
    """Its audio is rendered from its `effect`, so the two cannot disagree."""

    _: KW_ONLY
    engine: str = Name("vocoder", tuple(ENGINES), varies=False)

    def deform_signal(self, signal: Signal, change: Change) -> Signal:
        engine = change.state.get("engine", "vocoder")
        return warp_signal(signal, change.shape, change.effect, engine, change.may_fuse)
