"""What deformers and combinators have in common, and the registry that finds them by name."""

import inspect
import math
from collections.abc import Iterator
from functools import cache
from typing import Any

from muda2 import jams_io
from muda2.core.seeding import DrawOptions
from muda2.errors import ParameterError
from muda2.model import Recording

# Recipes and histories find classes here, by name; they never import one.
BUILT_IN: dict[str, type[Recipe]] = {}
CUSTOM: dict[str, dict[str, type[Recipe]]] = {}  # by name, then by module


def is_built_in(cls: type) -> bool:
    return cls.__module__.startswith("muda2.")


def find_custom(name: str) -> type[Recipe] | None:
    """Find a user's class by name, as it was last defined. Two modules may not both have one."""
    by_module = CUSTOM.get(name, {})
    if len(by_module) > 1:
        raise ParameterError(
            f"the modules {' and '.join(by_module)} each define a deformer {name}, and a history "
            "or a recipe holds only the name; import one of them, or rename one"
        )
    return next(iter(by_module.values()), None)


class Recipe:
    """A deformer, or a combination of them: it turns one recording into many."""

    # How many entries it adds to a history, at the least.
    fewest_steps = 0

    def __init_subclass__(cls, abstract: bool = False) -> None:
        if abstract:
            return
        if is_built_in(cls):
            BUILT_IN[cls.__name__] = cls
        else:  # A spawned process gives the main module another name.
            module = cls.__module__.replace("__mp_main__", "__main__")
            CUSTOM.setdefault(cls.__name__, {})[module] = cls

    def transform(
        self,
        jam: jams_io.JAMS,
        seed: int | None = None,
        *,
        on_unknown: str | None = None,
        audio: bool = True,
    ) -> Iterator[jams_io.JAMS]:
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

        Examples
        --------
        >>> import muda2
        >>> jam = muda2.load_jam_audio("song.jams", "song.wav")
        >>> outputs = muda2.deformers.PitchShift([-2, 2]).transform(jam)
        >>> [out.annotations["key_mode", 0].data[0].value for out in outputs]
        ['Bb:major', 'D:major']
        """
        outputs = self.iter_outputs(jams_io.from_jams(jam), DrawOptions(seed, on_unknown))
        return (jams_io.to_jams(output, audio) for output in outputs)

    def sample(
        self, jam: jams_io.JAMS, seed: int | str | None = None, *, on_unknown: str | None = None
    ) -> jams_io.JAMS:
        """Draw one of the outputs of `transform` at random, and render only that one.

        Parameters
        ----------
        jam, seed, on_unknown
            As for `transform`.

        Examples
        --------
        >>> import muda2
        >>> jam = muda2.load_jam_audio("song.jams", "song.wav")
        >>> muda2.deformers.TimeStretch([2, 3]).sample(jam).file_metadata.duration in (4.8, 3.2)
        True
        """
        options = DrawOptions(seed, on_unknown, one=True)
        return jams_io.to_jams(self.first_output(jams_io.from_jams(jam), options))

    def iter_outputs(self, recording: Recording, options: DrawOptions) -> Iterator[Recording]:
        """Yield the outputs, with their audio yet to be rendered."""
        raise NotImplementedError

    def first_output(self, recording: Recording, options: DrawOptions) -> Recording:
        for output in self.iter_outputs(recording, options):
            return output
        raise ParameterError(f"{type(self).__name__} gives no output for this recording")

    def n_outputs(self, recording: Recording) -> int:
        """Count the outputs; where that is left to chance, the most that there can be."""
        raise NotImplementedError

    @property
    def most_outputs(self) -> float:
        """A bound on `n_outputs` that holds for any recording, and costs nothing to find."""
        return math.inf

    def get_params(self) -> dict[str, Any]:
        """Give the class, and the arguments that would make this again."""
        return {"__class__": type(self), "params": self.init_arguments()}

    def init_arguments(self) -> dict[str, Any]:
        """Give each argument of ``__init__``, from the attribute of the same name."""
        cls: type = type(self)
        names = _argument_names(cls)
        if missing := [name for name in names if not hasattr(self, name)]:
            raise ParameterError(
                f"{type(self).__name__} must keep its argument as self.{missing[0]}, to be replayed"
            )
        return {name: getattr(self, name) for name in names}

    def __repr__(self) -> str:
        arguments = ", ".join(f"{name}={value!r}" for name, value in self.init_arguments().items())
        return f"{type(self).__name__}({arguments})"


@cache
def _argument_names(cls: type) -> list[str]:
    declared = inspect.signature(cls).parameters.values()
    return [p.name for p in declared if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY)]
