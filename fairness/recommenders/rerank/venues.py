"""The repair of exposure: kinds of venue stand where classes do, and check-ins are the target."""

from collections.abc import Iterator
from dataclasses import dataclass

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from fairness.features.groups.members import too_small
from fairness.recommenders.cube import Cube, build_cube, null_text
from fairness.recommenders.exposure.metrics import EXPOSURE_RATIO
from fairness.recommenders.exposure.sums import kinds_frame, venue_kinds
from fairness.recommenders.settings import Criterion, Rerank
from fairness.runtime.engine.driver import collect, has_rows
from fairness.runtime.errors import ConfigError
from fairness.runtime.names import fold_text
from fairness.runtime.table import Row, records
from fairness.stats.audit import AuditData

AS_VISITED = Criterion(name=EXPOSURE_RATIO.name, of=("class",), target="history")

_NO_KIND = ""


@dataclass(frozen=True)
class KindsOfVenue:
    attribute: str
    kinds: DataFrame
    """venue, site"""

    @classmethod
    def named(cls, attribute: str | None, data: AuditData) -> "KindsOfVenue":
        checkins = data.tables.get("checkins")
        needed = "venues" in data.tables and "recommendations" in data.tables
        if not (needed and checkins and has_rows(checkins.dropna(subset="venue"))):
            raise ConfigError(
                "recommenders.rerank: a repair of exposure_ratio needs [inputs.recommendations], "
                "[inputs.venues], and [inputs.checkins] that name a venue."
            )
        venues = collect(data.tables["venues"], "venues", data.capacity).set_index("venue")
        kinds = venue_kinds(data, venues)
        known = sorted(set(kinds["attribute"]))
        declared = sorted(set(kinds.loc[kinds["is_declared"], "attribute"]))
        fitting = (
            [n for n in known if fold_text(n) == fold_text(attribute)] if attribute else declared
        )
        if len(fitting) != 1:
            choices = (
                ", ".join(map(repr, known)) or "none; list some under inputs.venues.attributes"
            )
            raise ConfigError(
                "recommenders.rerank.attribute: a repair of exposure_ratio is for one attribute "
                f"of the venues. Name one of theirs: {choices}."
            )
        own = kinds[kinds["attribute"] == fitting[0]].groupby("venue")["kind"].min()
        return cls(fitting[0], kinds_frame(own.reset_index(name="site"), checkins))

    def of(self, rows: DataFrame) -> DataFrame:
        """Sets `site`, as `Sites.of` does."""
        return rows.drop("site").join(self.kinds, "venue", how="left").fillna({"site": _NO_KIND})

    def cube(self, data: AuditData) -> Cube:
        """Of the check-ins alone."""
        sites = self.kinds.select(F.explode(F.array("site", F.lit(_NO_KIND))).alias("site"))
        classes = sites.distinct().withColumns({"class": F.col("site"), "weight": F.lit(1.0)})
        by_kind = self.of(data.tables["checkins"]).groupBy("user", "site")
        visits = by_kind.agg(F.sum("count").cast("double").alias("weight")).withColumns(
            {
                "recommender": null_text(),
                "steps": F.lit(None).cast("long"),
                "location": F.col("site"),
            }
        )
        return build_cube(visits, None, None, classes, data.keep, data.sampling.weigh_users_alike)

    def ratios(self, contributed: DataFrame, settings: Rerank, data: AuditData) -> Iterator[Row]:
        """`tables.RERANK_COST`: each kind's exposure_ratio at each strength."""
        rows = collect(contributed.where(F.col("place") != _NO_KIND), "kinds", data.capacity)
        rows["value"] = rows["probe"] / rows["target"].where(rows["target"] > 0)
        rows = rows.sort_values("steps").fillna({"target_people": 0})
        before = rows.groupby(["recommender", "place"])["value"].transform("first")
        rows["change"] = (rows["value"] - before).where(rows["steps"] > 0)
        for row in records(rows):
            small = too_small(row["target_people"], data.sampling.min_users, " checked in there")
            told = {"reason": small} if small else {name: row[name] for name in ("value", "change")}
            yield told | {
                "recommender": row["recommender"],
                "metric": EXPOSURE_RATIO.name,
                "attribute": self.attribute,
                "group": row["place"],
                "strength": settings.strengths[row["steps"]],
            }
