"""A map-style data set that augments each recording as it is read."""

import operator
import warnings
from collections.abc import Callable
from typing import Any

import jams

from muda2.core.loading import LoadOptions
from muda2.core.seeding import Run
from muda2.corpus.inputs.leaks import refuse_mixing_splits
from muda2.corpus.inputs.source import Source
from muda2.deformers.editing import MAX_S, MIN_S
from muda2.errors import MudaError, ParameterError
from muda2.recipes import load_recipe
from muda2.training.epochs import Epochs
from muda2.training.excerpts import Draw, ItemRun
from muda2.training.members import members_of, name_of, outline


class AugmentedDataset:
    """One item for each recording: a random output of the recipe, as a JAMS with its audio.

    It can be pickled, and goes into a ``torch.utils.data.DataLoader`` as it is.

    Parameters
    ----------
    corpus
        A folder, a manifest, or a list of these, of audio files, of (JAMS file, audio file) pairs,
        of loaded JAMS or of what `find_sources` gives. A list keeps its order.
    recipe
        A deformer or a combination, a recipe's name or file, or None to augment nothing. One that
        would mix a file of one split into another is refused.
    seed
        Without one, every access draws afresh. With one, an item depends on the seed, the epoch
        and the index alone: call `set_epoch` before each pass.
    duration
        The exact seconds of every item. It comes from a random place, and only that part is
        decoded and deformed. A recording that is too short is padded at its end.
    sr, mono
        Resample, and mix the channels down, before the recipe.
    transform
        A function of the augmented JAMS; what it returns is the item.
    on_unknown
        "drop" or "keep" the annotations that have no rule for a change, instead of refusing.

    Attributes
    ----------
    recordings
        For each index, its `Source` (with ``name``, ``audio``, ``tags``, ``group``), if on disk.
    """

    def __init__(
        self,
        corpus: Any,
        recipe: Any,
        *,
        seed: int | None = None,
        duration: float | None = None,
        sr: int | None = None,
        mono: bool = False,
        transform: Callable[[jams.JAMS], Any] | None = None,
        on_unknown: str | None = None,
    ) -> None:
        Run(seed, on_unknown)
        LoadOptions(sr, duration=duration)
        if duration is not None and not MIN_S <= duration <= MAX_S:
            raise ParameterError(f"duration must lie from {MIN_S:g} to {MAX_S} s, not {duration}")
        if transform is not None and not callable(transform):
            raise ParameterError(f"transform must be a function of a JAMS, not {transform!r:.60}")
        self.recipe = None if recipe is None else load_recipe(recipe)
        self.recordings = members_of(corpus)
        if self.recipe is not None:
            sources = [member for member in self.recordings if isinstance(member, Source)]
            refuse_mixing_splits(self.recipe, sources, sources)
        self.seed, self.duration, self.sr, self.mono = seed, duration, sr, mono
        self.transform, self.on_unknown = transform, on_unknown
        self._epochs = Epochs(len(self.recordings))

    @property
    def epoch(self) -> int:
        return self._epochs.current

    def set_epoch(self, epoch: int) -> None:
        """Move to the draws of this epoch, here and in every worker, also one that is running."""
        if not hasattr(epoch, "__index__") or not 0 <= epoch < 2**63:
            raise ParameterError(f"the epoch must be a whole number from 0, not {epoch!r:.60}")
        self._epochs.start(operator.index(epoch))

    def __len__(self) -> int:
        return len(self.recordings)

    def __getitem__(self, index: int) -> Any:
        member = self.recordings[operator.index(index)]
        index, epoch = operator.index(index) % len(self), self.epoch
        if self.seed is not None and self._epochs.reveals_second_pass(index):
            warnings.warn(
                f"a second pass over epoch {epoch} gives the same items as the first; call "
                "dataset.set_epoch(n) before each pass",
                stacklevel=2,
            )
        options = LoadOptions(self.sr, self.mono, on_unknown=self.on_unknown or "error")
        run = ItemRun(self.seed, self.on_unknown, one=True)
        draw = Draw(member, self.recipe, options, run, f"{epoch}/{index}")
        try:
            output = draw.whole() if self.duration is None else draw.excerpt(self.duration)
            if isinstance(member, Source) and member.pitched_tag:
                member.refuse_untrue_tag(outline(member)[0], output)
            jam = output.to_jams()
        except MudaError as error:
            if name_of(member) in str(error):
                raise
            raise type(error)(f"{name_of(member)}: {error}") from None
        return jam if self.transform is None else self.transform(jam)
