"""Music data augmentation that keeps annotations true.

Each name is imported on first use, because importing jams takes seconds and ``muda2 --help`` should
not.
"""

lazy from . import deformers as deformers
lazy from . import study as study
lazy from . import training as training
lazy from .arrays import augment as augment
lazy from .core.combinators import ByLabel as ByLabel
lazy from .core.combinators import Bypass as Bypass
lazy from .core.combinators import Maybe as Maybe
lazy from .core.combinators import OneOf as OneOf
lazy from .core.combinators import Pipeline as Pipeline
lazy from .core.combinators import SomeOf as SomeOf
lazy from .core.combinators import Union as Union
lazy from .core.deformer import Deformer as Deformer
lazy from .core.distributions import Beta as Beta
lazy from .core.distributions import Choice as Choice
lazy from .core.distributions import LogNormal as LogNormal
lazy from .core.distributions import LogUniform as LogUniform
lazy from .core.distributions import Normal as Normal
lazy from .core.distributions import Uniform as Uniform
lazy from .core.muda_hooks import BaseTransformer as BaseTransformer
lazy from .core.parameters import Number as Number
lazy from .core.parameters import Numbers as Numbers
lazy from .corpus.discovery import find_sources as find_sources
lazy from .corpus.jobs.augment import augment_corpus as augment_corpus
lazy from .deformers.stems import OnMixture as OnMixture
lazy from .deformers.stems import PerStem as PerStem
lazy from .errors import InputError as InputError
lazy from .errors import LabelError as LabelError
lazy from .errors import MudaError as MudaError
lazy from .errors import ParameterError as ParameterError
lazy from .errors import ReplayError as ReplayError
lazy from .files.label_files import export_labels as export_labels
lazy from .files.label_files import import_labels as import_labels
lazy from .jams_io.loading import get_audio as get_audio
lazy from .jams_io.loading import get_stems as get_stems
lazy from .jams_io.loading import jam_pack as jam_pack
lazy from .jams_io.loading import load_jam_audio as load_jam_audio
lazy from .jams_io.saving import save as save
lazy from .labels import Effect as Effect
lazy from .labels import PitchCurve as PitchCurve
lazy from .labels import TimeMap as TimeMap
lazy from .labels import register_rule as register_rule
lazy from .recipes import deserialize as deserialize
lazy from .recipes import load_recipe as load_recipe
lazy from .recipes import serialize as serialize
lazy from .replaying import replay as replay
lazy from .replaying.map_back import map_back as map_back
lazy from .report.viewing import plot as plot
lazy from .report.viewing import show as show
lazy from .training.frames import Frames as Frames
lazy from .training.frames import to_frames as to_frames
lazy from .validation import validate as validate

vars()["__all__"] = [name for name in dir() if not name.startswith("_")]  # See deformers.
__version__ = "0.2.0.dev0"
