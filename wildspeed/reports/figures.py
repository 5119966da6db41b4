"""One look for every figure, without pyplot's global state."""

import io
from typing import Any

import matplotlib
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.text import Text
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator

from wildspeed.reports import data_uri

# Okabe and Ito's palette, which colour-blind readers can tell apart.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#444444")
MUTED = "#c5cdc8"


class _NotebookFigure(Figure):
    """Shows itself in a notebook, where a plain figure needs pyplot to have been set up."""

    def _repr_svg_(self) -> str:
        return svg_text(self)


def new_figure(
    rows: int = 1, columns: int = 1, size_in: tuple[float, float] = (6.4, 3.8), **options: Any
) -> tuple[Figure, Any]:
    """A figure and its axes, as `pyplot.subplots` gives them."""
    figure = _NotebookFigure(figsize=size_in, layout="constrained")
    axes = figure.subplots(rows, columns, **options)
    for panel in figure.axes:
        panel.set_prop_cycle(color=COLOURS)
        panel.tick_params(labelsize=9)
        for side in {"top", "right"} & set(panel.spines):
            panel.spines[side].set_visible(False)
    return figure, axes


def plain_log_ticks(axis: Axis) -> None:
    """Ordinary numbers, on an axis whose scale and limits are set."""
    low, high = axis.get_view_interval()
    ratio = high / low
    steps = (1,) if ratio > 600 else (1, 3) if ratio > 50 else (1, 2, 5)
    axis.set_major_locator(LogLocator(subs=steps) if ratio > 10 else MaxNLocator(5))
    axis.set_minor_locator(NullLocator())
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,.10g}"))


def svg_text(figure: Figure) -> str:
    """The same figure always gives the same text."""
    for text in figure.findobj(Text):
        # Only Matplotlib's own tick labels are maths; a dollar sign in a name is not.
        text.set_parse_math("$" not in text.get_text() or "\\mathdefault" in text.get_text())
    stream = io.StringIO()
    # Text stays text, so that the reader's fonts draw names in any script.
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "wildspeed"}):
        figure.savefig(stream, format="svg", metadata={"Date": None, "Creator": None})
    return stream.getvalue()


def svg_uri(figure: Figure) -> str:
    return data_uri(svg_text(figure).encode(), "image/svg+xml")
