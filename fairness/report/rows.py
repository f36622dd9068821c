"""The rows of a run's tables, typed. Each kind declares only the columns that the report reads."""

import hashlib
from collections.abc import Iterable
from functools import cached_property
from typing import Any, ClassVar, Self, get_type_hints

import pandas as pd

from fairness import tables
from fairness.results.shareable import Results
from fairness.runtime.table import Table, records
from fairness.stats.causes import Cause, Note
from fairness.stats.metric import Metric, Owner

# The part of a measurement's key that says what was compared. The rest says how.
SUBJECT = ["metric", "recommender", "attribute", "group", "topic", "campaign"]


class Key:
    """Whom and what a row is about. What does not apply is None."""

    table: ClassVar[Table]
    metric: Metric
    recommender: str | None = None
    attribute: str | None = None
    group: str | None = None
    topic: str | None = None
    digits: float | None = None
    k: float | None = None
    campaign: str | None = None
    steps: int | None = None
    epsilon: float | None = None
    distance: str | None = None
    group_source: str | None = None
    owner: Owner | None = None
    """From `selecting.compared`."""
    place_name: str | None = None
    """From `findings.comparisons`."""

    def __init__(self, **cells: Any) -> None:
        vars(self).update(cells)

    @classmethod
    def read(cls, results: Results, frame: pd.DataFrame) -> list[Self]:
        """A metric's name becomes its declaration."""
        frame = frame.rename(columns={"class": "class_"})
        frame = frame[frame.columns.intersection(list(get_type_hints(cls)))]
        if "metric" in frame:
            frame = frame.assign(metric=frame["metric"].map(results.metrics.get))
        return [cls(**cells) for cells in records(frame)]

    def cells(self, columns: Iterable[str] = tables.KEY) -> dict[str, Any]:
        """As they are stored, to find other rows by."""
        return {c: self.metric.name if c == "metric" else getattr(self, c) for c in columns}

    @property
    def is_offer(self) -> bool:
        """A scan of an outcome has that as its topic."""
        is_scan = self.campaign is not None and self.topic is not None
        return is_scan or (hasattr(self, "metric") and "offers" in self.metric.inputs)

    @cached_property
    def anchor(self) -> str:
        """What a link to a comparison ends in. It is the same on every night."""
        subject = repr(list(self.cells(SUBJECT).values())).encode()
        return f"f-{hashlib.sha256(subject).hexdigest()[:10]}"


class MeasurementRow(Key):
    table = tables.MEASUREMENTS
    value: float | None
    method: str | None
    low: float | None
    high: float | None
    users: int | None
    baseline: float | None
    ci_low: float | None
    ci_high: float | None
    limit: float | None
    reason: str | None
    direction: str | None
    notes: tuple[Note, ...]

    def has(self, cause: Cause) -> bool:
        return any(note.cause is cause for note in self.notes)


class ValuedRow(MeasurementRow):
    value: float


class DriftRow(Key):
    table = tables.DRIFT
    value: float | None
    previous: float | None
    verdict: str | None
    previous_verdict: str | None
    p_change: float | None
    status: str | None


class UnlabelledRow(Key):
    table = tables.UNLABELLED
    users: int
    unlabelled: int


class LossRow(Key):
    table = tables.LOSSES
    what: str
    system: str | None
    lost: float
    hidden: float
    excess: float


class FunnelRow(Key):
    table = tables.FUNNEL
    position: int
    step: str
    fixes: int | None
    trips: int | None
    users: int | None


class PlaceRow(Key):
    table = tables.PLACES
    location: str
    name: str | None
    lat: float | None
    lon: float | None


class PlaceVenueRow(Key):
    table = tables.PLACE_VENUES
    name: str | None


class BlurRow(Key):
    table = tables.BLUR
    margin: float
    heavy_probe: float
    heavy_target: float


class KindShareRow(Key):
    table = tables.KIND_SHARES
    by: str
    kind: str
    places: int
    probe: float
    target: float
    margin: float


class CurveRow(Key):
    table = tables.RERANK_CURVE
    strength: float
    kl: float | None
    worst_kl: float
    worst_excess: float | None
    worst_high: float | None
    score_kept: float
    chosen: bool
    reason: str | None
    held_out: str | None


class ScoreRow(Key):
    table = tables.RERANK_SCORES
    score_kept: float


class CostRow(Key):
    table = tables.RERANK_COST
    value: float
    change: float | None
    low: float | None
    high: float | None

    @property
    def before(self) -> float | None:
        return None if self.change is None else self.value - self.change


class FenceRow(Key):
    table = tables.FENCES
    market: float
    audience: float
    lowest_ratio: float | None
    limit: float | None
    inside_elsewhere: float
    proposed_audience: float | None
    proposed_ratio: float | None
    residents_added: float | None
    residents_dropped: float | None
    reason: str | None
    outline: bytes | None
    market_outline: bytes | None
    proposed_outline: bytes | None


class PortfolioRow(Key):
    table = tables.PORTFOLIO
    advertiser: str | None
    market_name: str | None
    fence: str
    delivery: str
    audience: float | None
    impressions: float | None
    spend: float | None
    currency: str | None


class AudienceRow(Key):
    table = tables.AUDIENCES
    basis: str
    eligible: int | None
    on_the_edge: int | None
    served_outside: int | None


class AreaRow(Key):
    table = tables.AREAS
    area: str | None
    name: str | None


class NeighbourhoodRow(Key):
    table = tables.FENCE_NEIGHBOURHOODS
    neighbourhood: str | None
    area: str | None
    is_left_out: bool
    neighbourhoods: int
    areas: int
    residents: float
    group_residents: float


class RegionRow(AreaRow):
    table = tables.SCAN_REGIONS
    lat: float
    lon: float
    radius_m: float | None
    users: int | None
    rows: int | None
    rate: float
    rate_outside: float
    p_value: float


class SubgroupRow(Key):
    table = tables.SUBGROUPS
    search: str
    searched: str
    missed: float | None
    own: float
    rest: float
    size: int


class UnshownRow(AreaRow):
    table = tables.UNSHOWN
    location: str | None
    visitors: int
