"""What a service offers by place. The config names most of its columns."""

import re
from collections.abc import Iterable, Iterator, Mapping
from copy import copy
from dataclasses import replace
from itertools import product

from pydantic import Field

from fairness.ingest.inputs.campaigns import TOTAL_CELL
from fairness.ingest.inputs.columns import (
    AREA,
    CAMPAIGN,
    COUNT,
    LAT,
    LON,
    TIME,
    USER,
    InputColumn,
    plain,
    words_of,
)
from fairness.ingest.inputs.kind import Days, InputKind, InputSource
from fairness.ingest.inputs.names import CAMPAIGN_NAMES
from fairness.ingest.inputs.preview import Preview, as_toml, numbers, texts_at
from fairness.ingest.inputs.recogniser import Recogniser
from fairness.ingest.inputs.rows import Check, quoted
from fairness.ingest.inputs.settings import Input
from fairness.runtime.engine import functions as F
from fairness.runtime.engine.annotations import DataFrame

OUTCOME, GROUP, CONTROL = "outcome", "group", "control"
UNNAMED = "default"
BARE_NUMBERS = (
    "An outcome is a number without a unit, or yes or no. If numbers are written like 1,250.50, "
    'set decimal = "." or ",".'
)

_SIGNS = "$€£¥% "
_WORSE = {
    "higher": "price|fee|fare|cost|premium|charge|surcharge|surge|wait|eta|delay|apr|interest"
    "|deposit|denied|declined|rejected",
    "lower": "speed|mbps|discount|approved|accepted|available|eligible",
}
_OF_GROUPS = "race|ethnic.*|gender|sex|age|income|language|religion|nationality|minority|group"
_OF_CONTROLS = "density|per sq|distance|miles|km|providers|competitors"
_FLAGS = {"0", "1", "yes", "no", "true", "false", "y", "n"}
_MOST_GROUPS = 12


class OffersInput(Input):
    attributes: list[str] = Field(default_factory=list)


def column_of(header: str, role: str) -> str:
    """Our name for one of the user's columns. One column may have several roles."""
    spelled = re.sub(r"[^\w\s-]", lambda sign: f"_{ord(sign[0]):x}_", header)
    return re.sub(r"[\s_-]+", "_", f"{spelled.lower()}_{role}").lstrip("_")


def _others(file: Preview) -> dict[str, list[str]]:
    """The columns that are none of ours, with their first values."""
    taken = {at[0] for at in file.found.values()}
    headers = enumerate(file.headers[: file.width])
    return {
        h.strip(): texts_at(file.rows, at) for at, h in headers if at not in taken and h.strip()
    }


def _are_numbers(texts: list[str]) -> bool:
    return len(numbers(text.strip(_SIGNS) for text in texts)) > 0.8 * len(texts)


def _outcomes(file: Preview) -> dict[str, str]:
    """By header: its bad direction. The last telling word decides, as in `speed_price`."""
    found: dict[str, str] = {}
    for header, texts in _others(file).items():
        if _are_numbers(texts) or (texts and {text.lower() for text in texts} <= _FLAGS):
            for word, (way, of) in product(words_of(header).split(), _WORSE.items()):
                if re.fullmatch(f"({of})s?", word):
                    found[header] = way
    return found


class _OfferFiles(Recogniser):
    def claim(self, file: Preview) -> int:
        """A catalogue of venues may have prices too."""
        is_placed = file.has_any("area", "lat") or any(self._attributes(file))
        is_other = re.search("venue|poi|business|census|acs", file.name) or any(
            plain(header) in ("venue", "venueid", "rank", "targeted", "impressions", "impr")
            for header in file.headers
        )
        is_evident = _outcomes(file) and is_placed and not is_other
        return super().claim(file) if self.is_named(file) or is_evident else 0

    def settings(self, file: Preview) -> Iterator[str]:
        if attributes := self._attributes(file):
            yield f"attributes = {as_toml(attributes)}"
        else:
            yield "# TODO: list the columns that are groups under `attributes`, or add a census."

    def sections(self, file: Preview, history: Preview | None) -> dict[str, str]:
        others, outcomes = _others(file), _outcomes(file)
        controls = [h for h in others if re.search(rf"\b({_OF_CONTROLS})\b", words_of(h))]
        lines = [
            "[offers]",
            'unit = "offers"  # TODO: say what a row is, such as "addresses" or "trips".',
            f"# adjust_for = {as_toml(controls)}  # Columns to hold equal.",
            "\n[offers.outcomes]  # TODO: check each direction. `below = 25` makes one yes or no.",
        ]
        for header, worse in outcomes.items():
            name = re.sub(r"^(?=\d)", "_", words_of(header).replace(" ", "_"))
            keys = [f"column = {as_toml(header)}"] * (name != header) + [f'worse = "{worse}"']
            keys += ["above = 0"] * ({text.lower() for text in others[header]} <= _FLAGS)
            lines.append(f"{name if name.isascii() else as_toml(name)} = {{ {', '.join(keys)} }}")
        lines += ['# price = { column = "...", worse = "higher" }'] * (not outcomes)
        return {"offers": "\n".join(lines)}

    def _attributes(self, file: Preview) -> list[str]:
        return [
            header
            for header, texts in _others(file).items()
            if re.search(rf"\b({_OF_GROUPS})\b", words_of(header))
            if 1 < len(set(texts)) <= _MOST_GROUPS
        ]


class Offers(InputKind):
    name = "offers"
    purpose = (
        "[What a service offered](offers.md), such as a price or a speed, and where. Beside these "
        "columns it has its outcomes, and perhaps groups and controls."
    )
    columns = (
        replace(USER, required=False, filled=True, sparse=True),
        replace(TIME, required=False, filled=True),
        replace(CAMPAIGN, required=False, default=UNNAMED),
        replace(AREA, synonyms=(*AREA.synonyms, "block_group census_tract zip_code postcode")),
        *(replace(LAT, only_for="offers"), LON, replace(COUNT, synonyms=())),
    )
    settings = OffersInput
    audit = "offers"
    days = Days(stored_as="daily rows")
    names = CAMPAIGN_NAMES
    advice: Mapping[str, str] = {"bad_outcome": BARE_NUMBERS}
    recogniser = _OfferFiles(precedence=11, file_names="offer|quote", stands_alone=True)

    def row_checks(self) -> list[Check]:
        """A row that lacks only some outcomes stays, and is lost to those alone."""
        outcomes = [quoted(each.name) for each in self.columns if each.type == "flag"]
        known = (F.when(~F.isnan(value) & (F.abs(value) < 1e100), value) for value in outcomes)
        return [(F.coalesce(*known, F.lit(None)).isNull(), "bad_outcome")] if outcomes else []

    def derive(self, rows: DataFrame, spec: OffersInput) -> DataFrame:
        """A spreadsheet's last row would be one offer, as large as all the others together."""
        labels = ["area", *(column_of(header, GROUP) for header in spec.attributes)]
        totals = (F.lower(quoted(name)).rlike(TOTAL_CELL) for name in labels)
        is_total = F.greatest(*totals, F.lit(False))
        return rows.withColumn("reason", F.when(is_total, "total_row").otherwise(F.col("reason")))


def with_named_columns(
    source: InputSource, outcomes: Iterable[str], controls: Iterable[str]
) -> InputSource:
    """Those that the config names are then read as declared ones are."""
    assert isinstance(source.spec, OffersInput)
    roles: Mapping[str, tuple[Iterable[str], InputColumn]] = {
        OUTCOME: (outcomes, InputColumn("", "flag", is_amount=True, signs=_SIGNS, may_be_bad=True)),
        GROUP: (source.spec.attributes, InputColumn("")),
        CONTROL: (controls, InputColumn("", is_amount=True, signs=_SIGNS)),
    }
    named = {
        column_of(header, role): (header, column)
        for role, (headers, column) in roles.items()
        for header in headers
    }
    kind = copy(source.kind)
    kind.columns += tuple(replace(column, name=ours) for ours, (_, column) in named.items())
    mapped = source.spec.columns | {ours: header for ours, (header, _) in named.items()}
    return replace(source, kind=kind, spec=source.spec.model_copy(update={"columns": mapped}))
