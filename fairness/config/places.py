"""The area that is audited, and the three ways to turn a place into a location."""

from typing import Annotated, Literal, Self

from pydantic import Field, PositiveFloat, model_validator

from fairness.config.section import Digits, Latitude, Longitude, Section


class Area(Section):
    """A bounding box. With `west` greater than `east` it spans the 180th meridian."""

    south: Latitude
    west: Longitude
    north: Latitude
    east: Longitude

    @model_validator(mode="after")
    def _south_of_north(self) -> Self:
        if self.south >= self.north:
            raise ValueError("south must be less than north")
        return self


class SquareGrid(Section):
    kind: Literal["square"] = "square"
    centre: tuple[Latitude, Longitude]
    side_m: PositiveFloat = 15_000
    cells: int = Field(default=64, ge=1, le=100_000)


class DecimalCells(Section):
    kind: Literal["decimal"] = "decimal"
    digits: Digits = 3


class VenueIds(Section):
    kind: Literal["venue"] = "venue"


Locations = Annotated[SquareGrid | DecimalCells | VenueIds, Field(discriminator="kind")]
