"""Rebuild an output from its history and its source."""

from .published import Published as Published
from .rerun import locate_source as locate_source
from .rerun import rebuild as rebuild
from .rerun import replay as replay
from .search import AssetFinder as AssetFinder
from .search import SourceFinder as SourceFinder
from .starting_point import load_source as load_source
