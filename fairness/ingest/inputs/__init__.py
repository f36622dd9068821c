"""The tables that an audit can be given. To add one, declare it in a file and list it here."""

from pkgutil import resolve_name
from typing import Any

from pydantic import ValidationInfo, create_model, field_validator

from fairness.ingest.inputs.kind import InputKind
from fairness.ingest.inputs.settings import Input, check_column_names
from fairness.runtime.settings import Section

_DECLARED = (
    "fairness.ingest.inputs.history:Checkins",
    "fairness.ingest.inputs.history:Photos",
    "fairness.ingest.inputs.history:Traces",
    "fairness.ingest.inputs.venues:Venues",
    "fairness.ingest.inputs.groups:DeclaredGroups",
    "fairness.ingest.inputs.groups:Profiles",
    "fairness.ingest.inputs.recommendations:Recommendations",
    "fairness.ingest.inputs.outcomes:Outcomes",
    "fairness.ingest.inputs.ads:Interests",
    "fairness.ingest.inputs.ads:Deliveries",
    "fairness.ingest.inputs.offers:Offers",
    "fairness.ingest.inputs.geography:Areas",
    "fairness.ingest.inputs.census:Census",
    "fairness.ingest.inputs.geography:Homes",
    "fairness.ingest.inputs.campaigns:Campaigns",
    "fairness.ingest.inputs.campaigns:Markets",
    "fairness.ingest.inputs.campaigns:Eligible",
    "fairness.ingest.inputs.breakdowns:Breakdowns",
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
            check_column_names(BY_NAME[str(info.field_name)].columns, spec)
        return spec

    def named(self) -> dict[str, Input]:
        return {name: spec for name, spec in self if spec is not None}
