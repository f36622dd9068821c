"""Each campaign's outcomes by group, through the one estimator."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from fairness.ads.scan.settings import Scan
from fairness.features.groups.members import Members, Roster
from fairness.features.places.area_map import respelled_as
from fairness.ingest.inputs.offers import (
    BARE_NUMBERS,
    CONTROL,
    OUTCOME,
    UNNAMED,
    OffersInput,
    column_of,
)
from fairness.offers.groups import groups_of, require_groups, whole_of, with_one_spelling
from fairness.offers.metrics import OutcomeMetrics, offer_metrics, outcome_metrics
from fairness.offers.places import by_area, scanned
from fairness.offers.rows import OfferRows, offer_rows
from fairness.offers.settings import Offers, Outcome
from fairness.runtime.errors import ConfigError, InputError
from fairness.runtime.names import merge_spellings, name_key
from fairness.runtime.progress import progress
from fairness.stats.audit import AuditData, AuditResult, Sampling
from fairness.stats.controls import Controls
from fairness.stats.derived import by_group
from fairness.stats.ledger import Loss
from fairness.stats.means import Means
from fairness.stats.measurement import Key, Measurement, Population
from fairness.stats.metric import Metric
from fairness.tables import OFFER_AREAS

_FEW = 0.05
_RARE = 0.01  # Of the rows, at either end. They do not count toward what is plausible.


def measure(data: AuditData, offers: Offers, scan: Scan | None) -> AuditResult:
    progress.info("Auditing offers")
    spec = data.specs["offers"]
    assert isinstance(spec, OffersInput)
    rows = offer_rows(
        data, offers, spec, scan.digits if scan and scan.regions == "circles" else None
    )
    table = with_one_spelling(rows.table, spec, data)
    if rows.has_areas:
        table["area"] = respelled_as(data.atlas.known_areas, table["area"])
    require_groups(table, rows, spec, data)
    result, areas = AuditResult(warnings=list(_lacking_numbers(table, offers, rows))), []
    # A lost row that names no campaign may be any one's.
    unnamed = table[table["campaign"].isna()]
    for name, own in table.groupby("campaign"):
        if own["is_lost"].all():
            continue
        campaign = _Campaign(name, pd.concat([own, unnamed], ignore_index=True), rows, spec, data)
        if not (campaign.roster.each or scan):
            raise ConfigError(
                "offers: there are no groups to compare. List the file's columns of groups under "
                "`attributes`, or add [inputs.census], [inputs.groups] or [scan]."
            )
        campaign.enter_losses(offer_metrics(offers))
        result.warnings += campaign.unlabelled(offers.unit)
        for outcome, metrics in outcome_metrics(offers).items():
            means = campaign.means(outcome, offers.outcomes[outcome])
            result.measurements += campaign.compared(metrics, means)
            areas.append(by_area(name, outcome, campaign.table, means, campaign.roster, rows))
            if scan:
                key = Key(campaign=name, topic=outcome)
                result.extend(scanned(key, campaign.table, means, rows, scan, data))
    result.sources[OFFER_AREAS.name] = areas, data.sampling.min_users
    return result


def _lacking_numbers(table: pd.DataFrame, offers: Offers, rows: OfferRows) -> Iterator[str]:
    kept = table[~table["is_lost"]]
    columns = {header: column_of(name, OUTCOME) for name, header in offers.columns.items()}
    controls = {header: column_of(header, CONTROL) for header in offers.adjust_for}
    for header, column in (
        columns | {h: c for h, c in controls.items() if c in rows.numbers}
    ).items():
        if kept[column].isna().all():
            raise InputError(f"offers: no row has a number under {header!r}. {BARE_NUMBERS}")
        if lacking := round(kept.loc[kept[column].isna(), "count"].sum()):
            yield (
                f"offers: {lacking:,} rows have no number under {header!r}, and are set aside "
                "from what rests on it."
            )


@dataclass(frozen=True)
class _Campaign:
    name: str
    table: pd.DataFrame
    rows: OfferRows
    spec: OffersInput
    data: AuditData

    @cached_property
    def _whole(self) -> Members:
        return whole_of(self.table, self.rows)

    @cached_property
    def _groups(self) -> list[tuple[Members, str]]:
        return list(groups_of(self.table, self.rows, self._whole, self.spec, self.data))

    @cached_property
    def roster(self) -> Roster:
        return Roster(self.table.index, [members for members, _ in self._groups])

    @cached_property
    def _sampling(self) -> Sampling:
        sampling = self.data.sampling
        spelled = {
            members.attribute: next(
                (g for g in members.names if name_key(g) == name_key(named)), named
            )
            for members in self.roster.each
            if (named := sampling.reference_groups.get(members.attribute))
        }
        ledger = sampling.ledger.by_other_groups(self.roster, sampling.min_users)
        return replace(sampling, reference_groups=spelled, ledger=ledger)

    @cached_property
    def _controls(self) -> Controls:
        table, codes = self.table, []
        for name in self.rows.categories:
            final = merge_spellings(table[name].value_counts().to_dict(), {})
            codes.append(pd.factorize(table[name].map(final), sort=True)[0])
        categories = np.column_stack([np.zeros((len(table), 0), int), *codes])
        return Controls(table[self.rows.numbers].to_numpy(float), categories)

    def means(self, name: str, outcome: Outcome) -> Means:
        values = self.table[column_of(name, OUTCOME)].to_numpy(float)
        is_known, whole = np.isfinite(values), self._whole
        trials = (
            whole.people if self._sampling.weigh_users_alike else self.table["count"]
        ) * is_known
        low, high = (
            (0, 1) if outcome.is_yes_or_no else _plausible(values[is_known], trials[is_known])
        )
        trials = np.asarray(trials, float)[:, None]
        return Means(
            whole,
            np.nan_to_num(values - low)[:, None] * trials,
            trials,
            self._sampling,
            seed=0,
            reach=np.array([high - low]),
            worse=outcome.worse,
            origin=low,
            controls=self._controls,
            are_benefits=False,
        )

    def compared(self, metrics: OutcomeMetrics, whole: Means) -> list[Measurement]:
        key, is_known = Key(campaign=self.name), whole.trials[:, 0] > 0
        raw, adjusted = [metrics.mean, metrics.gap, metrics.ratio], metrics.adjusted
        every = [*raw, adjusted] if adjusted else raw
        is_lost = self.table["is_lost"].to_numpy()
        self._enter(f"missing values of {metrics.mean.name}", every, ~is_known & ~is_lost)
        if adjusted:
            lacks_controls = is_known & ~self._controls.is_complete
            self._enter(
                f"values of {metrics.mean.name} without every control", [adjusted], lacks_controls
            )
        among = Population(
            [members.among(np.flatnonzero(is_known)) for members in self.roster.each]
        )
        found = []
        for members, source in self._groups if is_known.any() else ():
            means = whole.by(members, is_known * 1.0)
            own = (measured for metric in every for measured in by_group(metric, key, means))
            found += [replace(measured, group_source=source, among=among) for measured in own]
        if search := self._sampling.search:
            search.run(every, key, whole, 0, self.roster, found, over_homes=False)
        return found

    def enter_losses(self, metrics: Sequence[Metric]) -> None:
        table, census = self.table, self.data.atlas.census
        self._enter("rows set aside from offers", metrics, table["is_lost"].to_numpy())
        by_census = [
            m.attribute for m, _ in self._groups if census and m.attribute in census.counts
        ]
        if census and self.rows.has_areas:
            is_uncounted = ~(table["area"].map(census.residents) > 0).to_numpy()
            self._enter("offers in no area of the census", metrics, is_uncounted, by_census)

    def _enter(
        self,
        what: str,
        metrics: Sequence[Metric],
        is_lost: np.ndarray,
        hides: Collection[str] | None = None,
    ) -> None:
        if not is_lost.any():
            return
        count, has_group = self.table["count"], np.zeros(len(is_lost), bool)
        for members in self.roster.each:
            has_group[members.labelled] = True
        # A lost row that shows no group at all could be any group's.
        index = self.table.index.where(has_group | ~is_lost)
        by_row = pd.DataFrame({"rows": count, "lost": count * is_lost}).set_axis(index)
        loss = Loss(what, lambda metric: metric in metrics, by_row, [self.name], hides)
        self._sampling.ledger.enter(loss)

    def unlabelled(self, unit: str) -> Iterator[str]:
        count = self.table["count"].to_numpy() * ~self.table["is_lost"].to_numpy()
        whose = f" of {self.name}" * (self.name != UNNAMED)
        for members in self.roster.each:
            if (share := 1 - count[members.labelled].sum() / count.sum()) >= _FEW:
                yield (
                    f"offers: {share:.0%} of the {unit}{whose} have no group for "
                    f"{members.attribute}, so no verdict on it covers them."
                )


def _plausible(values: np.ndarray, weights: np.ndarray) -> tuple[float, float]:
    """The range in which a few more rows, which the file lacks, would lie."""
    if not len(values):
        return 0, 1
    low, high = np.quantile(values, [_RARE, 1 - _RARE], weights=weights, method="inverted_cdf")
    return (low, high) if high > low else (values.min(), values.max())
