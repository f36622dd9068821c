"""`[recommenders]`: locations, criteria, and the optional study and repair."""

import re
from typing import Annotated, Literal, Self

from pydantic import (
    BeforeValidator,
    Discriminator,
    Field,
    PositiveInt,
    Tag,
    field_validator,
    model_validator,
)

from fairness.features.places import AnyScheme
from fairness.features.places.decimal import DecimalCells
from fairness.features.places.scheme import ClassRule
from fairness.ingest.inputs import HISTORY_INPUTS
from fairness.ingest.inputs.settings import Input
from fairness.recommenders.exposure.metrics import EXPOSURE_RATIO
from fairness.recommenders.metrics import PARITY_WITHIN, criterion_metric
from fairness.runtime.settings import Needs, Section, Share
from fairness.stats.metric import Metric

Axis = Literal["user", "group", "location", "class"]
USER_AXES = ("user", "group")
PLACE_AXES = ("location", "class")

HOME_AREA = "home_area"


class ReferenceGroup(Section):
    group: str
    attribute: str | None = None


def _form_of(target: object) -> str:
    if isinstance(target, ReferenceGroup) or (isinstance(target, dict) and "group" in target):
        return "as group"
    return "by name" if isinstance(target, str) else "as table"


Target = Annotated[
    Annotated[Literal["uniform", "history", "overall", "rest"], Tag("by name")]
    | Annotated[ReferenceGroup, Tag("as group")]
    | Annotated[Input, Tag("as table")],
    Discriminator(_form_of),
]
Within = Annotated[
    Annotated[str, Tag("by name")] | Annotated[AnyScheme, Tag("as table")], Discriminator(_form_of)
]
"""What strata are: `HOME_AREA`, an attribute of `groups`, or the cells that homes lie in."""


class Criterion(Section):
    """The probe P(`of` | `given`) and the target that it should match.

    One axis in `of` is a marginal and two are a joint. The target `overall` is the same log
    with `given` rolled up to the top, and `rest` is the log of the other labelled users.
    """

    name: str = Field(pattern=r"^[A-Za-z][A-Za-z0-9_]*$")
    of: Annotated[
        tuple[Axis, ...],
        BeforeValidator(lambda axes: [axes] if isinstance(axes, str) else axes),
        Field(min_length=1, max_length=2),
    ]
    given: Axis | None = None
    target: Target
    within: Within | None = None

    @property
    def is_against_groups(self) -> bool:
        return self.target == "rest" or isinstance(self.target, ReferenceGroup)

    @property
    def is_against_the_log(self) -> bool:
        return self.target == "overall" or self.is_against_groups

    @property
    def metric(self) -> Metric:
        return criterion_metric(self.name)

    @property
    def axes(self) -> tuple[Axis, ...]:
        return (*self.of, self.given) if self.given else self.of

    @property
    def user_axis(self) -> Axis | None:
        return next((axis for axis in self.axes if axis in USER_AXES), None)

    @property
    def place_axis(self) -> Axis | None:
        return next((axis for axis in self.axes if axis in PLACE_AXES), None)

    @model_validator(mode="after")
    def _is_a_roll_up(self) -> Self:
        if len(self.axes) > bool(self.user_axis) + bool(self.place_axis):
            raise ValueError(
                "`of` and `given` together take at most one of user and group, "
                "and one of location and class"
            )
        if self.target == "overall" and self.given is None:
            raise ValueError("the target 'overall' rolls `given` up, so it needs a `given`")
        if (self.is_against_groups or self.within) and self.given != "group":
            raise ValueError('`within`, and other groups as the target, need given = "group"')
        if self.within and not self.is_against_the_log:
            raise ValueError('`within` needs the target "rest", "overall" or { group = "..." }')
        return self


PAPER_CRITERIA = (
    Criterion(name="popularity_kl", of=("location",), target="history"),
    Criterion(name="parity_kl", of=("location",), given="group", target="overall"),
    Criterion(name="calibration_kl", of=("class",), given="group", target="history"),
)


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


class Rerank(Section):
    criterion: str = "parity_kl"
    attribute: str | None = None
    strength: Share | None = None
    curve: list[Share] = Field(default=[0.25, 0.5, 0.75, 1.0], max_length=20)
    length: PositiveInt = 3
    hold_out: Literal["users", "days"] = "users"

    @property
    def fallback(self) -> float:
        """The strength, where no limit chooses one."""
        return 0.5 if self.strength is None else self.strength

    @property
    def strengths(self) -> list[float]:
        """The curve always shows the original order and the chosen strength."""
        return sorted({0.0, self.fallback, *self.curve})


class Compare(Section):
    baseline: str
    missing_lists: Literal["miss", "ignore"] | None = None
    """For users whom only the baseline served. Left out, a verdict must hold both ways."""


class Recommenders(Section):
    locations: AnyScheme = DecimalCells()
    classes: ClassRule | None = None
    alpha: float = Field(default=0.001, gt=0, lt=1)
    position_weighting: Literal["none", "log", "reciprocal"] = "none"
    top_k: PositiveInt | None = None
    outcome_hours: float | None = Field(default=None, gt=0, le=1e6)
    within: Within | None = None
    exposure_by_area: Annotated[bool, Needs("areas"), Needs("venues"), Needs("checkins")] = False
    criteria: list[Criterion] = Field(default_factory=list)
    compare: Annotated[Compare | None, Needs("recommendations")] = None
    study: Annotated[Study | None, Needs(*HISTORY_INPUTS)] = None
    rerank: Rerank | None = None

    @property
    def all_criteria(self) -> list[Criterion]:
        like_with_like = Criterion(
            name=PARITY_WITHIN, of=("location",), given="group", target="rest", within=self.within
        )
        return [*PAPER_CRITERIA, *[like_with_like] * bool(self.within), *self.criteria]

    @property
    def needs_rank(self) -> bool:
        return self.position_weighting != "none" or bool(self.top_k)

    @property
    def repairs_exposure(self) -> bool:
        """A criterion of the user's own may have that metric's name."""
        named = self.rerank and self.rerank.criterion
        return named == EXPOSURE_RATIO.name and all(each.name != named for each in self.criteria)

    @property
    def classes_by_venue(self) -> bool:
        """Whether a row's classes can be other than those of its location."""
        rule = self.classes or self.locations.default_classes
        return rule == "venue" and self.locations.holds_several_venues

    @model_validator(mode="after")
    def _names_resolve(self) -> Self:
        names = [criterion.name for criterion in self.all_criteria]
        if len(set(names)) < len(names):
            raise ValueError(f"each criterion needs a name of its own, not {', '.join(names)}")
        repairable = [
            *(each.name for each in self.all_criteria if not each.within),
            EXPOSURE_RATIO.name,
        ]
        if self.rerank and self.rerank.criterion not in repairable:
            raise ValueError(f"rerank.criterion must be one of {', '.join(repairable)}")
        return self
