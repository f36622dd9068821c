"""Declared, inferred and crossed groups in one table, in Spark and on the driver."""

from collections.abc import Callable, Collection, Mapping, Sequence
from functools import partial
from itertools import chain

import pandas as pd
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from fairness.features.geography.atlas import Atlas
from fairness.features.groups.labels import gender_from_names, group_from_photos
from fairness.features.groups.members import CROSS, Groups
from fairness.features.groups.settings import Labels
from fairness.ingest.inputs.groups import GroupsInput
from fairness.runtime.engine.driver import Keep, collect, collect_large, frame_of
from fairness.runtime.engine.frames import in_pairs, stacked
from fairness.runtime.errors import CapacityError, ConfigError, InputError
from fairness.runtime.names import fold_text
from fairness.runtime.settings import Capacity
from fairness.runtime.user_keys import user_key

_MEMBERSHIP = ["user", "attribute", "group", "weight"]


def gather_groups(
    tables: Mapping[str, DataFrame],
    rules: Labels,
    declared: GroupsInput,
    everyone: list[DataFrame],
    keep: Keep,
    capacity: Capacity,
    holds_ids: Callable[[str, Collection[str]], bool],
    atlas: Atlas,
) -> Groups:
    """`everyone` holds the tables whose users `rules.unlabelled` gives a group.

    An attribute whose groups are user ids is left out, unless the config asks for it.
    """
    parts = {"inputs.groups": tables["groups"]} if "groups" in tables else {}
    if rules.names:
        parts["labels.names"] = gender_from_names(tables["profiles"], tables["births"], rules.names)
    if rules.photos:
        parts["labels.photos"] = group_from_photos(tables["photos"], rules.photos)
    by_home = _from_census(atlas, tables, capacity)
    if len(by_home):
        spark = tables["census"].sparkSession
        parts["inputs.census"] = frame_of(
            spark, pa.Table.from_pandas(by_home, preserve_index=False)
        )
    areas = None if atlas.homes is None else atlas.homes["area"]
    if not parts:
        return Groups(pd.DataFrame(columns=_MEMBERSHIP), home_areas=areas)

    memberships = keep(
        stacked(part.withColumn("origin", F.lit(name)) for name, part in parts.items())
    )
    table = _by_key(memberships, capacity)
    asked = {fold_text(name) for name in chain(declared.extra_columns, *declared.intersections)}
    unasked = table[table["origin"] == "inputs.groups"].groupby("attribute")["group"].unique()
    of_ids = [
        a for a, names in unasked.items() if fold_text(a) not in asked and holds_ids(a, list(names))
    ]
    table = table[~table["attribute"].isin(of_ids)]
    if of_ids and table.empty:
        raise InputError("groups: it has only user ids, and no column of groups. Check `columns`.")
    memberships = memberships.where(~F.col("attribute").isin(of_ids)).select(_MEMBERSHIP)
    for attribute, origins in table.groupby("attribute")["origin"].unique().items():
        if len(origins) > 1:
            raise ConfigError(
                f"{' and '.join(sorted(origins))} both give the attribute {attribute!r}. Set "
                "another `attribute` under [labels], or give declared groups as labels.reference."
            )

    labelled = table["user"]
    known = partial(Groups(table).known, setting="inputs.groups.intersections")
    crossed = sorted({tuple(map(known, names)) for names in declared.intersections})
    extra = [intersect(memberships, names) for names in crossed if len(names) > 1]
    if rules.unlabelled:
        if rules.unlabelled in set(table["group"]):
            raise ConfigError(
                f"labels.unlabelled: {rules.unlabelled!r} is a group already. Choose another name."
            )
        extra.append(_without_a_group(memberships, everyone, rules.unlabelled))
    if extra:
        added = keep(stacked(extra))
        memberships = memberships.unionByName(added)
        table = pd.concat([table, _by_key(added, capacity)])
    for attribute, count in table.groupby("attribute")["group"].nunique().items():
        if count > capacity.max_groups:
            raise CapacityError(f"groups of {attribute}", "max_groups", capacity.max_groups)
    inferred = {rule.attribute for rule in (rules.names, rules.photos) if rule}
    inferred |= set(by_home["attribute"])
    reference = None
    if "reference" in tables:
        reference = Groups(collect(tables["reference"], "the reference labels", capacity))
    are_mixtures = declared.weights == "mixture"
    certain = atlas.census.banded if atlas.census else ()
    return Groups(table, memberships, inferred, reference, are_mixtures, certain, labelled, areas)


def _by_key(memberships: DataFrame, capacity: Capacity) -> pd.DataFrame:
    rows = memberships.withColumn("user", user_key())
    return collect_large(rows, "group memberships", capacity).to_pandas()


def _from_census(atlas: Atlas, tables: Mapping[str, DataFrame], capacity: Capacity) -> pd.DataFrame:
    """An attribute that users have declared needs no guess from their homes."""
    if atlas.census is None or atlas.homes is None:
        return pd.DataFrame(columns=_MEMBERSHIP)
    rows = atlas.memberships()[_MEMBERSHIP]
    if "groups" not in tables:
        return rows
    declared = collect(tables["groups"].select("attribute").distinct(), "attributes", capacity)
    taken = set(declared["attribute"].map(fold_text))
    return rows[
        rows["attribute"].isin([a for a in atlas.census.counts if fold_text(a) not in taken])
    ]


def _without_a_group(memberships: DataFrame, tables: list[DataFrame], name: str) -> DataFrame:
    users = stacked(table.select("user") for table in tables).dropna().distinct()
    pairs = users.crossJoin(memberships.select("attribute").distinct())
    lacking = pairs.join(memberships, ["user", "attribute"], how="anti")
    return lacking.withColumns({"group": F.lit(name), "weight": F.lit(1.0)})


def intersect(memberships: DataFrame, attributes: Sequence[str]) -> DataFrame:
    """One attribute from several, for users who have them all. Soft weights multiply."""

    def crossed(one: DataFrame, other: DataFrame) -> DataFrame:
        other = other.select("user", *(F.col(c).alias(f"other_{c}") for c in _MEMBERSHIP[1:]))
        return one.join(other, "user", how="inner").select(
            "user",
            *(F.concat_ws(CROSS, c, f"other_{c}").alias(c) for c in ("attribute", "group")),
            (F.col("weight") * F.col("other_weight")).alias("weight"),
        )

    return in_pairs(crossed, [memberships.where(F.col("attribute") == a) for a in attributes])
