"""Whom each campaign could have been shown to, where its log does not say."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd

from fairness.features.geography.fence import Fence
from fairness.runtime.engine.driver import collect
from fairness.runtime.user_keys import are_among, by_key, user_key
from fairness.stats.audit import AuditData

_NEARLY_WHOLE = 0.9  # Of an area inside a shape, for all its homes to count as inside.


@dataclass(frozen=True)
class Audience:
    users: pd.Index
    """Their keys."""
    basis: str
    """Who they are, in words."""
    table: pd.Index
    """All users of the input that they were chosen from."""
    is_listed: bool = False
    on_the_edge: pd.Index = field(default_factory=lambda: pd.Index([], dtype=np.int64))
    """Their home is known only by an area that the fence cuts, so they are not judged."""
    is_partly_unplaced: bool = False

    def exposure(self, logged: pd.DataFrame) -> pd.DataFrame:
        """The log's rows by user, for these users. Those who are not in it had nothing."""
        return logged[["impressions", "targeted", "reached"]].reindex(self.users, fill_value=0)

    def strangers(self, logged: pd.DataFrame) -> pd.Index:
        """Those who got the ad, though they were not eligible."""
        reached = logged.index[logged["reached"] > 0]
        return reached[~(are_among(reached, self.users) | are_among(reached, self.on_the_edge))]


class Audiences:
    def __init__(self, data: AuditData) -> None:
        self._data = data

    def of(self, campaign: str, logged: pd.DataFrame) -> Audience | None:
        """None if the log lists its own eligible users. `logged` is its exposure by user."""
        data, listed = self._data, self._listed
        if own := [listed[name] for name in (campaign, "") if name in listed]:
            users = pd.Index(np.unique(np.concatenate(own)))
            return Audience(users, "the users in `eligible`", users, is_listed=True)
        if logged["says_targeted"].all():
            return None
        if data.atlas.homes is None:
            apart = " inside the fence or not, since no homes are known" * (campaign in data.fences)
            users = data.groups.labelled
            return Audience(users, f"all users who have a group{apart}", users)
        homes = self._homes
        fence = data.fences.get(campaign, Fence(data.atlas))
        chance = fence.holds(homes)
        audience = Audience(
            homes.index[chance >= _NEARLY_WHOLE],
            "the users whose home is inside the fence",
            homes.index,
            on_the_edge=homes.index[chance.between(0, _NEARLY_WHOLE, inclusive="neither")],
            is_partly_unplaced=bool(fence.unplaced),
        )
        if campaign in data.fences:
            return audience
        return replace(audience, basis="all users with a home, since `campaigns` gives no fence")

    def is_by_homes(self, campaign: str, logged: pd.DataFrame) -> bool:
        is_listed = campaign in self._listed or "" in self._listed or logged["says_targeted"].all()
        return self._data.atlas.homes is not None and not is_listed

    @cached_property
    def _homes(self) -> pd.DataFrame:
        return by_key(self._data.atlas.homes).sort_index()

    @cached_property
    def _listed(self) -> dict[str, np.ndarray]:
        """By campaign. Those who are eligible for all have an empty one."""
        if "eligible" not in self._data.tables:
            return {}
        rows = self._data.tables["eligible"].select(user_key(), "campaign").distinct()
        table = collect(rows, "eligible users", self._data.capacity).fillna({"campaign": ""})
        return {str(name): users.to_numpy() for name, users in table.groupby("campaign")["user"]}
