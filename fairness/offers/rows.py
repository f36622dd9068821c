"""The offers on the driver, in few rows however many there are.

Offers that agree in everything are one row, with their `count`. Where that still leaves millions,
those of one user, place and set of groups become a few rows that have their means, variances and
covariances. That is all that means and least squares depend on, so no value changes.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations_with_replacement

import numpy as np
import pandas as pd
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import StringType

from fairness.ingest.inputs.offers import CONTROL, GROUP, OUTCOME, OffersInput, column_of
from fairness.ingest.reading.cells import as_number
from fairness.offers.settings import Offers, Outcome
from fairness.runtime.engine.driver import collect, collect_large
from fairness.runtime.errors import InputError
from fairness.runtime.user_keys import user_key
from fairness.stats.audit import AuditData

ONE_BY_ONE = 200_000  # Offers. Up to so many, each is a row and is resampled by itself.

_WITH_A_UNIT = r"^-?\d+[.,]\d+ ?\pL"
_SQUARES_IN_A_DEGREE = 100


@dataclass(frozen=True)
class OfferRows:
    table: pd.DataFrame
    """campaign, is_lost, user, area, count, lat, lon, and the columns below.

    An outcome is `column_of` its name, and an attribute `column_of` its header.
    """
    numbers: list[str]
    categories: list[str]
    """The controls of each kind."""
    has_users: bool
    has_areas: bool
    """Without any, `area` numbers squares of about a kilometre."""


def offer_rows(data: AuditData, offers: Offers, spec: OffersInput, digits: int | None) -> OfferRows:
    """With `digits`, a row also keeps to one point, rounded to so many."""
    rows = data.with_losses.get("offers") or data.tables["offers"].withColumn(
        "is_lost", F.lit(False)
    )
    controls = {header: column_of(header, CONTROL) for header in offers.adjust_for}
    as_numbers = {
        name: _finite(as_number(F.col(name), StringType(), spec, True))
        for name in controls.values()
    }
    has = _counted(rows, as_numbers, data)
    for header, name in controls.items():
        if 2 * has[f"{name} with a unit"] > has["rows"]:
            raise InputError(f"offers: {header!r} has numbers with a unit. Give bare numbers.")
    # However often a word such as "unknown" stands among numbers, it is only one value.
    numbers = [c for c in as_numbers if has[f"{c} numbers"] > has[f"{c} words"]]
    categories = [name for name in as_numbers if name not in numbers]
    outcomes = {
        column_of(name, OUTCOME): _outcome(offers.columns[name], outcome)
        for name, outcome in offers.outcomes.items()
    }
    area, has_areas = F.col("area"), bool(has["areas"] or data.atlas.scheme)
    if data.atlas.scheme and has["only_points"]:
        area = F.coalesce("area", data.atlas.scheme.location())
    elif not has_areas:
        down, across = (F.floor(F.col(name) * _SQUARES_IN_A_DEGREE) for name in ("lat", "lon"))
        area = down * 360 * _SQUARES_IN_A_DEGREE + across
    values = outcomes | {name: as_numbers[name] for name in numbers}
    texts = [*dict.fromkeys(column_of(header, GROUP) for header in spec.attributes), *categories]
    points = {n: F.col(n) if digits is None else F.round(n, digits) for n in ("lat", "lon")}
    rows = rows.select(
        *("campaign", "is_lost", *texts),
        *(user_key(), area.alias("area")),
        F.when(F.col("count") > 0, F.col("count")).otherwise(1).cast("double").alias("count"),
        *(value.cast("double").alias(name) for name, value in (values | points).items()),
    )

    is_flag = [outcome.is_yes_or_no for outcome in offers.outcomes.values()] + [False] * len(
        numbers
    )
    is_large = has["rows"] > ONE_BY_ONE
    summed = [name for name, flag in zip(values, is_flag, strict=True) if is_large and not flag]
    keys = ["campaign", "is_lost", "user", "area", *texts, *(n for n in values if n not in summed)]
    keys += ["lat", "lon"] * (digits is not None)
    table = _summed(rows, keys, summed, bool(numbers or not has["users"]), data)
    if not has["users"] and table["count"].sum() <= ONE_BY_ONE:
        table = table.loc[table.index.repeat(table["count"].round().astype(int))].assign(count=1.0)
    return OfferRows(table.reset_index(drop=True), numbers, categories, has["users"] > 0, has_areas)


def _finite(number: Column) -> Column:
    return F.when(~F.isnan(number) & (F.abs(number) < 1e100), number)


def _outcome(header: str, outcome: Outcome) -> Column:
    value = _finite(F.col(column_of(header, OUTCOME)))
    if outcome.below is not None:
        value = value < outcome.below
    if outcome.above is not None:
        value = value > outcome.above
    return F.when(~F.col("is_lost"), value.cast("double"))


def _counted(rows: DataFrame, as_numbers: dict[str, Column], data: AuditData) -> pd.Series:
    counts = {"rows": F.count("*"), "users": F.count("user"), "areas": F.count("area")}
    counts["only_points"] = F.count(F.when(F.col("area").isNull(), F.col("lat")))
    for name, number in as_numbers.items():
        for kind, is_one in (("numbers", number.isNotNull()), ("words", number.isNull())):
            counts[f"{name} {kind}"] = F.approx_count_distinct(F.when(is_one, F.col(name)))
        with_a_unit = F.when(number.isNull(), F.col(name).rlike(_WITH_A_UNIT))
        counts[f"{name} with a unit"] = F.count_if(with_a_unit)
    totals = rows.agg(
        *(each.cast("long").alias(f"n{at}") for at, each in enumerate(counts.values()))
    )
    return collect(totals, "counts of offers", data.capacity).iloc[0].set_axis(list(counts))


def _summed(
    rows: DataFrame, keys: list[str], names: Sequence[str], with_spread: bool, data: AuditData
) -> pd.DataFrame:
    count, pairs = F.col("count"), list(combinations_with_replacement(range(len(names)), 2))
    pairs *= with_spread
    sums = {"count": F.sum(count)} | {name: F.sum(count * F.col(name)) for name in names}
    sums |= {f"_{a}_{b}": F.sum(count * F.col(names[a]) * F.col(names[b])) for a, b in pairs}
    sums |= {name: F.avg(name) for name in ("lat", "lon") if name not in keys}
    lacks = {f"_lacks_{at}": F.col(name).isNull() for at, name in enumerate(names)}
    cells = rows.withColumns(lacks) if lacks else rows
    cells = cells.groupBy(*keys, *lacks).agg(*(total.alias(name) for name, total in sums.items()))
    # A null would turn the keys into floats.
    found = collect_large(cells.fillna(0, ["user"]), "kinds of offer", data.capacity)
    table = found.sort_by([(key, "ascending") for key in (*keys, *lacks)]).to_pandas()
    table[list(names)] = table[list(names)].div(table["count"], axis=0)
    if not pairs:
        return table
    means = table[list(names)].fillna(0).to_numpy()
    covariances = np.zeros((len(table), len(names), len(names)))
    for a, b in pairs:
        products = table.pop(f"_{a}_{b}").fillna(0) / table["count"]
        covariances[:, a, b] = covariances[:, b, a] = products - means[:, a] * means[:, b]
    return spread_out(table, names, covariances)


def spread_out(table: pd.DataFrame, names: Sequence[str], covariances: np.ndarray) -> pd.DataFrame:
    """Each row of several offers as the corners of a simplex with its mean and covariances."""
    from scipy.linalg import helmert  # It is slow to load.

    corners = helmert(len(names) + 1) * np.sqrt(len(names) + 1)
    is_several = table["count"].to_numpy() > 1
    variances, axes = np.linalg.eigh(covariances[is_several])
    moves = (axes * np.sqrt(variances.clip(min=0))[:, None]) @ corners
    several = table.loc[table.index[is_several].repeat(len(names) + 1)].copy()
    several[list(names)] += moves.transpose(0, 2, 1).reshape(-1, len(names))
    several["count"] /= len(names) + 1
    return pd.concat([table[~is_several], several])
