"""`[inputs.X]`: where each table is and how to read it."""

import codecs
import difflib
import re
from collections.abc import Collection
from typing import Literal, Self

from pydantic import Field, field_validator, model_validator

from fairness.settings import PathOrUri, Section, Share, Zone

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

    @property
    def extra_columns(self) -> list[str]:
        """Those that the user asks for, beyond the ones that the input declares."""
        return []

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
