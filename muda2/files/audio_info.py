"""What an audio file holds, and the errors for one that holds less than it should."""

from dataclasses import dataclass

from muda2.errors import InputError


@dataclass(frozen=True)
class AudioInfo:
    """A whole file's format. `subtype` is soundfile's name for it, and None for lossy audio."""

    sr: int
    channels: int
    n_samples: int
    subtype: str | None
    lossless: bool


def cut_short(name: str) -> InputError:
    return InputError(f"{name}: the audio is truncated or damaged; copy or download it again")


def no_samples(name: str) -> InputError:
    return InputError(f"{name}: the audio has no samples; remove the file or export it again")
