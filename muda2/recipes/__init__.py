"""Recipes as data: YAML or JSON that names deformers and their parameters."""

from muda2.recipes.documents import serialize
from muda2.recipes.reading import built_in_recipes, deserialize, load_recipe

__all__ = ["built_in_recipes", "deserialize", "load_recipe", "serialize"]
