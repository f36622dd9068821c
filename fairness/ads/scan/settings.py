"""`[scan]`"""

from typing import Annotated, Literal

from pydantic import Field

from fairness.runtime.settings import Section


class Scan(Section):
    regions: Literal["areas", "circles"] = "areas"
    radii_m: list[Annotated[float, Field(ge=50, le=1_000_000)]] = Field(
        default=[500, 1000, 2000, 4000], min_length=1, max_length=10
    )

    @property
    def site(self) -> list[str]:
        """The columns by which rows are counted."""
        return ["area"] if self.regions == "areas" else ["lat", "lon"]

    @property
    def digits(self) -> int:
        """Points are rounded to about 100 m, or to 10 m for small circles."""
        return 3 + (min(self.radii_m) < 500)
