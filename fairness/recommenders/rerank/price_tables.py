"""The two private tables from which requests are re-ranked without Spark."""

import pandas as pd
import pyarrow as pa
from pydantic import BaseModel

PRICES, PRICE_PLACES = "prices", "price_places"
METADATA = b"placefair"
FORMAT_VERSION = 1

_TEXT, _NUMBER = pa.string(), pa.float64()
_PRICES = pa.schema(
    {
        "recommender": _TEXT,
        "strength": _NUMBER,
        "attribute": _TEXT,
        "who": _TEXT,
        "place": _TEXT,
        "price": _NUMBER,
    }
)
_PLACES = pa.schema({"venue": _TEXT, "place": _TEXT, "share": _NUMBER})


class AboutPrices(BaseModel):
    format_version: int = FORMAT_VERSION
    recommenders: list[str]
    strengths: list[float]
    strength: float
    chosen: dict[str, float] = {}
    """By recommender. One that is not listed has `strength`."""
    length: int
    key_prefix: str
    groups: dict[str, list[str]]
    """By attribute, those without any price too."""


def price_tables(
    prices: pd.DataFrame, places: pd.DataFrame, about: AboutPrices
) -> dict[str, pa.Table]:
    """`prices` has a column `price_<i>` for each strength. A price of 0 is not stored."""
    strengths = {f"price_{at}": strength for at, strength in enumerate(about.strengths)}
    long = prices.melt(list(prices.columns.drop(list(strengths))), None, "strength", "price")
    long = long.assign(strength=long["strength"].map(strengths)).query("price != 0")
    places = places[places["place"].isin(long["place"])].sort_values(["venue", "place"])
    table = pa.Table.from_pandas(long, _PRICES, preserve_index=False)
    return {
        PRICES: table.replace_schema_metadata({METADATA: about.model_dump_json()}),
        PRICE_PLACES: pa.Table.from_pandas(places, _PLACES, preserve_index=False),
    }
