"""Translate the histories and `serialize` strings of muda 0.1.1 to 0.4.1.

They are read as plain data: jsonpickle's tags are only ever matched against names that we know.
"""

from muda2.from_muda.histories import stated_duration, translate_entry
from muda2.from_muda.recipes import is_muda_recipe, translate_recipe

__all__ = ["is_muda_recipe", "stated_duration", "translate_entry", "translate_recipe"]
