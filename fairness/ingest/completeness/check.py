"""Every check of a night's completeness, and what the night leaves for the next to compare with."""

import datetime as dt
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field

import pandas as pd

from fairness.ingest.checking.refusals import OUT_OF_SCOPE
from fairness.ingest.completeness import columns, volumes
from fairness.ingest.completeness.days import missing_days
from fairness.ingest.completeness.nights import DAYS_BEFORE_WINDOW, CountedInput, GroupSizes, Night
from fairness.ingest.completeness.phrases import quoted, remedy
from fairness.ingest.completeness.records import InputInventory, Inventory, Shortfall
from fairness.runtime.head_count import head_count
from fairness.runtime.names import listed
from fairness.runtime.table import Row, records
from fairness.tables import DAILY_ROWS

_MOST_UNLABELLED = 0.2


@dataclass(frozen=True)
class CountedGroups:
    sizes: GroupSizes = field(default_factory=dict)
    named: Collection[tuple[str | None, str | None]] = ()
    """The attributes and groups that the results name and do not withhold."""
    settings: str = ""


@dataclass(frozen=True)
class Completeness:
    shortfalls: list[Shortfall]
    warnings: list[str]
    inventory: Inventory
    daily_rows: pd.DataFrame


def check_completeness(
    inputs: Sequence[CountedInput], groups: CountedGroups, night: Night
) -> Completeness:
    shortfalls = [each for counted in inputs for each in _broken_fences(counted)]
    if night.date <= night.accept_until:
        notes = [f"This night is taken as complete: nights.accept_until is {night.accept_until}."]
    else:
        found, notes = _within_tonight(inputs, night)
        accepting = f"nights.accept_until = {night.date}"
        shortfalls += [
            each.model_copy(update={"setting": each.setting or accepting})
            for each in (*found, *_since_earlier(inputs, groups, night))
        ]
        notes += [line for each in inputs for line in _ended_systems(each, night, shortfalls)]
    warnings = [f"The night is incomplete. {each.cause}. {remedy(each)}" for each in shortfalls]
    warnings += [line for counted in inputs for line in _few_labels(counted, night)]
    rows = (row for counted in inputs for row in _daily_rows(counted, night, shortfalls))
    inventory = _inventory(inputs, groups, night)
    return Completeness(shortfalls, warnings + notes, inventory, DAILY_ROWS.conform(rows))


def _within_tonight(
    inputs: Sequence[CountedInput], night: Night
) -> tuple[list[Shortfall], list[str]]:
    """Also a note on each gap that is let pass."""
    shortfalls: list[Shortfall] = []
    notes: list[str] = []
    for counted in inputs:
        shortfalls += columns.uneven_columns(counted, night)
        if counted.kind.has_days and not counted.is_undated:
            found, let_pass = missing_days(counted, night)
            shortfalls += found
            notes += let_pass
    return shortfalls, notes


def _broken_fences(counted: CountedInput) -> Iterator[Shortfall]:
    """A lost row could have held any place, and one without a name could be any campaign's."""
    if not counted.kind.defines_systems:
        return
    lost = counted.counts.dropna(subset="reason")
    lost = lost[~lost["reason"].isin(list(OUT_OF_SCOPE))]
    for system, rows in lost.fillna({"system": ""}).groupby("system"):
        whose = f"{counted.kind.names.column} {quoted(str(system))} has " if system else ""
        problem = (
            f"{whose}{rows['rows'].sum():,} of its rows set aside "
            f"({listed(sorted(set(rows['reason'])))}), which could change any verdict on it"
        )
        systems = [system] if system else []
        yield counted.shortfall("rows", problem, systems=systems, could_reverse=True)


def _since_earlier(
    inputs: Sequence[CountedInput], groups: CountedGroups, night: Night
) -> list[Shortfall]:
    """Against the last night; and for what that lacked, against the night that still had it."""
    last, found = night.last, dict[object, Shortfall]()
    if last is None:
        return []
    still_open = {(each.subject, each.against) for each in last.shortfalls}
    declared = [counted for counted in inputs if counted.kind.group_source == "declared"]
    for then in (each for each in night.earlier if each.date >= night.accept_until):
        losses: list[Shortfall] = []
        for counted in inputs:
            losses += columns.lost_columns(counted, then)
            losses += volumes.vanished_rows(counted, night, then)
            for table in declared:
                losses += volumes.unmatched_users(counted, table, then)
        if then.inventory.group_settings == groups.settings:
            losses += volumes.vanished_groups(groups.sizes, then)
        for loss in losses:
            if then is last or (loss.subject, then.date) in still_open:
                found.setdefault((loss.subject, *loss.systems), loss)
    return list(found.values())


def _few_labels(log: CountedInput, night: Night) -> Iterator[str]:
    """Partial labels are common, so it is said on the first night that they are seen."""

    def are_few(counts: CountedInput | InputInventory | None) -> bool:
        if counts is None or counts.labelled_users is None:
            return False
        return counts.users - counts.labelled_users > _MOST_UNLABELLED * counts.users

    if are_few(log) and not are_few(
        night.last.inventory.inputs.get(log.name) if night.last else None
    ):
        lacking = log.users - (log.labelled_users or 0)
        yield (
            f"{log.name}: {lacking:,} of its {log.users:,} users ({lacking / log.users:.0%}) have "
            "no row in `groups`, so no verdict on a group covers them. Check that it is whole."
        )


def _ended_systems(
    counted: CountedInput, night: Night, shortfalls: Sequence[Shortfall]
) -> Iterator[str]:
    """A campaign that never ran steadily may stop without a word in the config."""
    if night.last and counted.kind.names.may_end:
        then = night.last.rows_of(counted)
        gone = set(then.loc[then["day"] == night.last.date, "system"]) - set(counted.kept["system"])
        gone = {system for system in gone if night.end_of(system) > night.date}
        if gone := gone - {system for each in shortfalls for system in each.systems}:
            names = listed([quoted(name) for name in sorted(gone)])
            yield (
                f"{counted.name}: {counted.kind.names.column} {names} had rows on "
                f"{night.last.date} and has none tonight. It is taken to have ended."
            )


def _daily_rows(counted: CountedInput, night: Night, shortfalls: Sequence[Shortfall]) -> list[Row]:
    sums = counted.kept.groupby(["system", "day"], dropna=False)["rows"].sum().reset_index()
    rows = records(sums.assign(input=counted.name))
    if night.last and (start := night.window_start(counted.kind)):
        # While days are missing, those before the gap are the only record of what is usual.
        is_short = any(each.subject == ("days", counted.name, None) for each in shortfalls)
        oldest = dt.date.min if is_short else start - dt.timedelta(DAYS_BEFORE_WINDOW)
        then = night.last.rows_of(counted)
        rows += records(then[(then["day"] >= oldest) & (then["day"] < start)])
    return rows


def _inventory(inputs: Sequence[CountedInput], groups: CountedGroups, night: Night) -> Inventory:
    return Inventory(
        first_day=night.first_day,
        inputs={
            counted.name: InputInventory(
                settings=counted.settings,
                columns=columns.expected_columns(counted, night),
                partial_columns=columns.partial_columns(counted),
                users=counted.users,
                labelled_users=counted.labelled_users,
            )
            for counted in inputs
        },
        group_settings=groups.settings,
        labelled_users={
            attribute: head_count(sum(sizes.values())) for attribute, sizes in groups.sizes.items()
        },
        group_sizes={
            attribute: {
                g: head_count(n) for g, n in sizes.items() if (attribute, g) in groups.named
            }
            for attribute, sizes in groups.sizes.items()
        },
    )
