"""The totals by group that ad platforms export, such as Meta's and Google's."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from pydantic import Field, NonNegativeFloat

from fairness.ingest.inputs.campaigns import SPEND, TOTAL_CELL, WholeInput
from fairness.ingest.inputs.columns import (
    AREA,
    CAMPAIGN,
    USER,
    WEIGHT,
    InputColumn,
    plain,
    words_of,
)
from fairness.ingest.inputs.kind import InputKind
from fairness.ingest.inputs.names import CAMPAIGN_NAMES
from fairness.ingest.inputs.preview import Preview, as_toml
from fairness.ingest.inputs.recogniser import Recogniser
from fairness.ingest.inputs.rows import same, set_aside, without_conflicts
from fairness.ingest.inputs.settings import Input
from fairness.runtime.engine import functions as F
from fairness.runtime.engine.annotations import DataFrame

UNKNOWN_GROUP = "unknown|undetermined|uncategori[sz]ed|unspecified|not specified"

_TOTAL = replace(WEIGHT, default=None, filled=True, is_large=True)
_ELIGIBLE = replace(_TOTAL, name="eligible", synonyms=("audience audience_size",))
_GROUPS = (
    *("segment", "gender sex", "age age_range", "region dma_region", "country"),
    "location matched_location targeted_location user_location",
)
_GROUP = InputColumn("group", "text", _GROUPS, required=True)
_PARTS = {
    *map(plain, " ".join(_GROUPS).split()),
    *map(plain, ("ad_set_name", "ad_name", "ad_group", "placement", "platform", "device")),
    *map(plain, ("day", "week", "month", "reporting_starts", "impression_device")),
}


class BreakdownsInput(WholeInput):
    attribute: str | None = Field(default=None, min_length=1)
    audience: dict[str, NonNegativeFloat] | None = Field(default=None, min_length=2)
    missing: list[str] = Field(default=[*Input().missing, "--"])


class _BreakdownFiles(Recogniser):
    def is_evident(self, file: Preview) -> bool:
        is_of_fences = AREA.is_among(file.headers) and not file.has_any("eligible")
        return not (USER.is_among(file.headers) or is_of_fences)

    def settings(self, file: Preview) -> Iterator[str]:
        # Impressions are whole, so a mark among their digits parts thousands.
        marks = set(re.findall(r"([.,])\d{3}\b", " ".join(file.texts("delivered"))))
        if len(marks) == 1:
            yield f'decimal = "{"." if marks == {","} else ","}"'
        if not file.has_any("attribute"):
            yield f"attribute = {as_toml(words_of(file.headers[file.found['group'][0]]))}"
        if not file.has_any("eligible"):
            others = rf"{UNKNOWN_GROUP}|total\b.*|all|--"
            groups = sorted({g for g in file.texts("group") if not re.fullmatch(others, g.lower())})
            shares = ", ".join(f"{as_toml(group)} = ..." for group in groups)
            yield "# TODO: give each group's share of the eligible audience, as in 0.5."
            yield f"# audience = {{ {shares} }}"

    def sections(self, file: Preview, history: Preview | None) -> dict[str, str]:
        return {"limits": "[limits]\ndelivery_variance = 0.1  # TODO: choose your own."}


class Breakdowns(InputKind):
    name = "breakdowns"
    purpose = "[The totals by group](campaigns.md#a-platforms-totals) that ad platforms export."
    columns = (
        CAMPAIGN,
        InputColumn("attribute", "text", ("breakdown dimension",), filled=True),
        _GROUP,
        _ELIGIBLE,
        replace(_TOTAL, name="delivered", synonyms=("impressions impr",), required=True),
        replace(
            _TOTAL, name="reached", synonyms=("reach people_reached unique_users",), filled=False
        ),
        InputColumn("part"),
        SPEND,
    )
    settings = BreakdownsInput
    audit = "ads"
    names = CAMPAIGN_NAMES
    is_edited = True
    recogniser = _BreakdownFiles(stands_alone=True)
    advice: Mapping[str, str] = {
        "conflicting_totals": "A campaign needs one row for each group. Export one period, or map "
        "the columns that tell its rows apart as `part`, to have them summed.",
        "missing_attribute": 'Say what the groups are of, as in attribute = "gender".',
        "missing_eligible": "Map a column as `eligible`, or give the audience's shares, as in "
        "audience = { female = 0.5, male = 0.5 }.",
    }

    def columns_implied(self, file: Preview, spec: Input) -> dict[str, Any]:
        """An export has a row for each ad set, day or second breakdown, and no audience to sum."""
        ignored, columns = spec.ignored(file.headers), dict(spec.columns)
        own = {plain(h): h.strip() for at, h in enumerate(file.headers) if at not in ignored}
        if spent := [header for name, header in own.items() if name.startswith("amountspent")]:
            columns.setdefault("spend", spent[0])
        if "eligible" in columns or _ELIGIBLE.is_among(list(own)):
            return columns
        if own.keys() >= {"campaignname", "adsetname"}:
            columns.setdefault("campaign", [own["campaignname"], own["adsetname"]])
        if groups := [own[name] for tier in _GROUP.tiers for name in sorted(tier & own.keys())]:
            columns.setdefault("group", groups[0])
        taken = {
            plain(theirs if isinstance(theirs, str) else "".join(file.headers[theirs - 1 : theirs]))
            for theirs in spec.model_copy(update={"columns": columns}).mapped_headers
        }
        if parts := [header for name, header in own.items() if name in _PARTS - taken]:
            columns.setdefault("part", [*parts])
        return columns

    def derive(self, rows: DataFrame, spec: BreakdownsInput) -> DataFrame:
        group, of_all = F.lower("group"), f"{TOTAL_CELL}|^total: "
        is_total = group.rlike(f"{of_all}|^(?:all|overall)$") | F.lower("part").rlike(of_all)
        is_total |= group.isNull() & F.coalesce(F.lower("campaign").rlike(of_all), F.lit(True))
        is_total &= F.isnotnull("delivered")
        reason = F.when(is_total, "total_row").otherwise(F.col("reason"))
        attribute = F.coalesce("attribute", F.lit(spec.attribute).cast("string"))
        return set_aside(
            rows.withColumns({"reason": reason, "attribute": attribute}),
            (F.isnull("attribute"), "missing_attribute"),
            (F.isnull("eligible") & F.lit(spec.audience is None), "missing_eligible"),
        )

    def check_across_rows(self, rows: DataFrame) -> DataFrame:
        key, totals = ("campaign", "attribute", "group"), F.struct("eligible", "delivered")
        is_subtotal = F.coalesce(F.lower("part").rlike("(?:^| / )all(?: / |$)"), F.lit(False))
        rows = rows.withColumn("_parts", F.count_if(~is_subtotal).over(same(*key)))
        rows = set_aside(rows, (is_subtotal & (F.col("_parts") > 0), "total_row")).drop("_parts")
        return without_conflicts(rows, (*key, "part"), totals, "conflicting_totals")
