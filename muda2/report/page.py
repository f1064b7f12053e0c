"""Render HTML pages, each one self-contained file that cannot reach the network.

A page's template extends ``base.html`` and fills its blocks ``title``, ``lead``, ``content`` and,
if it needs them, ``style`` and ``script``. Every value is escaped, so users' text stays text.
"""

import base64
import io
import warnings
from typing import Any

import jinja2
from matplotlib.figure import Figure


def render(template: str, package: str = __package__, **values: Any) -> str:
    """Fill a template from the folder ``templates`` of a package; ours are found as well."""
    loaders = [jinja2.PackageLoader(name) for name in (package, __package__)]
    environment = jinja2.Environment(
        loader=jinja2.ChoiceLoader(loaders),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["thousands"] = "{:,}".format
    return environment.get_template(template).render(values)


def data_uri(content: bytes, media_type: str) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"


def figure_uri(figure: Figure, format: str = "png") -> str:
    """Encode a figure as the ``src`` of an image: "png" suits charts, and "webp" spectrograms."""
    file = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure.savefig(file, format=format, dpi="figure", pil_kwargs={"quality": 88})
    return data_uri(file.getvalue(), f"image/{format}")
