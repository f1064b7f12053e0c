"""``muda2 list``"""

import difflib
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, NamedTuple

from typer import Argument

from muda2.cli import options
from muda2.cli.output import format_count, say
from muda2.errors import ParameterError


class ListedItem(NamedTuple):
    """How to describe a name: in one line of the list, and on a page of its own."""

    line: Callable[[], str]
    page: Callable[[], str]


def list_names(
    name: Annotated[
        str | None,
        Argument(
            metavar="[NAME]", help="One of them, or recipes, deformers, layouts or responses."
        ),
    ] = None,
    plugins: options.Plugins = None,
) -> None:
    """List the recipes, deformers, label layouts and impulse responses, or show one."""
    from muda2.corpus.workers.plugins import load_plugins

    load_plugins(plugins or ())
    sections, wanted = _sections(), (name or "").lower()
    if name is None or wanted in sections:
        for title in [wanted] if name else sections:
            width = max(map(len, sections[title]))
            say(f"{title.capitalize()}:")
            for key, entry in sections[title].items():
                say(f"  {key:{width}}  {entry.line()}")
            say()
        return
    entries = [item for section in sections.values() for item in section.items()]
    found = [entry for key, entry in entries if key.lower() == wanted]
    if not found:
        names = {key.lower(): key for key, _ in entries}
        close = difflib.get_close_matches(wanted[:80], names, 1)
        fix = f"did you mean {names[close[0]]}?" if close else "`muda2 list` gives the names"
        raise ParameterError(f"nothing is named {name!r:.60}; {fix}")
    say("\n\n".join(entry.page().rstrip() for entry in found))


def _sections() -> dict[str, dict[str, ListedItem]]:
    from muda2.core.recipe import BUILT_IN, CUSTOM
    from muda2.files.assets import bundled_responses
    from muda2.files.label_files import NAMED_LAYOUTS
    from muda2.recipes import built_in_recipes

    custom = {name: cls for name, by_module in CUSTOM.items() for cls in by_module.values()}
    return {
        "recipes": {name: _recipe(path) for name, path in built_in_recipes().items()},
        "deformers": {name: _deformer(cls) for name, cls in sorted((custom | BUILT_IN).items())},
        "layouts": {
            name: ListedItem(text.__str__, text.__str__) for name, text in NAMED_LAYOUTS.items()
        },
        "responses": {name: _response(path) for name, path in bundled_responses().items()},
    }


def _recipe(path: Path) -> ListedItem:
    def line() -> str:
        from muda2.jams_io.loading import load_labels
        from muda2.recipes import load_recipe
        from muda2.recipes.yaml_reader import parse_yaml

        count = format_count(load_recipe(path).n_outputs(load_labels(None)), "output")
        return f"{count:>11}  {parse_yaml(path.read_bytes())['description']}"

    return ListedItem(line, lambda: path.read_text(encoding="utf-8"))


def _deformer(cls: Any) -> ListedItem:
    text = inspect.cleandoc(cls.__doc__ or "")

    def page() -> str:
        parameters = inspect.signature(cls).parameters.values()
        bare = inspect.Signature([p.replace(annotation=p.empty) for p in parameters])
        return f"{cls.__name__}{bare}\n\n{text}"

    return ListedItem(lambda: " ".join(text.partition("\n\n")[0].split()), page)


def _response(path: Path) -> ListedItem:
    def line() -> str:
        from muda2.files.audio.reader import audio_info

        info = audio_info(path)
        seconds = info.n_samples / info.sr
        return f"{seconds:.2f} s, {info.sr} Hz, {format_count(info.channels, 'channel')}"

    return ListedItem(line, lambda: f"An impulse response for IRConvolution's ir_files: {line()}")
