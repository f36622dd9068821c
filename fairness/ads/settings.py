"""`[ads]`: the price of fairness, and differences in visits."""

import math
from typing import Annotated, Literal, Self

from pydantic import (
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    model_validator,
)

from fairness.features.places.area import AreaScheme
from fairness.features.places.decimal import DecimalCells, finest
from fairness.features.places.hexagon import Hexagons
from fairness.features.places.scheme import PlaceScheme
from fairness.runtime.settings import Digits, Needs, Section, Share


class InterestModels(Section):
    tags: Annotated[list[str], Needs("photos")] = Field(default_factory=list)
    merge_accents: bool = False
    classes: Annotated[list[str], Needs("venues")] = Field(default_factory=list)
    features: Literal["binary", "shares"] = "binary"
    split: Literal["users", "time"] = "users"
    time_share: float = Field(default=0.7, gt=0, lt=1)
    folds: int = Field(default=3, ge=2)
    penalties: list[PositiveFloat] = Field(default=[0.1, 1.0, 10.0], min_length=1)
    min_positives: PositiveInt = 10


class Parity(Section):
    epsilon: list[Share] = Field(min_length=1)
    attributes: list[str] | None = None


class Fences(Section):
    market_km: NonNegativeFloat = 50
    most_proposals: NonNegativeInt = 1_000
    min_audience: PositiveFloat = 0.5
    reach_km: PositiveFloat | None = None
    forbid: list[Annotated[str, Field(coerce_numbers_to_str=True)]] = Field(default_factory=list)
    solver_seconds: PositiveFloat = 60


class VarianceCoverage(Section):
    thresholds: list[Share] = Field(default=[0.05, 0.1], min_length=1)
    floors: list[NonNegativeInt] = Field(default=[300, 1_000], min_length=1)


class Ads(Section):
    locations: Annotated[AreaScheme | Hexagons, Field(discriminator="kind")] | None = None
    digits: list[Digits] = Field(default=[0, 1, 2, 3, 4], min_length=1)
    k: list[Annotated[float, Field(ge=0)]] = Field(
        default=[0, 0.5, 1, 2, float("inf")], min_length=1
    )
    generic_revenue: NonNegativeFloat = 1
    targeted_revenue: PositiveFloat = 2
    profiles: Literal["shares", "binary"] = "shares"
    multiscale: bool = False
    emd: Literal["auto", "exact", "clustered", "none"] = "auto"
    emd_exact_users: PositiveInt = 30_000
    emd_clusters: int = Field(default=500, ge=1, le=5_000)
    pair_search: Literal["driver", "executors"] = "driver"
    solver_seconds: PositiveFloat = 3_600
    interests: InterestModels | None = None
    parity: Annotated[Parity | None, Needs("ads.interests", "interests")] = None
    fences: Fences = Fences()
    coverage: VarianceCoverage = VarianceCoverage()
    audience_weighting: Literal["people", "impressions"] = "people"

    @property
    def levels(self) -> list[float | None]:
        """The granularities that are measured. None stands for `locations`."""
        return [None] if self.locations else [*sorted(set(self.digits))]

    @property
    def counted_schemes(self) -> dict[float | None, PlaceScheme]:
        """Those from which all granularities follow."""
        if self.locations:
            return {None: self.locations}
        return {digits: DecimalCells(digits=digits) for digits in finest(self.counted_digits)}

    @model_validator(mode="after")
    def _one_kind_of_cell(self) -> Self:
        if self.locations and (
            self.multiscale or self.digits != Ads.model_fields["digits"].default
        ):
            raise ValueError(
                "`digits` and `multiscale` are for decimal cells; remove them, or `locations`"
            )
        return self

    @property
    def counted_digits(self) -> list[float]:
        """With the coarser whole ones, which cost no more scans."""
        return sorted({*self.digits, *range(math.ceil(max(self.digits)))})
