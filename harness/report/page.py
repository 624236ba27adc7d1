"""Self-contained HTML pages. Everything that a template prints is escaped."""

import base64
import io
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib import rc_context
from matplotlib.figure import Figure

BASELINE_COLOUR = "#0072b2"
INSPECTION_COLOUR = "#d55e00"
_STYLE: dict[Any, Any] = {
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "lines.linewidth": 1.0,
    "text.parse_math": False,  # Names may hold dollar signs.
    "axes.formatter.use_mathtext": False,
}


def plot_style() -> Any:
    """Return the context in which to draw and embed figures."""
    return rc_context(_STYLE)


def embed(figure: Figure) -> str:
    """Return a figure as the address for an ``img`` element."""
    png = io.BytesIO()
    figure.savefig(png, format="png", dpi=120, metadata={"Software": None})
    return "data:image/png;base64," + base64.b64encode(png.getvalue()).decode()


def render(template: str, **values: Any) -> str:
    """Fill a template that extends ``base.html.j2``, with its blocks ``title`` and ``body``."""
    environment = Environment(
        loader=PackageLoader("harness.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template(template).render(**values)
