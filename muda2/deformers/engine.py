"""The base of the deformers that run on the stretch and shift engine."""

from muda2.core.deformer import Deformer
from muda2.core.parameters import Name
from muda2.core.signal import Extent, Signal
from muda2.core.step import State
from muda2.core.warp import ENGINES, warped
from muda2.labels import Effect


class EngineDeformer(Deformer, abstract=True):
    """Its audio is rendered from its `effect`, so the two cannot disagree."""

    engine = Name("vocoder", tuple(ENGINES), varies=False, keyword_only=True)

    def _follow(
        self, signal: Signal, state: State, effect: Effect, extent: Extent, fuse: bool
    ) -> Signal:
        return warped(signal, extent, effect, state.get("engine", "vocoder"), fuse)
