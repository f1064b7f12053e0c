"""How a seed becomes a draw: each generator starts from a hash of the seed and a seed path.

A seed path names the track and the steps that led to the draw. So results depend on neither order
nor workers, and other tracks and other branches of a recipe get other draws.
"""

import hashlib
import secrets
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral
from typing import Any

import numpy as np

from muda2.errors import ParameterError
from muda2.labels.apply import check_on_unknown


def new_seed(rng: np.random.Generator) -> int:
    """Draw a seed to keep in a state. Any JSON reader holds 53 bits exactly."""
    return int(rng.integers(2**53))


@dataclass
class DrawOptions:
    """What one call of `transform` or `sample` was asked for."""

    seed: int | str | None = None
    on_unknown: str | None = None
    one: bool = False  # follow one random path through the recipe, in place of all
    uses_own_rng: bool = True  # False in a data set, whose workers would all hold copies of it

    def __post_init__(self) -> None:
        if not isinstance(self.seed, int | str | None | Integral):
            raise ParameterError(f"seed must be an integer, not {self.seed!r:.60}")
        check_on_unknown(self.on_unknown)

    def generator(self, seed_path: str, own_rng: Any = None) -> np.random.Generator:
        """Make the generator for a path. A deformer's own `rng` joins the seed, or replaces it."""
        own_rng = own_rng if self.uses_own_rng else None
        if isinstance(own_rng, np.random.RandomState | np.random.Generator):
            own_rng = own_rng.bytes(16).hex()
        key = self._entropy if self.seed is None and own_rng is None else f"{self.seed}/{own_rng}"
        digest = hashlib.sha256(f"{key}/{seed_path}".encode(errors="surrogatepass")).digest()
        return np.random.Generator(np.random.PCG64(int.from_bytes(digest[:16])))

    def chooser(self, seed_path: str) -> np.random.Generator:
        """Make the generator that chooses among the branches at a path."""
        return self.generator(f"{seed_path}?")

    def pick(self, seed_path: str, count: int) -> int:
        """Choose one of `count` branches, each as likely as another."""
        return int.from_bytes(self.chooser(seed_path).bytes(32)) % count if count > 1 else 0

    @cached_property
    def _entropy(self) -> str:
        return secrets.token_hex(16)
