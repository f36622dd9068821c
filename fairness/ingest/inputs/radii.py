"""A circle's radius, in the unit that its header, a column or a setting gives."""

from dataclasses import replace
from typing import Literal

from fairness.ingest.inputs.columns import InputColumn, words_of
from fairness.ingest.inputs.rows import set_aside
from fairness.runtime.engine import functions as F
from fairness.runtime.engine.annotations import DataFrame

Unit = Literal["m", "km", "mi", "ft"]
_METRES = {"m": 1.0, "km": 1000.0, "mi": 1609.344, "ft": 0.3048}
_SPELLINGS = {
    "m": "m meters metres meter metre",
    "km": "km kilometers kilometres kilometer kilometre kms",
    "mi": "mi miles mile",
    "ft": "ft feet foot",
}
ANY_UNIT = "|".join(" ".join(_SPELLINGS.values()).split())
_LARGEST_M = 2_000_000
# Up to these, a number of metres is more likely one of miles or kilometres.
_DOUBTFUL_M, _DOUBTFUL_IF_UNSTATED_M = 25, 100

_RADIUS = InputColumn("radius", "number", range=(0, 1e300), is_amount=True, is_large=True)


def _in(unit: str) -> InputColumn:
    plurals = _SPELLINGS[unit].split()[1:3]
    others = [f"radius_{each}" for each in plurals] + [f"radius_in_{each}" for each in plurals[:1]]
    is_large = _METRES[unit] <= 1
    return replace(_RADIUS, name=f"radius_{unit}", synonyms=(" ".join(others),), is_large=is_large)


RADII = (*map(_in, _METRES), _RADIUS)
RADIUS_UNIT = InputColumn("radius_unit", "text", ("radius_units distance_unit", "unit units"))
ADVICE = {
    "missing_radius_unit": 'Set radius_unit = "m", "km", "mi" or "ft", or map a column of those '
    "as `radius_unit`.",
    "conflicting_units": "The radius's header gives one unit, and `radius_unit` another. Mend "
    "one, or name the column of units under `ignore`.",
    "tiny_radius": "A circle of a few metres is seldom meant. Say which unit it is in, with "
    'radius_unit = "m", "km", "mi" or "ft", under the header `radius`.',
    **{
        f"bad_{each.name}": f"A radius is a bare number, from 1 m to {_LARGEST_M // 1000:,} km. "
        "Give its unit in the header, in a column or as the setting `radius_unit`."
        for each in RADII
    },
}


def by_unit(found: dict[str, int], headers: list[str]) -> dict[str, int]:
    """A column that was mapped as `radius` or `radius_m` is in the unit that its header gives."""
    renamed = dict(found)
    for ours in found.keys() & {"radius", "radius_m"}:
        words = set(words_of(headers[found[ours]]).replace("radius", " ").split())
        stated = [unit for unit, spelled in _SPELLINGS.items() if words & set(spelled.split())]
        name = f"radius_{stated[0]}" if stated else "radius"
        if name not in found:
            renamed[name] = renamed.pop(ours)
    return renamed


def in_metres(rows: DataFrame, unit: Unit | None, assumes_metres: bool) -> DataFrame:
    """With `radius_m` for all the radii, and their unit as `unit_m`. A radius of 0 is none."""
    said = F.coalesce(F.lower("radius_unit"), F.lit(unit).cast("string"))
    factors = (F.when(said.isin(_SPELLINGS[u].split()), size) for u, size in _METRES.items())
    in_header = (F.when(F.isnotnull(f"radius_{u}"), size) for u, size in _METRES.items())
    rows = rows.withColumns({"_said": F.coalesce(*factors), "_header": F.coalesce(*in_header)})
    assumed = F.when(said.isNull() & F.lit(assumes_metres), 1.0)
    number, factor = F.coalesce(*(c.name for c in RADII)), F.coalesce("_header", "_said", assumed)
    rows = rows.withColumn("_metres", F.when(number > 0, number * factor))
    metres = F.col("_metres")
    doubtful = F.when(F.isnull("_header"), _DOUBTFUL_IF_UNSTATED_M).otherwise(_DOUBTFUL_M)
    rows = set_aside(
        rows,
        ((number > 0) & factor.isNull(), "missing_radius_unit"),
        ((F.col("_header") != F.col("_said")) & F.isnull("radius"), "conflicting_units"),
        (F.isnull("_said") & (metres <= doubtful), "tiny_radius"),
        (~metres.between(1, _LARGEST_M), "bad_radius"),
    )
    rows = rows.drop("_header", RADIUS_UNIT.name, *(each.name for each in RADII))
    return rows.withColumnsRenamed({"_metres": "radius_m", "_said": "unit_m"})
