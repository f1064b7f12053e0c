"""Keep the recordings of one split out of the outputs of another."""

from muda2.core.recipe import Recipe
from muda2.corpus.recipe_identity import drawn_files
from muda2.corpus.source import Source
from muda2.errors import ParameterError

_SPLIT_COLUMNS = ("split", "subset", "set", "partition", "fold")


def refuse_mixing_splits(recipe: Recipe, chosen: list[Source], corpus: list[Source]) -> None:
    """A recipe that draws on the corpus's own files must not carry them into another split."""
    splits = {_split_of(source) for source in chosen} - {""}
    if not splits or not (drawn := {path.resolve() for path in drawn_files(recipe)}):
        return
    for source in corpus:
        own = _split_of(source)
        if own and (others := splits - {own}) and source.audio.resolve() in drawn:
            raise ParameterError(
                f"{source.audio}: it is in the split {own!r}, and the recipe would mix it into "
                f"{min(others)!r}; give the recipe files of one split, and choose that with --only"
            )


def _split_of(source: Source) -> str:
    cells = {name.strip().lower(): cell for name, cell in source.columns.items()}
    return next((cells[name] for name in _SPLIT_COLUMNS if name in cells), "").strip().casefold()
