"""Each slice's divergence as a measurement, with small and absent groups accounted for."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product

import pandas as pd
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from fairness.features.groups.members import Groups, too_small
from fairness.recommenders.cube import LOG, null_text
from fairness.recommenders.metrics import outside_support
from fairness.recommenders.settings import Criterion, ReferenceGroup
from fairness.runtime.head_count import head_count
from fairness.runtime.table import records
from fairness.stats.causes import Cause
from fairness.stats.measurement import Key, Measurement


@dataclass(frozen=True)
class SliceDivergence:
    """A row of `criteria.divergences`. One that is absent from a log has only its key."""

    metric: str
    recommender: str
    steps: int | None
    attribute: str | None
    slice: str | None
    value: float | None = None
    outside: float | None = None
    users: float = 0
    target_users: float = 0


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


def measure_slices(
    slices: pd.DataFrame,
    criteria: Sequence[Criterion],
    groups: Groups,
    min_group_users: int,
    min_cell_users: int,
) -> list[Measurement]:
    """From `criteria.divergences`: each value, and its mass outside the target."""
    rows = [SliceDivergence(**row) for row in records(slices)]
    logs = {(row.recommender, row.steps) for row in rows}
    found = []
    for criterion in criteria:
        metric, by_location = criterion.metric, criterion.given == "location"
        min_users = max(min_group_users, min_cell_users if by_location else 0)
        present = [row for row in rows if row.metric == criterion.name]
        for row in [*present, *_absent(criterion, present, logs, groups)]:
            whole = Key(row.recommender, row.steps, attribute=row.attribute)
            key = (
                replace(whole, group=row.slice)
                if criterion.given == "group"
                else replace(whole, place=row.slice)
            )
            measured = Measurement(metric, key, row.value, head_count(row.users))
            small = _why_too_small(criterion, row, min_users)
            if small and by_location:
                # A place that few people are shown may be a home, so it is not named.
                found.append(Measurement(metric, whole).withheld(f"{small} at some locations"))
            elif small:
                found.append(measured.withheld(small))
            elif row.value is None:
                source = "history" if criterion.target == "history" else "target"
                found.append(
                    measured.noting(Cause.NO_VALUE, f"the {source} has nothing for this slice")
                )
            else:
                found.append(
                    measured.noting(Cause.NO_EVIDENCE, _why_untestable(criterion, row, min_users))
                )
                found.append(replace(measured, metric=outside_support(metric), value=row.outside))
    return list(dict.fromkeys(found))


def judged_groups(criterion: Criterion, groups: Groups) -> dict[str, list[str]]:
    """By attribute. A reference group is only compared with."""
    if isinstance(reference := criterion.target, ReferenceGroup):
        attribute = str(reference.attribute)
        return {attribute: [name for name in groups.names(attribute) if name != reference.group]}
    return {attribute: groups.names(attribute) for attribute in groups.attributes}


def _absent(
    criterion: Criterion,
    present: list[SliceDivergence],
    logs: set[tuple[str, int | None]],
    groups: Groups,
) -> Iterator[SliceDivergence]:
    """A group that a recommender shows nothing must not vanish from the results."""
    judged = judged_groups(criterion, groups)
    attributes: Sequence[str | None] = list(judged) if criterion.user_axis == "group" else [None]
    seen = {(row.recommender, row.steps, row.attribute, row.slice) for row in present}
    with_slices = {key[:-1] for key in seen}
    for log, attribute in product(logs, attributes):
        if attribute is not None and criterion.given == "group":
            for name in judged[attribute]:
                if (*log, attribute, name) not in seen:
                    yield SliceDivergence(criterion.name, *log, attribute, name)
        elif (*log, attribute) not in with_slices:
            yield SliceDivergence(criterion.name, *log, attribute, None)


def _why_too_small(criterion: Criterion, row: SliceDivergence, min_users: int) -> str | None:
    where = " were shown a place with a class" if criterion.place_axis == "class" else ""
    if (criterion.given or not row.users) and (small := too_small(row.users, min_users, where)):
        return small
    if criterion.is_against_groups:
        return too_small(row.target_users, min_users, " to compare with")
    if row.value is not None and criterion.given == "group" and criterion.target == "history":
        return too_small(row.target_users, min_users, " in the history")
    return None


def _why_untestable(criterion: Criterion, row: SliceDivergence, min_users: int) -> str | None:
    if criterion.user_axis == "user":
        return "a criterion over single users has no users to resample"
    if too_small(row.users, min_users):
        return f"the log has fewer than {min_users} users"
    is_parity = (criterion.given, criterion.target) == ("group", "overall")
    if is_parity and not head_count(row.target_users - row.users):
        return "the log has nobody outside this group to compare it with"
    return None
