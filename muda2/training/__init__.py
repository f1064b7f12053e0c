"""Augmentation inside a training loop. Nothing here imports torch."""

from muda2.training.frames import to_frames

__all__ = ["to_frames"]
