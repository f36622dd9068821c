"""What an input declares. The config, `init`, `check`, reading and state know nothing else."""

from collections.abc import Mapping
from copy import copy
from dataclasses import dataclass, replace
from typing import Any, Literal

from fairness.ingest.inputs.columns import GEOMETRY, InputColumn
from fairness.ingest.inputs.names import Names
from fairness.ingest.inputs.preview import Preview
from fairness.ingest.inputs.recogniser import Recogniser
from fairness.ingest.inputs.rows import Check
from fairness.ingest.inputs.settings import Input
from fairness.ingest.inputs.suspects import Suspect
from fairness.runtime.engine.annotations import DataFrame
from fairness.runtime.redact import shown

IN_DOUBT = "in_doubt"  # A column that is absent if no row is.
ANY_HISTORY = "history"  # Among names of inputs, all the inputs that are history.


@dataclass(frozen=True)
class Days:
    """How rows with a `time` are kept between nights."""

    # Large files are summed only if their rows of a day often agree.
    stored_as: Literal["events", "daily rows", "daily sums"] = "events"
    follows: str | None = None  # Rows after `date` count, unless that input has such rows too.


@dataclass(frozen=True)
class Users:
    """Where else an input's users should be found. If they are not, its ids may be wrong."""

    also_in: tuple[tuple[str, ...], ...] = ()  # In one input of each tuple.
    may_be_others: bool = False  # If few are, that is only a warning.


OF_THE_LOGS = Users(also_in=((ANY_HISTORY,), ("recommendations",), ("deliveries",), ("offers",)))


class InputKind:
    """A subclass gives `name` and `columns`, and whatever else differs from the defaults."""

    name: str
    purpose = ""  # For the manual.
    settings: type[Input] = Input
    columns: tuple[InputColumn, ...]
    extras: Literal["text", "number"] | None = None  # How its further columns are read.
    suspects: tuple[Suspect, ...] = ()  # Unused columns that could reverse a result.

    # Its part in a run.
    audit: str | None = None  # The section of the config that it turns on.
    needs: tuple[str, ...] = ()  # It is of no use without one of these inputs.
    is_history = False  # It says where users have been.
    group_source: Literal["declared", "inferred"] | None = None  # Such groups are made from it.
    catalogue_of: Literal["venues", "areas"] | None = None  # It says where those are.
    is_edited = False  # It is no fault if it has fewer rows than the night before.
    defines_systems = False  # A system's rows say what it is, so it cannot be judged without one.

    blank_or_given: Mapping[str, tuple[str, ...]] = {}
    """By reason: columns that a row may leave blank, but not fill with marks such as #N/A alone."""

    days = Days()
    users = Users()
    names = Names()
    recogniser = Recogniser()
    advice: Mapping[str, str] = {}  # By reason: how to mend such rows. They then get a warning.

    # What follows from its columns.

    def column(self, name: str) -> InputColumn:
        """One that is not declared is optional text."""
        return next((each for each in self.columns if each.name == name), InputColumn(name))

    def has(self, name: str) -> bool:
        return self.column(name) in self.columns

    @property
    def has_days(self) -> bool:
        """Rows then belong to the day of their `time`, and are stored between nights."""
        return self.has("time")

    @property
    def is_windowed(self) -> bool:
        """Only the last `window_days` of a log count."""
        return self.has_days and not self.is_history

    @property
    def list_column(self) -> str:
        return next((each.name for each in self.columns if each.may_be_list), "")

    @property
    def in_place_of_point(self) -> str | None:
        """The column that a row may give in place of coordinates."""
        optional = (each.name for each in self.columns if not each.required)
        return next((name for name in optional if name in ("venue", "area")), None)

    # The steps from a file to the audits, in their order.

    def columns_implied(self, file: Preview, spec: Input) -> dict[str, Any]:
        """The setting `columns`, as it applies to this file."""
        return spec.columns

    def columns_read(self, found: dict[str, int], file: Preview, spec: Any) -> dict[str, int]:
        """The position of each column to read, given those that the headers were found to have.

        Those under `ignore` have a blank header here.
        """
        return found

    def row_checks(self) -> list[Check]:
        """Of a row's typed values, beyond what its columns declare."""
        return []

    def derive(self, rows: DataFrame, spec: Any) -> DataFrame:
        """The columns that are checked and stored, from the typed ones."""
        return rows

    def users_in_doubt(self, rows: DataFrame) -> DataFrame | None:
        """The only users that `check_across_rows` need see. Their rows are then `IN_DOUBT`."""
        return None

    def check_across_rows(self, rows: DataFrame) -> DataFrame:
        """Sets aside rows that repeat or contradict each other."""
        return rows

    def table(self, kept: DataFrame) -> DataFrame:
        """What audits get under the input's name."""
        return kept

    def further_tables(self, kept: DataFrame) -> dict[str, DataFrame]:
        return {}


@dataclass(frozen=True, eq=False)
class InputSource:
    """An input as one run is given it."""

    name: str
    kind: InputKind
    spec: Input
    frame: DataFrame | None = None  # The caller's own, in place of a path or a table.

    def without_points(self) -> "InputSource":
        """What no audit needs is neither read nor stored."""
        kind, unread = copy(self.kind), ("lat", "lon", GEOMETRY)
        kind.columns = tuple(each for each in kind.columns if each.name not in unread)
        mapped = {ours: theirs for ours, theirs in self.spec.columns.items() if ours not in unread}
        return replace(self, kind=kind, spec=self.spec.model_copy(update={"columns": mapped}))

    def __str__(self) -> str:
        place = (self.spec.path or self.spec.table) if self.frame is None else None
        return f"{self.name}: {shown(place or 'DataFrame')}"
