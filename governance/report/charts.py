"""The report's charts as inline SVG. Importing this imports matplotlib.

Tone and weight tell the lines apart, never hue alone: the model is wide and pale, the equation thin and dark.
No name from the data enters a chart. Names are HTML beside it, where they wrap and find their fonts.
"""

import io
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import matplotlib
import numpy as np
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from governance.auditing.views import Band, Curve, Fit, Roc
from governance.report.numbers import day, tick

Look = dict[Any, Any]  # matplotlib's settings by name

WIDTH, HEIGHT = 280, 190  # in CSS pixels, at the narrowest
PLOT = (38, 34, 8, 8)  # the margins: left, bottom, right, top
ROW = 17  # of one level; report.css lays the names out to match
NAMES = 140
EQUATION, MODEL, MUTED, RULE, SPREAD = "#14487f", "#b4bcc6", "#59636f", "#e6e9ed", "#d5dae0"
BLUES = ("#dfe9f5", "#b0c8e4")
AS_MODEL: Look = {"color": MODEL, "linewidth": 4.5, "markersize": 10, "markeredgewidth": 0}
AS_EQUATION: Look = {"color": EQUATION, "linewidth": 1.5, "markersize": 4.5, "markeredgewidth": 0}
AS_GUIDE: Look = {"color": MUTED, "linewidth": 0.8, "dashes": (4, 3)}
STYLE: Look = {
    "svg.fonttype": "none",
    "svg.hashsalt": "governance",
    "font.size": 10.5,
    "text.color": MUTED,
    "axes.edgecolor": MODEL,
    "axes.labelcolor": MUTED,
    "axes.spines.left": False,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.axisbelow": True,
    "grid.color": RULE,
    "xtick.color": MODEL,
    "xtick.labelcolor": MUTED,
    "xtick.major.size": 3,
    "ytick.labelcolor": MUTED,
    "ytick.major.size": 0,
    "ytick.major.pad": 5,
    "lines.solid_capstyle": "round",
}


@contextmanager
def house_style() -> Iterator[None]:
    """Draw inside this, and the user's own matplotlib settings change no byte."""
    with matplotlib.rc_context():
        matplotlib.rcdefaults()
        matplotlib.rcParams.update(STYLE)
        yield


def effect(curve: Curve, scale: tuple[float, float]) -> Markup:
    """One feature's partial dependence, on the `scale` that all features share."""
    if curve.kind == "category":
        return _level_effect(curve, scale)
    axes = _axes(HEIGHT - 14, (PLOT[0], 20, *PLOT[2:]))
    states = np.array([point.state for point in curve.points], dtype=float)
    low, high = _padded(states.min(), states.max())
    style = "o-" if len(states) == 1 else "-"
    axes.plot(states, [point.model for point in curve.points], style, **AS_MODEL)
    axes.plot(states, [point.equation for point in curve.points], style, **AS_EQUATION)
    ticks = _ticks(low, high, 5, whole=bool((states % 1 == 0).all()))
    ticks, labels = (
        _dates(low, high) if curve.kind == "date" else (ticks, [tick(one, ticks) for one in ticks])
    )
    shares = [point.share for point in curve.points]
    if curve.missing:
        apart = high + 0.16 * (high - low)
        axes.plot(apart, curve.missing.model, "o", **AS_MODEL)
        axes.plot(apart, curve.missing.equation, "o", **AS_EQUATION)
        ticks, labels, high = [*ticks, apart], [*labels, "n/a"], apart + 0.05 * (high - low)
        states, shares = np.append(states, apart), [*shares, curve.missing.share]
    axes.set_xticks(ticks, labels)
    axes.set_xlim(low, high)
    _vertical(axes, *scale, below=0.16)
    _spread(axes, states, shares)
    return _svg(axes)


def _level_effect(curve: Curve, scale: tuple[float, float]) -> Markup:
    rows = len(curve.points)
    axes = _axes(ROW * rows + 28, (NAMES, 20, 12, 8))
    axes.hlines(range(rows), *_padded(*scale), color=RULE, linewidth=0.8)
    axes.plot([point.model for point in curve.points], range(rows), "o", **AS_MODEL, clip_on=False)
    axes.plot([point.equation for point in curve.points], range(rows), "o", **AS_EQUATION, clip_on=False)
    axes.set(ylim=(rows - 0.5, -0.5), yticks=[])
    _horizontal(axes, *scale, most=4)
    return _svg(axes)


def agreement(bands: Sequence[Band]) -> Markup:
    """The equation's output against the model's, as a fan of percentiles about the diagonal."""
    axes = _axes()
    outputs = np.array([band.output for band in bands])
    fan = outputs + np.array([band.errors for band in bands]).T
    for inner, colour in enumerate(BLUES):
        if len(bands) > 1:
            axes.fill_between(outputs, fan[inner], fan[-1 - inner], color=colour, linewidth=0)
        else:
            axes.vlines(outputs, fan[inner], fan[-1 - inner], color=colour, linewidth=10)
    low, high = min(outputs.min(), fan.min()), max(outputs.max(), fan.max())
    axes.plot([low, high], [low, high], **AS_GUIDE)
    axes.plot(outputs, fan[2], "-" if len(bands) > 1 else "o", **AS_EQUATION)
    _horizontal(axes, low, high, "Model’s output")
    _vertical(axes, low, high, below=0.16)
    _spread(axes, outputs, [band.share for band in bands])
    return _svg(axes)


def disagreement(bands: Sequence[Band], cut_off: float | None) -> Markup:
    """The share of rows decided otherwise, along the model's output."""
    axes = _axes()
    outputs, shares = [band.output for band in bands], [band.disagreement for band in bands]
    axes.vlines(outputs, 0, shares, color=EQUATION, linewidth=4.5)
    marked = outputs if cut_off is None else [*outputs, cut_off]
    _horizontal(axes, min(marked), max(marked), "Model’s output")
    _vertical(axes, 0, max(0.5, *shares) * 1.12, text="{:.0%}".format, padding=0)
    if cut_off is not None:
        axes.axvline(cut_off, **AS_GUIDE)
        left = cut_off > np.mean(axes.get_xlim())
        _label(axes, "cut-off", cut_off, axes.get_ylim()[1], -4 if left else 4, -8)
    return _svg(axes)


def roc(curves: Sequence[Roc]) -> Markup:
    axes = _axes()
    axes.plot([0, 1], [0, 1], **AS_GUIDE)
    for curve in curves:
        look = AS_MODEL if curve.scorer == "model" else AS_EQUATION
        axes.plot(curve.false_positives, curve.true_positives, **look)
    _horizontal(axes, 0, 1, "False positive rate")
    _vertical(axes, 0, 1)
    return _svg(axes)


def sizes(fits: Sequence[Fit], linear: float | None, threshold: float | None) -> Markup:
    """Held-out fidelity against size. Every fit has a value; those far below the rest run off the chart."""
    axes = _axes()
    nodes = [fit.size for fit in fits]
    values, lows, highs = np.array(
        [(fit.held_out.value, fit.held_out.low, fit.held_out.high) for fit in fits], dtype=float
    ).T
    guides = [guide for guide in (linear, threshold) if guide is not None]
    low = max(min(*values, *guides, 0.95), min(0.0, values[-1]))
    _horizontal(axes, 0, max(nodes), "Size in nodes", whole=True)
    _vertical(axes, low - 0.1 * (1 - low), 1)
    axes.vlines(nodes, lows, highs, color=BLUES[1], linewidth=3)
    axes.plot(nodes, values, "o-", **AS_EQUATION)
    axes.plot(nodes[-1], values[-1], "o", color=EQUATION, markersize=9, fillstyle="none")
    left, right = axes.get_xlim()
    near = 0.1 * (1 - low)  # the height of a label
    if threshold is not None:
        axes.axhline(threshold, **AS_GUIDE)
        crowded = linear is not None and 0 < linear - threshold < near
        _label(axes, "threshold", left, threshold, 2, -11 if crowded else 4)
    if linear is not None and linear >= low:
        axes.axhline(linear, color=MUTED, linewidth=1.2, dashes=(1, 2))
        if linear < values[-1] - near:  # the curve climbs to the right, and has left this line below it
            _label(axes, "linear model", right, linear, -2, -11)
        else:
            _label(axes, "linear model", left, linear, 2, -11 if linear <= (threshold or 0) else 4)
    return _svg(axes)


def _axes(height: int = HEIGHT, margins: tuple[int, int, int, int] = PLOT) -> Axes:
    left, bottom, right, top = margins
    figure = Figure(figsize=(WIDTH / 72, height / 72), frameon=False)
    box = left / WIDTH, bottom / height, 1 - (left + right) / WIDTH, 1 - (bottom + top) / height
    return figure.add_axes(box, frameon=True, facecolor="none")


def _padded(low: float, high: float, padding: float = 0.04) -> tuple[float, float]:
    room = padding * (high - low) if high > low else abs(high) / 10 or 1.0
    return low - room, high + room


def _ticks(low: float, high: float, most: int, *, whole: bool = False) -> list[float]:
    """Round places within the range, and fewer of them where their labels are long."""
    found = MaxNLocator(most, steps=[1, 2, 5, 10], integer=whole).tick_values(low, high)
    ticks = [float(place) for place in found if low <= place <= high]
    crowded = sum(len(tick(place, ticks)) + 2 for place in ticks) > 8 * most
    return ticks[::2] if crowded and len(ticks) > 2 else ticks


def _dates(low: float, high: float) -> tuple[list[float], list[str]]:
    """Ticks at the starts of years, or else of months, or else of days, in days since 1970-01-01."""
    for unit, most in (("Y", 5), ("M", 3), ("D", 2)):
        first, last = np.array([low, high]).astype("datetime64[D]").astype(f"datetime64[{unit}]")
        if len(starts := np.arange(first + 1, last + 1)) > 1:
            starts = starts[:: -(-len(starts) // most)]
            return starts.astype("datetime64[D]").astype(float).tolist(), [str(start) for start in starts]
    return [(low + high) / 2], [day((low + high) / 2)]


def _horizontal(
    axes: Axes, low: float, high: float, title: str = "", *, most: int = 6, whole: bool = False
) -> None:
    low, high = _padded(low, high)
    ticks = _ticks(low, high, most, whole=whole)
    axes.set_xticks(ticks, [tick(place, ticks) for place in ticks])
    axes.set_xlim(low, high)
    axes.set_xlabel(title)
    axes.xaxis.set_label_coords(0.5, -0.145)


def _vertical(
    axes: Axes,
    low: float,
    high: float,
    *,
    below: float = 0.0,
    padding: float = 0.04,
    text: Callable[[float], str] | None = None,
) -> None:
    """`below` is the room to leave for the data's spread, as a share of the range."""
    low, high = _padded(low, high, padding)
    ticks = _ticks(low, high, 6)
    axes.set_yticks(ticks, [text(place) if text else tick(place, ticks) for place in ticks])
    axes.set_ylim(low - below * (high - low), high)
    axes.yaxis.set_label_coords(0, 0)  # a fixed place spares measuring every tick
    axes.grid(axis="y")


def _spread(axes: Axes, places: np.ndarray, shares: Sequence[float]) -> None:
    heights = 0.006 + 0.11 * np.array(shares) / (max(shares) or 1.0)
    axes.vlines(
        places, 0, heights, color=SPREAD, linewidth=4.5, transform=axes.get_xaxis_transform(), zorder=1
    )


def _label(axes: Axes, text: str, x: float, y: float, right: float, up: float) -> None:
    side = "left" if right > 0 else "right"
    axes.annotate(text, (x, y), (right, up), textcoords="offset points", ha=side, annotation_clip=False)


def _svg(axes: Axes) -> Markup:
    """The drawing without its prologue, its page-wide style, and the ids and fonts that the page has too."""
    figure, text = axes.figure, io.StringIO()
    assert isinstance(figure, Figure)
    axes.set_title("", y=1)  # as with the labels, a fixed place
    FigureCanvasSVG(figure).print_svg(text)
    body = text.getvalue().partition("</defs>")[2]
    body = re.sub(
        r'(?<=<g) id="[^"]*"|font-family:[^;"]*;? ?|(?<=\d\.\d\d)\d+(?=[ ,")])(?![^<]*</text)', "", body
    )
    body = re.sub(r"\s+", " ", body).replace("> <", "><")
    height = round(figure.get_figheight() * 72)
    return Markup(f'<svg class="chart" viewBox="0 0 {WIDTH} {height}" aria-hidden="true">{body}')
