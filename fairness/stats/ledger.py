"""What fell out before it could be measured, by group, and how much of it fell unevenly."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import product

import numpy as np
import pandas as pd

from fairness.features.groups.members import CROSS, Groups, Roster
from fairness.runtime.names import name_key, some_names
from fairness.runtime.table import Row, records
from fairness.stats.excess import between_systems, beyond_the_least, if_all_were_its
from fairness.stats.intervals import quietly
from fairness.stats.measurement import Key
from fairness.stats.metric import Metric

_NEARLY_ALL = 0.99


@dataclass(frozen=True)
class Loss:
    """One way in which rows or users fall out."""

    what: str
    """In the plural, and fit for a sentence: "homes that have no place"."""
    affects: Callable[[Metric], bool]
    by_user: pd.DataFrame
    """By user: all their `rows`, and how many are `lost`. Those of no known user are under NaN."""
    systems: Collection[str] = ()
    """The recommenders or campaigns, unless it touches all."""
    hides: Collection[str] | None = None
    """If the users lose only their groups: of which attributes."""

    def is_of(self, system: str | None) -> bool:
        return system is not None and name_key(system) in self._keys

    @cached_property
    def _keys(self) -> set[str]:
        return set(map(name_key, self.systems))


@dataclass(frozen=True)
class Excess:
    kept: pd.Series
    """By group: the share of its rows that is left, once an even loss is taken for granted."""
    of_all: float
    """The same for every group, where two systems lost unlike shares."""
    why: str

    def of(self, groups: Sequence[str]) -> np.ndarray:
        """The share that each lost in excess."""
        kept = self.kept.reindex(groups, fill_value=1).to_numpy(float) * self.of_all
        return (1 - kept).clip(max=_NEARLY_ALL)


@dataclass
class Ledger:
    """Stages enter their losses before they estimate anything."""

    groups: Groups | Roster | None = None
    min_users: int = 10
    baseline: str | None = None
    """A change rests on its rows too."""
    _entries: list[tuple[Loss, dict[str, pd.DataFrame]]] = field(default_factory=list)

    def enter(self, loss: Loss) -> None:
        if self.groups and loss.by_user["lost"].any():
            by_attribute = {
                attribute: self._by_group(loss, self.groups, attribute)
                for attribute in self.groups.attributes
                if loss.hides is None or set(attribute.split(CROSS)) & set(loss.hides)
            }
            self._entries.append((loss, by_attribute))

    def by_other_groups(self, groups: Groups | Roster, min_users: int = 1) -> "Ledger":
        """The same ledger, for entering what falls out of something other than users."""
        return replace(self, groups=groups, min_users=min_users)

    def regrouped(self, groups: Roster, metric: Metric, system: str | None) -> "Ledger":
        """Another ledger, with the losses that touch one measurement counted by these groups."""
        ledger = replace(self, groups=groups, _entries=[])
        for loss, _ in self._entries:
            if loss.affects(metric) and (not loss.systems or loss.is_of(system)):
                ledger.enter(loss)
        return ledger

    def excess(self, metric: Metric, key: Key, attribute: str | None) -> Excess | None:
        """Over the losses that touch this measurement, or None if they are all even."""
        system = key.recommender or key.campaign
        systems = [system, self.baseline] if metric.changed else [system]
        entries = [entry for entry in self._entries if entry[0].affects(metric)]
        kept, of_all, said = pd.Series(dtype=float), 1.0, []
        for loss, by_attribute in entries:
            rows = by_attribute.get(attribute or "")
            is_own = not loss.systems or any(map(loss.is_of, systems))
            if is_own and rows is not None and rows["excess"].any():
                kept = kept.mul(1 - rows["excess"], fill_value=1)
                said.append(self._told(loss, rows))
        for what in dict.fromkeys(loss.what for loss, _ in entries if metric.changed):
            alike = [loss for loss, _ in entries if loss.what == what]
            sides = (next((it.by_user for it in alike if it.is_of(s)), None) for s in systems)
            if share := between_systems(*sides):
                of_all *= 1 - share
                said.append(f"{what} differ in number from the baseline's")
        why = f"{'; '.join(dict.fromkeys(said))}, and the interval allows for whatever they held"
        return Excess(kept, of_all, why) if said else None

    def explains_absence(self, metric: Metric, key: Key) -> bool:
        """Whether so much of the group fell out that it only seems to be shut out."""
        excess = self.excess(metric, key, key.attribute)
        return excess is not None and bool(excess.of([str(key.group)])[0] > 0.5)

    def rows(self) -> Iterator[Row]:
        """`tables.LOSSES`"""
        for loss, by_attribute in self._entries:
            systems: Collection[str | None] = loss.systems or (None,)
            for (attribute, rows), system in product(by_attribute.items(), systems):
                judged = rows[rows["users"] >= self.min_users]
                shares = {
                    "lost": judged["lost"] / judged["rows"],
                    "hidden": judged["hidden"] / loss.by_user["rows"].sum(),
                    "excess": judged["excess"],
                }
                # Exact shares would give away those of the groups that are left out.
                table = pd.DataFrame(shares).round(2).reset_index(names="group")
                yield from records(table.assign(what=loss.what, system=system, attribute=attribute))

    def warnings(self) -> Iterator[str]:
        for loss, by_attribute in self._entries:
            if uneven := [rows for rows in by_attribute.values() if rows["excess"].any()]:
                whose = f"{some_names(loss.systems)}: " if loss.systems else ""
                yield (
                    f"{whose}{self._told(loss, uneven[0])}. A verdict stands only if they "
                    "could not turn it. The table `losses` has each group's share."
                )

    def _by_group(self, loss: Loss, groups: Groups | Roster, attribute: str) -> pd.DataFrame:
        is_known = loss.by_user.index.notna()
        members = groups.members(attribute, loss.by_user.index[is_known])
        lost, rows = loss.by_user.loc[is_known, ["lost", "rows"]].to_numpy(float).T
        sizes, own = members.sizes, members.weights.T @ rows
        if loss.hides is None:
            hidden = loss.by_user.loc[~is_known, "lost"].sum()
        else:
            hidden = loss.by_user["lost"].sum() - lost[members.labelled].sum()
            lost = np.zeros_like(lost)
        with quietly():
            uneven = beyond_the_least(members, lost, rows, sizes >= self.min_users)
        unknown = if_all_were_its(hidden, own, loss.by_user["rows"].sum()) * (
            sizes >= self.min_users
        )
        columns = {"users": sizes, "rows": own, "lost": members.weights.T @ lost, "hidden": hidden}
        excess = (1 - (1 - uneven) * (1 - unknown)).round(12)
        return pd.DataFrame(columns | {"uneven": uneven, "excess": excess}, members.names)

    def _told(self, loss: Loss, rows: pd.DataFrame) -> str:
        if not rows["uneven"].any():
            share = rows["hidden"].max() / loss.by_user["rows"].sum()
            return f"{loss.what} come to {share:.0%}, and nothing shows whose they are"
        rates = (rows["lost"] / rows["rows"])[rows["users"] >= self.min_users]
        return f"{loss.what} are more common in {rates.idxmax()} than in {rates.idxmin()}"
