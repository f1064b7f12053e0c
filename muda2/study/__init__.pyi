from .experiment import run_study as run_study
from .layouts import read_corpus as read_corpus
from .models import build_model as build_model
from .results import Study as Study
