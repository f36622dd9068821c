"""The three kinds of plot. Series differ in shape as well as colour."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import FuncFormatter, MaxNLocator

from fairness import metrics
from fairness.report.figures.panels import BLUE, FAINT, INK, MUTED, ORANGE, Panel, label

# After Okabe and Ito's palette for colour-blind readers, darkened to hold up on white.
_COLOURS = (BLUE, ORANGE, "#00806a", "#a8508a", "#b98600", "#3d9bd1", INK, "#7d8894")
STYLES = [{"color": c, "marker": m} for c, m in zip(_COLOURS, "os^Dv<PX", strict=True)]
MOST_ROWS = 14
_LEGEND_LINE, _ROW = 0.18, 0.21
_BAR = "#b9c6d3"


def plain(value: float) -> str:
    return f"{round(value, 10) + 0.0:,.7g}".replace("-", "−")


def percentage(value: float) -> str:
    return f"{plain(value * 100)}%"


@dataclass(frozen=True)
class Series:
    """Values by position on the x axis, with an optional band. A reference is grey and dashed."""

    name: str
    y: pd.Series
    band: tuple[pd.Series, pd.Series] | None = None
    reference: bool = False


def _scale(ax: Axes, along: Any, title: str, say: Callable[[float], str]) -> None:
    axis = ax.xaxis if along == "x" else ax.yaxis
    axis.set_major_locator(MaxNLocator(4, steps=[1, 2, 2.5, 5, 10]))
    axis.set_major_formatter(FuncFormatter(lambda value, _: say(value)))
    axis.set_label_text(title)
    ax.grid(axis=along, color=FAINT, linewidth=0.6)
    ax.tick_params(length=0, pad=4, labelsize=9, labelcolor=MUTED)


def _legend_shape(names: Sequence[str]) -> tuple[int, float]:
    """Its columns, and the margin that the x axis and it need."""
    widest = max((len(name.encode()) for name in names), default=1)
    columns = int(np.clip(54 // (widest + 6), 2, 4))
    return columns, 0.52 + _LEGEND_LINE * -(-len(names) // columns)


def _legend(ax: Axes, handles: Sequence[Any], names: Sequence[str]) -> None:
    """Under the x axis, and in the middle of the panel, whose left margin varies."""
    width, height = ax.get_window_extent().size / ax.figure.dpi
    ax.legend(
        handles,
        names,
        ncols=_legend_shape(names)[0],
        loc="upper center",
        bbox_to_anchor=(1 - (Panel.width / 2 - Panel.right) / width, -0.44 / height),
        frameon=False,
        borderaxespad=0,
        columnspacing=1.2,
        handletextpad=0.5,
        labelspacing=0.35,
        fontsize=8.5,
    )


def lines(
    title: str,
    series: Sequence[Series],
    x_title: str,
    y_title: str,
    *,
    ticks: Mapping[float, str] | None = None,
    say: Callable[[float], str] = plain,
    from_zero: bool = True,
    note: str = "",
    finish: Callable[[Axes], None] | None = None,
) -> Panel:
    """Series past the number of styles are left out, so put the ones that matter first."""
    own = [one for one in series if not one.reference]
    shown = own[: len(STYLES)] + [one for one in series if one.reference]
    if len(own) > len(STYLES):
        note = f"{note} {len(STYLES)} of {len(own):,} lines are drawn.".strip()
    names = [label(one.name, 22) for one in shown]

    def draw(ax: Axes) -> None:
        styles, dashes, handles = iter(STYLES), cycle(["--", ":"]), []
        for one in shown:
            style: dict[str, Any] = (
                {"color": MUTED, "linestyle": next(dashes)} if one.reference else next(styles)
            )
            x = one.y.index.to_numpy(float)
            if one.reference and len(x) == 1:
                style |= {"marker": "_", "markeredgewidth": 1.5}
            size = 12 if style.get("marker") == "_" else 4 if len(x) < 20 else 2.5
            handles += ax.plot(x, one.y.to_numpy(float), linewidth=1.3, markersize=size, **style)
            if one.band:
                low, high = (end.to_numpy(float) for end in one.band)
                ax.fill_between(x, low, high, color=style["color"], alpha=0.15, linewidth=1)
        _scale(ax, "x", x_title, plain)
        ax.grid(False, axis="x")
        _scale(ax, "y", y_title, say)
        if ticks:
            every = -(-len(ticks) // 10)
            ax.set_xticks(list(ticks)[::-every], list(ticks.values())[::-every])
        if from_zero:
            ax.update_datalim([(0, 0)], updatex=False)
            ax.autoscale_view()
        if finish:
            finish(ax)
        _legend(ax, handles, names)

    return Panel(title, draw, note, left=0.78, below=_legend_shape(names)[1])


def _row_panel(
    title: str,
    names: Sequence[str],
    draw_rows: Callable[[Axes], list[Any]],
    legend: Sequence[str],
    scale: tuple[str, Callable[[float], str]],
    note: str,
    row_height: float = _ROW,
) -> Panel:
    """Named rows against one horizontal scale. `draw_rows` returns the legend's handles."""
    names, legend = [label(name) for name in names], [label(name, 22) for name in legend]

    def draw(ax: Axes) -> None:
        handles = draw_rows(ax)
        _scale(ax, "x", *scale)
        ax.set_yticks([])
        ax.set_ylim(len(names) - 0.4, -0.6)
        for row, name in enumerate(names):
            ax.text(-0.03, row, name, transform=ax.get_yaxis_transform(), ha="right", va="center")
        _legend(ax, handles, legend)

    widest = max(len(name) if name.isascii() else len(name.encode()) for name in names)
    left = float(np.clip(0.25 + 0.07 * widest, 0.9, 1.75))
    height = row_height * len(names) + 0.1
    return Panel(title, draw, note, height=height, left=left, below=_legend_shape(legend)[1])


def _some_rows(count: int, note: str) -> str:
    return f"{MOST_ROWS} of {count:,} rows are drawn. {note}".strip() if count > MOST_ROWS else note


def intervals(title: str, names: Sequence[str], rows: pd.DataFrame, x_title: str) -> Panel:
    """Measurements beside chance. The excess's interval and limit sit on top of the baseline."""
    note, rows = _some_rows(len(rows), ""), rows.head(MOST_ROWS)
    y, breach = np.arange(len(rows)), (rows["verdict"] == "breach").to_numpy()
    allowed = rows["baseline"] + rows["limit"] - rows["metric"].isin(metrics.RATIOS)
    marks: dict[str, tuple[pd.Series, dict[str, Any]]] = {
        "chance": (rows["baseline"], {"marker": "o", "color": MUTED, "markerfacecolor": "white"}),
        "limit": (allowed, {"marker": "|", "color": INK, "markersize": 11}),
        "measured": (rows["value"].mask(breach), {"marker": "o", "color": BLUE}),
        "breach": (rows["value"].where(breach), {"marker": "D", "color": ORANGE}),
    }
    marks = {name: mark for name, mark in marks.items() if mark[0].notna().any()}

    def draw(ax: Axes) -> list[Any]:
        low, high = (rows["baseline"] + rows[end] for end in ("ci_low", "ci_high"))
        ax.hlines(y, low, high, colors=_BAR, linewidth=4)
        ax.update_datalim([(0, 0)])
        return [
            ax.plot(x, y, **{"linestyle": "", "markersize": 5, **style})[0]
            for x, style in marks.values()
        ]

    return _row_panel(title, names[:MOST_ROWS], draw, list(marks), (x_title, plain), note)


def bars(title: str, shares: pd.DataFrame, x_title: str, note: str = "") -> Panel:
    """A row for each name in the index: the first column as a bar, and the others as marks."""
    if shares.shape[1] > len(STYLES) + 1:
        note = f"{len(STYLES)} of {shares.shape[1] - 1} series are drawn. {note}".strip()
    note, shares = _some_rows(len(shares), note), shares.iloc[:MOST_ROWS, : len(STYLES) + 1]
    y, marks = np.arange(len(shares)), shares.shape[1] - 1

    def draw(ax: Axes) -> list[Any]:
        ax.barh(y, shares.iloc[:, 0].fillna(0), height=0.72, color=_BAR)
        offsets = np.linspace(-0.27, 0.27, marks) if marks > 1 else [0]
        points: list[Line2D] = []
        for column, offset, style in zip(range(1, marks + 1), offsets, STYLES, strict=False):
            x = shares.iloc[:, column]
            points += ax.plot(x, y + offset, linestyle="", markersize=4.5, clip_on=False, **style)
        ax.set_xlim(left=0)
        return [Patch(color=_BAR), *points]

    scale, height = (x_title, percentage), _ROW if marks < 3 else 0.3
    return _row_panel(title, list(shares.index), draw, list(shares), scale, note, height)
