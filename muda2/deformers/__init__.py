"""The built-in deformers.

Every numeric parameter takes a number, a list (one output each) or a distribution. Every deformer
also takes `n_samples` (how often each combination is drawn), `rng` and `on_unknown`.
"""

from muda2.core.combinators import Bypass as Bypass
from muda2.deformers.clipping import Clipping as Clipping
from muda2.deformers.clipping import LinearClipping as LinearClipping
from muda2.deformers.clipping import RandomClipping as RandomClipping
from muda2.deformers.codecs import Mp3Compression as Mp3Compression
from muda2.deformers.codecs import OpusCompression as OpusCompression
from muda2.deformers.codecs import VorbisCompression as VorbisCompression
from muda2.deformers.distortion import Aliasing as Aliasing
from muda2.deformers.distortion import BitCrush as BitCrush
from muda2.deformers.distortion import Crackle as Crackle
from muda2.deformers.distortion import TanhDistortion as TanhDistortion
from muda2.deformers.dynamics import PRESETS as PRESETS
from muda2.deformers.dynamics import DynamicRangeCompression as DynamicRangeCompression
from muda2.deformers.dynamics import Limiter as Limiter
from muda2.deformers.editing import Crop as Crop
from muda2.deformers.editing import FixLength as FixLength
from muda2.deformers.editing import Pad as Pad
from muda2.deformers.editing import RandomCrop as RandomCrop
from muda2.deformers.editing import Repeat as Repeat
from muda2.deformers.editing import RepeatPart as RepeatPart
from muda2.deformers.editing import Reverse as Reverse
from muda2.deformers.editing import Shift as Shift
from muda2.deformers.editing import TimeMask as TimeMask
from muda2.deformers.editing import TrimSilence as TrimSilence
from muda2.deformers.equalizers import Equalizer as Equalizer
from muda2.deformers.equalizers import HighShelfFilter as HighShelfFilter
from muda2.deformers.equalizers import LowShelfFilter as LowShelfFilter
from muda2.deformers.equalizers import SevenBandParametricEQ as SevenBandParametricEQ
from muda2.deformers.filters import AirAbsorption as AirAbsorption
from muda2.deformers.filters import BandPassFilter as BandPassFilter
from muda2.deformers.filters import BandStopFilter as BandStopFilter
from muda2.deformers.filters import HighPassFilter as HighPassFilter
from muda2.deformers.filters import LowPassFilter as LowPassFilter
from muda2.deformers.formats import ChannelSwap as ChannelSwap
from muda2.deformers.formats import Downmix as Downmix
from muda2.deformers.formats import Resample as Resample
from muda2.deformers.level import Fade as Fade
from muda2.deformers.level import Gain as Gain
from muda2.deformers.level import GainTransition as GainTransition
from muda2.deformers.level import LoudnessNormalization as LoudnessNormalization
from muda2.deformers.level import Normalize as Normalize
from muda2.deformers.level import PolarityInversion as PolarityInversion
from muda2.deformers.level import RMSNormalization as RMSNormalization
from muda2.deformers.mixing import AddEvents as AddEvents
from muda2.deformers.mixing import Mix as Mix
from muda2.deformers.noise import BackgroundNoise as BackgroundNoise
from muda2.deformers.noise import ColoredNoise as ColoredNoise
from muda2.deformers.pitch import LinearPitchShift as LinearPitchShift
from muda2.deformers.pitch import PitchShift as PitchShift
from muda2.deformers.pitch import RandomPitchShift as RandomPitchShift
from muda2.deformers.remix import Remix as Remix
from muda2.deformers.reverb import IRConvolution as IRConvolution
from muda2.deformers.reverb import SyntheticReverb as SyntheticReverb
from muda2.deformers.rubato import TimeWarp as TimeWarp
from muda2.deformers.stems import DropStem as DropStem
from muda2.deformers.stems import SumStems as SumStems
from muda2.deformers.stretch import LogspaceTimeStretch as LogspaceTimeStretch
from muda2.deformers.stretch import RandomTimeStretch as RandomTimeStretch
from muda2.deformers.stretch import TimeStretch as TimeStretch
from muda2.deformers.tape import Speed as Speed
from muda2.deformers.tape import Wow as Wow

# Without the submodules, which a star import would put over the user's names. Type checkers would
# take a computed ``__all__`` for an empty one, so it is set where they do not look.
vars()["__all__"] = [name for name in dir() if name[0].isupper()]
