"""The whole config, and the sections that apply to every audit."""

import datetime as dt
import os
import re
from collections.abc import Mapping
from typing import Annotated, Literal, Self
from zoneinfo import ZoneInfo

from pydantic import Field, PositiveFloat, PositiveInt, model_validator

from fairness.ads.scan.settings import Scan
from fairness.ads.settings import Ads
from fairness.features.geography.settings import HomeRules
from fairness.features.groups.settings import Labels
from fairness.features.mobility.settings import Trips
from fairness.features.places.box import BoundingBox
from fairness.ingest.inputs import Inputs
from fairness.metrics import audits, metrics_of_run
from fairness.offers.settings import Offers
from fairness.pipeline.config.report import Report
from fairness.recommenders.settings import Recommenders
from fairness.results.limits import FailOn
from fairness.runtime.settings import Capacity, Needs, PathOrUri, Privacy, Section, Zone
from fairness.stats.audit import Audit
from fairness.stats.metric import Metric
from fairness.stats.settings import EvidenceSettings, Limits

_WEB_URL = r"^https?://"
_LISTS = Needs("recommendations", "recommenders.study")


class Nights(Section):
    compare_with: dt.date | None = None
    breach_after: PositiveInt = 1
    accept_until: dt.date | None = None
    quiet_days: list[dt.date] = Field(default_factory=list)
    ended: dict[str, dt.date] = Field(default_factory=dict)
    retention_days: PositiveInt | None = None


class Webhook(Section):
    url: str | None = Field(default=None, pattern=_WEB_URL)
    url_env: str | None = Field(default=None, pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")
    format: Literal["json", "slack", "teams", "google_chat"] = "json"
    timeout_seconds: PositiveFloat = 10

    @model_validator(mode="after")
    def _has_one_address(self) -> Self:
        if (self.url is None) == (self.url_env is None):
            raise ValueError("give either `url`, or `url_env`, the name of a variable that has it")
        return self

    @property
    def address(self) -> str | None:
        """None if the variable holds no URL."""
        url = self.url or os.environ.get(str(self.url_env), "").strip()
        return url if re.match(_WEB_URL, url) else None


class Config(Section):
    date: dt.date | None = None
    window_days: PositiveInt | None = None
    zone: Zone = "UTC"
    seed: int = 0
    output: PathOrUri = Field(default="placefair-output", validate_default=True)
    fail_on: FailOn = Field(default=["breach", "incomplete", "gate"])
    area: BoundingBox | None = None
    inputs: Inputs = Inputs()
    labels: Labels = Labels()
    homes: HomeRules = HomeRules()
    trips: Trips = Trips()
    recommenders: Annotated[Recommenders | None, _LISTS] = None
    ads: Ads | None = None
    offers: Offers | None = None
    scan: Annotated[Scan | None, Needs("deliveries", "offers")] = None
    evidence: EvidenceSettings = EvidenceSettings()
    limits: Limits = Field(default_factory=dict)
    privacy: Privacy = Privacy()
    capacity: Capacity = Capacity()
    nights: Nights = Nights()
    report: Report = Report()
    webhook: Webhook | None = None

    @property
    def own_criteria(self) -> list[str]:
        return [each.name for each in self.recommenders.criteria] if self.recommenders else []

    @property
    def metrics(self) -> Mapping[str, Metric]:
        return metrics_of_run(self.model_dump(include={"recommenders", "offers"}))

    @property
    def audits(self) -> list[Audit]:
        """Those that are turned on."""
        given = self.inputs.named().keys()
        return [
            audit
            for audit in audits(self.own_criteria, self.offers)
            if audit.section is None or getattr(self, audit.section)
            if any(given >= set(metric.inputs) for metric in audit.metrics)
        ]

    @property
    def infers_homes(self) -> bool:
        return self.homes.applies_to(self.inputs.named().keys())

    @property
    def today(self) -> dt.date:
        return dt.datetime.now(ZoneInfo(self.zone)).date()

    @property
    def last_day(self) -> dt.date:
        """`date`, or else the last day that is over."""
        return self.date or self.today - dt.timedelta(days=1)

    def dated(self) -> Self:
        """With `date` fixed, so that a run that passes midnight audits one day."""
        return self.model_copy(update={"date": self.last_day})

    @property
    def first_day(self) -> dt.date | None:
        """Where the window of logs and deliveries starts."""
        if self.date is None or self.window_days is None:
            return None
        return self.date - dt.timedelta(days=self.window_days - 1)
