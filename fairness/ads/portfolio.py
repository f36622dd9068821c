"""All campaigns together: how large each is, and how many keep their variance low."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import product

import pandas as pd

from fairness.ads.metrics import DELIVERY_VARIANCE, OF_ADS, VARIANCE_COVERAGE
from fairness.ads.settings import VarianceCoverage
from fairness.runtime.engine.driver import collect
from fairness.stats.audit import AuditData
from fairness.stats.chance import Noise
from fairness.stats.estimator import with_evidence
from fairness.stats.intervals import TIE
from fairness.stats.measurement import Key, Measurement

_AMOUNTS, _LABELS = ["impressions", "spend"], ["advertiser", "currency"]
_NO_DIGIT = r"(?<!\d)[eE]|[eE](?![+-]?\d)|[^\d.,eE-]"
_DECIMAL = r"^0([.,])|([.,])(?:\d{1,2}|\d{4,})(?:[eE].*)?$"
_FEWEST_ADS = 5  # Without a limit, a share of fewer is not worth a row.


def amounts(texts: pd.Series) -> pd.Series:
    """However a column writes them. A mark is the decimal one if some cell shows that it is."""
    digits = texts.astype("string").str.normalize("NFKC").str.replace(_NO_DIGIT, "", regex=True)
    digits = digits.str.strip(".,")
    marks = digits.str.extract(_DECIMAL).stack().value_counts().index
    thousands = "[.,]" if marks.empty else "," if marks[0] == "." else r"\."
    plain = digits.str.replace(thousands, "", regex=True).str.replace(",", ".")
    return pd.to_numeric(plain, errors="coerce").astype(float)


def stated_sizes(data: AuditData) -> pd.DataFrame:
    """By campaign, from `campaigns`. An amount that each of its rows repeats counts once."""
    rows = pd.DataFrame(columns=["campaign", *_AMOUNTS, *_LABELS])
    if "campaigns" in data.tables:
        stated = data.tables["campaigns"].select(*rows.columns)
        rows = collect(stated, "rows of fences", data.capacity).sort_values(_LABELS)
    own = rows.assign(**{name: amounts(rows[name]) for name in _AMOUNTS})
    each = own.groupby("campaign")
    sums = each[_AMOUNTS].sum().where(each[_AMOUNTS].nunique() > 1, each[_AMOUNTS].max())
    return sums.join(each[_LABELS].first())


def variance_coverage(
    measurements: Sequence[Measurement],
    impressions: pd.Series,
    settings: VarianceCoverage,
    is_limited: bool,
) -> Iterator[Measurement]:
    """It counts measured variances, as the settlement does. An ad without one could be either."""
    variances: dict[str | None, dict[str | None, float | None]] = defaultdict(dict)
    for measured in measurements:
        if measured.metric is DELIVERY_VARIANCE:
            variances[measured.key.attribute][measured.key.campaign] = measured.value
    cells = product(variances, sorted(set(settings.thresholds)), sorted(set(settings.floors)))
    for attribute, threshold, floor in cells:
        own = pd.Series(variances[attribute], dtype=float)
        own = own[impressions.reindex(own.index) >= floor]
        if own.count() < (1 if is_limited else _FEWEST_ADS):
            continue
        within, unknown = (own <= threshold + TIE).sum(), own.isna().sum()
        value, low, high = within / own.count(), within / len(own), (within + unknown) / len(own)
        group = f"within {100 * threshold:g}%, from {floor:,} impressions"
        key = Key(attribute=attribute, group=group)
        measured = Measurement(VARIANCE_COVERAGE, key, value, own.count(), group_source=OF_ADS)
        noise = Noise(0, high - value, value - low, p_value=float(not high < 1))
        yield with_evidence(measured, noise)
