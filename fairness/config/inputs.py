"""`[inputs.X]`: where each table is and how to read it."""

from pydantic import Field

from fairness.config.section import PathOrUri, Section, Share, Zone


class Input(Section):
    path: PathOrUri | None = None
    table: str | None = None
    columns: dict[str, str | int] = Field(default_factory=dict)
    encoding: str = "utf-8"
    zone: Zone | None = None
    max_set_aside: Share = 0.2


class GroupsInput(Input):
    attributes: list[str] | None = None
    intersections: list[list[str]] = Field(default_factory=list)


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

    def named(self) -> dict[str, Input]:
        return {name: spec for name, spec in self if spec is not None}
