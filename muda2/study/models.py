"""The papers' models, and how each is trained and tested. torch is imported only for a network."""

from copy import deepcopy
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any

from muda2.arguments import is_number
from muda2.errors import ParameterError
from muda2.report import require_extra
from muda2.study.features import DESCRIPTORS, LOG_CQT, LOG_MEL, FeatureKind
lazy from muda2.study import networks
lazy from muda2.study.estimators import EstimatorLearner, svm
lazy from muda2.study.sgd import NetworkLearner

MAX_WIDTH = 16

# Each has `fit`; the `rules` that turn its scores into decisions (see `decide`), the main one
# first; and an `identity`, plain data that changes whenever the model or its training would.
type Learner = EstimatorLearner | NetworkLearner


@dataclass(frozen=True)
class TrainingProtocol:
    """A model's features, its number of folds and splits, and its training settings."""

    features: FeatureKind
    n_folds: int
    splits: int
    updates: int = 50_000
    learning_rate: float = 0.01
    batch_size: int = 16
    l2: float = 0.0
    has_sigmoids: bool = False
    tests_on_folds: bool = False  # even where the corpus has a published test set


PROTOCOLS = {
    "svm": TrainingProtocol(DESCRIPTORS, n_folds=10, splits=10, tests_on_folds=True),
    "timbre-single": TrainingProtocol(LOG_MEL, n_folds=5, splits=5),
    "timbre-multi": TrainingProtocol(LOG_MEL, n_folds=5, splits=5),
    "mcfee2015": TrainingProtocol(
        LOG_CQT, n_folds=5, splits=15, batch_size=64, l2=0.02, has_sigmoids=True
    ),
}


def build_model(name: str, n_classes: int = 11, width: float = 1.0) -> Any:
    """Build one of the papers' models, untrained.

    Parameters
    ----------
    name
        "svm", "timbre-single", "timbre-multi" or "mcfee2015".
    n_classes
        How many logits a network gives for each patch of (1, bands, frames).
    width
        Scales a network's numbers of filters and hidden units.

    Returns
    -------
    model
        A scikit-learn ``GridSearchCV`` for "svm", and otherwise a torch module.

    Examples
    --------
    >>> network = build_model("timbre-single", n_classes=11)
    >>> sum(weights.numel() for weights in network.parameters())
    78667
    """
    name = _check_name(name)
    _check_count("n_classes", n_classes)
    if not is_number(width) or not 0 < width <= MAX_WIDTH:
        raise ParameterError(f"width must be above 0 and at most {MAX_WIDTH}, not {width!r:.60}")
    require_extra("study", "sklearn" if name == "svm" else "torch")
    if name == "svm":
        return svm()
    return getattr(networks, name.replace("-", "_"))(n_classes, width)


def choose_protocol(model: Any, like: str | None, **changes: Any) -> TrainingProtocol:
    """Get a built-in model's protocol, or for a user's own that of `like`, with `changes`."""
    changes = {name: value for name, value in changes.items() if value is not None}
    for name, value in changes.items():
        if name != "learning_rate":
            _check_count(name, value)
        elif not is_number(value) or value <= 0:
            raise ParameterError(f"the learning rate must be above 0, not {value!r:.60}")
    default = "svm" if hasattr(model, "get_params") else "timbre-single"
    name = _check_name(model if isinstance(model, str) else like or default)
    return replace(PROTOCOLS[name], **changes)


def build_learner(
    model: Any, protocol: TrainingProtocol, n_classes: int, width: float, is_multi_label: bool
) -> Learner:
    """Wrap a model's name, an estimator or a torch module in the interface of a study."""

    def build() -> Any:
        return build_model(model, n_classes, width) if isinstance(model, str) else deepcopy(model)

    built = build()
    if hasattr(built, "get_params"):
        return EstimatorLearner(built, is_multi_label)
    if not hasattr(built, "state_dict"):
        raise ParameterError(
            f"{model!r:.60} is not a model: give a name, a scikit-learn estimator or a torch module"
        )
    settings = protocol.updates, protocol.batch_size, protocol.learning_rate, protocol.l2
    return NetworkLearner(build, is_multi_label or protocol.has_sigmoids, *settings)


def _check_name(name: str) -> str:
    if str(name).lower() not in PROTOCOLS:
        raise ParameterError(f"the model must be one of {', '.join(PROTOCOLS)}, not {name!r:.60}")
    return name.lower()


def _check_count(name: str, value: Any) -> None:
    if not isinstance(value, Integral) or value < 1:
        raise ParameterError(f"{name} must be a whole number from 1 up, not {value!r:.60}")
