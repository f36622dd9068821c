"""The kinds of plot. Series differ in shape as well as colour."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import cycle
from string import ascii_uppercase
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.patches import Patch
from matplotlib.ticker import FuncFormatter, MaxNLocator

from fairness.report.figures.panels import Panel, label, text_width
from fairness.report.maps.description import BLUE, FAINT, INK, MUTED, ORANGE

# After Okabe and Ito's palette for colour-blind readers, darkened to hold up on white.
_COLOURS = (BLUE, ORANGE, "#00806a", "#a8508a", "#b98600", "#3d9bd1", INK, "#7d8894")
STYLES = [{"color": c, "marker": m} for c, m in zip(_COLOURS, "os^Dv<PX", strict=True)]
MOST_ROWS = 14
_LEGEND_LINE, _ROW = 0.18, 0.21
_SIGNS = {"breach": "✕", "pass": "✓", "inconclusive": "?"}
_BAR = "#b9c6d3"
_FILLS = ("#6fa8d8", "#f6d3a8", "#5fb8a3", "#e6c8de", "#d9a93a", "#c4e0f3", "#df8f6a", "#e3e6ea")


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
    axis.set_major_locator(MaxNLocator(5, steps=[1, 2, 2.5, 5, 10]))
    axis.set_major_formatter(FuncFormatter(lambda value, _: say(value)))
    axis.set_label_text(title)
    ax.grid(axis=along, color=FAINT, linewidth=0.6)
    ax.tick_params(length=0, pad=4, labelsize=9, labelcolor=MUTED)


def _legend_shape(names: Sequence[str]) -> tuple[int, float]:
    """Its columns, and the margin that the x axis and it need."""
    widths = [text_width(name) + 6 for name in names]
    columns = len(names) if sum(widths) <= 60 else int(np.clip(60 // max(widths), 2, 4))
    rows = -(-len(names) // columns)
    return -(-len(names) // rows), 0.52 + _LEGEND_LINE * rows


def _legend(ax: Axes, handles: Sequence[Any], names: Sequence[str]) -> None:
    """Under the x axis, and in the middle of the panel, whose left margin varies."""
    width, height = (pixels / ax.figure.dpi for pixels in ax.bbox.size)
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
    finish: Callable[[Axes], object] | None = None,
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
            shown_ticks = sorted(list(ticks)[::-every])
            ax.set_xticks(shown_ticks, [ticks[at] for at in shown_ticks])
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
    names, legend = [label(name) for name in names], [label(name) for name in legend]

    def draw(ax: Axes) -> None:
        handles = draw_rows(ax)
        _scale(ax, "x", *scale)
        ax.set_yticks([])
        ax.set_ylim(len(names) - 0.4, -0.6)
        for row, name in enumerate(names):
            ax.text(-0.03, row, name, transform=ax.get_yaxis_transform(), ha="right", va="center")
        _legend(ax, handles, legend)

    left = float(np.clip(0.25 + 0.062 * max(map(text_width, names)), 0.9, 1.75))
    height = row_height * len(names) + 0.1
    return Panel(title, draw, note, height=height, left=left, below=_legend_shape(legend)[1])


def _some_rows(count: int) -> str:
    return f"{MOST_ROWS} of {count:,} rows are drawn." if count > MOST_ROWS else ""


def far_ends(rows: pd.DataFrame) -> pd.Series:
    most = rows["ci_high"].clip(upper=3 * rows[["value", "baseline"]].max(axis=1))
    return pd.concat([most, rows[["value", "baseline", "limit"]]], axis=1).max(axis=1)


def intervals(
    title: str, names: Sequence[str], rows: pd.DataFrame, x_title: str, reach: float = 0
) -> Panel:
    """Divergences, with the range that their verdicts go by.

    The scale runs at least to `reach`, so that panels can share it.
    """
    reach = max(reach, far_ends(rows.head(MOST_ROWS)).max()) or 1
    rows = rows.assign(ci_low=rows["ci_low"].clip(lower=0))
    # An interval without a bound runs off the edge, and does not flatten the others.
    return _with_intervals(title, names, rows, x_title, (-0.03 * reach, 1.05 * reach))


def differences(title: str, names: Sequence[str], rows: pd.DataFrame) -> Panel:
    """Values that can fall on either side of 0."""
    marks = rows.head(MOST_ROWS)[["value", "ci_low", "ci_high", "limit"]]
    low, high = min(marks.min(axis=None), 0), max(marks.max(axis=None), 0)
    margin = 0.06 * (high - low) or 1
    span = low - margin, high + margin
    return _with_intervals(title, names, rows.assign(baseline=np.nan), "change", span)


def _with_intervals(
    title: str, names: Sequence[str], rows: pd.DataFrame, x_title: str, span: tuple[float, float]
) -> Panel:
    note, rows = _some_rows(len(rows)), rows.head(MOST_ROWS)
    y, breach = np.arange(len(rows)), (rows["verdict"] == "breach").to_numpy()
    ranges = {"likely range": (~breach, _BAR), "in breach": (breach, ORANGE)}
    ranges = {name: kind for name, kind in ranges.items() if rows["ci_low"][kind[0]].notna().any()}
    marks: dict[str, tuple[pd.Series, dict[str, Any]]] = {
        "chance": (rows["baseline"], {"marker": "o", "color": MUTED, "mfc": "white", "ms": 4}),
        "limit": (rows["limit"], {"marker": "|", "color": INK, "markersize": 13}),
        "measured": (rows["value"], {"marker": "o", "color": INK, "markersize": 3}),
    }
    marks = {name: mark for name, mark in marks.items() if mark[0].notna().any()}

    def draw(ax: Axes) -> list[Any]:
        bands = [
            ax.hlines(y[own], rows["ci_low"][own], rows["ci_high"][own], colors=colour, linewidth=7)
            for own, colour in ranges.values()
        ]
        ax.set_xlim(*span)
        for row, sign in enumerate(rows["verdict"].map(_SIGNS).fillna("")):
            ax.text(1.01, row, sign, transform=ax.get_yaxis_transform(), va="center")
        return [*bands, *(ax.plot(x, y, linestyle="", **style)[0] for x, style in marks.values())]

    return _row_panel(title, names[:MOST_ROWS], draw, [*ranges, *marks], (x_title, plain), note)


def bars(
    title: str, shares: pd.DataFrame, x_title: str, say: Callable[[float], str] = percentage
) -> Panel:
    """A row for each name in the index, with a pale bar and, for a second column, a dark one.

    Too many rows lose their middle.
    """
    note = _some_rows(len(shares))
    if note:
        shares = pd.concat([shares.head(MOST_ROWS - 4), shares.tail(4)])
    y, thickness = np.arange(len(shares)), 0.72 / shares.shape[1]

    def draw(ax: Axes) -> list[Any]:
        return [
            ax.barh(y - 0.36 + index * thickness, values, thickness, align="edge", color=colour)
            for index, (colour, (_, values)) in enumerate(
                zip((_BAR, BLUE), shares.items(), strict=False)
            )
        ]

    scale = x_title, say
    return _row_panel(title, list(shares.index), draw, list(shares), scale, note, 0.25)


def mixes(title: str, shares: pd.DataFrame) -> Panel:
    """A bar for each row, cut into its columns. Letters name the parts without colour."""
    note, shares = _some_rows(len(shares)), shares.head(MOST_ROWS).iloc[:, : len(_FILLS) - 1]
    shares = shares.fillna(0).rename(columns=str)
    rest = 1 - shares.sum(axis=1)
    parts = [
        (f"{letter}: {name}", shares[name], fill)
        for letter, name, fill in zip(ascii_uppercase, shares, _FILLS, strict=False)
    ]
    if rest.max() > 1e-6:
        parts.append(("· all others", rest, _FILLS[-1]))

    def draw(ax: Axes) -> list[Any]:
        start, y = np.zeros(len(shares)), np.arange(len(shares))
        for name, share, fill in parts:
            end = start + share.to_numpy()
            ax.hlines(y, start, end, colors=fill, linewidth=12.5, capstyle="butt")
            for row in y[share > 0.045]:
                ax.text((start + end)[row] / 2, row, name[0], ha="center", va="center", size=7.5)
            start = end
        ax.set_xlim(0, 1)
        return [Patch(color=fill) for _, _, fill in parts]

    legend = [name for name, _, _ in parts]
    return _row_panel(title, list(shares.index), draw, legend, ("share", percentage), note)
