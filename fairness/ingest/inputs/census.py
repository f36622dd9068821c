"""Who lives in each area, in tables as statistics offices publish them."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain, pairwise
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, model_validator

from fairness.ingest.inputs.census_headers import (
    LABEL_OF_AREA,
    MOST_GROUPS,
    TOTAL,
    counts_among,
    id_parts,
    is_download,
    is_margin,
    labels_of,
    long_form,
)
from fairness.ingest.inputs.columns import (
    EXTRA,
    EXTRAS,
    LAT,
    LON,
    USER,
    InputColumn,
    columns_listed,
    plain,
    positions_of,
)
from fairness.ingest.inputs.geography import OWN_ID
from fairness.ingest.inputs.kind import InputKind
from fairness.ingest.inputs.preview import Preview, as_toml, texts_at
from fairness.ingest.inputs.recogniser import Recogniser
from fairness.ingest.inputs.rows import set_aside, without_conflicts
from fairness.ingest.inputs.settings import Input
from fairness.runtime.engine import functions as F
from fairness.runtime.engine.annotations import Column, DataFrame
from fairness.runtime.errors import InputError
from fairness.runtime.settings import PathOrUri, Section

_TOTAL, _GROUP, _BAND, _VARIABLE, _VALUE = "total", "group ", "band ", "variable", "value"
_WHERE = (
    InputColumn("region"),
    replace(LAT, synonyms=(*LAT.synonyms, "intptlat"), only_for="ads"),
    replace(LON, synonyms=(*LON.synonyms, "intptlon intptlong")),
)
NAME_THE_GROUPS = 'Name the groups, as in groups = { Black = "B03002_004E" }.'
_FILE_NAMES = "census|acs|decennial|nhgis|population"

Header = Annotated[int, Field(ge=1)] | str
Columns = Annotated[
    list[Header],
    BeforeValidator(lambda named: named if isinstance(named, list) else [named]),
    Field(min_length=1),
]


class Bands(Section):
    column: Header
    path: PathOrUri | None = None
    edges: list[float] | None = Field(default=None, min_length=1)
    quantiles: int | None = Field(default=None, ge=2, le=20)

    @model_validator(mode="after")
    def _one_rule(self) -> Self:
        if self.edges and self.quantiles:
            raise ValueError("give `edges` or `quantiles`, not both")
        if any(low >= high for low, high in pairwise(self.edges or ())):
            raise ValueError("`edges` must rise, as in [40000, 80000]")
        return self


class CensusInput(Input):
    attribute: str | None = Field(default=None, min_length=1)
    groups: dict[str, Columns] | None = Field(default=None, min_length=1)
    bands: dict[str, Bands] = Field(default_factory=dict)

    @property
    def has_groups(self) -> bool:
        return bool(self.attribute or self.groups or not self.bands)

    @property
    def further_headers(self) -> list[str | int]:
        return [*chain(*(self.groups or {}).values()), *(b.column for b in self.bands.values())]

    @property
    def side_tables(self) -> dict[str, "CensusInput"]:
        """The numbers that were downloaded apart, in files that are written as this one is."""
        area = {ours: theirs for ours, theirs in self.columns.items() if ours == "area"}
        alike = {"table": None, "columns": area, "attribute": None, "groups": None}
        return {
            name: self.model_copy(
                update=alike
                | {"path": own.path, "bands": {name: own.model_copy(update={"path": None})}}
            )
            for name, own in self.bands.items()
            if own.path
        }

    @property
    def groups_defined(self) -> dict[str, Any]:
        return self.model_dump(
            mode="json",
            include={"groups", "bands"},
            exclude={"bands": {"__all__": {"path"}}},
            exclude_defaults=True,
        )

    @model_validator(mode="after")
    def _attributes_differ(self) -> Self:
        if self.attribute in self.bands:
            raise ValueError(f"{self.attribute!r} is both the attribute and a name under `bands`")
        return self


class _CensusFiles(Recogniser):
    def is_evident(self, file: Preview) -> bool:
        is_census = is_download(file) or "total" in file.found or re.search(_FILE_NAMES, file.name)
        return bool(is_census) and not USER.is_among(file.headers)

    def settings(self, file: Preview) -> Iterator[str]:
        if long := long_form(file, None):
            names = sorted(set(texts_at(file.rows, long[0])))
            counts = counts_among(names)
        else:
            names, taken = file.headers[: file.width], {at[0] for at in file.found.values()}
            counts = counts_among(names, labels_of(file), taken)
        yield 'attribute = "group"  # TODO: say what the groups are of, such as "race".'
        yield "# TODO: keep only groups that do not overlap, and give them short names."
        if "total" not in file.found:
            total = "..." if counts.total is None else names[counts.total]
            yield f"# TODO: add total = {as_toml(total)} to `columns`, for all residents."
        yield "[inputs.census.groups]"
        for label, at in list(counts.groups.items())[: 2 * MOST_GROUPS]:
            yield f"{as_toml(label)} = {as_toml(names[at])}"


class Census(InputKind):
    """Its table has `area`, `total`, and `counts` and `numbers` as lists of name and value.

    A long file gives the list `variables` in their place, to be sorted out once all are known.
    """

    name = "census"
    purpose = (
        "[Residents by area](geography.md#the-census). Beside these columns it has a count for "
        "each group."
    )
    columns = (OWN_ID, TOTAL, *_WHERE)
    settings = CensusInput
    group_source = "inferred"
    extras = "number"
    advice: Mapping[str, str] = {
        "missing_count": "A count is blank, or a code such as -666666666, so these areas have no "
        "residents here.",
        "conflicting_counts": "An area needs one row. Keep one year, and one kind of area.",
    }
    recogniser = _CensusFiles(
        precedence=2,
        stands_alone=True,
        note_if_several="A number such as income goes under `bands`, with its own `path`.",
    )

    def columns_implied(self, file: Preview, spec: Input) -> dict[str, Any]:
        columns, headers = dict(spec.columns), set(map(plain, file.headers))
        has_id = any(tier & headers - {"tract"} for tier in OWN_ID.tiers)
        if not has_id and (parts := id_parts(file)):
            columns.setdefault("area", [*parts])
        total = columns.get("total")
        if isinstance(total, str) and plain(total) not in headers and _as_long(file, spec):
            del columns["total"]
        return columns

    def columns_read(
        self, found: dict[str, int], file: Preview, spec: CensusInput
    ) -> dict[str, int]:
        numbers = {_TOTAL: found["total"]} if "total" in found else {}
        if long := _as_long(file, spec):
            numbers |= {_VARIABLE: long[0], _VALUE: long[1]}
        else:
            numbers |= _wide_columns(file, spec, found)
        own = {c.name: found[c.name] for c in (OWN_ID, *_WHERE) if c.name in found}
        return own | {EXTRA + name: at for name, at in numbers.items()}

    def derive(self, rows: DataFrame, spec: CensusInput) -> DataFrame:
        def starting(prefix: str) -> Column:
            return F.filter(EXTRAS, lambda extra: extra["name"].startswith(prefix))

        def listed(prefix: str, suffix: str = "") -> Column:
            def entry(extra: Column) -> Column:
                name = F.regexp_extract(extra["name"], f"(?s)^{prefix}(.*){suffix}$", 1)
                return F.struct(name.alias("name"), extra["figure"]["value"].alias("value"))

            return F.transform(starting(prefix), entry)

        def is_label(extra: Column) -> Column:
            return extra["figure"]["value"].isNull() & extra["text"].rlike(r"\pL{2}")

        # The Census Bureau's second header row has a label in every cell.
        is_header = F.forall(EXTRAS, is_label) & F.lower("area").rlike(LABEL_OF_AREA)
        counts = F.filter(EXTRAS, lambda extra: extra["name"].rlike(f"^(?:{_TOTAL}|{_GROUP})"))
        is_missing = F.exists(counts, lambda n: F.coalesce(n["figure"]["value"] < 0, F.lit(True)))
        rows = set_aside(
            rows,
            (is_header, "second_header"),
            (F.exists(counts, lambda count: count["figure"]["is_bad"]), "bad_count"),
            (F.exists(starting(_VARIABLE), lambda name: name["text"].isNull()), "missing_variable"),
            (is_missing, "missing_count"),
        )
        values = {
            "total": F.get(starting(_TOTAL), 0)["figure"]["value"],
            "counts": listed(_GROUP, r" \(\d+\)"),  # A group may be the sum of several columns.
            "numbers": listed(_BAND),
            _VARIABLE: F.get(starting(_VARIABLE), 0)["text"],
            _VALUE: F.get(starting(_VALUE), 0)["figure"]["value"],
        }
        where = [each.name for each in _WHERE if each.name in rows.columns]
        return rows.withColumns(values).select("area", *where, *values, "source", "reason", "raw")

    def check_across_rows(self, rows: DataFrame) -> DataFrame:
        counts = F.to_json(F.struct("total", "counts", "numbers", _VALUE))
        return without_conflicts(rows, ["area", _VARIABLE], counts, "conflicting_counts")

    def table(self, kept: DataFrame) -> DataFrame:
        variable = F.struct(F.col(_VARIABLE).alias("name"), _VALUE)
        return kept.groupBy("area").agg(
            F.max("total").alias("total"),
            *(F.max(each.name).alias(each.name) for each in _WHERE if each.name in kept.columns),
            # With `first`, Sail counts a whole batch of memory for each area's list.
            *(F.get(F.collect_list(name), 0).alias(name) for name in ("counts", "numbers")),
            F.collect_list(variable).alias("variables"),
        )


def _as_long(file: Preview, spec: Input) -> tuple[int, int] | None:
    """None if the config takes counts from its columns, as it may where there is one variable."""
    headers = set(map(plain, file.headers))
    if any(isinstance(theirs, int) or plain(theirs) in headers for theirs in spec.further_headers):
        return None
    return long_form(file, spec.attribute if isinstance(spec, CensusInput) else None)


def _wide_columns(file: Preview, spec: CensusInput, found: Mapping[str, int]) -> dict[str, int]:
    headers = file.headers
    numbers = {
        _BAND + name: positions_of(f"bands.{name}", bands.column, headers)[0]
        for name, bands in spec.bands.items()
        if not bands.path
    }
    groups: Mapping[str, Sequence[str | int]] = spec.groups or {}
    if spec.has_groups and not groups:
        counts = counts_among(headers, labels_of(file), {*found.values(), *numbers.values()})
        if not counts.is_clear:
            raise InputError(
                f"it is not clear which columns count groups. {columns_listed(headers)} "
                + NAME_THE_GROUPS
            )
        groups = {name: [at + 1] for name, at in counts.groups.items()}
        if counts.total is not None and "total" not in found:
            numbers[_TOTAL] = counts.total
    for name, columns in groups.items():
        for part, theirs in enumerate(columns, 1):
            at = numbers[f"{_GROUP}{name} ({part})"] = positions_of(name, theirs, headers)[0]
            if is_margin(headers[at], headers):
                raise InputError(
                    f"{headers[at]!r} is a margin of error, and counts no one. Give its estimate "
                    f"for {name!r} under `groups`."
                )
    return numbers
