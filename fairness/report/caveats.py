"""What the first screen says beside its findings: who is not covered, and what passes assume."""

from collections.abc import Iterator

from fairness import population
from fairness.report import words
from fairness.report.rows import LossRow, SubgroupRow, UnlabelledRow, ValuedRow
from fairness.report.selecting import measured
from fairness.results.shareable import Results
from fairness.stats.causes import Cause
from fairness.stats.subgroups.confirming import FROM_SEARCH, SMALL_SUBGROUP
from fairness.tables import LOSSES


def first_screen_notes(results: Results) -> list[str]:
    ahead = ["This run is dated in the future."] if results.manifest.is_dated_ahead else []
    return [
        *ahead,
        *_estimated_groups(results),
        *_homes(results),
        *_without_a_group(results),
        *_uneven_losses(results),
        *_assumptions(results),
        *_searches(results),
    ]


def how_estimated(results: Results, attribute: str | None) -> str:
    """For an attribute whose groups are inferred, and whose values therefore have two estimates."""
    config = results.manifest.config
    census = config["inputs"].get("census")
    if census and words.is_same_name(census.get("attribute") or "group", attribute):
        source = "the census of each user's home area"
        ends = "all neighbours are treated alike; the other, that only the group counts"
    else:
        kinds = {"names": "first names", "photos": "photos' labels"}
        source = " and ".join(kinds[k] for k in kinds if config["labels"].get(k)) or "other data"
        ends = "the labels are right; the other undoes their known errors"
    return (
        f"Nobody's {words.name(attribute)} is known: it is estimated from {source}. So a value is "
        f"a range between two estimates. One assumes that {ends}."
    )


def _estimated_groups(results: Results) -> Iterator[str]:
    rows = results.measurements.query(
        "group_source == 'inferred' and low < high and method == 'exact'"
    )
    return (how_estimated(results, attribute) for attribute in rows["attribute"].unique()[:2])


def _homes(results: Results) -> Iterator[str]:
    inferred = measured(results, population.INFERRED_HOMES)["value"].sum()
    for row in ValuedRow.read(results, measured(results, population.HOME_COVERAGE)):
        if inferred or row.value < 1:
            how = f" {words.count(inferred)} are inferred from their nights." if inferred else ""
            share, users = words.percent(row.value), words.count(row.users)
            yield f"{share} of {users} users have a known home.{how}"


def _without_a_group(results: Results) -> Iterator[str]:
    """For each attribute, where most people lack one: in a log, or else in the history."""
    labelled = measured(results, population.LABELLED)
    in_history = labelled.assign(unlabelled=labelled["users"] - labelled["value"])
    logs = results.details["unlabelled"]
    rows = (in_history if logs.empty else logs).query("unlabelled > 0")
    most = rows.sort_values("unlabelled", ascending=False).drop_duplicates("attribute")
    counts = [
        f"{words.count(row.unlabelled)} of {words.count(row.users)} for "
        f"{words.name(row.attribute)} in the {words.system(row)}"
        for row in UnlabelledRow.read(results, most.head(3))
    ]
    if counts:
        yield f"People without a group, who are not judged: {'; '.join(counts)}."


def _uneven_losses(results: Results) -> Iterator[str]:
    uneven = results.details[LOSSES.name].query("excess > 0").sort_values("excess", ascending=False)
    for row in LossRow.read(results, uneven.drop_duplicates("what").head(3)):
        whose = f"{words.percent(row.lost)} for {words.name(row.group)}, more than for others"
        if row.hidden > row.lost:
            whose = f"{words.percent(row.hidden)}, and nothing shows whose they are"
        yield f"{words.sentence(row.what)} come to {whose}. Verdicts allow for whatever they held."


def _searches(results: Results) -> Iterator[str]:
    rows = SubgroupRow.read(results, results.details[SubgroupRow.table.name])
    if rows and FROM_SEARCH not in set(results.measurements["group_source"]):
        widest = max(
            rows,
            key=lambda row: (
                words.missed(row) == "any gap",
                row.metric.unit == "share",
                row.missed or 0,
            ),
        )
        over = dict.fromkeys(name for row in rows for name in row.searched.split(", "))
        gap = words.missed(widest)
        gap = f"a gap of up to {gap}" if gap[0].isdigit() else gap
        yield (
            f"A search over {words.listed(list(over), 6)} found no subgroup past a limit, beyond "
            f"the groups' own findings. In one of {SMALL_SUBGROUP:.0%} of the "
            f"{widest.metric.counted}, it could have missed {gap}."
        )


def _assumptions(results: Results) -> Iterator[str]:
    notes = results.measurements.query("verdict == 'pass'")["notes"].explode().dropna()
    assumed = {str(note) for note in notes if note.cause is Cause.ASSUMPTION}
    yield from (words.stated(part, 300) for part in sorted(assumed)[:3])
