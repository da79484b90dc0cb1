"""What every page shares: templates, and figures as inline SVG."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import jinja2
import matplotlib.style
from markupsafe import Markup
from matplotlib.figure import Figure

import semgp

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("semgp.report"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_STYLE = {
    "font.size": 9,
    "axes.titlesize": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "pdf.fonttype": 42,  # publishers refuse the default, Type 3
    "svg.fonttype": "none",
    "svg.hashsalt": "semgp",  # so that the same results give the same file
    "text.parse_math": False,  # a name with dollar signs is still a name
}


def render(template: str, **values: Any) -> str:
    return _TEMPLATES.get_template(template).render(version=semgp.__version__, **values)


@contextmanager
def page_style() -> Iterator[None]:
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        # The browser draws the text, with its own fonts.
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        yield


def pdf_of(figure: Figure) -> bytes:
    content = io.BytesIO()
    figure.savefig(
        content, format="pdf", metadata=dict.fromkeys(("Creator", "Producer", "CreationDate"))
    )
    return content.getvalue()


def svg_of(figure: Figure) -> Markup:
    text = io.StringIO()
    figure.savefig(
        text, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type"))
    )
    return Markup(text.getvalue()[text.getvalue().index("<svg") :])
