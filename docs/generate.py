"""`make docs` writes the reference pages that follow from the code's own declarations."""

import re
from collections.abc import Iterator
from pathlib import Path

from fairness.ingest.inputs import INPUTS
from fairness.ingest.inputs.campaigns import Markets
from fairness.ingest.inputs.columns import InputColumn
from fairness.ingest.inputs.kind import InputKind
from fairness.ingest.inputs.recommendations import TargetTable
from fairness.metrics import metrics_by_name
from fairness.recommenders.metrics import PARITY_WITHIN
from fairness.report.glossary import IN_THE_MANUAL, IN_THE_REPORT
from fairness.stats.metric import Metric, Owner

_NOTICE = "<!-- Written by `make docs` from the code. Change the declaration, not this page. -->"
_OWNERS = {
    Owner.RECOMMENDER: "Recommenders",
    Owner.CAMPAIGN: "Campaigns",
    Owner.POLICY: "Computed ad policies",
    Owner.DATA: "The data itself",
}
_UNITS = {"share": "0 to 1", "nats": "divergence", "number": "", "revenue": "revenue"}
_TYPES = {"id": "id", "flag": "yes or no", "shape": "outline"}


def metrics() -> Iterator[str]:
    yield "# Metrics"
    yield (
        "These are the names in the column `metric` of the [measurements](reading-the-results.md), "
        "and under `[limits]`.\nOne that has a limit in the last column is a comparison: it is "
        "weighed against chance, and can pass or breach.\nThe others describe. The formulas are in "
        "[Methods](methods.md), [Quality](quality.md) and [Campaigns](campaigns.md)."
    )
    yield (
        "With a [baseline](quality.md#changes-from-a-baseline), each metric marked ± also has "
        "`<metric>_change`, whose limit is the worsening allowed.\nA criterion of your own is a "
        "metric like `parity_kl`, under the name that you give it. "
        "An [offer](offers.md) has metrics of its own. Every criterion has\n"
        "`_outside_support`, and one with `within` also `_across` and `_explained`."
    )
    every = metrics_by_name().values()
    changing = {metric.changed.name for metric in every if metric.changed}
    for owner, heading in _OWNERS.items():
        rows = ["| Metric | In the report | Measures | Unit | Its limit |", "|---" * 5 + "|"]
        own = (m for m in every if m.owner is owner and not m.changed)
        for metric in (m for m in own if not _is_a_repeat(m)):
            mark, unit = " ±" * (metric.name in changing), _UNITS.get(metric.unit, metric.unit)
            cells = f"`{metric.name}`{mark}", metric.title, metric.sentence, unit, _limit(metric)
            rows.append(f"| {' | '.join(cells)} |")
        yield from (f"## {heading}", "\n".join(rows))


def _is_a_repeat(metric: Metric) -> bool:
    """Each criterion has the same companions, which are listed for one."""
    is_companion = metric.is_diagnostic and metric.owner is Owner.RECOMMENDER
    return is_companion and not metric.name.startswith(PARITY_WITHIN)


def _limit(metric: Metric) -> str:
    if (test := metric.comparison) is None:
        return ""
    return "A floor" if test.parity else f"How much {test.worse}" if test.is_signed else "A ceiling"


def inputs() -> Iterator[str]:
    yield "# Inputs"
    yield (
        "Each input is a section of the config, such as `[inputs.checkins]`, or an argument of "
        "`fairness.audit`. Give only those that\nyour "
        "[audit needs](config.md#what-turns-each-audit-on). [Your data](your-data.md) says how "
        "values may be written."
    )
    yield (
        "A header matches a column's name or one of its other names, in any case and with any "
        "punctuation. Map any other header under\n`columns`. A `geometry` column of points "
        "can stand for `lat` and `lon`."
    )
    known: dict[str, list[str]] = {}
    for kind in (*INPUTS, TargetTable()):
        yield from (f"## {kind.name}", kind.purpose)
        if not isinstance(kind, Markets):
            rows = ["| Column | Needed | Holds | Also called |", "|---" * 4 + "|"]
            yield "\n".join([*rows, *(_column(kind, column, known) for column in kind.columns)])


def _column(kind: InputKind, column: InputColumn, known: dict[str, list[str]]) -> str:
    """`known` has the other names of each column where it first stood."""
    needed = "yes" if column.required else ""
    if (
        column.name in ("lat", "lon", "venue")
        and kind.in_place_of_point == "venue"
        and not column.required
    ):
        needed = "a point or a venue"
    others = dict.fromkeys(name for tier in column.synonyms for name in tier.split())
    names = [f"`{name}`" for name in others if name != column.name]
    first = known.setdefault(column.name, names)
    if first is not names and len(first) > 2 and set(first) <= set(names):
        names = ["as above", *(name for name in names if name not in first)]
    called = ", ".join(names)
    return f"| `{column.name}` | {needed} | {_TYPES.get(column.type, column.type)} | {called} |"


def glossary() -> Iterator[str]:
    yield "# Glossary"
    yield "These are the words that the report and this manual use."
    for word, meaning in sorted(
        (IN_THE_REPORT | IN_THE_MANUAL).items(), key=lambda e: e[0].lower()
    ):
        yield f"**{word}.** {meaning}"


def pages() -> dict[str, str]:
    return {
        f"{page.__name__}.md": re.sub(" {2,}", " ", "\n\n".join([*page(), _NOTICE])) + "\n"
        for page in (metrics, inputs, glossary)
    }


if __name__ == "__main__":
    for name, text in pages().items():
        (Path(__file__).parent / name).write_text(text, encoding="utf-8")
