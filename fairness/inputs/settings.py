"""`[inputs.X]`: where each table is and how to read it."""

import codecs
import difflib
import re
from collections.abc import Collection
from typing import Literal, Self

from pydantic import Field, ValidationInfo, field_validator, model_validator

from fairness.settings import PathOrUri, Section, Share, Zone

COLUMNS = {
    "checkins": ("user", "time", "lat", "lon", "venue", "count", "id"),
    "photos": ("user", "time", "lat", "lon", "id", "tags", "caption", "labels"),
    "traces": ("user", "time", "lat", "lon"),
    "venues": ("venue", "lat", "lon", "class", "name", "weight"),
    "groups": ("user", "attribute", "group", "weight"),
    "profiles": ("user", "name"),
    "recommendations": (
        *("user", "time", "lat", "lon", "venue"),
        *("recommender", "rank", "request", "score"),
    ),
    "interests": ("user", "topic", "score", "label"),
    "deliveries": ("user", "time", "campaign", "targeted", "count"),
    "target": ("outcome", "weight", "group"),
    "births": ("name", "sex", "count"),
}

EPOCH_UNITS = ("seconds", "milliseconds", "microseconds", "nanoseconds")
DAY_ORDERS = ("day_first", "month_first")
_NAMED_TIME_FORMATS = (*EPOCH_UNITS, *DAY_ORDERS, "excel")
_SPARK_PATTERN = re.compile(r"(?=.*y)(?=.*[dD])(?:'[^']*'|[yMLdDHhkKmsSaXxZzVO]|[^A-Za-z%'])+")


def check_column_names(mapped: Collection[str], known: Collection[str]) -> None:
    mistakes = []
    for name in mapped:
        if name not in known:
            nearest = difflib.get_close_matches(name, known, n=1, cutoff=0.5)
            hint = f"did you mean {nearest[0]!r}?" if nearest else f"use {', '.join(known)}"
            mistakes.append(f"unknown name {name!r} under columns; {hint}")
    if mistakes:
        raise ValueError(" ".join(mistakes))


class Input(Section):
    path: PathOrUri | None = None
    table: str | None = None
    columns: dict[str, str | int] = Field(default_factory=dict)
    encoding: str = "utf-8"
    separator: str | None = Field(default=None, pattern=r"^(?:[^\r\n\"]|spaces)$")
    header: bool | None = None
    multiline: bool | None = None
    decimal: Literal[".", ","] | None = None
    time_format: str | None = None
    zone: Zone | None = None
    tag_separator: str | None = Field(default=None, min_length=1)
    missing: list[str] = Field(default=["NULL", "null", "\\N", "NaN", "nan", "N/A", "#N/A"])
    rename: dict[str, str] = Field(default_factory=dict)
    max_set_aside: Share = 0.2

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, name: str) -> str:
        try:
            "".encode(name)
        except LookupError:
            raise ValueError(f"unknown encoding {name!r}; try 'utf-8' or 'windows-1252'") from None
        return codecs.lookup(name).name.removesuffix("-sig")

    @field_validator("columns")
    @classmethod
    def _positions_from_one(cls, columns: dict[str, str | int]) -> dict[str, str | int]:
        if any(isinstance(column, int) and column < 1 for column in columns.values()):
            raise ValueError("positions count from 1")
        return columns

    @field_validator("time_format")
    @classmethod
    def _known_time_format(cls, name: str | None) -> str | None:
        if name is None or name in _NAMED_TIME_FORMATS or _SPARK_PATTERN.fullmatch(name):
            return name
        raise ValueError(
            f"use one of {', '.join(_NAMED_TIME_FORMATS)}, "
            "or a Spark pattern without a weekday, such as 'dd/MM/yy HH:mm'"
        )

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if self.path is not None and self.table is not None:
            raise ValueError("give a path or a table, not both")
        return self


class GroupsInput(Input):
    attributes: list[str] | None = Field(default=None, min_length=1)
    intersections: list[list[str]] = Field(default_factory=list)

    @model_validator(mode="after")
    def _columns_are_known(self) -> Self:
        check_column_names(self.columns, [*COLUMNS["groups"], *(self.attributes or ())])
        return self


class Inputs(Section):
    checkins: Input | None = None
    photos: Input | None = None
    traces: Input | None = None
    venues: Input | None = None
    groups: GroupsInput | None = None
    profiles: Input | None = None
    recommendations: Input | None = None
    interests: Input | None = None
    deliveries: Input | None = None

    @field_validator("*")
    @classmethod
    def _columns_are_known(cls, spec: Input | None, info: ValidationInfo) -> Input | None:
        if spec is not None and info.field_name != "groups":
            check_column_names(spec.columns, COLUMNS[str(info.field_name)])
        return spec

    def named(self) -> dict[str, Input]:
        return {name: spec for name, spec in self if spec is not None}
