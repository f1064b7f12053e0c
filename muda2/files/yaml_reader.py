"""Parse YAML or JSON as plain data, within limits that no real recipe comes near."""

import json
import re
import statistics
from contextlib import suppress
from typing import Any

import yaml

from muda2.errors import ParameterError
from muda2.files.delimited import split_lines
from muda2.files.opening import decode_text

MAX_BYTES = 2**22
MAX_DEPTH = 100
MAX_NODES = 200_000  # with every alias written out
_ODD_SPACE = re.compile(r"^ *\t|\xa0", re.MULTILINE)


class _Loader(getattr(yaml, "CSafeLoader", yaml.SafeLoader)):  # type: ignore[misc]
    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> Any:
        """YAML keeps the last of two equal keys, which would silently drop a step."""
        seen = set()
        for key, _ in node.value if isinstance(node, yaml.MappingNode) else ():
            if isinstance(key, yaml.ScalarNode) and key.value in seen:
                raise yaml.MarkedYAMLError(problem=_twice(key.value), problem_mark=key.start_mark)
            seen.add(key.value if isinstance(key, yaml.ScalarNode) else None)
        return super().construct_mapping(node, deep)


# YAML 1.1 takes 1e-3 for text; JSON and people mean a number.
_Loader.add_implicit_resolver(
    "tag:yaml.org,2002:float", re.compile(r"[-+]?\d+\.?\d*[eE][-+]?\d+$"), list("-+0123456789")
)


def parse_yaml(content: str | bytes) -> Any:
    if len(content) > MAX_BYTES:
        raise ParameterError(f"it is larger than the limit of {MAX_BYTES // 2**20} MB for a recipe")
    text = content if isinstance(content, str) else decode_text(content, "the recipe")
    content = "\n".join(split_lines(text))
    try:
        # YAML misreads some JSON: the escapes of an emoji, a leading tab, a raw line separator.
        with suppress(json.JSONDecodeError, RecursionError):
            return _parse_json(content)
        _check_limits(content)
        return yaml.load(content, _Loader)
    except ParameterError:
        raise
    except yaml.MarkedYAMLError as error:
        line = f"line {error.problem_mark.line + 1}: " if error.problem_mark else ""
        fix = "; write tabs and no-break spaces as spaces" if _ODD_SPACE.search(content) else ""
        raise ParameterError(f"{line}not valid YAML or JSON: {error.problem}{fix}") from None
    except (yaml.YAMLError, ValueError, LookupError, AttributeError) as error:
        # PyYAML lets the last three out of its constructors for mistyped dates and tagged values.
        raise ParameterError(f"not valid YAML or JSON: {str(error).splitlines()[0]}") from None


def _parse_json(content: str) -> Any:
    def mapping(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if len(found := dict(pairs)) < len(pairs):
            raise ParameterError(_twice(statistics.mode(key for key, _ in pairs)))
        return found

    document = json.loads(content.removeprefix("\ufeff"), object_pairs_hook=mapping)
    _check_limits(re.sub(r"\\.", "", json.dumps(document)))  # Without escapes, it is YAML.
    return document


def _twice(key: str) -> str:
    return f"{key!r:.60} stands twice; write repeated steps as a list"


def _check_limits(content: str) -> None:
    """Measure the document from its events, before anything is built."""
    anchors: dict[str, tuple[int, int]] = {}  # size and height
    open_nodes: list[list[Any]] = [[None, 0, 0]]  # anchor, size, height
    total = 0
    for event in yaml.parse(content, _Loader):
        if isinstance(event, yaml.CollectionStartEvent):
            open_nodes.append([event.anchor, 1, 0])
            anchors.pop(event.anchor or "", None)
            size, height, total = 0, 0, total + 1
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, size, height = open_nodes.pop()
            anchors[anchor] = size, (height := height + 1)
        elif isinstance(event, yaml.ScalarEvent):
            size, height = anchors[event.anchor or ""] = 1, 0
            total += 1
        elif isinstance(event, yaml.AliasEvent):
            if event.anchor not in anchors:
                raise ParameterError(f"the alias *{event.anchor} names nothing that ends before it")
            size, height = anchors[event.anchor]
            total += size
        else:
            continue
        open_nodes[-1][1] += size
        open_nodes[-1][2] = max(open_nodes[-1][2], height)
        if len(open_nodes) + height > MAX_DEPTH:
            raise ParameterError(f"it is nested deeper than the limit of {MAX_DEPTH} levels")
        if total > MAX_NODES:
            raise ParameterError(f"it expands to more than the limit of {MAX_NODES:,} values")
