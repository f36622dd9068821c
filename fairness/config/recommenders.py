"""`[recommenders]`: locations, criteria, and the optional study and repair."""

from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Discriminator, Field, Tag, model_validator

from fairness.config.inputs import Input
from fairness.config.places import DecimalCells, Locations
from fairness.config.rerank import Rerank
from fairness.config.section import Section
from fairness.config.study import Study

Axis = Literal["user", "group", "location", "class"]
USER_AXES = ("user", "group")
PLACE_AXES = ("location", "class")

Target = Annotated[
    Annotated[Literal["uniform", "history", "overall"], Tag("by name")]
    | Annotated[Input, Tag("as table")],
    Discriminator(lambda target: "by name" if isinstance(target, str) else "as table"),
]


class Criterion(Section):
    """The probe P(`of` | `given`) and the target that it should match.

    One axis in `of` is a marginal and two are a joint. The target `overall` is the same log
    with `given` rolled up to the top.
    """

    name: str = Field(pattern=r"^[A-Za-z][A-Za-z0-9_]*$")
    of: Annotated[
        tuple[Axis, ...],
        BeforeValidator(lambda axes: [axes] if isinstance(axes, str) else axes),
        Field(min_length=1, max_length=2),
    ]
    given: Axis | None = None
    target: Target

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
        return self


PAPER_CRITERIA = (
    Criterion(name="popularity_kl", of=("location",), target="history"),
    Criterion(name="parity_kl", of=("location",), given="group", target="overall"),
    Criterion(name="calibration_kl", of=("class",), given="group", target="history"),
)


class Recommenders(Section):
    locations: Locations = DecimalCells()
    alpha: float = Field(default=0.001, gt=0, lt=1)
    position_weighting: Literal["none", "log", "reciprocal"] = "none"
    criteria: list[Criterion] = Field(default_factory=list)
    study: Study | None = None
    rerank: Rerank | None = None

    @property
    def all_criteria(self) -> list[Criterion]:
        return [*PAPER_CRITERIA, *self.criteria]

    @model_validator(mode="after")
    def _names_resolve(self) -> Self:
        names = [criterion.name for criterion in self.all_criteria]
        if len(set(names)) < len(names):
            raise ValueError(f"each criterion needs a name of its own, not {', '.join(names)}")
        if self.rerank and self.rerank.criterion not in names:
            raise ValueError(f"rerank.criterion must be one of {', '.join(names)}")
        return self
