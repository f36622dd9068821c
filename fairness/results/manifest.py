"""`manifest.json`: written last, so its presence marks a run as finished."""

import datetime as dt
from collections.abc import Callable, Mapping
from typing import Any
from zoneinfo import ZoneInfo

from pydantic import BaseModel, Field

from fairness.ingest.checking.row_counts import RowCounts
from fairness.ingest.checksums import InputFiles
from fairness.ingest.completeness.records import Inventory, Shortfall
from fairness.metrics import metrics_of_run
from fairness.recommenders.metrics import OUTSIDE_SUPPORT
from fairness.stats.metric import Metric

FORMAT_VERSION = 5
OTHER_METRICS = "*"  # In a manifest, it stands for every metric that is not listed.


class ComparedNight(BaseModel):
    """The night that drift is measured against, or the reason that there is none."""

    date: dt.date | None = None
    reason: str | None = None
    missed_nights: list[dt.date] = Field(default_factory=list)
    untested: int = 0
    """That night's concealed values whose exact rows were gone, so that no change was tested."""


class Manifest(BaseModel):
    format_version: int = FORMAT_VERSION
    run_id: str
    date: dt.date
    finished: dt.datetime = Field(default_factory=lambda: dt.datetime.now(dt.UTC))
    seed: int
    config: dict[str, Any]
    versions: dict[str, str]
    definitions: dict[str, str]
    rows: dict[str, RowCounts]
    files: dict[str, InputFiles] = Field(default_factory=dict)
    comparison: ComparedNight = ComparedNight()
    warnings: list[str] = Field(default_factory=list)
    limit_warnings: list[str] = Field(default_factory=list)
    """Those of `warnings` that judging gave, and that go with other limits."""
    incomplete: list[Shortfall] = Field(default_factory=list)
    inventory: Inventory | None = None

    @property
    def metrics(self) -> Mapping[str, Metric]:
        offers = self.inventory and self.inventory.inputs.get("offers")
        return metrics_of_run(self.config, bool(offers and offers.users))

    @property
    def is_dated_ahead(self) -> bool:
        """Whether it ran before its date had come."""
        return self.date > self.finished.astimezone(ZoneInfo(self.config.get("zone", "UTC"))).date()

    def with_limit_warnings(self, warnings: list[str]) -> "Manifest":
        """In place of those that it has."""
        others = [each for each in self.warnings if each not in self.limit_warnings]
        return self.model_copy(update={"warnings": warnings + others, "limit_warnings": warnings})

    def renamed(
        self, name_of: Callable[[str, str | None], str], text_of: Callable[[str], str]
    ) -> "Manifest":
        """With other names in what it says of the inputs.

        `name_of` takes a group with its attribute, an attribute with "", and a system with None.
        """
        incomplete = [
            each.model_copy(
                update={
                    "cause": text_of(each.cause),
                    "setting": each.setting and text_of(each.setting),
                    "systems": [name_of(system, None) for system in each.systems],
                    "attribute": each.attribute and name_of(each.attribute, ""),
                }
            )
            for each in self.incomplete
        ]
        if inventory := self.inventory:
            labelled = {name_of(name, ""): n for name, n in inventory.labelled_users.items()}
            sizes = {
                name_of(attribute, ""): {name_of(group, attribute): n for group, n in own.items()}
                for attribute, own in inventory.group_sizes.items()
            }
            inventory = inventory.model_copy(
                update={"labelled_users": labelled, "group_sizes": sizes}
            )
        return self.model_copy(update={"incomplete": incomplete, "inventory": inventory})

    def definition_of(self, metric: str) -> str:
        """Two values of a metric can be compared only if this is the same for both."""
        own = self.definitions.get(metric.removesuffix(OUTSIDE_SUPPORT))
        return own or self.definitions[OTHER_METRICS]
