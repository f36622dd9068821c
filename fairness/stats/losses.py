"""Enters in the ledger what fell out of the inputs, and counts such rows for the audits."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import replace

import pandas as pd
import pyarrow as pa
from pyspark.sql import DataFrame

from fairness.ingest.inputs import BY_NAME, HISTORY_INPUTS
from fairness.ingest.inputs.kind import ANY_HISTORY
from fairness.ingest.inputs.rows import optional
from fairness.runtime.engine import functions as F
from fairness.runtime.engine.driver import collect_large, has_rows
from fairness.runtime.settings import Capacity
from fairness.runtime.user_keys import by_key, user_key
from fairness.stats.audit import AuditData
from fairness.stats.ledger import Loss
from fairness.stats.metric import Metric

_LOST_HOMES = "homes that have no place"


def enter_rows(
    data: AuditData, what: str, affects: Callable[[Metric], bool], rows: DataFrame
) -> None:
    """`rows` has `user`, `is_lost`, and perhaps a `recommender` or a `campaign`."""
    if not has_rows(rows.where("is_lost")):
        return
    for loss in losses_in(rows, what, affects, data.capacity):
        data.sampling.ledger.enter(loss)


def losses_in(
    rows: DataFrame,
    what: str,
    affects: Callable[[Metric], bool],
    capacity: Capacity,
    by: str = "user",
) -> Iterator[Loss]:
    """One for each system."""
    owner = next((name for name in ("recommender", "campaign") if name in rows.columns), "")
    count = F.coalesce(*(optional(rows, name, "double") for name in ("count", "rows")), F.lit(1.0))
    summed = rows.groupBy(
        optional(rows, owner, "string").alias("system"), user_key() if by == "user" else by
    ).agg(F.sum(count).alias("rows"), F.sum(count * F.col("is_lost").cast("double")).alias("lost"))
    table = collect_large(summed, what, capacity).to_pandas(
        types_mapper={pa.int64(): pd.Int64Dtype()}.get
    )

    def sums(own: pd.DataFrame) -> pd.DataFrame:
        return own.groupby(by, dropna=False)[["rows", "lost"]].sum()

    for system, own in table.groupby("system"):
        yield Loss(what, affects, sums(own), systems=[system])
    # A row that names no system may be any system's.
    yield Loss(what, affects, sums(table.assign(lost=table["lost"] * table["system"].isna())))


def enter_set_aside(data: AuditData) -> None:
    groups, ledger = data.groups, data.sampling.ledger
    # An input that gives users their groups loses, with a row, all sign of whose it was.
    gives = {
        "groups": [name for name in groups.attributes if name not in groups.inferred],
        "profiles": [name for name in groups.inferred if name not in _from_homes(data)],
        "homes": _from_homes(data),
    }
    for name, rows in data.with_losses.items():
        if name in BY_NAME and not BY_NAME[name].column("user").required:
            continue  # Its rows have groups of their own, by which its audit counts them.
        affects = reads(name, ANY_HISTORY if name in HISTORY_INPUTS else name)
        for loss in losses_in(rows, f"rows set aside from {name}", affects, data.capacity):
            if name in gives:
                ledger.enter(replace(loss, affects=lambda _: True, hides=gives[name]))
            elif name == "recommendations" and "outcomes" in data.tables:
                ledger.enter(
                    replace(
                        loss,
                        affects=lambda metric: _reads_lists(metric) and not _is_of_hits(metric),
                    )
                )
                ledger.enter(_of_whole_lists(loss))
            else:
                ledger.enter(loss)


def _of_whole_lists(loss: Loss) -> Loss:
    """One lost row can turn a list from a hit to a miss."""
    lost, rows = loss.by_user["lost"], loss.by_user["rows"]
    by_user = loss.by_user.assign(lost=rows.where((lost > 0) & lost.index.notna(), lost))
    return replace(loss, what="lists with a row set aside", affects=_is_of_hits, by_user=by_user)


def reads(*inputs: str) -> Callable[[Metric], bool]:
    return lambda metric: not {*metric.inputs, *metric.also_reads}.isdisjoint(inputs)


_reads_lists, _is_of_hits = reads("recommendations"), reads("outcomes")


def _from_homes(data: AuditData) -> list[str]:
    census = data.atlas.census
    return [name for name in census.counts if name in data.groups.inferred] if census else []


def enter_homes_behind_groups(data: AuditData) -> None:
    """A user whose home is lost has no group from the census, so nothing shows which it was."""
    atlas = data.atlas
    if atlas.census and atlas.homes is not None and _from_homes(data):
        is_lost = ~(atlas.homes["area"].map(atlas.census.residents) > 0) & ~atlas.is_off_the_map
        by_user = pd.DataFrame({"rows": 1, "lost": is_lost.astype(int)})
        loss = Loss(_LOST_HOMES, lambda _: True, by_user, hides=_from_homes(data))
        data.sampling.ledger.enter(loss)


def enter_homes(
    data: AuditData, affects: Callable[[Metric], bool], systems: Collection[str]
) -> None:
    """For metrics that leave out a user whose home is lost, or who has a group and no home."""
    atlas = data.atlas
    if systems and atlas.homes is not None:
        is_placed = atlas.homes["area"].isin(atlas.known_areas) | atlas.known_areas.empty
        is_kept = by_key(is_placed | atlas.is_off_the_map)
        users = is_kept.index.union(data.groups.labelled)
        is_kept = is_kept.reindex(users, fill_value=False)
        by_user = pd.DataFrame({"rows": 1, "lost": 1 - is_kept}, users)
        data.sampling.ledger.enter(Loss(_LOST_HOMES, affects, by_user, systems))


def with_unlisted(rows: DataFrame, listed: DataFrame) -> DataFrame:
    """Adds `is_lost`, for a venue that is not `listed`."""
    known = listed.select("venue").distinct().withColumn("is_listed", F.lit(True))
    is_lost = F.col("venue").isNotNull() & F.col("is_listed").isNull()
    return rows.join(known, "venue", how="left").withColumn("is_lost", is_lost)
