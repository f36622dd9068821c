"""The city's districts, their census, where users live, and the fences of its campaigns."""

import json

import numpy as np
import pandas as pd
import shapely

from fairness.synthetic.people import NATIONALITIES
from fairness.synthetic.served import CAMPAIGNS
from fairness.synthetic.venues import NEIGHBOURHOODS, degrees, neighbourhood_centres

REDLINED, LEFT_OUT = "flat_rentals", "Borovia"
_CITY_RADIUS_M = 7_000
_QUARTERS = {"North": (40, 380), "East": (450, 30), "South": (-70, -410), "West": (-330, 60)}


def make_districts() -> pd.DataFrame:
    """Four for each neighbourhood, with their outlines as WKB."""
    seeds = (neighbourhood_centres()[:, None] + list(_QUARTERS.values())).reshape(-1, 2)
    city = shapely.Point(0, 0).buffer(_CITY_RADIUS_M, quad_segs=6)
    cells = shapely.voronoi_polygons(shapely.MultiPoint(seeds), extend_to=city, ordered=True)

    def in_degrees(metres: np.ndarray) -> np.ndarray:
        point = degrees(metres[:, 0], metres[:, 1])
        return np.c_[point["lon"], point["lat"]]

    outlines = shapely.transform(shapely.intersection(shapely.get_parts(cells), city), in_degrees)
    return pd.DataFrame(
        {
            "area": [f"D{number:02d}" for number in range(1, len(seeds) + 1)],
            "name": [f"{name} {quarter}" for name in NEIGHBOURHOODS for quarter in _QUARTERS],
            "geometry": shapely.to_wkb(outlines),
        }
    )


def make_census(districts: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    """One nationality lives mostly in the north-east."""
    x, y = shapely.get_coordinates(shapely.centroid(shapely.from_wkb(districts["geometry"]))).T
    north_east = (x - x.mean()) / x.std() + (y - y.mean()) / y.std()
    leanings = np.c_[np.full(len(x), 11), 4.5 * np.exp(north_east), np.full(len(x), 3)]
    totals = rng.integers(3_000, 9_000, len(x))
    counts = rng.multinomial(totals, leanings / leanings.sum(axis=1, keepdims=True))
    groups = dict(zip(NATIONALITIES, counts.T, strict=True))
    return pd.DataFrame({"area": districts["area"], "total": totals, **groups})


def make_homes(people: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    number = people["home"] * len(_QUARTERS) + rng.integers(len(_QUARTERS), size=len(people)) + 1
    return pd.DataFrame({"user": people["user"], "area": number.map("D{:02d}".format)})


def make_campaigns(census: pd.DataFrame) -> pd.DataFrame:
    """Those that have run cover the whole city. One that is planned leaves out some districts."""
    excluded = census.loc[census[LEFT_OUT] > census["total"] / 2, ["area"]]
    whole = pd.DataFrame({"campaign": list(CAMPAIGNS)})
    return pd.concat([whole, excluded.assign(campaign=REDLINED, exclude="true")])


def as_geojson(districts: pd.DataFrame) -> str:
    features = [
        {
            "type": "Feature",
            "properties": {"area": area, "name": name},
            "geometry": json.loads(shapely.to_geojson(shapely.from_wkb(outline))),
        }
        for area, name, outline in districts.itertuples(index=False)
    ]
    return json.dumps({"type": "FeatureCollection", "features": features})
