"""A run's rows by key. A report on thousands of findings cannot scan a table for each."""

from collections import defaultdict
from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, cast

import numpy as np
import pandas as pd

from fairness.report.rows import Key, MeasurementRow, ValuedRow
from fairness.results.shareable import Results
from fairness.runtime.table import Table
from fairness.stats.metric import Metric
from fairness.tables import KEY, MEASUREMENTS

T = TypeVar("T")
R = TypeVar("R", bound=Key)

_ALL_BUT_GROUP = [column for column in KEY if column != "group"]


def once_for_each_run(work: Callable[[Results], T]) -> Callable[[Results], T]:
    """Callers share the answer, so they must not change it."""
    name = f"{work.__module__}.{work.__name__}"

    @wraps(work)
    def remembered(results: Results) -> T:
        # Kept on the run, since an answer that refers to it would keep it alive anywhere else.
        if name not in vars(results):
            vars(results)[name] = work(results)
        return vars(results)[name]

    return remembered


class Lookup:
    """In a key, None matches an empty cell."""

    def __init__(self, results: Results) -> None:
        self._results = results
        self._tables = {MEASUREMENTS.name: results.measurements, **results.details}
        self._rows: dict[type[Key], list[Any]] = {}
        self._positions: dict[tuple[str, ...], dict[tuple[Any, ...], list[int]]] = {}

    def part(self, table: Table, **key: Any) -> pd.DataFrame:
        """For the tables that can have millions of rows."""
        return self._tables[table.name].take(np.array(self._found(table.name, key), int))

    def rows(self, kind: type[R], **key: Any) -> list[R]:
        if kind not in self._rows:
            self._rows[kind] = kind.read(self._results, self._tables[kind.table.name])
        return [self._rows[kind][at] for at in self._found(kind.table.name, key)]

    def first(self, kind: type[R], **key: Any) -> R | None:
        return next(iter(self.rows(kind, **key)), None)

    def beside(self, row: Key, metric: Metric, **changes: Any) -> ValuedRow | None:
        """The measurement of another metric under the same key, if it has a value."""
        found = self.first(MeasurementRow, **row.cells() | {"metric": metric.name} | changes)
        return cast(ValuedRow, found) if found and found.value is not None else None

    def value(self, row: Key, metric: Metric, **changes: Any) -> float | None:
        return found.value if (found := self.beside(row, metric, **changes)) else None

    def peers(self, row: Key, metric: Metric) -> list[MeasurementRow]:
        """Each group's measurement of a metric, under the rest of the row's key."""
        return self.rows(MeasurementRow, **row.cells(_ALL_BUT_GROUP) | {"metric": metric.name})

    def groups(self, row: Key, metric: Metric) -> dict[str | None, ValuedRow]:
        """The peers that have a value."""
        found = self.peers(row, metric)
        return {each.group: cast(ValuedRow, each) for each in found if each.value is not None}

    def _found(self, table: str, key: dict[str, Any]) -> list[int]:
        if (index := (table, *key)) not in self._positions:
            frame = self._tables[table]
            columns = (frame[c].astype(object).where(frame[c].notna(), None).tolist() for c in key)
            self._positions[index] = defaultdict(list)
            for at, own in enumerate(zip(*columns, strict=True)):
                self._positions[index][own].append(at)
        return self._positions[index].get(tuple(key.values()), [])


lookup = once_for_each_run(Lookup)
