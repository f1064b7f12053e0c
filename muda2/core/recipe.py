"""What deformers and combinators have in common: they turn one recording into many."""

import math
from collections.abc import Iterator
from typing import Any

import jams

from muda2.core.recording import Recording
from muda2.core.seeding import Run
from muda2.errors import ParameterError

# Recipes and histories find classes here, by name; they never import one.
BUILT_IN: dict[str, type["Recipe"]] = {}
CUSTOM: dict[str, type["Recipe"]] = {}


def is_built_in(cls: type) -> bool:
    return cls.__module__.startswith("muda2.")


class Recipe:
    """A deformer, or a combination of them."""

    def __init_subclass__(cls, abstract: bool = False) -> None:
        if not abstract:
            (BUILT_IN if is_built_in(cls) else CUSTOM)[cls.__name__] = cls

    def transform(
        self,
        jam: jams.JAMS | Recording,
        seed: int | None = None,
        *,
        on_unknown: str | None = None,
        audio: bool = True,
    ) -> Iterator[jams.JAMS]:
        """Yield every output, lazily. The input is left as it is.

        Parameters
        ----------
        jam
            From `load_jam_audio` or `jam_pack`.
        seed
            The same seed and recording give the same outputs. Without one, each call draws afresh.
        on_unknown
            "drop" or "keep" the annotations that have no rule for a change, instead of refusing.
        audio
            False renders only the audio that the draws must hear; `replay` gives it later.
        """
        outputs = self.walk(Recording.of(jam), Run(seed, on_unknown))
        return (output.to_jams(audio) for output in outputs)

    def sample(
        self,
        jam: jams.JAMS | Recording,
        seed: int | str | None = None,
        *,
        on_unknown: str | None = None,
    ) -> jams.JAMS:
        """One of the outputs of `transform`, at random; only that one is rendered."""
        for output in self.walk(Recording.of(jam), Run(seed, on_unknown, one=True)):
            return output.to_jams()
        raise ParameterError(f"{type(self).__name__} gives no output for this recording")

    def walk(self, recording: Recording, run: Run) -> Iterator[Recording]:
        """The outputs of a run, with their audio yet to be rendered."""
        raise NotImplementedError

    def n_outputs(self, recording: Recording) -> int:
        """How many outputs there are; where that is left to chance, the most that there can be."""
        raise NotImplementedError

    @property
    def most_outputs(self) -> float:
        """A bound on `n_outputs` that holds for any recording, and costs nothing to find."""
        return math.inf

    def get_params(self) -> dict[str, Any]:
        """The class, and the arguments that would make this again."""
        return {"__class__": type(self), "params": self._arguments()}

    def _arguments(self) -> dict[str, Any]:
        raise NotImplementedError

    def __repr__(self) -> str:
        arguments = ", ".join(f"{name}={value!r}" for name, value in self._arguments().items())
        return f"{type(self).__name__}({arguments})"
