"""A comparison over the nights: since when it has been so, and a small line of its values."""

import datetime as dt
from collections.abc import Sequence

from markupsafe import Markup

from fairness.report import words
from fairness.report.findings import Finding
from fairness.report.lookup import lookup
from fairness.report.rows import DriftRow
from fairness.results.shareable import Results
from fairness.stats.breaches import CONTINUING
from fairness.stats.intervals import LEVEL
from fairness.stats.metric import Metric
from fairness.tables import TREND

Night = tuple[dt.date, float, str | None]
"""With the value and the verdict."""

_WIDTH, _HEIGHT, _EDGE, _LINE = 180, 40, 5, 13


def since_when(results: Results, finding: Finding) -> str:
    compared, said = results.manifest.comparison, []
    if finding.course == CONTINUING and finding.since:
        said.append(f"In breach since {words.day(finding.since)}.")
    drift = lookup(results).first(DriftRow, **finding.cells())
    if compared.date is None:
        return " ".join([*said, f"Not known: {compared.reason or 'there is no earlier night'}."])
    if finding.status == "breach" and not said:
        said.append("It is a new breach tonight.")
    if drift is None:
        said.append(f"It was not measured in this way on {words.day(compared.date)}.")
    elif drift.previous is not None:
        p = drift.p_change
        change = (
            "" if p is None else f"; the change {'is beyond' if p < LEVEL else 'could be'} chance"
        )
        then = words.amount(drift.previous, finding.metric)
        said.append(f"On {words.day(compared.date)} it measured {then}{change}.")
    return " ".join(said) or "Its earlier value is not shown."


def trend(results: Results, finding: Finding) -> Markup:
    if results.manifest.comparison.date is None:
        return Markup()
    rows = lookup(results).part(TREND, **finding.cells()).dropna(subset="value")
    nights = list(zip(rows["date"], rows["value"], rows["verdict"], strict=True))
    return sparkline(nights, finding.bound, finding.metric)


def sparkline(nights: Sequence[Night], limit: float | None, metric: Metric) -> Markup:
    """A diamond marks a breach, and the dashed line is the limit. One night makes no line."""
    if len(nights) < 2:
        return Markup()
    values = [*(value for _, value, _ in nights), *([] if limit is None else [limit])]
    (first, before, _), (last, now, _), low = nights[0], nights[-1], min(values)

    def y(value: float) -> int:
        return round(
            _HEIGHT - _EDGE - (value - low) / (max(values) - low or 1) * (_HEIGHT - 2 * _EDGE)
        )

    line, breaches = [], []
    for date, value, verdict in nights:
        point = (
            f"{round(_EDGE + (date - first) / (last - first) * (_WIDTH - 2 * _EDGE))} {y(value)}"
        )
        line.append(point)
        breaches += [f"M{point}m-4 0l4-4 4 4-4 4z"] * (verdict == "breach")
    ends = [(words.amount(own, metric), date) for own, date in ((before, first), (now, last))]
    label = "From {} to {}".format(*(f"{own} on {words.day(date)}" for own, date in ends))
    texts = Markup().join(
        Markup('<text x="{}" y="{}" text-anchor="{}">{}</text>').format(
            x, _HEIGHT + n * _LINE - 3, side, text
        )
        for x, side, (own, date) in zip((0, _WIDTH), ("start", "end"), ends, strict=True)
        for n, text in enumerate((own, f"{date.day} {date:%b %Y}"), 1)
    )
    return Markup(
        '<svg class="spark" viewBox="0 0 {} {}" role="img"><title>{}</title><path class="limit" '
        'd="{}"/><path class="line" d="M{}"/><path class="marks" d="{}"/>{}</svg>'
    ).format(
        *(_WIDTH, _HEIGHT + 2 * _LINE, label),
        "" if limit is None else f"M0 {y(limit)}H{_WIDTH}",
        *("L".join(line), "".join(breaches), texts),
    )
