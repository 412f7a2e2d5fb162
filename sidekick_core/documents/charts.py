"""Bar, line, pie and scatter charts as PNG pictures, drawn from data and never from code."""

import io
import math
import threading
import warnings
from datetime import date
from decimal import Decimal
from typing import Any

from matplotlib import color_sequences, font_manager, rc_context
from matplotlib.axes import Axes
from matplotlib.dates import ConciseDateFormatter
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler

from sidekick_core.errors import SidekickError
from sidekick_core.text import shorten

MAX_POINTS = {"bar": 100, "pie": 30, "line": 200_000, "scatter": 200_000}
MAX_SERIES = 10

# matplotlib's own font has no Chinese, Japanese or Korean, so those come from the system.
_FONTS = ["DejaVu Sans", "Noto Sans CJK JP", "Hiragino Sans", "Arial Unicode MS", "Microsoft YaHei", "Malgun Gothic"]
_STYLE = {
    "text.parse_math": False,  # "$5 to $9" is not a formula
    "axes.prop_cycle": cycler(color=color_sequences["petroff10"]),
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#c4c9d1",
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "axes.formatter.limits": (-6, 12),
    "grid.color": "#e8eaee",
    "legend.frameon": False,
}
_drawing = threading.Lock()  # the style is global while it applies


def chart_png(kind: str, x: Any, y: Any, title: str = "", x_label: str = "", y_label: str = "") -> bytes:
    """`y` is a list of numbers, or a dict of such lists for several series."""
    series = _checked(kind, x, y)
    installed = set(font_manager.get_font_names())
    style: Any = {**_STYLE, "font.family": [font for font in _FONTS if font in installed]}
    with _drawing, rc_context(style), warnings.catch_warnings(action="ignore"):
        figure = Figure(figsize=(8, 4.8), dpi=130, layout="constrained")
        axes = figure.subplots()
        axes.set(xlabel=x_label, ylabel=y_label)
        if kind == "bar":
            _bars(axes, [_short(label) for label in x], series)
        elif kind == "pie":
            _pie(axes, [_short(label) for label in x], next(iter(series.values())))
        else:
            _points(axes, kind, x, series)
        if len(series) > 1:
            axes.legend()
        figure.suptitle(title, fontweight="bold", wrap=True)
        figure.savefig(picture := io.BytesIO(), format="png")
    return picture.getvalue()


def _checked(kind: str, x: Any, y: Any) -> dict[str, list[float]]:
    if kind not in MAX_POINTS:
        raise SidekickError(f"kind is one of {', '.join(MAX_POINTS)}, not {kind!r}.")
    series = y if isinstance(y, dict) else {"": y}
    if not x or not series or any(not isinstance(values, list) or len(values) != len(x) for values in series.values()):
        raise SidekickError("x and y must be lists of the same length, and not empty. y may be {name: list}.")
    most = 1 if kind == "pie" else MAX_SERIES
    if len(x) > MAX_POINTS[kind] or len(series) > most:
        raise SidekickError(f"A {kind} chart takes up to {MAX_POINTS[kind]:,} values in {most} series. Group the data.")
    for value in (value for values in series.values() for value in values):
        if value is not None and not isinstance(value, int | float | Decimal):
            raise SidekickError(f"y must hold numbers, not {value!r}.")
    return {str(name): [math.nan if v is None else float(v) for v in values] for name, values in series.items()}


def _short(label: Any) -> str:
    return shorten(" ".join(str(label).split()), 36)


def _bars(axes: Axes, labels: list[str], series: dict[str, list[float]]) -> None:
    sideways = len(labels) * max(map(len, labels)) > 80  # upright, the labels would collide
    thickness = 0.75 / len(series)
    whole = all(value.is_integer() or math.isnan(value) for values in series.values() for value in values)
    for index, (name, values) in enumerate(series.items()):
        places = [place + (index - (len(series) - 1) / 2) * thickness for place in range(len(labels))]
        bars = (axes.barh if sideways else axes.bar)(places, values, thickness, label=name)
        if len(labels) * len(series) <= (30 if sideways else 12):
            axes.bar_label(bars, fmt="{:,.0f}" if whole else "{:,.2f}", padding=3, fontsize=9)
    (axes.set_yticks if sideways else axes.set_xticks)(range(len(labels)), labels)
    axes.grid(axis="x" if sideways else "y")
    if sideways:
        axes.set(xlabel=axes.get_ylabel(), ylabel=axes.get_xlabel(), xmargin=0.15, ymargin=0.02)
        axes.invert_yaxis()
        axes.figure.set_figheight(max(4.8, 0.22 * len(labels)))  # type: ignore[union-attr]
    else:
        axes.margins(y=0.1)


def _pie(axes: Axes, labels: list[str], values: list[float]) -> None:
    if not all(value >= 0 for value in values) or not sum(values):
        raise SidekickError("A pie needs values of zero or more. Use abs() for expenses, or a bar chart.")
    axes.pie(values, startangle=90, counterclock=False, wedgeprops={"width": 0.45, "edgecolor": "white"})
    shares = [f"{label}  {value / sum(values):.1%}" for label, value in zip(labels, values, strict=True)]
    axes.legend(axes.patches, shares, loc="center left", bbox_to_anchor=(1, 0.5), ncols=1 + len(labels) // 18)


def _points(axes: Axes, kind: str, x: list[Any], series: dict[str, list[float]]) -> None:
    if all(isinstance(value, int | float | Decimal) for value in x):
        places: list[Any] = [float(value) for value in x]
        axes.locator_params(axis="x", integer=all(isinstance(value, int) for value in x))
    elif all(isinstance(value, date) for value in x):
        places = x
    else:
        places = list(range(len(x)))
        step = math.ceil(len(x) / 12)
        axes.set_xticks(places[::step], [_short(label) for label in x[::step]], rotation=30, ha="right")
    order = sorted(range(len(x)), key=places.__getitem__)
    for name, values in series.items():
        look = "o" if kind == "scatter" else "o-" if len(x) <= 40 else "-"
        axes.plot([places[i] for i in order], [values[i] for i in order], look, markersize=4.5, label=name)
    if isinstance(places[0], date):
        axes.xaxis.set_major_formatter(ConciseDateFormatter(axes.xaxis.get_major_locator()))
    axes.grid()
