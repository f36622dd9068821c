"""`index.html`: an output folder's nights, and each finding's trend over them."""

import datetime as dt
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import pandas as pd

from fairness.report import words
from fairness.report.findings import NOTABLE, Finding, comparisons
from fairness.report.headline import completeness
from fairness.report.listings.listing import Cell, Listing, Rich, amount, badge, link, listing
from fairness.report.over_nights import sparkline
from fairness.report.payload import Payload
from fairness.report.rows import SUBJECT
from fairness.report.templating import render_page
from fairness.results.archive import Archive
from fairness.results.drift import TREND_NIGHTS
from fairness.results.earlier_nights import real_nights
from fairness.results.manifest import Manifest
from fairness.results.runs import REPORT
from fairness.results.shareable import Results

INDEX = "index.html"

_MOST_FINDINGS = 3_000
_COUNTED = {"breach": "#Breaches", "inconclusive": "#Undecided", "pass": "#Within limit"}


@dataclass(frozen=True)
class _Night:
    results: Results
    rows: pd.DataFrame
    """The real systems' comparisons."""

    @property
    def manifest(self) -> Manifest:
        return self.results.manifest

    @property
    def report(self) -> str:
        return _report_of(self.manifest.run_id)


def write_index(archive: Archive) -> None:
    def page() -> str:
        runs = real_nights(archive) or archive.current()
        recent = [_night(archive, run_id) for run_id in list(runs.values())[-TREND_NIGHTS:]]
        return _page(recent, dict(list(runs.items())[:-TREND_NIGHTS]))

    archive.folder.write(archive.beside_runs(INDEX), archive.skipping_damage(page).encode())


def _night(archive: Archive, run_id: str) -> _Night:
    results = archive.run(run_id).results(tables=())
    rows = comparisons(results)
    return _Night(results, rows[~rows["simulated"]])


def _report_of(run_id: str) -> str:
    return f"runs/{run_id}/{REPORT}"


def _page(nights: Sequence[_Night], older: Mapping[dt.date, str]) -> str:
    findings, payload = _findings(nights), Payload()
    runs = {**older, **{night.manifest.date: night.manifest.run_id for night in nights}}
    payload.content["nights"] = [(str(date), _report_of(runs[date])) for date in runs]
    return render_page(
        "index.html",
        payload,
        facets=findings.facets,
        latest=nights[-1] if nights else None,
        nights=_nights(nights, older),
        findings=findings,
    )


def _nights(nights: Sequence[_Night], older: Mapping[dt.date, str]) -> Listing:
    def rows() -> Iterator[list[Cell]]:
        for night in reversed(nights):
            data, counts = completeness(night.manifest), night.rows["status"].value_counts()
            yield [
                link(str(night.manifest.date), night.report),
                data.text if data.status == "pass" else f"{data.text}\n{data.detail}",
                *(words.count(counts.get(status, 0)) for status in _COUNTED),
            ]
        for date, run_id in reversed(list(older.items())):
            yield [link(str(date), _report_of(run_id)), "", *[words.EMPTY] * len(_COUNTED)]

    missed = nights[-1].manifest.comparison.missed_nights if nights else []
    note = f"No run on {words.listed(list(map(str, missed)), 10)}." * bool(missed)
    return listing(["Night", "Data", *_COUNTED.values()], rows(), note)


def _findings(nights: Sequence[_Night]) -> Listing:
    """What breached on any of the nights, and the last night's other findings."""
    if not nights:
        return listing([], [])
    notable = nights[-1].rows[nights[-1].rows["status"].isin(NOTABLE)]
    breached = [night.rows.query("status == 'breach'") for night in reversed(nights)]
    subjects = pd.concat([rows[SUBJECT] for rows in (*breached, notable)]).drop_duplicates()
    note = f"The first {_MOST_FINDINGS:,} of {len(subjects):,} are listed."
    note, subjects = note * (len(subjects) > _MOST_FINDINGS), subjects.head(_MOST_FINDINGS)
    courses: list[list[tuple[_Night, Finding]]] = [[] for _ in range(len(subjects))]
    ranked = subjects.assign(rank=range(len(subjects)))
    for night in nights:
        rows = night.rows.merge(ranked)
        for rank, finding in zip(rows["rank"], Finding.read(night.results, rows), strict=True):
            courses[rank].append((night, finding))
    last = ["For", "Metric", "Last result", "#Last value"]
    columns = [*last, "Trend", "#Nights in breach", "First breach"]
    about = [course[-1][1] for course in courses]
    return listing(columns, (_course(course, nights[-1]) for course in courses), note, about)


def _course(course: Sequence[tuple[_Night, Finding]], latest: _Night) -> list[Cell]:
    """The line joins only the nights that measured it as the last one did."""
    night, last = course[-1]
    metric = last.metric

    def how(own: _Night, measured: Finding) -> tuple[object, ...]:
        return own.manifest.definition_of(metric.name), measured.cells()

    line = [
        (own.manifest.date, found.value, found.status)
        for own, found in course
        if found.value is not None and how(own, found) == how(night, last)
    ]
    breaches = [own.manifest.date for own, found in course if found.status == "breach"]
    gone = "" if night is latest else f"\nLast measured on {night.manifest.date}"
    return [
        link(f"{words.slice_of(last)}, {words.system(last)}", f"{night.report}#{last.anchor}"),
        metric.title + gone,
        badge(last.status),
        amount(last.value, metric),
        Rich(sparkline(line, last.bound, metric), "; ".join(f"{d}: {v:.4g}" for d, v, _ in line)),
        f"{len(breaches)} of {len(course)}",
        str(breaches[0]) if breaches else "",
    ]
