"""A map-style data set that augments each recording as it is read."""

import operator
import warnings
from collections.abc import Callable, Iterator
from typing import Any

import jams

from muda2.core.seeding import DrawOptions
from muda2.corpus.inputs.leaks import refuse_mixing_splits
from muda2.corpus.inputs.song_listing import Stems
from muda2.corpus.inputs.source import Source
from muda2.deformers.editing import MAX_S, MIN_S
from muda2.errors import MudaError, ParameterError
from muda2.jams_io import to_jams
from muda2.model import LoadOptions
from muda2.recipes import load_recipe
from muda2.training.epochs import Epochs
from muda2.training.excerpts import ItemDraw
from muda2.training.recordings import labels_and_shape, list_originals, name_of, song_pools


class AugmentedDataset:
    """One item for each recording: a random output of the recipe, as a JAMS with its audio.

    It can be pickled, and goes into a ``torch.utils.data.DataLoader`` as it is.

    Parameters
    ----------
    corpus
        A folder, a manifest, or a list of these, of audio files, of songs' folders, of (JAMS file,
        audio file) pairs, of loaded JAMS or of what `find_sources` gives. A list keeps its order.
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
    stems, separate
        Whether folders are songs, as for `find_sources`. `Remix` draws from the data set's songs.

    Attributes
    ----------
    recordings
        For each index, its `Source` (with ``name``, ``audio``, ``tags``, ``group``), if on disk.

    Examples
    --------
    >>> import muda2
    >>> dataset = AugmentedDataset(["song.wav"], "all-keys", seed=0, duration=2, sr=16000)
    >>> muda2.get_audio(dataset[0])[0].shape
    (32000,)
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
        stems: Stems = False,
        separate: bool = False,
    ) -> None:
        DrawOptions(seed, on_unknown)
        LoadOptions(sr, duration=duration)
        if duration is not None and not MIN_S <= duration <= MAX_S:
            raise ParameterError(f"duration must lie from {MIN_S:g} to {MAX_S} s, not {duration}")
        if transform is not None and not callable(transform):
            raise ParameterError(f"transform must be a function of a JAMS, not {transform!r:.60}")
        self.recipe = None if recipe is None else load_recipe(recipe)
        self.recordings = list_originals(corpus, stems, separate)
        self._pools = song_pools(self.recipe, self.recordings)
        if self.recipe is not None:
            sources = [original for original in self.recordings if isinstance(original, Source)]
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

    def __iter__(self) -> Iterator[Any]:
        return map(self.__getitem__, range(len(self)))

    def __getitem__(self, index: int) -> Any:
        original = self.recordings[operator.index(index)]
        index, epoch = operator.index(index) % len(self), self.epoch
        if self.seed is not None and self._epochs.reveals_second_pass(index):
            warnings.warn(
                f"a second pass over epoch {epoch} gives the same items as the first; call "
                "dataset.set_epoch(n) before each pass",
                stacklevel=2,
            )
        options = LoadOptions(self.sr, self.mono, on_unknown=self.on_unknown or "error")
        draws = DrawOptions(self.seed, self.on_unknown, one=True, uses_own_rng=False)
        draw = ItemDraw(
            original, self.recipe, options, draws, f"{epoch}/{index}", self._pools[index]
        )
        try:
            output = draw.whole() if self.duration is None else draw.excerpt(self.duration)
            if isinstance(original, Source) and original.pitched_tag:
                original.refuse_untrue_tag(labels_and_shape(original)[0], output)
            jam = to_jams(output)
        except MudaError as error:
            if name_of(original) in str(error):
                raise
            raise type(error)(f"{name_of(original)}: {error}") from None
        return jam if self.transform is None else self.transform(jam)
