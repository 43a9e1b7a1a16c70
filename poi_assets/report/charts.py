"""Matplotlib figures in one style, as SVG."""

import io
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import matplotlib
import matplotlib.figure
import numpy as np
from matplotlib.axes import Axes
from matplotlib.rcsetup import cycler

from poi_assets.evaluation.statistics import Interval
from poi_assets.report.blocks import Figure

BLUE, GREY = "#0b62a4", "#8a94a3"
COLOURS = [BLUE, "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#5b4b9a", "#6b6b2a"]
STYLE: dict[Any, Any] = {
    "text.parse_math": False,  # a $ in a place's name is a dollar sign
    "text.usetex": False,
    "svg.fonttype": "none",  # the browser has fonts for every script
    "svg.hashsalt": "poi-assets",
    "font.size": 9,
    "axes.titlesize": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.prop_cycle": cycler(color=COLOURS),
    "legend.frameon": False,
}


def chart(caption: str, *panels: Callable[[Axes], object], height: float = 3.2) -> Figure:
    """Panels side by side, each drawn by a function of its axes."""
    with matplotlib.rc_context(STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure = matplotlib.figure.Figure((7 if len(panels) == 1 else 10.5, height), layout="constrained")
        for draw, axes in zip(panels, figure.subplots(1, len(panels), squeeze=False)[0], strict=True):
            draw(axes)
        svg = io.StringIO()
        figure.savefig(svg, format="svg", metadata={"Date": None, "Creator": None})
    return Figure(caption, svg.getvalue())


def label(text: str) -> str:
    """Users' text, short enough for an axis and free of characters that XML forbids."""
    text = "".join(character if character.isprintable() else " " for character in text)
    return text if len(text) <= 28 else f"{text[:27]}…"


def bars(axes: Axes, figures: Mapping[str, Interval], unit: str, muted: Sequence[str] = ()) -> None:
    """One horizontal bar a model, with its interval."""
    value, low, high = np.array(list(figures.values())).T
    colours = [GREY if name in muted else BLUE for name in figures]
    axes.barh(range(len(value)), value, 0.65, xerr=(value - low, high - value), color=colours)
    axes.set_yticks(range(len(value)), map(label, figures))
    axes.set(xlabel=unit)
    axes.locator_params("x", nbins=5)
    axes.invert_yaxis()


def curve(axes: Axes, x: Sequence[float], figures: Sequence[Interval], name: str) -> None:
    """A line through some figures, with their intervals as a band."""
    value, low, high = np.array(figures).T
    (line,) = axes.plot(x, value, marker="o", markersize=3, label=label(name))
    axes.fill_between(x, low, high, color=line.get_color(), alpha=0.15, linewidth=0)


def plain_log_ticks(axis: Any) -> None:
    """Log scales label their ticks in mathtext, which is turned off."""
    axis.set_major_formatter("{x:g}")
    axis.set_minor_formatter("")
