"""One query over all inputs that learns what screening must know first: names, ids and ranks."""

from collections.abc import Mapping
from functools import reduce
from itertools import chain

import pandas as pd
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from fairness.engine.driver import collect
from fairness.errors import CapacityError, InputError
from fairness.ingest.sources import subject
from fairness.inputs.settings import GroupsInput, Input
from fairness.names import fold_text, merge_spellings
from fairness.settings import Capacity

_NAME_COLUMN = {
    "venues": "class",
    "recommendations": "recommender",
    "interests": "topic",
    "deliveries": "campaign",
}
_SPELLINGS_OF_A_NAME = 20  # Allowed for on average, before names are merged and counted.
_JOINER = "\x01"


def survey(rows: Mapping[str, DataFrame], capacity: Capacity) -> dict[str, pd.DataFrame]:
    """For each input, by attribute and name as spelled: rows, ids, venues and the first rank."""
    parts = (_by_name(name, frame, capacity) for name, frame in rows.items())
    found = collect(reduce(DataFrame.unionByName, parts), "names in the inputs", capacity)
    return {name: found[found["input"] == name] for name in rows}


def _by_name(name: str, rows: DataFrame, capacity: Capacity) -> DataFrame:
    usable = rows.where(F.col("reason").isNull())
    no_text = F.lit(None).cast("string")
    if "memberships" in rows.columns:
        usable = usable.select("rows", F.inline("memberships")).withColumnRenamed("group", "named")
    else:
        named = F.col(_NAME_COLUMN[name]) if name in _NAME_COLUMN else no_text
        usable = usable.withColumns({"attribute": no_text, "named": named})

    def optional(column: str) -> Column:
        return F.col(column) if column in rows.columns else no_text

    by_name = usable.groupBy("attribute", "named").agg(
        F.sum("rows").alias("rows"),
        F.count(optional("id")).alias("ids"),
        F.count(optional("venue")).alias("venues"),
        # The minimum of text would make Spark sort every row.
        F.min(optional("rank").cast("long")).alias("first_rank"),
    )
    if "memberships" in rows.columns or name in _NAME_COLUMN:
        by_name = by_name.limit(_SPELLINGS_OF_A_NAME * capacity.max_groups + 1)
    return by_name.withColumn("input", F.lit(name))


def respell(
    name: str, rows: DataFrame, found: pd.DataFrame, spec: Input, capacity: Capacity
) -> DataFrame:
    """Gives each name its commonest spelling, or the one that `rename` gives it."""
    what = f"{subject(name, spec)}: distinct {_NAME_COLUMN.get(name, 'group')} names"
    if len(found) > _SPELLINGS_OF_A_NAME * capacity.max_groups:
        raise CapacityError(what, "max_groups", capacity.max_groups)
    if isinstance(spec, GroupsInput):
        final = _final_groups(name, found, spec)
    elif name in _NAME_COLUMN:
        final = merge_spellings(_rows_by(found, "named"), spec.rename)
    else:
        return rows
    if len(set(final.values())) > capacity.max_groups:
        raise CapacityError(what, "max_groups", capacity.max_groups)
    if isinstance(spec, GroupsInput):
        return rows.withColumn("memberships", _respelled_memberships(final))
    column = _NAME_COLUMN[name]
    rows = rows.withColumn(column, _replaced(F.col(column), final))
    if name == "venues" or "" not in final.values():
        return rows
    unnamed = F.when(F.col(column).isNull(), f"missing_{column}")
    return rows.withColumn("reason", F.coalesce("reason", unnamed))


def _rows_by(found: pd.DataFrame, column: str) -> dict[str, int]:
    return found.groupby(column)["rows"].sum().to_dict()


def _replaced(text: Column, final: Mapping[str, str]) -> Column:
    """An empty final name stands for none."""
    changed = sorted((old, new) for old, new in final.items() if old != new)
    if not changed:
        return text
    lookup = F.map_from_arrays(*(F.lit(list(side)) for side in zip(*changed, strict=True)))
    return F.nullif(F.coalesce(F.try_element_at(lookup, text), text), F.lit(""))


def _final_groups(name: str, found: pd.DataFrame, spec: GroupsInput) -> dict[str, str]:
    """Attribute and group, joined, to their final form; to nothing if they are not audited."""
    listed = [*(spec.attributes or ()), *chain.from_iterable(spec.intersections)]
    as_listed = {attribute: attribute for attribute in listed}
    attributes = merge_spellings(_rows_by(found, "attribute"), as_listed)
    final = {}
    for attribute, rows in found.dropna(subset="named").groupby(found["attribute"].map(attributes)):
        is_audited = spec.attributes is None or attribute in spec.attributes
        groups = merge_spellings(_rows_by(rows, "named"), spec.rename)
        distinct = len(set(groups.values()))
        if spec.attributes is None and distinct > max(0.9 * rows["rows"].sum(), 10):
            # Results name every group, even one too small to judge.
            raise InputError(
                f"{subject(name, spec)}: nearly every user has their own {attribute!r}, so it "
                "would name people in the results. List the columns to audit under `attributes`."
            )
        for old_attribute, old in zip(rows["attribute"], rows["named"], strict=True):
            new = f"{attribute}{_JOINER}{groups[old]}" if is_audited and groups[old] else ""
            final[f"{old_attribute}{_JOINER}{old}"] = new
    with_groups = {fold_text(pair.partition(_JOINER)[0]) for pair in final.values() if pair}
    lacking = [wanted for wanted in spec.attributes or () if fold_text(wanted) not in with_groups]
    if len(found) and (lacking or not with_groups):
        raise InputError(
            f"{subject(name, spec)}: no user has a group for {', '.join(lacking) or 'anything'}. "
            f"The attributes are {', '.join(sorted(set(attributes.values()))[:20])}. "
            "Check `attributes`."
        )
    return final


def _respelled_memberships(final: Mapping[str, str]) -> Column:
    """Shares keep their first spelling, so that two which are merged are added, not repeats."""

    def respelled(member: Column) -> Column:
        spelled = F.concat(member["attribute"], F.lit(_JOINER), member["group"])
        pair = F.split(_replaced(spelled, final), _JOINER)
        return F.struct(
            F.get(pair, 0).alias("attribute"),
            F.get(pair, 1).alias("group"),
            member["weight"].alias("weight"),
            F.when(member["weight"] < 1, member["group"]).alias("spelled"),
        )

    return F.filter(F.transform("memberships", respelled), lambda m: m["group"].isNotNull())


def ranks_from_one(rows: DataFrame, found: pd.DataFrame) -> DataFrame:
    """A recommender whose log has a rank of 0 counts from 0."""
    from_zero = found.loc[found["first_rank"] == 0, "named"].tolist()
    if not from_zero:
        return rows
    return rows.withColumn(
        "rank", F.col("rank") + F.col("recommender").isin(from_zero).cast("long")
    )
