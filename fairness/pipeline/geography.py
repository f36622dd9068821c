"""Turns the config into what areas, the census and homes are made with."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TypeVar

import pandas as pd
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from fairness.features.geography.atlas import Atlas
from fairness.features.geography.census import census_of
from fairness.features.geography.fence import Fence
from fairness.features.geography.fence_rows import fence_warnings, fences_of
from fairness.features.geography.inferred_homes import clock_warnings, infer_homes
from fairness.features.places.area import AreaScheme
from fairness.features.places.area_map import AreaMap
from fairness.pipeline.config.model import Config
from fairness.runtime.engine.driver import collect
from fairness.runtime.progress import progress
from fairness.runtime.settings import Section

Located = TypeVar("Located", bound=Section)


def area_scheme(rows: DataFrame, config: Config) -> AreaScheme:
    """From the input as it was read, since other inputs are checked against it."""
    usable = rows.where(F.col("reason").isNull()).select("area", "name", "geometry")
    areas = AreaMap.of(collect(usable, "areas", config.capacity, "max_areas"))
    return AreaScheme.over(areas, rows.sparkSession)


def over_areas(section: Located, areas: AreaScheme | None) -> Located:
    """A section as a stage gets it: if its locations are areas, with the run's."""
    if areas and isinstance(getattr(section, "locations", None), AreaScheme):
        return section.model_copy(update={"locations": areas})
    return section


def fences_in(
    tables: Mapping[str, DataFrame], atlas: Atlas, config: Config
) -> tuple[dict[str, Fence], list[str]]:
    if "campaigns" not in tables:
        return {}, []
    rows, markets = (
        collect(tables[name], "rows of fences", config.capacity) if name in tables else None
        for name in ("campaigns", "markets")
    )
    fences = fences_of(rows, atlas, markets)
    return fences, list(fence_warnings(fences, atlas))


def atlas_of(
    tables: Mapping[str, DataFrame], scheme: AreaScheme | None, config: Config
) -> tuple[Atlas, list[str]]:
    capacity, warnings = config.capacity, []
    found = Atlas(scheme.areas if scheme else None, scheme=scheme)
    if "census" in tables:
        rows, *of_bands = (
            collect(tables[name], "areas in the census", capacity, "max_areas")
            for name in sorted(tables)
            if name.partition(".")[0] == "census"
        )
        found = replace(found, census=census_of(rows, config.inputs.census, found.areas, *of_bands))
    homes = []
    if "homes" in tables:
        homes.append(found.placed(collect(tables["homes"], "homes", capacity, "max_users")))
    if config.infers_homes and scheme:
        progress.info("Inferring homes")
        inferred = infer_homes(tables, scheme, config.homes, config.zone, capacity).set_index(
            "user"
        )
        homes.append(inferred.drop(homes[0].index, errors="ignore") if homes else inferred)
        found = replace(found, inferred_homes=len(homes[-1]))
        warnings += clock_warnings(tables, config.zone, capacity)
        if inferred.empty:
            warnings.append(
                "homes: no user has enough nights in one area for a home to be inferred. Times "
                "need a clock. Give [inputs.homes], or loosen the rules under [homes]."
            )
    if homes:
        found = replace(found, homes=pd.concat([h for h in homes if len(h)] or homes).sort_index())
    return found, [*found.warnings(), *warnings]
