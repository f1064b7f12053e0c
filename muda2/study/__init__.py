"""Which augmentations help which classes: train with and without each recipe, and compare.

It needs the extra ``muda2[study]``.
"""

from muda2.study.layouts import read_corpus
from muda2.study.models import build_model
from muda2.study.results import Study
from muda2.study.running import run_study

__all__ = ["Study", "build_model", "read_corpus", "run_study"]
