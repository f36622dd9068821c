"""What users are thought to be interested in, and the ads that they were served."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

from fairness.engine import functions as F
from fairness.inputs.columns import COUNT, TIME, USER, InputColumn
from fairness.inputs.kind import ANY_HISTORY, InputKind
from fairness.inputs.preview import Preview
from fairness.inputs.rows import same, set_aside, without_repeats

if TYPE_CHECKING:
    from pyspark.sql import DataFrame


class _AdsInput(InputKind):
    audit = "ads"
    names_systems = True
    users_of = ((ANY_HISTORY,),)

    def suggest_sections(self, file: Preview, history: Preview | None) -> dict[str, str]:
        digits = "digits = [0, 1, 2, 3, 4]  # Granularities, in decimal digits of a degree."
        return {"ads": f"[ads]\n{digits}"}


class Interests(_AdsInput):
    name = "interests"
    columns = (
        USER,
        InputColumn("topic", "text", ("interest",), required=True),
        InputColumn("score", "number", ("probability",), required=True, range=(0, 1)),
        InputColumn("label", "flag", range=(0, 1), whole=True, sparse=True),
    )
    name_column = "topic"
    advice: Mapping[str, str] = {
        "bad_score": "Scores of interests are probabilities, from 0 to 1.",
        "conflicting_scores": "A user needs one score for each topic.",
    }
    precedence = 8

    def check_across_rows(self, rows: DataFrame) -> DataFrame:
        value, rivals = F.struct("score", "label"), same("reason", "user", "topic")
        differs = F.min(value).over(rivals) != F.max(value).over(rivals)
        return without_repeats(set_aside(rows, (differs, "conflicting_scores")), "user", "topic")


class Deliveries(_AdsInput):
    name = "deliveries"
    columns = (
        *(USER, TIME),
        InputColumn("campaign", "text", ("campaign_id campaign_name",), required=True),
        InputColumn("targeted", "flag", required=True, range=(0, 1)),
        COUNT,
    )
    has_days = is_windowed = may_have_other_users = True
    stored_as = "daily sums"
    name_column = "campaign"
    systems_end = True
    precedence = 9
