"""Rebuild an output from its history and its source."""

from muda2.replaying.published import Published
from muda2.replaying.rerun import locate_source, rebuild, replay
from muda2.replaying.search import AssetFinder, SourceFinder
from muda2.replaying.starting_point import load_source

__all__ = [
    "AssetFinder",
    "Published",
    "SourceFinder",
    "load_source",
    "locate_source",
    "rebuild",
    "replay",
]
