"""Each slice's divergence as a measurement, with small and absent groups accounted for."""

from collections.abc import Iterator, Sequence

import pandas as pd
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from fairness.groups.members import Groups, head_count, too_small
from fairness.metrics import OUTSIDE_SUPPORT
from fairness.recommenders.cube import LOG, null_text
from fairness.recommenders.settings import Criterion
from fairness.settings import Privacy
from fairness.tables import Row


def slice_column(criterion: Criterion) -> str:
    """The key column that names a slice: a group's is `group`, a class's or location's `topic`."""
    return "group" if criterion.given == "group" else "topic"


def mean_over_users(slices: DataFrame) -> DataFrame:
    """One row for a criterion whose slices are single users, over those who have a target."""
    return (
        slices.groupBy("metric", *LOG, "attribute")
        .agg(
            *(F.avg(name).alias(name) for name in ("value", "outside")),
            F.count("value").alias("users"),
        )
        .withColumns({"slice": null_text(), "target_users": F.col("users")})
    )


def divergence_rows(
    slices: pd.DataFrame, criteria: Sequence[Criterion], groups: Groups, privacy: Privacy
) -> list[Row]:
    """From `criteria.divergences`: a row for each value and one for its mass outside the target."""
    records = slices.astype(object).where(slices.notna(), None).to_dict("records")
    logs = {tuple(record[name] for name in LOG) for record in records}
    rows, unnamed = [], {}
    for criterion in criteria:
        min_users = privacy.min_group_users
        if criterion.given == "location":
            min_users = max(min_users, privacy.min_cell_users)
        found = [record for record in records if record["metric"] == criterion.name]
        for record in [*found, *_absent(criterion, found, logs, groups)]:
            key = {name: record[name] for name in ("metric", *LOG, "attribute")}
            key |= {slice_column(criterion): record["slice"], "users": head_count(record["users"])}
            if withheld := _withheld(criterion, record, min_users):
                if criterion.given == "location" and withheld.get("verdict"):
                    # A place that few people are shown may be a home, so it is not named.
                    key |= {"topic": None, "users": None}
                    withheld["reason"] += " at some locations"
                    unnamed[tuple(key.values())] = key | withheld
                else:
                    rows.append(key | withheld)
                continue
            outside = {"metric": criterion.name + OUTSIDE_SUPPORT, "value": record["outside"]}
            untestable = _why_untestable(criterion, record, min_users)
            rows.append(key | {"value": record["value"], "method": "exact", "reason": untestable})
            rows.append(key | outside | {"method": "exact"})
    return [*rows, *unnamed.values()]


def _absent(
    criterion: Criterion, found: list[Row], logs: set[tuple[object, ...]], groups: Groups
) -> Iterator[Row]:
    """A group that a recommender shows nothing must not vanish from the results."""
    attributes: list[str | None] = (
        [*groups.attributes] if criterion.user_axis == "group" else [None]
    )
    seen = {tuple(record[name] for name in (*LOG, "attribute", "slice")) for record in found}
    with_slices = {key[:-1] for key in seen}
    for log in logs:
        for attribute in attributes:
            key = {"metric": criterion.name, **dict(zip(LOG, log, strict=True))}
            key |= {"attribute": attribute, "users": 0}
            if attribute is not None and criterion.given == "group":
                names = groups.names(attribute)
                yield from (key | {"slice": n} for n in names if (*log, attribute, n) not in seen)
            elif (*log, attribute) not in with_slices:
                yield key | {"slice": None}


def _withheld(criterion: Criterion, record: Row, min_users: int) -> Row | None:
    where = " were shown a place with a class" if criterion.place_axis == "class" else ""
    if (criterion.given or not record["users"]) and (
        small := too_small(record["users"], min_users, where)
    ):
        return small
    if record["value"] is None:
        source = "history" if criterion.target == "history" else "target"
        return {"value": None, "reason": f"the {source} has nothing for this slice"}
    if criterion.given == "group" and criterion.target == "history":
        return too_small(record["target_users"], min_users, " in the history")
    return None


def _why_untestable(criterion: Criterion, record: Row, min_users: int) -> str | None:
    if criterion.user_axis == "user":
        return "no evidence: a criterion over single users has no users to resample"
    if too_small(record["users"], min_users):
        return f"no evidence: the log has fewer than {min_users} users"
    is_parity = (criterion.given, criterion.target) == ("group", "overall")
    if is_parity and not head_count(record["target_users"] - record["users"]):
        return "no evidence: the log has nobody outside this group to compare it with"
    return None
