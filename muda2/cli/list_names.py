"""``muda2 list``"""

import difflib
import inspect
from pathlib import Path
from typing import Annotated, Any

from typer import Argument

from muda2.cli import options
from muda2.cli.output import format_count, say
from muda2.errors import ParameterError
lazy from muda2.core.recipe import BUILT_IN, CUSTOM
lazy from muda2.corpus.workers.plugins import load_plugins
lazy from muda2.files.assets import bundled_responses
lazy from muda2.files.audio.reader import audio_info
lazy from muda2.files.label_files import NAMED_LAYOUTS
lazy from muda2.files.yaml_reader import parse_yaml
lazy from muda2.jams_io.loading import load_labels
lazy from muda2.recipes import built_in_recipes, load_recipe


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
    load_plugins(plugins or ())
    recipes = built_in_recipes()
    custom = {name: cls for name, by_module in CUSTOM.items() for cls in by_module.values()}
    # Each has its items by name, and describes one in a line of the list or on a page of its own.
    sections: dict[str, tuple[dict, Any, Any]] = {
        "recipes": (recipes, _recipe_line, Path.read_text),
        "deformers": (dict(sorted((custom | BUILT_IN).items())), _deformer_line, _deformer_page),
        "layouts": (NAMED_LAYOUTS, str, str),
        "responses": (bundled_responses(), _response_line, _response_page),
    }
    wanted = (name or "").lower()
    if name is None or wanted in sections:
        for title in [wanted] if name else sections:
            items, line, _ = sections[title]
            say(f"{title.capitalize()}:")
            for key, item in items.items():
                say(f"  {key:{max(map(len, items))}}  {line(item)}")
            say()
        return
    entries = [(key, items[key], page) for items, _, page in sections.values() for key in items]
    pages = [page(item).rstrip() for key, item, page in entries if key.lower() == wanted]
    if not pages:
        names = {key.lower(): key for key, _, _ in entries}
        close = difflib.get_close_matches(wanted[:80], names, 1)
        fix = f"did you mean {names[close[0]]}?" if close else "`muda2 list` gives the names"
        raise ParameterError(f"nothing is named {name!r:.60}; {fix}")
    say("\n\n".join(pages))


def _recipe_line(path: Path) -> str:
    count = format_count(load_recipe(path).n_outputs(load_labels(None)), "output")
    return f"{count:>11}  {parse_yaml(path.read_bytes())['description']}"


def _deformer_line(cls: type) -> str:
    return " ".join(inspect.cleandoc(cls.__doc__ or "").partition("\n\n")[0].split())


def _deformer_page(cls: type) -> str:
    parameters = inspect.signature(cls).parameters.values()
    bare = inspect.Signature([p.replace(annotation=p.empty) for p in parameters])
    return f"{cls.__name__}{bare}\n\n{inspect.cleandoc(cls.__doc__ or '')}"


def _response_line(path: Path) -> str:
    info = audio_info(path)
    seconds = info.n_samples / info.sr
    return f"{seconds:.2f} s, {info.sr} Hz, {format_count(info.channels, 'channel')}"


def _response_page(path: Path) -> str:
    return f"An impulse response for IRConvolution's ir_files: {_response_line(path)}"
