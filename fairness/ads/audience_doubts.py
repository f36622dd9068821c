"""Signs that a campaign's eligible users are not the right ones. Each qualifies its passes."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from fairness.ads.audience import Audience
from fairness.features.groups.members import Groups
from fairness.runtime.user_keys import are_among
from fairness.stats.audit import AuditData
from fairness.stats.causes import Cause
from fairness.stats.estimator import without_pass
from fairness.stats.measurement import Measurement

_MOST_STRANGERS = 0.1  # Of those who got the ad.
_SURELY_SOME = 7  # If chance would leave this many users unserved, it hardly ever leaves none.
_FULL_LIST = "a list under [inputs.eligible], with those who were never served, would decide it"


@dataclass(frozen=True)
class Doubt:
    cause: Cause
    note: str

    def qualify(self, measured: Measurement) -> Measurement:
        if measured.evidence is None:
            return measured
        if self.cause is Cause.NO_PASS:
            return without_pass(measured, 1, self.note)
        return measured.noting(self.cause, self.note)


def about_own_list(logged: pd.DataFrame, groups: Groups) -> Iterator[Doubt]:
    """For a log that has `targeted`, and so is taken to list the eligible."""
    is_all_targeted = (logged["targeted"] == logged["impressions"]).all()
    if is_all_targeted and not are_among(groups.labelled, logged.index).all():
        yield Doubt(
            Cause.NO_PASS, f"every row is targeted, so the log lists only the served; {_FULL_LIST}"
        )


def about_audience(
    audience: Audience, logged: pd.DataFrame, served: Mapping[str, pd.Index], data: AuditData
) -> Iterator[Doubt]:
    """`served` has the users whom each campaign reached."""
    if audience.is_partly_unplaced:
        yield Doubt(Cause.NO_PASS, f"some of its targeting cannot be placed; {_FULL_LIST}")
    reached = logged.index[logged["reached"] > 0]
    strangers = are_among(audience.strangers(logged), data.groups.labelled).sum()
    share = strangers / max(strangers + are_among(reached, audience.users).sum(), 1)
    if share > _MOST_STRANGERS:
        why = f"{share:.0%} of the users who got the ad are not among the eligible"
        yield Doubt(Cause.NO_PASS, f"{why}; {_FULL_LIST}")

    # A table of users that was exported from the log hides everyone who was never reached.
    never = known = audience.table
    for users in served.values():
        never = never[~are_among(never, users)]
    if len(known) and never.empty:
        rates = np.array([are_among(users, known).sum() for users in served.values()]) / len(known)
        is_whole = are_among(known, reached).all() and not audience.is_listed
        if is_whole or len(known) * np.prod(1 - rates) > _SURELY_SOME:
            why = "every known user got some ad, as if the users were taken from the log"
            yield Doubt(Cause.NO_PASS, f"{why}; {_FULL_LIST}")
        else:
            yield Doubt(
                Cause.ASSUMPTION, "no eligible user is left out for never having been served"
            )
