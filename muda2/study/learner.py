"""What a study asks of a model, whichever library it comes from."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np

from muda2.study.metrics import Predictions
from muda2.study.store import Table

Predictor = Callable[[Sequence[Table]], Predictions]


class Lesson(NamedTuple):
    """All that a model may see while it learns."""

    variants: Sequence[Sequence[Table]]  # of each training clip; the first is the clip itself
    groups: np.ndarray  # of each training clip
    validation: Sequence[Table]
    seed: int


class Learner(Protocol):
    @property
    def rules(self) -> tuple[str, ...]:
        """How its scores become decisions (see `decide`); the main way first."""

    @property
    def identity(self) -> Any:
        """Plain data that changes whenever the model or its training would."""

    def fit(self, lesson: Lesson, advance: Callable[[float], None]) -> Predictor:
        """Train a fresh model, telling `advance` the share that is done."""
