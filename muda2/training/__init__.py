"""Augmentation inside a training loop. Nothing here imports torch."""

from muda2.training.batches import collate
from muda2.training.dataset import AugmentedDataset
from muda2.training.frames import Frames, to_frames

__all__ = ["AugmentedDataset", "Frames", "collate", "to_frames"]
