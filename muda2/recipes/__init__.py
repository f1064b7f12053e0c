"""Recipes as data: YAML or JSON that names deformers and their parameters."""

from .documents import serialize as serialize
from .reading import built_in_recipes as built_in_recipes
from .reading import deserialize as deserialize
from .reading import load_recipe as load_recipe
