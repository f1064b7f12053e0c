"""Join items into a batch of numpy arrays, whatever their lengths."""

from collections.abc import Mapping, Sequence
from typing import Any

import jams
import numpy as np

from muda2.errors import InputError, ParameterError
from muda2.jams_io.loading import get_audio, get_stems
from muda2.training.vocabulary import NO_CLASS


def collate(items: Sequence[Any]) -> Any:
    """Stack items along a new first axis; for a DataLoader's ``collate_fn``.

    JAMS become ``{"audio", "lengths", "sr", "jams"}``. With stems there is ``"stems"`` too, a
    dict of batches, which have zeros where an item lacks the stem. Dicts and tuples are collated
    field by field. Arrays are padded at their ends to the largest: signed integers with -1, which
    is no class, and others with 0. Anything else is listed.

    Parameters
    ----------
    items
        What a data set gave, all of one structure.

    Examples
    --------
    >>> collate([{"chords": np.array([3, 3])}, {"chords": np.array([5])}])["chords"].tolist()
    [[3, 3], [5, -1]]
    """
    if not len(items):
        raise ParameterError("collate needs at least one item")
    first = items[0]
    if any(_layout(item) != _layout(first) for item in items):
        raise InputError("the items of a batch differ in their fields; give each the same ones")
    if isinstance(first, jams.JAMS):
        return _collate_jams(items)
    if isinstance(first, Mapping):
        return {key: collate([item[key] for item in items]) for key in first}
    if isinstance(first, tuple):
        fields = [collate(column) for column in zip(*items, strict=True)]
        return type(first)(*fields) if hasattr(first, "_fields") else tuple(fields)
    if all(hasattr(item, "__array__") or isinstance(item, int | float) for item in items):
        return _pad_and_stack([np.asarray(item) for item in items])
    return list(items)


def _layout(item: Any) -> Any:
    if isinstance(item, Mapping):
        return set(item)
    return len(item) if isinstance(item, tuple) else "JAMS" if isinstance(item, jams.JAMS) else None


def _collate_jams(items: Sequence[jams.JAMS]) -> dict[str, Any]:
    signals, rates = zip(*map(get_audio, items), strict=True)
    if len(set(rates)) > 1:
        raise InputError(f"a batch mixes the rates {sorted(set(rates))}; give the data set sr=")
    if len({y.shape[:-1] for y in signals}) > 1:
        raise InputError("a batch mixes numbers of channels; give the data set mono=True")
    lengths = np.array([y.shape[-1] for y in signals])
    by_item = list(zip(map(get_stems, items), signals, strict=True))
    stems = {
        name: _pad_and_stack([own[name] if name in own else np.zeros_like(y) for own, y in by_item])
        for name in sorted({name for own, _ in by_item for name in own})
    }
    return {
        "audio": _pad_and_stack(signals),
        "lengths": lengths,
        "sr": rates[0],
        "jams": list(items),
    } | ({"stems": stems} if stems else {})


def _pad_and_stack(arrays: Sequence[np.ndarray]) -> np.ndarray:
    shapes = sorted({array.shape for array in arrays}, key=len)
    if len(shapes[0]) != len(shapes[-1]):
        raise InputError(
            f"a batch mixes the shapes {shapes[0]} and {shapes[-1]}; if they are audio, give the "
            "data set mono=True"
        )
    dtype = np.result_type(*{array.dtype for array in arrays})
    batch = np.zeros((len(arrays), *map(max, zip(*shapes, strict=True))), dtype)
    if dtype.kind == "i":
        batch.fill(NO_CLASS)
    for row, array in enumerate(arrays):
        batch[row, ...][tuple(slice(n) for n in array.shape)] = array
    return batch
