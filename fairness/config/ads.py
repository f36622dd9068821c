"""`[ads]` and `[labels]`: the price of fairness, and groups that nobody declared."""

from typing import Annotated, Literal

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt

from fairness.config.inputs import GroupsInput
from fairness.config.section import Digits, PathOrUri, Section, Share


class InterestModels(Section):
    tags: list[str] = Field(default_factory=list)
    classes: list[str] = Field(default_factory=list)
    features: Literal["binary", "shares"] = "binary"
    split: Literal["users", "time"] = "users"
    time_share: float = Field(default=0.7, gt=0, lt=1)
    folds: int = Field(default=3, ge=2)
    penalties: list[PositiveFloat] = Field(default=[0.1, 1.0, 10.0], min_length=1)
    min_positives: PositiveInt = 10


class Parity(Section):
    epsilon: list[Share] = Field(min_length=1)
    attributes: list[str] | None = None


class Ads(Section):
    digits: list[Digits] = Field(default=[0, 1, 2, 3, 4], min_length=1)
    k: list[Annotated[float, Field(ge=0)]] = Field(
        default=[0, 0.5, 1, 2, float("inf")], min_length=1
    )
    generic_revenue: NonNegativeFloat = 1
    targeted_revenue: PositiveFloat = 2
    multiscale: bool = False
    emd: Literal["auto", "exact", "clustered", "none"] = "auto"
    emd_exact_users: PositiveInt = 30_000
    emd_clusters: int = Field(default=500, ge=1, le=5_000)
    pair_search: Literal["driver", "executors"] = "driver"
    solver_seconds: PositiveFloat = 3_600
    interests: InterestModels | None = None
    parity: Parity | None = None


class NameLabels(Section):
    path: PathOrUri
    attribute: str = "gender"
    min_births: PositiveInt = 50
    min_share: float = Field(default=0.95, gt=0.5, le=1)
    soft: bool = False


class PhotoLabels(Section):
    attribute: str
    first_photos: PositiveInt = 500
    mapping: dict[str, str] = Field(default_factory=dict)


class Labels(Section):
    names: NameLabels | None = None
    photos: PhotoLabels | None = None
    reference: GroupsInput | None = None
