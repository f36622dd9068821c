"""A table with a fixed schema and key, and how rows are brought into that form."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

Row = dict[str, Any]

TEXT, NUMBER, COUNT, FLAG = pa.string(), pa.float64(), pa.int64(), pa.bool_()
_DTYPES = {NUMBER: "float64", COUNT: "Int64"}


@dataclass(frozen=True)
class Table:
    name: str
    key: Mapping[str, pa.DataType]
    values: Mapping[str, pa.DataType]
    has_notes: bool = False
    """In memory it also has the column `notes`, with a tuple of `Note` for each row."""

    @property
    def schema(self) -> pa.Schema:
        return pa.schema({**self.key, **self.values})

    @property
    def texts(self) -> set[str]:
        return {field.name for field in self.schema if field.type == TEXT}

    def conform(self, rows: pd.DataFrame | Iterable[Row] = ()) -> pd.DataFrame:
        """Every column in order and type, rows in key order. What does not apply is empty."""
        frame = rows if isinstance(rows, pd.DataFrame) else pd.DataFrame(list(rows))
        return self._conformed(frame) if len(frame) else self._empty.copy()

    @cached_property
    def _empty(self) -> pd.DataFrame:
        return self._conformed(pd.DataFrame())

    def _conformed(self, frame: pd.DataFrame) -> pd.DataFrame:
        columns = {}
        for name, type_ in {**self.key, **self.values}.items():
            values = frame[name].array if name in frame else np.full(len(frame), np.nan)
            if type_ == FLAG:
                columns[name] = pd.Series(values).astype("boolean").fillna(False).astype(bool)
            elif type_ in _DTYPES:
                columns[name] = pd.Series(values).astype(_DTYPES[type_])
            else:
                texts = np.array(values, object)
                texts[pd.isna(texts)] = None
                columns[name] = pd.Series(texts, dtype=object)
        if self.has_notes:
            notes = frame["notes"] if "notes" in frame else [()] * len(frame)
            columns["notes"] = pd.Series(
                [n if isinstance(n, tuple) else () for n in notes], dtype=object
            )
        frame = pd.DataFrame(columns)
        if len(frame) < 2:
            return frame
        if frame.duplicated(list(self.key)).any():
            raise ValueError(f"{self.name} has two rows with one key")
        return frame.sort_values(list(self.key), na_position="first", ignore_index=True)

    def to_arrow(self, frame: pd.DataFrame) -> pa.Table:
        return pa.Table.from_pandas(frame, self.schema, preserve_index=False)


def records(frame: pd.DataFrame) -> list[Row]:
    """Rows as plain dicts, with None for whatever is empty."""
    cells, names = frame.to_numpy(object, copy=True), list(frame.columns)
    cells[pd.isna(cells)] = None
    return [dict(zip(names, row, strict=True)) for row in cells.tolist()]
