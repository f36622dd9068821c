"""An audit is one function that measures some metrics, so that they share its scans."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

import pandas as pd
import pyarrow as pa

from fairness.runtime.settings import Capacity, Section
from fairness.runtime.table import Row
from fairness.stats.ledger import Ledger
from fairness.stats.measurement import Measurement
from fairness.stats.metric import Metric

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

    from fairness.features.geography.atlas import Atlas
    from fairness.features.geography.fence import Fence
    from fairness.features.groups.members import Groups
    from fairness.ingest.inputs.settings import Input
    from fairness.runtime.engine.driver import Keep
    from fairness.stats.subgroups.search import Search

PrivateTables = dict[str, "DataFrame | pa.Table"]
"""Tables that name users, by the folder that they are stored in."""


@dataclass(frozen=True)
class Sampling:
    """How a comparison is weighed against chance, and from how many users on."""

    seed: int = 0
    replicates: int = 999
    emd_replicates: int = 9
    min_users: int = 10
    weigh_users_alike: bool = False
    reference_groups: Mapping[str, str] = field(default_factory=dict)
    """By attribute: the group that impact ratios are against, if not the highest."""
    unlabelled: str | None = None
    """The group of those who have no other, if the config makes one."""
    ledger: Ledger = field(default_factory=Ledger)
    search: Search | None = None
    """For the worst-off subgroup."""


@dataclass(frozen=True)
class AuditData:
    tables: Mapping[str, DataFrame]
    """Each input's checked rows, by its name."""
    groups: Groups
    history: DataFrame | None
    """user, time, day, lat, lon, venue, count: check-ins, photos, and cells that trips enter."""
    trips: DataFrame | None
    sampling: Sampling
    min_cell_users: int
    capacity: Capacity
    keep: Keep
    atlas: Atlas
    fences: Mapping[str, Fence]
    """By campaign."""
    limit_of: Callable[[str, str], float | None]
    """A metric's limit for one system. It is for proposing repairs: judging comes later."""
    zone: str = "UTC"
    with_losses: Mapping[str, DataFrame] = field(default_factory=dict)
    """Each input that has lost rows: those that count, each kept or `is_lost`."""
    with_stray_venues: Collection[str] = ()
    """The inputs that name a venue which the catalogue lacks."""
    specs: Mapping[str, Input] = field(default_factory=dict)
    """Each input's section of the config."""


@dataclass
class AuditResult:
    measurements: list[Measurement] = field(default_factory=list)
    details: dict[str, pd.DataFrame | list[Row]] = field(default_factory=dict)
    """Tables by name, for disclosure to share or not. Several audits may add to a list."""
    private: PrivateTables = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    sources: dict[str, Any] = field(default_factory=dict)
    """For a table of people's outcomes, the exact data from which disclosure makes it."""

    def extend(self, other: AuditResult) -> None:
        self.measurements += other.measurements
        for name, rows in other.details.items():
            if isinstance(rows, list):
                self.details.setdefault(name, []).extend(rows)
            else:
                self.details[name] = rows
        self.warnings += other.warnings
        self.sources |= other.sources
        self.private |= other.private


@dataclass(frozen=True)
class Audit:
    metrics: tuple[Metric, ...]
    measure: Callable[..., AuditResult] | str
    """Takes `AuditData`, and then `section`. As an import path, it loads only when it runs."""
    section: str | None = None
    """The section of the config that turns it on. Without one, its metrics' inputs do."""
    job: str | None = None
    """The job of one audit that runs it, if not that of its section."""
    also_takes: tuple[str, ...] = ()
    """Further sections, which may be None."""

    def belongs_to(self, job: str) -> bool:
        return (self.job or self.section) in (None, job)

    def run(self, data: AuditData, *settings: Section | None) -> AuditResult:
        measure = resolve_name(self.measure) if isinstance(self.measure, str) else self.measure
        return measure(data, *settings)
