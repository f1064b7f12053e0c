"""Split lists of tags, some of which have a comma in them, as AudioSet's "Violin, fiddle" has."""

import re

from muda2.files.delimited import split_line

_PYTHON_STRING = re.compile(r"""(['"])(.*?)\1(?=, ?['"]|\]$)""")


def split_tags(lists: list[str]) -> list[list[str]]:
    """Split each of one file's lists at its tabs, semicolons or bars, or else at its commas.

    Quotes keep a tag whole. So does the spelling of a phrase, with a capital first and a space and
    a small letter after each comma, unless a part of it is a tag by itself in another list.
    """
    alone = {tag.casefold() for text in set(lists) for tag in _split(text, set())}
    tags = {text: _split(text, alone) for text in set(lists)}
    return [tags[text] for text in lists]


def _split(text: str, alone: set[str]) -> list[str]:
    if text.startswith(("['", '["', "[]")) and text.endswith("]"):  # A list, as pandas writes one.
        return [tag for _, tag in _PYTHON_STRING.findall(text)]
    text = text.replace("\N{NO-BREAK SPACE}", " ")
    text = re.sub(r'("[^"]*")|[\n\t;|]', lambda match: match[1] or "\t", text)
    if "\t" in text or '"' in text:
        return list(filter(None, split_line(text, "\t" if "\t" in text else ",")))
    tags: list[list[str]] = []
    for part in filter(str.strip, text.split(",")):
        if tags and tags[-1][0][0].isupper() and part[0] == " " and part[1].islower():
            tags[-1].append(part.strip())
        else:
            tags.append([part.strip()])
    return [
        tag
        for parts in tags
        for tag in (parts if alone.intersection(map(str.casefold, parts)) else [", ".join(parts)])
    ]
