"""A map-style data set that augments each recording as it is read."""

import operator
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import chain, repeat
from typing import Any, Literal

from muda2.arguments import AnyPath
from muda2.core.seeding import DrawOptions
from muda2.corpus.inputs.leaks import refuse_mixing_splits
from muda2.corpus.inputs.song_listing import Stems
from muda2.corpus.inputs.source import Source
from muda2.deformers.editing import MAX_S, MIN_S
from muda2.errors import MudaError, ParameterError
from muda2.jams_io import to_jams
from muda2.labels import kind_of
from muda2.model import LoadOptions
from muda2.recipes import load_recipe
from muda2.training.epochs import Epochs
from muda2.training.excerpts import ItemDraw, part_that_sets_length
from muda2.training.frames import Frames
from muda2.training.recordings import (
    Original,
    all_stem_names,
    labels_and_shape,
    list_originals,
    name_of,
    song_pools,
)
from muda2.training.targets import Targets

MAX_ITEMS = 100_000_000
# Type checkers then take it for the `Dataset` that torch's DataLoader asks for.
_AnyDataset: Any = object


class AugmentedDataset(_AnyDataset):
    """Random outputs of a recipe: each a JAMS with its audio or, with `targets`, a dict of arrays.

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
    targets
        `Frames` by name. An item is then a dict of them, of "audio" and of any "stems".
    views
        Over 1, an item is a tuple of this many independent draws from its recording.
    items_per_recording
        A number, or "duration" for as many items of `duration` as fit in each recording.
    transform
        A function of the JAMS or the dict; what it returns takes its place.
    on_unknown
        "drop" or "keep" the annotations that have no rule for a change, instead of refusing.
    annotations, labels, tags, only, audio_column, stems, separate
        As for `find_sources`. `Remix` draws from the data set's songs.

    Attributes
    ----------
    recordings
        For each index, its `Source` (with ``name``, ``audio``, ``tags``, ``group``), if on disk.
    stem_names
        The names of all songs' stems, in the order of an item's "stems".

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
        targets: Mapping[str, Frames] | None = None,
        views: int = 1,
        items_per_recording: int | Literal["duration"] = 1,
        transform: Callable[[Any], Any] | None = None,
        on_unknown: str | None = None,
        annotations: AnyPath | None = None,
        labels: str | Iterable[str] = (),
        tags: AnyPath | None = None,
        only: str | Iterable[str] = (),
        audio_column: str | None = None,
        stems: Stems = False,
        separate: bool = False,
    ) -> None:
        DrawOptions(seed, on_unknown)
        LoadOptions(sr, duration=duration)
        if duration is not None and not MIN_S <= duration <= MAX_S:
            raise ParameterError(f"duration must lie from {MIN_S:g} to {MAX_S} s, not {duration}")
        if transform is not None and not callable(transform):
            raise ParameterError(f"transform must be a function of an item, not {transform!r:.60}")
        self.recipe = None if recipe is None else load_recipe(recipe)
        self.views = _check_count("views", views)
        originals = list_originals(
            corpus,
            annotations=annotations,
            labels=labels,
            tags=tags,
            only=only,
            audio_column=audio_column,
            stems=stems,
            separate=separate,
        )
        if self.recipe is not None:
            sources = [original for original in originals if isinstance(original, Source)]
            refuse_mixing_splits(self.recipe, sources, sources)
        self.stem_names = all_stem_names(originals)
        self._targets = None if targets is None else Targets(targets, self.recipe, self.stem_names)
        self._rehearsed = part_that_sets_length(self.recipe)
        counts = _count_items(originals, items_per_recording, duration)
        self._pools = _repeated(song_pools(self.recipe, originals), counts)
        if self._targets:
            reduce = self._targets.reduce
            originals = [each if isinstance(each, Source) else reduce(each) for each in originals]
        self.recordings = _repeated(originals, counts)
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
        index, epoch = range(len(self))[operator.index(index)], self.epoch
        if self.seed is not None and self._epochs.reveals_second_pass(index):
            warnings.warn(
                f"a second pass over epoch {epoch} gives the same items as the first; call "
                "dataset.set_epoch(n) before each pass",
                stacklevel=2,
            )
        paths = (f"{epoch}/{index}" + f"/view {view}" * bool(view) for view in range(self.views))
        views = tuple(self._draw(index, path) for path in paths)
        return views if self.views > 1 else views[0]

    def _draw(self, index: int, seed_path: str) -> Any:
        original, targets = self.recordings[index], self._targets
        options = LoadOptions(self.sr, self.mono, on_unknown=self.on_unknown or "error")
        draws = DrawOptions(self.seed, self.on_unknown, one=True, uses_own_rng=False)
        try:
            labels, shape = labels_and_shape(original, targets)
            source, recipes = (original, labels, shape, options), (self.recipe, self._rehearsed)
            draw = ItemDraw(*source, *recipes, draws, seed_path, self._pools[index])
            output = draw.whole() if self.duration is None else draw.excerpt(self.duration)
            has_tags = any(kind_of(table.namespace).name == "tags" for table in labels.labels)
            if isinstance(original, Source) and has_tags:
                original.refuse_untrue_tag(labels, output)
            item = targets.item(output, labels.labels) if targets else to_jams(output)
        except MudaError as error:
            if name_of(original) in str(error):
                raise
            raise type(error)(f"{name_of(original)}: {error}") from None
        return item if self.transform is None else self.transform(item)


def _check_count(name: str, count: Any) -> int:
    if not hasattr(count, "__index__") or not 1 <= count <= MAX_ITEMS:
        raise ParameterError(f"{name} must be a whole number from 1, not {count!r:.60}")
    return operator.index(count)


def _count_items(originals: Sequence[Original], wanted: Any, duration: float | None) -> list[int]:
    if not isinstance(wanted, str) or wanted != "duration":
        counts = [_check_count("items_per_recording", wanted)] * len(originals)
    elif duration is None:
        raise ParameterError("items_per_recording='duration' needs the items' duration")
    else:
        shapes = (each.shape() if isinstance(each, Source) else each.shape for each in originals)
        counts = [max(1, int(round(shape.duration / duration, 6))) for shape in shapes]
    if sum(counts) > MAX_ITEMS:
        raise ParameterError(f"{sum(counts):,} items are past the limit of {MAX_ITEMS:,}")
    return counts


def _repeated[T](values: Sequence[T], counts: Sequence[int]) -> list[T]:
    return list(chain.from_iterable(map(repeat, values, counts, strict=True)))
