"""An input's snapshot: which batches are its state, and what they held when they were written."""

import contextlib
import datetime as dt
from collections.abc import Callable, Collection

from pydantic import BaseModel, Field

from fairness.ingest.reading.file_profiles import FileProfile
from fairness.runtime.storage import Folder, SourceFile

STATE = "private/state"
_FORMAT = 1


class Checksums(BaseModel):
    """What a file of a batch was when it was written."""

    size: int
    tail: int
    """A checksum of its end, where Parquet counts the rows."""
    whole: int | None = None
    """A checksum of all of it, where it is on a local disk."""


class RollUp(BaseModel):
    name: str
    settings: str
    before: dt.date
    batches: list[str]
    """Those that it stands for."""
    columns: str = ""


class Snapshot(BaseModel):
    """An alias is a field's name in the stored file."""

    format_version: int = _FORMAT
    settings: str
    date: dt.date
    forgotten_before: dt.date | None = None
    settled: dict[str, str] = Field(default_factory=dict)
    columns: str = ""
    sums_pay: bool = True
    """Whether the rows of its first files agreed often enough to be stored as daily sums."""
    batches: dict[str, list[SourceFile]] = Field(default_factory=dict)
    checksums: dict[str, dict[str, Checksums]] = Field(default_factory=dict, alias="seals")
    """By batch and file. The first release wrote none, and no night reuses its batches."""
    without_users: str = ""
    """A fingerprint of the forgotten users, whose rows the batches lack."""
    roll_up: RollUp | None = None
    profiles: dict[str, FileProfile] = Field(default_factory=dict, alias="impressions")
    """By the URI of a file."""

    @property
    def folders(self) -> list[str]:
        return [*self.batches, *([self.roll_up.name] if self.roll_up else ())]


def newest_name(folder: Folder, path: str) -> str | None:
    return max((name for name in folder.names(path) if name.endswith(".json")), default=None)


def read_snapshot(folder: Folder, path: str) -> Snapshot | None:
    """None if it is garbled, or of another format."""
    with contextlib.suppress(ValueError):
        snapshot = Snapshot.model_validate_json(folder.read(path))
        if snapshot.format_version == _FORMAT:
            return snapshot
    return None


def write_snapshot(folder: Folder, path: str, snapshot: Snapshot, run_id: str) -> None:
    name = f"{dt.datetime.now(dt.UTC):%Y%m%dT%H%M%S%f}_{run_id}.json"
    folder.write(f"{path}/{name}", snapshot.model_dump_json(by_alias=True).encode())


def tidy_state(folder: Folder, other_runs: Callable[[], set[str]]) -> None:
    """Removes what the newest snapshots do not list, unless another run may be reading it."""
    for name in folder.folders(STATE):
        path = f"{STATE}/{name}"
        found, newest = folder.names(path), newest_name(folder, path)
        snapshot = read_snapshot(folder, f"{path}/{newest}") if newest else None
        if other_runs():
            return
        for entry in set(found) - {newest, *(snapshot.folders if snapshot else ())}:
            folder.delete(f"{path}/{entry}")


def remove_other_inputs(
    folder: Folder, inputs: Collection[str], other_runs: Callable[[], set[str]]
) -> None:
    """Nothing would ever read, prune or remove the state of an input that has left the config."""
    for name in set(folder.folders(STATE)).difference(inputs):
        # Snapshots first, so that what a kill leaves is not taken for damage.
        found = sorted(folder.names(f"{STATE}/{name}"), key=lambda n: not n.endswith(".json"))
        if other_runs():
            return
        for entry in [*found, ""]:
            folder.delete(f"{STATE}/{name}/{entry}".rstrip("/"))
