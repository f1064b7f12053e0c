"""The interface that a study needs of a model, whichever library it comes from."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np

from muda2.study.feature_cache import FeatureFile
from muda2.study.metrics import Predictions

Predictor = Callable[[Sequence[FeatureFile]], Predictions]


class TrainingSet(NamedTuple):
    """All that a model may see while it is trained."""

    variants: Sequence[Sequence[FeatureFile]]  # of each training clip; the first is the clip itself
    groups: np.ndarray  # of each training clip
    validation: Sequence[FeatureFile]
    seed: int


class Learner(Protocol):
    @property
    def rules(self) -> tuple[str, ...]:
        """The rules that turn its scores into decisions (see `decide`), the main one first."""

    @property
    def identity(self) -> Any:
        """Plain data that changes whenever the model or its training would."""

    def fit(self, training_set: TrainingSet, advance: Callable[[float], None]) -> Predictor:
        """Train a fresh model, telling `advance` the share that is done."""
