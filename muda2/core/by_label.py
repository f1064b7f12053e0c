"""Choose a recipe by a recording's tags: augmentation that differs from class to class."""

from collections.abc import Iterator, Mapping
from typing import Any

from muda2.core.combinators import checked_recipe, unchanged
from muda2.core.recipe import Recipe
from muda2.core.recording import Recording
from muda2.core.seeding import Run
from muda2.errors import ParameterError
from muda2.labels.kinds import KINDS
from muda2.labels.rules import rule_for
from muda2.labels.values import text_of as tag_text


def tag_key(value: Any) -> str:
    """What two spellings of one tag share."""
    return tag_text(value).casefold()


class ByLabel(Recipe):
    """Apply the recipe of the first listed tag that the recording has.

    Every ``tag_*`` and ``scaper`` annotation counts, as it stands at this step, whatever a tag's
    time, confidence or letter case.

    Parameters
    ----------
    recipes
        A deformer or a combination for each tag, or None to leave that class unchanged. Where a
        recording has several of the tags, the one listed first decides.
    default
        For a recording with none of the tags; without it, an unchanged copy is yielded.
    """

    def __init__(self, recipes: Mapping[str, Recipe | None], default: Recipe | None = None) -> None:
        if not isinstance(recipes, Mapping) or not recipes:
            raise ParameterError("ByLabel needs a recipe for each tag, as in {'violin': deformer}")
        seen = set()
        for tag in recipes:
            if type(tag) is bool or not isinstance(tag, str | int):
                raise ParameterError(f"ByLabel: the tag {tag!r:.60} is not text; put it in quotes")
            if tag_key(tag) in seen:
                raise ParameterError(f"ByLabel: the tag {tag!r:.60} is listed twice; keep one")
            seen.add(tag_key(tag))
        self.recipes = {str(tag): _checked(recipe) for tag, recipe in recipes.items()}
        self.default = _checked(default)

    def walk(self, recording: Recording, run: Run) -> Iterator[Recording]:
        tag, recipe = self._branch(recording)
        return recipe.walk(recording.at(tag), run) if recipe else iter([unchanged(recording)])

    def n_outputs(self, recording: Recording) -> int:
        _, recipe = self._branch(recording)
        return recipe.n_outputs(recording) if recipe else 1

    def _branch(self, recording: Recording) -> tuple[str, Recipe | None]:
        tags = {
            tag_key(value)
            for track in recording.tracks
            if rule_for(track.namespace).kind is KINDS["tags"]
            for value in track.values
        }
        matches = (branch for branch in self.recipes.items() if tag_key(branch[0]) in tags)
        return next(matches, ("", self.default))

    def _arguments(self) -> dict[str, Any]:
        return dict(vars(self))


def _checked(recipe: Any) -> Recipe | None:
    return None if recipe is None else checked_recipe(recipe, "ByLabel")
