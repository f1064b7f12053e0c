"""Translate the histories and `serialize` strings of muda 0.1.1 to 0.4.1.

They are read as plain data: jsonpickle's tags are only ever matched against names that we know.
"""

from .histories import stated_duration as stated_duration
from .histories import translate_entry as translate_entry
from .recipes import is_muda_recipe as is_muda_recipe
from .recipes import translate_recipe as translate_recipe
