"""What the figures share."""

import math
import textwrap
from dataclasses import dataclass
from typing import Any

from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from worldreel.benchmark.report.boards import Board

STYLE: dict[Any, Any] = {
    "text.parse_math": False,  # A method's name stays text.
    "text.usetex": False,
    "font.size": 9,
    "axes.titlesize": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#555",
    "legend.frameon": False,
    "pdf.fonttype": 42,  # Publishers refuse Type 3 fonts.
    "svg.hashsalt": "worldreel",
}
WIDTH = 9.0
MOST_METHODS = 12
_MARKERS = "osD^vP<>X*"


@dataclass(frozen=True)
class Drawn:
    title: str
    caption: str
    figure: Figure


def short(name: str) -> str:
    return name if len(name) <= 28 else f"{name[:18]}…{name[-9:]}"


def wrapped(name: str, width: int = 18) -> str:
    return textwrap.fill(short(name), width)


def look(board: Board, method: str) -> dict[str, Any]:
    """The same colour and marker in every figure. Controls are hollow and grey."""
    if method not in board.contenders:
        number = board.methods.index(method) - len(board.contenders)
        return {"color": "#777", "marker": _MARKERS[number % 10], "markerfacecolor": "white"}
    number = board.contenders.index(method)
    return {"color": colormaps["tab10"](number % 10), "marker": _MARKERS[number // 10 % 10]}


def add_legend(figure: Figure, board: Board, methods: list[str]) -> None:
    handles = [Line2D([], [], linestyle="", **look(board, method)) for method in methods]
    columns = math.ceil(len(methods) / (4.4 * figure.get_figheight()))
    legend = figure.legend(handles, ["-"] * len(methods), loc="outside right upper", ncols=columns)
    for text, method in zip(legend.get_texts(), methods, strict=True):
        text.set_text(short(method))  # matplotlib would drop a label that starts with an underscore.


def panels(count: int, across: int, height: float, **sharing: Any) -> tuple[Figure, list[Axes]]:
    across = min(across, count)
    down = math.ceil(count / across)
    figure = Figure((WIDTH, height * down), layout="constrained")
    axes = list(figure.subplots(down, across, squeeze=False, **sharing).flat)
    for spare in axes[count:]:
        spare.remove()
    return figure, axes[:count]


def left_out(shown: list[str], methods: list[str]) -> str:
    return f" Only the first {len(shown)} of {len(methods)} methods are drawn." if shown != methods else ""
