"""Find which augmentations help which classes, by training with and without each recipe.

It needs the extra ``muda2[study]``, whose libraries are imported on first use.
"""

lazy from .experiment import run_study
lazy from .layouts import read_corpus
lazy from .models import build_model
lazy from .results import Study

__all__ = ["Study", "build_model", "read_corpus", "run_study"]
