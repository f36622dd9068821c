"""The map: neighbourhoods and their venues, in metres east and north of the centre."""

import math

import numpy as np
import pandas as pd

CENTRE = (48.20849, 16.37208)  # The grid of Weydemann et al. Nothing else here is Vienna's.
_METRES_PER_DEGREE = 111_195

NEIGHBOURHOODS = (
    *("Old Town", "Tanners", "Millrace", "Cathedral", "Linden", "Foundry", "Harbour", "Orchard"),
    *("Northgate", "Weavers", "Kiln", "Heath", "Vineyard", "Southbank", "Quarry", "Ferry"),
)
# The paper's eight classes: each one's share of the venues, and what its venues are called.
CLASSES = {
    "arts and entertainment": (0.09, "Theatre"),
    "education": (0.06, "Library"),
    "food": (0.26, "Kitchen"),
    "nightlife": (0.11, "Bar"),
    "outdoors": (0.11, "Park"),
    "professional": (0.09, "Offices"),
    "shop": (0.19, "Store"),
    "travel": (0.09, "Station"),
}
OUTLETS = 12
_OUTLET_PARK = (5_600, -5_600)


def degrees(x: np.ndarray, y: np.ndarray) -> dict[str, np.ndarray]:
    lat = CENTRE[0] + y / _METRES_PER_DEGREE
    lon = CENTRE[1] + x / (_METRES_PER_DEGREE * math.cos(math.radians(CENTRE[0])))
    return {"lat": lat.round(6), "lon": lon.round(6)}


def neighbourhood_centres() -> np.ndarray:
    """A sunflower spiral, which spreads them evenly from the old town out to 5 km."""
    index = np.arange(len(NEIGHBOURHOODS))
    angle = index * math.pi * (3 - math.sqrt(5))
    radius = 5_000 * np.sqrt(index / index.max())
    return np.column_stack([radius * np.cos(angle), radius * np.sin(angle)])


def neighbourhood_sizes() -> np.ndarray:
    sizes = 1 / np.arange(2, len(NEIGHBOURHOODS) + 2)
    return sizes / sizes.sum()


def make_venues(count: int, rng: np.random.Generator) -> pd.DataFrame:
    """Venues with heavy-tailed popularity. The last few are outlets at the edge of town."""
    outlet = np.arange(count) >= count - OUTLETS
    neighbourhood = rng.choice(len(NEIGHBOURHOODS), count, p=neighbourhood_sizes())
    centre = np.where(outlet[:, None], _OUTLET_PARK, neighbourhood_centres()[neighbourhood])
    x, y = (centre + rng.normal(0, 1, (count, 2)) * np.where(outlet, 250, 520)[:, None]).T
    shares, nouns = zip(*CLASSES.values(), strict=True)
    kind = rng.choice(len(CLASSES), count, p=shares)
    names = np.array(NEIGHBOURHOODS)[neighbourhood] + " " + np.array(nouns)[kind]
    stem = pd.Series(np.where(outlet, "Ring Road Outlet", names))
    return pd.DataFrame(
        {
            "venue": [f"v{number:05d}" for number in range(1, count + 1)],
            "name": stem + " " + (stem.groupby(stem).cumcount() + 1).astype(str),
            "class": np.where(outlet, "shop", np.array(list(CLASSES))[kind]),
            "x": x,
            "y": y,
            **degrees(x, y),
            "neighbourhood": np.where(outlet, -1, neighbourhood),
            "popularity": np.where(outlet, 1, rng.lognormal(0, 1.4, count)),
            "outlet": outlet,
        }
    )
