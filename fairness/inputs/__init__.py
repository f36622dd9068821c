"""The tables that an audit can be given. To add one, declare it in a file and list it here."""

from typing import Any

from pydantic import ValidationInfo, create_model, field_validator

from fairness.inputs import ads, groups, history, recommendations, venues
from fairness.inputs.kind import InputKind
from fairness.inputs.settings import Input, check_column_names
from fairness.settings import Section

INPUTS: tuple[InputKind, ...] = (
    history.Checkins(),
    history.Photos(),
    history.Traces(),
    venues.Venues(),
    groups.DeclaredGroups(),
    groups.Profiles(),
    recommendations.Recommendations(),
    ads.Interests(),
    ads.Deliveries(),
)

BY_NAME = {kind.name: kind for kind in INPUTS}
_SECTIONS: dict[str, Any] = {kind.name: (kind.settings | None, None) for kind in INPUTS}


class Inputs(create_model("Sections", __base__=Section, **_SECTIONS)):  # type: ignore[misc]
    """`[inputs]`, with a section for each input."""

    @field_validator("*")
    @classmethod
    def _columns_are_known(cls, spec: Input | None, info: ValidationInfo) -> Input | None:
        if spec is not None:
            check_column_names(spec.columns, BY_NAME[str(info.field_name)].wanted_columns(spec))
        return spec

    def named(self) -> dict[str, Input]:
        return {name: spec for name, spec in self if spec is not None}
