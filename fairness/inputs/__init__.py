"""The tables that an audit can be given. To add one, declare it in a file and list it here."""

from pkgutil import resolve_name
from typing import Any

from pydantic import ValidationInfo, create_model, field_validator

from fairness.inputs.kind import InputKind
from fairness.inputs.settings import Input, check_column_names
from fairness.settings import Section

_DECLARED = (
    "fairness.inputs.history:Checkins",
    "fairness.inputs.history:Photos",
    "fairness.inputs.history:Traces",
    "fairness.inputs.venues:Venues",
    "fairness.inputs.groups:DeclaredGroups",
    "fairness.inputs.groups:Profiles",
    "fairness.inputs.recommendations:Recommendations",
    "fairness.inputs.outcomes:Outcomes",
    "fairness.inputs.ads:Interests",
    "fairness.inputs.ads:Deliveries",
    "fairness.inputs.geography:Areas",
    "fairness.inputs.census:Census",
    "fairness.inputs.geography:Homes",
    "fairness.inputs.campaigns:Campaigns",
    "fairness.inputs.campaigns:Eligible",
    "fairness.inputs.campaigns:Breakdowns",
)

INPUTS: tuple[InputKind, ...] = tuple(resolve_name(path)() for path in _DECLARED)
HISTORY_INPUTS = tuple(kind.name for kind in INPUTS if kind.is_history)
BY_NAME = {kind.name: kind for kind in INPUTS}
_SECTIONS: dict[str, Any] = {kind.name: (kind.settings | None, None) for kind in INPUTS}


class Inputs(create_model("Sections", __base__=Section, **_SECTIONS)):  # type: ignore[misc]
    """`[inputs]`, with a section for each input."""

    @field_validator("*")
    @classmethod
    def _columns_are_known(cls, spec: Input | None, info: ValidationInfo) -> Input | None:
        if spec is not None:
            check_column_names(spec.columns, BY_NAME[str(info.field_name)].mappable_columns(spec))
        return spec

    def named(self) -> dict[str, Input]:
        return {name: spec for name, spec in self if spec is not None}
