"""What earlier releases stored, in today's form. No other module knows an old format.

Formats 1 and 4 were released. Their files are never rewritten, and their numbers open as they are.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from fairness.ingest.completeness.nights import EarlierNight
from fairness.ingest.completeness.records import InputInventory, Inventory
from fairness.ingest.inputs import INPUTS
from fairness.recommenders.metrics import OUTSIDE_SUPPORT
from fairness.results.exact import ExactResults
from fairness.results.manifest import FORMAT_VERSION, Manifest
from fairness.runtime.table import Table
from fairness.stats.breaches import NEW
from fairness.stats.causes import Cause, Note
from fairness.stats.measurement import TOO_SMALL
from fairness.stats.verdicts import is_beyond_chance
from fairness.tables import BREACHES, DAILY_ROWS, SHARES

_TABLES_OF_1 = {"shares", "places", "funnel", "tuning", "rerank_curve", "drift", "trend"}
_TABLES_OF_4 = _TABLES_OF_1 | {
    *("breaches", "coarser_cells", "unlabelled", "daily_rows", "areas", "fences", "fence_areas"),
    *("fence_gaps", "audiences", "scan_regions", "unshown", "rerank_cost", "place_venues"),
}

# Before format 5, these words were all that told one cause from another.
_OPENINGS = {
    "no evidence: ": Cause.NO_EVIDENCE,
    "shut out: ": Cause.SHUT_OUT,
    "no pass: ": Cause.NO_PASS,
    "a pass assumes that ": Cause.ASSUMPTION,
    "concealed: ": Cause.CONCEALED,
    "undecided: ": Cause.UNDECIDED,
}
_ANY_OPENING = "|".join(_OPENINGS)
_NOTE = re.compile(
    rf"(?:^|; )(?:(undecided: )(.*)|(a pass assumes that |concealed: )(.*?)(?=; |$)"
    rf"|({_ANY_OPENING}|)(.+?)(?=; (?:{_ANY_OPENING})|$))",
    re.DOTALL,
)
_UNMEASURED = "a limit is set, but nothing in this run measures it"
_INCOMPLETE = "the night is incomplete ("
_BEYOND_CHANCE = ", but the disparity is beyond chance"
_IDLE_LIMIT = "applies to nothing, since no recommender or campaign in this run has that name."


def has_table(manifest: Manifest, table: Table) -> bool:
    version = manifest.format_version
    return version == FORMAT_VERSION or table.name in (
        _TABLES_OF_1 if version < 4 else _TABLES_OF_4
    )


def lacking_table(
    manifest: Manifest, table: Table, measurements: Callable[[], pd.DataFrame]
) -> pd.DataFrame:
    """It is empty. But format 1 did not follow breaches, so each counts from its own night."""
    if table is not BREACHES:
        return table.conform()
    breaches = measurements().query("verdict == 'breach'")
    return table.conform(breaches.assign(status=NEW, since=manifest.date, nights=1))


def todays_manifest(manifest: Manifest) -> Manifest:
    if manifest.format_version < 5:
        # A breach failed those runs, whatever they listed.
        if "breach" not in manifest.config["fail_on"]:
            manifest.config["fail_on"].insert(0, "breach")
        manifest.limit_warnings = [each for each in manifest.warnings if _IDLE_LIMIT in each]
    return manifest


def with_state_from_reasons(manifest: Manifest, measurements: pd.DataFrame) -> pd.DataFrame:
    """With `notes` and `beyond_chance`, for a run that has no table of notes."""
    reasons = measurements["reason"].where(measurements["reason"].notna(), "")
    rows = zip(reasons, measurements["verdict"], measurements["value"].notna(), strict=True)
    notes = pd.Series([tuple(notes_in(*row)) for row in rows], measurements.index, object)
    is_beyond = is_beyond_chance(measurements, manifest.metrics)
    says_so = [_BEYOND_CHANCE in reason for reason in reasons]
    return measurements.assign(notes=notes, beyond_chance=is_beyond | np.array(says_so, bool))


def notes_in(reason: str, verdict: str | None, has_value: bool) -> Iterator[Note]:
    """Joined again, they give the same `reason`."""
    parts = [
        [each for each in found.groups() if each is not None] for found in _NOTE.finditer(reason)
    ]
    plain = Cause.REMARK
    if verdict == TOO_SMALL:
        plain = Cause.TOO_SMALL
    elif reason == _UNMEASURED:
        plain = Cause.UNMEASURED
    elif not has_value and all(opening != "concealed: " for opening, _ in parts):
        plain = Cause.NO_VALUE
    return (
        Note(
            Cause.INCOMPLETE if text.startswith(_INCOMPLETE) else _OPENINGS.get(opening, plain),
            text,
        )
        for opening, text in parts
    )


def with_safe_upper_ends(results: ExactResults) -> ExactResults:
    """Format 1 took chance off both ends of a divergence's or an EMD's interval.

    The upper end was then no bound on the true value, so chance goes back on before it is judged.
    """
    table = results.measurements.copy()
    if results.manifest.format_version == 1:
        is_biased = table["metric"].map(lambda name: results.manifest.metrics[name].unit != "share")
        table["ci_high"] += table["baseline"].where(is_biased, 0)
    manifest = results.manifest.model_copy(update={"format_version": FORMAT_VERSION})
    return replace(results, manifest=manifest, measurements=table)


def earlier_night(manifest: Manifest, daily_rows: pd.DataFrame) -> EarlierNight:
    """Format 1 has only each input's total, which serves where there are no days or systems."""
    if (inventory := manifest.inventory) is None:
        whole = {k.name for k in INPUTS if not (k.has_days or k.names.are_systems)} & set(
            manifest.rows
        )
        inventory = Inventory(inputs=dict.fromkeys(whole, InputInventory()))
        daily_rows = DAILY_ROWS.conform({"input": n, "rows": manifest.rows[n].kept} for n in whole)
    return EarlierNight(manifest.date, inventory, manifest.incomplete, daily_rows)


def has_same_definition(
    night: pd.DataFrame,
    tonight: pd.Series,
    its_shares: Callable[[], pd.DataFrame],
    tonights_shares: Callable[[], pd.DataFrame],
) -> pd.Series:
    """For a night's rows of the history, and the definition that each has `tonight`.

    Format 1 left a target table out of the definition, but its shares show it.
    """
    is_same = night["definition"] == tonight
    but_for_table = ~is_same & (night["definition"] == tonight.map(lambda d: d.partition("-")[0]))
    if not but_for_table.any():
        return is_same
    before = its_shares().dropna(subset=["outcome", "target"])
    both = before.merge(tonights_shares(), on=list(SHARES.key))
    changed = both.loc[~np.isclose(both["target_x"], both["target_y"]), "metric"]
    has_changed = night["metric"].str.removesuffix(OUTSIDE_SUPPORT).isin(changed)
    return is_same | (but_for_table & ~has_changed)
