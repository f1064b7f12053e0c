"""Train a torch network on random patches, for a fixed number of updates.

A batch draws clips first and then one variant of each, so a recipe changes what the network sees
but not how much. With one seed, every recipe starts from the same weights and draws the same clips.
"""

import copy
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import batched
from typing import Any

import joblib
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from muda2.errors import ParameterError
from muda2.study.metrics import Predictions, ranking_precision
from muda2.study.study_data import FeatureFile, TrainingSet

MOMENTUM = 0.9
CHECKPOINTS = 10
_LEAST_PROBABILITY = 1e-7

type Patch = tuple[FeatureFile, int]  # a file and the patch's first frame


@dataclass(frozen=True)
class NetworkLearner:
    build: Callable[[], nn.Module]
    is_multi_label: bool  # sigmoids, and not a softmax
    updates: int
    batch_size: int
    learning_rate: float
    l2: float  # on the weights of the last dense layer

    @property
    def rules(self) -> tuple[str, ...]:
        return ("tuned",) if self.is_multi_label else ("s1", "s2", "top")

    @cached_property
    def identity(self) -> Any:
        with torch.random.fork_rng():
            torch.manual_seed(0)
            network = self.build()
        weights = joblib.hash([tensor.cpu().numpy() for tensor in network.state_dict().values()])
        settings = {name: float(value) for name, value in vars(self).items() if name != "build"}
        return repr(network), weights, settings

    def fit(
        self, training_set: TrainingSet, advance: Callable[[float], None]
    ) -> Callable[[Sequence[FeatureFile]], Predictions]:
        """Train a fresh network, telling `advance` the share done, and return its predictor."""
        with torch.random.fork_rng():
            torch.manual_seed(training_set.seed)
            network = self.build().to("cuda" if torch.cuda.is_available() else "cpu")
            self._train(network, training_set, advance)
        return lambda files: self._predict(network, files)

    def _train(
        self, network: nn.Module, training_set: TrainingSet, advance: Callable[[float], None]
    ) -> None:
        """Train, and leave the network at the checkpoint with the least validation error."""
        optimizer = torch.optim.SGD(
            network.parameters(), self.learning_rate, MOMENTUM, nesterov=True
        )
        schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1, 0, self.updates)
        checked = {self.updates * (index + 1) // CHECKPOINTS for index in range(CHECKPOINTS)}
        least_error, best = np.inf, None
        for done, patches in enumerate(self._batches(training_set), 1):
            optimizer.zero_grad()
            self._loss(network.train(), patches).backward()
            optimizer.step()
            schedule.step()
            if done in checked:
                error = self._error(self._predict(network, training_set.validation))
                if error < least_error:
                    least_error, best = error, copy.deepcopy(network.state_dict())
            advance(done / self.updates)
        if best is None:
            raise ParameterError(
                f"training diverged; lower the learning rate from {self.learning_rate}"
            )
        network.load_state_dict(best)

    def _batches(self, training_set: TrainingSet) -> Iterator[list[Patch]]:
        rng = np.random.default_rng(training_set.seed)
        originals = [variants[0] for variants in training_set.variants]
        n_examples = np.array([len(t.starts()) if t.is_timed else 1 for t in originals])
        for _ in range(self.updates):
            clips = rng.choice(len(originals), self.batch_size, p=n_examples / n_examples.sum())
            batch = []
            for clip, (which, where) in zip(clips, rng.random((len(clips), 2)), strict=True):
                file = training_set.variants[clip][int(which * len(training_set.variants[clip]))]
                batch.append((file, int(where * (file.last_start + 1))))
            yield batch

    def _loss(self, network: nn.Module, patches: Sequence[Patch]) -> Tensor:
        logits, labels = _logits(network, patches)
        targets = torch.from_numpy(labels).to(logits)
        if self.is_multi_label:
            loss = functional.binary_cross_entropy_with_logits(logits, targets) * targets.shape[1]
        else:
            loss = functional.cross_entropy(logits, targets)
        dense = [layer for layer in network.modules() if isinstance(layer, nn.Linear)]
        return loss + self.l2 * dense[-1].weight.square().sum() if dense else loss

    def _error(self, predictions: Predictions) -> float:
        """Compute cross-entropy or, for sigmoids, a ranking error, which new artists upset less."""
        truth, scores = predictions
        if self.is_multi_label:
            return 1 - ranking_precision(truth, scores)
        return -np.log(np.maximum(scores[truth], _LEAST_PROBABILITY)).mean()

    @torch.no_grad()
    def _predict(self, network: nn.Module, files: Sequence[FeatureFile]) -> Predictions:
        patches = [(file, start) for file in files for start in file.starts()]
        batches = []
        for batch in batched(patches, self.batch_size, strict=False):
            logits, labels = _logits(network.eval(), batch)
            chances = logits.sigmoid() if self.is_multi_label else logits.softmax(1)
            batches.append((labels, chances.cpu().numpy()))
        truth, scores = map(np.concatenate, zip(*batches, strict=True))
        if files[0].is_timed:
            return Predictions(truth, scores)
        counts = np.array([len(file.starts()) for file in files])
        firsts = counts.cumsum() - counts
        means = np.add.reduceat(scores, firsts) / counts[:, None]
        return Predictions(np.logical_or.reduceat(truth, firsts), means)


def _logits(network: nn.Module, patches: Sequence[Patch]) -> tuple[Tensor, np.ndarray]:
    """Compute the network's output for some patches, and give their labels too."""
    read = [file.patch(start, file.features.patch_frames) for file, start in patches]
    inputs = torch.from_numpy(np.array([values.T for values, _ in read]))[:, None]
    labels = np.array([labels for _, labels in read])
    logits = network(inputs.to(next(network.parameters()).device))
    if logits.shape != labels.shape:
        raise ParameterError(
            f"the network gave {tuple(logits.shape)} for patches of {tuple(inputs.shape)}; "
            f"it must give {labels.shape}: one logit for each class"
        )
    return logits, labels
