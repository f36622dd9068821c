"""`[recommenders.study]`: built-in recommenders, their training and their replay."""

import re
from typing import Annotated, Literal

from pydantic import Field, PositiveInt, field_validator

from fairness.config.section import Section

BUILT_IN = ("mf", "ae", "mc", "ce", "mce", "most_visited", "random")


class Study(Section):
    models: list[str] = Field(default=list(BUILT_IN), min_length=1)
    steps: list[Annotated[int, Field(ge=1, le=1_000)]] = Field(
        default=list(range(10, 101, 10)), min_length=1
    )
    grid: Literal["small", "paper"] = "small"
    train_share: float = Field(default=0.7, gt=0, lt=1)
    candidates: Literal["adjacent"] | Annotated[int, Field(ge=1, le=1_000)] | None = None
    session_gap_hours: float = Field(default=8, gt=0, allow_inf_nan=False)
    max_locations: PositiveInt = 20_000
    max_examples: PositiveInt = 100_000

    @field_validator("models")
    @classmethod
    def _built_in_or_importable(cls, names: list[str]) -> list[str]:
        for name in names:
            if name not in BUILT_IN and not re.fullmatch(r"\w+(\.\w+)*:\w+(\.\w+)*", name):
                raise ValueError(
                    f"{name!r} is neither one of {', '.join(BUILT_IN)} "
                    "nor an import path such as 'package.module:function'"
                )
        return list(dict.fromkeys(names))
