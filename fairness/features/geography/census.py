"""The census on the driver: for each attribute, every area's residents by group."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain, pairwise

import numpy as np
import pandas as pd

from fairness.features.places.area_map import AreaMap, respelled_as
from fairness.ingest.inputs.census import NAME_THE_GROUPS, Bands, CensusInput
from fairness.ingest.inputs.census_headers import TOTAL, counts_among
from fairness.ingest.inputs.columns import plain
from fairness.runtime.errors import InputError
from fairness.runtime.names import fold_text, merge_spellings, some_names

OTHER = "Other"
ID_ADVICE = "Map `area`, under `columns`, to a column that has the same ids in both."

_WHERE = ["region", "lon", "lat"]
_QUARTILES = 4
_MOST_OVERLAP = 0.05


@dataclass(frozen=True)
class Census:
    """Indexed by area, as `areas` spells the ids."""

    residents: pd.Series
    counts: dict[str, pd.DataFrame]
    """By attribute, with a column for each group. An area without a band has no row there."""
    banded: frozenset[str] = frozenset()
    """The attributes that are facts about an area, so that a home there leaves no doubt."""
    warnings: list[str] = field(default_factory=list)
    where: pd.DataFrame = field(default_factory=lambda: pd.DataFrame(columns=_WHERE))
    """Each area's `region`, `lon` and `lat`, as far as it gives them."""

    def shares(self, attribute: str) -> pd.DataFrame:
        """Of the areas that have residents."""
        counts = self.counts[attribute]
        lived_in = counts[counts.sum(axis=1) > 0]
        return lived_in.div(lived_in.sum(axis=1), axis=0)


def census_of(
    rows: pd.DataFrame, spec: CensusInput, areas: AreaMap | None, *band_tables: pd.DataFrame
) -> Census:
    """From the checked rows of the input, and of the tables that its bands name."""
    rows = _by_area(rows, areas.ids if areas else ())
    groups, total, numbers = _columns(rows, spec)
    uncounted = rows.index.difference(groups.index)
    sums = _summaries(rows["area"][groups.index], groups, total)
    sums = sums.difference(areas.ids if areas else [])
    groups, total, numbers = groups.drop(sums), total.drop(sums), numbers.drop(sums)
    _refuse_shares(groups, total)
    if not spec.groups:
        _refuse_subtotals(groups)
    for table, (_, own) in zip(band_tables, sorted(spec.side_tables.items()), strict=True):
        numbers = numbers.join(_columns(_by_area(table, rows.index), own)[2])
    warnings = list(_overlaps(groups, total))
    if len(uncounted):
        warnings.append(
            f"census: a count is missing, so {some_names(uncounted)} have no residents."
        )
    if len(sums):
        warnings.append(f"census: rows that sum other rows up are left out ({some_names(sums)}).")
    counts = {}
    if spec.has_groups:
        groups = counts[spec.attribute or "group"] = _with_the_rest(groups, total)
    residents = groups.sum(axis=1) if spec.has_groups else total
    if not residents.sum():
        raise InputError(
            "census: it counts no residents. Check `groups`, or map `total` under `columns`."
        )
    for name, bands in spec.bands.items():
        # A code for no value is a negative whole number. A score may be a negative fraction.
        values = numbers[name][(numbers[name] >= 0) | (numbers[name] % 1 > 0)]
        if not residents[values.index].sum():
            raise InputError(
                f"census: no area has a number under bands.{name}. Check its `column`."
            )
        counts[name] = _in_bands(values, residents[values.index], bands)
        lacking = residents.drop(values.index)
        if lacking.any():
            warnings.append(f"census: no number gives a band of {name} for {described(lacking)}.")
    warnings += _mismatches(residents, areas) if areas else ()
    where = rows.reindex(index=residents.index, columns=_WHERE)
    regions = merge_spellings(where["region"].value_counts().to_dict(), {})
    where = where.assign(region=where["region"].map(regions))
    return Census(residents, counts, frozenset(spec.bands), warnings, where)


def described(residents: pd.Series) -> str:
    """Some areas, for a message."""
    areas = f"{len(residents):,} area{'s' * (len(residents) != 1)}"
    return f"{areas} with {residents.sum():,.0f} residents ({some_names(residents.index)})"


def _by_area(rows: pd.DataFrame, known: Iterable[str]) -> pd.DataFrame:
    ids = respelled_as(known, rows["area"])
    if ids.duplicated().any():
        raise InputError(
            f"census: {some_names(ids[ids.duplicated()])} has two rows, under two spellings of its "
            "id. Keep one."
        )
    return rows.set_index(ids).sort_index()


def _by_name(lists: pd.Series) -> pd.DataFrame:
    """Every row lists the same names, unless its file has other columns."""
    entries = [(area, e["name"], e["value"]) for area, listed in lists.items() for e in listed]
    long = pd.DataFrame(entries, columns=["area", "name", "value"]).astype({"value": float})
    wide = long.groupby(["area", "name"])["value"].sum(min_count=1).unstack()
    return wide.reindex(lists.index)


def _in_one_spelling(variables: pd.DataFrame) -> pd.DataFrame:
    alike = variables.T.groupby(merge_spellings(variables.count().to_dict(), {}))
    if (alike.count() > 1).any(axis=None):
        raise InputError("census: an area has one variable under two spellings. Keep one row.")
    return alike.first().T


def _columns(rows: pd.DataFrame, spec: CensusInput) -> tuple[pd.DataFrame, pd.Series, pd.DataFrame]:
    """The groups' counts, the total, and the numbers for bands, of the areas that have counts."""
    is_long = {entry["name"] is not None for listed in rows["variables"] for entry in listed}
    if True not in is_long:
        return _by_name(rows["counts"]), rows["total"], _by_name(rows["numbers"])
    if False in is_long:
        raise InputError(
            "census: only some of its files have a row for each variable. Save all alike."
        )
    variables = _in_one_spelling(_by_name(rows["variables"]))
    names = list(variables.columns)

    def named(theirs: str | int) -> str:
        """tidycensus drops the E from the Census Bureau's codes."""
        for wanted in (str(theirs), str(theirs).removesuffix("E")):
            if found := [name for name in names if plain(name) == plain(wanted)]:
                return wanted if wanted in found else found[0]
        raise InputError(f"census: no variable is {theirs!r}. They are {some_names(names)}.")

    bands = {name: named(own.column) for name, own in spec.bands.items() if not own.path}
    groups = {name: list(map(named, parts)) for name, parts in (spec.groups or {}).items()}
    has_total = rows["total"].notna().any()
    totals = [] if has_total else list(map(named, spec.headers_of("total")))
    totals += [name for name in names if TOTAL.is_among([name])]
    if spec.has_groups and not groups:
        taken = [names.index(name) for name in (*bands.values(), *totals)]
        if not (counts := counts_among(names, (), taken)).is_clear:
            raise InputError(
                f"census: not all of {some_names(names)} may be groups. {NAME_THE_GROUPS}"
            )
        groups = {name: [names[at]] for name, at in counts.groups.items()}
        totals += [] if counts.total is None else [names[counts.total]]
    totals = [] if has_total else totals[:1]
    counted = variables[(variables[[*chain(*groups.values()), *totals]] >= 0).all(axis=1)]
    if len(counted) < (1 - spec.max_set_aside) * len(variables):
        raise InputError(
            f"census: {len(variables) - len(counted):,} of {len(variables):,} areas lack a count. "
            "Give each area a row for every group, with 0 where it has no one."
        )
    sums = {name: counted[parts].sum(axis=1) for name, parts in sorted(groups.items())}
    return (
        pd.DataFrame(sums, counted.index),
        counted[totals[0]] if totals else rows["total"][counted.index],
        pd.DataFrame({name: counted[own] for name, own in bands.items()}, counted.index),
    )


def _summaries(ids: pd.Series, groups: pd.DataFrame, total: pd.Series) -> pd.Index:
    """Rows for a larger kind of area than most are, and a row that is the sum of all others."""
    levels = ids.str.extract(r"^(\d{3})\w{2,4}US", expand=False).fillna("")
    is_larger = levels != levels.mode().max()
    counts = groups.assign(**{"": total})[~is_larger].fillna(0)
    is_sum = np.isclose(2 * counts, counts.sum(), 0.002).all(axis=1) & (len(counts) > 3)
    return ids.index[is_larger & (levels != "")].union(counts.index[is_sum & counts.any(axis=1)])


def _refuse_shares(groups: pd.DataFrame, total: pd.Series) -> None:
    sums = groups.sum(axis=1)[lambda sums: sums > 0]
    are_percentages = sums.between(99, 101).all() and total.max() > 200
    if len(sums) and sums.max() <= 101 and (are_percentages or (groups % 1 > 0).any(axis=None)):
        raise InputError("census: its groups look like shares. Give numbers of residents.")


def _refuse_subtotals(groups: pd.DataFrame) -> None:
    """A column that is the sum of some others, in every area, would count their people twice."""
    from scipy.optimize import nnls  # It is slow to load.

    groups = groups.fillna(0)
    for name in groups.columns[groups.nunique() > 2] if groups.shape[1] > 2 else ():
        others = groups.drop(columns=name)
        fitted = others.loc[:, nnls(others, groups[name])[0] > 0.5]
        for parts in (others, fitted):
            if parts.any().sum() > 1 and np.allclose(parts.sum(axis=1), groups[name]):
                raise InputError(
                    f"census: {name!r} is the sum of {some_names(parts.columns)}, and so no group "
                    f"beside them. {NAME_THE_GROUPS}"
                )


def _with_the_rest(groups: pd.DataFrame, total: pd.Series) -> pd.DataFrame:
    groups = groups.fillna(0)
    rest = (total - groups.sum(axis=1)).round(6).clip(lower=0).fillna(0)
    if rest.any():
        name = next((name for name in groups if fold_text(name) == fold_text(OTHER)), OTHER)
        groups[name] = groups.get(name, 0) + rest
    return groups


def _overlaps(groups: pd.DataFrame, total: pd.Series) -> Iterator[str]:
    summed = groups[total.notna()].sum().sum()
    if summed > (1 + _MOST_OVERLAP) * total.sum():
        yield (
            f"census: the groups add up to {summed:,.0f} people, and `total` to "
            f"{total.sum():,.0f}. Some are counted twice, as in a subtotal. List only groups that "
            "do not overlap."
        )


def _in_bands(values: pd.Series, residents: pd.Series, bands: Bands) -> pd.DataFrame:
    """Quantiles are of residents, so that each band has about as many."""
    cuts = np.linspace(0, 1, (bands.quantiles or _QUARTILES) + 1)[1:-1]
    edges = bands.edges or np.unique(
        np.quantile(values, cuts, weights=residents, method="inverted_cdf")
    )
    said = [f"{edge:,.10g}" for edge in edges]
    names = [f"under {said[0]}", *map(" to ".join, pairwise(said)), f"{said[-1]} or more"]
    band = np.array(names)[np.searchsorted(edges, values, side="right")]
    counts = pd.get_dummies(pd.Series(band, values.index), dtype=float).mul(residents, axis=0)
    return counts.loc[:, counts.any()]


def _mismatches(residents: pd.Series, areas: AreaMap) -> Iterator[str]:
    unmapped, uncounted = (
        residents.drop(areas.ids, errors="ignore"),
        areas.ids.difference(residents.index),
    )
    if len(uncounted) == len(areas.ids):
        raise InputError(
            f"census: none of its ids ({some_names(residents.index)}) is in `areas` "
            f"({some_names(areas.ids)}). {ID_ADVICE}"
        )
    if len(unmapped):
        yield f"census: `areas` has no outline for {described(unmapped)}."
    if len(uncounted):
        yield (
            f"areas: the census has no counts for {len(uncounted):,} of {len(areas.ids):,} "
            f"({some_names(uncounted)})."
        )
