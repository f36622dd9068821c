"""What every map shares: the ground that it shows, its coordinates and its scale."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.patches import Rectangle
from matplotlib.ticker import MaxNLocator

from fairness.report import words
from fairness.report.figures.panels import FAINT, INK, MUTED

METRES_PER_DEGREE = 111_195.08


@dataclass(frozen=True)
class View:
    """A square of ground, in degrees, cut into `pixels` a side. Venues may be drawn as points."""

    south: float
    west: float
    height: float
    width: float
    pixels: int = 1
    points: bool = False

    @classmethod
    def around(cls, west: float, south: float, east: float, north: float) -> "View":
        squeeze = math.cos(math.radians((south + north) / 2))
        height = 1.06 * max(north - south, (east - west) * squeeze)
        width = height / squeeze
        return cls((south + north - height) / 2, (west + east - width) / 2, height, width)

    def on_page(self, corners: np.ndarray) -> np.ndarray:
        """From rows of longitude and latitude."""
        x = (corners[:, 0] - self.west - self.width / 2 + 180) % 360 - 180
        return np.c_[x / self.width + 0.5, (corners[:, 1] - self.south) / self.height]

    def locate(self, places: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
        """From 0 to 1 inside the view, also across the 180th meridian."""
        x = (places["lon"].to_numpy() - self.west) % 360 / self.width
        return x, (places["lat"].to_numpy() - self.south) / self.height

    @property
    def metres(self) -> float:
        return self.width * METRES_PER_DEGREE * math.cos(math.radians(self.south + self.height / 2))


def draw_frame(ax: Axes, view: View) -> None:
    """Coordinates and a scale bar, as plain text and lines: axis ticks take far longer to draw."""
    ax.set_axis_off()
    ax.add_patch(Rectangle((0, 0), 1, 1, fill=False, edgecolor="#aab4bf", lw=0.6, clip_on=False))
    text: dict[str, Any] = {"size": 8.5, "color": MUTED, "ha": "center", "rotation_mode": "anchor"}
    for start, span, sides in ((view.west, view.width, "EW"), (view.south, view.height, "NS")):
        decimals = max(0, math.ceil(-math.log10(span / 8)))
        for degrees in (round(start + span * part, decimals) for part in (0.25, 0.75)):
            at, name = (degrees - start) / span, words.coordinate(degrees, sides, decimals)
            ends = ([at, at], [0, 1]) if sides == "EW" else ([0, 1], [at, at])
            ax.plot(*ends, color=FAINT, lw=0.5, zorder=-1)
            if sides == "EW":
                ax.text(at, -0.02, name, va="top", **text)
            else:
                ax.text(-0.015, at, name, va="bottom", rotation=90, **text)
    metres = MaxNLocator(8, steps=[1, 2, 5, 10]).tick_values(0, abs(view.metres))[1]
    length = metres / abs(view.metres)
    ax.plot([0.03, 0.03 + length], [0.04, 0.04], color=INK, lw=1.5, solid_capstyle="butt")
    name = f"{metres / 1000:,g} km" if metres >= 1000 else f"{metres:g} m"
    ax.text(0.05 + length, 0.04, name, va="center", size=8.5)
    ax.set(xlim=(0, 1), ylim=(0, 1))
