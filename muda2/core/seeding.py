"""Where every draw comes from: a hash of the seed, the track and the place in the recipe.

So results depend on neither order nor workers, and siblings and tracks differ.
"""

import hashlib
import secrets
from dataclasses import dataclass, field
from numbers import Integral
from typing import Any

import numpy as np

from muda2.errors import ParameterError
from muda2.labels.apply import ON_UNKNOWN


def new_seed(rng: np.random.Generator) -> int:
    """A seed to keep in a state. Any JSON reader holds 53 bits exactly."""
    return int(rng.integers(2**53))


@dataclass(frozen=True)
class Run:
    """What one call of `transform` or `sample` was asked for."""

    seed: int | str | None = None
    on_unknown: str | None = None
    one: bool = False  # follow one random path in place of all
    entropy: str = field(default_factory=secrets.token_hex)

    def __post_init__(self) -> None:
        if not isinstance(self.seed, Integral | str | None):
            raise ParameterError(f"seed must be an integer, not {self.seed!r:.60}")
        if self.on_unknown not in (None, *ON_UNKNOWN):
            raise ParameterError(f"on_unknown must be one of {', '.join(ON_UNKNOWN)}")

    def generator(self, place: str, rng: Any = None) -> np.random.Generator:
        """The generator for a place. A deformer's own `rng` joins the seed, or stands in for it."""
        if isinstance(rng, np.random.RandomState | np.random.Generator):
            rng = rng.bytes(16).hex()
        key = self.entropy if self.seed is None and rng is None else f"{self.seed}/{rng}"
        digest = hashlib.sha256(f"{key}/{place}".encode(errors="surrogatepass")).digest()
        return np.random.Generator(np.random.PCG64(int.from_bytes(digest[:16])))

    def pick(self, place: str, count: int) -> int:
        """One of `count`, each as likely as another."""
        return int.from_bytes(self.generator(f"{place}?").bytes(32)) % count if count > 1 else 0
