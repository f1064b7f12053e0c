"""The files that are made from the code. `python tests/generated.py` writes them again."""

import inspect
import json
import re
from pathlib import Path

import muda2.deformers  # noqa: F401
from muda2.core.deformer import Deformer
from muda2.core.parameters import Number
from muda2.core.recipe import BUILT_IN
from muda2.core.schemas import history_schema
from muda2.corpus.manifest import manifest_schema
from muda2.recipes.schema import recipe_schema

ROOT = Path(__file__).parent.parent

INTRODUCTION = """# Deformers

Made from the code by `python tests/generated.py`. The deformers are in `muda2.deformers`, and the
combinators in `muda2`.

A numeric parameter takes a number, a list (one output each) or a distribution:
`Uniform(low, high)`, `LogUniform(low, high)`, `Normal(mean, sigma)`, `LogNormal(mean, sigma)`,
`Beta(a, b)` or `Choice(values)`. Those marked "one number" below shape the draws, and take nothing
else. One draw serves all channels. Every deformer also takes:

| Keyword | Meaning |
|---|---|
| `n_samples` | How often each combination of the lists is drawn; 1 unless the signature differs |
| `rng` | Its own seed. An integer gives the same draws on each call; a numpy generator moves on |
| `on_unknown` | `"drop"` or `"keep"` the annotations that have [no rule](labels.md#refusals) |
"""


def reference_page():
    families = {}
    for cls in BUILT_IN.values():
        families.setdefault(inspect.getmodule(cls), []).append(cls)
    parts = [INTRODUCTION]
    for module in sorted(families, key=lambda m: (".core." in m.__name__, m.__name__)):
        title = module.__name__.rpartition(".")[2].replace("_", " ").capitalize()
        parts += [
            f"## {title}\n\n{_markdown(inspect.getdoc(module))}\n",
            *map(_entry, families[module]),
        ]
    return "\n".join(parts)


def _entry(cls):
    text, _, described = (
        inspect.getdoc(cls).split("\n\nExamples\n")[0].partition("\n\nParameters\n----------\n")
    )
    declared = cls.parameters if issubclass(cls, Deformer) else {}
    shown = [
        parameter.replace(annotation=parameter.empty)
        for name, parameter in inspect.signature(cls).parameters.items()
        if name not in vars(Deformer) or parameter.kind is not parameter.KEYWORD_ONLY
    ]
    lines = [
        f"### {cls.__name__}\n\n`{cls.__name__}{inspect.Signature(shown)}`\n\n{_markdown(text)}\n"
    ]
    for names, meaning in re.findall(r"^(\S.*)\n((?:    .*\n?)+)", described, re.MULTILINE):
        numbers = [declared.get(name) for name in names.split(", ")]
        ranges = [
            f"{'' if n.varies else 'one number, '}{n.low:g} to {n.high:g}"
            for n in numbers
            if isinstance(n, Number)
        ]
        limits = f" ({'; '.join(dict.fromkeys(ranges))})" if ranges else ""
        lines.append(f"- `{names}`{limits}: {_markdown(' '.join(meaning.split()))}")
    return "\n".join(lines) + "\n" * (len(lines) > 1)


def _markdown(text):
    return text.replace("``", "`")


def contents():
    return {
        "schemas/history.v1.json": json.dumps(history_schema(), indent=1) + "\n",
        "schemas/recipe.v1.json": json.dumps(recipe_schema(), indent=1) + "\n",
        "schemas/manifest.v1.json": json.dumps(manifest_schema(), indent=1) + "\n",
        "docs/deformers.md": reference_page(),
    }


if __name__ == "__main__":
    for name, content in contents().items():
        (ROOT / name).write_text(content, encoding="utf-8")
