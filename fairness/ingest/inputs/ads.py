"""What users are thought to be interested in, and the ads that they were served."""

from collections.abc import Mapping
from dataclasses import replace

from fairness.ingest.inputs.columns import CAMPAIGN, COUNT, LAT, LON, TIME, USER, InputColumn
from fairness.ingest.inputs.kind import ANY_HISTORY, Days, InputKind, Users
from fairness.ingest.inputs.names import CAMPAIGN_NAMES, Names
from fairness.ingest.inputs.preview import Preview
from fairness.ingest.inputs.recogniser import Recogniser
from fairness.ingest.inputs.rows import without_conflicts
from fairness.ingest.inputs.settings import Input
from fairness.ingest.inputs.suspects import NO, YES, Suspect, is_a_flag
from fairness.runtime.engine import functions as F
from fairness.runtime.engine.annotations import DataFrame
from fairness.runtime.names import name_key

_SERVED = "served|delivered|shown|displayed|won|win|filled|exposed|treated|treatment|impression"
_WITHHELD = "hold.?out|control|ghost|suppressed|blocked|withheld"
_OF_EVENTS = "event|status|outcome|result|action|arm|^type$|^group$"
_SAYS_SERVED = "to say whether the ad was served"
_KEEP_SERVED = "Give a column `targeted`, true where it was, or keep only those rows."


class _AdsFiles(Recogniser):
    def sections(self, file: Preview, history: Preview | None) -> dict[str, str]:
        digits = "digits = [0, 1, 2, 3, 4]  # Granularities, in decimal digits of a degree."
        return {"ads": f"[ads]\n{digits}"} if history else {}


class Interests(InputKind):
    name = "interests"
    purpose = (
        "Your own scores of each user's interest in a topic, from which "
        "[policies](methods.md#policies) are computed."
    )
    columns = (
        USER,
        InputColumn("topic", "text", ("interest",), required=True),
        InputColumn("score", "number", ("probability",), required=True, range=(0, 1)),
        InputColumn("label", "flag", range=(0, 1), whole=True, sparse=True),
    )
    audit = "ads"
    users = Users(also_in=((ANY_HISTORY,),))
    names = Names("topic", are_systems=True)
    recogniser = _AdsFiles(precedence=8)
    advice: Mapping[str, str] = {
        "bad_score": "Scores of interests are probabilities, from 0 to 1.",
        "conflicting_scores": "A user needs one score for each topic.",
    }

    def check_across_rows(self, rows: DataFrame) -> DataFrame:
        scores = F.struct("score", "label")
        return without_conflicts(rows, ["user", "topic"], scores, "conflicting_scores")


class DeliveriesInput(Input):
    harmful: bool | list[str] = False
    """The campaigns, or all, for which being targeted is the harm."""


def is_harmful(campaign: str, harmful: bool | list[str]) -> bool:
    return harmful if isinstance(harmful, bool) else name_key(campaign) in map(name_key, harmful)


class Deliveries(InputKind):
    name = "deliveries"
    purpose = "The ads that were served. Without `targeted`, every row is a targeted ad."
    columns = (
        *(USER, TIME, CAMPAIGN),
        InputColumn(
            "targeted",
            "flag",
            filled=True,
            range=(0, 1),
            if_absent="every row counts as an ad that was served",
        ),
        *(COUNT, replace(LAT, only_for="scan"), LON),
    )
    suspects = (
        Suspect(_SAYS_SERVED, lambda c: c.is_named(_SERVED) and is_a_flag(c), "targeted", cell=NO),
        Suspect(
            _SAYS_SERVED,
            lambda column: column.is_named(_WITHHELD) and is_a_flag(column),
            "targeted",
            _KEEP_SERVED,
            cell=YES,
        ),
        Suspect(
            _SAYS_SERVED,
            lambda column: column.is_named(_OF_EVENTS),
            "targeted",
            _KEEP_SERVED,
            cell=f"{_WITHHELD}|(?:bid.?)?(?:lost|loss|request)|no.?(?:bid|fill)|(?:not.?|un)(?:{_SERVED})",
        ),
        Suspect(
            "to count the ads in a row",
            lambda column: column.is_named("impressions|imps|impression count|times shown"),
            "count",
            cell=r"(?:[02-9]|\d\d+)(?:\.0)?",
        ),
    )
    settings = DeliveriesInput
    audit = "ads"
    days = Days(stored_as="daily sums")
    users = Users(also_in=((ANY_HISTORY,),), may_be_others=True)
    names = CAMPAIGN_NAMES
    recogniser = _AdsFiles(precedence=9)
